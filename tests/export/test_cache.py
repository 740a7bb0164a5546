import contextlib
import multiprocessing
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from nmt_export import bundle_files
from nmt_export.cache import bundle_for
from nmt_model.errors import ConfigError, ModelError
from nmt_model.storage.folders import cache_folder
from nmt_serving import Translator
from support.untrained import untrained_model

pytestmark = pytest.mark.slow


@pytest.fixture
def imported(tmp_path, monkeypatch):
    """A model inside the cache, as an imported one is, whose bundle may grow by signature."""
    monkeypatch.setenv("NMT_CACHE", str(tmp_path / "cache"))
    untrained_model().save(cache_folder() / "model")
    return cache_folder() / "model"


def test_a_killed_export_leaves_no_version_and_two_first_calls_export_once(imported, tmp_path):
    command = [sys.executable, "-m", "nmt_model", "translate", "-m", imported, "1234"]
    with subprocess.Popen(command) as doomed:
        while doomed.poll() is None and not list(cache_folder().glob("*/.partial*")):
            with contextlib.suppress(subprocess.TimeoutExpired):
                doomed.wait(0.05)
        doomed.kill()
    (base,) = set(cache_folder().iterdir()) - {imported}
    assert bundle_files.versions(base) == {}

    with ThreadPoolExecutor(2) as pool:
        runs = list(
            pool.map(lambda _: subprocess.run(command, capture_output=True, text=True), "ab")
        )
    assert [run.stdout for run in runs] == ["1234\n"] * 2
    assert sum("Exporting" in run.stderr for run in runs) == 1
    moved = shutil.copytree(imported, tmp_path / "copy")
    assert bundle_for(moved, signatures=["beam"]) == base / "1"


def test_an_entry_gains_signatures_and_is_rebuilt_when_damaged(imported):
    with Translator.load(imported) as translator:
        first = bundle_for(imported, signatures=["beam"])
        assert bundle_files.describe(first)["signatures"] == ["beam"]
        assert translator.score(["A cat."], ["Miku."])[0].tokens > 1
        expected = translator.beam(["A cat."])
    grown = bundle_files.find_bundle(first.parent)
    assert first.exists(), "another process may be about to load it"
    assert bundle_files.describe(grown)["signatures"] == ["beam", "score"]

    (weights,) = grown.glob("variables/*.data-*")
    weights.write_bytes(bytes(weights.stat().st_size))
    with pytest.raises(ModelError, match=r"damaged bundle.*checksum"):
        Translator.load(grown)
    with Translator.load(imported) as translator:
        assert translator.beam(["A cat."]) == expected
    assert len(bundle_files.versions(first.parent)) == 1


@pytest.mark.parametrize("choice", [{"precision": "int8"}, {"glossary": {"cat": "gato"}}])
def test_a_bundle_refuses_a_choice_that_it_was_not_exported_with(bundle, choice):
    with pytest.raises(ConfigError, match="fixed at export"):
        Translator.load(bundle, **choice)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_gets_an_error_and_does_not_hang(translator):
    def child():
        with pytest.raises(ModelError, match="spawn"):
            translator.beam(["Hi."] * 200)

    process = multiprocessing.get_context("fork").Process(target=child, daemon=True)
    process.start()
    process.join(60)
    assert process.exitcode == 0

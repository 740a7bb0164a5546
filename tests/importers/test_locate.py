"""From a name to a model: folders, the hub, the cache and `nmt import`."""

import os
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from nmt_model.errors import ConfigError
from nmt_model.importers.hub import is_hub_name
from nmt_model.importers.locate import locate
from nmt_model.model import Model
from nmt_model.storage import model_files
from support import hub
from support.checkpoints import write_random_marian

NAME = "Helsinki-NLP/opus-mt-en-eo"


@pytest.fixture
def requests(marian, tmp_path, monkeypatch):
    """New processes find `marian` on a hub of their own, and have empty caches."""
    with hub.serving({NAME: marian}) as (address, asked):
        for name in [name for name in os.environ if name.startswith("HF_")]:
            monkeypatch.delenv(name)
        monkeypatch.setenv("HF_ENDPOINT", address)
        monkeypatch.setenv("HF_HOME", str(tmp_path / "hub"))
        monkeypatch.setenv("NMT_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        yield asked


@pytest.fixture
def unreachable():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{deaf.getsockname()[1]}"


def test_a_path_is_no_hub_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("runs/first").mkdir(parents=True)
    paths = ["runs/first", "runs/mistyped", "./a/b", "../b", "/a/b", "a/b/c", "model", "a/b c"]
    assert [name for name in paths if is_hub_name(name)] == []
    names = ["a/b", "a/b@v1.0", "a/b@refs/pr/2", "hf://runs/other", "https://huggingface.co/a/b/"]
    assert all(map(is_hub_name, names))
    assert locate("runs/mistyped") == Path("runs/mistyped")


def test_a_folder_is_imported_once_and_again_when_it_changes(marian, capsys):
    with ThreadPoolExecutor() as pool:
        (folder,) = set(pool.map(lambda target: locate(marian, None, target), [None, "eo", "epo"]))
    assert capsys.readouterr().err.count("Importing") == 1
    assert locate(folder, "English", "eo") == folder
    write_random_marian(marian, activation_function="relu")
    assert Model.load(marian).network.config.activation == "relu"


def test_a_damaged_import_is_made_again(marian):
    weights = locate(marian) / model_files.WEIGHTS
    whole = weights.stat().st_size
    weights.write_bytes(b"half")
    assert (locate(marian) / model_files.WEIGHTS).stat().st_size == whole


@pytest.mark.parametrize("pair", [(None, "en"), ("auto", "en")])
def test_the_source_language_is_not_detected(pair):
    with pytest.raises(ConfigError, match="not detected"):
        locate(None, *pair)


def test_each_target_is_a_model_of_its_own(tmp_path):
    folder = write_random_marian(tmp_path, languages=("en", "roa"), tags=("fra", "spa"))
    for target, tag in (("French", ">>fra<<"), ("es-MX", ">>spa<<")):
        assert Model.load(locate(folder, target=target)).languages.prefixes.always == tag


@pytest.mark.slow
def test_two_languages_download_a_model_that_then_needs_no_network(
    nmt, requests, unreachable, tmp_path, monkeypatch
):
    first = nmt("translate", "--source", "en", "--target", "Esperanto", "The cat.")
    assert first.returncode == 0 and first.stdout.strip(), first.stderr
    assert f"Downloading {NAME} from the Hugging Face hub" in first.stderr

    requests.clear()
    again = nmt("translate", "--target", "eo", "The cat.")
    assert (again.stdout, requests) == (first.stdout, [])
    assert "happens once" not in again.stderr

    monkeypatch.setenv("HF_ENDPOINT", unreachable)
    result = nmt("import", NAME, "-o", tmp_path / "model")
    assert (result.returncode, result.stderr) == (0, "")
    origin = model_files.describe(tmp_path / "model")["origin"]
    assert origin == {"name": NAME, "revision": hub.REVISION, "license": "cc-by-4.0"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "setting", "cause"),
    [
        (["nobody/nothing"], None, "no public model of that name"),
        ([f"{NAME}@v9"], None, "has no revision v9"),
        ([NAME, "--target", "de"], None, "translates into eo, but not into de"),
        ([NAME, "--prefix", "x"], None, "--prefix needs --source and --target"),
        (["nothing"], None, "neither a folder nor a name on the hub"),
        ([NAME], "HF_HUB_OFFLINE", f"cannot download {NAME}: HF_HUB_OFFLINE is set"),
        ([NAME], "HF_ENDPOINT", f"cannot download {NAME}: the hub cannot be reached"),
    ],
)
def test_a_failed_import_names_its_cause_and_leaves_nothing(
    nmt, requests, unreachable, tmp_path, monkeypatch, arguments, setting, cause
):
    if setting:
        monkeypatch.setenv(setting, unreachable if setting == "HF_ENDPOINT" else "1")
    result = nmt("import", *arguments, "-o", tmp_path / "out" / "model")
    (line,) = result.stderr.splitlines()
    assert result.returncode == 1 and cause in line
    assert not (tmp_path / "out").exists()
    assert not any("safetensors" in path for path in requests)

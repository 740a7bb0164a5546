import os
import subprocess
import sys

import pytest
from hypothesis import HealthCheck, settings

from nmt_serving import Translator
from support.toy_language import write_corpus

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NMT_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def nmt():
    """Runs the command in a new process. Input and output are text unless `stdin` is bytes."""

    def run(*arguments, stdin=""):
        command = [sys.executable, "-m", "nmt_model", *map(str, arguments)]
        encoding = None if isinstance(stdin, bytes) else "utf-8"
        return subprocess.run(
            command, input=stdin, capture_output=True, encoding=encoding, timeout=600
        )

    return run


@pytest.fixture(scope="session")
def bundle(private_cache):
    """The built-in model's default bundle."""
    from nmt_export.cache import bundle_for

    return bundle_for(None)


@pytest.fixture(scope="session")
def portable_bundle(tmp_path_factory):
    from nmt_export.export import export
    from nmt_model.translation.options import EngineOptions

    return export(None, tmp_path_factory.mktemp("portable"), EngineOptions(portable=True))


@pytest.fixture(scope="session")
def translator(bundle):
    with Translator.load(bundle) as loaded:
        yield loaded


@pytest.fixture(scope="session")
def toy_corpus(tmp_path_factory):
    return write_corpus(tmp_path_factory.mktemp("corpus") / "toy.tsv", 4000)

"""Programs and libraries that some tests need and that a user's machine may lack."""

import os
import shutil
from pathlib import Path

import pytest

SERVING = Path(__file__).parents[2] / "serving"


def _require(found, what):
    if not found:
        (pytest.fail if os.environ.get("NMT_TEST_REQUIRE_TOOLS") else pytest.skip)(f"needs {what}")
    return Path(found)


def program(name):
    return _require(shutil.which(name), f"{name} on the PATH")


def libtensorflow():
    name = "NMT_TEST_LIBTENSORFLOW"
    return _require(os.environ.get(name), f"{name}, the folder that libtensorflow is installed in")


def server_python():
    name = "NMT_TEST_SERVER_PYTHON"
    return _require(os.environ.get(name), f"{name}, a Python with TensorFlow and -text 2.20")


def jax_python():
    name = "NMT_TEST_JAX_PYTHON"
    return _require(os.environ.get(name), f"{name}, a Python with Keras and JAX but no TensorFlow")


def oracle_python():
    name = "NMT_TEST_ORACLE_PYTHON"
    return _require(os.environ.get(name), f"{name}, a Python with PyTorch and transformers")

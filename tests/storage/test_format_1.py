"""The archive holds what commit 0f39b0b stored of a tiny random model, and what that computed."""

import json
import tarfile
from pathlib import Path

import keras
import numpy as np
import pytest
from numpy.testing import assert_allclose

from nmt_model.model import Model
from nmt_serving import Translator


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("format_1")
    with tarfile.open(Path(__file__).with_name("format_1.tar.xz")) as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.fixture(scope="module")
def expected(stored):
    return json.loads((stored / "expected.json").read_text())


def some_logits(network, expected):
    inputs = np.array(expected["source"], np.int32), np.array(expected["target"], np.int32)
    return network(inputs).numpy()[0, :, 290:298]


def test_a_model_opens_and_is_saved_anew(stored, expected, tmp_path):
    Model.load(stored / "model").save(tmp_path / "again")
    for folder in (stored / "model", tmp_path / "again"):
        network = Model.load(folder).network
        assert_allclose(some_logits(network, expected), expected["logits"], atol=1e-4)


@pytest.mark.parametrize(("name", "key"), [("network", "logits"), ("fitted", "fitted_logits")])
def test_a_keras_file_opens(stored, expected, name, key):
    network = keras.saving.load_model(stored / f"{name}.keras")
    assert_allclose(some_logits(network, expected), expected[key], atol=1e-4)


def test_a_keras_file_keeps_each_weight_with_its_optimizer_state(stored):
    before, after = (keras.saving.load_model(stored / f"{n}.keras") for n in ("network", "fitted"))
    state = {variable.name: variable.numpy() for variable in after.optimizer.variables}
    assert state["iteration"] == 1
    for old, new in zip(before.weights, after.weights, strict=True):
        momentum = state[f"{new.path.replace('/', '_')}_momentum"]
        # Adam's first step moves each weight against its momentum.
        is_clear = np.abs(momentum) > 1e-5
        assert ((new.numpy() - old.numpy()) * momentum < 0)[is_clear].all(), new.path


def test_a_bundle_gives_what_it_gave(stored, expected):
    with Translator.load(stored / "bundles") as translator:
        assert [row.text for row in translator.beam(expected["texts"])] == expected["beam"]

import dataclasses
import subprocess
import sys

import keras
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from nmt_model.layers.layout import Layout, PackedLayout
from nmt_model.layers.stacks import Stack
from nmt_model.layers.sublayers import Attention, FeedForward
from support.untrained import CONFIG, SOURCE, SPECS, TARGET, random_network


def test_packed_rows_equal_padded_ones():
    network = random_network()
    source, target = np.tile(SOURCE, (60, 1)), np.tile(np.pad(TARGET, [(0, 0), (0, 4)]), (60, 1))
    layout = PackedLayout(target)
    logits = network.row_logits(PackedLayout(source), layout)
    assert len(logits) < target.size
    is_real = target > 0
    assert_allclose(layout.to_grid(logits)[is_real], network((source, target))[is_real], atol=1e-4)


@pytest.mark.parametrize("spec", SPECS)
def test_logits_depend_on_no_padding_and_no_later_token(spec):
    network = random_network(**SPECS[spec])
    alone = network((SOURCE[1:2, :2], TARGET[1:2, :2]))
    assert_allclose(alone, network((SOURCE, TARGET))[1:2, :2], atol=1e-4)


@pytest.mark.parametrize("spec", SPECS)
def test_keras_saves_and_reloads_the_network(tmp_path, spec):
    network = random_network(**SPECS[spec])
    network.save(tmp_path / "network.keras")
    reloaded = keras.saving.load_model(tmp_path / "network.keras")
    assert reloaded.config == network.config
    assert_allclose(reloaded((SOURCE, TARGET)), network((SOURCE, TARGET)))


@pytest.mark.parametrize("kind", [Attention, FeedForward, Stack])
def test_a_layer_works_in_a_model_of_ones_own(tmp_path, kind):
    config = dataclasses.replace(CONFIG, **SPECS["marian"])
    inputs = keras.Input((None, config.width))
    model = keras.Model(inputs, keras.layers.Dense(2)(kind(config)(inputs)))
    model.save(tmp_path / "own.keras")
    rows = np.random.default_rng(0).normal(size=(2, 5, config.width))
    assert_allclose(keras.saving.load_model(tmp_path / "own.keras")(rows), model(rows))


def test_a_frozen_encoder_stays_as_it_is():
    network = random_network()
    network.encoder.trainable = False
    before = network.named_weights()
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    network.compile(keras.optimizers.SGD(0.1), loss, jit_compile=False)
    network.fit((SOURCE, TARGET), TARGET, verbose=0)
    changed = {name for name, now in network.named_weights().items() if (now != before[name]).any()}
    assert {name.partition("/")[0] for name in changed} == {"embedding", "decoder"}


def test_the_encoder_can_be_used_alone():
    network = random_network()
    ids = SOURCE[:1]
    assert_array_equal(network.encoder(network.embedding(ids)), network.encode(Layout(ids)))


def test_the_summary_names_the_layers_and_counts_the_weights():
    network, lines = random_network(), []
    network.summary(print_fn=lambda text, **_: lines.append(text), line_length=120)
    text = "\n".join(lines)
    assert all(name in text for name in ("encoder", "decoder", "embedding"))
    assert f"{network.count_params():,}" in text
    assert "unbuilt" not in text


@pytest.mark.slow
@pytest.mark.parametrize(
    ("module", "barred"),
    [
        ("nmt_model.search.beam, nmt_model.search.greedy", ("layers", "tokenization")),
        ("nmt_model.layers.transformer", ("search", "tokenization")),
    ],
)
def test_search_and_layers_know_nothing_of_each_other(module, barred):
    code = f"import sys, {module}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {f"nmt_model.{name}" for name in barred} & set(loaded)

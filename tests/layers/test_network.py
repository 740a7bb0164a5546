import dataclasses
import json

import keras
import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose

from nmt_model.errors import ModelError
from nmt_model.layers.inference import FoldedTransformer, fold_weights
from nmt_model.layers.layout import Layout
from nmt_model.layers.transformer import Transformer
from nmt_model.model import Model
from nmt_model.search.interface import Grid
from nmt_model.training.loss import token_losses
from support.untrained import CONFIG, untrained_model

SOURCE = np.array([[9, 8, 7, 6, 3], [5, 3, 0, 0, 0], [7, 7, 3, 0, 0]], np.int32)
TARGET = np.array([[2, 11, 12, 13], [2, 14, 15, 16], [2, 17, 0, 0]], np.int32)


def make_network(**changes):
    keras.utils.set_random_seed(0)
    network = Transformer(dataclasses.replace(CONFIG, **changes), 40)
    network.output_gain.assign(np.linspace(0.5, 1.5, CONFIG.width))
    return network


def fold(network):
    weights = fold_weights(network.config, network.named_weights())
    return FoldedTransformer(network.config, {k: tf.constant(v) for k, v in weights.items()})


@pytest.mark.parametrize("rows", [1, 3])
@pytest.mark.parametrize(("norm", "multi_query"), [("pre", True), ("post", False)])
def test_cached_steps_equal_the_full_pass(norm, multi_query, rows):
    network = make_network(norm=norm, multi_query=multi_query)
    folded, expected = fold(network), network((SOURCE, TARGET)).numpy()
    source, cache = folded.encode(tf.constant(SOURCE[:rows])), folded.empty_cache(rows)
    targets = folded.targets(tf.range(40))
    for position in range(TARGET.shape[1]):
        tokens = tf.constant(TARGET[:rows, position])
        logits, cache = folded.step(targets, tokens, position, cache, source, None)
        assert_allclose(logits, expected[:rows, position], atol=1e-4)


def test_hypotheses_attend_to_their_own_sentence():
    folded, sentences = fold(make_network()), tf.constant([0, 0, 2, 2])

    def logits(sources, grid=None):
        targets, source = folded.targets(tf.range(40)), folded.encode(tf.constant(sources))
        tokens = tf.constant([2, 11, 12, 13])
        return folded.step(targets, tokens, 0, folded.empty_cache(4), source, grid)[0]

    rows = tf.constant([[0, 0, 1], [1, 1, 1], [2, 3, 3]])
    grid = Grid(tf.constant([0, 2, 6, 7]), sentences, rows)
    assert_allclose(logits(SOURCE, grid), logits(SOURCE[sentences]), atol=1e-4)
    assert_allclose(logits(SOURCE[:1]), logits(SOURCE[[0] * 4]), atol=1e-4)


def test_packed_rows_equal_padded_ones():
    network = make_network()
    source, target = np.tile(SOURCE, (60, 1)), np.tile(np.pad(TARGET, [(0, 0), (0, 4)]), (60, 1))
    layout = Layout(target, packed=True)
    logits = network.row_logits(Layout(source, packed=True), layout, lambda rows: rows)
    assert len(logits) < target.size
    is_real = target > 0
    assert_allclose(layout.to_grid(logits)[is_real], network((source, target))[is_real], atol=1e-4)


def test_loss_and_its_gradient_equal_the_library_ones():
    logits, labels = tf.random.stateless_normal([5, 9], [1, 2]) * 3, tf.constant([4, 0, 8, 3, 1])
    with tf.GradientTape(persistent=True) as tape:
        tape.watch(logits)
        ours = token_losses(labels, logits, 0.1)
        theirs = keras.losses.categorical_crossentropy(tf.one_hot(labels, 9), logits, True, 0.1)
        theirs *= [1, 0, 1, 1, 1]
    assert_allclose(ours, theirs, atol=1e-5)
    assert_allclose(tape.gradient(ours, logits), tape.gradient(theirs, logits), atol=1e-5)


def test_keras_saves_and_reloads_the_network(tmp_path):
    network = make_network(norm="post")
    network.save(tmp_path / "network.keras")
    reloaded = keras.saving.load_model(tmp_path / "network.keras")
    assert reloaded.config == network.config
    assert_allclose(reloaded((SOURCE, TARGET)), network((SOURCE, TARGET)))


@pytest.mark.parametrize(("precision", "tolerance"), [("float32", 0), ("float16", 0.02)])
def test_a_model_folder_reloads(tmp_path, precision, tolerance):
    model = untrained_model()
    model.save(tmp_path / "model", precision)
    loaded = Model.load(tmp_path / "model")
    assert loaded.languages == model.languages
    inputs = (SOURCE, TARGET)
    assert_allclose(loaded.network(inputs), model.network(inputs), atol=tolerance)


def test_a_newer_or_damaged_model_is_refused(tmp_path):
    untrained_model().save(tmp_path)
    (tmp_path / "model.weights.h5").write_bytes(b"not weights")
    with pytest.raises(ModelError, match="damaged"):
        Model.load(tmp_path)
    manifest = json.loads((tmp_path / "model.json").read_text())
    (tmp_path / "model.json").write_text(json.dumps({**manifest, "format_version": 2}))
    with pytest.raises(ModelError, match=r"format version 2.*upgrade"):
        Model.load(tmp_path)


def test_loading_runs_no_pickled_code(tmp_path):
    class Trap:
        def __reduce__(self):
            return (tmp_path / "sprung").touch, ()

    untrained_model().save(tmp_path / "model")
    np.savez(tmp_path / "model" / "shortlist.npz", ids=np.array([Trap()]))
    with pytest.raises(ModelError):
        Model.load(tmp_path / "model")
    assert not (tmp_path / "sprung").exists()

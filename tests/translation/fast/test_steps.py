"""The bundle's step, with its swapped leaves, against one full pass of the Keras network."""

import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose, assert_array_equal

from nmt_model.model import Model
from nmt_model.runtime.graphs import take
from nmt_model.runtime.process import has_int8_instructions
from nmt_model.search.interface import Grid
from nmt_model.text.language_pair import LanguagePair
from nmt_model.translation.options import EngineOptions
from nmt_model.translation.runner import Runner
from support.untrained import SOURCE, SPECS, TARGET, random_network, toy_vocabulary

needs_int8 = pytest.mark.skipif(not has_int8_instructions(), reason="int8 needs VNNI")
SIZE = len(toy_vocabulary())


def make_runner(spec, precision="float32"):
    network = random_network(SIZE, **SPECS[spec])
    model = Model(network, LanguagePair("en", "xx", toy_vocabulary()))
    return network, Runner(model, EngineOptions(precision=precision))


def in_a_chunk(runner, compute, rank):
    """`compute` gives one tensor, of this rank."""

    @tf.function(autograph=False)
    def graph():
        empty = tf.zeros([0] + [1] * rank)
        empty = tf.compat.v1.placeholder_with_default(empty, [None] * (rank + 1))
        return runner.map_chunks(lambda _: compute()[None], tf.constant([1]), empty)

    return graph()[0].numpy()


def step_logits(runner, source, target):
    def compute():
        caps = tf.fill([len(source)], target.shape[1])
        problem = runner.problem(tf.constant(source), runner.shortlist.everything(), caps)
        cache, steps = problem.cache, []
        for position, tokens in enumerate(target.T):
            arguments = tf.constant(tokens), tf.constant(position), cache, problem.context, None
            logits, cache = problem.step(*arguments)
            steps.append(logits[:, :SIZE])
        return tf.stack(steps, axis=1)

    return in_a_chunk(runner, compute, 3)


@pytest.mark.parametrize("rows", [1, 3])
@pytest.mark.parametrize("spec", SPECS)
def test_cached_steps_equal_the_full_pass(spec, rows):
    network, runner = make_runner(spec)
    source, target = SOURCE[:rows], TARGET[:rows, :3]
    assert_allclose(step_logits(runner, source, target), network((source, target)), atol=2e-4)


@needs_int8
@pytest.mark.parametrize("spec", SPECS)
def test_int8_steps_stay_close_and_give_a_row_the_same_bits_in_any_company(spec):
    network, runner = make_runner(spec, "int8")
    source, target = SOURCE + 300 * (SOURCE > 3), TARGET[:, :2] + 300 * (TARGET[:, :2] > 3)
    together, exact = step_logits(runner, source, target), network((source, target)).numpy()
    assert 0 < (together - exact).std() < 0.05 * exact.std()
    assert_array_equal(step_logits(runner, source[1:2, :2], target[1:2]), together[1:2])


def test_a_bfloat16_encoder_stays_close():
    network, runner = make_runner("ours", "bfloat16")
    exact = network((SOURCE, TARGET[:, :2])).numpy()
    assert 1e-5 < (step_logits(runner, SOURCE, TARGET[:, :2]) - exact).std() < 0.02 * exact.std()


@pytest.mark.parametrize("spec", ["ours", "grouped", "t5"])
def test_hypotheses_follow_their_own_parent_and_sentence(spec):
    network, runner = make_runner(spec)
    sentences, tokens = np.array([0, 0, 2, 2]), np.array([11, 12, 13, 14], np.int32)
    rows = tf.constant([[0, 0, 1], [1, 1, 1], [2, 3, 3]])

    def compute():
        columns, caps = runner.shortlist.everything(), tf.fill([3], 2)
        problem = runner.problem(tf.constant(SOURCE), columns, caps, has_beams=True)
        first = tf.constant([2, 21, 22])
        _, cache = problem.step(first, tf.constant(0), problem.cache, problem.context, None)
        grid = Grid(tf.constant([0, 2, 6, 7]), tf.constant(sentences, tf.int32), rows)
        moved = take(cache, grid.sentences)
        return problem.step(tf.constant(tokens), tf.constant(1), moved, problem.context, grid)[0]

    prefixes = np.stack([np.array([2, 21, 22])[sentences], tokens], axis=1)
    expected = network((SOURCE[sentences], prefixes))[:, 1]
    assert_allclose(in_a_chunk(runner, compute, 2)[:, :SIZE], expected, atol=2e-4)

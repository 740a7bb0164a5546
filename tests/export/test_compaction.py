import functools

import pytest
import tensorflow as tf

from nmt_export.compaction import compact
from nmt_export.verification import read_meta_graph
from nmt_model.runtime.graphs import kept_apart, loop, on_one_thread, when
from nmt_model.runtime.private import EXECUTOR, LOWERED, quantized_product
from nmt_model.runtime.process import has_int8_instructions


def raised(values, step):
    """Adds `step` until the first value reaches 10, and doubles the result."""
    check = tf.raw_ops.Assert(condition=values[0] >= 0, data=["negative"])
    with tf.control_dependencies([check]):
        values = values * 1
    tf.math.cumprod(values)
    values = loop(lambda now: now[0] < 10, lambda now: now + step, values)
    return tf.identity(tf.abs(values)) + tf.abs(values)


def signature(step, side_by_side=False):
    def run(values):
        call = on_one_thread(lambda values: raised(values, step))
        if not side_by_side:
            return {"values": call(values)}
        twice = kept_apart(lambda: loop(lambda now: now[0] < 40, call, values, 2))
        return {"values": tf.cond(tf.size(values) > 0, twice, lambda: values)}

    spec = tf.TensorSpec([None], tf.int32, "values")
    return tf.function(run, autograph=False).get_concrete_function(spec)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("compacted")
    steps = {"three": signature(3), "again": signature(3), "four": signature(4)}
    tf.saved_model.save(tf.Module(), str(folder), {**steps, "twice": signature(3, True)})
    before = tf.saved_model.experimental.read_fingerprint(str(folder))
    compact(folder)
    return folder, before


def nodes_of(folder, op):
    functions = read_meta_graph(folder).graph_def.library.function
    return [node for function in functions for node in function.node_def if op in node.op]


def test_results_and_checks_stay(saved):
    signatures = tf.saved_model.load(str(saved[0])).signatures
    results = {name: run(values=tf.constant([2, 0])) for name, run in signatures.items()}
    assert {name: result["values"].numpy().tolist() for name, result in results.items()} == {
        "three": [22, 18],
        "again": [22, 18],
        "four": [20, 16],
        "twice": [44, 36],
    }
    with pytest.raises(tf.errors.InvalidArgumentError, match="negative"):
        signatures["three"](values=tf.constant([-1]))


def test_equal_functions_are_kept_once_without_dead_or_repeated_ops(saved):
    calls = [node.op for node in nodes_of(saved[0], "") if EXECUTOR in node.attr]
    assert (len(calls), len(set(calls))) == (4, 2)
    assert len(nodes_of(saved[0], "Abs")) == 2
    assert not nodes_of(saved[0], "Cumprod")


def test_only_a_loop_whose_turns_overlap_stays_lowered(saved):
    lowered = [node for node in nodes_of(saved[0], "") if LOWERED in node.attr]
    assert [node.attr["parallel_iterations"].i for node in lowered] == [2]
    assert len(nodes_of(saved[0], "PartitionedCall")) == 1


def test_the_fingerprint_is_of_the_compacted_graph(saved):
    folder, before = saved
    after = tf.saved_model.experimental.read_fingerprint(str(folder))
    assert after.saved_model_checksum != before.saved_model_checksum


def check_in_an_unused_loop(values):
    def checked(now):
        with tf.control_dependencies([tf.raw_ops.Assert(condition=now[0] >= 0, data=["bad"])]):
            return now + 3

    loop(lambda now: now[0] < 10, checked, values)
    return values


def check_before_a_copy(values):
    logarithms = tf.math.log(tf.cast(values, tf.float32))
    with tf.control_dependencies([tf.debugging.check_numerics(logarithms, "bad")]):
        return tf.identity(values)


def compacted(folder, function):
    traced = tf.function(lambda values: {"y": on_one_thread(function)(values)}, autograph=False)
    spec = tf.TensorSpec([None], tf.int32)
    tf.saved_model.save(tf.Module(), str(folder), traced.get_concrete_function(spec))
    compact(folder)
    run = tf.saved_model.load(str(folder)).signatures["serving_default"]
    return lambda values: run(tf.constant(values))["y"].numpy().tolist()


@pytest.mark.parametrize("function", [check_in_an_unused_loop, check_before_a_copy])
def test_no_check_is_lost(tmp_path, function):
    run = compacted(tmp_path, function)
    assert run([1]) == [1]
    with pytest.raises(tf.errors.InvalidArgumentError, match="bad"):
        run([-1])


def test_a_cap_on_turns_still_holds(tmp_path):
    def capped(values):
        return tf.while_loop(
            lambda v: v[0] < 100, lambda v: [v + 3], [values], maximum_iterations=2
        )

    assert compacted(tmp_path, lambda values: capped(values)[0])([1]) == [7]


@pytest.mark.skipif(not has_int8_instructions(), reason="int8 needs VNNI")
def test_equal_int8_functions_keep_their_own_weights(tmp_path):
    def product(values, weight):
        rows = tf.bitcast(tf.cast(tf.tile(values, [64])[None], tf.int8), tf.qint8)
        kernel = tf.bitcast(tf.fill([1, 64], tf.constant(weight, tf.int8)), tf.qint8)
        ranges, bias = tf.constant([127.0]), tf.zeros([1])
        run = functools.partial(quantized_product, rows, kernel, ranges, bias, False)
        return when(tf.constant(True), run, tf.zeros([0, 0]))[0]

    run = compacted(tmp_path, lambda values: tf.concat([product(values, w) for w in (1, 2)], 0))
    assert run([1]) == [64, 128]

"""Each private TensorFlow name still does what it is used for."""

import os
import subprocess
import sys
import threading

import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose, assert_array_equal
from tensorflow.core.protobuf import config_pb2

from nmt_model.runtime import private
from nmt_model.runtime.graphs import on_one_thread
from nmt_model.runtime.process import has_int8_instructions

needs_int8 = pytest.mark.skipif(not has_int8_instructions(), reason="int8 needs VNNI")
RANDOM = np.random.default_rng(0)


def in_graph(function):
    return tf.function(function, autograph=False)().numpy()


def test_a_call_on_one_thread_is_kept_whole_and_left_unoptimised():
    graph = tf.function(on_one_thread(lambda x: x * 2)).get_concrete_function(1.0).graph
    (call,) = [op for op in graph.get_operations() if op.type.endswith("PartitionedCall")]
    assert call.get_attr("executor_type") == b"SINGLE_THREADED_EXECUTOR"
    config = config_pb2.ConfigProto.FromString(call.get_attr("config_proto"))
    assert config.graph_options.rewrite_options.disable_meta_optimizer
    (function,) = graph.as_graph_def().library.function
    assert all(function.attr[name].b for name in private.NOT_INLINED)

    later = tf.function(lambda: tf.function(tf.abs)(1.0)).get_concrete_function().graph
    (call,) = [op for op in later.get_operations() if op.type.endswith("PartitionedCall")]
    config = config_pb2.ConfigProto.FromString(call.get_attr("config_proto"))
    assert not config.graph_options.rewrite_options.disable_meta_optimizer


def test_xla_is_asked_for_by_the_known_attribute():
    function = tf.function(tf.abs, jit_compile=True).get_concrete_function(1.0).function_def
    assert function.attr[private.MUST_COMPILE].b


@pytest.mark.slow
def test_onednn_is_reported_as_off_when_it_is_turned_off():
    code = "from nmt_model.runtime.private import uses_onednn; print(uses_onednn())"
    environment = {**os.environ, "TF_ENABLE_ONEDNN_OPTS": "0"}
    assert subprocess.check_output([sys.executable, "-c", code], env=environment) == b"False\n"


@needs_int8
def test_onednn_multiplies_and_normalises():
    rows, kernel = RANDOM.normal(size=(2, 8, 8)).astype(np.float32)
    product = in_graph(lambda: private.onednn_matmul(tf.constant(rows), tf.constant(kernel)))
    assert_allclose(product, rows @ kernel, atol=1e-5)
    softmax = in_graph(lambda: private.onednn_softmax(tf.constant(rows)))
    assert_allclose(softmax, tf.nn.softmax(rows), atol=1e-6)


@needs_int8
@pytest.mark.parametrize("kind", [np.int8, np.uint8])
def test_the_int8_product_is_exact_at_the_ends_of_its_range(kind):
    rows = RANDOM.choice([np.iinfo(kind).min + 1, np.iinfo(kind).max], (5, 64)).astype(kind)
    kernel = RANDOM.choice([-127, 127], (32, 64)).astype(np.int8)
    ranges, bias = RANDOM.uniform(0.01, 0.1, (2, 32)).astype(np.float32)
    expected = rows.astype(float) @ kernel.T * ranges / 127 + bias

    def product(as_bytes):
        left = tf.bitcast(rows, tf.qint8 if kind is np.int8 else tf.quint8)
        weights = tf.bitcast(kernel, tf.qint8), tf.constant(ranges), tf.constant(bias)
        result = private.quantized_product(left, *weights, as_bytes)
        return tf.bitcast(result, tf.uint8) if as_bytes else result

    assert_allclose(in_graph(lambda: product(False)), expected, rtol=1e-5, atol=1e-5)
    assert_array_equal(in_graph(lambda: product(True)), np.clip(np.rint(expected), 0, 255))


@pytest.mark.parametrize("is_inline", [True, False])
def test_an_inline_call_runs_on_the_callers_thread(is_inline):
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        number = tf.compat.v1.placeholder(tf.int64, [])
        thread = tf.numpy_function(
            lambda n: np.int64(threading.get_native_id() + n), [number], tf.int64
        )
        call = private.session_caller(session, [number.name], [thread.name])
        assert (call([np.array(0)], is_inline)[0] == threading.get_native_id()) == is_inline

"""Every private TensorFlow name that this project uses. tests/runtime checks each one."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import tensorflow as tf
from tensorflow.core.protobuf import config_pb2
from tensorflow.python.eager import context
from tensorflow.python.framework import op_def_library
from tensorflow.python.framework.c_api_util import ScopedTFBuffer
from tensorflow.python.saved_model import fingerprinting_utils
from tensorflow.python.util._pywrap_util_port import IsMklEnabled

# Keeps a function a call of its own, so that it can have its own executor.
NOT_INLINED = {"_noinline": True}
# Asks for a loop or branch to be turned into switches and merges, whose parts run side by side.
LOWERED = "_lower_using_switch_merge"
# Gives a plain call its executor. `function_executor_type` reaches only the other kind of call.
EXECUTOR = "_executor"
# The shapes that a Python program sees when it loads a graph.
OUTPUT_SHAPES = "_output_shapes"
# Chooses among an op's kernels.
KERNEL_LABEL = "_kernel"
# The attribute by which a graph asks for XLA, which the stock server refuses.
MUST_COMPILE = "_XlaMustCompile"


@contextmanager
def without_grappler() -> Iterator[None]:
    """Calls that are traced meanwhile are never optimised. It would gain our graphs little, and
    double the wait for a first result. The public switch holds for the whole process, for good."""
    config = config_pb2.ConfigProto()
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    current = context.context()
    before = current.function_call_options
    current.function_call_options = context.FunctionCallOptions(before.executor_type, config)
    try:
        yield
    finally:
        current.function_call_options = before


def write_fingerprint(bundle: Path) -> None:
    """For a graph that has changed since it was saved. Only reading one is public."""
    fingerprinting_utils.write_fingerprint(str(bundle))


def uses_onednn() -> bool:
    """TensorFlow decides this from the CPU and the environment, and has no public way to ask."""
    return IsMklEnabled()


# oneDNN's ops have no Python names, since the optimiser is meant to put them in. It never does
# so inside a loop, and never for int8 products with a scale for each output.
QUANTIZED_PRODUCT = "_QuantizedMatMul"
ONEDNN_OPS = frozenset({"_MklMatMul", "_MklSoftmax", QUANTIZED_PRODUCT})


def _onednn_op(op: str, **arguments: Any) -> Any:
    labels = {op: "MklNameChangeOp"} if op.startswith("_Mkl") else {}
    with tf.compat.v1.get_default_graph()._kernel_label_map(labels):
        return op_def_library.apply_op(op, op.removeprefix("_"), **arguments)


def onednn_matmul(rows: tf.Tensor, kernel: tf.Tensor) -> tf.Tensor:
    flags = dict.fromkeys(("transpose_a", "transpose_b", "grad_a", "grad_b"), False)
    product = _onednn_op("_MklMatMul", a=rows, b=kernel, **flags)
    product.set_shape([rows.shape[0], kernel.shape[1]])
    return product


def onednn_softmax(logits: tf.Tensor) -> tf.Tensor:
    probabilities = _onednn_op("_MklSoftmax", logits=logits)
    probabilities.set_shape(logits.shape)
    return probabilities


def quantized_product(
    rows: tf.Tensor,
    kernel: tf.Tensor,
    ranges: tf.Tensor,
    bias: tf.Tensor,
    as_bytes: bool,
) -> tf.Tensor:
    """Whole numbers [R, K] times int8 [N, K], in whose rows 127 stands for `ranges`, plus `bias`.

    The result is float32 or, `as_bytes`, rounded and held between 0 and 255. The op keeps its
    own packed copy of the first kernel that it is given.
    """
    signed, unsigned = (
        [tf.constant(end, tf.float32) for end in ends] for ends in ((-127, 127), (0, 255))
    )
    inputs = [rows, kernel, bias, *(signed if rows.dtype == tf.qint8 else unsigned), ranges, ranges]
    result = tf.quint8 if as_bytes else tf.float32
    _, (product, *_) = _onednn_op(
        QUANTIZED_PRODUCT,
        device_inputs=[],
        host_inputs=[*inputs, *unsigned] if as_bytes else inputs,
        Tdevice_outputs=[],
        Thost_outputs=[result, tf.float32, tf.float32] if as_bytes else [result],
        T1=rows.dtype,
        T2=tf.qint8,
        Tbias=tf.float32,
        U=tf.float32,
        Tout=result,
        transpose_a=False,
        transpose_b=True,
        is_weight_const=True,
        is_bias_const=True,
        fused_ops=["BiasAdd", "Relu", "Requantize"] if as_bytes else ["BiasAdd", "Dequantize"],
        input_quant_mode="SCALED",
        output_quant_mode="SCALED",
        leakyrelu_alpha=0.0,
    )
    product.set_shape([rows.shape[0], kernel.shape[0]])
    return product


def session_caller(
    session: tf.compat.v1.Session, feeds: Sequence[str], fetches: Sequence[str]
) -> Callable[[Sequence[Any], bool], list[Any]]:
    """`Session.run` spends longer in Python than a short sentence's text handling takes.

    The function takes the arrays to feed, and whether to run on the caller's own thread. Both
    ways share their kernels, which `Session.make_callable` would each make anew.
    """
    inputs, outputs = (
        [session.graph.get_tensor_by_name(name)._as_tf_output() for name in names]
        for names in (feeds, fetches)
    )
    inline = ScopedTFBuffer(config_pb2.RunOptions(inter_op_thread_pool=-1).SerializeToString())

    def call(arrays: Sequence[Any], is_inline: bool) -> list[Any]:
        options, fed = inline.buffer if is_inline else None, dict(zip(inputs, arrays, strict=True))
        return session._call_tf_sessionrun(options, fed, outputs, [], None)

    return call

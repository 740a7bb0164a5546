"""Every private TensorFlow name that this project uses. tests/runtime checks each one."""

from collections.abc import Callable, Sequence
from typing import Any

import tensorflow as tf
from tensorflow.core.protobuf import config_pb2
from tensorflow.python.framework import op_def_library
from tensorflow.python.util._pywrap_util_port import IsMklEnabled

# Keeps a function a call of its own, so that it can have its own executor.
NOT_INLINED = {"_noinline": True}
# The attribute by which a graph asks for XLA, which the stock server refuses.
MUST_COMPILE = "_XlaMustCompile"


def uses_onednn() -> bool:
    """TensorFlow decides this from the CPU and the environment, and has no public way to ask."""
    return IsMklEnabled()


def onednn_op(name: str, **arguments: Any) -> Any:
    """oneDNN's ops have no Python names, since the optimiser is meant to put them in. It never
    does so inside a loop, and never for int8 products with a scale for each channel."""
    labels = {name: "MklNameChangeOp"} if name.startswith("_Mkl") else {}
    with tf.compat.v1.get_default_graph()._kernel_label_map(labels):
        return op_def_library.apply_op(name, **arguments)


def session_callable(
    session: tf.compat.v1.Session, feeds: Sequence[str], fetches: Sequence[str], is_inline: bool
) -> Callable[..., list[Any]]:
    """`Session.run` spends longer in Python than a short sentence's text handling takes.

    An inline call runs on the caller's own thread.
    """
    options = config_pb2.CallableOptions(feed=feeds, fetch=fetches)
    options.run_options.inter_op_thread_pool = -1 if is_inline else 0
    return session._make_callable_from_options(options)

"""The signatures of a bundle: their inputs, and the graph behind each."""

import functools
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import tensorflow as tf

from nmt_export.traffic import Traffic, unmerged
from nmt_model.translation.engine import Engine, Outputs

INPUTS = {
    "greedy": {"text": tf.string},
    "beam": {"text": tf.string},
    "nbest": {
        "text": tf.string,
        "beam_width": tf.int32,
        "length_penalty": tf.float32,
        "max_length": tf.int32,
    },
    "score": {"text": tf.string, "translation": tf.string},
    "align": {"text": tf.string},
}
# Merging gives a signature a second copy of its kernels, which the rarer ones do not repay.
MERGED = ("greedy", "beam")
DESCRIBE = "describe"
DEFAULT = "serving_default"
# What any caller may learn of a bundle. The rest of a manifest can name the exporter's folders.
_DESCRIBED = ("source", "target", "lowercase", "model_hash", "options")

Signature: TypeAlias = tf.types.experimental.ConcreteFunction


def trace_signatures(
    engine: Engine, manifest: Mapping[str, Any], names: Iterable[str] | None = None
) -> dict[str, Signature]:
    """The named signatures, by default all. `beam` is also the server's default one."""
    engine.traffic = traffic = Traffic()  # there, its variables are saved with the engine
    signatures = {}
    for name in [*INPUTS, DESCRIBE] if names is None else names:
        run: Callable[..., Outputs]
        if name == DESCRIBE:
            run = functools.partial(_describe, manifest, traffic)
        elif name in MERGED:
            run = functools.partial(traffic.route, name, getattr(engine, name))
        else:
            run = functools.partial(unmerged, getattr(engine, name))
        signatures[name] = _trace(name, run, INPUTS.get(name, {"text": tf.string}))
    if "beam" in signatures:
        signatures[DEFAULT] = signatures["beam"]
    return signatures


def _trace(name: str, run: Callable[..., Outputs], inputs: Mapping[str, tf.DType]) -> Signature:
    def signature(*columns: tf.Tensor) -> Outputs:
        return run(*_checked(columns))

    signature.__name__ = name
    specs = [tf.TensorSpec([None], dtype, name=key) for key, dtype in inputs.items()]
    return tf.function(signature, input_signature=specs, autograph=False).get_concrete_function()


def _checked(columns: Sequence[tf.Tensor]) -> list[tf.Tensor]:
    """Vectors of one length, or an error: a server passes on whatever shapes it is sent."""
    first, *others = vectors = [tf.ensure_shape(column, [None]) for column in columns]
    if not others:
        return vectors
    are_even = tf.reduce_all([tf.size(other) == tf.size(first) for other in others])
    message = "every input needs one value for each row"
    with tf.control_dependencies([tf.raw_ops.Assert(condition=are_even, data=[message])]):
        return [tf.identity(vector) for vector in vectors]


def _describe(manifest: Mapping[str, Any], traffic: Traffic, text: tf.Tensor) -> Outputs:
    """One row for the first of `text`, which is there only because servers expect an input."""
    traffic.take_ticket()  # and keep it: the next request is merged, so a warm-up can get there
    told = {key: manifest[key] for key in _DESCRIBED if key in manifest}
    values = {
        "source": told["source"],
        "target": told["target"],
        "manifest": json.dumps(told),
    }
    rows = [tf.minimum(tf.size(text), 1)]
    return {name: tf.fill(rows, value) for name, value in values.items()}

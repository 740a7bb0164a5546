"""The signatures of a bundle: their inputs, and the graph behind each."""

import functools
import json
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import tensorflow as tf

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
}
DESCRIBE = "describe"
DEFAULT = "serving_default"
# What any caller may learn of a bundle. The rest of a manifest can name the exporter's folders.
_DESCRIBED = ("source", "target", "lowercase", "model_hash", "options")

Signature = tf.types.experimental.ConcreteFunction


def trace_signatures(
    engine: Engine, manifest: Mapping[str, Any] | None = None, names: Iterable[str] | None = None
) -> dict[str, Signature]:
    """The named signatures, by default all. `beam` is also the server's default one."""
    signatures = {}
    for name in [*INPUTS, DESCRIBE] if names is None else names:
        if name == DESCRIBE:
            describe = functools.partial(_describe, manifest or {})
            signatures[name] = _trace(name, describe, {"text": tf.string})
        else:
            signatures[name] = _trace(name, getattr(engine, name), INPUTS[name])
    if "beam" in signatures:
        signatures[DEFAULT] = signatures["beam"]
    return signatures


def _trace(name: str, run: Callable[..., Outputs], inputs: Mapping[str, tf.DType]) -> Signature:
    def signature(*columns: tf.Tensor) -> Outputs:
        return run(*columns)

    signature.__name__ = name
    specs = [tf.TensorSpec([None], dtype, name=key) for key, dtype in inputs.items()]
    return tf.function(signature, input_signature=specs, autograph=False).get_concrete_function()


def _describe(manifest: Mapping[str, Any], text: tf.Tensor) -> Outputs:
    """One row for the first of `text`, which is there only because servers expect an input."""
    told = {key: manifest[key] for key in _DESCRIBED if key in manifest}
    values = {
        "source": told.get("source", ""),
        "target": told.get("target", ""),
        "manifest": json.dumps(told),
    }
    rows = [tf.minimum(tf.size(text), 1)]
    return {name: tf.fill(rows, value) for name, value in values.items()}

"""The module that is saved: an engine and its signatures."""

import tensorflow as tf

from nmt_model.translation.engine import Engine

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


def trace_signatures(engine: Engine) -> dict[str, tf.types.experimental.ConcreteFunction]:
    signatures = {}
    for name, inputs in INPUTS.items():
        specs = [tf.TensorSpec([None], dtype, name=key) for key, dtype in inputs.items()]
        function = tf.function(getattr(engine, name), input_signature=specs, autograph=False)
        signatures[name] = function.get_concrete_function()
    return {**signatures, "serving_default": signatures["beam"]}

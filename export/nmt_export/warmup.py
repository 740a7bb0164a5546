"""Requests that the server runs before it reports a version ready."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import tensorflow as tf
from tensorflow_serving.apis import prediction_log_pb2

from nmt_export.signatures import DEFAULT, DESCRIBE, INPUTS, MERGED
from nmt_model.translation.contract import BeamConfig

# Between them these take every branch of the text handling, whatever the language.
_ROWS = [
    b"A word. Another word?\n- one",
    "THE <b>{word}</b>, \u201c1234\u201d \U0001f389".encode(),
    b"word",
    b"",
    b"word, " * 70,
]


def sample_requests(signature: str, beam: BeamConfig) -> list[dict[str, list[Any]]]:
    """One sentence, a small request and a large one, since they take different routes."""
    options = {
        "beam_width": beam.beam_width,
        "length_penalty": float(beam.length_penalty),
        "max_length": 0,
    }
    return [
        {
            name: [options[name]] * len(rows) if name in options else rows
            for name in INPUTS[signature]
        }
        for rows in ([b"A word."], _ROWS[:-1], _ROWS)
    ]


def write_warmup(path: Path, beam: BeamConfig) -> None:
    with tf.io.TFRecordWriter(str(path)) as writer:
        for name, inputs in _requests(beam):
            log = prediction_log_pb2.PredictionLog()
            request = log.predict_log.request
            request.model_spec.signature_name = name
            for key, rows in inputs.items():
                request.inputs[key].CopyFrom(tf.make_tensor_proto(rows))
            writer.write(log.SerializeToString(deterministic=True))


def _requests(beam: BeamConfig) -> Iterator[tuple[str, dict[str, list[Any]]]]:
    signatures = {**{name: name for name in INPUTS}, DEFAULT: "beam"}
    samples = [
        (name, inputs)
        for name, like in signatures.items()
        for inputs in sample_requests(like, beam)
    ]
    yield from samples
    for name, inputs in samples:
        if signatures[name] in MERGED:
            yield DESCRIBE, {"text": [b""]}  # sends the next request down the merging route
            yield name, inputs

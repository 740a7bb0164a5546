"""A bundle with the real signatures and routes but no model, which is quick to write and load."""

import dataclasses

import tensorflow as tf

from nmt_export import bundle_files
from nmt_export.server_settings import SAVED_MODEL_CONFIG
from nmt_export.signatures import trace_signatures
from nmt_model.storage.folders import write_manifest
from nmt_model.translation.contract import BeamConfig
from nmt_model.translation.options import EngineOptions

BEAM = BeamConfig(3, 1.5)


class Echo(tf.Module):
    """A translation is the text and a suffix, and its score the number of rows in its batch.

    A row that begins with "slow" holds its batch for a while, and gets the times of that.
    """

    def __init__(self, suffix):
        super().__init__()
        self._suffix = suffix

    def beam(self, text):
        is_slow = tf.strings.substr(text, 0, 4) == "slow"
        with tf.control_dependencies([text]):
            start = tf.timestamp()
        end = start + 0.2 * tf.cast(tf.reduce_any(is_slow), tf.float64)
        (now,) = tf.while_loop(lambda now: now < end, lambda _: (tf.timestamp(),), (start,))
        times = tf.strings.reduce_join(tf.as_string([start, now], precision=4), separator=" ")
        translation = tf.where(is_slow, times, text + self._suffix)
        return {
            "translation": tf.ensure_shape(translation, [None]),
            "score": tf.fill([tf.size(text)], tf.cast(tf.size(text), tf.float32)),
            "status": tf.fill([tf.size(translation)], tf.where(now > 0, "ok", "")),
        }

    greedy = beam

    def nbest(self, text, beam_width, length_penalty, max_length):
        return {
            "translations": tf.as_string(beam_width)[:, None],
            "scores": length_penalty[:, None],
            "count": tf.ones_like(max_length),
            "status": tf.fill(tf.shape(text), "ok"),
        }


def write_echo_bundle(folder, suffix="", names=("greedy", "beam", "nbest", "describe"), format=2):
    options = dataclasses.asdict(EngineOptions(BEAM, portable=True))
    manifest = {"source": "de", "target": "ja", "options": options, "origin": "/home/someone"}
    engine = Echo(suffix)
    tf.saved_model.save(engine, str(folder), trace_signatures(engine, manifest, names))
    (folder / bundle_files.MANIFEST).parent.mkdir()
    (folder / bundle_files.SERVER_CONFIG).write_bytes(SAVED_MODEL_CONFIG)
    if format > 1:
        manifest["checksums"] = bundle_files.checksums(folder)
    write_manifest(folder / bundle_files.MANIFEST, format, manifest)
    return folder

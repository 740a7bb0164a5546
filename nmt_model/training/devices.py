"""Where TensorFlow computes: this machine's cores, its GPUs, or the workers in TF_CONFIG."""

import contextlib
import os
from pathlib import Path

import tensorflow as tf

from nmt_model.runtime.process import usable_cores


def choose_strategy() -> tf.distribute.Strategy:
    """Call this before any other TensorFlow work, since threads and workers are set up once."""
    with contextlib.suppress(RuntimeError):  # the caller has started TensorFlow their own way
        # Two batches run side by side, so each gets half of the cores.
        tf.config.threading.set_intra_op_parallelism_threads(max(1, usable_cores() // 2))
    if os.environ.get("TF_CONFIG"):
        return tf.distribute.MultiWorkerMirroredStrategy()
    if len(tf.config.list_physical_devices("GPU")) > 1:
        return tf.distribute.MirroredStrategy()
    return tf.distribute.get_strategy()


def has_fast_bfloat16() -> bool:
    if gpus := tf.config.list_physical_devices("GPU"):
        details = tf.config.experimental.get_device_details(gpus[0])
        return details.get("compute_capability", (0, 0)) >= (8, 0)
    cpu = Path("/proc/cpuinfo")
    return cpu.exists() and any(flag in cpu.read_text() for flag in ("avx512_bf16", "amx_bf16"))

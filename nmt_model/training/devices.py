"""Where a run computes: this machine's cores, its GPUs, or the workers in TF_CONFIG."""

import contextlib
import os

import tensorflow as tf

from nmt_model.runtime import usable_cores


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


def is_chief(strategy: tf.distribute.Strategy) -> bool:
    return bool(strategy.extended.should_checkpoint)


def any_worker(strategy: tf.distribute.Strategy, flag: bool) -> bool:
    """Wait for every worker, and say whether one of them raised its flag."""
    flags = strategy.run(lambda: tf.constant(float(flag)))
    return bool(strategy.reduce("SUM", flags, axis=None) > 0)

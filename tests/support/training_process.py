"""A small training run in a process of its own: training_process.py DATA OUTPUT SCENARIO."""

import os
import signal
import sys

import numpy as np
import tensorflow as tf

from nmt_model.config import PRESETS
from nmt_model.training.backends.on_tensorflow import TensorFlowStepper as Stepper
from nmt_model.training.run import train

SETTINGS = PRESETS["tiny"].override(
    {
        "model": {"width": 16, "feed_forward": 32, "encoder_layers": 1, "dropout": 0.3},
        "train": {
            "steps": 20,
            "batch_tokens": 256,
            "evaluations": 1,
            "checkpoint_seconds": 0,
            "precision": "float32",
            "subword_dropout": 0.1,
            "reversed_pairs": 0.2,
        },
    }
)


def signal_before_step(number, at):
    step = Stepper.__call__

    def signalling(self, batches, current, *arguments):
        if current == at:
            os.kill(os.getpid(), number)
        return step(self, batches, current, *arguments)

    Stepper.__call__ = signalling


def kill_while_saving():
    save, saves = np.savez, iter(range(3))

    def dying(file, *arrays, **named):
        save(file, *arrays, **named)
        if next(saves, None) is None:
            file.truncate(file.tell() // 2)
            os.kill(os.getpid(), signal.SIGKILL)

    np.savez = dying


if __name__ == "__main__":
    data, output, scenario = sys.argv[1:]
    strategy = None
    if scenario == "kill":
        signal_before_step(signal.SIGKILL, at=5)
    elif scenario == "kill-while-saving":
        kill_while_saving()
    elif scenario == "two-devices":
        (cpu,) = tf.config.list_physical_devices("CPU")
        tf.config.set_logical_device_configuration(
            cpu, [tf.config.LogicalDeviceConfiguration()] * 2
        )
        strategy = tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])
    elif scenario == "read-only-worker":

        def refuse_writes(event, arguments):
            is_write = (
                event == "open"
                and isinstance(arguments[2], int)
                and arguments[2] & (os.O_WRONLY | os.O_RDWR)
            )
            if (is_write or event in ("os.mkdir", "os.rename")) and output in str(arguments[0]):
                os._exit(3)

        sys.addaudithook(refuse_writes)
    train(data, output, SETTINGS, strategy=strategy)

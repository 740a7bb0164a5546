"""Train on Keras's JAX backend, from the arrays of `pack.py`. Set KERAS_BACKEND=jax."""

import argparse
import math
import time
from pathlib import Path

import keras
import numpy as np

import results
from nmt_model.config import Settings
from nmt_model.data.noise import NOISY_SHARE
from nmt_model.layers.transformer import Transformer
from nmt_model.training.optimizers import learning_rate
from rows import Arrays
from steps import Steps, Values

_POLICY = "mixed_bfloat16"
_WAIT_EVERY = 20  # steps, so that the clock stays near the device


class Run:
    """Compiles when it is made, so that the budget of minutes goes to steps alone."""

    def __init__(self, arrays: Arrays, settings: Settings, teacher: Path | None = None) -> None:
        self._arrays, self._settings = arrays, settings
        self._batches = [arrays.batches(settings, is_ending) for is_ending in (False, True)]
        keras.utils.set_random_seed(settings.train.seed)
        size = len(arrays.vocabulary)
        self._steps = Steps(
            Transformer(settings.model, size, dtype=_POLICY),
            settings.train,
            results.load_network(teacher, size, _POLICY) if teacher else None,
        )
        self._steps.update(next(self._batches[0]), 0, 0).block_until_ready()

    def train(self, output: Path) -> None:
        config, history = self._settings.train, []
        step, tokens, seconds, done = 0, 0, 0.0, 0.0
        for mark in range(1, config.evaluations + 1):
            started = time.monotonic() - seconds
            losses: Values = []
            while done < mark / config.evaluations or not losses:
                batch = next(self._batches[done > NOISY_SHARE])
                step, tokens = step + 1, tokens + int(np.count_nonzero(batch[:, 1]))
                losses.append(self._steps.update(batch, step, learning_rate(config, step, done)))
                if step % _WAIT_EVERY == 0 and not math.isfinite(losses[-1]):
                    raise SystemExit(f"the loss is not finite at step {step}")
                seconds = time.monotonic() - started
                done = max(
                    step / (config.steps or math.inf), seconds / 60 / (config.minutes or math.inf)
                )
            dev_loss, translations = self._steps.evaluate(
                self._arrays.dev_sources, self._arrays.dev_targets
            )
            scores = {
                "step": step,
                "tokens": tokens,
                "minutes": round(seconds / 60, 2),
                "loss": round(float(np.mean(losses[-50:])), 4),
                "dev_loss": round(dev_loss, 4),
            }
            print(scores, flush=True)
            history.append({**scores, "translations": translations})
            results.save(output, self._steps.weights, self._settings, history)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("arrays", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--config", type=Path, required=True)
    parser.add_argument("--teacher", type=Path, help="the output of an earlier run")
    arguments = parser.parse_args()
    settings = Settings().override_from(arguments.config)
    if not (settings.train.minutes or settings.train.steps):
        parser.error("the config must set minutes or steps")
    Run(Arrays(arguments.arrays), settings, arguments.teacher).train(arguments.output)

"""The training loop: steps, evaluations and checkpoints, until the budget is spent."""

import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import tensorflow as tf
from tqdm import tqdm

from nmt_model.config import Settings
from nmt_model.data.batches import BatchStream, epoch_tokens
from nmt_model.data.noise import NOISY_SHARE
from nmt_model.data.prepared import PreparedData
from nmt_model.errors import TrainingError
from nmt_model.training.checkpoint import Progress, load_checkpoint, save_checkpoint
from nmt_model.training.devices import any_worker, is_chief
from nmt_model.training.optimizers import learning_rate
from nmt_model.training.stepper import Stepper, parts_per_step

_DEFAULT_EPOCHS = 20
_DEFAULT_MIN_STEPS = 1000
_AVERAGE_EVERY = 5
_BAR = "{percentage:3.0f}%|{bar}| {remaining} left{postfix}"

# Scores averaged weights, records them in the progress, and says whether to stop early.
Evaluate = Callable[[list[np.ndarray], Progress], bool]


@contextmanager
def _deferred_interrupt() -> Iterator[threading.Event]:
    """Ctrl-C and SIGTERM set the event, so that the step in hand can end and be saved."""
    interrupted = threading.Event()
    is_main = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if is_main else ()
    previous = {number: signal.signal(number, lambda *_: interrupted.set()) for number in numbers}
    try:
        yield interrupted
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


class Loop:
    def __init__(
        self,
        stepper: Stepper,
        data: PreparedData,
        settings: Settings,
        strategy: tf.distribute.Strategy,
        checkpoint: Path,
    ) -> None:
        network, self._stepper = stepper.model, stepper
        self._network, self._data, self._config = network, data, settings.train
        self._strategy, self._checkpoint = strategy, checkpoint
        self._is_chief = is_chief(strategy)
        self._variables = network.weights + self._stepper.optimizer.variables
        self._average = [np.array(weights) for weights in network.get_weights()]
        self.progress = Progress()
        if checkpoint.exists():
            self.progress = load_checkpoint(checkpoint, self._variables, self._average)

    def _share_done(self) -> float:
        config, progress = self._config, self.progress
        epochs = progress.tokens / epoch_tokens(self._data)
        budgets = (
            (epochs, config.epochs),
            (progress.step, config.steps),
            (progress.seconds / 60, config.minutes),
        )
        shares = [spent / budget for spent, budget in budgets if budget]
        default = min(epochs / _DEFAULT_EPOCHS, progress.step / _DEFAULT_MIN_STEPS)
        return min(1, max(shares, default=default))

    def run(self, evaluate: Evaluate | None) -> None:
        """Only the chief evaluates and saves; the other workers follow its clock."""
        progress = self.progress
        parts, max_length = parts_per_step(self._strategy), self._network.config.max_length
        stream = BatchStream(self._data, self._config, max_length, parts, progress.position)
        last_saved = time.monotonic()
        started = last_saved - progress.seconds
        bar = tqdm(
            total=1,
            initial=self._share_done(),
            bar_format=_BAR,
            smoothing=0,
            disable=None if self._is_chief else True,
        )
        with bar, _deferred_interrupt() as interrupted:
            while True:
                must_stop = self._step(stream, time.monotonic() - started, interrupted.is_set())
                done = self._share_done()
                bar.set_postfix_str(f"step {progress.step}, loss {progress.recent_loss:.2f}", False)
                bar.update(done - bar.n)
                if (marks := math.floor(done * self._config.evaluations)) > progress.marks_passed:
                    progress.marks_passed = marks
                    is_stale = evaluate is not None and evaluate(self._average, progress)
                    if any_worker(self._strategy, is_stale) or done == 1:
                        return
                    last_saved = -math.inf  # or a resumed run would not know of this best model
                if must_stop or time.monotonic() - last_saved >= self._config.checkpoint_seconds:
                    self._save()
                    last_saved = time.monotonic()
                if must_stop:
                    raise KeyboardInterrupt(f"saved at step {progress.step}; run again to resume")

    def _step(self, stream: BatchStream, seconds: float, is_interrupted: bool) -> bool:
        progress = self.progress
        rate = learning_rate(self._config, progress.step, self._share_done())
        if self._share_done() > NOISY_SHARE:
            stream.begin_ending()
        signals = [self._is_chief, self._is_chief * seconds, is_interrupted]
        result = self._stepper(stream.next_step(), progress.step, rate, list(map(float, signals)))
        if not math.isfinite(result.loss):
            raise self._diverged()
        chiefs, summed_seconds, interruptions = result.signals
        progress.step += 1
        progress.tokens += result.tokens
        progress.seconds = summed_seconds / chiefs
        progress.position = stream.position
        progress.recent_loss += (result.loss - progress.recent_loss) / min(progress.step, 50)
        if progress.step % _AVERAGE_EVERY == 0 or self._share_done() == 1:
            # Early on the window is short, so that the random start is soon forgotten.
            window = min(self._config.average_steps, progress.step / 20)
            share = min(1, _AVERAGE_EVERY / window)
            for average, weights in zip(self._average, self._network.get_weights(), strict=True):
                average += share * (weights - average)
        return interruptions > 0

    def _diverged(self) -> TrainingError:
        return TrainingError(
            f"the loss is not finite at step {self.progress.step + 1}; the last good checkpoint "
            "is untouched. Start again in a new folder with a lower learning_rate"
        )

    def _save(self) -> None:
        if not all(np.isfinite(weights).all() for weights in self._network.get_weights()):
            raise self._diverged()
        if self._is_chief:
            save_checkpoint(self._checkpoint, self.progress, self._variables, self._average)

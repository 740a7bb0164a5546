"""The training loop: steps, evaluations and checkpoints, until the budget is spent."""

import math
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import keras
import numpy as np
from tqdm import tqdm

from nmt_model.config import TrainConfig
from nmt_model.data.batches import BatchStream, epoch_tokens
from nmt_model.data.noise import NOISY_SHARE
from nmt_model.data.prepared import PreparedData
from nmt_model.errors import TrainingError
from nmt_model.training.backends.interface import Backend, Stepper
from nmt_model.training.checkpoint import Progress, load_checkpoint, save_checkpoint
from nmt_model.training.optimizers import learning_rate

_DEFAULT_EPOCHS = 20
_DEFAULT_MIN_STEPS = 1000
_AVERAGE_EVERY = 5
_MAX_EVALUATION_SHARE = 0.2  # of a budget in minutes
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
    """Only the chief evaluates, saves and calls back; the other workers follow its clock."""

    def __init__(
        self,
        stepper: Stepper,
        data: PreparedData,
        config: TrainConfig,
        backend: Backend,
        checkpoint: Path,
        callbacks: Sequence[keras.callbacks.Callback] = (),
    ) -> None:
        self._stepper, self._network = stepper, stepper.network
        self._config, self._backend, self._checkpoint = config, backend, checkpoint
        self._epoch_tokens = epoch_tokens(data)
        self.progress = load_checkpoint(checkpoint, stepper) if checkpoint.exists() else Progress()
        longest, position = self._network.config.max_length, self.progress.position
        self._stream = BatchStream(data, config, longest, backend.parts, position, backend.arrange)
        self._started: float | None = None
        self._evaluation_seconds = 0.0
        self._has_callbacks = bool(callbacks)
        self._network.optimizer, self._network.stop_training = stepper.optimizer, False
        self._callbacks = keras.callbacks.CallbackList(
            list(callbacks) if backend.is_chief else [],
            model=self._network,
            epochs=config.evaluations,
            steps=None,
            verbose=0,
        )

    def _share_done(self) -> float:
        config, progress = self._config, self.progress
        epochs = progress.tokens / self._epoch_tokens
        budgets = (
            (epochs, config.epochs),
            (progress.step, config.steps),
            (progress.seconds / 60, config.minutes),
        )
        shares = [spent / budget for spent, budget in budgets if budget]
        default = min(epochs / _DEFAULT_EPOCHS, progress.step / _DEFAULT_MIN_STEPS)
        return min(1, max(shares, default=default))

    def run(self, evaluate: Evaluate | None) -> None:
        """To callbacks, a batch is a step, and an epoch ends with each evaluation."""
        progress, last_saved = self.progress, time.monotonic()
        bar = tqdm(
            total=1,
            initial=self._share_done(),
            bar_format=_BAR,
            smoothing=0,
            disable=None if self._backend.is_chief else True,
        )
        self._callbacks.on_train_begin()
        self._callbacks.on_epoch_begin(self._epoch())
        with bar, _deferred_interrupt() as interrupted:
            while True:
                must_stop = self._step(interrupted.is_set())
                done = 1 if self._is_called_off() else self._share_done()
                bar.set_postfix_str(f"step {progress.step}, loss {progress.recent_loss:.2f}", False)
                bar.update(done - bar.n)
                if (marks := math.floor(done * self._config.evaluations)) > progress.marks_passed:
                    progress.marks_passed = marks
                    if self._evaluate(evaluate, is_last=done == 1):
                        break
                    last_saved = -math.inf  # or a resumed run would not know of this best model
                if must_stop or time.monotonic() - last_saved >= self._config.checkpoint_seconds:
                    self._save()
                    last_saved = time.monotonic()
                if must_stop:
                    raise KeyboardInterrupt(f"saved at step {progress.step}; run again to resume")
        self._callbacks.on_train_end(self._logs())

    def _step(self, is_interrupted: bool) -> bool:
        """Whether any worker has been interrupted."""
        progress, is_chief = self.progress, self._backend.is_chief
        self._callbacks.on_train_batch_begin(progress.step)
        rate = learning_rate(self._config, progress.step, self._share_done())
        if self._share_done() > NOISY_SHARE:
            self._stream.begin_ending()
        batches = self._stream.next_step()
        seconds = progress.seconds if self._started is None else time.monotonic() - self._started
        signals = [is_chief, is_chief * seconds, is_interrupted]
        result = self._stepper(batches, progress.step, rate, list(map(float, signals)))
        if self._started is None:  # the first step is mostly compiling, which is not on the clock
            self._started = time.monotonic() - progress.seconds
        if not math.isfinite(result.loss):
            raise self._diverged()
        chiefs, summed_seconds, interruptions = result.signals
        progress.step += 1
        progress.tokens += sum(int(np.count_nonzero(batch.labels)) for batch in batches)
        progress.seconds = summed_seconds / chiefs
        progress.position = self._stream.position
        progress.recent_loss += (result.loss - progress.recent_loss) / min(progress.step, 50)
        self._callbacks.on_train_batch_end(progress.step - 1, {"loss": result.loss})
        is_new = progress.step < _AVERAGE_EVERY
        if is_new or progress.step % _AVERAGE_EVERY == 0 or self._share_done() == 1:
            # Early on the window is short, so that the random start is soon forgotten.
            window = min(self._config.average_steps, progress.step / 20)
            self._stepper.update_average(min(1, _AVERAGE_EVERY / window))
        return interruptions > 0

    def _is_called_off(self) -> bool:
        return self._has_callbacks and self._backend.any_worker(self._network.stop_training)

    def _evaluate(self, evaluate: Evaluate | None, is_last: bool) -> bool:
        """Whether the run is over."""
        progress, is_stale = self.progress, False
        is_costly = self._evaluation_seconds > _MAX_EVALUATION_SHARE * progress.seconds
        is_due = evaluate is not None and (is_last or not (self._config.minutes and is_costly))
        if evaluate and is_due:
            started, epoch = time.monotonic(), self._epoch()
            average = list(map(np.asarray, self._stepper.average))
            self._require_finite(average)
            is_stale = evaluate(average, progress)
            self._evaluation_seconds += time.monotonic() - started
            self._callbacks.on_epoch_end(epoch, self._logs())
        if self._backend.any_worker(is_stale or self._network.stop_training) or is_last:
            return True
        if is_due:
            self._callbacks.on_epoch_begin(self._epoch())
        return False

    def _epoch(self) -> int:
        return sum(scores["step"] > 0 for scores in self.progress.evaluations)

    def _logs(self) -> dict[str, float]:
        """The latest scores, under the names that Keras gives to validation metrics too."""
        scores = self.progress.evaluations[-1] if self.progress.evaluations else {}
        names = {"val_loss": "dev_loss", "val_bleu": "bleu", "val_chrf": "chrf"}
        return scores | {new: scores[old] for new, old in names.items() if old in scores}

    def _diverged(self) -> TrainingError:
        return TrainingError(
            f"the loss is not finite at step {self.progress.step + 1}; the last good checkpoint "
            "is untouched. Start again in a new folder with a lower learning_rate"
        )

    def _require_finite(self, arrays: list[np.ndarray]) -> None:
        if not all(np.isfinite(array).all() for array in arrays):
            raise self._diverged()

    def _save(self) -> None:
        self._require_finite(self._network.get_weights())
        if self._backend.is_chief:
            save_checkpoint(self._checkpoint, self.progress, self._stepper)

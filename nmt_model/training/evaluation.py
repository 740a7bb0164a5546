"""Scores on the dev set during a run, and the files in which users follow them."""

import dataclasses
import json
import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from tqdm import tqdm

from nmt_model.config import TrainConfig
from nmt_model.data.prepared import PreparedData
from nmt_model.layers.transformer import Transformer
from nmt_model.model import Model
from nmt_model.storage.folders import replacing
from nmt_model.training.backends.interface import Backend
from nmt_model.training.checkpoint import Progress
from nmt_model.training.metrics import make_metrics

METRICS_FILE = "metrics.jsonl"
CURVES_FILE = "curves.png"
_LABELS = {"loss": "loss", "dev_loss": "dev loss", "bleu": "BLEU", "chrf": "chrF"}

Scores = dict[str, float]


def best_of(history: list[Scores]) -> Scores:
    """By chrF, and the latest among equals."""
    return max(reversed(history), key=lambda scores: scores.get("chrf", 0))


def describe_outcome(history: list[Scores], folder: Path) -> str:
    """A run that fine-tunes has its parent's scores as those of step 0."""
    first, best, last = history[0], best_of(history), history[-1]
    if "chrf" not in best:
        return f"the last model is in {folder}; the data has no encoded dev set to score it on"
    if first["step"] == 0 and best["chrf"] == first["chrf"]:
        return (
            f"fine-tuning did not improve the model: chrF was {first['chrf']} before, and "
            f"{last['chrf']} after {last['step']} steps. {folder} holds the weights of step "
            f"{best['step']}"
        )
    before = f", up from {first['chrf']}" if first["step"] == 0 else ""
    return f"the best model is in {folder}: chrF {best['chrf']} at step {best['step']}{before}"


class DevEvaluator:
    """Scores averaged weights, and keeps the best in a folder."""

    def __init__(
        self,
        model: Model,
        data: PreparedData,
        config: TrainConfig,
        backend: Backend,
        folder: Path,
    ) -> None:
        network = Transformer(model.network.config, model.network.vocabulary_size, dtype="float32")
        self._model = dataclasses.replace(model, network=network)
        self._dev_run = backend.dev_run(self._model, data)
        self._config, self._backend, self._folder = config, backend, folder

    def __call__(self, weights: list[np.ndarray], progress: Progress) -> bool:
        """Whether the scores have stopped improving."""
        self._model.network.set_weights(weights)
        scores = {
            "step": progress.step,
            "tokens": progress.tokens,
            "minutes": round(progress.seconds / 60, 2),
            **({"loss": round(progress.recent_loss, 4)} if progress.step else {}),
            **self._measure(),
        }
        history = progress.evaluations
        if best_of([*history, scores]) is scores:
            self._model.write(self._folder, self._config.stored_precision)
        history.append(scores)
        self._record(history)
        # A fine-tuned model often gets worse than its parent before it gets better.
        trained = [entry for entry in history if entry["step"] and "chrf" in entry]
        if not trained:
            return False
        best_chrf = np.argmax([entry["chrf"] for entry in trained])
        best_loss = np.argmin([entry["dev_loss"] for entry in trained])
        return bool(len(trained) - 1 - max(best_chrf, best_loss) >= self._config.patience)

    def _measure(self) -> Scores:
        if self._dev_run is None:
            return {}
        result, languages = self._dev_run(), self._model.languages
        metrics = make_metrics(languages.target, result.references, languages.vocabulary.lowercase)
        return {"dev_loss": round(result.loss, 4)} | {
            name: round(metric.corpus_score(result.translations, None).score, 2)
            for name, metric in metrics.items()
        }

    def _record(self, history: list[Scores]) -> None:
        step = int(history[-1]["step"])
        latest = {name: value for name, value in history[-1].items() if name in _LABELS}
        line = ", ".join(f"{_LABELS[name]} {value:.2f}" for name, value in latest.items())
        tqdm.write(f"step {step}: {line}", file=sys.stderr)
        with replacing(self._folder / METRICS_FILE) as partial:
            partial.write_text("".join(json.dumps(entry) + "\n" for entry in history))
        with replacing(self._folder / CURVES_FILE) as partial:
            _draw_curves(history).savefig(partial, format="png")
        self._backend.log_scalars(self._folder / "tensorboard", step, latest)


def _draw_curves(history: list[Scores]) -> Figure:
    figure = Figure(figsize=(9, 3.4), layout="constrained")
    panels = (
        {"loss": "training loss", "dev_loss": "dev loss"},
        {"bleu": "dev BLEU, greedy", "chrf": "dev chrF, greedy"},
    )
    steps = [entry["step"] for entry in history]
    for axes, curves in zip(figure.subplots(1, 2), panels, strict=True):
        for name, label in curves.items():
            axes.plot(
                steps, [entry.get(name, np.nan) for entry in history], marker=".", label=label
            )
        axes.set_xlabel("step")
        axes.grid(alpha=0.3)
        axes.legend()
    return figure

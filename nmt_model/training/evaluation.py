"""Scores on the dev set during a run, and the files in which users follow them."""

import dataclasses
import importlib.util
import json
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import tensorflow as tf
from matplotlib.figure import Figure
from tqdm import tqdm

from nmt_model.config import TrainConfig
from nmt_model.data.augmentation import Pair
from nmt_model.layers.transformer import Transformer
from nmt_model.model import Model
from nmt_model.storage.folders import replacing
from nmt_model.text.language_pair import LanguagePair
from nmt_model.training.checkpoint import Progress
from nmt_model.training.metrics import make_metrics
from nmt_model.translation.engine import Engine
from nmt_model.translation.options import EngineOptions

METRICS_FILE = "metrics.jsonl"
CURVES_FILE = "curves.png"
_MAX_DEV_PAIRS = 3000


class DevEvaluator:
    """Scores the averaged weights through the graph that gets exported, and keeps the best."""

    def __init__(self, model: Model, dev: list[Pair], config: TrainConfig, folder: Path) -> None:
        network = Transformer(model.network.config, model.network.vocabulary_size, dtype="float32")
        self._model = dataclasses.replace(model, network=network)
        self._config, self._folder = config, folder
        self._sources, self._references = zip(*dev[:: len(dev) // _MAX_DEV_PAIRS + 1], strict=True)
        self._engine = Engine(self._model, EngineOptions())
        self._greedy = tf.function(self._engine.greedy, autograph=False)
        self._score = tf.function(self._engine.score, autograph=False)

    def __call__(self, weights: list[np.ndarray], progress: Progress) -> bool:
        """Whether the scores have stopped improving."""
        self._model.network.set_weights(weights)
        scores = {
            "step": progress.step,
            "tokens": progress.tokens,
            "minutes": round(progress.seconds / 60, 2),
            "loss": round(progress.recent_loss, 4),
            **self._measure(),
        }
        history = progress.evaluations
        if all(scores["chrf"] >= earlier["chrf"] for earlier in history):
            self._model.write(self._folder, self._config.stored_precision)
        history.append(scores)
        self._record(history)
        best_chrf = np.argmax([entry["chrf"] for entry in history])
        best_loss = np.argmin([entry["dev_loss"] for entry in history])
        return bool(len(history) - 1 - max(best_chrf, best_loss) >= self._config.patience)

    def _measure(self) -> dict[str, float]:
        self._engine.use_weights_of(self._model)
        sources = tf.constant(self._sources)
        translations = [text.decode() for text in self._greedy(sources)["translation"].numpy()]
        scored = self._score(sources, tf.constant(self._references))
        loss = -scored["log_probability"].numpy().sum() / max(scored["tokens"].numpy().sum(), 1)
        scores = text_scores(self._model.languages, translations, self._references)
        return {"dev_loss": round(float(loss), 4), **scores}

    def _record(self, history: list[dict[str, float]]) -> None:
        latest = history[-1]
        line = "step {step}: loss {loss:.2f}, dev loss {dev_loss:.2f}, BLEU {bleu}, chrF {chrf}"
        tqdm.write(line.format(**latest), file=sys.stderr)
        write_history(self._folder, history)
        if importlib.util.find_spec("tensorboard"):
            writer = tf.summary.create_file_writer(str(self._folder / "tensorboard"))
            with writer.as_default(step=int(latest["step"])):
                for name in ("loss", "dev_loss", "bleu", "chrf"):
                    tf.summary.scalar(name, latest[name])
            writer.close()


def text_scores(
    languages: LanguagePair, translations: Sequence[str], references: Sequence[str]
) -> dict[str, float]:
    metrics = make_metrics(languages.target, references, languages.vocabulary.lowercase)
    return {
        name: round(metric.corpus_score(translations, None).score, 2)
        for name, metric in metrics.items()
    }


def write_history(folder: Path, history: list[dict[str, float]]) -> None:
    with replacing(folder / METRICS_FILE) as partial:
        partial.write_text("".join(json.dumps(entry) + "\n" for entry in history))
    with replacing(folder / CURVES_FILE) as partial:
        _draw_curves(history).savefig(partial)


def _draw_curves(history: list[dict[str, float]]) -> Figure:
    figure = Figure(figsize=(9, 3.4), layout="constrained")
    panels = (
        {"loss": "training loss", "dev_loss": "dev loss"},
        {"bleu": "dev BLEU, greedy", "chrf": "dev chrF, greedy"},
    )
    steps = [entry["step"] for entry in history]
    for axes, curves in zip(figure.subplots(1, 2), panels, strict=True):
        for name, label in curves.items():
            axes.plot(steps, [entry[name] for entry in history], marker=".", label=label)
        axes.set_xlabel("step")
        axes.grid(alpha=0.3)
        axes.legend()
    return figure

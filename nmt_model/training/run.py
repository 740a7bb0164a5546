"""A whole training run, from corpora or prepared data to a model folder."""

import contextlib
import dataclasses
import sys
from pathlib import Path
from typing import Any

import keras
import tensorflow as tf

from nmt_model.config import DataConfig, ModelConfig, Settings, differences
from nmt_model.data.preparation import describe_origin, prepare
from nmt_model.data.prepared import PreparedData
from nmt_model.data.shortlists import learn_shortlist
from nmt_model.data.sources import Sources
from nmt_model.errors import ConfigError, NmtError, TrainingError
from nmt_model.layers.transformer import Transformer
from nmt_model.model import Model
from nmt_model.runtime.file_errors import as_os_errors
from nmt_model.storage import model_files
from nmt_model.text.language_pair import LanguagePair
from nmt_model.training.devices import any_worker, choose_strategy, dtype_policy, is_chief
from nmt_model.training.evaluation import DevEvaluator
from nmt_model.training.loop import Loop
from nmt_model.training.run_folder import RunFolder
from nmt_model.training.stepper import Stepper, parts_per_step

_SHORTLIST_PAIRS = 400_000


def train(
    corpus: Sources | str | Path,
    output: str | Path,
    settings: Settings | None = None,
    start_from: str | Path | None = None,
    strategy: tf.distribute.Strategy | None = None,
    learn_from: str | Path | None = None,
) -> None:
    """Train on raw corpora or on a prepared folder. The same call resumes a stopped run.

    `start_from` is a model to fine-tune, and `learn_from` a teacher whose predictions to imitate.
    """
    strategy = strategy or choose_strategy()
    settings, folder = settings or Settings(), RunFolder(Path(output))
    folder.require_usable()
    parent, teacher = (Model.load(path) if path else None for path in (start_from, learn_from))
    if parent:
        _require_same_shape(settings, parent)
    languages = next((model.languages for model in (parent, teacher) if model), None)
    origin = _describe_data(corpus, settings, languages)
    if teacher:
        _require_fit_teacher(teacher, origin, settings, parent)
    description = {
        **origin,
        "model": dataclasses.asdict(settings.model),
        "train": dataclasses.asdict(settings.train),
        "batches_per_step": parts_per_step(strategy),
        "from": _digest(start_from),
        "teacher": _digest(learn_from),
    }
    chief = is_chief(strategy)
    any_worker(strategy, False)  # all have looked at the folder before the chief changes it
    with folder.claim(description) if chief else contextlib.nullcontext():
        try:
            if chief and isinstance(corpus, Sources) and not folder.data.exists():
                print(prepare(corpus, folder.data, settings, languages).report(), file=sys.stderr)
        except NmtError:
            folder.abandon()
            raise
        any_worker(strategy, False)  # the data is ready
        data = PreparedData.load(folder.data if isinstance(corpus, Sources) else corpus)
        try:
            _optimize(data, folder, settings, parent, teacher, strategy)
        except OSError as error:
            raise TrainingError(
                f"{folder.path}: {error.strerror or error}. Any checkpoint is intact, so the "
                "same command will resume"
            ) from error
        if chief:
            folder.finish()


def _digest(model: str | Path | None) -> str | None:
    return model_files.content_hash(Path(model))[:16] if model else None


def _require_same_shape(settings: Settings, parent: Model) -> None:
    shape = dataclasses.replace(parent.network.config, dropout=settings.model.dropout)
    if changes := differences(dataclasses.asdict(shape), dataclasses.asdict(settings.model)):
        raise ConfigError(f"fine-tuning cannot change the model's shape: {'; '.join(changes)}")


def _require_fit_teacher(
    teacher: Model, origin: dict[str, Any], settings: Settings, parent: Model | None
) -> None:
    source, target = teacher.languages.source, teacher.languages.target
    if (source, target) != (origin["source"], origin["target"]):
        raise ConfigError(f"the teacher translates {source} to {target}, unlike the corpus")
    if (longest := teacher.network.config.max_length) < settings.model.max_length:
        raise ConfigError(f"max_length must be at most the teacher's, {longest}")
    if parent and parent.languages.vocabulary != teacher.languages.vocabulary:
        raise ConfigError("the teacher and the model to fine-tune have different vocabularies")


def _describe_data(
    corpus: Sources | str | Path, settings: Settings, languages: LanguagePair | None
) -> dict[str, Any]:
    if isinstance(corpus, Sources):
        return describe_origin(corpus, settings, languages)
    data = PreparedData.load(corpus)
    if languages and data.languages.vocabulary != languages.vocabulary:
        raise ConfigError(f"{corpus} has its own vocabulary; give the raw corpus instead")
    if data.origin["max_length"] > settings.model.max_length:
        raise ConfigError(
            f"{corpus} holds pairs of up to {data.origin['max_length']} tokens, but the model "
            f"takes {settings.model.max_length}; prepare it with the same preset"
        )
    # Defaults count as not asked for, so that the data's options need not be repeated.
    defaults = dataclasses.asdict(DataConfig())
    asked = {k: v for k, v in dataclasses.asdict(settings.data).items() if v != defaults[k]}
    if changes := differences({key: data.origin["data"][key] for key in asked}, asked):
        raise ConfigError(f"{corpus} was prepared with other settings: {'; '.join(changes)}")
    return data.origin


@as_os_errors()
def _optimize(
    data: PreparedData,
    folder: RunFolder,
    settings: Settings,
    parent: Model | None,
    teacher: Model | None,
    strategy: tf.distribute.Strategy,
) -> None:
    keras.utils.set_random_seed(settings.train.seed)
    size = len(data.languages.vocabulary)

    def on_devices(config: ModelConfig, weights_of: Model | None) -> Transformer:
        with strategy.scope():
            network = Transformer(config, size, dtype=dtype_policy(settings.train))
        if weights_of:
            network.set_weights(weights_of.network.get_weights())
        return network

    network = on_devices(settings.model, parent)
    guide = on_devices(teacher.network.config, teacher) if teacher else None
    with strategy.scope():
        stepper = Stepper(network, settings, strategy, guide)
    loop = Loop(stepper, data, settings, strategy, folder.checkpoint)
    evaluator = None
    if is_chief(strategy):
        if loop.progress.step:
            print(f"resuming at step {loop.progress.step}", file=sys.stderr)
        model = with_shortlist(network, data, parent)
        evaluator = DevEvaluator(model, data.dev_pairs(), settings.train, folder.path)
    loop.run(evaluator)


def with_shortlist(network: Transformer, data: PreparedData, parent: Model | None = None) -> Model:
    if parent and parent.shortlist is None:
        return Model(network, data.languages)
    inherited = parent.shortlist if parent else None
    shortlist = learn_shortlist(data.sample(_SHORTLIST_PAIRS), data.languages.vocabulary, inherited)
    return Model(network, data.languages, shortlist)

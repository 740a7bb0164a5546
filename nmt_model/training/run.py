"""A whole training run, from corpora or prepared data to a model folder."""

import contextlib
import dataclasses
import hashlib
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import keras
import numpy as np

from nmt_model.config import DataConfig, ModelConfig, Settings, differences
from nmt_model.data.distillation import TranslatedSources
from nmt_model.data.prepared import PreparedData
from nmt_model.data.shortlists import learn_shortlist
from nmt_model.data.sources import Sources
from nmt_model.errors import ConfigError, NmtError, TrainingError
from nmt_model.importers.locate import locate
from nmt_model.language_codes import closeness
from nmt_model.layers.transformer import Transformer
from nmt_model.model import Model
from nmt_model.storage import model_files
from nmt_model.text.language_pair import WORD_FORMS, LanguagePair, Prefixes
from nmt_model.tokenization.bpe import BpeVocabulary
from nmt_model.training.backends.interface import Backend
from nmt_model.training.evaluation import DevEvaluator, Scores
from nmt_model.training.loop import Loop
from nmt_model.training.run_folder import RunFolder

if TYPE_CHECKING:
    import tensorflow as tf

_SHORTLIST_PAIRS = 400_000


def train(
    corpus: Sources | str | Path,
    output: str | Path,
    settings: Settings | None = None,
    start_from: str | Path | None = None,
    strategy: "tf.distribute.Strategy | None" = None,
    learn_from: str | Path | None = None,
    callbacks: Sequence[keras.callbacks.Callback] = (),
) -> list[Scores]:
    """Train on raw corpora or on a prepared folder. The same call resumes a stopped run.

    `start_from` is a model to fine-tune, and `learn_from` a teacher to imitate.
    The chief gets back the scores of every evaluation.
    """
    backend = _choose_backend(strategy, corpus)
    settings, folder = settings or Settings(), RunFolder(Path(output))
    folder.require_usable()
    parent, teacher = (Model.load(path) if path else None for path in (start_from, learn_from))
    if parent:
        _require_same_shape(settings, parent)
    languages = parent.languages if parent else _teachers_languages(teacher)
    guide = teacher if teacher and _shares_vocabulary(teacher, languages) else None
    teacher_digest = _digest(learn_from)
    if teacher and isinstance(corpus, Sources):
        corpus = TranslatedSources(
            **vars(corpus),
            translate=teacher.generate,
            cache=folder.translations / str(teacher_digest),
            keeps_targets=guide is not None,
        )
    origin = _describe_data(corpus, settings, languages)
    if teacher:
        _require_fit_teacher(teacher, origin, settings, corpus, is_guide=guide is not None)
    description = {
        **origin,
        "model": dataclasses.asdict(settings.model),
        "train": dataclasses.asdict(settings.train),
        "batches_per_step": backend.parts,
        "from": _digest(start_from),
        "teacher": teacher_digest,
    }
    chief = backend.is_chief
    backend.any_worker(False)  # all have looked at the folder before the chief changes it
    with folder.claim(description) if chief else contextlib.nullcontext():
        try:
            if chief and isinstance(corpus, Sources) and not folder.data.exists():
                from nmt_model.data.preparation import prepare

                print(prepare(corpus, folder.data, settings, languages).report(), file=sys.stderr)
        except NmtError:
            folder.abandon()
            raise
        backend.any_worker(False)  # the data is ready
        data = PreparedData.load(folder.data if isinstance(corpus, Sources) else corpus)
        try:
            history = _optimize(data, folder, settings, parent, guide, backend, callbacks)
        except OSError as error:
            raise TrainingError(
                f"{folder.path}: {error.strerror or error}. Any checkpoint is intact, so the "
                "same command will resume"
            ) from error
        if chief:
            folder.finish()
    return history


def _choose_backend(
    strategy: "tf.distribute.Strategy | None", corpus: Sources | str | Path
) -> Backend:
    if (name := keras.backend.backend()) == "tensorflow":
        from nmt_model.training.backends.on_tensorflow import TensorFlowBackend

        return TensorFlowBackend(strategy)
    if name != "jax":
        raise ConfigError(f"KERAS_BACKEND must be tensorflow or jax, not {name}")
    if isinstance(corpus, Sources):
        raise ConfigError("on JAX, give the folder that nmt prepare writes with TensorFlow")
    from nmt_model.training.backends.on_jax import JaxBackend

    return JaxBackend()


def _digest(model: str | Path | None) -> str | None:
    """Stored with a run, so it must not change from one release to the next."""
    if not model:
        return None
    names = (model_files.MANIFEST, model_files.WEIGHTS, model_files.SHORTLIST)
    digest, folder = hashlib.sha256(), locate(model)
    for path in (folder / name for name in (*names, BpeVocabulary.FILE, WORD_FORMS)):
        digest.update(path.read_bytes() if path.exists() else b"")
    return digest.hexdigest()[:16]


def _require_same_shape(settings: Settings, parent: Model) -> None:
    shape = dataclasses.replace(parent.network.config, dropout=settings.model.dropout)
    if changes := differences(dataclasses.asdict(shape), dataclasses.asdict(settings.model)):
        raise ConfigError(f"fine-tuning cannot change the model's shape: {'; '.join(changes)}")


def _teachers_languages(teacher: Model | None) -> LanguagePair | None:
    """A new model takes a vocabulary of our kind. An imported one is too large to be fast."""
    if teacher is None or not isinstance(teacher.languages.vocabulary, BpeVocabulary):
        return None
    return dataclasses.replace(teacher.languages, prefixes=Prefixes())


def _shares_vocabulary(teacher: Model, languages: LanguagePair | None) -> bool:
    return (
        languages is not None and languages.vocabulary.digest == teacher.languages.vocabulary.digest
    )


def _require_fit_teacher(
    teacher: Model,
    origin: dict[str, Any],
    settings: Settings,
    corpus: Sources | str | Path,
    is_guide: bool,
) -> None:
    """A guide runs in each step; any other teacher only translates the corpus."""
    pair = teacher.languages.source, teacher.languages.target
    if not all(map(closeness, pair, (origin["source"], origin["target"]))):
        raise ConfigError(f"the teacher translates {pair[0]} to {pair[1]}, unlike the corpus")
    if is_guide and (longest := teacher.network.config.max_length) < settings.model.max_length:
        raise ConfigError(f"max_length must be at most the teacher's, {longest}")
    if not is_guide and not isinstance(corpus, Sources):
        raise ConfigError(f"{corpus} is prepared, but this teacher has to translate a raw corpus")


def _describe_data(
    corpus: Sources | str | Path, settings: Settings, languages: LanguagePair | None
) -> dict[str, Any]:
    if isinstance(corpus, Sources):
        from nmt_model.data.preparation import describe_origin  # needs TensorFlow

        return describe_origin(corpus, settings, languages)
    data = PreparedData.load(corpus)
    if languages and data.languages.vocabulary.digest != languages.vocabulary.digest:
        raise ConfigError(f"{corpus} has its own vocabulary; give the raw corpus instead")
    if data.origin["max_length"] > settings.model.max_length:
        raise ConfigError(
            f"{corpus} holds pairs of up to {data.origin['max_length']} tokens, but the model "
            f"takes {settings.model.max_length}; prepare it with the same preset"
        )
    # Defaults count as not asked for, so that the data's options need not be repeated.
    defaults = dataclasses.asdict(DataConfig())
    asked = {k: v for k, v in dataclasses.asdict(settings.data).items() if v != defaults[k]}
    if changes := differences({key: data.origin["data"].get(key) for key in asked}, asked):
        raise ConfigError(f"{corpus} was prepared with other settings: {'; '.join(changes)}")
    return data.origin


def _optimize(
    data: PreparedData,
    folder: RunFolder,
    settings: Settings,
    parent: Model | None,
    teacher: Model | None,
    backend: Backend,
    callbacks: Sequence[keras.callbacks.Callback],
) -> list[Scores]:
    keras.utils.set_random_seed(settings.train.seed)
    size, config = len(data.languages.vocabulary), settings.train

    def on_devices(shape: ModelConfig, weights_of: Model | None) -> Transformer:
        network = Transformer(shape, size, dtype=backend.dtype_policy(config))
        if weights_of:
            network.set_weights(weights_of.network.get_weights())
        return network

    with backend.scope():
        network = on_devices(settings.model, parent)
        guide = on_devices(teacher.network.config, teacher) if teacher else None
        stepper = backend.stepper(network, config, guide)
    loop, evaluate = Loop(stepper, data, config, backend, folder.checkpoint, callbacks), None
    if backend.is_chief:
        model = Model(network, data.languages, _shortlist(data, parent))
        model = dataclasses.replace(model, origin=parent.origin) if parent else model
        evaluate = DevEvaluator(model, data, config, backend, folder.path)
        if loop.progress.step:
            print(f"resuming at step {loop.progress.step}", file=sys.stderr)
        elif parent:
            evaluate(network.get_weights(), loop.progress)
    loop.run(evaluate)
    return loop.progress.evaluations


def _shortlist(data: PreparedData, parent: Model | None) -> np.ndarray | None:
    """A corpus for fine-tuning is too narrow to learn one from, if the parent has none."""
    if parent and parent.shortlist is None:
        return None
    inherited = parent.shortlist if parent else None
    return learn_shortlist(data.sample(_SHORTLIST_PAIRS), data.languages.vocabulary, inherited)

"""Translating with a Keras model as it stands, through the graph that an export would hold."""

import functools
from collections.abc import Callable, Iterable

import tensorflow as tf

from nmt_model.errors import ConfigError, CorpusError
from nmt_model.model import Model
from nmt_model.translation import contract
from nmt_model.translation.engine import Engine, Outputs
from nmt_model.translation.options import EngineOptions


class Generator:
    def __init__(self, model: Model) -> None:
        self._model, self._engine = model, Engine(model, EngineOptions())
        self._graph = functools.cache(self._trace)

    def _trace(self, search: str) -> Callable[[tf.Tensor], Outputs]:
        if search not in ("beam", "greedy"):
            raise ConfigError(f"search must be beam or greedy, got {search!r}")
        rows = tf.TensorSpec([None], tf.string)
        return tf.function(getattr(self._engine, search), [rows], autograph=False)

    def __call__(self, texts: Iterable[str], search: str) -> list[str]:
        rows, graph = contract.encoded_rows(texts), self._graph(search)
        self._engine.use_weights_of(self._model)  # they may have been trained since the last call
        outputs = graph(tf.constant(rows, tf.string))
        for row, status in enumerate(outputs["status"].numpy()):
            if refusal := contract.REFUSALS.get(status.decode()):
                raise CorpusError(f"row {row} was refused: {refusal}")
        return [text.decode() for text in outputs["translation"].numpy()]

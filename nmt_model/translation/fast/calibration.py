"""Finding how large each product's inputs get, with no corpus.

The network translates random strings of its own pieces. Real text stays close to their peaks.
"""

import dataclasses
from collections.abc import Callable

import numpy as np
import tensorflow as tf

from nmt_model.layers.transformer import Transformer
from nmt_model.search.interface import Problem
from nmt_model.tokenization.vocabulary import EOS, Vocabulary
from nmt_model.translation.fast.layers import FloatDense, FloatEmbedding
from nmt_model.translation.fast.problems import Steps
from nmt_model.translation.fast.quantizing import Inputs
from nmt_model.translation.fast.store import WeightStore
from nmt_model.translation.fast.swapping import FloatLeaves, Tables, with_leaves
from nmt_model.translation.fast.weights import Linear
from nmt_model.translation.shortlist import Shortlist

_SENTENCES, _LONGEST, _STEPS = 48, 40, 20
_TEMPERATURE = 0.7


def calibrate(network: Transformer, vocabulary: Vocabulary, prefix: list[int]) -> dict[str, Inputs]:
    """By the path of each product. The same model always gives the same result."""
    random, store = np.random.default_rng(0), WeightStore()
    shortlist = Shortlist(vocabulary, None, store)
    leaves = _RecordingLeaves(store, shortlist.written)
    steps = Steps(with_leaves(network, leaves))
    store.pack()
    sources = _random_sources(random, vocabulary, prefix, min(_LONGEST, network.config.max_length))
    with store.opened(store.read()):
        columns = shortlist.for_sources(sources)
        _sample(random, steps.problem(sources, columns, tf.fill([_SENTENCES], _STEPS)))
    return {
        path: Inputs(np.max(peaks, axis=0), np.mean(means, axis=0))
        for path, calls in leaves.calls.items()
        for peaks, means in [zip(*calls, strict=True)]
    }


def _sample(random: np.random.Generator, problem: Problem) -> None:
    """Sampling shows more than the likeliest tokens would. No sentence may end."""
    tokens, cache = tf.fill([_SENTENCES], problem.start), problem.cache
    for position in tf.range(_STEPS):
        logits, cache = problem.step(tokens, position, cache, problem.context, None)
        noise = -np.log(random.standard_exponential(logits.shape, np.float32) + 1e-12)
        noise[:, problem.end] = -np.inf
        tokens = tf.constant((logits.numpy() + _TEMPERATURE * noise).argmax(axis=1), tf.int32)


def _random_sources(
    random: np.random.Generator, vocabulary: Vocabulary, prefix: list[int], longest: int
) -> tf.Tensor:
    """Early pieces are the common ones, so they are drawn by Zipf's law."""
    pieces = np.flatnonzero(vocabulary.matching(r"^\X?[.,?!]$|\w\w|[^\x00-\u024f]"))
    pieces = pieces if len(pieces) else np.arange(vocabulary.first_learned, len(vocabulary))
    # A foreign model's target pieces come first, and then those that only a source has.
    is_written = vocabulary.writable()[pieces]
    ranks = np.where(is_written, np.cumsum(is_written), np.cumsum(~is_written))
    odds = np.where(np.isin(pieces, list(vocabulary.tags.values())), 0, 1 / (ranks + 10))
    rows = [
        [*prefix, *random.choice(pieces, length, p=odds / odds.sum()), EOS]
        for length in random.integers(1, max(2, longest - len(prefix)), _SENTENCES)
    ]
    return tf.ragged.constant(rows, tf.int32).to_tensor()


@dataclasses.dataclass
class _RecordingLeaves(FloatLeaves):
    calls: dict[str, list[Inputs]] = dataclasses.field(default_factory=dict)
    pads_hidden_rows = False

    def dense(self, path: str, linear: Linear, activation: str | None) -> FloatDense:
        layer = super().dense(path, linear, activation)
        layer.call = self._recorded(path, layer.call)  # type: ignore[method-assign]
        return layer

    def embedding(self, tables: Tables) -> FloatEmbedding:
        layer = super().embedding(tables)
        make = layer.output_layer
        layer.output_layer = lambda *columns: self._recorded("embedding", make(*columns))  # type: ignore[method-assign]
        return layer

    def _recorded(self, path: str, product: Callable[..., tf.Tensor]) -> Callable[..., tf.Tensor]:
        def call(rows: tf.Tensor) -> tf.Tensor:
            seen = Inputs(np.abs(rows).max(axis=0), np.mean(rows, axis=0))
            self.calls.setdefault(path, []).append(seen)
            return product(rows)

        return call

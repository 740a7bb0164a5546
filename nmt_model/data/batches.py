"""Streaming prepared records as batches of similar lengths, in an order fixed by the seed."""

import functools
import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from nmt_model.config import Settings, TrainConfig
from nmt_model.data.noise import Noise, lengths_of
from nmt_model.data.prepared import ID_TYPE, Corpus, PreparedData, end_to_end, parse
from nmt_model.tokenization.vocabulary import BOS

_SHUFFLE_RECORDS = 20_000
# Data is streamed in rounds, so that resuming has to skip part of one round at most.
_ROUND_PAIRS = 500_000
_FIRST_ENDING_ROUND = 1_000_000


class Batch(NamedTuple):
    source: tf.Tensor  # [B, S] int32, ending in <eos>
    target: tf.Tensor  # [B, T] int32, starting with <bos>
    labels: tf.Tensor  # [B, T] int32, ending in <eos>


def _length(example: Batch) -> tf.Tensor:
    return tf.maximum(tf.size(example.source), tf.size(example.target))


def bucket(examples: tf.data.Dataset, tokens: int, max_length: int) -> tf.data.Dataset:
    """Batches of about `tokens` tokens a side, padded to a few fixed lengths."""
    lengths = [8]
    while lengths[-1] < max_length:
        lengths.append(min(max_length, 4 * math.ceil(lengths[-1] * 1.2 / 4)))
    return examples.bucket_by_sequence_length(
        _length,
        [length + 1 for length in lengths],
        # A bucket's average sentence is shorter than its padded length.
        [max(1, round(1.2 * tokens / length)) for length in lengths] + [1],
        pad_to_bucket_boundary=True,
    )


def epoch_tokens(data: PreparedData) -> float:
    return sum(corpus.weight * corpus.tokens for corpus in data.corpora)


def _records(data: PreparedData, corpus: Corpus, already_read: float, seed: int) -> tf.data.Dataset:
    """Starts at the shard that earlier rounds have reached, so all shards get their turn."""
    first = int(already_read / corpus.pairs * len(corpus.shards)) % len(corpus.shards)
    shards = [str(data.folder / name) for name in corpus.shards[first:] + corpus.shards[:first]]
    return tf.data.TFRecordDataset(shards).shuffle(_SHUFFLE_RECORDS, seed).repeat()


def _round(
    data: PreparedData, config: TrainConfig, max_length: int, parts: int, number: int
) -> tf.data.Dataset:
    seed = (config.seed * 1_000_003 + number) % (2**31 - 1) + 1
    corpora = [corpus for corpus in data.corpora if corpus.pairs]
    total = sum(corpus.weight * corpus.pairs for corpus in corpora)
    shares = {corpus.name: corpus.weight * corpus.pairs / total for corpus in corpora}
    streams = [_records(data, c, number * _ROUND_PAIRS * shares[c.name], seed) for c in corpora]
    records = tf.data.Dataset.sample_from_datasets(streams, list(shares.values()), seed)

    noise = Noise(data.languages.vocabulary, config)

    def vary(index: int, sentences: np.ndarray) -> list[np.ndarray]:
        ids = np.frombuffer(end_to_end(sentences.flat), ID_TYPE)
        random = np.random.default_rng([seed, index])
        sides = noise(ids, np.arange(len(sentences)), random, number >= _FIRST_ENDING_ROUND)
        return [array.astype(np.int32) for side in sides for array in (side, lengths_of(side))]

    def as_pairs(index: tf.Tensor, block: tf.Tensor) -> tuple[tf.RaggedTensor, ...]:
        flat = tf.numpy_function(vary, [index, parse(block)], [tf.int32] * 4)
        flat = [tf.ensure_shape(values, [None]) for values in flat]
        return tuple(map(tf.RaggedTensor.from_row_lengths, flat[::2], flat[1::2]))

    def frame(source: tf.Tensor, labels: tf.Tensor) -> Batch:
        return Batch(source, tf.concat([[BOS], labels[:-1]], 0), labels)

    blocks = records.take(_ROUND_PAIRS).batch(500).enumerate()
    examples = blocks.map(as_pairs).unbatch().map(frame)
    examples = examples.filter(lambda example: _length(example) <= max_length)
    if config.batch_pairs:
        return examples.padded_batch(math.ceil(config.batch_pairs / parts))
    return bucket(examples, config.batch_tokens // parts, max_length)


def as_dataset(data: PreparedData, settings: Settings) -> tf.data.Dataset:
    """Endless ((source, target), labels) batches, as `keras.Model.fit` takes them."""
    batches = _round(data, settings.train, settings.model.max_length, 1, _FIRST_ENDING_ROUND)
    return batches.repeat().map(lambda batch: ((batch.source, batch.target), batch.labels))


class BatchStream:
    """An endless stream. `position` is all that it takes to go on from the same place."""

    def __init__(
        self,
        data: PreparedData,
        config: TrainConfig,
        max_length: int,
        parts: int,
        position: tuple[int, int] = (0, 0),
    ) -> None:
        self.position = position
        self._parts = parts
        self._from_position = functools.partial(self._generate, data, config, max_length)
        self._batches = self._from_position()

    def begin_ending(self) -> None:
        """From here on, targets are as the model will have to write them; see `Noise`."""
        if self.position[0] < _FIRST_ENDING_ROUND:
            self.position = (_FIRST_ENDING_ROUND, 0)
            self._batches = self._from_position()

    def next_step(self) -> list[Batch]:
        """The batches of one update. Each comes from its own bucket, which mixes the lengths."""
        return list(itertools.islice(self._batches, self._parts))

    def _generate(
        self, data: PreparedData, config: TrainConfig, max_length: int
    ) -> Iterator[Batch]:
        while True:
            number, taken = self.position
            dataset = _round(data, config, max_length, self._parts, number).skip(taken)
            for count, batch in enumerate(dataset.prefetch(4), taken + 1):
                self.position = (number, count)
                yield batch
            self.position = (number + 1, 0)

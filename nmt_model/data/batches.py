"""Streaming prepared records as batches, in an order fixed by the seed."""

import itertools
import math
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

import numpy as np

from nmt_model.config import Settings, TrainConfig
from nmt_model.data.noise import Noise
from nmt_model.data.packing import Arrange, Batch, in_buckets, in_order
from nmt_model.data.prepared import PreparedData
from nmt_model.tokenization.vocabulary import BOS, PAD

if TYPE_CHECKING:
    import tensorflow as tf

# Data is read, shuffled and batched in rounds. Each depends on the seed and its number alone.
_ROUND_PAIRS = 100_000
_FIRST_ENDING_ROUND = 1_000_000


def epoch_tokens(data: PreparedData) -> float:
    return sum(corpus.weight * corpus.tokens for corpus in data.corpora)


class BatchStream:
    """An endless stream. `position` is all that it takes to go on from the same place."""

    def __init__(
        self,
        data: PreparedData,
        config: TrainConfig,
        max_length: int,
        parts: int,
        position: tuple[int, int] = (0, 0),
        arrange: Arrange = in_buckets,
    ) -> None:
        self.position = position
        self._config, self._max_length, self._parts = config, max_length, parts
        self._arrange, self._noise = arrange, Noise(data.languages.vocabulary, config)
        self._records = data.records
        sizes = np.array([corpus.weight * corpus.pairs for corpus in data.corpora])
        self._pairs_a_round = _ROUND_PAIRS * sizes / sizes.sum()
        self._batches = self._generate()

    def begin_ending(self) -> None:
        """From here on, targets are as the model will have to write them; see `Noise`."""
        if self.position[0] < _FIRST_ENDING_ROUND:
            self.position = (_FIRST_ENDING_ROUND, 0)
            self._batches = self._generate()

    def next_step(self) -> list[Batch]:
        """The batches of one update. Each comes from its own bucket, which mixes the lengths."""
        return list(itertools.islice(self._batches, self._parts))

    def _generate(self) -> Iterator[Batch]:
        """Makes the next round while this one is used."""
        first, taken = self.position
        with ThreadPoolExecutor(1) as pool:
            coming = pool.submit(self._round, first)
            for number in itertools.count(first):
                batches, coming = coming.result(), pool.submit(self._round, number + 1)
                for count, batch in enumerate(batches[taken:], taken + 1):
                    self.position = (number, count)
                    yield batch
                taken = 0

    def _round(self, number: int) -> list[Batch]:
        """Each corpus was stored shuffled, and goes on from where the last round left it."""
        config, random = self._config, np.random.default_rng([self._config.seed, number])
        stretches = [np.arange(int(number * n), int((number + 1) * n)) for n in self._pairs_a_round]
        taken = zip(self._records, stretches, strict=True)
        ids = np.concatenate([records.take(numbers) for records, numbers in taken if len(numbers)])
        order = random.permutation(sum(map(len, stretches)))
        sides = self._noise(ids, order, random, is_ending=number >= _FIRST_ENDING_ROUND)
        if config.batch_pairs:
            return in_order(sides, math.ceil(config.batch_pairs / self._parts), self._max_length)
        return self._arrange(sides, config.batch_tokens // self._parts, self._max_length, random)


def decoder_inputs(labels: np.ndarray) -> np.ndarray:
    """For labels with one sentence to a row: `<bos>`, and then each label one place later."""
    earlier = np.pad(labels[:, :-1], [(0, 0), (1, 0)], constant_values=BOS)
    return np.where(labels == PAD, PAD, earlier)


def as_dataset(data: PreparedData, settings: Settings) -> "tf.data.Dataset":
    """Endless ((source, target), labels) batches, as `keras.Model.fit` takes them."""
    import tensorflow as tf

    def generate() -> Iterator[tuple[tuple[np.ndarray, np.ndarray], np.ndarray]]:
        stream = BatchStream(data, settings.train, settings.model.max_length, parts=1)
        stream.begin_ending()
        while True:
            ((source, labels),) = stream.next_step()
            yield (source, decoder_inputs(labels)), labels

    ids = tf.TensorSpec([None, None], tf.int32)
    return tf.data.Dataset.from_generator(generate, output_signature=((ids, ids), ids))

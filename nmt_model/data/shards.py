"""Writing a cleaned corpus as shuffled TFRecord shards."""

import math
import random
from collections.abc import Iterator, Sequence
from pathlib import Path

import tensorflow as tf
from tqdm import tqdm

from nmt_model.config import Settings
from nmt_model.data.augmentation import Augmenter, Pair
from nmt_model.data.cleaning import OVER_LONG
from nmt_model.data.encoding import PairEncoder, PairMasker, in_blocks
from nmt_model.data.prepared import Corpus, serialize, stored_pairs, write_pairs
from nmt_model.data.splitting import Spool
from nmt_model.runtime.file_errors import as_os_errors
from nmt_model.tokenization.vocabulary import Vocabulary

_SHARD_PAIRS = 50_000


class ShardWriter:
    def __init__(self, vocabulary: Vocabulary, sample: Sequence[Pair], settings: Settings) -> None:
        self._random = random.Random(settings.data.seed)
        self._longest = settings.model.max_length - 1  # one place is kept for <eos>
        self._mask = PairMasker(vocabulary.alphabet)
        self._augment = Augmenter(list(dict.fromkeys(sample)), settings.data.seed)
        self._encode = PairEncoder(vocabulary)

    def write(self, spool: Spool, folder: Path) -> Corpus:
        shards, lengths, pairs = [], 0, 0
        for pile in tqdm(_deal(spool), f"encoding {spool.name}", leave=False, disable=None):
            shuffled = list(stored_pairs(pile))
            self._random.shuffle(shuffled)
            shards.append(f"train-{pile.stem}.tfrecord")
            with as_os_errors(), tf.io.TFRecordWriter(str(folder / shards[-1])) as writer:
                for record, length in self._records(shuffled):
                    writer.write(record)
                    pairs, lengths = pairs + 1, lengths + length
        if pairs < spool.pairs:
            spool.dropped[OVER_LONG] += spool.pairs - pairs
        return Corpus(spool.name, pairs, lengths, spool.weight, shards, dict(spool.dropped))

    def _records(self, pairs: list[Pair]) -> Iterator[tuple[bytes, int]]:
        """Each pair that fits the model, with the number of tokens that it has to predict."""
        for masked in map(self._mask, in_blocks(pairs)):
            variants = self._encode([self._augment(pair) for pair in masked])
            for plain, variant in zip(self._encode(masked), variants, strict=True):
                if max(map(len, plain)) <= self._longest:
                    fits = max(map(len, variant)) <= self._longest
                    yield serialize([*plain, *(variant if fits else plain)]), len(plain[1]) + 1


def _deal(spool: Spool) -> list[Path]:
    """Deal pairs out like cards, so that each pile is a fair sample even of a sorted corpus."""
    count = math.ceil(spool.pairs / _SHARD_PAIRS)
    piles = [spool.path.with_stem(f"{spool.path.stem}-{number:05d}") for number in range(count)]
    for block in in_blocks(spool, 4 * _SHARD_PAIRS):
        for number, pile in enumerate(piles):
            write_pairs(pile, block[number::count], "a")
    return piles

"""Writing cleaned corpora as shuffled records."""

import itertools
import math
import random
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from tqdm import tqdm

from nmt_model.config import Settings
from nmt_model.data.augmentation import Augmenter
from nmt_model.data.cleaning import OVER_LONG
from nmt_model.data.encoding import PairEncoder, PairMasker
from nmt_model.data.prepared import DEV_RECORDS, Corpus, Pair, in_blocks, stored_pairs, write_pairs
from nmt_model.data.records import write_records
from nmt_model.data.splitting import CleanCorpus
from nmt_model.data.tags import split_tags, untagged
from nmt_model.text.language_pair import LanguagePair
from nmt_model.tokenization.vocabulary import UNK

_PILE_PAIRS = 50_000
# Of tagged pairs, so that a model also translates well with no tag.
_UNTAGGED_SHARE = 0.1

Record = tuple[np.ndarray, ...]


class RecordWriter:
    def __init__(
        self, folder: Path, languages: LanguagePair, sample: Sequence[Pair], settings: Settings
    ) -> None:
        self.checksums: dict[str, int] = {}
        self._folder, self._default_tag = folder, languages.prefixes.default_tag
        self._random = random.Random(settings.data.seed)
        self._longest = settings.model.max_length - 1  # one place is kept for <eos>
        self._mask = PairMasker(languages.vocabulary.alphabet)
        self._augment = Augmenter(list(dict.fromkeys(sample)), settings.data.seed)
        self._encode = PairEncoder(languages)

    def write(self, corpus: CleanCorpus) -> Corpus:
        name, pairs, tokens = f"train-{corpus.path.stem}.ids", 0, 0

        def blocks() -> Iterator[list[Record]]:
            nonlocal pairs, tokens
            for pile in tqdm(_deal(corpus), f"encoding {corpus.name}", leave=False, disable=None):
                shuffled = list(stored_pairs(pile))
                self._random.shuffle(shuffled)
                for block in in_blocks(shuffled):
                    records = self._records(block, corpus.dropped)
                    pairs += len(records)
                    tokens += sum(len(record[1]) + 1 for record in records)
                    yield records

        self.checksums[name] = write_records(self._folder / name, blocks())
        return Corpus(corpus.name, pairs, tokens, corpus.weight, [name], dict(corpus.dropped))

    def write_dev(self, pairs: Sequence[Pair]) -> None:
        tags = itertools.repeat(self._default_tag)
        blocks = (self._encode(self._mask(block), tags) for block in in_blocks(pairs))
        records = ([pair * 2 for pair in block if not self._fault(pair)] for block in blocks)
        self.checksums[DEV_RECORDS] = write_records(self._folder / DEV_RECORDS, records)

    def _records(self, pairs: list[Pair], dropped: Counter[str]) -> list[Record]:
        """Of each pair that fits the model."""
        masked = self._mask([untagged(pair) for pair in pairs])
        tags = [split_tags(source)[0] for source, _ in pairs]
        plain = self._encode(masked, map(self._one_of, tags))
        variants = self._encode(list(map(self._augment, masked)), map(self._one_of, tags))
        records: list[Record] = []
        for pair, variant in zip(plain, variants, strict=True):
            if fault := self._fault(pair):
                dropped[fault] += 1
            else:
                records.append(pair + (pair if self._fault(variant) else variant))
        return records

    def _fault(self, pair: Record) -> str | None:
        if max(map(len, pair)) > self._longest:
            return OVER_LONG
        return "a character that the model cannot write" if UNK in pair[1].tolist() else None

    def _one_of(self, tags: list[str]) -> str | None:
        is_tagged = tags and self._random.random() >= _UNTAGGED_SHARE
        return self._random.choice(tags) if is_tagged else None


def _deal(corpus: CleanCorpus) -> list[Path]:
    """Deal pairs out like cards, so that each pile is a fair sample even of a sorted corpus."""
    count = math.ceil(corpus.pairs / _PILE_PAIRS)
    piles = [corpus.path.with_stem(f"{corpus.path.stem}-{number:05d}") for number in range(count)]
    for block in in_blocks(corpus, 4 * _PILE_PAIRS):
        for number, pile in enumerate(piles):
            write_pairs(pile, block[number::count], "a")
    return piles

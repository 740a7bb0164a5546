"""Cleaned corpora parked on disk, with the dev and test sets taken out."""

import heapq
import itertools
import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from tqdm import tqdm

from nmt_model.config import DataConfig
from nmt_model.data.cleaning import OVERLAP, Cleaner, sentence_key, tidy
from nmt_model.data.prepared import Pair, stored_pairs, write_pairs
from nmt_model.data.sources import Sources
from nmt_model.data.tags import split_tags, untagged

_MAX_HELD_OUT_SHARE = 0.05


@dataclass
class CleanCorpus:
    name: str
    path: Path
    weight: float
    pairs: int = 0
    dropped: Counter[str] = field(default_factory=Counter)
    tags: set[str] = field(default_factory=set)

    def __iter__(self) -> Iterator[Pair]:
        return stored_pairs(self.path)

    def fill(self, pairs: Iterable[Pair]) -> None:
        """Replace the contents. `pairs` may be drawn from this corpus."""
        counter, fresh = itertools.count(), self.path.with_suffix(".new")
        write_pairs(fresh, (pair for pair, _ in zip(pairs, counter, strict=False)))
        fresh.replace(self.path)
        self.pairs = next(counter)


def clean_and_split(
    sources: Sources, scratch: Path, config: DataConfig
) -> tuple[list[CleanCorpus], dict[str, list[Pair]]]:
    """All translations of one source sentence end up in the same set."""
    given = [untagged((tidy(a), tidy(b))) for path in sources.dev for a, b in sources.read(path)]
    held_out: dict[str, list[Pair]] = {"dev": [pair for pair in given if all(pair)], "test": []}
    dev_keys = {sentence_key(source) for source, _ in held_out["dev"]}

    clean, corpora = Cleaner(config), []
    for number, (name, path) in enumerate(sources.named().items()):
        corpus = CleanCorpus(name, scratch / f"{number}.tsv", config.weights.get(name, 1.0))
        pairs = tqdm(sources.training_pairs(path), f"reading {name}", leave=False, disable=None)
        corpus.fill(clean(pairs, corpus.dropped))
        corpora.append(corpus)
    chosen = _choose_held_out(corpora, dev_keys, config)

    def training_pairs(corpus: CleanCorpus) -> Iterator[Pair]:
        for pair in corpus:
            key = sentence_key(pair[0])
            if key in dev_keys:
                corpus.dropped[OVERLAP] += 1
            elif key in chosen:
                held_out[chosen[key]].append(untagged(pair))
                corpus.dropped[f"held out for {chosen[key]}.tsv"] += 1
            else:
                corpus.tags.update(split_tags(pair[0])[0])
                yield pair

    for corpus in corpora:
        corpus.fill(training_pairs(corpus))
    return corpora, held_out


def _choose_held_out(
    corpora: list[CleanCorpus], dev_keys: set[int], config: DataConfig
) -> dict[int, str]:
    most = math.ceil(_MAX_HELD_OUT_SHARE * sum(corpus.pairs for corpus in corpora))
    dev_size = 0 if dev_keys else min(config.dev_size, most)
    size = dev_size + min(config.test_size, most)
    # Keys are hashes, so the smallest are a random choice that no row order changes.
    keys = (sentence_key(source) for corpus in corpora for source, _ in corpus)
    chosen = dict.fromkeys(heapq.nsmallest(size, (key for key in keys if key not in dev_keys)))
    dev_count = math.ceil(len(chosen) * dev_size / max(size, 1))
    return {key: "dev" if index < dev_count else "test" for index, key in enumerate(chosen)}

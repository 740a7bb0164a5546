"""The folder that `nmt prepare` writes and `nmt train` reads."""

import functools
import itertools
import math
import random
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from nmt_model.data import format_1
from nmt_model.data.records import Records
from nmt_model.errors import ModelError
from nmt_model.storage.folders import read_manifest
from nmt_model.text.language_pair import LanguagePair

FORMAT_VERSION = 2
MANIFEST_FILE = "prepared.json"
DEV_RECORDS = "dev.ids"

Pair = tuple[str, str]


def in_blocks(pairs: Iterable[Pair], size: int = 2000) -> Iterator[list[Pair]]:
    remaining = iter(pairs)
    while block := list(itertools.islice(remaining, size)):
        yield block


def write_pairs(path: Path, pairs: Iterable[Pair], mode: str = "w") -> None:
    """Tidied pairs hold no tab or line break, so this is unambiguous."""
    with path.open(mode, encoding="utf-8", newline="\n") as file:
        file.writelines(f"{source}\t{target}\n" for source, target in pairs)


def stored_pairs(path: Path) -> Iterator[Pair]:
    with path.open(encoding="utf-8", newline="\n") as file:
        for line in file:
            source, target = line[:-1].split("\t")
            yield source, target


@dataclass(frozen=True)
class Corpus:
    name: str
    pairs: int
    tokens: int
    weight: float
    shards: list[str]  # one file of records; format 1 had several
    dropped: dict[str, int]


@dataclass(frozen=True)
class PreparedData:
    folder: Path
    languages: LanguagePair
    corpora: list[Corpus]
    # What the data was made from: a digest of each corpus and dev set, and the settings.
    origin: dict[str, Any]
    held_out: dict[str, int]
    checksums: dict[str, int] = field(default_factory=dict)  # of records; format 1 has none

    @classmethod
    def load(cls, folder: str | Path) -> "PreparedData":
        folder = Path(folder)
        manifest = read_manifest(folder / MANIFEST_FILE, FORMAT_VERSION, "prepared data")
        origin = manifest["origin"]
        languages = LanguagePair.load(folder, origin["source"], origin["target"])
        corpora = [Corpus(**corpus) for corpus in manifest["corpora"]]
        checksums = manifest.get("checksums", {})
        return cls(folder, languages, corpora, origin, manifest["held_out"], checksums)

    def dev_pairs(self) -> list[Pair]:
        return list(stored_pairs(self.folder / "dev.tsv"))

    def dev_records(self) -> Records | None:
        """The dev pairs that fit the model, for a machine that cannot tokenize."""
        return self._open([DEV_RECORDS]) if DEV_RECORDS in self.checksums else None

    @functools.cached_property
    def records(self) -> list[Records]:
        """Of each corpus."""
        found = [self._open(corpus.shards) for corpus in self.corpora]
        for corpus, records in zip(self.corpora, found, strict=True):
            if len(records) != corpus.pairs:
                raise ModelError(f"{self.folder} lacks pairs of {corpus.name}; prepare it again")
        return found

    def _open(self, names: list[str]) -> Records:
        if not self.checksums:
            return format_1.read_shards(self.folder / name for name in names)
        (name,) = names
        return Records.open(self.folder / name, self.checksums[name])

    def sample(self, size: int) -> list[tuple[np.ndarray, np.ndarray]]:
        """The ids of about `size` pairs at most, drawn evenly from all corpora and shuffled."""
        every = math.ceil(sum(corpus.pairs for corpus in self.corpora) / size)
        pairs = [pair for records in self.records for pair in records.pairs(every)]
        random.Random(0).shuffle(pairs)
        return pairs

    def report(self) -> str:
        lines = []
        for corpus in self.corpora:
            lines.append(f"{corpus.name}: kept {corpus.pairs:,} pairs")
            lines += [f"  dropped {count:,}: {reason}" for reason, count in corpus.dropped.items()]
        lines += [f"{name}.tsv: {count:,} pairs" for name, count in self.held_out.items()]
        lines.append(f"vocabulary: {len(self.languages.vocabulary):,} pieces")
        return "\n".join(lines)

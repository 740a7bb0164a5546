"""The folder that `nmt prepare` writes and `nmt train` reads."""

import math
import random
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from nmt_model.data.augmentation import Pair
from nmt_model.storage.folders import read_manifest
from nmt_model.text.language_pair import LanguagePair
from nmt_model.tokenization.vocabulary import EOS

FORMAT_VERSION = 1
MANIFEST_FILE = "prepared.json"
# Each record holds a pair and one augmented variant of it, as little-endian 16-bit ids.
FEATURES = ("source", "target", "variant_source", "variant_target")
SCHEMA = dict.fromkeys(FEATURES, tf.io.FixedLenFeature([], tf.string))
ID_TYPE = np.dtype("<u2")


def serialize(rows: Iterable[np.ndarray]) -> bytes:
    example = tf.train.Example()
    for name, ids in zip(FEATURES, rows, strict=True):
        example.features.feature[name].bytes_list.value.append(ids.astype(ID_TYPE).tobytes())
    return example.SerializeToString(deterministic=True)


def parse(block: tf.Tensor) -> tf.Tensor:
    """Records [N] as the bytes of their sentences, [N, 4]."""
    fields = tf.io.parse_example(block, SCHEMA)
    return tf.stack([fields[name] for name in FEATURES], axis=1)


def end_to_end(sentences: Iterable[bytes]) -> bytes:
    """With `<eos>` after each one."""
    return np.array(EOS, ID_TYPE).tobytes().join([*sentences, b""])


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
    shards: list[str]
    dropped: dict[str, int]


@dataclass(frozen=True)
class PreparedData:
    folder: Path
    languages: LanguagePair
    corpora: list[Corpus]
    # What the data was made from: a digest of each corpus and dev set, and the settings.
    origin: dict[str, Any]
    held_out: dict[str, int]

    @classmethod
    def load(cls, folder: str | Path) -> "PreparedData":
        folder = Path(folder)
        manifest = read_manifest(folder / MANIFEST_FILE, FORMAT_VERSION, "prepared data")
        origin = manifest["origin"]
        languages = LanguagePair.load(folder, origin["source"], origin["target"])
        corpora = [Corpus(**corpus) for corpus in manifest["corpora"]]
        return cls(folder, languages, corpora, origin, manifest["held_out"])

    def dev_pairs(self) -> list[Pair]:
        return list(stored_pairs(self.folder / "dev.tsv"))

    def records(self, every: int = 1) -> Iterator[np.ndarray]:
        """The bytes of each record's four sentences, corpus by corpus."""
        shards = [str(self.folder / shard) for corpus in self.corpora for shard in corpus.shards]
        for block in tf.data.TFRecordDataset(shards).shard(every, 0).batch(10_000):
            yield from parse(block).numpy()

    def sample(self, size: int) -> list[tuple[np.ndarray, np.ndarray]]:
        """The ids of up to `size` pairs, drawn evenly from all shards and shuffled."""
        every = math.ceil(sum(corpus.pairs for corpus in self.corpora) / size)
        pairs = [
            (np.frombuffer(source, ID_TYPE), np.frombuffer(target, ID_TYPE))
            for source, target, *_ in self.records(every)
        ]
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

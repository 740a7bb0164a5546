"""Encoded pairs on disk: int32 ids laid end to end, which numpy alone can map and read.

A record is four sentences, each with its `<eos>`: a source, its target, and the same two of one
augmented variant.
"""

import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from nmt_model.errors import ModelError
from nmt_model.tokenization.vocabulary import EOS

SENTENCES = 4
ID_TYPE = np.dtype("<i4")
_END = np.array([EOS], ID_TYPE)
_SCAN_IDS = 1 << 22


def lengths_of(ids: np.ndarray) -> np.ndarray:
    """Of sentences that are laid end to end, each with its `<eos>`."""
    return np.diff(np.flatnonzero(ids == EOS), prepend=-1)


def spread(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """All places of the runs that have these starts and lengths."""
    return np.repeat(starts - np.cumsum(lengths) + lengths, lengths) + np.arange(lengths.sum())


def end_to_end(sentences: Iterable[np.ndarray]) -> np.ndarray:
    """With `<eos>` after each one."""
    parts = [part for sentence in sentences for part in (sentence, _END)]
    return np.concatenate([_END[:0], *parts], dtype=ID_TYPE)


def write_records(path: Path, blocks: Iterable[Sequence[Sequence[np.ndarray]]]) -> int:
    """The file's checksum."""
    checksum = 0
    with path.open("wb") as file:
        for block in blocks:
            content = end_to_end(sentence for record in block for sentence in record).tobytes()
            file.write(content)
            checksum = zlib.crc32(content, checksum)
    return checksum


@dataclass(frozen=True)
class Records:
    ids: np.ndarray
    edges: np.ndarray  # [records + 1], where each one starts

    @classmethod
    def of(cls, ids: np.ndarray) -> Self:
        edges, seen = [np.zeros(1, np.int64)], 0
        for start in range(0, len(ids), _SCAN_IDS):
            ends = start + 1 + np.flatnonzero(ids[start : start + _SCAN_IDS] == EOS)
            edges.append(ends[(-seen - 1) % SENTENCES :: SENTENCES].copy())
            seen += len(ends)
        return cls(ids, np.concatenate(edges))

    @classmethod
    def open(cls, path: Path, checksum: int) -> Self:
        content = np.memmap(path, mode="r") if path.stat().st_size else np.zeros(0, np.uint8)
        if zlib.crc32(content.data) != checksum:
            raise ModelError(f"{path} does not match its checksum; prepare the data again")
        return cls.of(np.asarray(content).view(ID_TYPE))

    def __len__(self) -> int:
        return len(self.edges) - 1

    def take(self, numbers: np.ndarray) -> np.ndarray:
        """These records end to end. Numbers past the last go round again."""
        numbers = numbers % len(self)
        starts = self.edges[numbers]
        return self.ids[spread(starts, self.edges[numbers + 1] - starts)].astype(np.int32)

    def pairs(self, every: int = 1) -> list[tuple[np.ndarray, np.ndarray]]:
        """Sources and targets without their `<eos>`."""
        ids = self.take(np.arange(0, len(self), every)) if len(self) else self.ids
        ends = np.flatnonzero(ids == EOS).tolist()
        starts = [0, *(end + 1 for end in ends)]
        return [
            (ids[starts[first] : ends[first]], ids[starts[first + 1] : ends[first + 1]])
            for first in range(0, len(ends), SENTENCES)
        ]

"""Which source tokens translate to which target tokens, learned from co-occurrence."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

Ids = Sequence[int] | np.ndarray

_ROUNDS = 4
_MAX_LINKS = 150_000_000
_MAX_CELLS = 1 << 26
_LEAST_WEIGHT = 3e-3  # of a link in one pair
_LINKS_PER_BLOCK = 1_000_000


class Links(NamedTuple):
    """Pairs of tokens, and how often each is expected to be aligned."""

    source: np.ndarray
    target: np.ndarray
    counts: np.ndarray


def translation_counts(
    pairs: Sequence[tuple[Ids, Ids]], source_size: int, target_size: int
) -> Links:
    """Under IBM model 1 with a diagonal prior.

    Time and memory are bounded: pairs are used from the front, so pass them shuffled, and the
    tokens of a large vocabulary share the cells of one table until the last round.
    """
    blocks, size = list(_blocks(pairs)), min(source_size * target_size, _MAX_CELLS)
    offsets = np.arange(source_size) * target_size
    if size == _MAX_CELLS:
        offsets = np.random.default_rng(0).integers(size - target_size, size=source_size)
    table, totals = np.ones(size, np.float32), np.ones(source_size, np.float32)

    def alignments() -> Iterator[tuple[np.ndarray, ...]]:
        for sources, targets in blocks:
            cells = offsets[sources][:, None, :] + targets[:, :, None]  # [B, T, S]
            weights = table[cells] / totals[sources][:, None, :]
            weights *= _diagonal_prior(targets.shape[1], sources.shape[1])
            weights /= weights.sum(axis=2, keepdims=True) + 1e-12
            yield sources, targets, cells, weights

    for _ in range(_ROUNDS - 1):
        counts, sums = np.zeros_like(table), np.ones_like(totals)  # 1 keeps rare tokens modest
        for sources, _, cells, weights in alignments():
            np.add.at(counts, cells.ravel(), weights.ravel())
            np.add.at(sums, sources.ravel(), weights.sum(axis=1).ravel())
        table, totals = counts, sums

    found, likely = [np.zeros(0, np.int64)], [np.zeros(0, np.float32)]
    for sources, targets, _, weights in alignments():
        pair, target, source = places = np.nonzero(weights > _LEAST_WEIGHT)
        found.append(sources[pair, source].astype(np.int64) * target_size + targets[pair, target])
        likely.append(weights[places])
    distinct, kinds = np.unique(np.concatenate(found), return_inverse=True)
    return Links(*np.divmod(distinct, target_size), np.bincount(kinds, np.concatenate(likely)))


def _blocks(
    pairs: Sequence[tuple[Ids, Ids]],
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Pairs of equal lengths, stacked."""
    by_shape: dict[tuple[int, int], list[tuple[Ids, Ids]]] = {}
    links = 0
    for source, target in pairs:
        links += len(source) * len(target)
        if links > _MAX_LINKS:
            break
        if len(source) and len(target):
            by_shape.setdefault((len(source), len(target)), []).append((source, target))
    for (source_length, target_length), group in by_shape.items():
        size = max(1, _LINKS_PER_BLOCK // (source_length * target_length))
        for start in range(0, len(group), size):
            sources, targets = zip(*group[start : start + size], strict=True)
            yield np.array(sources, np.int32), np.array(targets, np.int32)


def _diagonal_prior(target_length: int, source_length: int) -> np.ndarray:
    targets = (np.arange(target_length, dtype=np.float32) + 0.5) / target_length
    sources = (np.arange(source_length, dtype=np.float32) + 0.5) / source_length
    return np.exp(-3 * np.abs(targets[:, None] - sources))

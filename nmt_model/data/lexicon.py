"""Which source tokens translate to which target tokens, learned from co-occurrence."""

from collections.abc import Iterator, Sequence

import numpy as np

Ids = Sequence[int] | np.ndarray

_ROUNDS = 4
_MAX_LINKS = 150_000_000
_LINKS_PER_BLOCK = 1_000_000


def translation_counts(
    pairs: Sequence[tuple[Ids, Ids]], source_size: int, target_size: int
) -> np.ndarray:
    """Expected alignment counts [source, target] under IBM model 1 with a diagonal prior.

    Time is bounded: pairs are used from the front, so pass them shuffled.
    """
    blocks = list(_blocks(pairs))
    table = np.ones(source_size * target_size, np.float32)
    for round_number in range(_ROUNDS):
        if round_number:
            rows = table.reshape(source_size, target_size)
            rows /= rows.sum(axis=1, keepdims=True) + 1  # the 1 keeps rare tokens modest
        counts = np.zeros_like(table)
        for sources, targets in blocks:
            cells = sources[:, None, :] * target_size + targets[:, :, None]  # [B, T, S]
            weights = table[cells] * _diagonal_prior(targets.shape[1], sources.shape[1])
            weights /= weights.sum(axis=2, keepdims=True) + 1e-12
            np.add.at(counts, cells.ravel(), weights.ravel())
        table = counts
    return table.reshape(source_size, target_size)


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

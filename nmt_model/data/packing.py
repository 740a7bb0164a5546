"""Two ways to lay pairs out as batches. Both take each side's sentences end to end."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from nmt_model.data.records import lengths_of, spread


class Batch(NamedTuple):
    source: np.ndarray  # [B, S] int32, each sentence ending in <eos>, padded with 0
    labels: np.ndarray  # [B, T] likewise


Sides = list[np.ndarray]
# From sides, tokens in a batch, the longest sentence, and a source of randomness.
Arrange = Callable[[Sides, int, int, np.random.Generator], list[Batch]]


def _lengths(sides: Sides) -> np.ndarray:
    return np.stack([lengths_of(side) for side in sides], axis=1)  # [pairs, 2]


def _grids(
    sides: Sides, lengths: np.ndarray, chosen: np.ndarray, starts: np.ndarray, size: int
) -> list[np.ndarray]:
    """For each side, `size` ids that hold the chosen sentences at `starts` [chosen, 2]."""
    grids = [np.zeros(size, np.int32) for _ in sides]
    for grid, ids, length, start in zip(grids, sides, lengths.T, starts.T, strict=True):
        origins = (np.cumsum(length) - length)[chosen]
        grid[spread(start, length[chosen])] = ids[spread(origins, length[chosen])]
    return grids


def _one_to_a_row(
    sides: Sides, lengths: np.ndarray, chosen: np.ndarray, width: int, rows: int
) -> list[Batch]:
    starts = np.repeat(np.arange(len(chosen))[:, None] * width, 2, axis=1)
    grids = _grids(sides, lengths, chosen, starts, len(chosen) * width)
    source, labels = (grid.reshape(-1, width) for grid in grids)
    return [Batch(source[n : n + rows], labels[n : n + rows]) for n in range(0, len(chosen), rows)]


def in_buckets(
    sides: Sides, tokens: int, max_length: int, random: np.random.Generator
) -> list[Batch]:
    """Pairs of similar lengths together, padded to a few fixed widths. Best on a CPU."""
    widths, lengths = [8], _lengths(sides)
    while widths[-1] < max_length:
        widths.append(min(max_length, 4 * math.ceil(widths[-1] * 1.2 / 4)))
    buckets, batches = np.searchsorted(widths, lengths.max(axis=1)), []
    for number, width in enumerate(widths):
        # A bucket's average sentence is shorter than its width.
        rows = max(1, round(1.2 * tokens / width))
        batches += _one_to_a_row(sides, lengths, np.flatnonzero(buckets == number), width, rows)
    return [batches[index] for index in random.permutation(len(batches))]


def in_order(sides: Sides, pairs: int, max_length: int) -> list[Batch]:
    """A fixed number of pairs to a batch, padded to its longest sentence."""
    lengths = _lengths(sides)
    chosen = np.flatnonzero(lengths.max(axis=1) <= max_length)
    batches = _one_to_a_row(sides, lengths, chosen, lengths[chosen].max(), pairs)
    return [Batch(*(ids[:, ids.any(axis=0)] for ids in batch)) for batch in batches]


def in_shared_rows(
    sides: Sides, tokens: int, max_length: int, random: np.random.Generator
) -> list[Batch]:
    """Several pairs to a row, in batches of one shape, so that a step is compiled only once."""
    lengths = _lengths(sides)
    chosen, starts, count = _fill_rows(lengths, max_length)
    grids = _grids(sides, lengths, chosen, starts, count * max_length)
    source, labels = (grid.reshape(count, max_length) for grid in grids)
    size = max(1, tokens // max_length)
    order = np.resize(random.permutation(count), (math.ceil(count / size), size))
    return [Batch(source[rows], labels[rows]) for rows in order]


def _fill_rows(lengths: np.ndarray, width: int) -> tuple[np.ndarray, np.ndarray, int]:
    """The pairs that fit a row, where their sides start among all rows, and how many rows."""
    sizes = lengths.max(axis=1)
    waiting = np.argsort(-sizes, kind="stable")
    chosen = waiting = waiting[sizes[waiting] <= width]
    starts, used = np.zeros_like(lengths), np.zeros((0, 2), int)
    while len(waiting):
        # Each row takes the longest pair that fits, and that no roomier row has taken.
        roomiest = np.argsort(used.max(axis=1), kind="stable")
        first = np.searchsorted(-sizes[waiting], used[roomiest].max(axis=1) - width)
        rank = np.arange(len(first))
        picks = np.maximum.accumulate(first - rank) + rank
        picks = picks[picks < len(waiting)]
        pairs, rows = waiting[picks], roomiest[: len(picks)]
        starts[pairs] = rows[:, None] * width + used[rows]
        used[rows] += lengths[pairs]
        waiting = np.delete(waiting, picks)
        if not len(picks):
            more = math.ceil(lengths[waiting].sum(axis=0).max() / width)
            used = np.pad(used, [(0, more), (0, 0)])
    return chosen, starts[chosen], len(used)

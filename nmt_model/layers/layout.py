"""Where each token's row lies, and so how rows become attention heads and what they may see."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from keras import ops

Tensor = Any  # whatever the Keras backend computes with

HIDDEN = -1e9
# oneDNN builds a kernel for each new shape, so row counts are rounded to keep shapes few.
_ROW_MULTIPLE = 128


class Layout:
    """Rows are [B, T, ...], for ids [B, T] that are padded with 0."""

    def __init__(self, ids: Tensor) -> None:
        self.ids = ids
        self.batch, self.length = ops.shape(ids)

    @classmethod
    def of_rows(cls, rows: Tensor) -> Self:
        """For [B, T, W] with no padding."""
        return cls(ops.ones_like(rows[:, :, 0], "int32"))

    def to_rows(self, grid: Tensor) -> Tensor:
        """[B, T, ...] as rows."""
        return grid

    def to_grid(self, rows: Tensor) -> Tensor:
        return rows

    def tokens(self) -> Tensor:
        """Each row's id."""
        return self.to_rows(self.ids)

    def positions(self) -> Tensor:
        """Each row's place in its sentence."""
        return self.to_rows(ops.broadcast_to(ops.arange(self.length), [self.batch, self.length]))

    def distances(self) -> Tensor:
        """[T, T]: how far each key lies after each query."""
        places = ops.arange(self.length)
        return places[None, :] - places[:, None]

    def split_heads(self, rows: Tensor, counts: Sequence[int], size: int) -> list[Tensor]:
        """Rows of several groups of heads as one [B, H, T, D] for each; shared heads repeat."""
        grid = ops.reshape(self.to_grid(rows), [self.batch, self.length, sum(counts), size])
        edges = np.cumsum(counts)[:-1].tolist()
        groups = ops.split(grid, edges, axis=2) if edges else [grid]
        return [_repeated(ops.swapaxes(group, 1, 2), max(counts)) for group in groups]

    def merge_heads(self, mixed: Tensor, width: int) -> Tensor:
        """[B, H, T, D] as rows of H * D."""
        return self.to_rows(
            ops.reshape(ops.swapaxes(mixed, 1, 2), [self.batch, self.length, width])
        )

    def after(self, earlier: Tensor | None, latest: Tensor) -> Tensor:
        """These tokens' keys or values [B, G, T, D] behind the cached ones."""
        return latest if earlier is None else ops.concatenate([earlier, latest], axis=2)

    @property
    def by_sentence(self) -> "Layout":
        """These rows as they attend to their source. Hypotheses of one sentence share it."""
        return self

    def bias_towards(self, keys: Self) -> Tensor | None:
        """Hides what these tokens may not see of `keys`. It broadcasts to [B, H, T, S]."""
        return ops.cast(ops.equal(keys.ids, 0), "float32")[:, None, None, :] * HIDDEN

    def causal_bias(self) -> Tensor | None:
        return ops.cast(self.distances() > 0, "float32") * HIDDEN

    def by_head(self, bias: Tensor) -> Tensor:
        """[H, T, T] arranged as the scores are."""
        return bias


def _repeated(heads: Tensor, count: int) -> Tensor:
    if heads.shape[1] == count:
        return heads
    each = ops.split(heads, heads.shape[1], axis=1)
    return ops.concatenate([head for head in each for _ in range(count // len(each))], axis=1)


class PackedLayout(Layout):
    """Rows are [N, ...]. Most padding is left out, so their number depends on the data."""

    def __init__(self, ids: Tensor) -> None:
        super().__init__(ids)
        is_padding = ops.reshape(ops.cast(ops.equal(ids, 0), "int32"), [-1])
        size = ops.size(is_padding)
        count = -(ops.sum(is_padding - 1) // _ROW_MULTIPLE) * _ROW_MULTIPLE
        order = ops.argsort(is_padding * size + ops.arange(size))
        self._cells = order[:count]
        self._rows = ops.minimum(ops.argsort(order), count - 1)

    def to_rows(self, grid: Tensor) -> Tensor:
        return ops.take(ops.reshape(grid, [-1, *grid.shape[2:]]), self._cells, axis=0)

    def to_grid(self, rows: Tensor) -> Tensor:
        flat = ops.take(rows, self._rows, axis=0)
        return ops.reshape(flat, [self.batch, self.length, rows.shape[-1]])

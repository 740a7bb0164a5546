"""Tokens as flat rows for dense layers, and as a padded grid for attention.

Shapes: B batch, T length, N tokens, H heads, D head size, W width, V vocabulary.
"""

from typing import Any, Self

from keras import ops

from nmt_model.tokenization.vocabulary import PAD

Tensor = Any  # whatever the Keras backend computes with

HIDDEN = -1e9
# oneDNN builds a kernel for each new shape, so row counts are rounded to keep shapes few.
_ROW_MULTIPLE = 128


class Layout:
    """With `packed`, most padding is left out, so the number of rows depends on the data."""

    def __init__(self, ids: Tensor, packed: bool = False) -> None:
        self.ids = ids
        self.batch, self.length = ops.shape(ids)
        is_padding = ops.cast(ops.equal(ids, PAD), "int32")
        self._key_bias = ops.cast(is_padding, "float32")[:, None, None, :] * HIDDEN
        self._cells = self._rows = None
        if packed:
            flat = ops.reshape(is_padding, [-1])
            count = -(ops.sum(flat - 1) // _ROW_MULTIPLE) * _ROW_MULTIPLE
            order = ops.argsort(flat * ops.size(flat) + ops.arange(ops.size(flat)))
            self._cells = order[:count]
            self._rows = ops.minimum(ops.argsort(order), count - 1)

    def to_rows(self, grid: Tensor) -> Tensor:
        """[B, T, ...] as [N, ...]."""
        flat = ops.reshape(grid, [-1, *grid.shape[2:]])
        return flat if self._cells is None else ops.take(flat, self._cells, axis=0)

    def to_grid(self, rows: Tensor) -> Tensor:
        """[N, C] as [B, T, C]."""
        flat = rows if self._rows is None else ops.take(rows, self._rows, axis=0)
        return ops.reshape(flat, [self.batch, self.length, rows.shape[-1]])

    def positions(self) -> Tensor:
        """Each row's place in its sentence, [N]."""
        return self.to_rows(ops.broadcast_to(ops.arange(self.length), [self.batch, self.length]))

    def bias_towards(self, keys: Self) -> Tensor:
        """Hides what these tokens may not see of `keys`. It broadcasts to [B, H, T, S]."""
        return keys._key_bias

    def causal_bias(self) -> Tensor:
        places = ops.arange(self.length)
        return ops.cast(places[None, :] > places[:, None], "float32") * HIDDEN  # [T, T]

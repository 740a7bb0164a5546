"""Layouts in which gathers stand in for padding and transposing. R counts live hypotheses."""

from collections.abc import Sequence
from typing import Self

import numpy as np
import tensorflow as tf

from nmt_model.layers.layout import HIDDEN, Layout
from nmt_model.runtime.graphs import column, places

# Four sizes to each doubling, and none under 8 apart. Each costs a product half a megabyte.
_ROUND_SIZES = np.unique([size << shift for size in range(1, 9) for shift in range(3, 18)])


def rows_to_round(count: tf.Tensor) -> tf.Tensor:
    """How many rows `count` lacks to be one of a few sizes."""
    sizes = _ROUND_SIZES.astype(np.int32)
    return tf.reduce_min(tf.where(sizes >= count, sizes, tf.int32.max)) - count


class GatheredLayout(Layout):
    """Rows [N, W] that lie in some `cells` [N] of a grid; `rows` [B, T] gives each cell's."""

    def __init__(self, cells: tf.Tensor, rows: tf.Tensor, heads: int) -> None:
        self._cells, self._rows, self.length = cells, rows, tf.shape(rows)[1]
        # Where each row's heads [N, H] lie in a flattened [B, H, T].
        first = cells + cells // self.length * self.length * (heads - 1)
        self._head_places = column(first) + tf.range(heads) * self.length

    def split_heads(self, rows: tf.Tensor, counts: Sequence[int], size: int) -> list[tf.Tensor]:
        flat, first = tf.reshape(rows, [-1, size]), tf.expand_dims(self._rows * sum(counts), 1)
        groups = np.split(np.arange(sum(counts), dtype=np.int32), np.cumsum(counts)[:-1])
        return [
            tf.gather(flat, first + np.repeat(group, max(counts) // len(group))[:, None])
            for group in groups
        ]

    def merge_heads(self, mixed: tf.Tensor, width: int) -> tf.Tensor:
        flat = tf.reshape(mixed, [-1, width // self._head_places.shape[1]])
        return tf.reshape(tf.gather(flat, self._head_places), [-1, width])

    def bias_towards(self, keys: "SentenceLayout") -> tf.Tensor | None:  # type: ignore[override]
        return keys.padding_bias


class SentenceLayout(GatheredLayout):
    """Of padded ids [B, T]. Padding never reaches a dense layer; a single sentence has none."""

    def __init__(self, ids: tf.Tensor, heads: int, rounds: bool = False) -> None:
        self.ids, is_token = ids, ids > 0
        cells = places(is_token)
        if rounds:
            cells = tf.pad(cells, [[0, rows_to_round(tf.size(cells))]])
        rows = tf.cumsum(tf.cast(tf.reshape(is_token, [-1]), tf.int32)) - 1
        super().__init__(cells, tf.reshape(rows, tf.shape(ids)), heads)
        self.padding_bias = None
        if ids.shape[0] != 1:
            self.padding_bias = tf.where(is_token, 0.0, HIDDEN)[:, None, None, :]

    @classmethod
    def known_by(cls, padding_bias: tf.Tensor | None) -> Self:
        """Enough of a source to attend to, once its keys and values are cached."""
        layout = cls.__new__(cls)
        layout.padding_bias = padding_bias
        return layout

    def tokens(self) -> tf.Tensor:
        return tf.gather(tf.reshape(self.ids, [-1]), self._cells)

    def positions(self) -> tf.Tensor:
        return self._cells % self.length


class StepLayout(Layout):
    """One new token for each hypothesis. Queries that share a key head lie along the T axis."""

    def __init__(self, ids: tf.Tensor, position: tf.Tensor, key_heads: int, rounds: bool) -> None:
        """If it `rounds`, rows are padded to one of a few sizes, though not in attention."""
        self._position, self._key_heads, self._count = position, key_heads, tf.size(ids)
        self._padding = None
        if rounds:
            after = tf.constant([[0, 1], [0, 0]]) * rows_to_round(self._count)
            self._padding = {1: after[:1], 2: after}
        self.ids = self.padded(ids)
        self.beams: GatheredLayout | None = None
        self._moves: tuple[tf.Tensor, tf.Tensor] | None = None

    def continue_from(self, parents: tf.Tensor) -> None:
        """Lets each hypothesis go on from another row of the cache, at the price of one copy."""
        heads, length = tf.range(self._key_heads), self._position
        starts = (column(parents) * self._key_heads + heads) * length
        sources = starts[:, :, None] + tf.minimum(tf.range(length + 1), length - 1)
        ends = tf.range(length, tf.size(sources), length + 1)
        self._moves = tf.maximum(sources, 0), ends

    def after(self, earlier: tf.Tensor, latest: tf.Tensor) -> tf.Tensor:
        if self._moves is None:
            return super().after(earlier, latest)
        (sources, ends), size = self._moves, latest.shape[-1]
        moved = tf.gather(tf.reshape(earlier, [-1, size]), tf.reshape(sources, [-1]))
        filled = tf.raw_ops.InplaceUpdate(x=moved, i=ends, v=tf.reshape(latest, [-1, size]))
        return tf.reshape(filled, [-1, self._key_heads, self._position + 1, size])

    def padded(self, rows: tf.Tensor) -> tf.Tensor:
        return rows if self._padding is None else tf.pad(rows, self._padding[rows.shape.rank])

    def unpadded(self, rows: tf.Tensor) -> tf.Tensor:
        return rows if self._padding is None else rows[: self._count]

    def positions(self) -> tf.Tensor:
        return self._position

    def distances(self) -> tf.Tensor:
        return tf.range(-self._position, 1)[None]

    def split_heads(self, rows: tf.Tensor, counts: Sequence[int], size: int) -> list[tf.Tensor]:
        rows = self.unpadded(rows)
        if len(counts) == 1:
            return [tf.reshape(rows, [-1, counts[0], 1, size])]
        heads, key_heads = counts[:2]
        if key_heads == 1:
            return tf.split(tf.reshape(rows, [-1, 1, sum(counts), size]), counts, axis=2)
        queries, *rest = tf.split(tf.reshape(rows, [-1, sum(counts), 1, size]), counts, axis=1)
        if key_heads < heads:
            queries = tf.reshape(queries, [-1, key_heads, heads // key_heads, size])
        return [queries, *rest]

    def merge_heads(self, mixed: tf.Tensor, width: int) -> tf.Tensor:
        return self.padded(tf.reshape(mixed, [-1, width]))

    @property
    def by_sentence(self) -> Layout:
        """A sentence's beams go side by side, so that they share one copy of its keys."""
        return self.beams or self

    def bias_towards(self, keys: SentenceLayout) -> tf.Tensor | None:  # type: ignore[override]
        return keys.padding_bias

    def causal_bias(self) -> None:
        return None

    def by_head(self, bias: tf.Tensor) -> tf.Tensor:
        heads = bias.shape[0]
        if self._key_heads == heads:
            return bias
        return tf.reshape(bias, [self._key_heads, heads // self._key_heads, -1])

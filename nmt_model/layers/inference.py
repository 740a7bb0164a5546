"""The Transformer for translation: one pass over the source, then a cached step for each token.

It computes what the Keras model computes, in as few ops as will do: scales are folded into the
weights, projections of one input are merged, and gathers stand in for padding and transposing.
Shapes: B sentences, S source length, N source tokens, R hypotheses, K beams, H heads, G key
heads, D head size, W width.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from nmt_model.config import ModelConfig
from nmt_model.runtime.graphs import column, places, without_onednn
from nmt_model.search.interface import IMPOSSIBLE, Grid

Weights = dict[str, tf.Tensor]
_Change = Callable[[tf.Tensor], tf.Tensor]
Cache = list[tuple[tf.Tensor, tf.Tensor]]  # each layer's keys and values, [R, G, position, D]

# oneDNN builds and keeps code for each number of rows, so it gets few different ones.
_ONEDNN_ROW_MULTIPLE = 16


class Source(NamedTuple):
    keys: list[tf.Tensor]  # each decoder layer's [B, H, D, S]
    values: list[tf.Tensor]  # [B, H, S, D]
    bias: list[tf.Tensor]  # one [B, 1, 1, S] that hides padding, or none for a single sentence


class Targets(NamedTuple):
    """The embeddings of the C pieces that may be written."""

    rows: tf.Tensor  # [C, W]
    columns: tf.Tensor  # [W, C], as a transposed product of several rows is many times slower


def fold_weights(config: ModelConfig, named: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """From `Transformer.named_weights` to the arrays that `FoldedTransformer` takes."""
    # The rows between layers are 1/root of the Keras model's, and norms give unit length.
    root = config.width**0.5
    query_gain = root * config.head_size**-0.5
    folded = {
        "embedding": named["embedding"],
        "positions": named["positions"] / root,
        "output_gain": named["output_gain"] * root,
    }
    # Rows that lie a whole number of 4 KB pages apart compete for the same places in the cache.
    spare = 0 if config.feed_forward % 1024 else 16
    blocks = [f"encoder_{n}" for n in range(config.encoder_layers)]
    decoder = [f"decoder_{n}" for n in range(config.decoder_layers)]
    for block in blocks + decoder:
        query, key, value = (named[f"{block}/own/{part}"] for part in ("query", "key", "value"))
        # In the decoder, each key head lies next to its value and its queries.
        groups = key.shape[1] // config.head_size if block in decoder else 1
        parts = [np.hsplit(part, groups) for part in (query * query_gain, key * root, value * root)]
        folded[f"{block}/own"] = np.hstack([p for group in zip(*parts, strict=True) for p in group])
        folded[f"{block}/own_combine"] = named[f"{block}/own/combine"] / root
        folded[f"{block}/widen"] = np.pad(named[f"{block}/widen"] * root, [(0, 0), (0, spare)])
        folded[f"{block}/narrow"] = np.pad(named[f"{block}/narrow"] / root, [(0, spare), (0, 0)])
    for block in decoder:
        folded[f"{block}/cross"] = named[f"{block}/cross/query"] * query_gain
        folded[f"{block}/cross_combine"] = named[f"{block}/cross/combine"] / root
    memory = [named[f"{block}/cross/{part}"] for part in ("key", "value") for block in decoder]
    return {**folded, "encoder_memory": np.hstack(memory) * root}


def _unit(rows: tf.Tensor) -> tf.Tensor:
    return rows / tf.math.reduce_euclidean_norm(rows, axis=1, keepdims=True)


def _mix(scores: tf.Tensor, bias: list[tf.Tensor], values: tf.Tensor) -> tf.Tensor:
    return tf.matmul(tf.nn.softmax(sum(bias, scores)), values)


class FoldedTransformer:
    """With `uses_onednn`, the encoder's products are left to oneDNN, in the type of their weights.
    All else is float32."""

    def __init__(self, config: ModelConfig, weights: Weights, uses_onednn: bool = False) -> None:
        self.config, self._weights, self._uses_onednn = config, weights, uses_onednn
        self._key_heads = 1 if config.multi_query else config.heads

    def _plainly(self, change: _Change, rank: int) -> _Change:
        """Keep `change` from oneDNN, even if the products around it are left to it."""
        if not self._uses_onednn:
            return change
        return lambda values: without_onednn(lambda: change(values), tf.zeros([0] * rank))

    def _times(self, rows: tf.Tensor, name: str) -> tf.Tensor:
        return tf.matmul(tf.cast(rows, self._weights[name].dtype), self._weights[name])

    def _widen(self, rows: tf.Tensor, block: str) -> tf.Tensor:
        return tf.nn.relu(self._times(rows, f"{block}/widen"))

    def _embed(self, table: tf.Tensor, ids: tf.Tensor, positions: tf.Tensor) -> tf.Tensor:
        return tf.gather(table, ids) + tf.gather(self._weights["positions"], positions)

    def _residual(self, rows: tf.Tensor, inner: _Change, last: str) -> tf.Tensor:
        """Every sublayer ends in a projection, whose result is added to the rows."""
        is_pre_norm = self.config.norm == "pre"
        rows += tf.cast(self._times(inner(_unit(rows) if is_pre_norm else rows), last), tf.float32)
        return rows if is_pre_norm else _unit(rows)

    def _attention(self, rows: tf.Tensor, attend: _Change, name: str) -> tf.Tensor:
        def inner(rows: tf.Tensor) -> tf.Tensor:
            return attend(tf.cast(self._times(rows, name), tf.float32))

        return self._residual(rows, inner, f"{name}_combine")

    def _feed_forward(self, rows: tf.Tensor, block: str) -> tf.Tensor:
        return self._residual(rows, lambda rows: self._widen(rows, block), f"{block}/narrow")

    def _by_head(self, rows: tf.Tensor, grid: tf.Tensor, parts: int) -> list[tf.Tensor]:
        """Rows [N, parts * W] as `parts` tensors [B, H, S, D], given each cell's row [B, S]."""
        heads = self.config.heads
        flat = tf.reshape(rows, [-1, self.config.head_size])
        first = tf.expand_dims(grid * (parts * heads), 1)
        offsets = np.arange(parts * heads, dtype=np.int32).reshape(parts, heads, 1)
        return [tf.gather(flat, first + offset) for offset in offsets]

    def _head_places(self, cells: tf.Tensor, length: tf.Tensor) -> tf.Tensor:
        """Where the heads [N, H] of these cells of [B, S] lie in a flattened [B, H, S]."""
        heads = self.config.heads
        return column(cells + cells // length * length * (heads - 1)) + tf.range(heads) * length

    def _merge_heads(self, mixed: tf.Tensor, head_places: tf.Tensor) -> tf.Tensor:
        flat = tf.reshape(mixed, [-1, self.config.head_size])
        return tf.reshape(tf.gather(flat, head_places), [-1, self.config.width])

    def encode(self, ids: tf.Tensor) -> Source:
        """Padded ids [B, S]. Padding never reaches a dense layer; a single sentence has none."""
        is_token, length = ids > 0, tf.shape(ids)[1]
        cells = places(is_token)  # [N]
        if self._uses_onednn:
            cells = tf.pad(cells, [[0, -tf.size(cells) % _ONEDNN_ROW_MULTIPLE]])
        grid = tf.reshape(
            tf.cumsum(tf.cast(tf.reshape(is_token, [-1]), tf.int32)) - 1, tf.shape(ids)
        )
        head_places = self._head_places(cells, length)
        bias = [] if ids.shape[0] == 1 else [tf.where(is_token, 0.0, IMPOSSIBLE)[:, None, None, :]]

        def attend(projected: tf.Tensor) -> tf.Tensor:
            queries, keys, values = self._by_head(projected, grid, 3)
            scores = tf.matmul(queries, keys, transpose_b=True)
            return self._merge_heads(_mix(scores, bias, values), head_places)

        tokens = tf.gather(tf.reshape(ids, [-1]), cells)
        rows = self._embed(self._weights["embedding"], tokens, cells % length)
        for number in range(self.config.encoder_layers):
            block = f"encoder_{number}"
            rows = self._attention(rows, self._plainly(attend, 2), f"{block}/own")
            rows = self._feed_forward(rows, block)
        layers = self.config.decoder_layers
        memory = tf.cast(self._times(_unit(rows), "encoder_memory"), tf.float32)
        parts = self._by_head(memory, grid, 2 * layers)
        turn = self._plainly(lambda keys: tf.transpose(keys, [0, 1, 3, 2]), 4)
        return Source(list(map(turn, parts[:layers])), parts[layers:], bias)

    def empty_cache(self, size: tf.Tensor) -> Cache:
        empty = tf.zeros([size, self._key_heads, 0, self.config.head_size])
        return [(empty, empty)] * self.config.decoder_layers

    def targets(self, ids: tf.Tensor) -> Targets:
        rows = tf.gather(self._weights["embedding"], ids)
        return Targets(rows, self._plainly(tf.transpose, 2)(rows))

    def step(
        self,
        targets: Targets,
        tokens: tf.Tensor,
        position: tf.Tensor,
        cache: Cache,
        source: Source,
        grid: Grid | None,
    ) -> tuple[tf.Tensor, Cache]:
        """The logits [R, C] that follow tokens [R], which are places in `targets`."""
        config, groups, size = self.config, self._key_heads, self.config.head_size
        grown: Cache = []
        if grid is not None:
            head_places = self._head_places(grid.cells, tf.shape(grid.rows)[1])

        def attend_to_prefix(projected: tf.Tensor) -> tf.Tensor:
            heads = config.heads // groups
            by_group = tf.reshape(projected, [-1, groups, heads + 2, size])
            queries, *latest = tf.split(by_group, [heads, 1, 1], axis=2)
            keys, values = (
                tf.concat(both, axis=2) for both in zip(cache[len(grown)], latest, strict=True)
            )
            grown.append((keys, values))
            scores = tf.matmul(queries, keys, transpose_b=True)
            return tf.reshape(_mix(scores, [], values), [-1, config.width])

        def attend_to_source(query: tf.Tensor) -> tf.Tensor:
            layer = len(grown) - 1
            if grid is None:
                queries = tf.reshape(query, [-1, config.heads, 1, size])
            else:  # a sentence's beams go side by side, so they share one copy of its keys
                (queries,) = self._by_head(query, grid.rows, 1)
            mixed = _mix(tf.matmul(queries, source.keys[layer]), source.bias, source.values[layer])
            if grid is None:
                return tf.reshape(mixed, [-1, config.width])
            return self._merge_heads(mixed, head_places)

        rows = self._embed(targets.rows, tokens, position)
        for number in range(config.decoder_layers):
            block = f"decoder_{number}"
            rows = self._attention(rows, attend_to_prefix, f"{block}/own")
            rows = self._attention(rows, attend_to_source, f"{block}/cross")
            rows = self._feed_forward(rows, block)
        rows = _unit(rows) * self._weights["output_gain"]
        if tokens.shape == [1]:
            return tf.matmul(rows, targets.rows, transpose_b=True), grown
        return tf.matmul(rows, targets.columns), grown

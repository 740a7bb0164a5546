"""The Transformer's layers. None has a bias or a norm gain, which saves ops in every step."""

from collections.abc import Callable
from typing import Any

import keras
from keras import ops

from nmt_model.config import ModelConfig
from nmt_model.layers.layout import Layout, Tensor

NORM_EPSILON = 1e-6

Dropout = Callable[[Tensor], Tensor]


def rms_norm(rows: Tensor) -> Tensor:
    exact = ops.cast(rows, "float32")
    scale = ops.rsqrt(ops.mean(ops.square(exact), axis=-1, keepdims=True) + NORM_EPSILON)
    return rows * ops.cast(scale, rows.dtype)


def _projection(layer: keras.layers.Layer, name: str, inputs: int, outputs: int) -> keras.Variable:
    initializer = keras.initializers.RandomNormal(stddev=0.7 * inputs**-0.5)
    return layer.add_weight(name=name, shape=(inputs, outputs), initializer=initializer)


def _times(rows: Tensor, weights: Tensor) -> Tensor:
    return ops.matmul(rows, ops.cast(weights, rows.dtype))


class Attention(keras.layers.Layer):
    """Attention with as many key and value heads as query heads, or with one that all share."""

    def __init__(self, config: ModelConfig, key_heads: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.heads, self.key_heads, self.head_size = config.heads, key_heads, config.head_size
        self.query = _projection(self, "query", config.width, config.width)
        self.key = _projection(self, "key", config.width, key_heads * self.head_size)
        self.value = _projection(self, "value", config.width, key_heads * self.head_size)
        self.combine = _projection(self, "combine", config.width, config.width)
        self.built = True

    def attend(
        self, rows: Tensor, layout: Layout, memory: Tensor, memory_layout: Layout, bias: Tensor
    ) -> Tensor:
        queries = self._by_head(_times(rows, self.query * self.head_size**-0.5), layout)
        keys = self._by_head(_times(memory, self.key), memory_layout)
        values = self._by_head(_times(memory, self.value), memory_layout)
        if self.key_heads < self.heads:
            keys, values = (ops.concatenate([x] * self.heads, axis=1) for x in (keys, values))
        scores = ops.matmul(queries, ops.swapaxes(keys, 2, 3))  # [B, H, T, S]
        mixed = ops.matmul(ops.softmax(scores + ops.cast(bias, scores.dtype)), values)
        merged = layout.to_rows(ops.swapaxes(mixed, 1, 2))  # [N, H, D]
        return _times(ops.reshape(merged, [-1, self.heads * self.head_size]), self.combine)

    def _by_head(self, rows: Tensor, layout: Layout) -> Tensor:
        shape = [layout.batch, layout.length, rows.shape[-1] // self.head_size, self.head_size]
        return ops.swapaxes(ops.reshape(layout.to_grid(rows), shape), 1, 2)  # [B, H, T, D]


class Block(keras.layers.Layer):
    """Self-attention, attention to the source if this is a decoder block, and feed-forward."""

    def __init__(self, config: ModelConfig, is_decoder: bool, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._pre_norm = config.norm == "pre"
        key_heads = 1 if is_decoder and config.multi_query else config.heads
        dtype = self.dtype_policy
        self.own = Attention(config, key_heads, name="own", dtype=dtype)
        if is_decoder:
            self.cross = Attention(config, config.heads, name="cross", dtype=dtype)
        self.widen = _projection(self, "widen", config.width, config.feed_forward)
        self.narrow = _projection(self, "narrow", config.feed_forward, config.width)
        self.built = True

    def transform(
        self,
        rows: Tensor,
        layout: Layout,
        dropout: Dropout,
        source: tuple[Tensor, Layout] | None = None,
    ) -> Tensor:
        bias = layout.causal_bias() if source else layout.bias_towards(layout)
        sublayers = [lambda x: self.own.attend(x, layout, x, layout, bias)]
        if source:
            source_bias = layout.bias_towards(source[1])
            sublayers.append(lambda x: self.cross.attend(x, layout, *source, source_bias))
        sublayers.append(lambda x: _times(ops.relu(_times(x, self.widen)), self.narrow))
        for sublayer in sublayers:
            if self._pre_norm:
                rows = rows + dropout(sublayer(rms_norm(rows)))
            else:
                rows = rms_norm(rows + dropout(sublayer(rows)))
        return rows

"""Attention and feed-forward, each with its norm and its residual connection."""

from dataclasses import dataclass
from typing import Any, Literal

import keras
from keras import ops

from nmt_model.config import ModelConfig
from nmt_model.layers.base import Dropout, Shape, SpecLayer, serializable
from nmt_model.layers.dense import ACTIVATIONS, DotProducts, Projections, dense
from nmt_model.layers.layout import Layout, Tensor
from nmt_model.layers.norm import Norm


class Sublayer(SpecLayer):
    """Two dense layers around some work, whose result is added to the rows."""

    def __init__(
        self,
        config: ModelConfig,
        units: dict[str, int],
        activation: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(config, **kwargs)
        self._hidden_width = next(iter(units.values()))
        self.norm = Norm(config, **self._named("norm"))
        self.input_dense = Projections(config, units, activation, **self._named("input"))
        self.output_dense = dense(config, config.width, **self._named("output"))
        self.dropout = keras.layers.Dropout(config.dropout, **self._named("dropout"))

    def build(self, input_shape: Shape) -> None:
        self._build_parts(self.norm, self.input_dense)
        self._build_parts(self.output_dense, width=self._hidden_width)

    def _enter(self, rows: Tensor) -> Tensor:
        return self.input_dense(self.norm(rows) if self.config.norm == "pre" else rows)

    def _leave(self, rows: Tensor, hidden: Tensor, dropout: Dropout | None) -> Tensor:
        rows = rows + (dropout or self.dropout)(self.output_dense(hidden))
        return rows if self.config.norm == "pre" else self.norm(rows)


@serializable
class FeedForward(Sublayer):
    def __init__(self, config: ModelConfig, **kwargs: Any) -> None:
        names = ("gate", "hidden") if config.gated else ("hidden",)
        activation = None if config.gated else config.activation
        super().__init__(config, dict.fromkeys(names, config.feed_forward), activation, **kwargs)

    def call(self, rows: Tensor, dropout: Dropout | None = None) -> Tensor:
        hidden = self._enter(rows)
        if self.config.gated:
            gate, hidden = ops.split(hidden, 2, axis=-1)
            hidden *= ACTIVATIONS[self.config.activation](gate)
        return self._leave(rows, hidden, dropout)


@dataclass
class AttentionCache:
    """A call reads the keys and values that are here, and leaves all that it attended to."""

    keys: Tensor | None = None
    values: Tensor | None = None
    weights: Tensor | None = None


@serializable
class Attention(Sublayer):
    """To all of the same rows, to those that come before each, or to a source's."""

    def __init__(
        self, config: ModelConfig, kind: Literal["self", "causal", "cross"] = "self", **kwargs: Any
    ) -> None:
        key_heads = config.decoder_key_heads if kind == "causal" else config.heads
        query = {"query": config.heads * config.head_width}
        key_value = dict.fromkeys(("key", "value"), key_heads * config.head_width)
        super().__init__(config, query if kind == "cross" else query | key_value, **kwargs)
        self.kind, self.key_heads = kind, key_heads
        self.memory_dense = None
        if kind == "cross":
            self.memory_dense = Projections(config, key_value, **self._named("memory"))
        self.products = DotProducts(**self._named("products"))

    def build(self, input_shape: Shape) -> None:
        super().build(input_shape)
        self._build_parts(self.memory_dense)

    def project_memory(self, memory: Tensor, source: Layout) -> tuple[Tensor, Tensor]:
        """The keys and values of an encoded source."""
        assert self.memory_dense is not None
        counts, size = [self.key_heads] * 2, self.config.head_width
        keys, values = source.split_heads(self.memory_dense(memory), counts, size)
        return keys, values

    def call(
        self,
        rows: Tensor,
        memory: Tensor | None = None,
        distance_bias: Tensor | None = None,
        layout: Layout | None = None,
        source: Layout | None = None,
        cache: AttentionCache | None = None,
        dropout: Dropout | None = None,
    ) -> Tensor:
        heads, size = self.config.heads, self.config.head_width
        layout, cache = layout or Layout.of_rows(rows), cache or AttentionCache()
        if self.kind == "cross":
            layout, source = layout.by_sentence, source or Layout.of_rows(memory)
            (queries,) = layout.split_heads(self._enter(rows), [heads], size)
            if cache.keys is None:
                cache.keys, cache.values = self.project_memory(memory, source)
            bias = layout.bias_towards(source)
        else:
            counts = [heads, self.key_heads, self.key_heads]
            queries, keys, values = layout.split_heads(self._enter(rows), counts, size)
            cache.keys, cache.values = (
                layout.after(cache.keys, keys),
                layout.after(cache.values, values),
            )
            bias = layout.causal_bias() if self.kind == "causal" else layout.bias_towards(layout)
        if distance_bias is not None:
            by_head = layout.by_head(distance_bias)
            bias = by_head if bias is None else by_head + ops.cast(bias, by_head.dtype)
        if self.config.scale_queries:
            queries *= size**-0.5
        mixed, cache.weights = self.products(queries, cache.keys, cache.values, bias=bias)
        return self._leave(rows, layout.merge_heads(mixed, heads * size), dropout)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "kind": self.kind}

"""The encoder and the decoder, and the layers that they stack."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from nmt_model.config import ModelConfig
from nmt_model.layers.base import Dropout, Shape, SpecLayer, serializable
from nmt_model.layers.embeddings import DistanceBias
from nmt_model.layers.layout import Layout, Tensor
from nmt_model.layers.norm import Norm
from nmt_model.layers.sublayers import Attention, AttentionCache, FeedForward, Sublayer


@dataclass
class LayerCache:
    prefix: AttentionCache = field(default_factory=AttentionCache)
    source: AttentionCache = field(default_factory=AttentionCache)


class _Half(SpecLayer):
    """A layer that belongs to the encoder or to the decoder."""

    def __init__(self, config: ModelConfig, is_decoder: bool = False, **kwargs: Any) -> None:
        super().__init__(config, **kwargs)
        self.is_decoder = is_decoder

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "is_decoder": self.is_decoder}


@serializable
class TransformerLayer(_Half):
    """Self-attention, attention to the encoded source if it is a decoder's, and feed-forward."""

    def __init__(self, config: ModelConfig, is_decoder: bool = False, **kwargs: Any) -> None:
        super().__init__(config, is_decoder, **kwargs)
        self.self_attention = Attention(
            config, "causal" if is_decoder else "self", **self._named("self_attention")
        )
        if is_decoder:
            self.cross_attention = Attention(config, "cross", **self._named("cross_attention"))
        self.feed_forward = FeedForward(config, **self._named("feed_forward"))

    def sublayers(self) -> list[Sublayer]:
        cross = [self.cross_attention] if self.is_decoder else []
        return [self.self_attention, *cross, self.feed_forward]

    def build(self, input_shape: Shape) -> None:
        self._build_parts(*self.sublayers())

    def call(
        self,
        rows: Tensor,
        memory: Tensor | None = None,
        distance_bias: Tensor | None = None,
        layout: Layout | None = None,
        source: Layout | None = None,
        cache: LayerCache | None = None,
        dropout: Dropout | None = None,
    ) -> Tensor:
        cache = cache or LayerCache()
        rows = self.self_attention(
            rows, distance_bias=distance_bias, layout=layout, cache=cache.prefix, dropout=dropout
        )
        if self.is_decoder:
            rows = self.cross_attention(
                rows, memory, layout=layout, source=source, cache=cache.source, dropout=dropout
            )
        return self.feed_forward(rows, dropout=dropout)


@serializable
class Stack(_Half):
    """The encoder or the decoder. It takes embedded tokens [B, T, W]; a decoder also takes the
    encoder's output as `memory`, or caches that hold its keys and values."""

    def __init__(self, config: ModelConfig, is_decoder: bool = False, **kwargs: Any) -> None:
        super().__init__(config, is_decoder, **kwargs)
        self.distance_bias = self.final_norm = None
        if config.positions == "relative":
            self.distance_bias = DistanceBias(config, is_decoder, **self._named("distance_bias"))
        self.layers = [
            TransformerLayer(config, is_decoder, **self._named(f"layer_{number}"))
            for number in range(config.decoder_layers if is_decoder else config.encoder_layers)
        ]
        if config.final_norm:
            self.final_norm = Norm(config, has_gain=is_decoder, **self._named("final_norm"))

    def build(self, input_shape: Shape) -> None:
        self._build_parts(self.distance_bias, *self.layers, self.final_norm)

    def call(
        self,
        rows: Tensor,
        memory: Tensor | None = None,
        layout: Layout | None = None,
        source: Layout | None = None,
        caches: Sequence[LayerCache] | None = None,
        dropout: Dropout | None = None,
    ) -> Tensor:
        layout = layout or Layout.of_rows(rows)
        bias = None if self.distance_bias is None else self.distance_bias(layout.distances())
        caches = caches or [LayerCache() for _ in self.layers]
        for layer, cache in zip(self.layers, caches, strict=True):
            rows = layer(
                rows, memory, bias, layout=layout, source=source, cache=cache, dropout=dropout
            )
        return rows if self.final_norm is None else self.final_norm(rows)

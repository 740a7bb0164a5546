"""A network with the same layers as a trained one, but for its leaves."""

import dataclasses
from typing import Protocol

import keras
import numpy as np

from nmt_model.layers.stacks import Stack
from nmt_model.layers.sublayers import Attention, Sublayer
from nmt_model.layers.transformer import Transformer
from nmt_model.search.ranking import BLOCK
from nmt_model.translation.fast.layers import (
    Bfloat16Dense,
    FastDistanceBias,
    FastProducts,
    FloatDense,
    FloatEmbedding,
    UnitNorm,
)
from nmt_model.translation.fast.weights import Affine, Linear, WeightStore, as_array


class Leaves(Protocol):
    """Makes the layers that differ from one precision to another."""

    store: WeightStore

    def dense(self, path: str, linear: Linear, activation: str | None) -> keras.layers.Layer: ...

    def products(self, path: str, turns_keys: bool) -> FastProducts: ...

    def embedding(
        self,
        table: np.ndarray | None,
        positions: np.ndarray | None,
        output: Linear,
        gain: np.ndarray,
    ) -> FloatEmbedding: ...


@dataclasses.dataclass
class FloatLeaves:
    store: WeightStore
    is_shortlisted: bool = False
    has_bfloat16_encoder: bool = False

    def dense(self, path: str, linear: Linear, activation: str | None) -> keras.layers.Layer:
        is_halved = self.has_bfloat16_encoder and path.startswith("encoder")
        return (Bfloat16Dense if is_halved else FloatDense)(self.store, path, linear, activation)

    def products(self, path: str, turns_keys: bool) -> FastProducts:
        return FastProducts(turns_keys)

    def embedding(
        self,
        table: np.ndarray | None,
        positions: np.ndarray | None,
        output: Linear,
        gain: np.ndarray,
    ) -> FloatEmbedding:
        return FloatEmbedding(
            self.store, "embedding", table, positions, output, gain, self.is_shortlisted
        )


def with_leaves(network: Transformer, leaves: Leaves) -> Transformer:
    config = dataclasses.replace(network.config, scale_queries=False, dropout=0.0)
    fast = Transformer(config, network.vocabulary_size, build=False, dtype="float32")
    memory = _swap_stack(network.encoder, fast.encoder, leaves, None)
    last = _swap_stack(network.decoder, fast.decoder, leaves, memory)
    fast.embedding = _embedding(network, leaves, last)
    fast.build(None)
    return fast


def _swap_stack(stack: Stack, fast: Stack, leaves: Leaves, memory: Affine | None) -> Affine | None:
    """Returns what is left of the final norm, for the products that follow it."""
    for layer, fast_layer in zip(stack.layers, fast.layers, strict=True):
        for sublayer, fast_sublayer in zip(layer.sublayers(), fast_layer.sublayers(), strict=True):
            path = f"{stack.name}/{layer.name}/{sublayer.name}"
            _swap_sublayer(sublayer, fast_sublayer, path, leaves, memory)
    if stack.distance_bias is not None:
        longest = stack.config.max_output_length
        distances = np.arange(-longest, longest + 1, dtype=np.int32)[None]
        by_distance = np.asarray(as_array(stack.distance_bias(distances)))[:, 0]
        fast.distance_bias = FastDistanceBias(leaves.store, f"{stack.name}/distances", by_distance)
    if stack.final_norm is None:
        return None
    fast.final_norm = UnitNorm(leaves.store, f"{stack.name}/norm", stack.final_norm.is_centred)
    return Affine.of(stack.final_norm)


def _swap_sublayer(
    sublayer: Sublayer, fast: Sublayer, path: str, leaves: Leaves, memory: Affine | None
) -> None:
    config, norm = sublayer.config, Affine.of(sublayer.norm)
    first, last = Linear.of(sublayer.input_dense), Linear.of(sublayer.output_dense)
    is_pre_norm = config.norm == "pre"
    first = first.after(norm if is_pre_norm else None)
    rest = None if is_pre_norm else norm
    fast.norm = UnitNorm(leaves.store, f"{path}/norm", sublayer.norm.is_centred, rest)
    if isinstance(sublayer, Attention):
        if config.scale_queries:
            first = first.scaled(config.heads * config.head_width, config.head_width**-0.5)
        if sublayer.memory_dense is not None:
            keys_values = Linear.of(sublayer.memory_dense).after(memory)
            fast.memory_dense = leaves.dense(f"{path}/memory", keys_values, None)
        fast.products = leaves.products(path, turns_keys=sublayer.memory_dense is not None)
    elif config.feed_forward % 1024 == 0 and not config.gated and isinstance(leaves, FloatLeaves):
        # Rows that lie a whole number of 4 KB pages apart compete for the same places in the cache.
        first, last = first.padded(outputs=16), last.padded(inputs=16)
    fast.input_dense = leaves.dense(f"{path}/input", first, sublayer.input_dense.activation)
    fast.output_dense = leaves.dense(f"{path}/output", last, None)


def _embedding(network: Transformer, leaves: Leaves, last: Affine | None) -> FloatEmbedding:
    config, embedding = network.config, network.embedding
    scale = config.width**0.5 if config.scale_embeddings else 1.0
    table = np.asarray(as_array(embedding.tokens.embeddings)) * scale
    # A tied table is stored once, with the inputs' scale, which the logits' gain undoes.
    kernel = table.T if config.tied_output else as_array(embedding.tokens.reverse_embeddings)
    factor = config.width**-0.5 if config.scale_logits else 1.0
    factor /= scale if config.tied_output else 1.0
    gain, shift = last or Affine(np.ones(config.width, np.float32))
    before = Affine(gain * factor, None if shift is None else shift * factor)
    output = Linear(np.asarray(kernel), as_array(embedding.bias))
    output = output._replace(bias=output.bias_after(before))
    return leaves.embedding(
        None if config.tied_output else table,
        embedding.position_table,
        output.padded(outputs=-network.vocabulary_size % BLOCK),
        before.gain,
    )

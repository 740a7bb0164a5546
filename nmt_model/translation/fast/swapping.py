"""A network with the same layers as a trained one, but for its leaves."""

import dataclasses
from typing import ClassVar, NamedTuple, Protocol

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
from nmt_model.translation.fast.store import WeightStore
from nmt_model.translation.fast.weights import Affine, Linear, as_array


class Products(NamedTuple):
    """A sublayer's dense layers, with norms and scales folded in."""

    first: Linear
    last: Linear
    memory: Linear | None = None


class Tables(NamedTuple):
    table: np.ndarray | None  # [V, W]; None if it is the output's kernel
    positions: np.ndarray | None
    output: Linear
    gain: np.ndarray  # [W], which precedes the output's kernel


class Leaves(Protocol):
    """Makes the layers that differ from one precision to another."""

    store: WeightStore

    def fill(self, fast: Sublayer, path: str, products: Products) -> None: ...

    def embedding(self, tables: Tables) -> keras.layers.Layer: ...


@dataclasses.dataclass
class FloatLeaves:
    store: WeightStore
    # How many leading pieces get logits; None if a shortlist picks them.
    written: int | None = None
    has_bfloat16_encoder: bool = False
    is_portable: bool = False
    # Rows that lie a whole number of 4 KB pages apart compete for the same places in the cache.
    pads_hidden_rows: ClassVar[bool] = True

    def fill(self, fast: Sublayer, path: str, products: Products) -> None:
        first, last, memory = products
        if isinstance(fast, Attention):
            fast.products = FastProducts()
        elif self.pads_hidden_rows and not fast.config.gated and len(last.kernel) % 1024 == 0:
            first, last = first.padded(outputs=16), last.padded(inputs=16)
        if memory is not None:
            fast.memory_dense = self.dense(f"{path}/memory", memory, None)
        fast.input_dense = self.dense(f"{path}/input", first, fast.input_dense.activation)
        fast.output_dense = self.dense(f"{path}/output", last, None)

    def dense(self, path: str, linear: Linear, activation: str | None) -> FloatDense:
        if self.has_bfloat16_encoder and path.startswith("encoder"):
            return Bfloat16Dense(self.store, path, linear, activation, self.is_portable)
        return FloatDense(self.store, path, linear, activation)

    def embedding(self, tables: Tables) -> FloatEmbedding:
        return FloatEmbedding(self.store, "embedding", *tables, self.written)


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
    keys_values = None
    if isinstance(sublayer, Attention):
        if config.scale_queries:
            is_query = np.arange(first.kernel.shape[1]) < config.heads * config.head_width
            first = first.scaled(np.where(is_query, config.head_width**-0.5, 1))
        if sublayer.memory_dense is not None:
            keys_values = Linear.of(sublayer.memory_dense).after(memory)
    leaves.fill(fast, path, Products(first, last, keys_values))


def _embedding(network: Transformer, leaves: Leaves, last: Affine | None) -> keras.layers.Layer:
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
    output = output.padded(outputs=-network.vocabulary_size % BLOCK)
    table = None if config.tied_output else table
    return leaves.embedding(Tables(table, embedding.position_table, output, before.gain))

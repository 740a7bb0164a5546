"""Which scales go where, so that a sublayer's int8 products need few ops between them."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np

from nmt_model.layers.sublayers import Attention, Sublayer
from nmt_model.translation.fast.int8_layers import ExactProducts, Int8Dense, Int8Embedding
from nmt_model.translation.fast.quantizing import (
    SIGNED_LEVELS,
    UNSIGNED_LEVELS,
    Inputs,
    input_steps,
    quantize,
)
from nmt_model.translation.fast.store import WeightStore
from nmt_model.translation.fast.swapping import Products, Tables
from nmt_model.translation.fast.weights import Linear

# Real text goes this far past a sample's peaks. Few texts show all that a ReLU responds to.
_HEADROOM, _RELU_HEADROOM = 1.2, 1.6


@dataclasses.dataclass
class Int8Leaves:
    store: WeightStore
    seen: Mapping[str, Inputs]  # by the path of a product

    def fill(self, fast: Sublayer, path: str, products: Products) -> None:
        if isinstance(fast, Attention):
            self._fill_attention(fast, path, products)
        elif fast.input_dense.activation == "relu":
            self._fill_relu(fast, path, products)
        else:
            activation = fast.input_dense.activation
            fast.input_dense = self._dense(f"{path}/input", products.first, activation=activation)
            fast.output_dense = self._dense(f"{path}/output", products.last)

    def _steps(self, path: str, linear: Linear, tied: np.ndarray | None = None) -> np.ndarray:
        return input_steps(linear, self.seen[path], SIGNED_LEVELS / _HEADROOM, tied)

    def _dense(self, path: str, linear: Linear, **options: Any) -> Int8Dense:
        steps = self._steps(path, linear)
        weights = quantize(linear, self.seen[path], steps)
        return Int8Dense(self.store, path, weights, 1 / (steps * SIGNED_LEVELS), **options)

    def _fed_dense(self, path: str, linear: Linear, steps: np.ndarray) -> Int8Dense:
        """One whose inputs the product before it has already divided by their steps."""
        return Int8Dense(self.store, path, quantize(linear, self.seen[path], steps))

    def _fill_relu(self, fast: Sublayer, path: str, products: Products) -> None:
        seen = self.seen[f"{path}/output"]
        steps = input_steps(products.last, seen, UNSIGNED_LEVELS / _RELU_HEADROOM)
        first = products.first.scaled(1 / steps)
        fast.input_dense = self._dense(f"{path}/input", first, gives="bytes")
        fast.output_dense = self._fed_dense(f"{path}/output", products.last, steps)

    def _fill_attention(self, fast: Attention, path: str, products: Products) -> None:
        heads, size = fast.config.heads, fast.config.head_width
        first, last, memory = products
        columns = np.arange(fast.key_heads * size).reshape(-1, size)
        value_of = np.repeat(columns, heads // fast.key_heads, axis=0).ravel()
        steps = self._steps(f"{path}/output", last, tied=value_of)
        for_values = 1 / (steps[np.unique(value_of, return_index=True)[1]] * SIGNED_LEVELS)

        # Queries and keys are rounded alike, so they are made alike in size.
        queries = first.kernel[:, : heads * size]
        keys = (memory or first).kernel[:, -2 * columns.size : -columns.size]
        balance = np.sqrt((keys.std() + 1e-12) / (queries.std() + 1e-12))
        for_queries = np.full(heads * size, balance)
        for_memory = np.append(np.full(columns.size, 1 / balance), for_values)
        if memory is None:
            first = first.scaled(np.append(for_queries, for_memory))
        else:
            first, memory = first.scaled(for_queries), memory.scaled(for_memory)
            fast.memory_dense = self._dense(f"{path}/memory", memory, gives="rounded")
        fast.input_dense = self._dense(f"{path}/input", first, gives="rounded")
        fast.output_dense = self._fed_dense(f"{path}/output", last, steps)
        fast.products = ExactProducts()

    def embedding(self, tables: Tables) -> Int8Embedding:
        seen = self.seen["embedding"]
        seen = Inputs(seen.peaks * np.abs(tables.gain), seen.means * tables.gain)
        steps = input_steps(tables.output, seen, SIGNED_LEVELS / _HEADROOM)
        weights = quantize(tables.output, seen, steps)
        output = Int8Dense(self.store, "logits", weights, tables.gain / (steps * SIGNED_LEVELS))
        table = None
        if tables.table is not None:
            steps = 1 / np.maximum(tables.table.std(axis=0), 1e-12)
            table = quantize(Linear(tables.table.T), seen, steps)
        return Int8Embedding(self.store, "embedding", table, steps, tables.positions, output)

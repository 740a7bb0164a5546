"""Leaf layers whose products are in int8. A row's result is the same in any company."""

from collections.abc import Callable
from typing import Literal

import numpy as np
import tensorflow as tf

from nmt_model.layers.dense import ACTIVATIONS
from nmt_model.runtime.private import quantized_product
from nmt_model.translation.fast.layers import FastProducts, StoredLayer
from nmt_model.translation.fast.quantizing import SIGNED_LEVELS, Quantized
from nmt_model.translation.fast.store import WeightStore

# A float32 sum with this is rounded to a multiple of 1/256.
_ROUNDER = 1.5 * 2**15
# The largest attention weight is this whole number, until they are divided by their sum.
_WEIGHT_LEVELS = 1024


class Int8Dense(StoredLayer):
    """It takes float rows, which `gain` brings between -1 and 1, or another such layer's bytes.

    It gives floats, floats rounded for `ExactProducts`, or bytes after a ReLU.
    """

    def __init__(
        self,
        store: WeightStore,
        path: str,
        weights: Quantized,
        gain: np.ndarray | None = None,
        activation: str | None = None,
        gives: Literal["floats", "rounded", "bytes"] = "floats",
    ) -> None:
        super().__init__(store, path)
        self._activation, self._gives = activation, gives
        self._put("kernel", weights.kernel)
        self._put("ranges", weights.ranges)
        self._put("bias", weights.bias + np.float32(_ROUNDER if gives == "rounded" else 0))
        self._put("gain", gain)

    def weights_of(self, outputs: int | None = None) -> list[tf.Tensor]:
        """Of the first `outputs` outputs. Leading rows are taken without a copy."""
        stored = [self._get(name) for name in ("kernel", "ranges", "bias")]
        return stored if outputs is None else [weights[:outputs] for weights in stored]

    def call(self, rows: tf.Tensor, weights: list[tf.Tensor] | None = None) -> tf.Tensor:
        if rows.dtype == tf.float32:
            gain = self._get("gain")
            rows = tf.raw_ops.QuantizeV2(
                input=rows if gain is None else rows * gain,
                min_range=-1.0,
                max_range=1.0,
                T=tf.qint8,
                mode="SCALED",
                round_mode="HALF_TO_EVEN",
                narrow_range=True,
            ).output
        kernel, ranges, bias = weights or self.weights_of()
        product = quantized_product(rows, kernel, ranges, bias, self._gives == "bytes")
        if self._gives == "rounded":
            return product - _ROUNDER
        return ACTIVATIONS[self._activation](product)


class ExactProducts(FastProducts):
    """Attention in whole multiples of powers of two, whose sums are exact in any order.

    The order changes with a chunk's shape, and would change a sum's last bit. The next product
    could round that into a whole step of int8, and so let a neighbour change a translation.
    """

    def call(
        self, queries: tf.Tensor, keys: tf.Tensor, values: tf.Tensor, bias: tf.Tensor | None = None
    ) -> tuple[tf.Tensor, tf.Tensor]:
        scores = self._scores(queries, keys)
        scores = scores if bias is None else scores + bias
        offset = tf.reduce_max(scores, axis=-1, keepdims=True) - float(np.log(_WEIGHT_LEVELS))
        weights = tf.math.rint(tf.exp(scores - offset))
        total = tf.reduce_sum(weights, axis=-1, keepdims=True)
        return self._mix(weights, values) / total, weights / total


class Int8Embedding(StoredLayer):
    def __init__(
        self,
        store: WeightStore,
        path: str,
        table: Quantized | None,
        table_steps: np.ndarray,
        positions: np.ndarray | None,
        output: Int8Dense,
    ) -> None:
        """`table` is None if it is the output's kernel. Its columns were scaled by their steps."""
        super().__init__(store, path)
        self._output, self._is_tied = output, table is None
        if table is not None:
            self._put("table", table.kernel)
            self._put("table_ranges", table.ranges)
        self._put("table_gain", 1 / (table_steps * SIGNED_LEVELS))
        self._put("positions", positions)

    def call(self, ids: tf.Tensor, positions: tf.Tensor) -> tf.Tensor:
        table, ranges = self._get("table"), self._get("table_ranges")
        if self._is_tied:
            table, ranges, _ = self._output.weights_of()
        rows = tf.cast(tf.bitcast(tf.gather(table, ids), tf.int8), tf.float32)
        rows = rows * tf.expand_dims(tf.gather(ranges, ids), 1) * self._get("table_gain")
        waves = self._get("positions")
        return rows if waves is None else rows + tf.gather(waves, positions)

    def output_layer(self, ids: None, ban: np.ndarray) -> Callable[[tf.Tensor], tf.Tensor]:
        """Gives logits for as many leading columns as `ban` has, with it added."""
        *weights, bias = self._output.weights_of(len(ban))
        weights.append(bias + ban)
        return lambda rows: self._output.call(rows, weights)

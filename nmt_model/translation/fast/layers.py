"""Leaf layers in as few TensorFlow ops as will do, for rows [N, W] in float32."""

from collections.abc import Callable
from typing import NamedTuple

import keras
import numpy as np
import tensorflow as tf

from nmt_model.layers.dense import ACTIVATIONS, DotProducts
from nmt_model.runtime.private import onednn_matmul
from nmt_model.translation.fast.store import WeightStore
from nmt_model.translation.fast.weights import Affine, Linear


class StoredLayer(keras.layers.Layer):
    """Its weights lie in a store, under the path of the layer whose place it takes."""

    def __init__(self, store: WeightStore, path: str) -> None:
        super().__init__(name=path.rpartition("/")[2], dtype="float32", autocast=False)
        self._put = lambda name, array: store.put(f"{path}/{name}", array)
        self._get = lambda name: store.get(f"{path}/{name}")
        self.built = True

    def __call__(self, *inputs: tf.Tensor) -> tf.Tensor:
        """Keras's checks do not know quantized types, and would double the time of a trace."""
        return self.call(*inputs)

    def _plus(self, rows: tf.Tensor, name: str) -> tf.Tensor:
        bias = self._get(name)
        return rows if bias is None else tf.nn.bias_add(rows, bias)


class UnitNorm(StoredLayer):
    """Gives rows unit length. The rest of a norm is folded into the next product, if it can be."""

    def __init__(
        self, store: WeightStore, path: str, is_centred: bool, rest: Affine | None = None
    ) -> None:
        super().__init__(store, path)
        self._is_centred = is_centred
        if rest is not None:
            self._put("gain", rest.gain)
            self._put("shift", rest.shift)

    def call(self, rows: tf.Tensor) -> tf.Tensor:
        if self._is_centred:
            rows -= tf.reduce_mean(rows, axis=1, keepdims=True)
        rows /= tf.math.reduce_euclidean_norm(rows, axis=1, keepdims=True)
        gain = self._get("gain")
        return self._plus(rows if gain is None else rows * gain, "shift")


class FloatDense(StoredLayer):
    def __init__(
        self, store: WeightStore, path: str, linear: Linear, activation: str | None = None
    ) -> None:
        super().__init__(store, path)
        self._activation = activation
        self._keep(linear)

    def _keep(self, linear: Linear) -> None:
        self._put("kernel", linear.kernel)
        self._put("bias", linear.bias)

    def _product(self, rows: tf.Tensor) -> tf.Tensor:
        return tf.matmul(rows, self._get("kernel"))

    def call(self, rows: tf.Tensor) -> tf.Tensor:
        return ACTIVATIONS[self._activation](self._plus(self._product(rows), "bias"))


class Bfloat16Dense(FloatDense):
    def __init__(
        self,
        store: WeightStore,
        path: str,
        linear: Linear,
        activation: str | None,
        is_portable: bool,
    ) -> None:
        super().__init__(store, path, linear, activation)
        self._matmul = tf.matmul if is_portable else onednn_matmul

    def _keep(self, linear: Linear) -> None:
        super()._keep(linear._replace(kernel=tf.cast(linear.kernel, tf.bfloat16)))

    def _product(self, rows: tf.Tensor) -> tf.Tensor:
        product = self._matmul(tf.cast(rows, tf.bfloat16), self._get("kernel"))
        return tf.cast(product, tf.float32)


class Turned(NamedTuple):
    """Keys as [B, H, D, S], whose product with several queries is quicker."""

    keys: tf.Tensor


class FastProducts(DotProducts):
    def __init__(self) -> None:
        super().__init__(name="products", dtype="float32")

    def __call__(self, *inputs: tf.Tensor, bias: tf.Tensor | None) -> tuple[tf.Tensor, tf.Tensor]:
        return self.call(*inputs, bias)  # type: ignore[call-arg]

    def _scores(self, queries: tf.Tensor, keys: tf.Tensor | Turned) -> tf.Tensor:
        if isinstance(keys, Turned):
            return tf.matmul(queries, keys.keys)
        return tf.matmul(queries, keys, transpose_b=True)

    def _softmax(self, scores: tf.Tensor) -> tf.Tensor:
        return tf.nn.softmax(scores)

    def _mix(self, weights: tf.Tensor, values: tf.Tensor) -> tf.Tensor:
        return tf.matmul(weights, values)


class FloatEmbedding(StoredLayer):
    """A product with a transposed matrix is many times slower. So the `written` leading pieces
    of the output's matrix are kept as [W, C], and only the rest as rows. With a shortlist all
    are rows, and those that it picks are transposed."""

    def __init__(
        self,
        store: WeightStore,
        path: str,
        table: np.ndarray | None,
        positions: np.ndarray | None,
        output: Linear,
        gain: np.ndarray,
        written: int | None,
    ) -> None:
        super().__init__(store, path)
        self._written = written = written or 0
        self._put("table", table)
        self._put("positions", positions)
        self._put("bias", output.bias)
        self._put("gain", gain)
        self._put("columns", output.kernel[:, :written] if written else None)
        self._put("rows", output.kernel.T[written:] if written < output.kernel.shape[1] else None)

    def _tied_rows(self, ids: tf.Tensor) -> tf.Tensor:
        columns, rows = self._get("columns"), self._get("rows")
        if columns is None:
            return tf.gather(rows, ids)
        leading = tf.transpose(tf.gather(columns, tf.minimum(ids, self._written - 1), axis=1))
        if rows is None:
            return leading
        later = ids - self._written
        return tf.where(later[:, None] < 0, leading, tf.gather(rows, tf.maximum(later, 0)))

    def call(self, ids: tf.Tensor, positions: tf.Tensor) -> tf.Tensor:
        table, waves = self._get("table"), self._get("positions")
        rows = self._tied_rows(ids) if table is None else tf.gather(table, ids)
        return rows if waves is None else rows + tf.gather(waves, positions)

    def output_layer(
        self, ids: tf.Tensor | None, ban: np.ndarray | None
    ) -> Callable[[tf.Tensor], tf.Tensor]:
        """Gives logits for the columns `ids`, or for as many as `ban` has, with it added."""
        kernel, by_piece, bias = self._get("columns"), self._get("rows"), self._get("bias")
        if ban is None:
            by_piece, bias = (
                tf.gather(by_piece, ids),
                None if bias is None else tf.gather(bias, ids),
            )
            kernel = tf.transpose(by_piece)
        else:
            bias = ban if bias is None else bias[: len(ban)] + ban
            if len(ban) > self._written:
                rest = tf.transpose(by_piece[: len(ban) - self._written])
                kernel = rest if kernel is None else tf.concat([kernel, rest], axis=1)

        def logits(rows: tf.Tensor) -> tf.Tensor:
            rows *= self._get("gain")
            if ban is None and rows.shape[0] == 1:
                product = tf.matmul(rows, by_piece, transpose_b=True)
            else:
                product = tf.matmul(rows, kernel)
            return product if bias is None else tf.nn.bias_add(product, bias)

        return logits


class FastDistanceBias(StoredLayer):
    def __init__(self, store: WeightStore, path: str, by_distance: np.ndarray) -> None:
        """`by_distance` [H, 2 * longest + 1] runs from the farthest key behind to that ahead."""
        super().__init__(store, path)
        self._longest = by_distance.shape[1] // 2
        self._put("table", by_distance)

    def call(self, distances: tf.Tensor) -> tf.Tensor:
        return tf.gather(self._get("table"), distances + self._longest, axis=1)

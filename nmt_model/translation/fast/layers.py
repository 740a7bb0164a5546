"""Leaf layers in as few TensorFlow ops as will do, for rows [N, W] in float32."""

from collections.abc import Callable

import keras
import numpy as np
import tensorflow as tf

from nmt_model.layers.dense import ACTIVATIONS, DotProducts
from nmt_model.runtime.private import onednn_op
from nmt_model.translation.fast.weights import Affine, Linear, WeightStore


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
    def _keep(self, linear: Linear) -> None:
        super()._keep(linear._replace(kernel=tf.cast(linear.kernel, tf.bfloat16)))

    def _product(self, rows: tf.Tensor) -> tf.Tensor:
        product = onednn_op("_MklMatMul", a=tf.cast(rows, tf.bfloat16), b=self._get("kernel"))
        return tf.cast(product, tf.float32)


class FastProducts(DotProducts):
    """Keys that serve many steps are kept transposed, which makes their product quicker."""

    def __init__(self, turns_keys: bool) -> None:
        super().__init__(name="products", dtype="float32")
        self._turns_keys = turns_keys

    def __call__(self, *inputs: tf.Tensor, bias: tf.Tensor | None) -> tuple[tf.Tensor, tf.Tensor]:
        return self.call(*inputs, bias)  # type: ignore[call-arg]

    def arrange_keys(self, keys: tf.Tensor) -> tf.Tensor:
        return tf.transpose(keys, [0, 1, 3, 2])

    def _scores(self, queries: tf.Tensor, keys: tf.Tensor) -> tf.Tensor:
        return tf.matmul(queries, keys, transpose_b=not self._turns_keys)

    def _softmax(self, scores: tf.Tensor) -> tf.Tensor:
        return tf.nn.softmax(scores)

    def _mix(self, weights: tf.Tensor, values: tf.Tensor) -> tf.Tensor:
        return tf.matmul(weights, values)


class FloatEmbedding(StoredLayer):
    """A product with a transposed matrix is many times slower. So the output's matrix is kept as
    [W, V], unless a shortlist picks rows from it and transposes only those."""

    def __init__(
        self,
        store: WeightStore,
        path: str,
        table: np.ndarray | None,
        positions: np.ndarray | None,
        output: Linear,
        gain: np.ndarray,
        is_shortlisted: bool,
    ) -> None:
        """`table` [V, W] is None if it is the output's kernel. `gain` precedes that kernel."""
        super().__init__(store, path)
        self._is_shortlisted = is_shortlisted
        self._put("table", table)
        self._put("positions", positions)
        self._put("bias", output.bias)
        self._keep(output.kernel, gain)

    def _keep(self, kernel: np.ndarray, gain: np.ndarray) -> None:
        self._put("kernel", kernel.T if self._is_shortlisted else kernel)
        self._put("gain", gain)

    def _tied_rows(self, ids: tf.Tensor) -> tf.Tensor:
        if self._is_shortlisted:
            return tf.gather(self._get("kernel"), ids)
        return tf.transpose(tf.gather(self._get("kernel"), ids, axis=1))

    def call(self, ids: tf.Tensor, positions: tf.Tensor) -> tf.Tensor:
        table, waves = self._get("table"), self._get("positions")
        rows = self._tied_rows(ids) if table is None else tf.gather(table, ids)
        return rows if waves is None else rows + tf.gather(waves, positions)

    def output_layer(
        self, ids: tf.Tensor | None, ban: np.ndarray | None
    ) -> Callable[[tf.Tensor], tf.Tensor]:
        """Gives logits for the columns `ids`, or for all of them with `ban` added."""
        kernel, bias, by_piece = self._get("kernel"), self._get("bias"), None
        if ids is not None:
            kernel, bias = tf.gather(kernel, ids), None if bias is None else tf.gather(bias, ids)
        elif ban is not None:
            bias = ban if bias is None else bias + ban
        if self._is_shortlisted:
            by_piece, kernel = kernel, tf.transpose(kernel)

        def logits(rows: tf.Tensor) -> tf.Tensor:
            rows *= self._get("gain")
            if by_piece is not None and rows.shape[0] == 1:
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

"""Passes from weights to weights, and the variables that hold their results."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf
from keras import ops

from nmt_model.layers.norm import Norm


def as_array(weights: Any) -> np.ndarray | None:
    return None if weights is None else np.asarray(ops.convert_to_numpy(weights), np.float32)


class Affine(NamedTuple):
    """rows * gain + shift"""

    gain: np.ndarray  # [W]
    shift: np.ndarray | None = None

    @classmethod
    def of(cls, norm: Norm) -> "Affine":
        """What remains of a norm once its rows have unit length."""
        width, gain = norm.config.width, as_array(norm.gain)
        gain = np.ones(width, np.float32) if gain is None else gain
        return cls(gain * width**0.5, as_array(norm.bias))


class Linear(NamedTuple):
    """rows @ kernel + bias"""

    kernel: np.ndarray  # [inputs, outputs]
    bias: np.ndarray | None = None

    @classmethod
    def of(cls, dense: Any) -> "Linear":
        return cls(np.asarray(as_array(dense.kernel)), as_array(dense.bias))

    def after(self, affine: Affine | None) -> "Linear":
        if affine is None:
            return self
        return Linear(self.kernel * affine.gain[:, None], self.bias_after(affine))

    def bias_after(self, affine: Affine) -> np.ndarray | None:
        if affine.shift is None:
            return self.bias
        return affine.shift @ self.kernel + (0 if self.bias is None else self.bias)

    def scaled(self, factors: np.ndarray) -> "Linear":
        """With each output multiplied by its factor."""
        factors = factors.astype(np.float32)
        return Linear(self.kernel * factors, None if self.bias is None else self.bias * factors)

    def padded(self, inputs: int = 0, outputs: int = 0) -> "Linear":
        bias = None if self.bias is None else np.pad(self.bias, (0, outputs))
        return Linear(np.pad(self.kernel, [(0, inputs), (0, outputs)]), bias)


class WeightStore(tf.Module):
    """A chunk that read a variable would be stateful, and stateful calls take turns. So all are
    read once, before the chunks, and layers take the values from here."""

    def __init__(self) -> None:
        super().__init__()
        self._variables: dict[str, tf.Variable] = {}
        self._values = _Untracked()

    def put(self, name: str, array: Any) -> None:
        if array is None:
            return
        if name in self._variables:
            self._variables[name].assign(array)
        else:
            with tf.device("/CPU:0"):
                self._variables[name] = tf.Variable(array, trainable=False, name=name)

    def read(self) -> None:
        self._values.by_name = {name: v.read_value() for name, v in self._variables.items()}

    @contextmanager
    def in_chunk(self) -> Iterator[None]:
        """Int8 is relabelled as the products' type, which no checkpoint or outer loop can hold."""
        read = self._values.by_name
        self._values.by_name = {
            name: tf.bitcast(value, tf.qint8) if value.dtype == tf.int8 else value
            for name, value in read.items()
        }
        try:
            yield
        finally:
            self._values.by_name = read

    def get(self, name: str) -> tf.Tensor | None:
        return self._values.by_name.get(name)


class _Untracked:
    """Keeps one graph's tensors out of the SavedModel's objects."""

    def __init__(self) -> None:
        self.by_name: dict[str, tf.Tensor] = {}

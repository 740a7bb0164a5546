"""Passes from weights to weights."""

from typing import Any, NamedTuple

import numpy as np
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

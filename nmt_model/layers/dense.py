"""The products. An export swaps these layers for faster ones."""

import functools
from collections.abc import Callable
from typing import Any

import keras
from keras import ops

from nmt_model.config import ModelConfig
from nmt_model.layers.base import Shape, SpecLayer, serializable
from nmt_model.layers.layout import Tensor

ACTIVATIONS: dict[str | None, Callable[[Tensor], Tensor]] = {
    None: lambda rows: rows,
    "relu": ops.relu,
    "swish": ops.silu,
    "gelu": functools.partial(ops.gelu, approximate=False),
    "gelu_tanh": functools.partial(ops.gelu, approximate=True),
}


def dense(config: ModelConfig, units: int, **kwargs: Any) -> keras.layers.Dense:
    initializer = keras.initializers.VarianceScaling(0.49, distribution="untruncated_normal")
    return keras.layers.Dense(
        units, use_bias=config.biases, kernel_initializer=initializer, **kwargs
    )


@serializable
class Projections(SpecLayer):
    """Several dense layers of one input, computed as one product and given side by side."""

    def __init__(
        self,
        config: ModelConfig,
        units: dict[str, int],
        activation: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(config, **kwargs)
        self.activation = activation
        self.parts = [dense(config, size, **self._named(name)) for name, size in units.items()]

    def build(self, input_shape: Shape) -> None:
        self._build_parts(*self.parts)

    @property
    def kernel(self) -> Tensor:
        return _side_by_side([part.kernel for part in self.parts])

    @property
    def bias(self) -> Tensor | None:
        return _side_by_side([part.bias for part in self.parts]) if self.config.biases else None

    def call(self, rows: Tensor) -> Tensor:
        product, bias = ops.matmul(rows, self.kernel), self.bias
        return ACTIVATIONS[self.activation](product if bias is None else product + bias)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return (*input_shape[:-1], sum(part.units for part in self.parts))

    def get_config(self) -> dict[str, Any]:
        units = {part.name: part.units for part in self.parts}
        return {**super().get_config(), "units": units, "activation": self.activation}


def _side_by_side(weights: list[keras.Variable]) -> Tensor:
    return weights[0] if len(weights) == 1 else ops.concatenate(weights, axis=-1)


@serializable
class DotProducts(keras.layers.Layer):
    """Attention's two products and its softmax."""

    def call(
        self, queries: Tensor, keys: Tensor, values: Tensor, bias: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """From [B, H, T, D] and twice [B, H, S, D]: the mixed values, and weights [B, H, T, S]."""
        scores = self._scores(queries, keys)
        weights = self._softmax(scores if bias is None else scores + bias)
        return self._mix(weights, values), weights

    def _scores(self, queries: Tensor, keys: Tensor) -> Tensor:
        return ops.matmul(queries, ops.swapaxes(keys, 2, 3))

    def _softmax(self, scores: Tensor) -> Tensor:
        return ops.softmax(scores)

    def _mix(self, weights: Tensor, values: Tensor) -> Tensor:
        return ops.matmul(weights, values)

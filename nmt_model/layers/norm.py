"""RMS and layer normalisation. Keras's own RMS norm cannot do without a gain."""

from typing import Any

from keras import ops

from nmt_model.config import ModelConfig
from nmt_model.layers.base import Shape, SpecLayer, serializable
from nmt_model.layers.layout import Tensor


@serializable
class Norm(SpecLayer):
    def __init__(self, config: ModelConfig, has_gain: bool = False, **kwargs: Any) -> None:
        super().__init__(config, **kwargs)
        self.has_gain = has_gain or config.norm_gain
        self.is_centred = config.norm_kind == "layer"

    def build(self, input_shape: Shape) -> None:
        shape = (self.config.width,)
        self.gain = self.bias = None
        if self.has_gain:
            self.gain = self.add_weight(shape, "ones", name="gain")
        if self.is_centred and self.config.biases:
            self.bias = self.add_weight(shape, "zeros", name="bias")

    def call(self, rows: Tensor) -> Tensor:
        exact = ops.cast(rows, "float32")
        if self.is_centred:
            exact -= ops.mean(exact, axis=-1, keepdims=True)
            rows = ops.cast(exact, rows.dtype)
        variance = ops.mean(ops.square(exact), axis=-1, keepdims=True)
        rows *= ops.cast(ops.rsqrt(variance + self.config.norm_epsilon), rows.dtype)
        rows = rows if self.gain is None else rows * self.gain
        return rows if self.bias is None else rows + self.bias

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "has_gain": self.has_gain}

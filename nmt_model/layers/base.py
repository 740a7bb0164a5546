"""What the layers share: they are made from the network's spec, and saved with it."""

import dataclasses
from collections.abc import Callable
from typing import Any, Self

import keras

from nmt_model.config import ModelConfig
from nmt_model.layers.layout import Tensor

Shape = tuple[int | None, ...]
# Takes the place of a layer's own dropout, for a trainer that keeps no random state.
Dropout = Callable[[Tensor], Tensor]

serializable = keras.saving.register_keras_serializable(package="nmt_model")


class SpecLayer(keras.layers.Layer):
    def __init__(self, config: ModelConfig, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.config = config

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return input_shape

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "config": dataclasses.asdict(self.config)}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return cls(**{**config, "config": ModelConfig(**config["config"])})

    def _named(self, name: str) -> dict[str, Any]:
        """The arguments of a part of this layer."""
        return {"name": name, "dtype": self.dtype_policy}

    def _build_parts(self, *parts: keras.layers.Layer | None, width: int | None = None) -> None:
        for part in parts:
            if part is not None and not part.built:
                part.build((None, None, width or self.config.width))

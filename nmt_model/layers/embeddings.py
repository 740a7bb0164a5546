"""From ids and positions to rows, and from rows to logits."""

from typing import Any

import keras
import keras_nlp
import numpy as np
from keras import ops

from nmt_model.config import ModelConfig
from nmt_model.layers.base import Shape, SpecLayer, serializable
from nmt_model.layers.layout import Tensor


@serializable
class TokenEmbedding(SpecLayer):
    """Shared by the source, the target and, if the spec ties it, the logits."""

    def __init__(self, config: ModelConfig, vocabulary_size: int, **kwargs: Any) -> None:
        super().__init__(config, **kwargs)
        self.vocabulary_size = vocabulary_size
        # Looked up in full precision, in which a frequent piece's many gradients are summed.
        self.tokens = keras_nlp.layers.ReversibleEmbedding(
            vocabulary_size,
            config.width,
            tie_weights=config.tied_output,
            embeddings_initializer=keras.initializers.RandomNormal(stddev=config.width**-0.5),
            reverse_dtype=self.compute_dtype,
            name="tokens",
            dtype=self.variable_dtype,
            autocast=False,
        )

    def build(self, input_shape: Shape) -> None:
        self._build_parts(self.tokens)
        self.position_table = _sine_table(self.config)
        self.bias = None
        if self.config.biases:
            self.bias = self.add_weight((self.vocabulary_size,), "zeros", name="bias")

    def call(self, ids: Tensor, positions: Tensor | None = None) -> Tensor:
        rows = self.tokens(ids)
        if self.config.scale_embeddings:
            rows *= self.config.width**0.5
        if self.position_table is not None:
            positions = ops.arange(ops.shape(ids)[-1]) if positions is None else positions
            rows += ops.take(ops.cast(self.position_table, rows.dtype), positions, axis=0)
        return ops.cast(rows, self.compute_dtype)

    def logits(self, rows: Tensor) -> Tensor:
        if self.config.scale_logits:
            rows *= self.config.width**-0.5
        logits = self.tokens(rows, reverse=True)
        return logits if self.bias is None else logits + ops.cast(self.bias, logits.dtype)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return (*input_shape, self.config.width)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "vocabulary_size": self.vocabulary_size}


def _sine_table(config: ModelConfig) -> np.ndarray | None:
    if config.positions == "relative":
        return None
    waves = keras_nlp.layers.SinePositionEncoding(dtype="float32")
    places = ops.zeros((1, config.max_output_length, config.width), "float32")
    table = ops.convert_to_numpy(waves(places))[0]
    return table if config.positions == "sine" else np.hstack([table[:, 0::2], table[:, 1::2]])


@serializable
class DistanceBias(SpecLayer):
    """T5's learned bias for attention. Far distances share buckets that widen logarithmically."""

    def __init__(self, config: ModelConfig, is_causal: bool, **kwargs: Any) -> None:
        super().__init__(config, **kwargs)
        self.is_causal = is_causal

    def build(self, input_shape: Shape) -> None:
        shape = (self.config.relative_buckets, self.config.heads)
        self.embeddings = self.add_weight(shape, "zeros", name="embeddings")

    def call(self, distances: Tensor) -> Tensor:
        """[T, S] as [H, T, S]."""
        longest = self.config.max_output_length
        buckets = ops.take(self._buckets(np.arange(-longest, longest + 1)), distances + longest)
        return ops.take(ops.transpose(self.embeddings), buckets, axis=1)

    def _buckets(self, distances: np.ndarray) -> np.ndarray:
        count = self.config.relative_buckets // (1 if self.is_causal else 2)
        span = np.maximum(-distances, 0) if self.is_causal else np.abs(distances)
        exact = count // 2
        # In float32, as in the models' own training, or a few distances change buckets.
        growth = np.log(np.maximum(span, 1).astype(np.float32) / np.float32(exact))
        share = growth / np.float32(np.log(self.config.relative_distance / exact))
        far = np.minimum(exact + (share * np.float32(count - exact)).astype(int), count - 1)
        ahead = 0 if self.is_causal else count * (distances > 0)
        return (ahead + np.where(span < exact, span, far)).astype(np.int32)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return (self.config.heads, *input_shape[:2])

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "is_causal": self.is_causal}

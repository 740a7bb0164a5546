"""The encoder-decoder Transformer as a Keras model."""

import dataclasses
import functools
from typing import Any

import keras
import keras_nlp
import numpy as np
from keras import ops

from nmt_model.config import ModelConfig
from nmt_model.layers.blocks import Block, Dropout, rms_norm
from nmt_model.layers.layout import Layout, Tensor


@keras.saving.register_keras_serializable(package="nmt_model")
class Transformer(keras.Model):
    """Maps (source ids, target ids so far), both [B, T] and padded with 0, to logits [B, T, V].

    Source rows end in `<eos>` and target rows start with `<bos>`.
    """

    def __init__(self, config: ModelConfig, vocabulary_size: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.config, self.vocabulary_size = config, vocabulary_size
        dtype = self.dtype_policy
        self.embedding = keras_nlp.layers.ReversibleEmbedding(
            vocabulary_size,
            config.width,
            embeddings_initializer=keras.initializers.RandomNormal(stddev=config.width**-0.5),
            name="embedding",
            dtype=dtype,
        )
        self.embedding.build(None)
        self.encoder = [
            Block(config, is_decoder=False, name=f"encoder_{number}", dtype=dtype)
            for number in range(config.encoder_layers)
        ]
        self.decoder = [
            Block(config, is_decoder=True, name=f"decoder_{number}", dtype=dtype)
            for number in range(config.decoder_layers)
        ]
        self.output_gain = self.add_weight(
            name="output_gain", shape=(config.width,), initializer="ones"
        )
        self.dropout = keras.layers.Dropout(config.dropout, dtype=dtype)
        waves = keras_nlp.layers.SinePositionEncoding(dtype="float32")
        places = ops.zeros((1, config.max_output_length, config.width), "float32")
        self.position_table = ops.convert_to_numpy(waves(places))[0]
        self.built = True

    def call(self, inputs: tuple[Tensor, Tensor], training: bool = False) -> Tensor:
        source, target = map(Layout, inputs)
        dropout = functools.partial(self.dropout, training=training)
        return target.to_grid(self.row_logits(source, target, dropout))

    def row_logits(self, source: Layout, target: Layout, dropout: Dropout) -> Tensor:
        """Logits [N, V] of the token that follows each of the target's rows."""
        memory = dropout(self._embed(source))
        for block in self.encoder:
            memory = block.transform(memory, source, dropout)
        memory = rms_norm(memory)
        rows = dropout(self._embed(target))
        for block in self.decoder:
            rows = block.transform(rows, target, dropout, (memory, source))
        rows = rms_norm(rows) * ops.cast(self.output_gain, rows.dtype)
        return self.embedding(rows, reverse=True)

    def _embed(self, layout: Layout) -> Tensor:
        # Cast last, so that a frequent piece's many gradients are summed in full precision.
        rows = ops.take(self.embedding.embeddings, layout.to_rows(layout.ids), axis=0)
        waves = ops.take(ops.cast(self.position_table, rows.dtype), layout.positions(), axis=0)
        return ops.cast(rows * self.config.width**0.5 + waves, self.compute_dtype)

    def named_weights(self) -> dict[str, np.ndarray]:
        """Float32 arrays by their place in the model, such as `decoder_0/cross/key`."""
        named = {
            "embedding": self.embedding.embeddings,
            "output_gain": self.output_gain,
            "positions": self.position_table,
        }
        for block in self.encoder + self.decoder:
            named |= {f"{block.name}/widen": block.widen, f"{block.name}/narrow": block.narrow}
            for attention in [block.own] + ([block.cross] if block in self.decoder else []):
                named |= {f"{block.name}/{attention.name}/{w.name}": w for w in attention.weights}
        return {name: np.asarray(weights, np.float32) for name, weights in named.items()}

    def get_config(self) -> dict[str, Any]:
        config = dataclasses.asdict(self.config)
        return {**super().get_config(), "config": config, "vocabulary_size": self.vocabulary_size}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "Transformer":
        return cls(**{**config, "config": ModelConfig(**config["config"])})

"""The encoder-decoder Transformer as a Keras model."""

from collections.abc import Mapping, Sequence
from typing import Any

import keras
import numpy as np
from keras import ops

from nmt_model.config import ModelConfig
from nmt_model.layers.base import Dropout, SpecLayer, serializable
from nmt_model.layers.embeddings import TokenEmbedding
from nmt_model.layers.layout import Layout, Tensor
from nmt_model.layers.stacks import LayerCache, Stack
from nmt_model.storage import format_1


@serializable
class Transformer(SpecLayer, keras.Model):
    """Maps (source ids, target ids so far), both [B, T] and padded with 0, to logits [B, T, V].

    Source rows end in `<eos>` and target rows start with `<bos>`. With `build=False` it has no
    weights until its first call, so that layers can be swapped first.
    """

    def __init__(
        self, config: ModelConfig, vocabulary_size: int, build: bool = True, **kwargs: Any
    ) -> None:
        super().__init__(config, **{"name": "transformer", **kwargs})
        self.vocabulary_size = vocabulary_size
        self.embedding = TokenEmbedding(config, vocabulary_size, **self._named("embedding"))
        self.encoder = Stack(config, is_decoder=False, **self._named("encoder"))
        self.decoder = Stack(config, is_decoder=True, **self._named("decoder"))
        self.dropout = keras.layers.Dropout(config.dropout, **self._named("dropout"))
        if build:
            self.build([(None, None)] * 2)

    def build(self, input_shape: Any) -> None:
        if not self.embedding.built:
            self.embedding.build((None, None))
        self._build_parts(self.encoder, self.decoder, self.dropout)

    def call(self, inputs: tuple[Tensor, Tensor], training: bool | None = None) -> Tensor:
        source, target = map(Layout, inputs)
        return self.embedding.logits(self.decode(target, source, self.encode(source)))

    def encode(self, source: Layout, dropout: Dropout | None = None) -> Tensor:
        return self.encoder(self._embed(source, dropout), layout=source, dropout=dropout)

    def decode(
        self,
        target: Layout,
        source: Layout,
        memory: Tensor | None = None,
        caches: Sequence[LayerCache] | None = None,
        dropout: Dropout | None = None,
    ) -> Tensor:
        """The rows that `embedding.logits` takes: of a whole target, or of one cached step."""
        rows = self._embed(target, dropout)
        return self.decoder(
            rows, memory, layout=target, source=source, caches=caches, dropout=dropout
        )

    def row_logits(self, source: Layout, target: Layout, dropout: Dropout | None = None) -> Tensor:
        """Logits [N, V] of the token that follows each of the target's rows."""
        rows = self.decode(target, source, self.encode(source, dropout), dropout=dropout)
        return self.embedding.logits(ops.reshape(rows, [-1, self.config.width]))

    def _embed(self, layout: Layout, dropout: Dropout | None) -> Tensor:
        return (dropout or self.dropout)(self.embedding(layout.tokens(), layout.positions()))

    def named_variables(self) -> dict[str, keras.Variable]:
        """By their place in the network, such as `decoder/layer_0/feed_forward/output/kernel`."""
        return {variable.path.removeprefix(f"{self.path}/"): variable for variable in self.weights}

    def named_weights(self) -> dict[str, np.ndarray]:
        return {
            name: np.asarray(variable.numpy(), np.float32)
            for name, variable in self.named_variables().items()
        }

    def set_named_weights(self, weights: Mapping[str, np.ndarray]) -> None:
        variables = self.named_variables()
        if odd := variables.keys() ^ weights.keys():
            raise ValueError(f"the weights do not match the network at {min(odd)}")
        for name, variable in variables.items():
            variable.assign(weights[name])

    def load_own_variables(self, store: Any) -> None:
        """Keras comes here first, so this is where a file of format 1 is brought up to date."""
        if hasattr(store, "h5_file") and format_1.holds_weights(store.h5_file):
            with store.h5_file as old:
                store.h5_file = format_1.upgraded(old, self)
        else:
            super().load_own_variables(store)

    def compute_output_shape(self, input_shape: Any) -> Any:
        return (*input_shape[1], self.vocabulary_size)

    def summary(self, *arguments: Any, expand_nested: bool = True, **options: Any) -> None:
        super().summary(*arguments, expand_nested=expand_nested, **options)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "vocabulary_size": self.vocabulary_size}

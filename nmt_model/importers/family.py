"""What an importer tells of a checkpoint. It maps names and computes nothing."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import ClassVar, NamedTuple

import numpy as np

from nmt_model.config import ModelConfig
from nmt_model.errors import ModelError
from nmt_model.importers.checkpoint import Checkpoint
from nmt_model.tokenization.unigram import UnigramVocabulary

# Longer sources are cut into parts. A translation may be twice as long, and both families were
# trained on at most 512 positions.
MAX_LENGTH = 256

_ACTIVATIONS = {
    "relu": "relu",
    "swish": "swish",
    "silu": "swish",
    "gelu": "gelu",
    "gelu_new": "gelu_tanh",
    "gelu_pytorch_tanh": "gelu_tanh",
}


class Direction(NamedTuple):
    source: str
    target: str
    prefix: str = ""  # stands before each source sentence


class Family(ABC):
    NAME: ClassVar[str]
    # Arrays that are no weights of the network, as a pattern for their names.
    UNUSED: ClassVar[str]

    def __init__(self, checkpoint: Checkpoint) -> None:
        self.checkpoint = checkpoint

    @abstractmethod
    def direction(self, source: str | None, target: str | None) -> Direction:
        """The pair that the user's languages pick, which may be left out if there is no choice."""

    @abstractmethod
    def spec(self, has_own_output: bool) -> ModelConfig:
        """`has_own_output` says whether the logits' weights differ from the embedding."""

    @abstractmethod
    def vocabulary(self) -> tuple[UnigramVocabulary, np.ndarray]:
        """See `pieces.arrange`."""

    @abstractmethod
    def names(self, spec: ModelConfig) -> Iterator[tuple[str, str]]:
        """Our name and the checkpoint's for each weight of the encoder and the decoder."""

    def activation(self, name: str) -> str:
        if name not in _ACTIVATIONS:
            raise self.unsupported(f"the activation {name!r}")
        return _ACTIVATIONS[name]

    def unsupported(self, what: str) -> ModelError:
        return ModelError(
            f"{self.checkpoint.name} is a {self.NAME} model with {what}, which cannot be imported"
        )


def layers(spec: ModelConfig) -> Iterator[tuple[str, int]]:
    """Each layer's stack and number."""
    yield from (("encoder", number) for number in range(spec.encoder_layers))
    yield from (("decoder", number) for number in range(spec.decoder_layers))


def attention_parts(sublayer: str) -> tuple[str, ...]:
    """Our names for the query, key, value and output."""
    keys = "memory" if sublayer == "cross_attention" else "input"
    return "input/query", f"{keys}/key", f"{keys}/value", "output"

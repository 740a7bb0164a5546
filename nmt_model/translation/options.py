"""The choices that are fixed when a model is exported."""

from dataclasses import dataclass, field
from typing import Literal

from nmt_model.config import Checked
from nmt_model.errors import ConfigError, ModelError
from nmt_model.runtime.process import has_int8_instructions, has_text_ops
from nmt_model.translation.contract import BeamConfig


@dataclass(frozen=True)
class EngineOptions(Checked):
    beam: BeamConfig = field(default_factory=BeamConfig)
    # Core TensorFlow ops only. Without tensorflow-text there are no others.
    portable: bool = False
    # No shortlist and no pruning.
    exact: bool = False
    # int8 covers every product, and bfloat16 the encoder's. Each needs a CPU that has it.
    precision: Literal["float32", "bfloat16", "int8"] = "float32"
    glossary: dict[str, str] = field(default_factory=dict)
    # The name of a tag that the model has learned, such as "formal"; None takes its default.
    formality: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "portable", self.portable or not has_text_ops())
        if self.exact and self.precision != "float32":
            raise ConfigError(f"an exact bundle computes in float32, not {self.precision}")
        if self.portable and self.precision == "int8":
            raise ConfigError("int8 needs oneDNN, which a portable bundle cannot count on")
        for term, target in self.glossary.items():
            if not target:
                raise ConfigError(f"the glossary term {term!r} has an empty target")


def require_instructions(precision: str) -> None:
    """Without them, oneDNN's int8 product is hundreds of times slower than float32."""
    if precision == "int8" and not has_int8_instructions():
        raise ModelError(
            "int8 needs an x86-64 CPU with VNNI, which this machine lacks or ONEDNN_MAX_CPU_ISA "
            "rules out; use precision float32"
        )

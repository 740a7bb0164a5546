"""Settings, their presets, and the TOML file that overrides them."""

import dataclasses
import math
import tomllib
import types
import typing
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from nmt_model.errors import ConfigError


def _has_type(value: object, kind: Any) -> bool:
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin is Literal:
        return value in arguments
    if origin in (types.UnionType, typing.Union):
        return any(_has_type(value, option) for option in arguments)
    if origin is dict:
        return isinstance(value, dict) and all(_has_type(v, arguments[1]) for v in value.values())
    if kind is float:
        return isinstance(value, int | float) and type(value) is not bool and math.isfinite(value)
    return type(value) is kind


def bounded(default: Any, low: float, high: float = math.inf) -> Any:
    """A dataclass field whose value must lie in [low, high], unless it is None."""
    return field(default=default, metadata={"range": (low, high)})


@dataclass(frozen=True)
class Checked:
    """Settings that refuse a wrong type or range before any work starts."""

    def __post_init__(self) -> None:
        for spec in dataclasses.fields(self):
            value = getattr(self, spec.name)
            if not _has_type(value, spec.type):
                kind = spec.type.__name__ if isinstance(spec.type, type) else str(spec.type)
                kind = kind.replace("typing.Literal", "one of ")
                raise ConfigError(f"{spec.name} must be {kind}, got {value!r}")
            if "range" in spec.metadata and value is not None:
                low, high = spec.metadata["range"]
                if not low <= value <= high:
                    limit = f"at least {low}" if high == math.inf else f"from {low} to {high}"
                    raise ConfigError(f"{spec.name} must be {limit}, got {value}")


@dataclass(frozen=True)
class ModelConfig(Checked):
    """The spec of a network: all that varies between ours and imported ones."""

    width: int = bounded(256, 8)
    feed_forward: int = bounded(1024, 8)
    heads: int = bounded(4, 1)
    encoder_layers: int = bounded(4, 1)
    decoder_layers: int = bounded(2, 1)
    # The decoder's self-attention shares `key_heads` keys and values, which keeps its cache small.
    multi_query: bool = True
    norm: Literal["pre", "post"] = "pre"
    dropout: float = bounded(0.1, 0, 0.9)
    max_length: int = bounded(128, 32, 1024)
    key_heads: int = bounded(1, 1)
    head_size: int | None = bounded(None, 1)  # None divides the width among the heads
    norm_kind: Literal["rms", "layer"] = "rms"
    norm_gain: bool = False  # the decoder's final norm always has one
    norm_epsilon: float = bounded(1e-6, 0, 1e-2)
    final_norm: bool = True
    biases: bool = False  # in dense layers, layer norms and the logits
    activation: Literal["relu", "swish", "gelu", "gelu_tanh"] = "relu"
    gated: bool = False
    # Sines alternate with cosines, or fill the first half; or attention is biased by distance.
    positions: Literal["sine", "sine_halves", "relative"] = "sine"
    relative_buckets: int = bounded(32, 4)
    relative_distance: int = bounded(128, 4)
    scale_embeddings: bool = True  # by the root of the width
    scale_queries: bool = True  # by the inverse root of the head size
    scale_logits: bool = False  # by the inverse root of the width
    tied_output: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.head_size is None and self.width % self.heads:
            raise ConfigError(f"width {self.width} is not a multiple of heads {self.heads}")
        if self.heads % self.key_heads:
            raise ConfigError(f"heads {self.heads} is not a multiple of key_heads {self.key_heads}")

    @property
    def head_width(self) -> int:
        return self.head_size or self.width // self.heads

    @property
    def decoder_key_heads(self) -> int:
        return self.key_heads if self.multi_query else self.heads

    @property
    def max_output_length(self) -> int:
        """A translation may be longer than the longest source."""
        return 2 * self.max_length


@dataclass(frozen=True)
class DataConfig(Checked):
    vocabulary_size: int = bounded(8000, 400, 64000)
    lowercase: bool = False
    dev_size: int = bounded(1000, 1)
    test_size: int = bounded(1000, 0)
    max_length_ratio: float = bounded(3.0, 1)
    weights: dict[str, float] = field(default_factory=dict)
    keep_copies: bool = False
    default_tag: str | None = None
    seed: int = bounded(0, 0, 2**31 - 1)

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, weight in self.weights.items():
            if not 0 < weight <= 1000:
                raise ConfigError(f"the weight of {name} must be above 0 and at most 1000")


@dataclass(frozen=True)
class TrainConfig(Checked):
    # The run ends at the first of these that is set and reached.
    epochs: float | None = bounded(None, 0.001)
    steps: int | None = bounded(None, 1)
    minutes: float | None = bounded(None, 0.001)
    batch_tokens: int = bounded(4096, 64)
    batch_pairs: int | None = bounded(None, 2)
    optimizer: Literal["muon", "adamw"] = "muon"
    learning_rate: float = bounded(3e-3, 0)
    warmup_steps: int = bounded(200, 1)
    weight_decay: float = bounded(0.1, 0)
    label_smoothing: float = bounded(0.1, 0, 0.9)
    augmentation: float = bounded(0.25, 0, 1)
    subword_dropout: float = bounded(0.0, 0, 0.5)
    reversed_pairs: float = bounded(0.0, 0, 0.5)
    consistency: float = bounded(0.0, 0)
    teacher_share: float = bounded(0.8, 0, 1)
    average_steps: int = bounded(300, 1)
    evaluations: int = bounded(12, 1)
    patience: int = bounded(5, 1)
    checkpoint_seconds: float = bounded(120, 0)
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    stored_precision: Literal["float32", "float16"] = "float32"
    seed: int = bounded(0, 0, 2**31 - 1)


@dataclass(frozen=True)
class Settings:
    model: ModelConfig = field(default_factory=ModelConfig)
    data: DataConfig = field(default_factory=DataConfig)
    train: TrainConfig = field(default_factory=TrainConfig)

    def override(self, changes: Mapping[str, Any]) -> "Settings":
        """These settings with `{section: {key: value}}` applied."""
        sections = {}
        for name, values in changes.items():
            _require_field(self, name, "section")
            if not isinstance(values, Mapping):
                raise ConfigError(f"{name} must be a section, written [{name}]")
            for key in values:
                _require_field(getattr(self, name), key, f"[{name}] key")
            sections[name] = dataclasses.replace(getattr(self, name), **values)
        return dataclasses.replace(self, **sections)

    def override_from(self, path: str | Path) -> "Settings":
        try:
            return self.override(tomllib.loads(Path(path).read_text(encoding="utf-8-sig")))
        except (ConfigError, ValueError) as error:
            raise ConfigError(f"{path}: {error}") from error


def _require_field(settings: Any, name: str, what: str) -> None:
    names = [spec.name for spec in dataclasses.fields(settings)]
    if name not in names:
        raise ConfigError(f"unknown {what} {name!r}; choose from {', '.join(names)}")


def differences(old: Mapping[str, Any], new: Mapping[str, Any], prefix: str = "") -> list[str]:
    """A phrase for each value that differs between two nested dictionaries."""
    found = []
    for key in {**old, **new}:
        before, after = old.get(key), new.get(key)
        if isinstance(before, Mapping) and isinstance(after, Mapping):
            found += differences(before, after, f"{prefix}{key}.")
        elif before != after:
            found.append(f"{prefix}{key} was {before} and is now {after}")
    return found


def fine_tuning(model: ModelConfig) -> Settings:
    """Small, gentle steps, so that a model adapts without forgetting."""
    return Settings(
        model, train=TrainConfig(batch_tokens=2048, learning_rate=3e-4, warmup_steps=20)
    )


PRESETS = {
    "tiny": Settings(
        ModelConfig(width=64, feed_forward=256, heads=2, encoder_layers=2, decoder_layers=1),
        DataConfig(vocabulary_size=2000),
        TrainConfig(batch_tokens=1024, learning_rate=1e-2, warmup_steps=50, average_steps=50),
    ),
    "small": Settings(),
    "tutorial": Settings(
        ModelConfig(
            width=512,
            heads=8,
            encoder_layers=6,
            decoder_layers=6,
            multi_query=False,
            norm="post",
            max_length=96,
        ),
        DataConfig(vocabulary_size=16000, lowercase=True),
        TrainConfig(batch_pairs=128, optimizer="adamw", learning_rate=7e-4, warmup_steps=4000),
    ),
}

"""The optimizer, its schedule, and the precision to compute in."""

from pathlib import Path
from typing import Any

import keras
import tensorflow as tf
from keras import ops

from nmt_model.config import TrainConfig
from nmt_model.layers.layout import Tensor

_MAX_WARMUP_SHARE = 0.1


class FastMuon(keras.optimizers.Muon):
    """Orthogonalises in the model's own precision, which halves the cost under bfloat16."""

    def __init__(self, compute_dtype: str, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._compute_dtype = compute_dtype

    def zeropower_via_newtonschulz5(self, x: Tensor, steps: int) -> Tensor:
        is_tall = x.shape[0] > x.shape[1]
        unit = ops.cast(x / (ops.sqrt(ops.sum(x * x)) + 1e-7), self._compute_dtype)
        for _ in range(steps):
            gram = tf.matmul(unit, unit, transpose_a=is_tall, transpose_b=not is_tall)
            mix = self.muon_b * gram + self.muon_c * tf.matmul(gram, gram)
            unit = self.muon_a * unit + (tf.matmul(unit, mix) if is_tall else tf.matmul(mix, unit))
        return ops.cast(unit, x.dtype)


def make_optimizer(config: TrainConfig, compute_dtype: str) -> keras.optimizers.Optimizer:
    shared = {"weight_decay": config.weight_decay, "epsilon": 1e-9}
    if config.optimizer == "adamw":
        return keras.optimizers.AdamW(beta_2=0.98, **shared)
    return FastMuon(
        compute_dtype, adam_beta_2=0.98, adam_weight_decay=config.weight_decay / 4, **shared
    )


def learning_rate(config: TrainConfig, step: int, progress: float) -> float:
    """A linear rise, then a linear fall that reaches zero when the budget ends."""
    warmth = max((step + 1) / config.warmup_steps, progress / _MAX_WARMUP_SHARE)
    return config.learning_rate * min(warmth, 1) * max(1 - progress, 0)


def has_fast_bfloat16() -> bool:
    if gpus := tf.config.list_physical_devices("GPU"):
        details = tf.config.experimental.get_device_details(gpus[0])
        return details.get("compute_capability", (0, 0)) >= (8, 0)
    cpu = Path("/proc/cpuinfo")
    return cpu.exists() and any(flag in cpu.read_text() for flag in ("avx512_bf16", "amx_bf16"))


def dtype_policy(config: TrainConfig) -> str:
    is_mixed = has_fast_bfloat16() if config.precision == "auto" else config.precision == "bfloat16"
    return "mixed_bfloat16" if is_mixed else "float32"

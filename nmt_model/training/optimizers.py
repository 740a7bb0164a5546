"""The optimizer and its schedule."""

from typing import Any

import keras
from keras import ops

from nmt_model.config import TrainConfig
from nmt_model.layers.layout import Tensor

MAX_GRADIENT_NORM = 1.0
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
            gram = ops.transpose(unit) @ unit if is_tall else unit @ ops.transpose(unit)
            mix = self.muon_b * gram + self.muon_c * (gram @ gram)
            unit = self.muon_a * unit + (unit @ mix if is_tall else mix @ unit)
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

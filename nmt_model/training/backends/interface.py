"""What the trainer asks of a backend."""

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import keras
import numpy as np

from nmt_model.config import TrainConfig
from nmt_model.data.packing import Arrange, Batch
from nmt_model.data.prepared import PreparedData
from nmt_model.layers.layout import Tensor
from nmt_model.layers.transformer import Transformer
from nmt_model.model import Model
from nmt_model.training.optimizers import make_optimizer

MAX_DEV_PAIRS = 3000


class StepResult(NamedTuple):
    loss: float  # a token's mean
    signals: list[float]  # each signal's sum over the replicas


class DevResult(NamedTuple):
    loss: float  # a token's mean
    translations: Sequence[str]  # by greedy search
    references: Sequence[str]


def blend(average: list[Tensor], weights: list[Tensor], share: float) -> list[Tensor]:
    return [old + share * (new - old) for old, new in zip(average, weights, strict=True)]


class Stepper(ABC):
    """Updates a network's variables, and keeps a running average of them."""

    def __init__(
        self, network: Transformer, config: TrainConfig, teacher: Transformer | None
    ) -> None:
        self.network, self._config, self._teacher = network, config, teacher
        self.optimizer: keras.optimizers.Optimizer = make_optimizer(config, network.compute_dtype)
        self.optimizer.build(network.trainable_variables)
        self.average: list[Tensor] = [np.array(weights) for weights in network.get_weights()]

    @abstractmethod
    def __call__(
        self, batches: list[Batch], step: int, rate: float, signals: Sequence[float] = ()
    ) -> StepResult:
        """Every worker passes the same batches. `signals` lets them agree on when to stop."""

    def update_average(self, share: float) -> None:
        self.average = blend(self.average, self.network.get_weights(), share)


class Backend(ABC):
    """The defaults suit one device."""

    is_chief = True
    parts = 2  # batches in a step

    @property
    @abstractmethod
    def arrange(self) -> Arrange:
        """The kind of batch that it runs fastest."""

    @abstractmethod
    def has_fast_bfloat16(self) -> bool: ...

    @abstractmethod
    def stepper(
        self, network: Transformer, config: TrainConfig, teacher: Transformer | None = None
    ) -> Stepper: ...

    @abstractmethod
    def dev_run(self, model: Model, data: PreparedData) -> Callable[[], DevResult] | None:
        """Runs the dev set through the weights that the model has at each call, if it can."""

    def scope(self) -> contextlib.AbstractContextManager[Any]:
        """In which networks and steppers are made."""
        return contextlib.nullcontext()

    def any_worker(self, flag: bool) -> bool:
        """Wait for every worker, and say whether one of them raised its flag."""
        return flag

    def log_scalars(self, folder: Path, step: int, scalars: dict[str, float]) -> None:  # noqa: B027
        """For TensorBoard, if it can write them."""

    def dtype_policy(self, config: TrainConfig) -> str:
        is_auto = config.precision == "auto"
        is_mixed = self.has_fast_bfloat16() if is_auto else config.precision == "bfloat16"
        return "mixed_bfloat16" if is_mixed else "float32"

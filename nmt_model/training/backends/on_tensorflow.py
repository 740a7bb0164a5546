"""Steps run by TensorFlow, on one device or many."""

import contextlib
import importlib.util
import itertools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import tensorflow as tf

from nmt_model.config import TrainConfig
from nmt_model.data.batches import decoder_inputs
from nmt_model.data.packing import Batch, in_buckets
from nmt_model.data.prepared import PreparedData
from nmt_model.layers.base import Dropout
from nmt_model.layers.layout import PackedLayout
from nmt_model.layers.transformer import Transformer
from nmt_model.model import Model
from nmt_model.runtime.file_errors import as_os_errors
from nmt_model.training import devices
from nmt_model.training.backends.interface import (
    MAX_DEV_PAIRS,
    Backend,
    DevResult,
    Stepper,
    StepResult,
)
from nmt_model.training.loss import summed_loss
from nmt_model.training.optimizers import MAX_GRADIENT_NORM
from nmt_model.translation.engine import Engine
from nmt_model.translation.options import EngineOptions

_NOISE_STRIDE = 1009  # a prime, so that the masks of two layers never line up
_NOISE_SITES = 256


class _Inputs(NamedTuple):
    source: tf.Tensor  # [B, S] int32, ending in <eos>
    target: tf.Tensor  # [B, T] int32, starting with <bos>
    labels: tf.Tensor  # [B, T] int32, ending in <eos>


def _seeded_dropout(model: Transformer, batch: _Inputs, seed: tf.Tensor) -> Dropout:
    """Dropout with no state to save. Random numbers are slow, so all layers share one draw."""
    rate = model.config.dropout
    if not rate:
        return lambda rows: rows
    size = tf.maximum(tf.size(batch.source), tf.size(batch.target)) * model.config.width
    is_kept = tf.random.stateless_uniform([size + _NOISE_SITES * _NOISE_STRIDE], seed) >= rate
    noise = tf.cast(is_kept, model.compute_dtype) * (1 / (1 - rate))
    sites = itertools.count()

    def dropout(rows: tf.Tensor) -> tf.Tensor:
        mask = tf.slice(noise, [next(sites) % _NOISE_SITES * _NOISE_STRIDE], [tf.size(rows)])
        return rows * tf.reshape(mask, tf.shape(rows))

    return dropout


class TensorFlowStepper(Stepper):
    def __init__(
        self,
        network: Transformer,
        config: TrainConfig,
        teacher: Transformer | None,
        strategy: tf.distribute.Strategy,
        parts: int,
    ) -> None:
        super().__init__(network, config, teacher)
        self._strategy, self._parts = strategy, parts
        inputs = _Inputs(*[tf.TensorSpec([None, None], tf.int32)] * 3)
        scalar, vector = tf.TensorSpec([], tf.int32), tf.TensorSpec([None])
        self._update = tf.function(
            self._distributed_update,
            input_signature=[[inputs] * self._parts, scalar, vector],
            autograph=False,
        )

    def __call__(
        self, batches: list[Batch], step: int, rate: float, signals: Sequence[float] = ()
    ) -> StepResult:
        self.optimizer.learning_rate.assign(rate)
        inputs = [_Inputs(source, decoder_inputs(labels), labels) for source, labels in batches]
        loss, summed = self._update(inputs, step, tf.constant(signals, tf.float32))
        return StepResult(float(loss), summed.numpy().tolist())

    def _distributed_update(
        self, batches: list[_Inputs], step: tf.Tensor, signals: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor]:
        tokens = tf.add_n([tf.math.count_nonzero(b.labels, dtype=tf.float32) for b in batches])
        numbered = [(batch, step * self._parts + part) for part, batch in enumerate(batches)]
        replicas = self._strategy.num_replicas_in_sync
        shares = self._strategy.experimental_distribute_values_from_function(
            lambda context: numbered[context.replica_id_in_sync_group :: replicas]
        )
        results = self._strategy.run(self._replica_update, (shares, tokens, signals))
        loss, signals = (self._strategy.reduce("SUM", value, axis=None) for value in results)
        return loss, signals

    def _replica_update(
        self, share: list[tuple[_Inputs, tf.Tensor]], tokens: tf.Tensor, signals: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor]:
        variables = self.network.trainable_variables
        losses, gradients = [], []
        for batch, number in share:
            dropout = _seeded_dropout(self.network, batch, tf.stack([self._config.seed, number]))
            with tf.GradientTape() as tape:
                source, target = PackedLayout(batch.source), PackedLayout(batch.target)
                loss = summed_loss(
                    self.network, source, target, batch.labels, dropout, self._config, self._teacher
                )
                loss /= tokens
            losses.append(loss)
            # Dense, because sparse gradients break under several replicas.
            dense = [tf.convert_to_tensor(g) for g in tape.gradient(loss, variables)]
            # Batch by batch, so that the update does not depend on how batches share devices.
            gradients.append(tf.clip_by_global_norm(dense, MAX_GRADIENT_NORM)[0])
        self.optimizer.apply([tf.add_n(parts) for parts in zip(*gradients, strict=True)], variables)
        return tf.add_n(losses), tf.identity(signals)


class TensorFlowBackend(Backend):
    arrange = staticmethod(in_buckets)

    def __init__(self, strategy: tf.distribute.Strategy | None = None) -> None:
        self._strategy = strategy or devices.choose_strategy()
        self.is_chief = bool(self._strategy.extended.should_checkpoint)
        # Even one device runs two batches side by side: that beats splitting each op over cores.
        self.parts = max(2, self._strategy.num_replicas_in_sync)

    def has_fast_bfloat16(self) -> bool:
        return devices.has_fast_bfloat16()

    def scope(self) -> contextlib.AbstractContextManager[Any]:
        return self._strategy.scope()

    def any_worker(self, flag: bool) -> bool:
        flags = self._strategy.run(lambda: tf.constant(float(flag)))
        return bool(self._strategy.reduce("SUM", flags, axis=None) > 0)

    def stepper(
        self, network: Transformer, config: TrainConfig, teacher: Transformer | None = None
    ) -> Stepper:
        return TensorFlowStepper(network, config, teacher, self._strategy, self.parts)

    def dev_run(self, model: Model, data: PreparedData) -> Callable[[], DevResult]:
        """Through the graph that gets exported."""
        pairs = data.dev_pairs()
        sources, references = zip(*pairs[:: len(pairs) // MAX_DEV_PAIRS + 1], strict=True)
        engine = Engine(model, EngineOptions())
        greedy, score = (tf.function(run, autograph=False) for run in (engine.greedy, engine.score))

        def dev_run() -> DevResult:
            engine.use_weights_of(model)
            translations = greedy(tf.constant(sources))["translation"].numpy()
            scored = score(tf.constant(sources), tf.constant(references))
            tokens = max(scored["tokens"].numpy().sum(), 1)
            loss = -scored["log_probability"].numpy().sum() / tokens
            return DevResult(float(loss), [text.decode() for text in translations], references)

        return dev_run

    @as_os_errors()
    def log_scalars(self, folder: Path, step: int, scalars: dict[str, float]) -> None:
        if importlib.util.find_spec("tensorboard"):
            writer = tf.summary.create_file_writer(str(folder))
            with writer.as_default(step=step):
                for name, value in scalars.items():
                    tf.summary.scalar(name, value)
            writer.close()

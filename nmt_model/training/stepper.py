"""One update of the weights, on one device or many."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import keras
import tensorflow as tf

from nmt_model.config import Settings
from nmt_model.data.batches import Batch
from nmt_model.layers.base import Dropout
from nmt_model.layers.layout import PackedLayout
from nmt_model.layers.transformer import Transformer
from nmt_model.training.loss import summed_loss
from nmt_model.training.optimizers import MAX_GRADIENT_NORM, make_optimizer

BATCH_SPEC = Batch(*[tf.TensorSpec([None, None], tf.int32)] * 3)
_NOISE_STRIDE = 1009  # a prime, so that the masks of two layers never line up
_NOISE_SITES = 256


class StepResult(NamedTuple):
    loss: float  # a token's mean
    tokens: int
    signals: list[float]  # each signal's sum over the replicas


def parts_per_step(strategy: tf.distribute.Strategy) -> int:
    """Even one device runs two batches side by side: that beats splitting each op over cores."""
    return max(2, strategy.num_replicas_in_sync)


def _seeded_dropout(model: Transformer, batch: Batch, seed: tf.Tensor) -> Dropout:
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


class Stepper:
    """Build it, and its model, in the strategy's scope."""

    def __init__(
        self,
        model: Transformer,
        settings: Settings,
        strategy: tf.distribute.Strategy,
        teacher: Transformer | None = None,
    ) -> None:
        self.model, self._teacher = model, teacher
        self.optimizer: keras.optimizers.Optimizer = make_optimizer(
            settings.train, model.compute_dtype
        )
        self.optimizer.build(model.trainable_variables)
        self._config = settings.train
        self._strategy = strategy
        self._parts = parts_per_step(strategy)
        scalar, vector = tf.TensorSpec([], tf.int32), tf.TensorSpec([None])
        self._update = tf.function(
            self._distributed_update,
            input_signature=[[BATCH_SPEC] * self._parts, scalar, vector],
            autograph=False,
        )

    def __call__(
        self, batches: list[Batch], step: int, rate: float, signals: Sequence[float] = ()
    ) -> StepResult:
        """Every worker passes the same batches. `signals` lets them agree on when to stop."""
        self.optimizer.learning_rate.assign(rate)
        loss, tokens, summed = self._update(batches, step, tf.constant(signals, tf.float32))
        return StepResult(float(loss), int(tokens), summed.numpy().tolist())

    def _distributed_update(
        self, batches: list[Batch], step: tf.Tensor, signals: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        tokens = tf.add_n([tf.math.count_nonzero(b.labels, dtype=tf.float32) for b in batches])
        numbered = [(batch, step * self._parts + part) for part, batch in enumerate(batches)]
        replicas = self._strategy.num_replicas_in_sync
        shares = self._strategy.experimental_distribute_values_from_function(
            lambda context: numbered[context.replica_id_in_sync_group :: replicas]
        )
        results = self._strategy.run(self._replica_update, (shares, tokens, signals))
        loss, signals = (self._strategy.reduce("SUM", value, axis=None) for value in results)
        return loss, tokens, signals

    def _replica_update(
        self, share: list[tuple[Batch, tf.Tensor]], tokens: tf.Tensor, signals: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor]:
        variables = self.model.trainable_variables
        losses, gradients = [], []
        for batch, number in share:
            dropout = _seeded_dropout(self.model, batch, tf.stack([self._config.seed, number]))
            with tf.GradientTape() as tape:
                source, target = (
                    PackedLayout(batch.source),
                    PackedLayout(batch.target),
                )
                loss = summed_loss(
                    self.model, source, target, batch.labels, dropout, self._config, self._teacher
                )
                loss /= tokens
            losses.append(loss)
            # Dense, because sparse gradients break under several replicas.
            dense = [tf.convert_to_tensor(g) for g in tape.gradient(loss, variables)]
            # Batch by batch, so that the update does not depend on how batches share devices.
            gradients.append(tf.clip_by_global_norm(dense, MAX_GRADIENT_NORM)[0])
        self.optimizer.apply([tf.add_n(parts) for parts in zip(*gradients, strict=True)], variables)
        return tf.add_n(losses), tf.identity(signals)

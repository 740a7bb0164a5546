"""Steps compiled by JAX for one device. Nothing here needs TensorFlow."""

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Self

import jax
import keras
import numpy as np
from jax import numpy as jnp

from nmt_model.config import TrainConfig
from nmt_model.data.packing import Batch, in_shared_rows
from nmt_model.data.prepared import PreparedData
from nmt_model.data.records import end_to_end
from nmt_model.layers.base import Dropout
from nmt_model.layers.layout import HIDDEN, Layout
from nmt_model.layers.transformer import Transformer
from nmt_model.model import Model
from nmt_model.tokenization import bpe
from nmt_model.tokenization.vocabulary import BOS, EOS, PAD
from nmt_model.training.backends.interface import (
    MAX_DEV_PAIRS,
    Backend,
    DevResult,
    Stepper,
    StepResult,
    blend,
)
from nmt_model.training.loss import summed_loss, token_losses
from nmt_model.training.optimizers import MAX_GRADIENT_NORM

Values = list[jax.Array]

_DEV_TOKENS = 32_768


class SharedRows(Layout):
    """Each row holds sentences end to end, and none sees another. `ends` marks their last ids."""

    def __init__(self, ids: jax.Array, ends: jax.Array) -> None:
        super().__init__(ids)
        self._sentence = jnp.cumsum(ends, axis=1) - ends

    def positions(self) -> jax.Array:
        is_same = self._sentence[:, :, None] == self._sentence[:, None, :]
        return jnp.sum(jnp.tril(is_same, -1), axis=2)

    def bias_towards(self, keys: Self) -> jax.Array:
        is_other = self._sentence[:, None, :, None] != keys._sentence[:, None, None, :]
        # Padding may have no keys of its own, and a softmax over hidden ones overflows in bfloat16.
        return (is_other & ~is_other.all(axis=3, keepdims=True)).astype("float32") * HIDDEN

    def causal_bias(self) -> jax.Array:
        return self.bias_towards(self) + super().causal_bias()


def _target_layout(labels: jax.Array) -> SharedRows:
    """The decoder reads the labels one place later, with `<bos>` where a sentence starts."""
    earlier = jnp.pad(labels[:, :-1], [(0, 0), (1, 0)], constant_values=EOS)
    return SharedRows(jnp.where(earlier == EOS, BOS, earlier), labels == EOS)


def _seeded_dropout(rate: float, key: jax.Array) -> Dropout:
    sites = itertools.count()
    return lambda rows: keras.random.dropout(rows, rate, seed=jax.random.fold_in(key, next(sites)))


def _values(variables: Sequence[keras.Variable]) -> Values:
    return [variable.value for variable in variables]


def _grid(rows: Sequence[np.ndarray], height: int, width: int) -> np.ndarray:
    grid = np.zeros((height, width), np.int32)
    for row, ids in zip(grid, rows, strict=False):
        row[: len(ids)] = ids
    return grid


class JaxStepper(Stepper):
    def __init__(
        self, network: Transformer, config: TrainConfig, teacher: Transformer | None
    ) -> None:
        super().__init__(network, config, teacher)
        self._fixed = teacher.weights if teacher else []
        self._update = jax.jit(self._pure_update, donate_argnums=(0, 1))
        self._blend = jax.jit(blend)
        self._height, self._last_loss = 0, None

    def __call__(
        self, batches: list[Batch], step: int, rate: float, signals: Sequence[float] = ()
    ) -> StepResult:
        """Gives the loss of the step before, so that the device never waits for the host."""
        self._height = max(self._height, sum(len(batch.source) for batch in batches))
        source, labels = (
            _grid([*itertools.chain(*side)], self._height, self.network.config.max_length)
            for side in zip(*batches, strict=True)
        )
        self.optimizer.learning_rate.assign(np.float32(rate))
        groups = (self.network.weights, self.optimizer.variables)
        weights, state, loss = self._update(
            *map(_values, groups), _values(self._fixed), source, labels, step
        )
        for variable, value in zip(itertools.chain(*groups), weights + state, strict=True):
            variable.assign(value)
        known, self._last_loss = loss if self._last_loss is None else self._last_loss, loss
        return StepResult(float(known), list(signals))

    def update_average(self, share: float) -> None:
        self.average = self._blend(self.average, _values(self.network.weights), float(share))

    def _pure_update(
        self,
        weights: Values,
        state: Values,
        fixed: Values,
        source: jax.Array,
        labels: jax.Array,
        step: int,
    ) -> tuple[Values, Values, jax.Array]:
        network, config = self.network, self._config
        key = jax.random.fold_in(jax.random.PRNGKey(config.seed), step)
        layouts = SharedRows(source, source == EOS), _target_layout(labels)

        def mean_loss(weights: Values) -> jax.Array:
            mapping = zip(network.weights + self._fixed, weights + fixed, strict=True)
            with keras.StatelessScope(list(mapping)):
                dropout = _seeded_dropout(network.config.dropout, key)
                loss = summed_loss(network, *layouts, labels, dropout, config, self._teacher)
            return loss / jnp.count_nonzero(labels)

        loss, gradients = jax.value_and_grad(mean_loss)(weights)
        norm = jnp.sqrt(sum(jnp.sum(gradient**2) for gradient in gradients))
        gradients = [g * jnp.minimum(1, MAX_GRADIENT_NORM / norm) for g in gradients]
        weights, state = self.optimizer.stateless_apply(state, gradients, weights)
        return weights, state, loss


def _greedy_and_loss(
    network: Transformer, weights: Values, sources: jax.Array, labels: jax.Array
) -> tuple[jax.Array, jax.Array]:
    """A cache would change shape at each step, so each step decodes the whole target."""
    with keras.StatelessScope(list(zip(network.weights, weights, strict=True))):
        source = SharedRows(sources, sources == EOS)
        memory = network.encode(source)
        caps = jnp.minimum(2 * jnp.count_nonzero(sources, axis=1) + 10, labels.shape[1])

        def rows(ids: jax.Array) -> jax.Array:
            return network.decode(_target_layout(ids), source, memory)

        def step(state: tuple[jax.Array, ...]) -> tuple[jax.Array, ...]:
            place, found, is_live = state
            best = network.embedding.logits(rows(found)[:, place]).argmax(axis=1)
            found = found.at[:, place].set(jnp.where(is_live, best, PAD))
            return place + 1, found, is_live & (best != EOS) & (place + 1 < caps)

        start = (jnp.int32(0), jnp.zeros_like(labels), sources[:, 0] != PAD)
        _, found, _ = jax.lax.while_loop(lambda state: state[2].any(), step, start)
        logits = network.embedding.logits(rows(labels).reshape(labels.size, -1))
        return found, token_losses(labels.ravel(), logits, 0).sum()


class JaxBackend(Backend):
    arrange = staticmethod(in_shared_rows)

    def has_fast_bfloat16(self) -> bool:
        device = jax.devices()[0]
        return device.platform != "cpu" and float(getattr(device, "compute_capability", 8)) >= 8

    def stepper(
        self, network: Transformer, config: TrainConfig, teacher: Transformer | None = None
    ) -> Stepper:
        return JaxStepper(network, config, teacher)

    def dev_run(self, model: Model, data: PreparedData) -> Callable[[], DevResult] | None:
        """Text handling needs TensorFlow, so this scores sentences with slots for their spans."""
        if not (records := data.dev_records()):
            return None
        pairs = records.pairs(len(records) // MAX_DEV_PAIRS + 1)
        pairs.sort(key=lambda pair: len(pair[0]))
        width = model.network.config.max_length
        spell = functools.partial(bpe.spell, model.languages.vocabulary.surfaces())
        height = min(len(pairs), _DEV_TOKENS // width)
        sides = [[end_to_end([pair[side]]) for pair in pairs] for side in (0, 1)]
        run = jax.jit(functools.partial(_greedy_and_loss, model.network))

        def dev_run() -> DevResult:
            translations: list[str] = []
            loss = 0.0
            for start in range(0, len(pairs), height):
                grids = (_grid(side[start:], height, width) for side in sides)
                found, summed = run(_values(model.network.weights), *grids)
                translations += map(spell, found.tolist())
                loss += float(summed)
            references = [spell(target) for target in sides[1]]
            return DevResult(loss / sum(map(len, sides[1])), translations[: len(pairs)], references)

        return dev_run

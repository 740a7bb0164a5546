"""The project's model, loss and optimizer as compiled JAX functions."""

import itertools
from collections.abc import Iterator

import jax
import keras
import numpy as np
from jax import numpy as jnp

from nmt_model.config import TrainConfig
from nmt_model.layers.blocks import Dropout
from nmt_model.layers.layout import Layout
from nmt_model.layers.transformer import Transformer
from nmt_model.tokenization.vocabulary import BOS, EOS, PAD
from nmt_model.training.loss import summed_loss
from nmt_model.training.optimizers import MAX_GRADIENT_NORM, make_optimizer
from rows import layouts

Values = list[jax.Array]

_DEV_SENTENCES = 256


def _seeded_dropout(rate: float, key: jax.Array) -> Dropout:
    sites = itertools.count()
    return lambda rows: keras.random.dropout(rows, rate, seed=jax.random.fold_in(key, next(sites)))


def _padded(sentences: list[np.ndarray], width: int) -> np.ndarray:
    grid = np.zeros((_DEV_SENTENCES, width), np.int32)
    for row, ids in zip(grid, sentences, strict=False):
        row[: len(ids)] = ids[:width]
    return grid


class Steps:
    """Holds the weights while they change; the model's own variables only name them."""

    def __init__(
        self, model: Transformer, config: TrainConfig, teacher: Transformer | None
    ) -> None:
        self._model, self._config, self._teacher = model, config, teacher
        self._optimizer = make_optimizer(config, model.compute_dtype)
        self._optimizer.build(model.weights)
        self.weights: Values = [jnp.copy(variable.value) for variable in model.weights]
        self._state = [jnp.copy(variable.value) for variable in self._optimizer.variables]
        self._teacher_variables = teacher.weights if teacher else []
        self._taught = [variable.value for variable in self._teacher_variables]
        self._update = jax.jit(self._pure_update, donate_argnums=(0, 1))
        self._predict = jax.jit(self._pure_predict)

    def update(self, batch: np.ndarray, step: int, rate: float) -> jax.Array:
        """The loss of a token. It returns before the device has done the work."""
        self.weights, self._state, loss = self._update(
            self.weights, self._state, self._taught, batch, step, float(rate)
        )
        return loss

    def _pure_update(
        self,
        weights: Values,
        state: Values,
        taught: Values,
        batch: jax.Array,
        step: int,
        rate: float,
    ) -> tuple[Values, Values, jax.Array]:
        source, labels = jnp.unstack(batch.astype("int32"), axis=1)
        model, config, optimizer = self._model, self._config, self._optimizer
        key = jax.random.fold_in(jax.random.PRNGKey(config.seed), step)

        def mean_loss(weights: Values) -> jax.Array:
            variables = model.weights + self._teacher_variables
            with keras.StatelessScope(list(zip(variables, weights + taught, strict=True))):
                dropout = _seeded_dropout(model.config.dropout, key)
                loss = summed_loss(
                    model, *layouts(source, labels), labels, dropout, config, self._teacher
                )
            return loss / jnp.count_nonzero(labels)

        loss, gradients = jax.value_and_grad(mean_loss)(weights)
        norm = jnp.sqrt(sum(jnp.sum(gradient**2) for gradient in gradients))
        gradients = [g * jnp.minimum(1, MAX_GRADIENT_NORM / norm) for g in gradients]
        state = [
            jnp.float32(rate) if variable is optimizer.learning_rate else value
            for variable, value in zip(optimizer.variables, state, strict=True)
        ]
        return *optimizer.stateless_apply(state, gradients, weights), loss

    def _pure_predict(
        self, weights: Values, source: jax.Array, labels: jax.Array
    ) -> tuple[jax.Array, jax.Array]:
        """The best id at each place, given the labels before it, and the labels' summed loss."""
        target = Layout(jnp.pad(labels[:, :-1], [(0, 0), (1, 0)], constant_values=BOS))
        with keras.StatelessScope(list(zip(self._model.weights, weights, strict=True))):
            logits = self._model.row_logits(Layout(source), target, lambda rows: rows)
        losses = keras.ops.sparse_categorical_crossentropy(
            labels.ravel(), logits.astype("float32"), from_logits=True
        )
        return logits.argmax(axis=1).reshape(labels.shape), losses @ (labels.ravel() != PAD)

    def evaluate(
        self, sources: list[np.ndarray], targets: list[np.ndarray]
    ) -> tuple[float, list[list[int]]]:
        """The loss of a token, and greedy translations. A GPU has time to do without a cache."""
        width = self._model.config.max_length
        order = np.argsort([len(ids) for ids in sources])
        translations: dict[int, list[int]] = {}
        loss = 0.0
        for chosen in np.split(order, range(_DEV_SENTENCES, len(order), _DEV_SENTENCES)):
            source, labels = (
                _padded([side[i] for i in chosen], width) for side in (sources, targets)
            )
            loss += float(self._predict(self.weights, source, labels)[1])
            translations.update(zip(chosen, self._greedy(source), strict=False))
        tokens = sum(min(len(ids), width) for ids in targets)
        return loss / tokens, [translations[index] for index in range(len(sources))]

    def _greedy(self, source: np.ndarray) -> Iterator[list[int]]:
        found, is_live = np.zeros_like(source), source[:, 0] != PAD
        for place in range(min(source.shape[1], 2 * np.count_nonzero(source, axis=1).max() + 10)):
            best = np.asarray(self._predict(self.weights, source, found)[0])
            found[:, place] = np.where(is_live, best[:, place], PAD)
            is_live &= found[:, place] != EOS
            if not is_live.any():
                break
        return (row[row != PAD].tolist() for row in found)

"""Batched greedy search, and the same loop with its tokens given."""

from collections.abc import Callable
from typing import Any, NamedTuple

import tensorflow as tf

from nmt_model.runtime.graphs import column, count, loop, places, take
from nmt_model.search.interface import PADDING, Found, Problem, in_rounds, length_penalty
from nmt_model.search.ranking import best_tokens

# (logits [B, V], position, each row's place in the batch) -> log-probabilities, ids [B, 1]
_Choose = Callable[[tf.Tensor, tf.Tensor, tf.Tensor], tuple[tf.Tensor, tf.Tensor]]


class _Rows(NamedTuple):
    origin: tf.Tensor  # [B] int32, the row's place in the whole batch
    caps: tf.Tensor  # [B, 1] int32
    live: tf.Tensor  # [B, 1] bool
    last: tf.Tensor  # [B, 1] int32
    tokens: tf.Tensor  # [B, position] int32
    total: tf.Tensor  # [B, 1] float32
    cache: Any
    context: Any


class _State(NamedTuple):
    position: tf.Tensor
    rows: _Rows
    tokens: tf.Tensor  # [whole batch, T] int32
    totals: tf.Tensor  # [whole batch, 1] float32


def greedy_search(problem: Problem, alpha: float) -> Found:
    tokens, totals = _follow(problem, lambda logits, *_: best_tokens(problem, logits, 1))
    lengths = tf.math.count_nonzero(tokens, axis=1, keepdims=True)
    return Found(tokens[:, None], totals / length_penalty(lengths, alpha))


def forced_log_probabilities(problem: Problem, targets: tf.Tensor) -> tf.Tensor:
    """The summed log-probability [B] of padded targets [B, T], each with its end token."""
    by_position = tf.transpose(targets)

    def choose(logits: tf.Tensor, position: tf.Tensor, origin: tf.Tensor) -> tuple[tf.Tensor, ...]:
        ids = column(tf.gather(by_position[position], origin))
        return tf.gather(tf.nn.log_softmax(logits), ids, batch_dims=1), ids

    return _follow(problem, choose)[1][:, 0]


def _follow(problem: Problem, choose: _Choose) -> tuple[tf.Tensor, tf.Tensor]:
    size, longest = tf.size(problem.caps), tf.reduce_max(problem.caps)

    def advance(state: _State) -> _State:
        rows, length = state.rows, state.position + 1
        last = tf.reshape(rows.last, [1 if problem.is_single else -1])
        logits, cache = problem.step(last, state.position, rows.cache, rows.context, None)
        gains, ids = choose(logits, state.position, rows.origin)
        live = tf.not_equal(ids, problem.end) & (rows.caps > length)
        if not problem.is_single:  # a row that has ended stays until the batch shrinks
            gains, ids = tf.where(rows.live, gains, 0.0), tf.where(rows.live, ids, PADDING)
            live &= rows.live
        tokens = tf.concat([rows.tokens, ids], axis=1)
        rows = rows._replace(
            live=live, last=ids, tokens=tokens, total=rows.total + gains, cache=cache
        )
        return state._replace(position=length, rows=rows)

    def drop_finished(state: _State) -> _State:
        rows, origin = state.rows, column(state.rows.origin)
        padded = tf.pad(rows.tokens, [[0, 0], [0, longest - state.position]])
        return state._replace(
            rows=take(rows, places(rows.live)),
            tokens=tf.tensor_scatter_nd_update(state.tokens, origin, padded),
            totals=tf.tensor_scatter_nd_update(state.totals, origin, rows.total),
        )

    rows = _Rows(
        origin=tf.range(size),
        caps=column(problem.caps),
        live=tf.ones([size, 1], tf.bool),
        last=tf.fill([size, 1], problem.start),
        tokens=tf.zeros([size, 0], tf.int32),
        total=tf.zeros([size, 1]),
        cache=problem.cache,
        context=problem.context,
    )
    state = _State(tf.constant(0), rows, tf.zeros([size, longest], tf.int32), rows.total)
    if problem.is_single:
        rows = loop(lambda state: tf.reshape(state.rows.live, []), advance, state).rows
        return rows.tokens, rows.total
    state = in_rounds(state, lambda state: count(state.rows.live), advance, drop_finished)
    return state.tokens[:, : state.position], state.totals

"""A step function that cannot end at once, nor repeat, invent or omit a slot."""

from typing import Any

import tensorflow as tf

from nmt_model.runtime.graphs import column, when
from nmt_model.search.interface import IMPOSSIBLE, Grid, Problem
from nmt_model.tokenization.vocabulary import EOS, FIRST_SLOT, FIRST_TEXT, SLOT_COUNT
from nmt_model.translation.shortlist import SLOT_HANDICAP


def with_rules(problem: Problem, slot_counts: tf.Tensor) -> Problem:
    """Sentence b must place slots 0 to slot_counts[b] - 1, so its cap must leave room for them.

    The step function itself rules the slots out, by their handicap.
    """
    slot_ids = tf.range(FIRST_SLOT, FIRST_TEXT)
    ruled_steps = tf.where(tf.reduce_any(slot_counts > 0), tf.int32.max, 1)

    def step(
        tokens: tf.Tensor, position: tf.Tensor, cache: Any, context: Any, grid: Grid | None
    ) -> tuple[tf.Tensor, Any]:
        (inner_cache, owed), (inner_context, caps) = cache, context
        logits, inner_cache = problem.step(tokens, position, inner_cache, inner_context, grid)

        def restrict() -> tuple[tf.Tensor, tf.Tensor]:
            still_owed = owed & tf.not_equal(column(tokens), slot_ids)  # [R, slots]
            debts = tf.reduce_sum(tf.cast(still_owed, tf.int32), axis=1, keepdims=True)
            room = (caps if grid is None else tf.gather(caps, grid.sentences)) - position
            unused, end, slots, words = tf.split(logits, [EOS, 1, SLOT_COUNT, -1], axis=1)
            # A hypothesis that wants to end places what it owes instead of rambling on.
            slots = tf.where(still_owed, tf.maximum(slots + SLOT_HANDICAP, end), IMPOSSIBLE)
            end = tf.where((debts > 0) | (position == 0), IMPOSSIBLE, end)
            words += tf.where(room <= debts, IMPOSSIBLE, 0.0)
            return tf.concat([unused, end, slots, words], axis=1), still_owed

        logits, owed = when(position < ruled_steps, restrict, (logits, owed))
        return logits, (inner_cache, owed)

    owed = tf.range(SLOT_COUNT) < column(slot_counts)
    context = (problem.context, column(problem.caps))
    return problem._replace(step=step, cache=(problem.cache, owed), context=context)

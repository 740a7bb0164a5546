"""A step function that cannot end at once, repeat or invent a slot or number, or omit a slot.

It may omit a number. A model that has written "fifth" for 5 could only add the digit as a stray,
so such a sentence is better translated again, with slots for its numbers.
"""

from typing import Any, NamedTuple

import tensorflow as tf

from nmt_model.runtime.graphs import column, take, when
from nmt_model.search.interface import IMPOSSIBLE, Grid, Problem
from nmt_model.text.parts import DEBT_BITS, Debts
from nmt_model.tokenization.vocabulary import EOS, FIRST_TEXT, PAD
from nmt_model.translation.shortlist import SLOT_HANDICAP

# In nats. It settles a close call between "tres" and "3".
_DEBT_BONUS = 1.0
# Once the cap leaves room for nothing else, this puts all else out of any search's reach.
_LAST_CHANCE = 4096.0


class _Terms(NamedTuple):
    """What each sentence has to keep to."""

    debts: Debts  # no wider than the most that a sentence has
    bits: tf.Tensor  # [B, slots] int32, each debt's own
    caps: tf.Tensor  # [B, 1] int32
    slots: tf.Tensor  # [B, 1] int32, the bits of the debts that are no numbers
    twins: list[tf.Tensor]  # [B, slots] int32, if the model has any


def with_rules(problem: Problem, debts: Debts, twins: tf.Tensor | None = None) -> Problem:
    """Each sentence must write the tokens that it owes, so its cap must leave room for them.

    The step function itself rules all such tokens out, by their handicap. A token's twin is
    another that the model may write for it.
    """

    def step(
        tokens: tf.Tensor, position: tf.Tensor, cache: Any, context: Any, grid: Grid | None
    ) -> tuple[tf.Tensor, Any]:
        (inner_cache, owed), (inner_context, terms) = cache, context
        logits, inner_cache = problem.step(tokens, position, inner_cache, inner_context, grid)

        def restrict() -> tuple[tf.Tensor, tf.Tensor]:
            own = terms if grid is None else take(terms, grid.sentences)
            is_paid = _is_due(owed, own) & tf.equal(own.debts.ids, column(tokens))
            still_owed = owed - _summed(is_paid, own.bits)
            return _ruled(logits, position, own, still_owed), still_owed

        is_ruled = tf.reduce_max(owed) >= tf.minimum(position, 1)
        logits, owed = when(is_ruled, restrict, (logits, owed))
        return logits, (inner_cache, owed)

    width = tf.reduce_max(tf.where(debts.ids != PAD, tf.range(len(DEBT_BITS)) + 1, 0))
    debts = Debts(*(values[:, :width] for values in debts))
    bits = tf.broadcast_to(tf.constant(DEBT_BITS)[:width], tf.shape(debts.ids))
    slots = _summed(debts.ids < FIRST_TEXT, bits)
    terms = _Terms(
        debts, bits, column(problem.caps), slots, [] if twins is None else [twins[:, :width]]
    )
    cache = (problem.cache, _summed(debts.ids != PAD, bits))
    return problem._replace(step=step, cache=cache, context=(problem.context, terms))


def _summed(mask: tf.Tensor, bits: tf.Tensor) -> tf.Tensor:
    return tf.reduce_sum(tf.where(mask, bits, 0), axis=1, keepdims=True)


def _is_due(owed: tf.Tensor, terms: _Terms) -> tf.Tensor:
    return tf.equal(tf.bitwise.bitwise_and(owed, terms.debts.turns), terms.bits)


def _ruled(logits: tf.Tensor, position: tf.Tensor, terms: _Terms, owed: tf.Tensor) -> tf.Tensor:
    """Changes a few logits of each row [R, C] where they lie: a scatter would copy them all."""
    shape = tf.shape(logits)
    flat, rows = tf.reshape(logits, [-1]), column(tf.range(0, tf.size(logits), shape[1]))
    cells, end_cells = rows + terms.debts.ids, rows + EOS
    own, end = tf.gather(flat, cells), tf.gather(flat, end_cells)
    wanted = own
    for twins in terms.twins:
        wanted = tf.maximum(wanted, tf.gather(flat, rows + twins))
    # A hypothesis that wants to end places its slots instead of rambling on.
    wanted += SLOT_HANDICAP + _DEBT_BONUS
    wanted = tf.where(terms.debts.ids < FIRST_TEXT, tf.maximum(wanted, end), wanted)
    count = tf.cast(tf.raw_ops.PopulationCount(x=owed), tf.int32)
    wanted += tf.where(terms.caps - position <= count, _LAST_CHANCE, 0.0)
    gains = tf.where(_is_due(owed, terms), wanted - own, 0.0)
    may_end = (tf.bitwise.bitwise_and(owed, terms.slots) == 0) & (position > 0)
    gains = tf.concat([gains, tf.where(may_end, 0.0, IMPOSSIBLE)], axis=1)
    cells, gains = (tf.reshape(v, [-1]) for v in (tf.concat([cells, end_cells], axis=1), gains))
    return tf.reshape(tf.raw_ops.InplaceAdd(x=flat, i=cells, v=gains), shape)

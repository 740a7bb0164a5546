"""Sentences as the model takes them: cut to a length that it handles, with numbered slots."""

import math
from typing import NamedTuple

import tensorflow as tf

from nmt_model.runtime.graphs import column, owners, places, when
from nmt_model.text.arrays import following, indices, ints, running_totals
from nmt_model.tokenization.bpe import CAPITAL, JOINED
from nmt_model.tokenization.vocabulary import (
    EOS,
    FIRST_SLOT,
    FIRST_TEXT,
    PAD,
    SLOT_COUNT,
    WORD_START,
    Vocabulary,
)

DIGIT = r"\p{Nd}"
# One bit for each thing that a part owes.
DEBT_BITS = [1 << number for number in range(SLOT_COUNT)]


class Runs(NamedTuple):
    """Sequences of ids, laid end to end."""

    ids: tf.Tensor  # [M] int32
    lengths: tf.Tensor  # [P] int32
    starts: tf.Tensor  # [P] int32

    @classmethod
    def of(cls, ids: tf.Tensor, lengths: tf.Tensor) -> "Runs":
        return cls(ids, lengths, tf.cumsum(lengths, exclusive=True))

    def padded(self, chosen: tf.Tensor) -> tf.Tensor:
        """The chosen runs, each followed by `<eos>`, as [B, S]."""
        lengths = column(tf.gather(self.lengths, chosen))
        offsets = tf.range(tf.reduce_max(lengths) + 1)
        is_token = offsets < lengths
        cells = tf.where(is_token, column(tf.gather(self.starts, chosen)) + offsets, 0)
        ending = tf.where(tf.equal(offsets, lengths), EOS, PAD)
        return tf.where(is_token, tf.gather(self.ids, cells), ending)


class Debts(NamedTuple):
    """The slots and short numbers that the translation of each run must hold, once each."""

    ids: tf.Tensor  # [P, slots] int32, padded
    turns: tf.Tensor  # [P, slots] int32: its own bit, and those of the debts that come before it

    @classmethod
    def none(cls, count: tf.Tensor) -> "Debts":
        return cls(*[tf.zeros([count, SLOT_COUNT], tf.int32)] * 2)

    @classmethod
    def of(cls, runs: Runs, is_owed: tf.Tensor, is_ordered: tf.Tensor) -> "Debts":
        """The ordered ones keep their order, and so do equal numbers. The masks are by token."""
        run, where = owners(runs.lengths), places(is_owed)
        numbers = running_totals(ints(is_owed), runs.lengths, run)
        cells = tf.gather(tf.stack([run, numbers], 1), where)
        ids, queues = (
            tf.scatter_nd(cells, tf.gather(values, where), [tf.size(runs.lengths), SLOT_COUNT])
            for values in (runs.ids, tf.where(is_ordered, -1, runs.ids))
        )
        shares_queue = tf.equal(tf.gather(queues, cells[:, 0]), column(tf.gather_nd(queues, cells)))
        waits = shares_queue & (tf.range(SLOT_COUNT) <= cells[:, 1:])
        turns = tf.reduce_sum(tf.where(waits, DEBT_BITS, 0), axis=1)
        return cls(ids, tf.scatter_nd(cells, turns, tf.shape(ids)))


def is_slot(ids: tf.Tensor) -> tf.Tensor:
    return (ids >= FIRST_SLOT) & (ids < FIRST_TEXT)


def is_owed(vocabulary: Vocabulary, ids: tf.Tensor) -> tf.Tensor:
    return is_slot(ids) | tf.gather(vocabulary.matching(DIGIT), ids)


def longest_part(max_length: int) -> int:
    return max_length * 3 // 4  # few training sentences come near the maximum


def cut_into_parts(
    vocabulary: Vocabulary, limit: int, ids: tf.Tensor, lengths: tf.Tensor
) -> tuple[Runs, tf.Tensor, tf.Tensor]:
    """The parts, the sentence of each, and for each slot the index of the first in its part."""
    slots, owed, sentence = is_slot(ids), is_owed(vocabulary, ids), owners(lengths)
    debts = tf.math.unsorted_segment_sum(ints(owed), sentence, tf.size(lengths))

    def with_cuts() -> tf.Tensor:
        # Weighing debts this much leaves no part with more of them than there are slot pieces.
        is_heavy = owed & tf.gather(debts > SLOT_COUNT, sentence)
        costs = tf.where(is_heavy, math.ceil(limit / (SLOT_COUNT - 1)), 1)
        return places(_part_starts(vocabulary, ids, lengths, sentence, costs, limit))

    whole = tf.gather(tf.cumsum(lengths, exclusive=True), places(lengths > 0))
    starts = when(tf.reduce_any((lengths > limit) | (debts > SLOT_COUNT)), with_cuts, whole)
    part_lengths = following(starts, tf.size(ids)) - starts
    numbers = running_totals(ints(slots), part_lengths, owners(part_lengths))
    own_numbers = tf.gather(numbers, places(slots))
    runs = Runs(tf.where(slots, FIRST_SLOT + numbers, ids), part_lengths, starts)
    return runs, tf.gather(sentence, starts), indices(own_numbers) - own_numbers


def _part_starts(
    vocabulary: Vocabulary,
    ids: tf.Tensor,
    lengths: tf.Tensor,
    sentence: tf.Tensor,
    costs: tf.Tensor,
    limit: int,
) -> tf.Tensor:
    """Mark a long sentence off in equal strides, and cut at the best place near each mark.

    A cut lies within a quarter of a stride of its mark, so a part is at most 1.5 strides long.
    """
    before = tf.cast(running_totals(costs, lengths, sentence), tf.float32)
    totals = tf.math.unsorted_segment_sum(costs, sentence, tf.size(lengths))
    total = tf.cast(tf.gather(totals, sentence), tf.float32)
    strides = tf.where(total > limit, tf.math.ceil(1.5 * total / limit), 1.0)
    travelled = before * strides / total
    mark = tf.round(travelled)
    distance = tf.abs(travelled - mark)
    is_candidate = (mark > 0) & (mark < strides) & (distance <= 0.25)

    previous = tf.roll(ids, 1, 0)
    starts_word = tf.gather(vocabulary.matching(f"^{WORD_START}"), ids)
    starts_word &= ~tf.gather(vocabulary.matching(f"[{CAPITAL}{JOINED}]"), previous)
    follows_clause = tf.gather(vocabulary.matching(r"[,;:.!?)–—、，；：]$"), previous)
    merit = tf.cast(starts_word, tf.float32) + tf.cast(follows_clause, tf.float32) * 0.7 - distance
    merit -= tf.where(tf.gather(vocabulary.matching(f"^{DIGIT}"), ids), 2.0, 0.0)  # within a number
    index = tf.range(tf.size(ids))
    # Marks are fewer than tokens, so this numbers the windows of all sentences apart.
    window = tf.gather(tf.cumsum(lengths, exclusive=True), sentence) + tf.cast(mark, tf.int32)
    window = tf.where(is_candidate, window, 0)
    best = tf.math.unsorted_segment_max(merit, window, tf.size(ids))
    is_best = is_candidate & (merit == tf.gather(best, window))
    last_best = tf.math.unsorted_segment_max(tf.where(is_best, index, -1), window, tf.size(ids))
    return (before == 0) | (index == tf.gather(last_best, window))

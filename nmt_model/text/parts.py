"""Sentences as the model takes them: cut to a length that it handles, with numbered slots."""

import math
from typing import NamedTuple

import tensorflow as tf

from nmt_model.runtime.graphs import column, owners, places, when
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
        cells = tf.where(offsets < lengths, column(tf.gather(self.starts, chosen)) + offsets, 0)
        ending = tf.where(offsets == lengths, EOS, PAD)
        return tf.where(offsets < lengths, tf.gather(self.ids, cells), ending)


class Parts(NamedTuple):
    runs: Runs
    sentence: tf.Tensor  # [P] int32
    first_slot: tf.Tensor  # [slots] int32: for each slot, the index of the first one in its part


def is_slot(ids: tf.Tensor) -> tf.Tensor:
    return (ids >= FIRST_SLOT) & (ids < FIRST_TEXT)


def running_totals(values: tf.Tensor, lengths: tf.Tensor, owner: tf.Tensor) -> tf.Tensor:
    """For each value, the sum of those before it in its run."""
    before = tf.cumsum(values, exclusive=True)
    return before - tf.gather(before, tf.gather(tf.cumsum(lengths, exclusive=True), owner))


def make_parts(
    vocabulary: Vocabulary, max_length: int, ids: tf.Tensor, lengths: tf.Tensor
) -> Parts:
    limit = max_length * 3 // 4  # few training sentences come near the maximum
    slots = is_slot(ids)

    def cut() -> Parts:
        # Weighing slots this much leaves no part with more of them than there are slot pieces.
        costs = tf.where(slots, math.ceil(limit / (SLOT_COUNT - 1)), 1)
        sentence = owners(lengths)
        starts = places(_part_starts(vocabulary, ids, lengths, sentence, costs, limit))
        part_lengths = tf.concat([starts[1:], [tf.size(ids)]], axis=0) - starts
        numbers = running_totals(tf.cast(slots, tf.int32), part_lengths, owners(part_lengths))
        own_numbers = tf.gather(numbers, places(slots))
        runs = Runs(tf.where(slots, FIRST_SLOT + numbers, ids), part_lengths, starts)
        return Parts(
            runs, tf.gather(sentence, starts), tf.range(tf.size(own_numbers)) - own_numbers
        )

    whole = Parts(Runs.of(ids, lengths), tf.range(tf.size(lengths)), tf.zeros([0], tf.int32))

    return when(tf.reduce_any(slots) | tf.reduce_any(lengths > limit), cut, whole)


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
    index = tf.range(tf.size(ids))
    # Marks are fewer than tokens, so this numbers the windows of all sentences apart.
    window = tf.gather(tf.cumsum(lengths, exclusive=True), sentence) + tf.cast(mark, tf.int32)
    window = tf.where(is_candidate, window, 0)
    best = tf.math.unsorted_segment_max(merit, window, tf.size(ids))
    is_best = is_candidate & (merit == tf.gather(best, window))
    last_best = tf.math.unsorted_segment_max(tf.where(is_best, index, -1), window, tf.size(ids))
    return (before == 0) | (index == tf.gather(last_best, window))

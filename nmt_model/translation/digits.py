"""The numbers that a model sees, as ids: checking a translation for them, and hiding them.

A number is a piece that starts a word, and in some vocabularies a second piece after it.
"""

import tensorflow as tf

from nmt_model.runtime.graphs import column
from nmt_model.text.arrays import ints
from nmt_model.text.parts import DIGIT, is_slot
from nmt_model.tokenization.vocabulary import FIRST_SLOT, PAD, WORD_START, Vocabulary

_FIRST, _SECOND = 1, 2


def _next(values: tf.Tensor) -> tf.Tensor:
    """Along the last axis, with 0 after the end."""
    return tf.pad(values[..., 1:], [[0, 0]] * (values.shape.rank - 1) + [[0, 1]])


class Digits:
    def __init__(self, vocabulary: Vocabulary) -> None:
        kinds = zip(vocabulary.matching(DIGIT), vocabulary.pieces, strict=True)
        self._kinds = tf.constant(
            [has * (_FIRST if piece.startswith(WORD_START) else _SECOND) for has, piece in kinds]
        )
        self._is_roman = vocabulary.matching("^[IVX]+$")
        # Our own slots follow a bare space, and those of an imported model bring theirs.
        self._space = PAD if vocabulary.stand_ins else vocabulary.pieces.index(WORD_START)

    def _pieces(self, ids: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Each id's kind, and the second piece of the number that starts there, if it has one."""
        kinds = tf.gather(self._kinds, ids)
        return kinds, _next(tf.where(kinds == _SECOND, ids, PAD))

    def are_all_in(self, owed: tf.Tensor, targets: tf.Tensor) -> tf.Tensor:
        """[B, N]: whether targets [B, N, T] have the numbers among debts [B, slots] as often.

        The search has seen to it that they have no piece too often. Where one number starts
        with another, the answer is no.
        """
        (kinds, seconds), (their_kinds, their_seconds) = map(self._pieces, (owed, targets))

        def count(ids: tf.Tensor, following: tf.Tensor) -> tf.Tensor:
            is_same = tf.equal(ids[:, :, None, :], owed[:, None, :, None])
            is_same &= tf.equal(following[:, :, None, :], seconds[:, None, :, None])
            return tf.reduce_sum(ints(is_same), axis=3)  # [B, N, slots]

        # A model that wants XVII, and may write only a 1, writes 1VII.
        is_sound = (their_kinds == _FIRST) & (_next(ints(tf.gather(self._is_roman, targets))) == 0)
        found = count(targets, tf.where(is_sound, their_seconds, -1))
        is_kept = tf.equal(found, count(owed[:, None], seconds[:, None]))
        # Beside 17, a model cannot tell the piece of a 1 from the start of the 17.
        is_prefix = tf.equal(owed[:, :, None], owed[:, None, :]) & (seconds != PAD)[:, None, :]
        is_kept &= ~(tf.reduce_any(is_prefix, axis=2) & (seconds == PAD))[:, None]
        return tf.reduce_all(is_kept | (kinds != _FIRST)[:, None], axis=2)

    def hide(
        self, sources: tf.Tensor, owed: tf.Tensor, rows: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """Sources [B, S] and their debts, with the spare slots for the numbers of some rows [B]."""

        def in_rows(ids: tf.Tensor) -> tf.Tensor:
            return tf.where(column(rows), ids, PAD)

        def with_slots(ids: tf.Tensor) -> tf.Tensor:
            kinds, seconds = self._pieces(in_rows(ids))
            is_last = (kinds > 0) & (seconds == PAD)
            first_free = FIRST_SLOT + tf.reduce_sum(ints(is_slot(ids)), axis=1, keepdims=True)
            slots = first_free + tf.cumsum(ints(is_last), axis=1, exclusive=True)
            return tf.where(is_last, slots, tf.where(kinds > 0, PAD, ids))

        spaces = tf.where(tf.gather(self._kinds, in_rows(sources)) == _FIRST, self._space, PAD)
        spaced = tf.reshape(tf.stack([spaces, with_slots(sources)], 2), [tf.shape(sources)[0], -1])
        is_token = ints(spaced != PAD)
        order = tf.math.top_k(is_token, tf.reduce_max(tf.reduce_sum(is_token, axis=1))).indices
        return tf.gather(spaced, order, batch_dims=1), with_slots(owed)

    def reveal(self, targets: tf.Tensor, owed: tf.Tensor, hidden: tf.Tensor) -> tf.Tensor:
        """Targets [B, N, T] with numbers for the slots that `hide` gave them, as [B, N, 2 T]."""
        is_second = tf.gather(self._kinds, owed) == _SECOND
        pieces = tf.stack([tf.where(is_second, tf.roll(owed, 1, 1), PAD), owed - hidden], axis=2)
        is_here = tf.equal(targets[:, :, :, None], hidden[:, None, None, :])
        is_here &= (is_slot(hidden) & ~is_slot(owed))[:, None, None, :]
        added = tf.reduce_sum(ints(is_here)[..., None] * pieces[:, None, None], axis=3)
        both = added + targets[..., None] * [0, 1]
        return tf.reshape(both, [tf.shape(targets)[0], tf.shape(targets)[1], -1])

"""The pieces that a sentence may be translated into. Leaving out the rest saves most logits."""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

from nmt_model.data.shortlists import FREQUENT_ROWS
from nmt_model.runtime.graphs import places
from nmt_model.search.interface import IMPOSSIBLE
from nmt_model.search.ranking import BLOCK
from nmt_model.text.parts import DIGIT
from nmt_model.tokenization.vocabulary import EOS, FIRST_SLOT, FIRST_TEXT, PAD, Vocabulary
from nmt_model.translation.fast.store import WeightStore

# The logit of every slot, and of every piece with a digit, is this much too low, which rules it
# out at no cost. The rules of a search add it back for those that a sentence holds.
SLOT_HANDICAP = 512.0


class Columns(NamedTuple):
    """The part of the vocabulary that one chunk computes logits for, a whole number of blocks.

    Special pieces and slots keep their ids as column numbers.
    """

    ids: tf.Tensor | None = None  # [C] int32; None for the leading pieces, in order
    bias: tf.Tensor | None = None  # [B, C], which rules out what is not on a sentence's own list
    ban: np.ndarray | None = None  # [C], the same for every sentence, if `ids` is None

    def as_ids(self, numbers: tf.Tensor) -> tf.Tensor:
        return numbers if self.ids is None else tf.gather(self.ids, numbers)

    def numbers_of(self, ids: tf.Tensor) -> tf.Tensor:
        """The columns of ids that have one."""
        if self.ids is None:
            return ids
        rising = tf.where((self.ids == PAD) & (tf.range(tf.size(self.ids)) > 0), 2**30, self.ids)
        return tf.reshape(tf.searchsorted(rising, tf.reshape(ids, [-1])), tf.shape(ids))


class Shortlist:
    def __init__(
        self, vocabulary: Vocabulary, table: np.ndarray | None, weights: WeightStore
    ) -> None:
        """With no table, every sentence may use every piece that can be written."""
        self.has_table, self._weights = table is not None, weights
        self._size, self._first_learned = len(vocabulary), vocabulary.first_learned
        writable = vocabulary.writable()
        self._last_writable = int(np.flatnonzero(writable)[-1])
        # Pieces that only a source can hold come last, and get no logits.
        self.written = (self._last_writable // BLOCK + 1) * BLOCK
        always = writable
        if table is not None:
            always = np.isin(np.arange(self._size), [EOS, *table[:FREQUENT_ROWS].flat])
        self._off_list = np.where(always, 0, IMPOSSIBLE).astype(np.float32)
        self._off_list[FIRST_SLOT:FIRST_TEXT] = -SLOT_HANDICAP
        self._on_list = np.where(vocabulary.matching(DIGIT), -SLOT_HANDICAP, 0).astype(np.float32)

    def _for_all(self, ban: np.ndarray) -> Columns:
        return Columns(ban=np.pad(ban, (0, -len(ban) % BLOCK), constant_values=IMPOSSIBLE))

    def everything(self) -> Columns:
        """For scoring given text, where no piece is ruled out."""
        return self._for_all(np.zeros(self._size, np.float32))

    def for_sources(self, sources: tf.Tensor) -> Columns:
        """A sentence's list depends on its own ids [B, S] alone, never on its neighbours."""
        if not self.has_table:
            return self._for_all((self._off_list + self._on_list)[: self.written])
        # A piece may be copied, which is how names get through. A byte or a tag may not.
        is_copyable = (sources >= self._first_learned) & (sources <= self._last_writable)
        # The last slot's row is empty.
        candidates = tf.gather(self._weights.get("shortlist"), tf.maximum(sources, FIRST_TEXT - 1))
        wanted = tf.concat(
            [
                tf.where(is_copyable, sources, EOS),
                tf.reshape(candidates, [tf.shape(sources)[0], -1]),
            ],
            axis=1,
        )
        # Ids stay in order, so the special ones keep their own numbers.
        is_pooled = _holds(tf.reshape(wanted, [1, -1]), self._size)[0] > 0
        is_pooled |= (self._off_list == 0) | (np.arange(self._size) < FIRST_TEXT)
        ids = places(is_pooled)
        ids = tf.pad(ids, [[0, -tf.size(ids) % BLOCK]], constant_values=PAD)
        columns = tf.gather(tf.cumsum(tf.cast(is_pooled, tf.int32), exclusive=True), wanted)
        off_list = tf.gather(self._off_list, ids)
        bias = (1 - _holds(columns, tf.size(ids))) * off_list
        return Columns(ids, bias + tf.gather(self._on_list, ids))


def _holds(rows: tf.Tensor, size: tf.Tensor | int) -> tf.Tensor:
    """[B, size] float32: 1 for each number that a row [B, M] holds."""
    return tf.raw_ops.DenseBincount(input=rows, size=size, weights=[], binary_output=True)

"""The pieces that a sentence may be translated into. Leaving out the rest saves most logits."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from nmt_model.data.lexicon import translation_counts
from nmt_model.runtime.graphs import places
from nmt_model.search.interface import IMPOSSIBLE
from nmt_model.search.ranking import BLOCK
from nmt_model.tokenization.vocabulary import EOS, FIRST_BYTE, FIRST_LEARNED, PAD

_CANDIDATES = 128
_FREQUENT = 512
# A candidate costs a column whenever its source piece occurs, so it has to be this probable.
_LEAST_PROBABILITY = 3e-5
_FREQUENT_ROWS = 8  # the rows of <pad>, <unk> and so on hold pieces that are always allowed
_MAX_VOCABULARY = 16_384  # the table of counts is square


def _writable(size: int) -> np.ndarray:
    """Which ids any translation may hold. Slots are allowed sentence by sentence."""
    writable = np.arange(size) >= FIRST_LEARNED
    writable[EOS] = True
    # Bytes spell rare letters. None may spell a control, nor a slot, which starts with 0xEE.
    writable[FIRST_BYTE + 0x80 : FIRST_LEARNED] = True
    writable[FIRST_BYTE + 0xEE] = False
    return writable


def learn_shortlist(
    pairs: Sequence[tuple[np.ndarray, np.ndarray]], size: int, inherited: np.ndarray | None = None
) -> np.ndarray | None:
    """For each source id, its likeliest target ids, padded with `<eos>`: [V, candidates].

    A fine-tuned model passes the shortlist that it `inherited`, and keeps all of it.
    """
    if size > _MAX_VOCABULARY:
        return None
    counts = translation_counts(pairs, size, size)
    counts *= _writable(size)
    frequent = np.argsort(-counts.sum(axis=0))[:_FREQUENT]
    least = _LEAST_PROBABILITY * (counts.sum(axis=1) + 1)
    counts[:, frequent] = 0
    table = np.full((size, _CANDIDATES), EOS, np.uint16)
    for piece in range(FIRST_BYTE + 1, size):
        best = np.argpartition(-counts[piece], _CANDIDATES)[:_CANDIDATES]
        table[piece] = np.sort(np.where(counts[piece, best] > least[piece], best, EOS))
    table.flat[: len(frequent)] = np.where(_writable(size)[frequent], frequent, EOS)
    return table if inherited is None else _merge(inherited, table)


def _merge(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    rows = [np.union1d(*both) for both in zip(first, second, strict=True)]
    width = max(map(len, rows))
    return np.stack([np.pad(row, (0, width - len(row)), constant_values=EOS) for row in rows])


class Columns(NamedTuple):
    """The part of the vocabulary that one batch computes logits for.

    Special pieces and slots keep their ids as column numbers.
    """

    ids: tf.Tensor  # [C] int32, a whole number of blocks
    bias: tf.Tensor  # [B, C] float32, which rules out what is not on a sentence's own list


def always_allowed(size: int, table: np.ndarray | None) -> np.ndarray:
    """[V] bool. With no table, every sentence may use the whole vocabulary."""
    if table is None:
        return _writable(size)
    return np.isin(np.arange(size), [EOS, *table[:_FREQUENT_ROWS].flat])


class Shortlist(NamedTuple):
    always: np.ndarray  # [V] bool
    table: tf.Tensor | None

    def everything(self, sentences: tf.Tensor) -> Columns:
        """For scoring given text, where no piece is ruled out."""
        ids = _whole_blocks(tf.range(len(self.always)))
        bias = tf.where(tf.range(tf.size(ids)) < len(self.always), 0.0, IMPOSSIBLE)
        return Columns(ids, tf.tile(bias[None], [sentences, 1]))

    def for_sources(self, sources: tf.Tensor) -> Columns:
        """A sentence's list depends on its own ids [B, S] alone, never on its neighbours."""
        # A piece may be copied, which is how names and slots get through. A byte may not.
        is_copyable = (sources > PAD) & ((sources < FIRST_BYTE) | (sources >= FIRST_LEARNED))
        wanted = tf.where(is_copyable, sources, EOS)
        if self.table is not None:
            # The null byte's row is empty.
            candidates = tf.gather(self.table, tf.maximum(sources, FIRST_BYTE))
            wanted = tf.concat([wanted, tf.reshape(candidates, [tf.shape(sources)[0], -1])], axis=1)
        size = len(self.always)
        # Ids stay in order, so the special ones keep their own numbers.
        is_pooled = _holds(tf.reshape(wanted, [1, -1]), size)[0] > 0
        is_pooled |= self.always | (np.arange(size) < FIRST_BYTE)
        ids = _whole_blocks(places(is_pooled))
        columns = tf.gather(tf.cumsum(tf.cast(is_pooled, tf.int32), exclusive=True), wanted)
        off_list = tf.gather(np.where(self.always, 0, IMPOSSIBLE).astype(np.float32), ids)
        return Columns(ids, (1 - _holds(columns, tf.size(ids))) * off_list)


def _holds(rows: tf.Tensor, size: tf.Tensor | int) -> tf.Tensor:
    """[B, size] float32: 1 for each number that a row [B, M] holds."""
    return tf.raw_ops.DenseBincount(input=rows, size=size, weights=[], binary_output=True)


def _whole_blocks(ids: tf.Tensor) -> tf.Tensor:
    return tf.pad(ids, [[0, -tf.size(ids) % BLOCK]], constant_values=PAD)

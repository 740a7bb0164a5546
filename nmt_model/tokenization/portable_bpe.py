"""The same ids as SentencePiece gives for our BPE, from core TensorFlow ops alone."""

from typing import NamedTuple

import tensorflow as tf

from nmt_model.runtime.graphs import column, loop, owners, places, take
from nmt_model.text import strings
from nmt_model.tokenization.bpe import FIRST_BYTE, FIRST_LEARNED, UNIT_PATTERN
from nmt_model.tokenization.vocabulary import FIRST_SLOT, WORD_START, Vocabulary

_NO_PIECE = 2**30


class _Symbols(NamedTuple):
    text: tf.Tensor  # [M] string
    unit: tf.Tensor  # [M] int32
    place: tf.Tensor  # [M] int32, where its first character stood among all characters


class PortableBpe(tf.Module):
    """Merges the best pair of every distinct unit at once, until no unit has a pair left."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        super().__init__()
        pieces = enumerate(vocabulary.pieces)
        ids = {p: i for i, p in pieces if FIRST_SLOT <= i < FIRST_BYTE or i >= FIRST_LEARNED}
        self._ids = strings.lookup_table(ids, _NO_PIECE)

    def __call__(self, text: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        spaced = tf.strings.regex_replace(text, " +$", "")
        spaced = tf.strings.regex_replace(spaced, "^ *([^ ])| +", WORD_START + r"\1")
        units = _split_after(spaced, f"{UNIT_PATTERN}|{WORD_START}")
        distinct, kinds = tf.unique(units.values)
        ids, counts = self._encode(distinct)
        lengths = tf.gather(counts, kinds)
        starts = tf.gather(tf.cumsum(counts, exclusive=True), kinds)
        ids = tf.gather(ids, tf.ragged.range(starts, starts + lengths).values)
        return ids, tf.math.unsorted_segment_sum(lengths, units.owner, tf.size(text))

    def _encode(self, units: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        characters = _split_after(units, "(?s).")
        unit = tf.cast(characters.owner, tf.int32)
        symbols = _Symbols(characters.values, unit, tf.range(tf.size(unit)))
        _, settled = loop(
            lambda state: tf.size(state[0].unit) > 0,
            lambda state: self._merge(*state),
            (symbols, tf.fill(tf.shape(unit), "")),
        )
        kept = places(settled != "")
        text, unit = take((settled, unit), kept)
        ids = self._ids.lookup(text)

        # A character with no piece is spelled in bytes.
        is_known = ids != _NO_PIECE
        lengths = tf.where(is_known, 1, tf.strings.length(text))
        owner = owners(lengths)
        spelled = tf.io.decode_raw(tf.strings.reduce_join(tf.where(is_known, "?", text)), tf.uint8)
        ids = tf.where(
            tf.gather(is_known, owner),
            tf.gather(ids, owner),
            tf.cast(spelled, tf.int32) + FIRST_BYTE,
        )
        return ids, tf.math.unsorted_segment_sum(lengths, unit, tf.size(units))

    def _merge(self, symbols: _Symbols, settled: tf.Tensor) -> tuple[_Symbols, tf.Tensor]:
        """One round. Units with nothing left to merge move to `settled`."""
        text, unit = symbols.text, symbols.unit
        joined = text + tf.roll(text, -1, 0)
        has_next = unit == tf.concat([unit[1:], [-1]], 0)
        ranks = tf.where(has_next, self._ids.lookup(joined), _NO_PIECE)
        _, group = tf.unique(unit)
        best = tf.gather(tf.math.segment_min(ranks, group), group)
        is_active = best != _NO_PIECE
        is_best = is_active & (ranks == best)
        # In a run such as "aaaa" the pairs overlap, and every second one merges.
        index = tf.range(tf.size(unit))
        run = tf.cumsum(tf.cast(~is_best, tf.int32))
        run_start = tf.math.unsorted_segment_min(
            tf.where(is_best, index, _NO_PIECE), run, tf.size(run) + 1
        )
        merges = is_best & ((index - tf.gather(run_start, run)) % 2 == 0)

        done = take(symbols, places(~is_active))
        settled = tf.tensor_scatter_nd_update(settled, column(done.place), done.text)
        merged = symbols._replace(text=tf.where(merges, joined, text))
        return take(merged, places(is_active & ~tf.roll(merges, 1, 0))), settled


def _split_after(text: tf.Tensor, pattern: str) -> strings.Pieces:
    pieces = strings.split(tf.strings.regex_replace(text, pattern, rb"\0" + strings.CUT))
    return take(pieces, places(pieces.values != ""))

"""The same ids as SentencePiece gives for a unigram model, from core TensorFlow ops alone."""

from typing import NamedTuple

import numpy as np
import tensorflow as tf
from sentencepiece.sentencepiece_model_pb2 import ModelProto  # type: ignore[attr-defined]

from nmt_model.runtime.graphs import column, loop, owners, places
from nmt_model.text import strings
from nmt_model.tokenization.portable_normalizer import PortableNormalizer, reachable
from nmt_model.tokenization.unigram import UNKNOWN_PENALTY
from nmt_model.tokenization.vocabulary import WORD_START

_UNKNOWN = 0  # its number in the models that an import writes


class _Lattice(NamedTuple):
    """The best splits of the A strings that reach `position`, for pieces of up to L characters."""

    position: tf.Tensor  # [] int32
    score: tf.Tensor  # [A] float32, of the best split up to the position
    ahead: tf.Tensor  # [A, L] float32, of the best so far that end 1 to L characters later
    last_ahead: tf.Tensor  # [A, L] int32, their last pieces
    last: tf.TensorArray  # [A] int32 for each position passed: the best split's last piece


class PortableUnigram(tf.Module):
    """Viterbi's algorithm over all strings at once, a character a step."""

    def __init__(self, model: bytes) -> None:
        super().__init__()
        proto = ModelProto.FromString(model)
        self._normalize = PortableNormalizer(proto.normalizer_spec.precompiled_charsmap)
        self._first_space = WORD_START * proto.normalizer_spec.add_dummy_prefix
        pieces = [entry.piece for entry in proto.pieces]
        numbers = {piece: number for number, piece in enumerate(pieces) if number != _UNKNOWN}
        self._numbers = strings.lookup_table(numbers, _UNKNOWN)
        self._sizes = np.array([1, *map(len, pieces[1:])], np.int32)
        self._scores = np.array([entry.score for entry in proto.pieces], np.float32)
        self._scores[_UNKNOWN] = self._scores[1:].min() - UNKNOWN_PENALTY

    def __call__(self, text: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        text = self._spaced(self._normalize(strings.valid_utf8(text)))
        lengths = tf.strings.length(text, "UTF8_CHAR")
        last = self._last_pieces(text, lengths)  # [M], of the best split up to each character

        row, ends = owners(lengths), tf.cumsum(lengths)
        before = tf.range(tf.size(last)) - tf.gather(self._sizes, last)
        before = tf.where(before < tf.gather(ends - lengths, row), tf.size(last), before)
        chosen = reachable(tf.gather(ends - 1, places(lengths > 0)), before)
        numbers, row = tf.gather(last, chosen), tf.gather(row, chosen)
        # A run of unknown characters is one piece.
        is_unknown = numbers == _UNKNOWN
        continues = tf.gather(before, chosen) < tf.size(last)
        kept = places(~(is_unknown & tf.roll(is_unknown, 1, 0) & continues))
        counts = tf.math.unsorted_segment_sum(
            tf.ones_like(kept), tf.gather(row, kept), tf.size(text)
        )
        return tf.gather(numbers, kept), counts

    def _spaced(self, text: tf.Tensor) -> tf.Tensor:
        text = tf.strings.regex_replace(text, f"^ +|[ {WORD_START}]+$", "")
        spaced = self._first_space + tf.strings.regex_replace(text, " +", WORD_START)
        return tf.where(text == "", text, spaced)

    def _last_pieces(self, text: tf.Tensor, lengths: tf.Tensor) -> tf.Tensor:
        joined = tf.strings.reduce_join(text)
        data = tf.cast(tf.io.decode_raw(joined, tf.uint8), tf.int32)
        offsets = places(tf.bitwise.bitwise_and(data, 0xC0) != 0x80)
        offsets = tf.concat([offsets, [tf.size(data)]], 0)  # [M + 1], each character's first byte
        # With the longest first, the strings that reach a position are always the leading ones.
        falling, order = tf.math.top_k(lengths, tf.size(lengths))
        firsts = tf.gather(tf.cumsum(lengths, exclusive=True), order)
        sizes, scores = (
            np.arange(1, self._sizes.max() + 1, dtype=np.int32),
            tf.constant(self._scores),
        )
        longest = tf.maximum(tf.reduce_max(lengths), 0)
        reaching = tf.searchsorted(-falling, -tf.range(longest))  # [longest], A at each position

        def step(state: _Lattice) -> _Lattice:
            active = tf.gather(reaching, state.position)
            here = column(firsts[:active] + state.position)
            begin = tf.gather(offsets, here)
            # A piece that runs into the next string ends beyond its own, where nothing is read.
            end = tf.gather(offsets, tf.minimum(here + sizes, tf.size(offsets) - 1))  # [A, L]
            pieces = tf.strings.substr(joined, tf.broadcast_to(begin, tf.shape(end)), end - begin)
            numbers = self._numbers.lookup(pieces)
            # SentencePiece adds in double precision and stores in single, which decides ties.
            totals = _double(column(state.score[:active])) + _double(tf.gather(scores, numbers))
            is_better = ((numbers != _UNKNOWN) | (sizes == 1)) & (
                totals > _double(state.ahead[:active])
            )
            ahead = tf.where(is_better, tf.cast(totals, tf.float32), state.ahead[:active])
            last_ahead = tf.where(is_better, numbers, state.last_ahead[:active])
            return _Lattice(
                state.position + 1,
                ahead[:, 0],
                tf.pad(ahead[:, 1:], [[0, 0], [0, 1]], constant_values=-np.inf),
                tf.pad(last_ahead[:, 1:], [[0, 0], [0, 1]]),
                state.last.write(state.position, last_ahead[:, 0]),
            )

        shape = [tf.size(text), len(sizes)]
        # One more than the positions, since an array of none cannot be concatenated.
        last = tf.TensorArray(tf.int32, longest + 1, infer_shape=False, element_shape=[None])
        last = last.write(longest, tf.zeros([0], tf.int32))
        start = _Lattice(
            tf.constant(0),
            tf.zeros(shape[:1]),
            tf.fill(shape, -np.inf),
            tf.zeros(shape, "int32"),
            last,
        )
        by_position = loop(lambda state: state.position < longest, step, start).last.concat()

        row = owners(lengths)
        position = tf.range(tf.size(row)) - tf.gather(tf.cumsum(lengths, exclusive=True), row)
        rank = tf.gather(tf.math.invert_permutation(order), row)
        return tf.gather(
            by_position, tf.gather(tf.cumsum(reaching, exclusive=True), position) + rank
        )


def _double(values: tf.Tensor) -> tf.Tensor:
    return tf.cast(values, tf.float64)

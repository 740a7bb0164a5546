"""Where the words of rows lie, and which tokens spell them."""

import functools
from typing import NamedTuple

import numpy as np
import regex
import tensorflow as tf

from nmt_model.runtime.graphs import column, places, take
from nmt_model.text import strings
from nmt_model.text.arrays import count_below, ints, put, running_totals, tally
from nmt_model.text.edits import starts_of
from nmt_model.text.language_data import UNSPACED
from nmt_model.text.typography import SLOT
from nmt_model.tokenization.vocabulary import Vocabulary

# Tokens and words are matched by counting these, which no change of case or spelling adds or drops.
LETTER = rf"[\p{{L}}\p{{M}}\p{{N}}{SLOT[1:-1]}]"
_WORD = rf"{SLOT}|[{UNSPACED}]|(?:[^\PL{UNSPACED}]|[\pM\pN])+(?:['’]t\b)?"


class Cells(NamedTuple):
    """Words and the gaps between them. Each piece of a row starts and ends with a gap."""

    start: tf.Tensor  # [C] int32, a place; see `edits`
    end: tf.Tensor  # [C] int32
    piece: tf.Tensor  # [C] int32
    is_span: tf.Tensor  # [C] bool


class Words(NamedTuple):
    """Those of sentences, without those of the layout."""

    start: tf.Tensor  # [W] int32
    end: tf.Tensor  # [W] int32
    piece: tf.Tensor  # [W] int32
    sentence: tf.Tensor  # [W] int32
    letters: tf.Tensor  # [W] int32
    # How many signs touch it on each side.
    before: tf.Tensor  # [W] int32
    after: tf.Tensor  # [W] int32


@functools.lru_cache(maxsize=2)
def letter_counts(vocabulary: Vocabulary) -> np.ndarray:
    """[V] int32. Of the bytes that spell a rare letter, the first counts."""
    letters = regex.compile(LETTER).findall
    return np.array(
        [
            int(surface[0] >= 0xC0)
            if len(surface) == 1 and not surface.isascii()
            else len(letters(surface.decode()))
            for surface in vocabulary.surfaces()
        ],
        np.int32,
    )


def find_words(
    masked: tf.Tensor,
    row: tf.Tensor,
    is_sentence: tf.Tensor,
    spans: tf.Tensor,
    span_letters: tf.Tensor | None = None,
) -> tuple[Cells, Words]:
    """Of pieces whose slots stand for `spans`. A span is a word of one letter, unless told."""
    cells = strings.split_around(masked, _WORD)
    piece, is_span = ints(cells.owner), strings.matches(cells.values, SLOT)
    slots, own_lengths = places(is_span), strings.length(cells.values)
    lengths = put(own_lengths, slots, strings.length(spans))
    letters = own_lengths - ints(strings.contains(cells.values, "['’]"))
    if span_letters is not None:
        letters = put(letters, slots, span_letters)
    starts = starts_of(lengths, tf.gather(row, piece))
    found = Cells(starts, starts + lengths, piece, is_span)

    where = places(cells.is_match & tf.gather(is_sentence, piece))
    sentence = tf.gather(tf.cumsum(ints(is_sentence), exclusive=True), piece)
    before, after = (
        strings.length(strings.without(tf.gather(cells.values, where + step), far))
        for step, far in ((-1, r".*[\s\pZ]"), (1, r"[\s\pZ].*"))
    )
    start, end, piece, sentence, letters = take((*found[:3], sentence, letters), where)
    return found, Words(start, end, piece, sentence, letters, before, after)


def tokens_of(words: Words, letters: tf.Tensor, sentence: tf.Tensor) -> tf.Tensor:
    """[W, 3]: the tokens that hold each word's first, middle and last letter.

    Tokens have these numbers of letters and lie in these sentences. Where a sentence's words have
    more or fewer letters than its tokens, as when ß became SS, places are scaled.
    """
    size = words.sentence[-1] + 1
    own, theirs = (
        tf.math.unsorted_segment_sum(values, groups, size)
        for values, groups in ((words.letters, words.sentence), (letters, sentence))
    )
    first = running_totals(words.letters, tally(words.sentence, size), words.sentence)
    counts = tally(sentence, size)
    own, theirs, start, last_token = take(
        (own, theirs, tf.cumsum(theirs, exclusive=True), tf.cumsum(counts) - 1), words.sentence
    )
    within = column(first) + column(words.letters - 1) * [0, 1, 2] // 2
    scaled = (tf.cast(within, tf.float32) + 0.5) * column(tf.cast(theirs / own, tf.float32))
    found = count_below(tf.cumsum(letters), column(start) + ints(scaled) + 1)
    return tf.clip_by_value(tf.reshape(found, [-1, 3]), 0, column(tf.maximum(last_token, 0)))

"""The words of rows, those of their translations, and the links between them."""

from typing import NamedTuple

import tensorflow as tf

from nmt_model.runtime.graphs import column, owners, take
from nmt_model.text import strings
from nmt_model.text.arrays import count_below, ints
from nmt_model.text.words import Cells, Words, tokens_of

# A part's links travel as a string, since parts differ in length. For each target token it has
# the number of its letters, this many source positions, and their weights, all as code points.
LINKS_PER_TOKEN = 4
FULL_WEIGHT = 1000
_RECORD = 1 + 2 * LINKS_PER_TOKEN


class Side(NamedTuple):
    cells: Cells
    words: Words


class Alignment(NamedTuple):
    source: Side
    target: Side
    source_tokens: tf.Tensor  # [source words, 3] int32: first, middle and last
    source_part: tf.Tensor  # [source words] int32
    target_part: tf.Tensor  # [target words] int32, rising
    links: tf.Tensor  # [target words, L] int32, source tokens
    weights: tf.Tensor  # [target words, L] float32, which sum to about 1


def pack_links(
    letters: tf.Tensor, positions: tf.Tensor, weights: tf.Tensor, is_token: tf.Tensor
) -> tf.Tensor:
    """One string for each of B translations, from [B, T] tokens with their [B, T, links]."""
    records = tf.concat([letters[:, :, None], positions, ints(weights * FULL_WEIGHT)], axis=2)
    codes = tf.reshape(tf.gather_nd(records, tf.where(is_token)), [-1])
    ends = tf.cumsum(tf.reduce_sum(ints(is_token), axis=1)) * _RECORD
    return strings.from_code_points(codes, tf.concat([[0], ends], 0))


class SourceTokens(NamedTuple):
    letters: tf.Tensor  # [M] int32
    part: tf.Tensor  # [M] int32
    part_sentence: tf.Tensor  # [P] int32
    # A part may have been translated from a variant, whose tokens lie elsewhere.
    read_from: tf.Tensor  # [P] int32, an index into `origin`
    origin: tf.Tensor  # [at least M] int32, the token behind each


def align_words(source: Side, target: Side, tokens: SourceTokens, packed: tf.Tensor) -> Alignment:
    """From the packed links [P] of each part, which may be empty."""
    source_tokens = tokens_of(
        source.words, tokens.letters, tf.gather(tokens.part_sentence, tokens.part)
    )
    packed = tf.where(packed == "", "\0" * _RECORD, packed)
    part = owners(strings.length(packed) // _RECORD)
    letters, positions, weights = tf.split(
        tf.reshape(strings.code_points(packed), [-1, _RECORD]),
        [1, LINKS_PER_TOKEN, LINKS_PER_TOKEN],
        axis=1,
    )
    read = column(tf.gather(tokens.read_from, part)) + positions
    links = tf.gather(tokens.origin, tf.minimum(read, tf.size(tokens.origin) - 1))
    sampled = tokens_of(target.words, letters[:, 0], tf.gather(tokens.part_sentence, part))
    links, weights = (
        tf.reshape(values, [-1, 3 * LINKS_PER_TOKEN]) for values in take((links, weights), sampled)
    )
    return Alignment(
        source,
        target,
        source_tokens,
        tf.gather(tokens.part, source_tokens[:, 0]),
        tf.gather(part, sampled[:, 0]),
        links,
        tf.cast(weights, tf.float32) / (3 * FULL_WEIGHT),
    )


def best_sources(alignment: Alignment) -> tuple[tf.Tensor, tf.Tensor]:
    """For each target word, where the source word that it owes most to starts and ends."""
    first, _, last = tf.unstack(alignment.source_tokens, axis=1)
    word = tf.reshape(count_below(last, alignment.links), tf.shape(alignment.links))
    shared = tf.where(
        tf.equal(word[:, :, None], word[:, None, :]), alignment.weights[:, None, :], 0.0
    )
    best = tf.argmax(tf.reduce_sum(shared, axis=2), axis=1)
    word, token = (tf.gather(values, best, batch_dims=1) for values in (word, alignment.links))
    word = tf.minimum(word, tf.size(last) - 1)
    # In Chinese one token may hold several words.
    last_word = tf.maximum(word, count_below(first, token + 1) - 1)
    words = alignment.source.words
    return tf.gather(words.start, word), tf.gather(words.end, last_word)

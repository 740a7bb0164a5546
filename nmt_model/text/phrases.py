"""Finding the target words that translate a run of source words."""

from typing import NamedTuple

import tensorflow as tf

from nmt_model.runtime.graphs import column, loop, places, take
from nmt_model.text.alignment import Alignment
from nmt_model.text.arrays import count_below, ints, put

# A target word belongs to a phrase if more than this share of its links lead there.
_SHARE = 0.5
_NEARNESS = 0.05  # tells words apart when none has a link into the phrase
_BARRED = -1000.0
NO_PAIR = -1


class Phrases(NamedTuple):
    """Runs of source words, each within one part."""

    first: tf.Tensor  # [Q] int32
    last: tf.Tensor  # [Q] int32
    part: tf.Tensor  # [Q] int32
    turn: tf.Tensor  # [Q] int32, among those of its part; a parent comes before its children
    pair: tf.Tensor  # [Q] int32; NO_PAIR takes no words from the others
    parent: tf.Tensor  # [Q] int32, the pair around it, if that has a phrase in this part
    # Whether its pair began in an earlier part, or ends in a later one.
    from_start: tf.Tensor  # [Q] bool
    to_end: tf.Tensor  # [Q] bool


class _State(NamedTuple):
    turn: tf.Tensor
    holder: tf.Tensor  # [target words] int32, the innermost pair around each
    starts: tf.Tensor  # [Q] int32
    ends: tf.Tensor  # [Q] int32


def translate_phrases(alignment: Alignment, phrases: Phrases) -> tuple[tf.Tensor, tf.Tensor]:
    """Each phrase's first target word and the one after its last.

    A pair takes only words that its parent holds and no sibling does, so it may get none.
    """
    last_turn = tf.reduce_max(phrases.turn)

    def take_turn(state: _State) -> _State:
        chosen = places(phrases.turn == state.turn)
        now = take(phrases, chosen)
        begin, end = (count_below(alignment.target_part, now.part + step) for step in (0, 1))
        sizes = end - begin
        offsets = tf.range(tf.maximum(tf.reduce_max(sizes), 1))
        words = tf.minimum(column(begin) + offsets, tf.size(state.holder) - 1)  # [A, W]
        is_pair = column(now.pair != NO_PAIR)
        is_free = tf.equal(tf.gather(state.holder, words), column(now.parent)) | ~is_pair
        is_free &= offsets < column(sizes)

        share, nearness = _links_into(alignment, now, words)
        merit = tf.where(is_free, 0.0, tf.where(offsets < column(sizes), -10.0, _BARRED))
        anchor = tf.argmax(merit + share + _NEARNESS * nearness, axis=1, output_type=tf.int32)
        anchor = tf.where(now.to_end, tf.maximum(sizes - 1, 0), tf.where(now.from_start, 0, anchor))
        gains = tf.where(is_free, share - _SHARE, _BARRED)
        start, stop = _best_run(gains, column(anchor))
        is_lost = ~tf.gather(is_free, anchor, batch_dims=1)
        stop = tf.where(is_lost, tf.where(now.from_start, 0, tf.minimum(anchor + 1, sizes)), stop)
        start = tf.where(is_lost, stop, start)

        taken = tf.where(is_pair & (offsets >= column(start)) & (offsets < column(stop)))
        holder = put(state.holder, tf.gather_nd(words, taken), tf.gather(now.pair, taken[:, 0]))
        starts, ends = (
            put(state.starts, chosen, begin + start),
            put(state.ends, chosen, begin + stop),
        )
        return _State(state.turn + 1, holder, starts, ends)

    nobody = tf.fill(tf.shape(alignment.target_part), NO_PAIR)
    state = _State(tf.constant(0), nobody, phrases.first, phrases.last)
    return loop(lambda state: state.turn <= last_turn, take_turn, state)[2:]


def _links_into(
    alignment: Alignment, phrases: Phrases, words: tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor]:
    """For target words [A, W], the share of their links into the phrase, and how near they come."""
    links, weights = take((alignment.links, alignment.weights), words)
    first = tf.gather(alignment.source_tokens, phrases.first)[:, :1, None]
    last = tf.gather(alignment.source_tokens, phrases.last)[:, 2:, None]
    distances = tf.cast(tf.nn.relu(tf.maximum(first - links, links - last)), tf.float32)
    share = tf.reduce_sum(tf.where(distances == 0, weights, 0.0), axis=2)
    return share, tf.reduce_sum(weights / (1 + distances), axis=2)


def _best_run(gains: tf.Tensor, anchor: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """The start and stop of the run with the highest sum among those that hold the anchor."""
    sums = tf.cumsum(tf.pad(gains, [[0, 0], [1, 0]]), axis=1)
    is_before = tf.range(tf.shape(sums)[1]) <= anchor
    start = tf.argmin(tf.where(is_before, sums, tf.float32.max), axis=1)
    return ints(start), ints(tf.argmax(tf.where(is_before, tf.float32.min, sums), axis=1))

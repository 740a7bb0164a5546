"""Writing marks and escapes into translated rows. No word changes here.

`codes` are the code points of all rows, with a line feed after each; see `edits`.
"""

from typing import NamedTuple

import tensorflow as tf

from nmt_model.runtime.graphs import column, places, take
from nmt_model.text import strings
from nmt_model.text.alignment import Side
from nmt_model.text.arrays import count_below, following, put, rising_order
from nmt_model.text.edits import Edits
from nmt_model.text.entities import ESCAPABLE


class Insertions(NamedTuple):
    text: tf.Tensor  # [K] string
    place: tf.Tensor  # [K] int32
    is_break: tf.Tensor  # [K] bool; a line break takes the place of a space


def insert(
    codes: tf.Tensor, ends: tf.Tensor, marks: Insertions, escapes: tuple[tf.Tensor, tf.Tensor]
) -> tuple[tf.Tensor, Edits]:
    """The rows that end at `ends`, and the edits that made them."""
    (text, place, is_break), (escaped, spellings) = marks, escapes
    spaces = tf.gather(place, places(is_break & (tf.gather(codes, place) == ord(" "))))
    dropped = tf.concat([spaces, escaped, ends], 0)
    is_kept = put(tf.ones_like(codes), dropped, tf.zeros_like(dropped))
    place = tf.concat([place, escaped, ends], 0)
    text = tf.concat([text, spellings, tf.fill(tf.shape(ends), strings.CUT)], 0)
    place, text = take((place, text), rising_order(place))
    edges = tf.gather(tf.cumsum(is_kept, exclusive=True), place)
    between = strings.from_code_points(
        tf.gather(codes, places(is_kept > 0)), tf.concat([[0], edges], 0)
    )
    whole = tf.strings.reduce_join(between + text, keepdims=True)
    removed = tf.where(place == following(place, -1), 0, 1 - tf.gather(is_kept, place))
    edits = Edits(place, place + removed, strings.length(text) - removed)
    return strings.split(whole).values[:-1], edits


def escapes_in(
    escapes: tf.Tensor, target: Side, is_sentence: tf.Tensor, codes: tf.Tensor, starts: tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor]:
    """The places of the characters that have to be escaped, and how."""
    found = places(tf.equal(column(codes), [ord(character) for character in ESCAPABLE]))
    place, kind = found // len(ESCAPABLE), found % len(ESCAPABLE)
    cells = (count_below(starts, place + 1) - 1) * len(ESCAPABLE) + kind
    text = tf.gather(tf.concat([escapes, [""]], 0), tf.minimum(cells, tf.size(escapes)))
    cell = take(target.cells, count_below(target.cells.end, place + 1))
    is_quote_mark = (text == "&gt;") & ~tf.gather(is_sentence, cell.piece)
    return take((place, text), places((text != "") & ~cell.is_span & ~is_quote_mark))

"""Where markup and line breaks go in translated rows."""

from typing import NamedTuple

import tensorflow as tf

from nmt_model.runtime.graphs import places, take
from nmt_model.text import strings
from nmt_model.text.alignment import Alignment, Side
from nmt_model.text.arrays import (
    any_in,
    combined,
    count_below,
    following,
    indices,
    ints,
    previous,
    put,
    rising_order,
)
from nmt_model.text.edits import Edits, row_starts
from nmt_model.text.insertion import Insertions, escapes_in, insert
from nmt_model.text.markup import AFTER_WORD, BREAK, CLOSING, OPENING, Marks, Markup
from nmt_model.text.pairing import partners
from nmt_model.text.phrases import NO_PAIR, Phrases, translate_phrases

_FIRST_UNSPACED = 0x2E80


class _Anchors(NamedTuple):
    """The source word that each mark leans on: the next for one that opens, else the last."""

    word: tf.Tensor  # [K] int32
    cell: tf.Tensor  # [K] int32, where the mark itself lies
    leans_right: tf.Tensor  # [K] bool
    signs: tf.Tensor  # [K] int32, between the mark and its word
    # False in the layout and at a sentence's edge, where the mark's place is known.
    needs_alignment: tf.Tensor  # [K] bool


def put_back(
    markup: Markup, alignment: Alignment, is_sentence: tf.Tensor, rows: tf.Tensor, copies: tf.Tensor
) -> tuple[tf.Tensor, Edits]:
    """The rows with their marks and escapes, and the edits that made them.

    For each of the source's spans, `copies` tells which of the target's is a copy of it, or -1.
    """
    marks, codes = markup.marks, strings.code_points(rows + "\n")
    marks, anchors = _anchor(marks, alignment.source)
    first, last = (tf.gather(marks.place, end) for end in _ends(markup.marks.partner))
    is_in_copy, in_copy = _in_copies(alignment, copies, marks.place, first, last)
    anchors = anchors._replace(needs_alignment=anchors.needs_alignment & ~is_in_copy)
    known = _known_places(marks, anchors, alignment, is_sentence)
    place = tf.where(anchors.needs_alignment, _aligned_places(marks, anchors, alignment), known)
    ends_in_copy, end_in_copy = _in_copies(alignment, copies, *[marks.place] * 3)
    place = tf.where(is_in_copy, in_copy, tf.where(ends_in_copy, end_in_copy, place))
    is_break = marks.kind == BREAK
    breaks = _break_places(marks, anchors, alignment, codes, is_sentence, known)
    starts = row_starts(rows)
    ends = starts + strings.length(rows)
    place = tf.clip_by_value(tf.where(is_break, breaks, place), *take((starts, ends), marks.row))
    marked = _nested(marks, markup.marks.partner, place)

    escaped = escapes_in(markup.escapes, alignment.target, is_sentence, codes, starts)
    return insert(codes, ends, marked, escaped)


def _anchor(marks: Marks, source: Side) -> tuple[Marks, _Anchors]:
    """A pair that holds no word becomes two marks after a word."""
    words, place = source.words, marks.place
    following_word = count_below(words.end, place + 1)
    last_word = count_below(words.start, place) - 1
    opening, closing = _ends(marks.partner)
    first, last = tf.gather(following_word, opening), tf.gather(last_word, closing)
    is_pair = opening != closing
    kind = tf.where(is_pair & (first > last), AFTER_WORD, marks.kind)
    leans_right = kind >= BREAK
    word = tf.where(leans_right, following_word, tf.maximum(last_word, 0))
    cell = tf.where(
        leans_right,
        count_below(source.cells.start, place + 1) - 1,
        count_below(source.cells.end, place),
    )
    start, end, piece, before, after = take((*words[:3], words.before, words.after), word)
    is_near = (piece == tf.gather(source.cells.piece, cell)) & (leans_right | (start < place))
    signs = tf.clip_by_value(
        tf.where(leans_right, start - place, place - end), 0, tf.where(leans_right, before, after)
    )
    is_first, is_last = take(
        [words.piece != neighbour(words.piece, -1) for neighbour in (previous, following)], word
    )
    is_at_edge = tf.where(leans_right, is_first & (place <= start), is_last & (place >= end))
    # <b>Why?</b> also holds the ¿ that its translation starts with, but <b>Why</b>? does not.
    is_outside = is_at_edge | ~is_near
    is_whole = tf.gather(is_outside, opening) & tf.gather(is_outside, closing)
    is_whole &= tf.gather((signs > 0) | (after == 0) | ~is_near, closing)
    is_point = (kind != OPENING) & (kind != CLOSING)
    is_known = ~is_near | tf.where(is_point, is_at_edge & ~leans_right, is_whole)
    is_known |= is_at_edge & is_point & ~_is_mnemonic(marks.text)
    partner = tf.where(is_point, indices(place), marks.partner)
    anchors = _Anchors(word, cell, leans_right, signs, ~is_known & (kind != BREAK))
    return marks._replace(kind=kind, partner=partner), anchors


def _is_mnemonic(text: tf.Tensor) -> tf.Tensor:
    return strings.matches(text, "[&_].*")


def _ends(partner: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    own = indices(partner)
    return tf.minimum(own, partner), tf.maximum(own, partner)


def _piece_edges(side: Side, piece: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """The first and last cell of each piece."""
    return count_below(side.cells.piece, piece), count_below(side.cells.piece, piece + 1) - 1


def _known_places(
    marks: Marks, anchors: _Anchors, alignment: Alignment, is_sentence: tf.Tensor
) -> tf.Tensor:
    """Layout has the same cells on both sides, and a sentence has its first and last."""
    source, target = alignment.source, alignment.target
    own = take(source.cells, anchors.cell)
    (own_first, _), (first, last) = (_piece_edges(side, own.piece) for side in (source, target))
    is_past = own.start < marks.place
    is_start = (anchors.cell == own_first) | ((anchors.cell == own_first + 1) & ~is_past)
    in_sentence = tf.gather(is_sentence, own.piece)
    cell = tf.minimum(first + anchors.cell - own_first, last)
    found = take(target.cells, tf.where(in_sentence, tf.where(is_start, first, last), cell))
    # In a sentence, the distance to its edge stays.
    edges = take(source.cells, tf.stack(_piece_edges(source, own.piece)))
    from_end = tf.where(in_sentence, ~is_start, is_past & (marks.place == own.end))
    place = tf.where(
        from_end,
        found.end - tf.where(in_sentence, edges.end[1] - marks.place, 0),
        found.start + marks.place - tf.where(in_sentence, edges.start[0], own.start),
    )
    return tf.clip_by_value(place, found.start, found.end)


def _in_copies(
    alignment: Alignment, copies: tf.Tensor, place: tf.Tensor, first: tf.Tensor, last: tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor]:
    """Whether each stretch from `first` to `last` is only a part of a span that is copied, and
    where in the copy its `place` lies."""
    # One more span, past every place, gives each search something to find.
    (starts, ends), (new_starts, _) = (
        [
            tf.pad(tf.gather(edge, places(side.cells.is_span)), [[0, 1]], constant_values=2**30)
            for edge in side.cells[:2]
        ]
        for side in (alignment.source, alignment.target)
    )
    span = count_below(ends, first + 1)
    start, end, copy = take((starts, ends, tf.concat([copies, [-1]], 0)), span)
    is_inside = (start <= first) & (last <= end) & (last > start) & (last - first < end - start)
    return is_inside & (copy >= 0), tf.gather(new_starts, tf.maximum(copy, 0)) + place - start


def _aligned_places(marks: Marks, anchors: _Anchors, alignment: Alignment) -> tf.Tensor:
    own, (opening, closing) = indices(marks.place), _ends(marks.partner)
    is_pair = opening != closing
    part = tf.where(anchors.needs_alignment, tf.gather(alignment.source_part, anchors.word), -1)
    is_open_ended = tf.gather(part, marks.partner) != part
    from_start, to_end = (is_open_ended & (marks.kind == kind) for kind in (CLOSING, OPENING))
    first, last = take(anchors.word, opening), take(anchors.word, closing)
    first = tf.where(from_start, count_below(alignment.source_part, part), first)
    last = tf.where(to_end, count_below(alignment.source_part, part + 1) - 1, last)

    steps = tf.sign(marks.partner - own)
    depth = tf.cumsum(steps) - tf.maximum(steps, 0)
    # A pair's parent is the last opening before it that lies one level further out.
    keys = combined(tf.where(steps > 0, depth, -2), own)
    order = rising_order(keys)
    before = count_below(tf.gather(keys, order), combined(depth - 1, own)) - 1
    parent = tf.gather(order, tf.maximum(before, 0))
    is_here = [tf.gather(part, end) == part for end in (parent, tf.gather(marks.partner, parent))]
    parent = tf.where((depth > 0) & (is_here[0] | is_here[1]), parent, NO_PAIR)

    # A pair within one part is looked for once, by its opening.
    asker = tf.where(is_open_ended, own, opening)
    asking = places(anchors.needs_alignment & (asker == own))
    priority = combined(part, 2 * depth + ints(~is_open_ended))
    asking = tf.gather(asking, rising_order(tf.gather(priority, asking)))
    parts = tf.gather(part, asking)
    pair = tf.where(is_pair, opening, NO_PAIR)
    phrases = take(Phrases(first, last, part, part, pair, parent, from_start, to_end), asking)
    phrases = phrases._replace(turn=indices(parts) - count_below(parts, parts))
    start, stop = (
        tf.gather(put(tf.zeros_like(own), asking, found), asker)
        for found in translate_phrases(alignment, phrases)
    )

    words = alignment.target.words
    head, tail = take(words, start), take(words, tf.maximum(stop - 1, 0))
    # A pair that got no word lies between two, or at the edge that it comes from.
    between = tf.where(from_start, head.start, tail.end + tf.where(to_end, tail.after, 0))
    place = tf.where(
        anchors.leans_right,
        head.start - tf.minimum(anchors.signs, head.before),
        tail.end + tf.minimum(anchors.signs, tail.after),
    )
    return tf.where(start == stop, between, place)


def _break_places(
    marks: Marks,
    anchors: _Anchors,
    alignment: Alignment,
    codes: tf.Tensor,
    is_sentence: tf.Tensor,
    known: tf.Tensor,
) -> tf.Tensor:
    """A line ends about as far into the translation as it did into the sentence."""
    piece = tf.gather(alignment.source.cells.piece, anchors.cell)
    (own_start, own_end), (start, end) = (
        (tf.gather(side.cells.start, first), tf.gather(side.cells.end, last))
        for side in (alignment.source, alignment.target)
        for first, last in [_piece_edges(side, piece)]
    )
    share = (marks.place - own_start) / tf.maximum(own_end - own_start, 1)
    goal = start + ints(share * tf.cast(end - start, tf.float64))
    cells = alignment.target.cells
    gaps = places((codes == ord(" ")) | (codes >= _FIRST_UNSPACED))
    gaps = tf.gather(gaps, places(~tf.gather(cells.is_span, count_below(cells.end, gaps + 1))))
    gaps = tf.concat([[-1], gaps, [tf.size(codes)]], 0)
    after = count_below(gaps, goal)
    earlier, later = tf.gather(gaps, tf.maximum(after - 1, 0)), tf.gather(gaps, after)
    is_earlier = (earlier > start) & ((goal - earlier < later - goal) | (later >= end))
    place = tf.where(is_earlier, earlier, tf.minimum(later, end))
    return tf.where(tf.gather(is_sentence, piece), place, known)


def _nested(marks: Marks, partner: tf.Tensor, place: tf.Tensor) -> Insertions:
    """The marks in their new order.

    If the pairs of a row would cross, they take the same places in the order that they had.
    """
    own, (opening, closing) = indices(place), _ends(partner)
    is_empty = (opening != closing) & (tf.gather(place, opening) == tf.gather(place, closing))
    # At one place, what ends comes before a break, and what begins comes after it.
    side = tf.where(is_empty, -1, tf.sign(marks.kind - BREAK))
    order = rising_order(combined(place, side))
    steps = tf.gather(tf.sign(partner - own), order)
    found = tf.gather(order, partners(marks.row, steps))
    rows = tf.maximum(tf.reduce_max(marks.row), 0) + 1
    is_crossed = any_in(found != tf.gather(partner, order), marks.row, rows)
    paired = places(steps != 0)
    in_turn = put(order, paired, places(opening != closing))
    text = tf.gather(marks.text, tf.where(tf.gather(is_crossed, marks.row), in_turn, order))
    return Insertions(text, tf.gather(place, order), tf.gather(marks.kind, order) == BREAK)

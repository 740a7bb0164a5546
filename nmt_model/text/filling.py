"""Putting protected spans into the slots of a translation, with the right spaces around them."""

from typing import NamedTuple

import tensorflow as tf

from nmt_model.runtime.graphs import places, take
from nmt_model.text import markers, strings
from nmt_model.text.arrays import put
from nmt_model.text.casing import capitalized
from nmt_model.text.language_data import UNSPACED
from nmt_model.text.spans import Spans
from nmt_model.text.strings import Pieces, matches, without
from nmt_model.text.typography import SLOT

_ALPHANUMERIC = r"[\pL\pN]"
_SPACED = rf"[^\PL{UNSPACED}]|\pN"
_OPENER = r"[\"“„(\[¿¡]+"
_TAG = f"[{markers.OPENING_TAG}{markers.CLOSING_TAG}]"


class Filled(NamedTuple):
    text: tf.Tensor  # [pieces] string
    masked: tf.Tensor  # [pieces] string, the same with slots
    spans: tf.Tensor  # [Q] string, what went into each slot
    order: tf.Tensor  # [Q] int32, which span that was


def fill_slots(
    spans: Spans, sources: tf.Tensor, outputs: tf.Tensor, order: tf.Tensor, has_terms: bool
) -> Filled:
    """Span `order[i]` goes into the i-th slot. An output has a slot for each source marker."""
    source, output = strings.split_around(sources, SLOT), strings.split_around(outputs, SLOT)
    where, placed = places(source.is_match), take(spans, order)
    values = _mend_spacing(source.values, output, where, order, placed)
    text = placed.target
    if has_terms:
        text = _capitalize_first_terms(spans, source, output._replace(values=values), where, placed)
    filled = output.join(put(values, where, text), outputs)
    return Filled(filled, output.join(values, outputs), text, order)


def _capitalize_first_terms(
    spans: Spans, source: Pieces, output: Pieces, where: tf.Tensor, placed: Spans
) -> tf.Tensor:
    """A term that starts a translation gets a capital if the source started with one."""
    is_first = tf.gather(output.place, where) == 1
    source_start = tf.gather(source.values, where - 1) + spans.source
    is_raised = (
        is_first & (placed.marker == markers.TERM) & matches(placed.target, r"\p{Ll}\P{Lu}*")
    )
    is_raised &= placed.target != placed.source  # a name such as npm
    is_raised &= matches(tf.gather(output.values, where - 1), r"\pP*")
    is_raised &= matches(source_start, r"\pP*\p{Lu}.*")
    return tf.where(is_raised, capitalized(placed.target), placed.target)


def _mend_spacing(
    source: tf.Tensor, output: Pieces, where: tf.Tensor, order: tf.Tensor, placed: Spans
) -> tf.Tensor:
    """Makes each span touch its neighbours in the translation as it did in the source."""
    replace = tf.strings.regex_replace
    was_before, was_after = (tf.gather(source, tf.gather(where, order) + step) for step in (-1, 1))
    is_markup = matches(placed.marker, _TAG) | matches(placed.source, "&.*;|<.*>")

    after = tf.gather(output.values, where + 1)
    word, was_word = (
        replace(text, rf"(?s)^{gap}((?:{_SPACED})*).*", r"\1")
        for text, gap in ((after, " *"), (was_after, ""))
    )
    joins = (was_word != "") & (is_markup | (word == was_word))  # as in 500mg
    joins |= matches(after, " *[ºª].*")  # letters to Unicode, but only ever a number's ending
    after = tf.where(joins, without(after, "^ +"), replace(after, f"^(?:{_SPACED})", r" \0"))
    values = put(output.values, where + 1, after)

    before = tf.gather(values, where - 1)
    touched = matches(was_before, f".*(?:{_SPACED})")
    joined = tf.where(is_markup, without(before, " +$"), before)
    before = tf.where(touched, joined, replace(before, f"(?:{_SPACED})$", r"\0 "))

    # A name or term that the model saw brings a space, which no opening quote takes.
    follows_span = tf.gather(output.place, where) > 1
    is_opened = matches(before, rf".* {_OPENER} ") | (
        matches(before, f"{_OPENER} ") & ~follows_span
    )
    before = tf.where(is_opened, without(before, " $"), before)

    # Between two spans with no word in between, the source's own punctuation is right. But a
    # quotation mark has to match its partner, which the model wrote.
    is_bare = follows_span & ~strings.contains(before, f'{_ALPHANUMERIC}|["“”„«»]')
    were_neighbours = order == tf.roll(order, 1, 0) + 1
    keeps_gap = is_bare & were_neighbours & ~strings.contains(was_before, _ALPHANUMERIC)
    beside_markup = is_markup | tf.roll(is_markup, 1, 0)
    before = tf.where(follows_span & (before == "") & ~beside_markup, " ", before)
    before = tf.where(keeps_gap, was_before, before)
    # No two numbers may run together into a third.
    is_fused = matches(before, r".*\d[.,]?") & matches(placed.target, r"\d.*")
    return put(values, where - 1, tf.where(is_fused, before + " ", before))

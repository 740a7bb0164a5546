"""Taking protected spans out of rows, and putting them back into the translation."""

from collections.abc import Mapping
from typing import NamedTuple

import tensorflow as tf

from nmt_model.runtime.graphs import column, places, when
from nmt_model.text import markers, strings
from nmt_model.text.glossary import Glossary
from nmt_model.text.span_patterns import (
    EMPHASIS,
    ESCAPED_BREAK,
    FOOTNOTE,
    ORDERED,
    TAG,
    span_pattern,
)
from nmt_model.text.strings import Pieces
from nmt_model.text.typography import SLOT

_BLOCK_ELEMENTS = (
    "address|article|aside|blockquote|body|br|button|caption|d[dlt]|div|fig\\w+|footer|form"
    "|h[1-6r]|head|header|html|label|li|link|main|meta|nav|[ou]l|option|p|pre|script|section"
    "|select|style|table|tbody|t[dhr]|tfoot|thead|title"
)
_BLOCK = rf"(?is:(?:</?(?:{_BLOCK_ELEMENTS})[\s/>]|<[!?]|(?:```|~~~).*\n).*)"
# The first that fits decides.
_KINDS = {
    markers.BLOCK_TAG: rf"{ESCAPED_BREAK}|{_BLOCK}",
    markers.CLOSING_TAG: rf"</.*>|{EMPHASIS}|{FOOTNOTE}|&(?:quot|r[sd]quo|raquo|#34);",
    markers.OPENING_TAG: TAG,
    markers.DECORATION: r"[\pM\p{So}\p{Sk}\p{Cf}\x{1F000}-\x{1FFFF}]+|&nbsp;",
}
_ALPHANUMERIC = r"[\pL\pN]"


class SpanFinder(tf.Module):
    def __init__(self, alphabet: frozenset[str], glossary: Mapping[str, str] | None = None) -> None:
        super().__init__()
        self._pattern = span_pattern(alphabet)
        self._glossary = Glossary(glossary) if glossary else None

    def __call__(self, text: tf.Tensor, use_glossary: bool = True) -> tuple[tf.Tensor, tf.Tensor]:
        """Rows with a marker for each span, and the spans of all rows in order."""
        if self._glossary is None or not use_glossary:
            pieces = strings.split_around(text, self._pattern)
        else:
            terms = strings.split(self._glossary.fence(text))
            rest = strings.fence(terms.values, self._pattern)
            fenced = tf.where(terms.is_match, strings.CUT + terms.values + strings.CUT, rest)
            pieces = strings.split(terms.join(fenced, text))

        def mask() -> tuple[tf.Tensor, tf.Tensor]:
            where = places(pieces.is_match)
            spans = tf.gather(pieces.values, where)
            kinds = tf.fill(tf.shape(spans), markers.WORD)
            for marker, pattern in reversed(_KINDS.items()):
                kinds = tf.where(tf.strings.regex_full_match(spans, pattern), marker, kinds)
            masked = tf.tensor_scatter_nd_update(pieces.values, column(where), kinds)
            return pieces.join(masked, text), spans

        has_spans = tf.size(pieces.values) > tf.size(text)
        return when(has_spans, mask, (text, tf.constant([], tf.string)))


def restore_spans(
    spans: tf.Tensor,
    sources: tf.Tensor,
    outputs: tf.Tensor,
    is_translated: tf.Tensor,
    moves: tf.Tensor,
) -> tf.Tensor:
    """Fill the slots of `outputs`, which has as many in each piece as `sources` has markers.

    `moves` says, for the slots of all translated pieces in order, which of them each one was.
    """
    source, output = strings.split_around(sources, SLOT), strings.split_around(outputs, SLOT)
    where = places(source.is_match)
    movable = places(tf.gather(is_translated, tf.gather(source.owner, where)))
    order = tf.tensor_scatter_nd_update(
        tf.range(tf.size(spans)), column(movable), tf.gather(movable, moves)
    )
    # Tags and unnumbered fields take the places that the model chose, but in their own order.
    is_ordered = tf.strings.regex_full_match(spans, ORDERED)
    ordered_places = column(places(tf.gather(is_ordered, order)))
    order = tf.tensor_scatter_nd_update(order, ordered_places, places(is_ordered))

    is_markup = tf.strings.regex_full_match(spans, rf"{TAG}|&.*;|{EMPHASIS}")
    values = _Spacing(source.values, where, order, tf.gather(is_markup, order)).mend(output)
    values = tf.tensor_scatter_nd_update(values, column(where), tf.gather(spans, order))
    return output.join(values, outputs)


class _Spacing(NamedTuple):
    """Makes each span touch its neighbours in the translation as it did in the source."""

    source: tf.Tensor  # [P] string, text alternating with markers
    where: tf.Tensor  # [Q] int32, the places of the markers
    order: tf.Tensor  # [Q] int32, the span that goes in each place
    is_markup: tf.Tensor  # [Q] bool, for each place

    def mend(self, output: Pieces) -> tf.Tensor:
        replace, matches = tf.strings.regex_replace, tf.strings.regex_full_match
        origin = tf.gather(self.where, self.order)
        was_before, was_after = (
            tf.gather(self.source, origin - 1),
            tf.gather(self.source, origin + 1),
        )

        after = tf.gather(output.values, self.where + 1)
        touched = matches(was_after, rf"(?s){_ALPHANUMERIC}.*")
        first_words = [
            replace(text, rf"(?s)^ *({_ALPHANUMERIC}*).*", r"\1") for text in (after, was_after)
        ]
        joins = touched & (self.is_markup | (first_words[0] == first_words[1]))  # <b>new, 500mg
        after = tf.where(
            joins, replace(after, "^ +", ""), replace(after, f"^{_ALPHANUMERIC}", r" \0")
        )
        values = tf.tensor_scatter_nd_update(output.values, column(self.where + 1), after)

        before = tf.gather(values, self.where - 1)
        touched = matches(was_before, rf"(?s).*{_ALPHANUMERIC}")
        joined = tf.where(self.is_markup, replace(before, " +$", ""), before)
        before = tf.where(touched, joined, replace(before, f"{_ALPHANUMERIC}$", r"\0 "))

        # Between two spans with no word in between, the source's own punctuation is right.
        follows_span = tf.gather(output.place, self.where) > 1
        is_bare = follows_span & ~strings.contains(before, _ALPHANUMERIC)
        were_neighbours = self.order == tf.roll(self.order, 1, 0) + 1
        keeps_gap = is_bare & were_neighbours & ~strings.contains(was_before, _ALPHANUMERIC)
        beside_markup = self.is_markup | tf.roll(self.is_markup, 1, 0)
        before = tf.where(follows_span & (before == "") & ~beside_markup, " ", before)
        before = tf.where(keeps_gap, was_before, before)
        return tf.tensor_scatter_nd_update(values, column(self.where - 1), before)

"""Taking protected spans out of rows."""

from collections.abc import Mapping
from typing import NamedTuple

import tensorflow as tf

from nmt_model.runtime.graphs import places, take, when
from nmt_model.text import markers, messages, strings
from nmt_model.text.arrays import any_in, ints, nothing, put
from nmt_model.text.foreign import ForeignText
from nmt_model.text.glossary import Glossary, forms_of
from nmt_model.text.language_pair import LanguagePair
from nmt_model.text.numbers import Separators, ShortNumbers, line_numbers
from nmt_model.text.span_patterns import (
    CONTROL_TAG,
    ESCAPED_BREAK,
    PROTECTED,
    TAG,
    UNNUMBERED_FIELD,
)
from nmt_model.text.strings import Pieces

BLOCK_ELEMENTS = (
    "address|article|aside|blockquote|body|br|button|caption|d[dlt]|div|fig\\w+|footer|form"
    "|h[1-6r]|head|header|html|item|label|li|link|main|meta|nav|[ou]l|option|p|pre|script|section"
    "|select|string|style|summary|table|tbody|t[dhr]|tfoot|thead|title"
)
_BLOCK = rf"(?i:</?(?:{BLOCK_ELEMENTS})[\s/>]|<[!?]|(?:```|~~~).*\n|```\w*$|\]\]>|\[.*\]: ).*"
_LINE_FEED = "%n"  # in Java; in Qt it is a count, and a space follows
# The first that fits decides. An empty span parts two elements that touch.
_KINDS = {
    markers.BLOCK_TAG: rf"|{ESCAPED_BREAK}|{messages.SYNTAX}|{CONTROL_TAG}|{_BLOCK}",
    markers.CLOSING_TAG: r"</[^<>]*>|\*{2,3}|~~|__",
    markers.WORD: r"<[^<>]*/>|<img\b.*",
    markers.OPENING_TAG: TAG,
    markers.FIELD: UNNUMBERED_FIELD,
    markers.DECORATION: r"[\pM\p{So}\p{Sk}\p{Cf}\x{1F000}-\x{1FFFF}]+",
}
# These are prose, and are matched only so that no flag, number or field starts among them.
_PROSE = r"--+|\.\.+|%[a-z]{3,}"
_SPAN = rf"\b--+|\b%[a-z]{{3,}}|{PROTECTED}|\.\.+|\p{{Nd}}+"


class Spans(NamedTuple):
    """Of all rows, in order."""

    marker: tf.Tensor  # [Q] string
    source: tf.Tensor  # [Q] string, as it stood in the row
    target: tf.Tensor  # [Q] string, as it goes into the translation
    shown: tf.Tensor  # [Q] string, what the model may see in its place, if anything

    @classmethod
    def none(cls) -> "Spans":
        return cls(*nothing(*[tf.string] * 4))


class SpanFinder(tf.Module):
    def __init__(
        self,
        languages: LanguagePair,
        short_numbers: ShortNumbers,
        forms: tf.lookup.StaticHashTable,
        is_target: bool = False,
        glossary: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__()
        vocabulary = languages.vocabulary
        alphabet = vocabulary.target_alphabet if is_target else vocabulary.alphabet
        self._foreign = ForeignText(alphabet, vocabulary.compounds(is_target))
        self._short_numbers = short_numbers
        self._separators = Separators(languages.source, languages.target, forms)
        self._glossary = Glossary(glossary, alphabet, languages.source) if glossary else None

    def __call__(
        self, fenced: tf.Tensor, has_messages: tf.Tensor | None = None
    ) -> tuple[tf.Tensor, Spans]:
        """Rows with a marker for each span, and the spans. What is fenced is a span already.

        Without `has_messages` the rows are taken literally: no ICU branches, and no glossary.
        """
        glossary = None
        if has_messages is not None:
            fenced = when(has_messages, lambda: messages.fence_syntax(fenced), fenced)
            if glossary := self._glossary:
                fenced = strings.change_unfenced(fenced, glossary.fence)
        fenced = strings.change_unfenced(fenced, lambda text: strings.fence(text, _SPAN))
        fenced = strings.change_unfenced(fenced, self._foreign.fence)
        pieces = strings.split(fenced)
        has_spans = tf.size(pieces.values) > tf.size(fenced)
        return when(
            has_spans, lambda: self._mask(pieces, fenced, bool(glossary)), (fenced, Spans.none())
        )

    def _mask(self, pieces: Pieces, like: tf.Tensor, has_terms: bool) -> tuple[tf.Tensor, Spans]:
        where = places(pieces.is_match)
        before, text, after = (tf.gather(pieces.values, where + step) for step in (-1, 0, 1))
        starts_row = tf.gather(pieces.place, where) == 1
        marker = tf.fill(tf.shape(text), markers.WORD)
        for kind, pattern in reversed(_KINDS.items()):
            marker = tf.where(strings.matches(text, pattern), kind, marker)
        is_line_feed = (text == _LINE_FEED) & ~strings.matches(after, r" \PL*\p{Ll}.*|\).*")
        marker = tf.where(is_line_feed, markers.BLOCK_TAG, marker)
        target = self._separators(text, before, after, line_numbers(before, starts_row))
        stays = self._short_numbers.are_shown(text, before, starts_row)

        def sample_counts() -> tf.Tensor:
            # A sample is found again by its digit, so its row may show no other like it.
            row, is_like = tf.cumsum(ints(starts_row)), stays & strings.matches(text, "[1-4]")
            is_taken = tf.gather(any_in(is_like, row, tf.size(row) + 1), row)
            return tf.where(is_taken, "", messages.sample_counts(text, after))

        has_counts = tf.reduce_any(text == messages.COUNT)
        shown = when(has_counts, sample_counts, tf.fill(tf.shape(text), ""))
        spans = Spans(marker, text, target, shown)
        if has_terms:
            is_term, *forms = forms_of(text)
            spans = Spans(*map(tf.where, [is_term] * 4, (markers.TERM, *forms), spans))

        stays |= strings.matches(text, _PROSE) & ((before == "") | ~strings.matches(text, "%.*"))
        masked = put(pieces.values, where, tf.where(stays, text, spans.marker))
        return pieces.join(masked, like), take(spans, places(~stays))

"""From rows of real text to parts for the model."""

from collections.abc import Mapping
from typing import NamedTuple

import tensorflow as tf

from nmt_model.runtime.graphs import owners, places, when
from nmt_model.text import edges, markers, messages, strings
from nmt_model.text.arrays import any_in, indices, ints, nothing, put
from nmt_model.text.casing import Case, Casing, usual_forms
from nmt_model.text.language_pair import LanguagePair
from nmt_model.text.markup import BREAK, Markup, MarkupFinder
from nmt_model.text.names import NameFinder
from nmt_model.text.numbers import ShortNumbers
from nmt_model.text.parts import Debts, Runs, cut_into_parts, is_owed, is_slot, longest_part
from nmt_model.text.sentences import SentenceSplitter
from nmt_model.text.spans import SpanFinder, Spans
from nmt_model.text.strings import Pieces
from nmt_model.text.typography import SLOT, Typography, tidy_spaces
from nmt_model.text.variants import Variants, add_variants
from nmt_model.tokenization.tokenizer import Tokenizer

_LETTER = r"[\p{Lu}\p{Ll}\p{Lt}\p{Lo}]"
_ORDERED = f"[{markers.FIELD}{markers.OPENING_TAG}{markers.CLOSING_TAG}]"
# Most languages would turn "%s's %s" around, which the order of the fields forbids.
_POSSESSIVE = rf"({markers.FIELD})'s ((?:\w+ ){{0,2}}{markers.FIELD})"


class Sentences(NamedTuple):
    spans: Spans
    pieces: Pieces  # the rows, with markers for spans, cut into sentences and layout
    is_sentence: tf.Tensor  # [pieces] bool
    plain: tf.Tensor  # [sentences] string, in plain spelling
    slot_spans: tf.Tensor  # [slots] int32, the spans that lie in sentences

    def rows(self) -> tf.Tensor:
        """The row of each sentence, [sentences] int64."""
        return tf.gather(self.pieces.owner, places(self.is_sentence))


class Parts(NamedTuple):
    """P parts, and then E variants of some of them, make P + E runs."""

    runs: Runs
    debts: Debts  # of each run
    row: tf.Tensor  # [P] int32
    needs_links: tf.Tensor  # [P] bool
    sentence: tf.Tensor  # [P] int32
    first_slot: tf.Tensor  # [slots] int32: for each slot, the index of the first one in its part
    origin: tf.Tensor  # for each token of a run, the token of a part; empty if they are the same
    variants: Variants


class Frame(NamedTuple):
    """All that the model does not see."""

    markup: Markup
    sentences: Sentences
    wrapping: edges.Wrapping
    case: Case


class Document(NamedTuple):
    frame: Frame
    parts: Parts
    is_plain: tf.Tensor  # whether each row is one part, which needs nothing put back


class DocumentReader(tf.Module):
    def __init__(
        self,
        languages: LanguagePair,
        tokenizer: Tokenizer,
        max_length: int,
        glossary: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__()
        self._vocabulary, self._max_length = languages.vocabulary, max_length
        self._policy, self._tokenizer = languages.policy, tokenizer
        self._numbers = ShortNumbers(tokenizer)
        self._find_markup = MarkupFinder(languages.source)
        forms = usual_forms(languages)
        self._find_spans = [
            SpanFinder(languages, self._numbers, forms, glossary=glossary),
            SpanFinder(languages, self._numbers, forms, is_target=True),
        ]
        self._split = [SentenceSplitter(languages.source), SentenceSplitter(languages.target)]
        self._typography = Typography(self._vocabulary.alphabet)
        self._find_names, self._casing = NameFinder(languages, forms), Casing(languages, forms)
        self._plain = None if glossary else _plain_sentence(self._vocabulary.alphabet)

    def literally(self, rows: tf.Tensor, is_target: bool) -> Sentences:
        """Without their markup, but with no glossary, names or repairs."""
        masked, spans = self._find_spans[is_target](self._find_markup(rows)[0])
        return self._sentences(masked, spans, is_target)

    def tokenize(self, text: tf.Tensor, is_target: bool) -> tuple[tf.Tensor, tf.Tensor]:
        tokens = self._tokenizer.tokenize(self._numbers.set_apart(text), is_target)
        return self._numbers.without_ends(*tokens)

    def _sentences(self, masked: tf.Tensor, spans: Spans, is_target: bool = False) -> Sentences:
        pieces = self._split[is_target](masked)
        is_sentence = ~pieces.is_match & strings.contains(pieces.values, _LETTER)
        text = tf.gather(pieces.values, places(is_sentence))
        text = tidy_spaces(text if is_target else self._typography(text))
        slots = strings.length(strings.without(pieces.values, f"[^{SLOT[1:]}+"))
        return Sentences(
            spans, pieces, is_sentence, text, places(tf.gather(is_sentence, owners(slots)))
        )

    def take_apart(self, rows: tf.Tensor, with_links: bool = False) -> Document:
        """A plain sentence would pass through every stage unchanged, so it skips them all."""
        if self._plain is None:
            is_plain, (frame, text) = tf.constant(False), self._frame(rows)
        else:
            is_plain = tf.strings.regex_full_match(rows, self._plain)
            is_plain = tf.reduce_all(is_plain & ~strings.contains(rows, self._find_names.cue))
            frame, text = when(~is_plain, lambda: self._frame(rows), (_plain_frame(rows), rows))
        ids, lengths = self._tokenizer.tokenize(text)
        is_plain &= tf.reduce_all(lengths <= longest_part(self._max_length))
        each, (none,) = indices(rows), nothing(tf.int32)
        whole = Parts(
            Runs.of(ids, lengths),
            Debts.none(tf.size(rows)),
            each,
            tf.fill(tf.shape(rows), with_links),
            each,
            none,
            none,
            Variants.none(each),
        )
        parts = when(~is_plain, lambda: self._parts(frame, ids, lengths, whole.needs_links), whole)
        return Document(frame, parts, is_plain)

    def _frame(self, rows: tf.Tensor) -> tuple[Frame, tf.Tensor]:
        """Also what to tokenize: the sentences, and then the spans that may be shown."""
        fenced, markup = self._find_markup(rows)
        masked, spans = self._find_spans[0](fenced, messages.has_message(rows))
        sentences = self._sentences(*self._find_names(masked, spans))
        text = sentences.plain
        wrapping, case = edges.Wrapping.none(text), Case.unchanged(text)
        if self._policy.copy_edges:
            text, wrapping = edges.unwrap(text)
        frame = Frame(markup, sentences._replace(plain=text), wrapping, case)
        if self._policy.recase:
            text, case = self._casing(text)
        text = self._numbers.set_apart(tf.strings.regex_replace(text, _POSSESSIVE, r"\1: \2"))
        return frame._replace(case=case), tf.concat([text, _shown(sentences)[1]], 0)

    def _parts(
        self, frame: Frame, ids: tf.Tensor, lengths: tf.Tensor, row_needs_links: tf.Tensor
    ) -> Parts:
        sentences, marks = frame.sentences, frame.markup.marks
        ids, lengths = self._numbers.without_ends(ids, lengths)
        lengths, shown_lengths = tf.split(lengths, [tf.size(sentences.plain), -1])
        ids, shown_ids = tf.split(ids, [tf.reduce_sum(lengths), -1])
        runs, sentence, first_slot = cut_into_parts(
            self._vocabulary, longest_part(self._max_length), ids, lengths
        )
        slots = places(is_slot(ids))
        is_ordered = strings.matches(
            tf.gather(sentences.spans.marker, sentences.slot_spans), _ORDERED
        )
        is_ordered = put(ids < 0, slots, is_ordered)

        shown, text = _shown(sentences)
        spelled = Runs.of(shown_ids, shown_lengths)
        runs, origin, variants = when(
            tf.size(shown) > 0,
            lambda: add_variants(
                self._vocabulary, self._max_length, runs, tf.gather(slots, shown), text, spelled
            ),
            (runs, indices(ids), Variants.none(indices(sentence))),
        )
        owed = is_owed(self._vocabulary, runs.ids)
        debts = when(
            tf.reduce_any(owed),
            lambda: Debts.of(runs, owed, tf.gather(is_ordered, origin)),
            Debts.none(tf.size(runs.lengths)),
        )
        row = ints(tf.gather(sentences.rows(), sentence))
        row_needs_links |= any_in(marks.kind != BREAK, marks.row, tf.size(row_needs_links))
        needs_links = tf.gather(row_needs_links, row)
        return Parts(runs, debts, row, needs_links, sentence, first_slot, origin, variants)


def _shown(sentences: Sentences) -> tuple[tf.Tensor, tf.Tensor]:
    """The slots whose span the model may see, and what it would see."""
    text = tf.gather(sentences.spans.shown, sentences.slot_spans)
    where = places(text != "")
    return where, tf.gather(text, where)


def _plain_sentence(alphabet: frozenset[str]) -> str:
    """One sentence of ordinary words, in ordinary case, with commas and a final stop."""
    small, capital = (
        f"[{strings.character_class(filter(has_case, alphabet & _COMMON_LETTERS)) or ' '}]"
        for has_case in (str.islower, str.isupper)
    )
    word = rf"{small}{{1,20}}(?:['-]{small}{{1,20}})?"
    raised = rf"(?:{capital}{word}|I(?:'{small}{{1,2}})?)"
    return rf"(?:{raised}|A)(?:,? {word}(?:,? {raised})?)+[.?!]"


_COMMON_LETTERS = frozenset(map(chr, [*range(0x41, 0x17F), *range(0x410, 0x450)]))


def _plain_frame(rows: tf.Tensor) -> Frame:
    each = tf.range(tf.size(rows, tf.int64))
    pieces = Pieces(rows, each, tf.zeros_like(each))
    sentences = Sentences(Spans.none(), pieces, each >= 0, rows, *nothing(tf.int32))
    return Frame(Markup.none(), sentences, edges.Wrapping.none(rows), Case.unchanged(rows))

"""From rows of real text to parts for the model, and from their translations back to rows."""

from collections.abc import Mapping
from typing import NamedTuple

import tensorflow as tf

from nmt_model.runtime.graphs import column, places, when
from nmt_model.text import edges, strings
from nmt_model.text.casing import Case, Casing, restore_case
from nmt_model.text.language_pair import LanguagePair
from nmt_model.text.parts import Parts, make_parts
from nmt_model.text.sentences import SentenceSplitter
from nmt_model.text.spans import SpanFinder, restore_spans
from nmt_model.text.strings import Pieces
from nmt_model.text.typography import SLOT, Typography, tidy_spaces
from nmt_model.tokenization.tokenizer import Tokenizer
from nmt_model.tokenization.vocabulary import SLOT_PIECES

_LETTER = r"[\p{Lu}\p{Ll}\p{Lt}\p{Lo}]"


class Sentences(NamedTuple):
    spans: tf.Tensor  # [Q] string, the protected spans of all rows in order
    pieces: Pieces  # the rows, with markers for spans, cut into sentences and layout
    is_sentence: tf.Tensor  # [pieces] bool
    plain: tf.Tensor  # [sentences] string, in plain spelling

    def rows(self) -> tf.Tensor:
        """The row of each sentence, [sentences] int64."""
        return tf.gather(self.pieces.owner, places(self.is_sentence))


class Document(NamedTuple):
    sentences: Sentences
    wrapping: edges.Wrapping
    case: Case
    parts: Parts
    row: tf.Tensor  # [P] int64, the row of each part


class DocumentProcessor(tf.Module):
    def __init__(
        self,
        languages: LanguagePair,
        tokenizer: Tokenizer,
        max_length: int,
        glossary: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__()
        self._vocabulary, self._max_length = languages.vocabulary, max_length
        self._tokenizer = tokenizer
        self._find_spans = SpanFinder(self._vocabulary.alphabet, glossary)
        self._typography = Typography(self._vocabulary.alphabet)
        self._casing = Casing(languages)
        self._split_source = SentenceSplitter(languages.source)
        self._split_target = SentenceSplitter(languages.target)

    def sentences(
        self, rows: tf.Tensor, is_target: bool = False, literally: bool = False
    ) -> Sentences:
        """With `literally`, the glossary plays no part."""
        masked, spans = self._find_spans(rows, use_glossary=not literally)
        pieces = (self._split_target if is_target else self._split_source)(masked)
        is_sentence = ~pieces.is_match & strings.contains(pieces.values, _LETTER)
        text = tf.gather(pieces.values, places(is_sentence))
        text = tidy_spaces(text if is_target else self._typography(text))
        return Sentences(spans, pieces, is_sentence, text)

    def tokenize(self, text: tf.Tensor, is_target: bool = False) -> tuple[tf.Tensor, tf.Tensor]:
        return self._tokenizer.tokenize(text, is_target)

    def take_apart(self, rows: tf.Tensor) -> Document:
        sentences = self.sentences(rows)
        inside, wrapping = edges.unwrap(sentences.plain)
        text, case = self._casing(inside)
        parts = make_parts(self._vocabulary, self._max_length, *self.tokenize(text))
        row = tf.gather(sentences.rows(), parts.sentence)
        return Document(sentences._replace(plain=inside), wrapping, case, parts, row)

    def put_together(
        self, document: Document, translations: tf.Tensor, like: tf.Tensor
    ) -> tf.Tensor:
        """Rows from one translation for each part, which holds each of the part's slots once."""
        sentences, pieces = document.sentences, document.sentences.pieces
        text = restore_case(self._join_parts(document, translations), document.case)
        text = tf.strings.join([document.wrapping.before, text, document.wrapping.after])
        values = tf.tensor_scatter_nd_update(
            pieces.values, column(places(sentences.is_sentence)), text
        )

        def with_spans() -> tf.Tensor:
            slots = tf.strings.regex_replace(translations, f"[^{SLOT[1:]}+", "")
            numbers = tf.strings.unicode_decode(tf.strings.reduce_join(slots), "UTF-8")
            moves = document.parts.first_slot + numbers - ord(SLOT_PIECES[0])
            return restore_spans(
                sentences.spans, pieces.values, values, sentences.is_sentence, moves
            )

        return pieces.join(when(tf.size(sentences.spans) > 0, with_spans, values), like)

    def _join_parts(self, document: Document, translations: tf.Tensor) -> tf.Tensor:
        sources, sentence = document.sentences.plain, document.parts.sentence
        is_last = sentence != tf.concat([sentence, [-1]], axis=0)[1:]
        may_stop = is_last & tf.gather(edges.has_stop(sources), sentence)
        text = tf.where(may_stop, translations, edges.without_full_stop(translations))
        text = strings.join_groups(text, sentence, tf.size(sources), " ")
        # Line breaks belong to the layout, so none may come from the model.
        text = tf.strings.strip(
            tf.strings.regex_replace(text, r"[\p{Z}\p{Cc}]{2,}|[\p{Zl}\p{Zp}\p{Cc}]", " ")
        )
        text = edges.copy_final_pause(text, sources)
        is_one_word = tf.strings.regex_full_match(sources, r"\pP*[\pL\pM']+\pP*")
        return when(
            tf.reduce_any(is_one_word),
            lambda: tf.where(is_one_word, _without_repeats(text), text),
            text,
        )


def _without_repeats(text: tf.Tensor) -> tf.Tensor:
    """Each word only where it first occurs; the punctuation at the end stays."""
    words = strings.split_around(text, r"[ ,;.!?]*[\pL\pM]+")
    bare = strings.lower(tf.strings.regex_replace(words.values, r"^\PL+", ""))
    _, kinds = tf.unique(tf.strings.as_string(words.owner) + " " + bare)
    index = tf.range(tf.size(kinds))
    is_first = index == tf.gather(tf.math.unsorted_segment_min(index, kinds, tf.size(kinds)), kinds)
    return words.join(tf.where(is_first | ~words.is_match, words.values, ""), text)

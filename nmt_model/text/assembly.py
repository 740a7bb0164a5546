"""From a translation of each part back to whole rows."""

from typing import NamedTuple

import tensorflow as tf

from nmt_model.runtime.graphs import owners, places, take, when
from nmt_model.text import edges, markers, strings
from nmt_model.text.alignment import Alignment, Side, SourceTokens, align_words, best_sources
from nmt_model.text.arrays import following, indices, ints, previous, put
from nmt_model.text.casing import restore_case
from nmt_model.text.documents import Document
from nmt_model.text.edits import Edits, row_starts
from nmt_model.text.filling import Filled, fill_slots
from nmt_model.text.language_data import UNSPACED, is_unspaced
from nmt_model.text.language_pair import LanguagePair
from nmt_model.text.parts import is_slot
from nmt_model.text.placement import put_back
from nmt_model.text.typography import SLOT
from nmt_model.text.words import LETTER, find_words, letter_counts
from nmt_model.tokenization.vocabulary import SLOT_PIECES

_WIDE = rf"[{UNSPACED}\x{{3000}}-\x{{303F}}\x{{FF00}}-\x{{FFEF}}]"


class Translations(NamedTuple):
    """One for each part. It holds each of the part's slots once."""

    text: tf.Tensor  # [P] string
    links: tf.Tensor  # [P] string, packed; empty where none were asked for
    run: tf.Tensor  # [P] int32: the part itself, or the variant that was translated instead


class _Plain(NamedTuple):
    """Rows that lack only their markup."""

    rows: tf.Tensor
    filled: Filled


class DocumentWriter:
    def __init__(self, languages: LanguagePair, has_terms: bool) -> None:
        self._vocabulary, self._policy = languages.vocabulary, languages.policy
        self._has_terms = has_terms
        self._was_unspaced, self._is_unspaced = map(
            is_unspaced, (languages.source, languages.target)
        )

    def put_together(self, document: Document, parts: Translations, like: tf.Tensor) -> tf.Tensor:
        markup = document.frame.markup

        def in_full() -> tf.Tensor:
            plain = self._plain_rows(document, parts, like)
            return when(
                (tf.size(markup.marks.text) > 0) | tf.reduce_any(markup.escapes != ""),
                lambda: self._with_markup(document, parts, plain)[0],
                plain.rows,
            )

        return when(~document.is_plain, in_full, self._tidy(parts.text))

    def with_alignment(
        self, document: Document, parts: Translations, sources: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """The rows, and for each its links as "start:end-start:end", source first."""
        plain = self._plain_rows(document, parts, sources)
        rows, edits, alignment = self._with_markup(document, parts, plain)
        words = take(alignment.target.words, indices(alignment.target_part)[:-1])
        row = tf.gather(document.frame.sentences.pieces.owner, words.piece)
        source = document.frame.markup.edits.follow(*(end[:-1] for end in best_sources(alignment)))
        sides = []
        for text, ends in ((sources, source), (rows, edits.follow(words.start, words.end))):
            start = tf.gather(row_starts(text), row)
            sides.append(tf.strings.join([tf.strings.as_string(end - start) for end in ends], ":"))
        return rows, strings.join_groups(tf.strings.join(sides, "-"), row, tf.size(rows), " ")

    def _tidy(self, text: tf.Tensor) -> tf.Tensor:
        # Line breaks belong to the layout, so none may come from the model.
        text = tf.strings.regex_replace(text, r"[\p{Z}\p{Cc}]{2,}|[\p{Zl}\p{Zp}\p{Cc}]", " ")
        if self._is_unspaced:
            for _ in range(2):  # matches overlap
                text = tf.strings.regex_replace(text, rf"({_WIDE}|\d) ({_WIDE})", r"\1\2")
            text = tf.strings.regex_replace(text, rf"({_WIDE}) (\d)", r"\1\2")
        return tf.strings.strip(text)

    def _plain_rows(self, document: Document, parts: Translations, like: tf.Tensor) -> _Plain:
        frame, sentences = document.frame, document.frame.sentences
        pieces, spans = sentences.pieces, sentences.spans
        text = self._join_parts(document, parts.text)
        if self._policy.recase:
            text = restore_case(text, frame.case)
        text = tf.strings.join([frame.wrapping.before, text, frame.wrapping.after])
        masked = put(
            self._layout(sentences.is_sentence, pieces), places(sentences.is_sentence), text
        )

        def with_spans() -> Filled:
            slots = strings.code_points(strings.without(parts.text, f"[^{SLOT[1:]}+"))
            moves = document.parts.first_slot + slots - ord(SLOT_PIECES[0])
            movable = sentences.slot_spans
            order = put(indices(spans.source), movable, tf.gather(movable, moves))
            return fill_slots(spans, pieces.values, masked, order, self._has_terms)

        unfilled = Filled(masked, masked, spans.target, sentences.slot_spans)
        filled = when(tf.size(spans.source) > 0, with_spans, unfilled)
        return _Plain(pieces.join(filled.text, like), filled)

    def _layout(self, is_sentence: tf.Tensor, pieces: strings.Pieces) -> tf.Tensor:
        """With the space between two sentences that the target's script asks for."""
        if not (self._was_unspaced or self._is_unspaced):
            return pieces.values
        is_between = previous(is_sentence, False) & following(is_sentence, False)
        old, new = (" ", "") if self._is_unspaced else ("", " ")
        return tf.where(is_between & (pieces.values == old), new, pieces.values)

    def _join_parts(self, document: Document, translations: tf.Tensor) -> tf.Tensor:
        sources, sentence = document.frame.sentences.plain, document.parts.sentence
        may_stop = sentence != following(sentence, -1)
        if self._policy.copy_edges:
            may_stop &= tf.gather(edges.has_stop(sources), sentence)
        text = tf.where(may_stop, translations, edges.without_full_stop(translations))
        text = self._tidy(strings.join_groups(text, sentence, tf.size(sources), " "))
        # A short number brings its own space.
        text = tf.strings.regex_replace(text, r"([(\[¿¡]) (\d)", r"\1\2")
        return edges.copy_final_pause(text, sources) if self._policy.copy_edges else text

    def _with_markup(
        self, document: Document, parts: Translations, plain: _Plain
    ) -> tuple[tf.Tensor, Edits, Alignment]:
        """One more sentence, of one word, gives every search something to find."""
        sentences, runs, filled = document.frame.sentences, document.parts.runs, plain.filled
        pieces, spans, size = sentences.pieces, sentences.spans, tf.size(parts.text)
        row = tf.concat([ints(pieces.owner), [tf.size(plain.rows)]], 0)
        is_sentence = tf.concat([sentences.is_sentence, [True]], 0)
        source, target = (tf.concat([side, ["a"]], 0) for side in (pieces.values, filled.masked))

        part = owners(runs.lengths[:size])
        ids = runs.ids[: tf.size(part)]
        letters = tf.gather(letter_counts(self._vocabulary), ids)
        origin = tf.concat([indices(ids), document.parts.origin[tf.size(ids) :]], 0)
        tokens = SourceTokens(
            *(
                tf.concat([values, [last]], 0)
                for values, last in (
                    (letters, 1),
                    (part, size),
                    (document.parts.sentence, tf.size(sentences.plain)),
                    (tf.gather(runs.starts, parts.run), 0),
                    (origin, 0),
                )
            )
        )
        # A span that the model wrote out took as many letters as it has.
        from_variant = tf.gather(parts.run >= size, tf.gather(part, places(is_slot(ids))))
        was_written = put(tf.zeros_like(filled.order, tf.bool), sentences.slot_spans, from_variant)
        written = strings.length(strings.without(spans.shown, f"[^{LETTER[1:]}+"))
        span_letters = tf.gather(tf.maximum(tf.where(was_written, written, 1), 1), filled.order)
        alignment = align_words(
            Side(*find_words(source, row, is_sentence, spans.source)),
            Side(*find_words(target, row, is_sentence, filled.spans, span_letters)),
            tokens,
            tf.concat([parts.links, [""]], 0),
        )
        is_copied = strings.length(spans.source) == strings.length(spans.target)
        is_copied &= spans.marker != markers.TERM
        copies = tf.where(is_copied, tf.math.invert_permutation(filled.order), -1)
        rows, edits = put_back(document.frame.markup, alignment, is_sentence, plain.rows, copies)
        return rows, edits, alignment

"""Numbers: the short ones that the model sees, and the separators of the others."""

import numpy as np
import tensorflow as tf

from nmt_model.runtime.graphs import owners, places
from nmt_model.text import strings
from nmt_model.text.arrays import any_in, ints, tally
from nmt_model.text.language_data import UNSPACED, decimal_mark, word_list
from nmt_model.text.markers import NUMBER_END
from nmt_model.text.span_patterns import CURRENCY, GROUP_SPACE
from nmt_model.text.typography import ORDINAL_ENDING, SPACE
from nmt_model.tokenization.tokenizer import Tokenizer
from nmt_model.tokenization.vocabulary import FIRST_TEXT, WORD_START

_NUMERIC = rf"[-−+]?(?:{CURRENCY})?\d[\d.,–{GROUP_SPACE}-]*"
_UNSPACED_PERCENT = r"(\d%)([a-z]{3})"
_NO_BREAK_SPACE = "\u00a0"


class ShortNumbers(tf.Module):
    """A number under 100 stays in the sentence, so that words can agree with it, and so does any
    that is one piece, such as a year. A search owes its pieces as it owes a slot."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        super().__init__()
        vocabulary = tokenizer.vocabulary
        writable = vocabulary.writable()
        writable[[twin for twins in vocabulary.stand_ins for twin in twins]] = False
        pieces = (piece for piece in vocabulary.pieces if piece.startswith(WORD_START))
        whole = (piece[1:] for piece in pieces if piece[1:].isascii() and piece[1:].isdigit())
        numbers = sorted({*map(str, range(100)), *whole})
        ids, lengths = (part.numpy() for part in tokenizer.tokenize(tf.constant(numbers)))
        shown = (
            number
            for number, own in zip(numbers, np.split(ids, lengths.cumsum()[:-1]), strict=True)
            if len(own) <= 2 and writable[own].all() and vocabulary.pieces[own[0]][1:].isdigit()
        )
        self._shown = strings.lookup_table(dict.fromkeys(shown, 1), 0)
        # A model that spells every digit apart is older than the rule to copy numbers.
        self._misreads_ordinals = not any(vocabulary.matching(r"\d\d"))
        self._can_fuse = any(vocabulary.matching(r"\d\D"))  # such as "5," or "10%"

    def are_shown(self, spans: tf.Tensor, before: tf.Tensor, starts_row: tf.Tensor) -> tf.Tensor:
        starts_word = strings.matches(before, rf".*[{SPACE}{UNSPACED}，、。]")
        return (self._shown.lookup(spans) > 0) & (starts_word | (starts_row & (before == "")))

    def set_apart(self, sentences: tf.Tensor) -> tf.Tensor:
        if self._misreads_ordinals:  # it would write 17th as XVII
            sentences = tf.strings.regex_replace(sentences, rf"(\d){ORDINAL_ENDING}", r"\1")
        sentences = tf.strings.regex_replace(sentences, _UNSPACED_PERCENT, r"\1 \2")
        end = NUMBER_END if self._can_fuse else ""
        return tf.strings.regex_replace(sentences, r" ?(\d+)", rf" \1{end}")

    def without_ends(self, ids: tf.Tensor, lengths: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """The tokens of sentences whose numbers were set apart."""
        if not self._can_fuse:
            return ids, lengths
        kept = places(ids != FIRST_TEXT - 1)
        return tf.gather(ids, kept), tally(tf.gather(owners(lengths), kept), tf.size(lengths))


class Separators(tf.Module):
    """Rewrites numbers that the target's readers would misread. Digits never change."""

    def __init__(self, source: str, target: str, forms: tf.lookup.StaticHashTable) -> None:
        super().__init__()
        self._forms = forms
        self._from, self._to = decimal_mark(source), decimal_mark(target)
        self._unit = rf"[{GROUP_SPACE}-]?{strings.one_of(word_list(source, 'units'))}(?:\W.*)?"
        self._label = rf".*(?:\b(?i:{strings.one_of(word_list(source, 'labels'))})|\w [A-Z]\w*) "

    def __call__(
        self, spans: tf.Tensor, before: tf.Tensor, after: tf.Tensor, line: tf.Tensor
    ) -> tf.Tensor:
        """`before` and `after` are each span's neighbours, and `line` numbers its line."""
        if {self._from, self._to} != {".", ","}:
            return spans
        mark, group = (r"\.", ",") if self._from == "." else (",", r"\.")
        numerals = strings.split_around(
            tf.where(strings.matches(spans, _NUMERIC), spans, ""), r"\d+(?:[.,]\d+)+"
        )
        values, span = numerals.values, numerals.owner
        grouped = rf"[1-9]\d{{0,2}}(?:{group}\d{{2,3}})*{group}\d{{3}}(?:{mark}\d+)?"
        is_grouped = strings.matches(values, grouped)
        is_decimal = strings.matches(values, rf"\d+{mark}\d+")
        if self._from == ".":
            # 3.11 may be a version, and as it stands it reads as nothing else. So the point goes
            # only on a line that has an amount for certain, or a decimal that looks like 1.250.
            is_amount = strings.matches(after, self._unit) | strings.contains(spans, CURRENCY)
            is_label = strings.matches(before, self._label) | strings.matches(after, r"\pL.*")
            # Any word has a capital at a sentence's start, so there it must be no ordinary one.
            word = strings.lower(strings.without(before, r"(?s)^.*\s\b| $"))
            is_capitalized = strings.matches(before, r"(?:.*\s)?[a-z]*[A-Z]\w* ")
            is_label |= is_capitalized & (self._forms.lookup(word) != word)
            is_label = tf.gather(is_label & ~is_amount, span)
            is_misread = strings.matches(values, r".*\.\d{3}|.*,.*\..*") & ~is_label
            is_certain = (is_decimal | is_grouped) & is_misread
            is_certain |= is_decimal & tf.gather(is_amount, span)
            lines = tf.gather(line, span)
            is_decimal &= ~is_label & tf.gather(
                any_in(is_certain, lines, tf.reduce_max(line) + 1), lines
            )
        changed = tf.strings.regex_replace(values, group, _NO_BREAK_SPACE)
        changed = tf.strings.regex_replace(changed, mark, self._to)
        rewritten = numerals.join(tf.where(is_grouped | is_decimal, changed, values), spans)
        return tf.where(rewritten == "", spans, rewritten)


def line_numbers(before: tf.Tensor, starts_row: tf.Tensor) -> tf.Tensor:
    """For spans with this text before each, a number that those on one line share."""
    return tf.cumsum(ints(starts_row | strings.contains(before, r"\n")))

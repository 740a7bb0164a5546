"""Giving the model ordinary capitalisation, and giving the translation the source's own."""

from collections.abc import Callable
from typing import NamedTuple

import tensorflow as tf

from nmt_model.language_codes import primary_code
from nmt_model.runtime.graphs import when
from nmt_model.text import strings
from nmt_model.text.language_data import word_list
from nmt_model.text.language_pair import LanguagePair
from nmt_model.text.strings import CUT
from nmt_model.text.typography import SLOT
from nmt_model.tokenization.vocabulary import WORD_START

_NOT_SMALL = r"[^\p{Ll}\p{Lo}]*"  # Chinese with an acronym in it is not shouting
_ALL_CAPS = rf"{_NOT_SMALL}\p{{Lu}}\PL*\p{{Lu}}{_NOT_SMALL}"
_NO_CAPS = r"\P{Lu}*"
_STARTS_SMALL = r"\pP*\p{Ll}[^\p{Lu} ]*(?: .*)?"
# What follows a slot, as in 101st, is an ending and no word.
_WORD = rf"(?:'|{SLOT})?[\pL\pN]+"
_ONE_WORD = r"[^ ]+"
_SHOUTED_WORD = r"\p{Lu}{2,}"
# Letter classes are large. Too many in one pattern, and RE2 falls back to its slow matcher.
_CAPITALIZED = r"[\"'(¿¡«]*\p{Lu}[^ ]*"
_WORDLESS = rf"(?:[\d[:punct:]–—]|{SLOT})+"
_TITLE_WORD = rf" (?:{_CAPITALIZED}|{_WORDLESS})"
# A sentence must be in Title Case throughout; a label may have small words in between.
_TITLE = (
    rf"{_CAPITALIZED}(?:(?:{_TITLE_WORD}){{2,}}"
    rf"|(?:{_TITLE_WORD}| [a-zà-ÿ]{{1,3}})* \p{{Lu}}[^ .?!]*)"
)


class Case(NamedTuple):
    is_all_caps: tf.Tensor  # [sentences] bool
    starts_small: tf.Tensor
    starts_capital: tf.Tensor  # and may have lost it

    @classmethod
    def unchanged(cls, sentences: tf.Tensor) -> "Case":
        return cls(*[tf.zeros(tf.shape(sentences), tf.bool)] * 3)


def _change_start(
    text: tf.Tensor, pattern: str, change: Callable[[tf.Tensor], tf.Tensor]
) -> tf.Tensor:
    """Apply `change` to the second group of `pattern`, whose three groups begin the text."""
    fenced = tf.strings.regex_replace(text, pattern, rb"\1" + CUT + rb"\2" + CUT + rb"\3")
    return strings.change_fenced(fenced, change)


def capitalized(text: tf.Tensor) -> tf.Tensor:
    return _change_start(text, r"^(\pP*)(\p{Ll})()", strings.upper)


def usual_forms(languages: LanguagePair) -> tf.lookup.StaticHashTable:
    """From a word in small letters to its usual case. An imported model brings no such list, but
    the small words that are whole pieces of its vocabulary are ordinary ones."""
    pieces = (piece for piece in languages.vocabulary.pieces if piece.startswith(WORD_START))
    forms = languages.word_forms or [p[1:] for p in pieces if p[1:].isalpha() and p.islower()]
    return strings.lookup_table({form.lower(): form for form in forms}, "")


class Casing(tf.Module):
    def __init__(self, languages: LanguagePair, forms: tf.lookup.StaticHashTable) -> None:
        super().__init__()
        self._forms = forms
        # A German noun keeps its capital wherever it stands.
        self._may_start_small = primary_code(languages.target) != "de"
        acronyms = word_list(languages.source, "acronyms")
        self._acronyms = strings.lookup_table(dict.fromkeys(acronyms, 1), 0)

    def __call__(self, sentences: tf.Tensor) -> tuple[tf.Tensor, Case]:
        matches = tf.strings.regex_full_match
        is_all_caps, starts_small = matches(sentences, _ALL_CAPS), matches(sentences, _STARTS_SMALL)
        says_nothing = is_all_caps | matches(sentences, f"{_NO_CAPS}|{_ONE_WORD}")
        says_nothing |= matches(sentences, _TITLE)
        is_unusual = says_nothing | starts_small | strings.contains(sentences, _SHOUTED_WORD)

        def recase() -> tf.Tensor:
            words = strings.split_around(sentences, _WORD)
            small = strings.lower(words.values)
            usual = self._forms.lookup(small)
            stands_out = ~tf.gather(is_all_caps, words.owner)
            is_open = tf.gather(says_nothing, words.owner) | matches(words.values, _SHOUTED_WORD)
            is_open &= ~stands_out | (self._acronyms.lookup(words.values) == 0)
            unknown = tf.where(stands_out, words.values, small)
            text = words.join(tf.where(is_open & (usual != ""), usual, unknown), sentences)
            return _change_start(text, r"^(\pP*)(\p{Ll})(\p{Ll}*(?:\PL|$))", strings.upper)

        starts_capital = is_unusual & matches(sentences, r"\pP*\p{Lu}.*")
        case = Case(is_all_caps, starts_small & self._may_start_small, starts_capital)
        return when(tf.reduce_any(is_unusual), recase, sentences), case


def restore_case(translations: tf.Tensor, case: Case) -> tf.Tensor:
    def recase() -> tf.Tensor:
        lowered = _change_start(translations, r"^(\pP*)(\p{Lu})(\P{Lu}|$)", strings.lower)
        text = tf.where(case.starts_small, lowered, translations)
        text = tf.where(case.starts_capital, capitalized(text), text)
        return tf.where(case.is_all_caps, strings.upper(translations), text)

    return when(tf.reduce_any(case), recase, translations)

"""Words and symbols from outside a model's alphabet, which it could only lose."""

import unicodedata
from collections.abc import Iterable

import tensorflow as tf

from nmt_model.runtime.graphs import when
from nmt_model.text import strings
from nmt_model.text.typography import COMBINING, SPACE, TYPED_FORMS

# Unknown characters are flagged by look-up: a large alphabet in a pattern would exhaust RE2.
_LETTER, _SIGN = "\ufdd0", "\ufdd1"
_CLUSTER = rf"[^{SPACE}][{COMBINING}\x{{FE0F}}\x{{20E3}}]+"
_CASED = r"[a-zA-ZÀ-ÖØ-öø-\x{24F}\x{300}-\x{52F}\x{1E00}-\x{1FFF}]"
_FLAGGED = rf"(?s:.)[{COMBINING}\x{{FE0F}}\x{{20E3}}]*"
_WORD = rf"(?:{_CASED}*{_LETTER}{_FLAGGED})+(?:{_CASED}|{_SIGN}[\x{{200C}}\x{{200D}}])*"
# A foreign phrase stays whole and in its order, with its own punctuation.
_WIDE_SIGN = rf"{_SIGN}[\x{{3001}}-\x{{303F}}\x{{FF01}}-\x{{FF65}}]"
_FOREIGN = rf"(?:{_SIGN}{_FLAGGED})+|{_WORD}(?: ?{_WORD}|{_WIDE_SIGN})*"
_FIRST_WITHOUT_ACCENTS = "\u0530"


def _readable(alphabet: frozenset[str]) -> set[str]:
    """Characters, and letters with their accents, that `Typography` leaves in the alphabet."""
    accents = [c for c in alphabet if "\u0300" <= c <= "\u036f"]
    accented = (c + accent for c in alphabet if c < _FIRST_WITHOUT_ACCENTS for accent in accents)
    return {
        *alphabet,
        *(typed for typed, plain in TYPED_FORMS.items() if alphabet.issuperset(plain)),
        *(unicodedata.normalize("NFD", character) for character in alphabet),
        *(cluster for cluster in accented if unicodedata.is_normalized("NFC", cluster)),
    }


class ForeignText(tf.Module):
    def __init__(self, alphabet: frozenset[str], compounds: Iterable[str] = ()) -> None:
        """`compounds` can be read although a character of theirs, alone, cannot."""
        super().__init__()
        readable, compounds = _readable(alphabet), list(compounds)
        self._known = strings.lookup_table(dict.fromkeys([*readable, *compounds], 1), 0)
        known = strings.character_class(unit for unit in readable if len(unit) == 1)
        self._cue = f"[^{SPACE}{known}]|[{COMBINING}]"
        in_ascii = strings.character_class(filter(str.isascii, alphabet))
        self._unit = f"{strings.one_of(compounds)}|{_CLUSTER}|[^{SPACE}{in_ascii}]"

    def fence(self, text: tf.Tensor) -> tf.Tensor:
        def fence_flagged() -> tf.Tensor:
            units = strings.split_around(text, self._unit)
            is_letter = strings.matches(units.values, r"[\pL\pM][^\x{FE0F}]*")
            is_unknown = units.is_match & (self._known.lookup(units.values) == 0)
            flags = tf.where(is_unknown, tf.where(is_letter, _LETTER, _SIGN), "")
            fenced = strings.fence(units.join(flags + units.values, text), _FOREIGN)
            return tf.strings.regex_replace(fenced, f"(?s)[{_LETTER}{_SIGN}](.)", r"\1")

        return when(tf.reduce_any(strings.contains(text, self._cue)), fence_flagged, text)

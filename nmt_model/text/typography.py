"""One plain spelling for text that can be typed in several ways."""

import unicodedata

import tensorflow as tf

from nmt_model.runtime.graphs import when
from nmt_model.text import strings
from nmt_model.tokenization.vocabulary import SLOT_PIECES

SPACE = r"\s\v\p{Z}\x{85}"
INVISIBLE = "\u00ad\u200b\u2060\ufeff"
SLOT = f"[{SLOT_PIECES[0]}-{SLOT_PIECES[-1]}]"
ORDINAL_ENDING = r"(?:st|nd|rd|th)\b"
_PLAIN_FORMS = {"‘’‚‛ʼ´": "'", "“”„‟": '"', "…": "...", "‐‑": "-", INVISIBLE: ""}
TYPED_FORMS = {typed: plain for group, plain in _PLAIN_FORMS.items() for typed in group}
# Accents, the voicing marks of kana, and Hangul vowels and finals.
COMBINING = r"\x{300}-\x{36F}\x{3099}\x{309A}\x{1161}-\x{11FF}"


def tidy_spaces(text: tf.Tensor) -> tf.Tensor:
    """Single spaces between words, and one after a slot, so the next word is spelled as usual.

    An ordinal's ending is no word: set apart, the st of 101st would read as a saint or a street.
    """
    text = tf.strings.regex_replace(text, rf"({SLOT})([\pL\pN])", "\\1\v\\2")
    text = tf.strings.regex_replace(text, rf"({SLOT})\v({ORDINAL_ENDING})", r"\1\2")
    text = tf.strings.regex_replace(text, f"[{SPACE}]{{2,}}|[^\\P{{Z}} ]|[\\t-\\r\\x{{85}}]", " ")
    return tf.strings.strip(text)


class Typography(tf.Module):
    """Rewrites curly quotes, invisible characters and decomposed accents."""

    def __init__(self, alphabet: frozenset[str]) -> None:
        super().__init__()
        forms = dict(TYPED_FORMS)
        self._pattern = rf"[{strings.literal(forms)}]|[^\pM{COMBINING}][\pM{COMBINING}]+"
        for character in sorted(alphabet):
            if (decomposed := unicodedata.normalize("NFD", character)) != character:
                forms[decomposed] = character
        self._forms = strings.lookup_table(forms, default="?")

    def rewrite(self, text: tf.Tensor) -> tf.Tensor:
        pieces = strings.split_around(text, self._pattern)
        plain = self._forms.lookup(pieces.values)
        return pieces.join(tf.where(plain == "?", pieces.values, plain), text)

    def __call__(self, text: tf.Tensor) -> tf.Tensor:
        is_needed = tf.reduce_any(strings.contains(text, self._pattern))
        return when(is_needed, lambda: self.rewrite(text), text)

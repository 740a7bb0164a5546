"""A reversible spelling in which a word has the same pieces wherever it stands.

Without it `Preheat`, `"preheat` and `preheat` are three different runs of pieces, of which the
model may have seen only the last. With it the first two are a mark and then the plain word.
"""

import tensorflow as tf

from nmt_model.text import strings
from nmt_model.text.strings import CUT
from nmt_model.tokenization.bpe import CAPITAL, JOINED

_OPENER = r"[\"(\[¿¡«“‘—–/*_-]|(?:^| )'"
# These patterns also suit the `regex` package.
JOINED_WORD = rf"({_OPENER})(\pL)"


def capitalized_word(alphabet: frozenset[str]) -> str:
    """A pattern of three groups: what comes before the word, its capital, and its next letter."""
    capitals = {c for c in alphabet if c.lower() in alphabet - {c} and c.lower().upper() == c}
    return rf"({_OPENER}|^| )([{''.join(sorted(capitals))}])(\p{{Ll}})"


def add_marks(text: tf.Tensor, alphabet: frozenset[str]) -> tf.Tensor:
    rewrite = rf"\1{CAPITAL} ".encode() + CUT + rb"\2" + CUT + rb"\3"
    fenced = tf.strings.regex_replace(text, capitalized_word(alphabet), rewrite)
    text = strings.change_fenced(fenced, strings.lower)
    return tf.strings.regex_replace(text, JOINED_WORD, rf"\1{JOINED} \2")


def remove_marks(text: tf.Tensor) -> tf.Tensor:
    """No mark is left, also of those that a model puts in odd places."""
    text = tf.strings.regex_replace(text, f"{JOINED} ?", "")
    fenced = tf.strings.regex_replace(text, f"(?:{CAPITAL} ?)+(.?)", CUT + rb"\1" + CUT)
    return strings.change_fenced(fenced, strings.upper)

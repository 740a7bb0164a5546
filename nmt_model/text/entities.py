"""Reading an escaped character as that character, and knowing how to escape it again."""

import html.entities
import unicodedata

import tensorflow as tf

from nmt_model.runtime.graphs import column, places
from nmt_model.text import strings
from nmt_model.text.arrays import any_in, ints, put
from nmt_model.text.span_patterns import ENTITY

# The characters that may have to be escaped, and how in any row that holds an entity.
ESCAPABLE = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "", "'": "", "\u00a0": ""}
MISTYPED_APOSTROPHE = r"\b`(?:[tsmd]|ll|re|ve)\b"


def _is_ordinary(character: str) -> bool:
    """Any other ASCII sign was escaped so that it would not be read as syntax."""
    if character.isascii():
        return character.isalnum() or character in "&\"' .,:;!?-/()"
    return unicodedata.category(character)[0] in "LMPZ" or character in "\u00ad\u200b"


def _spellings() -> dict[str, str]:
    spellings = {f"&{name};": chr(code) for name, code in html.entities.name2codepoint.items()}
    for code in (*range(0x20, 0x500), *range(0x2000, 0x2040)):
        character = html.unescape(f"&#{code};")
        spellings |= dict.fromkeys((f"&#{code};", f"&#x{code:x};", f"&#x{code:X};"), character)
    spellings["&apos;"] = "'"
    ordinary = {key: value for key, value in spellings.items() if value and _is_ordinary(value)}
    apostrophes = {f"`{end}": f"'{end}" for end in ("t", "s", "m", "d", "ll", "re", "ve")}
    return ordinary | apostrophes | {"\\'": "'", '\\"': '"'}


class Entities(tf.Module):
    def __init__(self) -> None:
        super().__init__()
        self._characters = strings.lookup_table(_spellings(), "")

    def read(self, tokens: tf.Tensor) -> tf.Tensor:
        """What each token spells, or nothing."""
        return self._characters.lookup(tf.strings.regex_replace(tokens, "^(&#x?)0+", r"\1"))


def escapes_of(
    tokens: tf.Tensor, characters: tf.Tensor, row: tf.Tensor, rows: tf.Tensor
) -> tf.Tensor:
    """How each row writes each escapable character, if not as itself: [rows * escapable]."""
    has_entity = any_in(strings.matches(tokens, ENTITY), row, rows)
    usual = tf.where(column(has_entity), list(ESCAPABLE.values()), "")
    found = places(tf.equal(column(characters), list(ESCAPABLE)))
    token, kind = found // len(ESCAPABLE), found % len(ESCAPABLE)
    cells = ints(tf.gather(row, token)) * len(ESCAPABLE) + kind
    return put(tf.reshape(usual, [-1]), cells, tf.gather(tokens, token))

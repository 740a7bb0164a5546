"""Finding a glossary's terms as whole words, by table look-up: a term is never a pattern."""

import unicodedata
from collections.abc import Mapping

import tensorflow as tf

from nmt_model.errors import ConfigError
from nmt_model.runtime.graphs import places
from nmt_model.text import strings
from nmt_model.text.span_patterns import OPAQUE
from nmt_model.text.strings import CUT, Pieces
from nmt_model.text.typography import Typography, tidy_spaces

MAX_TERM_TOKENS = 64
# Markup or an address, a word such as "can't", any other word, a run of spaces, or any other
# character. Scripts that are written without spaces go by the character.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}"
_NEGATED = r"[a-zA-Z]{1,6}[nN]['’][tT]\b"
_TOKEN = rf"{OPAQUE}|{_NEGATED}|(?:[^\PL{_UNSPACED}]|[\pM\pN])+|[ \p{{Zs}}]+|(?s:.)"


def _tokens(text: tf.Tensor) -> Pieces:
    """Each string's last token is empty."""
    return strings.split(tf.strings.regex_replace(text, _TOKEN, rb"\0" + CUT))


class Glossary(tf.Module):
    def __init__(self, terms: Mapping[str, str]) -> None:
        super().__init__()
        self._typography = Typography(frozenset(unicodedata.normalize("NFC", "".join(terms))))
        sources = tidy_spaces(tf.constant(list(terms)))
        tokens = _tokens(sources)
        keys = tokens.join(self._plain(tokens.values), sources).numpy()
        sizes = tf.math.bincount(tf.cast(tokens.owner, tf.int32)).numpy() - 1
        for term, size in zip(terms, sizes, strict=True):
            if not 0 < size <= MAX_TERM_TOKENS:
                raise ConfigError(f"the glossary term {term[:60]!r} is empty or over 32 words")
        self._longest = int(sizes.max())
        self._targets = strings.lookup_table(dict(zip(keys, terms.values(), strict=True)), "")

    def _plain(self, tokens: tf.Tensor) -> tf.Tensor:
        return tf.strings.regex_replace(self._typography(tokens), r"\p{Zs}+", " ")

    def fence(self, text: tf.Tensor) -> tf.Tensor:
        """The text with each term replaced by its target, fenced as by `strings.fence`."""
        tokens = _tokens(text)
        size = tf.size(tokens.values)
        # No key holds CUT, so no match runs from one string into the next.
        plain = tf.where(tokens.values == "", CUT + CUT, self._plain(tokens.values))
        plain = tf.concat([plain, tf.fill([self._longest], CUT + CUT)], axis=0)

        def extend(length: tf.Tensor, keys: tf.Tensor, *best: tf.Tensor) -> tuple[tf.Tensor, ...]:
            keys += plain[length : length + size]
            found = self._targets.lookup(keys)
            lengths, targets = (
                tf.where(found != "", new, old)
                for new, old in zip((length + 1, found), best, strict=True)
            )
            return length + 1, keys, lengths, targets

        blank = tf.fill([size], "")
        _, _, lengths, targets = tf.while_loop(
            lambda length, *_: length < self._longest,
            extend,
            (0, blank, tf.zeros([size], tf.int32), blank),
        )
        starts = places(lengths > 0)
        ends = starts + tf.gather(lengths, starts)
        is_taken = _without_overlaps(starts, ends)
        starts, ends = (tf.boolean_mask(edges, is_taken)[:, None] for edges in (starts, ends))
        ones = tf.ones([tf.size(starts)], tf.int32)
        opened, closed = (tf.scatter_nd(edges, ones, [size]) for edges in (starts, ends))
        rest = tf.where(tf.cumsum(opened - closed) > 0, "", tokens.values)
        return tokens.join(tf.where(opened > 0, CUT + targets + CUT, rest), text)


def _without_overlaps(starts: tf.Tensor, ends: tf.Tensor) -> tf.Tensor:
    """Which matches are taken when the text is read from the left."""

    def read(reached: tf.Tensor, match: tuple[tf.Tensor, tf.Tensor]) -> tf.Tensor:
        return tf.where(match[0] >= reached, match[1], reached)

    reached = tf.scan(read, (tf.pad(starts, [[1, 0]]), tf.pad(ends, [[1, 0]])), tf.constant(0))
    return reached[1:] > reached[:-1]

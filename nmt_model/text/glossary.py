"""Finding a glossary's terms as whole words, by table look-up: a term is never a pattern."""

import re
import unicodedata
from collections.abc import Mapping

import tensorflow as tf

from nmt_model.errors import ConfigError
from nmt_model.runtime.graphs import places
from nmt_model.text import strings
from nmt_model.text.arrays import previous
from nmt_model.text.language_data import word_list
from nmt_model.text.span_patterns import OPAQUE
from nmt_model.text.strings import CUT, Pieces
from nmt_model.text.typography import Typography, tidy_spaces

MAX_TERM_TOKENS = 64
# Markup or an address, a word such as "can't", any other word, a run of spaces, or any other
# character. Scripts that are written without spaces go by the character.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}"
_NEGATED = r"[a-zA-Z]{1,6}[nN]['’][tT]\b"
_TOKEN = rf"{OPAQUE}|{_NEGATED}|(?:[^\PL{_UNSPACED}]|[\pM\pN])+|[ \p{{Zs}}]+|(?s:.)"
# Parts a fenced term's forms. Like the fence, it is no UTF-8.
_BETWEEN_FORMS = b"\xfe"
_LONGEST_SHOWN = 60
_START_OF_WORD = re.compile(r"(?<!\S)\w")


def forms_of(spans: tf.Tensor) -> tuple[tf.Tensor, ...]:
    """Which spans are terms; then each as it stood, its target, and what the model may see."""
    forms = strings.split(spans, _BETWEEN_FORMS)
    source, target, shown = (
        forms.join(tf.where(forms.place == place, forms.values, ""), spans) for place in range(3)
    )
    return target != "", source, target, shown


def _entries(terms: Mapping[str, str], alphabet: frozenset[str]) -> tuple[dict[str, bytes], ...]:
    """The spellings that match anywhere, and those that match where a capital is expected."""

    def entry(target: str, listed: str) -> bytes:
        is_words = all(c in " '-" or (c.isalpha() and c in alphabet) for c in listed)
        shown = listed if is_words and len(listed) <= _LONGEST_SHOWN else ""
        return target.encode() + _BETWEEN_FORMS + shown.encode()

    listed = {term: entry(target, target) for term, target in terms.items()}
    in_capitals = {term.upper(): entry(target.upper(), target) for term, target in terms.items()}
    raised = {
        spelling: listed[term]
        for term in terms
        for spelling in (
            term[:1].upper() + term[1:],
            _START_OF_WORD.sub(lambda c: c[0].upper(), term),
        )
    }
    return in_capitals | listed, raised


def _tokens(text: tf.Tensor) -> Pieces:
    """Each string's last token is empty."""
    return strings.split(tf.strings.regex_replace(text, _TOKEN, rb"\0" + CUT))


class Glossary(tf.Module):
    def __init__(self, terms: Mapping[str, str], alphabet: frozenset[str], language: str) -> None:
        super().__init__()
        small = "".join(f"{word}|" for word in word_list(language, "small_in_titles"))
        self._title = rf"\s*\p{{Lu}}\S*(?: (?:{small}[^\p{{Ll}}\s]\S*))*[^.?!\s]\s*"
        characters = unicodedata.normalize("NFC", "".join(terms))
        self._typography = Typography(frozenset(characters + characters.upper()))
        self._longest: int = 0
        self._anywhere, self._raised = map(self._table, _entries(terms, alphabet))

    def _table(self, entries: dict[str, bytes]) -> tf.lookup.StaticHashTable:
        sources = tidy_spaces(tf.constant(list(entries)))
        tokens = _tokens(sources)
        keys = tokens.join(self._plain(tokens.values), sources).numpy()
        sizes = tf.math.bincount(tf.cast(tokens.owner, tf.int32)).numpy() - 1
        for term, size in zip(entries, sizes, strict=True):
            if not 0 < size <= MAX_TERM_TOKENS:
                raise ConfigError(
                    f"the glossary term {term[:60].lower()!r} is empty or over 32 words"
                )
        self._longest = max(self._longest, int(sizes.max()))
        return strings.lookup_table(dict(zip(keys, entries.values(), strict=True)), "")

    def _plain(self, tokens: tf.Tensor) -> tf.Tensor:
        return tf.strings.regex_replace(self._typography(tokens), r"\p{Zs}+", " ")

    def fence(self, text: tf.Tensor) -> tf.Tensor:
        """The text with the forms of each term in its place, fenced as by `strings.fence`."""
        tokens = _tokens(text)
        size = tf.size(tokens.values)
        # After a small word or a comma, a capital marks a name: Apple is no apple.
        is_running = strings.matches(tokens.values, r"\p{Ll}.*|,")
        expects_capital = ~previous(previous(is_running, False), False) | (tokens.place < 2)
        expects_capital |= previous(tokens.values == "\n", False)
        expects_capital |= tf.gather(strings.matches(text, self._title), tokens.owner)
        # No key holds CUT, so no match runs from one string into the next.
        plain = tf.where(tokens.values == "", CUT + CUT, self._plain(tokens.values))
        plain = tf.concat([plain, tf.fill([self._longest], CUT + CUT)], axis=0)

        def extend(length: tf.Tensor, keys: tf.Tensor, *best: tf.Tensor) -> tuple[tf.Tensor, ...]:
            keys += plain[length : length + size]
            found = self._anywhere.lookup(keys)
            found = tf.where((found == "") & expects_capital, self._raised.lookup(keys), found)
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
        endings = tf.tensor_scatter_nd_update(blank, ends, tf.gather_nd(targets, starts))
        fences = [
            tf.where(closed > 0, _BETWEEN_FORMS + endings + CUT, ""),
            tf.where(opened > 0, CUT, b""),
        ]
        return tokens.join(tf.strings.join([*fences, tokens.values]), text)


def _without_overlaps(starts: tf.Tensor, ends: tf.Tensor) -> tf.Tensor:
    """Which matches are taken when the text is read from the left."""

    def read(reached: tf.Tensor, match: tuple[tf.Tensor, tf.Tensor]) -> tf.Tensor:
        return tf.where(match[0] >= reached, match[1], reached)

    reached = tf.scan(read, (tf.pad(starts, [[1, 0]]), tf.pad(ends, [[1, 0]])), tf.constant(0))
    return reached[1:] > reached[:-1]

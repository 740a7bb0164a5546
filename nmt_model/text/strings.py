"""Cutting and joining strings with core TensorFlow ops.

Core TensorFlow cannot split at a pattern, so matches are fenced with a byte that valid UTF-8
never holds, and the text is split at that byte. Patterns are RE2, which runs in linear time.
"""

import itertools
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

import tensorflow as tf

CUT = b"\xff"
# A rewrite for a pattern of two groups, which fences the second.
FENCE_SECOND = rb"\1" + CUT + rb"\2" + CUT
_NEVER = r"[^\x00-\x{10FFFF}]"


class Pieces(NamedTuple):
    """The pieces of N strings, flat and in order."""

    values: tf.Tensor  # [P] string
    owner: tf.Tensor  # [P] int64, the string that each piece came from
    place: tf.Tensor  # [P] int64, its number within that string

    @property
    def is_match(self) -> tf.Tensor:
        """After `split_around`, matches alternate with what lies between them."""
        return tf.cast(tf.bitwise.bitwise_and(self.place, 1), tf.bool)

    def join(self, values: tf.Tensor, like: tf.Tensor, separator: str = "") -> tf.Tensor:
        """One string for each entry of `like`, from one value for each piece."""
        return join_groups(values, self.owner, tf.size(like), separator)


def split(text: tf.Tensor, separator: bytes | str = CUT) -> Pieces:
    indices, values, _ = tf.raw_ops.StringSplitV2(input=text, sep=separator)
    owner, place = tf.unstack(indices, num=2, axis=1)
    return Pieces(values, owner, place)


def fence(text: tf.Tensor, pattern: str) -> tf.Tensor:
    return tf.strings.regex_replace(text, pattern, CUT + rb"\0" + CUT)


def split_around(text: tf.Tensor, pattern: str) -> Pieces:
    return split(fence(text, pattern))


def change_fenced(fenced: tf.Tensor, change: Callable[[tf.Tensor], tf.Tensor]) -> tf.Tensor:
    """The strings without their fences, with `change` applied to what stood between each two."""
    pieces = split(fenced)
    return pieces.join(tf.where(pieces.is_match, change(pieces.values), pieces.values), fenced)


def change_unfenced(fenced: tf.Tensor, change: Callable[[tf.Tensor], tf.Tensor]) -> tf.Tensor:
    """The strings with their fences, and with `change` applied to what lies outside them."""
    pieces = split(fenced)
    changed = change(tf.where(pieces.is_match, "", pieces.values))
    return pieces.join(tf.where(pieces.is_match, CUT + pieces.values + CUT, changed), fenced)


def join_groups(
    values: tf.Tensor, group: tf.Tensor, count: tf.Tensor, separator: bytes | str = ""
) -> tf.Tensor:
    joined = tf.raw_ops.UnsortedSegmentJoin(
        inputs=values, segment_ids=group, num_segments=count, separator=separator
    )
    joined.set_shape([None])
    return joined


def matches(text: tf.Tensor, pattern: str) -> tf.Tensor:
    return tf.strings.regex_full_match(text, f"(?s){pattern}")


def without(text: tf.Tensor, pattern: str) -> tf.Tensor:
    return tf.strings.regex_replace(text, pattern, "")


def length(text: tf.Tensor) -> tf.Tensor:
    """In code points."""
    return tf.strings.length(text, "UTF8_CHAR")


def code_points(text: tf.Tensor) -> tf.Tensor:
    """Of all the strings, laid end to end."""
    decoded = tf.raw_ops.UnicodeDecode(input=text, input_encoding="UTF-8")
    return decoded.char_values


def from_code_points(codes: tf.Tensor, edges: tf.Tensor) -> tf.Tensor:
    """A string from each edge to the next. The first edge is 0, and the last is the size."""
    return tf.raw_ops.UnicodeEncode(input_values=codes, input_splits=edges, output_encoding="UTF-8")


def contains(text: tf.Tensor, pattern: str) -> tf.Tensor:
    return tf.strings.regex_full_match(text, f"(?s).*(?:{pattern}).*")


def valid_utf8(text: tf.Tensor) -> tf.Tensor:
    """The text with U+FFFD for each malformed sequence."""
    return tf.strings.unicode_transcode(text, "UTF-8", "UTF-8")


def lower(text: tf.Tensor) -> tf.Tensor:
    return tf.strings.lower(text, "utf-8")


def upper(text: tf.Tensor) -> tf.Tensor:
    return tf.strings.upper(text, "utf-8")


def literal(characters: Iterable[str]) -> str:
    """Characters written so that RE2 reads each as itself, also inside a class."""
    return "".join(rf"\x{{{ord(character):X}}}" for character in characters)


def one_of(words: Iterable[str]) -> str:
    """A pattern for any of these words, the longest first. With no words it matches nothing."""
    patterns = [literal(word) for word in sorted(words, key=lambda word: (-len(word), word))]
    return f"(?:{'|'.join(patterns) or _NEVER})"


def character_class(characters: Iterable[str]) -> str:
    """The inside of a class. Ranges keep an alphabet of thousands short."""
    codes = sorted(set(map(ord, characters)))
    runs = itertools.groupby(enumerate(codes), lambda entry: entry[1] - entry[0])
    ranges = ([chr(code) for _, code in run] for _, run in runs)
    return "".join(f"{literal(run[0])}-{literal(run[-1])}" for run in ranges)


def lookup_table(
    entries: Mapping[str, str | bytes | int], default: str | int
) -> tf.lookup.StaticHashTable:
    # A table cannot be empty, and no text equals CUT.
    keys, values = [CUT, *entries], [default, *entries.values()]
    return tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(keys, values), default)

"""Finding which tag or sign of Markdown closes which."""

from typing import NamedTuple

import tensorflow as tf

from nmt_model.runtime.graphs import take
from nmt_model.text import span_patterns as patterns
from nmt_model.text import strings
from nmt_model.text.arrays import combined, following, ints, occurrence, previous, rising_order
from nmt_model.text.language_data import UNSPACED
from nmt_model.text.strings import matches

EMPHASIS = r"\*{1,3}|_{1,3}|~~"
LINK_END = rf"{patterns.LINK_TARGET}|\]\[(?:[a-zA-Z][^\[\]\n]*)?\]"
_SPACED = rf"(?:[^\PL{UNSPACED}]|\pN)"


class Tokens(NamedTuple):
    """Everything that may be markup, with what touches it: text, or else the next token."""

    text: tf.Tensor
    row: tf.Tensor
    left: tf.Tensor
    right: tf.Tensor


def partners(keys: tf.Tensor, steps: tf.Tensor) -> tf.Tensor:
    """For openings (step 1) and closings (-1), the other end with that key, or else itself."""
    kinds = tf.where(steps == 0, -1, tf.unique(keys).idx)
    order = rising_order(kinds)
    kinds, steps = take((kinds, steps), order)
    levels = combined(kinds, tf.cumsum(steps) - tf.maximum(steps, 0))
    by_level = rising_order(levels)
    order, levels, steps = take((order, levels, steps), by_level)
    opens = (steps > following(steps, 1) + 1) & (levels == following(levels, 0))
    found = tf.where(opens, tf.roll(order, -1, 0), order)
    found = tf.where(previous(opens, False), tf.roll(order, 1, 0), found)
    return tf.gather(found, tf.math.invert_permutation(order))


def pair_up(tokens: Tokens, paragraph: tf.Tensor) -> tf.Tensor:
    """Tags pair by their name, and the signs of Markdown within their paragraph."""
    text, left, right = tokens.text, tokens.left, tokens.right
    is_tag = matches(text, patterns.TAG) & ~matches(text, r".*/>")
    is_end = matches(text, rf"</.*|{LINK_END}|\]") | ((text == ">") & matches(left, r".*\S"))
    follows_word, leads_word = matches(left, f".*{_SPACED}"), matches(right, f"{_SPACED}.*")
    is_start = ~follows_word & (matches(text, r"!?\[") | ((text == "<") & leads_word))
    names = tf.strings.regex_replace(text, r"(?s)^</?([\w:.-]+).*", r"\1")
    signs = tf.strings.regex_replace(text, r"(?s)^(?:!?\[|\].*)$", "[")
    signs = tf.strings.as_string(paragraph) + tf.where(text == ">", "<", signs)
    keys = tf.strings.as_string(tokens.row) + tf.where(
        is_tag, "<" + strings.lower(names), " " + signs
    )

    is_emphasis = matches(text, EMPHASIS)
    is_inner = (text == "**") & ~matches(left, r".*\d")  # as in un**believ**able
    can_open = is_emphasis & matches(right, r"\S.*") & (~follows_word | is_inner)
    can_close = is_emphasis & matches(left, r".*\S") & (~leads_word | is_inner)
    is_even = occurrence(tf.where(can_open | can_close, keys, "")) % 2 == 0
    opens = is_start | (is_tag & ~is_end) | (can_open & (~can_close | is_even))
    return partners(keys, tf.where(opens, 1, -ints(is_end | can_close)))

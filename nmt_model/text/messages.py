"""ICU plural and select messages: their syntax is layout, and their branches are text."""

import functools

import tensorflow as tf

from nmt_model.runtime.graphs import places
from nmt_model.text import strings
from nmt_model.text.arrays import ints
from nmt_model.text.span_patterns import CODE, ICU_NEXT, ICU_START

_BRANCH = functools.reduce(lambda inner, _: rf"(?:[^{{}}]|\{{{inner}\}})*", range(5), "[^{}]*")
_MESSAGE = rf"{ICU_START}{_BRANCH}(?:{ICU_NEXT}{_BRANCH})*\}}\s*\}}"
_FIELD = r"\{\{[^{}]*\}\}|\{[^{}]*\}"
# The words of a branch, then syntax or the count.
_STEP = rf"((?:&#|{_FIELD}|[^{{}}#])*)({ICU_START}|{ICU_NEXT}|\}}\s*\}}|#)"
SYNTAX = rf"{ICU_START}|{ICU_NEXT}|\}}\s*\}}"
COUNT = "#"
_ORDINAL_ENDINGS = {"1": "st", "2": "nd", "3": "rd", "4": "th"}


def fence_syntax(fenced: tf.Tensor) -> tf.Tensor:
    def fence(text: tf.Tensor) -> tf.Tensor:
        pieces = strings.split_around(text, f"{CODE}|{_MESSAGE}")
        is_message = pieces.is_match & strings.matches(pieces.values, r"\{.*")
        messages = tf.where(is_message, pieces.values, "")
        steps = tf.strings.regex_replace(messages, _STEP, strings.FENCE_SECOND)
        return pieces.join(tf.where(is_message, steps, pieces.values), text)

    return strings.change_unfenced(fenced, fence)


def has_message(text: tf.Tensor) -> tf.Tensor:
    return tf.reduce_any(strings.contains(text, ICU_START))


def sample_counts(spans: tf.Tensor, after: tf.Tensor) -> tf.Tensor:
    """A number that the model may see for each count, where a slot would mislead it.

    Before a singular it reads a slot as a name, and before an ordinal's ending as nothing at all.
    """
    is_syntax = strings.matches(spans, SYNTAX)
    openings = tf.concat([[""], tf.gather(spans, places(is_syntax))], 0)
    opening = tf.gather(openings, tf.cumsum(ints(is_syntax)))
    samples = tf.where(strings.matches(opening, r".*(?:[\s,}]one|=1)\s*\{"), "1", "")
    for number, ending in _ORDINAL_ENDINGS.items():
        samples = tf.where(strings.matches(after, rf"{ending}\b.*"), number, samples)
    return tf.where(spans == COUNT, samples, "")

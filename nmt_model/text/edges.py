"""The punctuation at a sentence's edges, which comes from the source and not from the model."""

from typing import NamedTuple

import tensorflow as tf

from nmt_model.runtime.graphs import when
from nmt_model.text import strings
from nmt_model.text.sentences import STOPS, WIDE_STOPS
from nmt_model.text.strings import CUT
from nmt_model.text.typography import SLOT

_BULLET = r"[-–—•>]+|\d{1,2}[.)]"
_OPENER, _CLOSER = r"[\"'(\[«*_]", r"[\"')\]»*_]"
# A quotation may run over several sentences, so the two ends need not match.
_WRAPPED = rf"^((?:{_BULLET})?{_OPENER}*)([^[:punct:]\d «–—•][^\"()\[\]«»*_]*?)({_CLOSER}*)$"
_ABBREVIATED = r"(?:.*[ (])?(?:(?:[a-zA-Z]|[A-Z]{2})\. ?(?:[a-zA-Z]|[A-Z]{2})|etc|usw)\."
_PAUSES = r",;:.…–— -"


class Wrapping(NamedTuple):
    before: tf.Tensor  # [sentences] string
    after: tf.Tensor

    @classmethod
    def none(cls, sentences: tf.Tensor) -> "Wrapping":
        return cls(*[tf.fill(tf.shape(sentences), "")] * 2)


def unwrap(sentences: tf.Tensor) -> tuple[tf.Tensor, Wrapping]:
    """Take off quotes, brackets and bullets: a model drops a lone one, and misreads a word
    that touches one."""
    has_edge = tf.strings.regex_full_match(sentences, f"(?:{_BULLET}|{_OPENER}).*|.*{_CLOSER}")

    def cut() -> tuple[tf.Tensor, Wrapping]:
        is_wrapped = has_edge & tf.strings.regex_full_match(sentences, _WRAPPED)
        rewrite = rb"\1" + CUT + rb"\2" + CUT + rb"\3"
        fenced = tf.strings.regex_replace(tf.where(is_wrapped, sentences, ""), _WRAPPED, rewrite)
        pieces = strings.split(tf.where(is_wrapped, fenced, CUT + sentences + CUT))
        before, inside, after = tf.unstack(tf.reshape(pieces.values, [-1, 3]), axis=1)
        return tf.strings.strip(inside), Wrapping(before, after)

    return when(tf.reduce_any(has_edge), cut, (sentences, Wrapping.none(sentences)))


def has_stop(sentences: tf.Tensor) -> tf.Tensor:
    return tf.strings.regex_full_match(sentences, rf".*[{STOPS}{WIDE_STOPS}](?:[\pP ]|{SLOT})*")


def without_full_stop(text: tf.Tensor) -> tf.Tensor:
    """The stop of an abbreviation stays."""
    bare = tf.strings.regex_replace(text, rf"[.。]+((?:[\"'’”»)\] ]|{SLOT})*)$", r"\1")
    return tf.where(strings.matches(text, _ABBREVIATED), text, bare)


def copy_final_pause(translations: tf.Tensor, sentences: tf.Tensor) -> tf.Tensor:
    """A sentence that trails off, like "Dear Ana," or "Loading...", does so in translation too."""
    trails_off = tf.strings.regex_full_match(sentences, r".*(?:[,;:–—-]|\.\.\.)")

    def copy() -> tf.Tensor:
        pause = tf.strings.regex_replace(sentences, f"^.*[^{_PAUSES}]", "")
        bare = strings.without(without_full_stop(translations), r"(?:[,;:…–— -]|\.\.+)+$")
        return tf.where(trails_off, bare + pause, translations)

    return when(tf.reduce_any(trails_off), copy, translations)

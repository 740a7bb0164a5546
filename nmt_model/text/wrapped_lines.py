"""Telling the line breaks that only wrap a paragraph from those that end something."""

import tensorflow as tf

from nmt_model.runtime.graphs import places
from nmt_model.text import strings
from nmt_model.text.arrays import following, ints, previous
from nmt_model.text.language_data import word_list
from nmt_model.text.sentences import STOPS, WIDE_STOPS
from nmt_model.text.strings import matches, without

_NARROWEST, _USUAL, _WIDEST = 30, 72, 132
# Lines of verse end in commas too, but are shorter than this.
_PROSE = 60
_ITEM = r"(?:[-*+•·–—]|\(?(?:\d{1,3}|[a-z])[.)]|\[[ xX]\])\s"
_WHOLE_LINE = r"#{1,6} .*|\|.*|.*(?:\t|   ).*|(?:```|~~~).*"
_STOP = rf"[{STOPS}{WIDE_STOPS}](?:[\"'’”»)\]*_]|</\w+>)*"
_OPENING = r"(?:[\"'“‘(\[*_]|<[^<>]*>)*"


def soft_breaks(rows: tf.Tensor, language: str) -> tf.Tensor:
    """For each line feed of all rows, whether its paragraph goes on.

    The next word must not have fitted on the line, and the lines must read as running prose.
    """
    lines = strings.split(rows, "\n")
    raw = without(lines.values, r"\r$")
    body = tf.strings.strip(without(raw, r"^[ \t>]+"))
    has_next = following(lines.place, 0) > 0
    is_text = strings.contains(body, r"[^\s[:punct:]\d]") & ~matches(body, _WHOLE_LINE)
    quotes = without(raw, r"[ \t]+|[^ \t>].*")
    goes_on = has_next & is_text & following(is_text & ~matches(body, f"{_ITEM}.*"), False)
    goes_on &= (quotes == following(quotes, "")) & ~matches(raw, r".*(?:  |\\)")

    # A long address may stick out of a paragraph.
    widths = strings.length(without(raw, r" +$"))
    block = _runs(goes_on)
    counted = tf.where(strings.contains(body, r"\S{40}"), tf.minimum(widths, _USUAL), widths)
    width = tf.gather(tf.math.segment_max(counted, block), block)
    next_word = following(strings.length(without(body, " .*")), 0)
    # Some editors even out their lines, and so break a little early.
    goes_on &= widths + 1 + next_word > width - width // 8
    goes_on &= (width >= _NARROWEST) & (width <= _WIDEST)

    chain = _runs(goes_on)

    def in_chain(mask: tf.Tensor) -> tf.Tensor:
        return tf.gather(tf.math.segment_sum(ints(mask), chain), chain)

    starts_small = matches(body, rf"{_OPENING}\p{{Ll}}.*")
    has_stop = matches(body, rf".*(?:{_STOP}|:)")
    connective, opener = (
        strings.one_of(word_list(language, kind)) for kind in ("connectives", "openers")
    )
    dangles = matches(body, rf".* {connective}") | (matches(body, ".*,") & (width >= _PROSE))
    dangles &= ~following(matches(body, rf"{opener}\b.*"), False)
    hangs = matches(body, f"{_ITEM}.*") & following(matches(raw, r"[> ]*  \S.*"), False)
    is_open = goes_on & ~has_stop
    is_cut = is_open & (following(starts_small, False) | dangles | hangs)
    # A capital after a line with no stop may be a name, or the next message of a chat.
    is_prose = (in_chain(is_cut) > 0) & (in_chain(is_cut) >= in_chain(is_open & ~is_cut))
    signs = (
        in_chain(~previous(goes_on, False) & ~starts_small),
        in_chain(~goes_on & has_stop),
        ints((in_chain(goes_on & (dangles | hangs)) > 0) | (in_chain(goes_on) > 1)),
    )
    is_soft = goes_on & is_prose & (tf.add_n(signs) >= 2)
    return tf.gather(is_soft, places(has_next))


def _runs(goes_on: tf.Tensor) -> tf.Tensor:
    """A number that each line shares with the next if it goes on."""
    return tf.cumsum(ints(~goes_on), exclusive=True)

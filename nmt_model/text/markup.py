"""Taking inline markup and wrapping out of rows, so that they are translated as plain text."""

from typing import NamedTuple

import tensorflow as tf

from nmt_model.runtime.graphs import places, take, when
from nmt_model.text import entities, strings
from nmt_model.text import span_patterns as patterns
from nmt_model.text.arrays import (
    following,
    indices,
    ints,
    nothing,
    previous,
    put,
    tally,
)
from nmt_model.text.edits import Edits, starts_of
from nmt_model.text.pairing import EMPHASIS, LINK_END, Tokens, pair_up, partners
from nmt_model.text.spans import BLOCK_ELEMENTS
from nmt_model.text.strings import CUT, matches, without
from nmt_model.text.wrapped_lines import soft_breaks

# A mark opens or closes a pair, stands before or after a word, or is a line break for a space.
CLOSING, AFTER_WORD, BREAK, BEFORE_WORD, OPENING = range(5)
# A row holds no markup unless it holds this.
CUE = r"[<*_~\[&\\`\n]"

_SUPERSCRIPT = r"<sup>(?:[-−+\d\[\],*†®]{1,12}|[a-z]|st|nd|rd|th|TM)</sup>"
_UNSEEN = rf"{patterns.COMMENT}|<wbr ?/?>|{_SUPERSCRIPT}|\[\^\w+\]|\{{\\[^{{}}]*\}}" + "".join(
    rf"|<{name}(?:\s[^<>]*)?></{name}>" for name in ("a", "b", "i", "span")
)
_LINE_BREAKS = r"(?:[ \t]*\r?\n[ \t>]*)+"
_TOKEN = "|".join(
    [
        *(patterns.MENTION, patterns.ICU_START, patterns.ICU_NEXT, _UNSEEN),
        *(entities.MISTYPED_APOSTROPHE, patterns.LITERAL, r"\\[[:punct:]]", patterns.TAG),
        *(patterns.ENTITY, EMPHASIS, LINK_END, r"!?\[|&&|[-=]>|[\]<>&]", _LINE_BREAKS),
    ]
)
_NOT_TRANSLATED = (
    r"(?i)<(?:(?:bpt|ept|it|math|ph|samp|svg|tt|var|xliff:g)\b[^-].*|.*\s(?:translate=.?no"
    r"""|translatable=.?false|mtype=.?protected|class=(?:["'][^"']*)?notranslate)\b.*)"""
)
_NOT_INLINE = rf"(?i)</?(?:{BLOCK_ELEMENTS}|code|kbd)[\s/>].*"
_LONGEST_MENU_ITEM = 80
# A tag that is only spoken of, with the word after it.
_MENTIONED, _FENCED = r"^(<\w+>)([ ,.][ a-z]*)$", CUT + rb"\1" + CUT + rb"\2"


class Marks(NamedTuple):
    """What was taken out of all rows, in order."""

    text: tf.Tensor  # [K] string
    place: tf.Tensor  # [K] int32, in the plain text; see `edits`
    kind: tf.Tensor  # [K] int32
    partner: tf.Tensor  # [K] int32, the other mark of its pair, or itself
    row: tf.Tensor  # [K] int32


class Markup(NamedTuple):
    marks: Marks
    escapes: tf.Tensor  # as from `entities.escapes_of`, or empty if no row has any
    edits: Edits  # from the plain text back to the rows

    @classmethod
    def none(cls) -> "Markup":
        text, *numbers = nothing(tf.string, *[tf.int32] * 4)
        return cls(Marks(text, *numbers), text, Edits(*numbers[:3]))


class MarkupFinder(tf.Module):
    def __init__(self, language: str) -> None:
        super().__init__()
        self._language, self._entities = language, entities.Entities()

    def __call__(self, rows: tf.Tensor) -> tuple[tf.Tensor, Markup]:
        """The plain rows, with a fence around what is not to be translated, and their markup."""
        has_cue = tf.reduce_any(strings.contains(rows, CUE))
        return when(has_cue, lambda: self._take_out(rows), (rows, Markup.none()))

    def _take_out(self, rows: tf.Tensor) -> tuple[tf.Tensor, Markup]:
        pieces = strings.split_around(rows, _TOKEN)
        where = places(pieces.is_match)
        before, text, after = (tf.gather(pieces.values, where + step) for step in (-1, 0, 1))
        row, is_first = ints(tf.gather(pieces.owner, where)), tf.gather(pieces.place, where) == 1
        tokens = Tokens(
            text,
            row,
            tf.where((before == "") & ~is_first, previous(text, ""), before),
            tf.where((after == "") & ~following(is_first, True), following(text, ""), after),
        )
        line_feeds = tf.strings.length(without(text, "[^\n]+"))
        partner = pair_up(tokens, tf.cumsum(ints(line_feeds > 1)))
        steps = tf.sign(partner - indices(partner))
        first, last = (
            tf.gather(text, end(partner, indices(text))) for end in (tf.minimum, tf.maximum)
        )

        kept_steps = tf.where(matches(first, _NOT_TRANSLATED), steps, 0)
        depth = tf.cumsum(kept_steps)
        is_free = (depth == 0) & (kept_steps == 0)
        is_pair = is_free & (steps != 0) & (last != "]") & ~matches(first, _NOT_INLINE)
        # Pairs that cross are no markup that we could put back.
        is_pair &= partners(row, tf.where(is_pair, steps, 0)) == partner
        is_break = (line_feeds == 1) & matches(text, _LINE_BREAKS)
        is_break &= tf.gather(self._soft_breaks(rows), tf.cumsum(line_feeds))
        is_unseen = matches(text, _UNSEEN)
        leads = is_unseen & matches(tokens.left, r"|.*\s") & matches(tokens.right, r"\S.*")
        leads |= (steps == 0) & _is_mnemonic(tokens, rows)
        is_mark = is_pair | (is_free & (is_break | is_unseen | leads))

        characters = tf.where(is_free & ~is_mark, self._entities.read(text), "")
        plain = tf.where(characters == "", text, characters)
        plain = tf.where(is_mark, tf.where(is_break, " ", ""), plain)
        lengths = strings.length(put(pieces.values, where, plain))
        starts, lengths = take((starts_of(lengths, pieces.owner), lengths), where)

        # Two elements that touch, as the links of a menu do, hold no single word.
        follows_pair = previous(is_pair & (steps < 0), False) & (before == "") & is_pair
        are_links = (previous(text, "") == "</a>") & matches(text, r"<a\s.*")
        parts = follows_pair & (steps > 0)
        parts &= matches(after, r"\p{Lu}\p{Ll}.*|\p{Lu} .*") | (
            are_links & matches(after, r"\pL.*")
        )
        parts &= matches(previous(before, ""), r".*\S")
        # Nor is the description of an image the start of the sentence that follows it.
        parts |= is_pair & (steps < 0) & (first == "![") & ~matches(after, r" ?[\p{Ll},.].*")
        plain = tf.where(is_free, tf.strings.regex_replace(plain, _MENTIONED, _FENCED), plain)
        fences = [(depth == 1) & (kept_steps > 0) | parts, (depth == 0) & (kept_steps < 0) | parts]
        opening, closing = (tf.where(mask, CUT, b"") for mask in fences)

        kind = tf.where(is_break, BREAK, tf.where(leads, BEFORE_WORD, AFTER_WORD))
        kind = tf.where(is_pair, tf.where(steps > 0, OPENING, CLOSING), kind)
        numbers = tf.cumsum(ints(is_mark), exclusive=True)
        partner = tf.where(is_pair, tf.gather(numbers, partner), numbers)
        escapes = entities.escapes_of(tf.where(is_free, text, ""), characters, row, tf.size(rows))
        markup = Markup(
            take(Marks(text, starts, kind, partner, row), places(is_mark)),
            escapes,
            Edits(starts, starts + lengths, strings.length(text) - lengths),
        )
        return pieces.join(put(pieces.values, where, opening + plain + closing), rows), markup

    def _soft_breaks(self, rows: tf.Tensor) -> tf.Tensor:
        """By the number of line feeds so far, whether the last was soft."""
        return when(
            tf.reduce_any(strings.contains(rows, r"\n")),
            lambda: tf.concat([[False], soft_breaks(rows, self._language)], 0),
            tf.constant([False]),
        )


def _is_mnemonic(tokens: Tokens, rows: tf.Tensor) -> tf.Tensor:
    """The one sign before a menu item's key: &Open, E&xit or _Open, but not R&D."""
    is_sign = matches(tokens.text, "&|&amp;")
    signs = tally(tf.where(is_sign, tokens.row, -1), tf.size(rows))
    is_item = (strings.length(rows) <= _LONGEST_MENU_ITEM) & ~strings.contains(rows, r"\n")
    is_short = matches(rows, r"[^ ]*(?: [^ ]*){0,4}")
    is_item, is_short, signs = take((is_item, is_short, signs), tokens.row)
    starts_word = ~matches(tokens.left, r".*\pL") & matches(tokens.right, r"\pL.*")
    is_key = (
        is_sign & (signs == 1) & (starts_word | (is_short & matches(tokens.right, r"\p{Ll}.*")))
    )
    is_key |= (tokens.text == "_") & (tokens.left == "") & matches(tokens.right, r"[A-Z][a-z].*")
    return is_item & is_key

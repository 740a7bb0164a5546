"""Text with inline markup, whatever the format's own syntax for it.

A format gives tokens. The bundle gets one line for each passage, in which `<g1>words</g1>` is a
pair, `{x2}` reads as a word and `<!--x3-->` has no width. The tokens come back in the order of
the translation.
"""

import enum
import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from nmt_serving.formats.document import Document, Splice, excerpt, has_letters
from nmt_serving.formats.wrapping import wrap_like

_MARKER = re.compile(r"(</?g\d+>|<!--x\d+-->|\{x\d+\})")
_SPACE_INSIDE_PAIR = re.compile(r"(?<!<g\d>)((?:<g\d+>)+)( +)|(?<! )( +)((?:</g\d+>)+)")
ANY_SPACE = re.compile(r"(?<=\S) (?=\S)")


class Kind(enum.Enum):
    TEXT = enum.auto()
    OPEN = enum.auto()  # emphasis or a link, up to the CLOSE with the same key
    CLOSE = enum.auto()
    WORD = enum.auto()  # is part of the sentence, but not translated: code, a field
    OBJECT = enum.auto()  # a word inside a sentence, but decoration at its edge: an image
    MARK = enum.auto()  # has no width: a comment, a footnote's number
    LINE = enum.auto()  # a line break that reads as a space
    BREAK = enum.auto()  # ends a passage, and stays in its place


class Token(NamedTuple):
    kind: Kind
    start: int = -1  # in the source; -1 for what has to be written anew
    end: int = -1
    text: str = ""  # of TEXT, as it reads
    key: str = ""


class _Passage(NamedTuple):
    start: int  # among the tokens
    end: int
    lines: list[str]
    row: str
    markers: dict[str, Sequence[Token]]


class Inline:
    """One block's tokens. `gap` matches where a translation may be broken into lines."""

    def __init__(
        self, document: Document, tokens: Sequence[Token], gap: re.Pattern[str] = ANY_SPACE
    ) -> None:
        self._document, self._tokens, self._gap = document, tokens, gap
        self._closer: dict[int, int] = {}
        # Running counts answer "what lies in this range?" at once, however deep pairs nest.
        self._lettered = [0, *itertools.accumulate(has_letters(token.text) for token in tokens)]
        self._visible = [0, *itertools.accumulate(bool(token.text) for token in tokens)]
        self.passages = [self._passage(start, end) for start, end in self._ranges()]
        for passage in self.passages:
            document.ask(passage.row)

    def translated(self) -> list[Token] | None:
        """All of the block's tokens, or None if no word has changed."""
        tokens: list[Token] = []
        done = 0
        for passage in self.passages:
            translation = self._document.translation(passage.row)
            if translation != passage.row:
                tokens += self._tokens[done : passage.start]
                tokens += self._put_back(passage, translation)
                done = passage.end
        return [*tokens, *self._tokens[done:]] if done else None

    def _cuts(self) -> list[int]:
        """Matches the pairs. One that is unclosed or holds a break stays put, like a break."""
        cuts: list[int] = []
        opened: list[int] = []
        for at, token in enumerate(self._tokens):
            if token.kind is Kind.OPEN:
                opened.append(at)
            elif token.kind is Kind.CLOSE and opened and self._tokens[opened[-1]].key == token.key:
                self._closer[opened.pop()] = at
            elif token.kind in (Kind.CLOSE, Kind.BREAK):
                cuts += *opened, at
                opened.clear()
        return cuts + opened

    def _ranges(self) -> list[tuple[int, int]]:
        cuts = [-1, *self._cuts(), len(self._tokens)]
        waiting = [(before + 1, after) for before, after in itertools.pairwise(cuts)]
        ranges = []
        while waiting:
            start, end = waiting.pop()
            if self._lettered[start] == self._lettered[end]:
                continue
            items = self._trimmed(list(self._items(start, end)))
            if pairs := self._separate_pairs(items):
                waiting += [(first + 1, last - 1) for first, last in pairs]
            else:
                ranges.append((items[0][0], items[-1][1]))
        return sorted(ranges)

    def _items(self, start: int, end: int) -> Iterator[tuple[int, int]]:
        """The outermost things in a range: single tokens and whole pairs."""
        while start < end:
            yield start, (start := self._closer.get(start, start) + 1)

    def _trimmed(self, items: list[tuple[int, int]]) -> list[tuple[int, int]]:
        def counts(item: tuple[int, int]) -> bool:
            tokens = (self._tokens[at] for at in range(*item))
            blank = " \t\r\n\xa0" + ("¶#§" if item[0] in self._closer else "")  # a heading's link
            return self._lettered[item[0]] < self._lettered[item[1]] or any(
                token.kind is Kind.WORD or token.text.strip(blank) for token in tokens
            )

        first = next(at for at, item in enumerate(items) if counts(item))
        last = next(at for at in reversed(range(len(items))) if counts(items[at]))
        return items[first : last + 1]

    def _separate_pairs(self, items: list[tuple[int, int]]) -> list[tuple[int, int]]:
        """The pairs, if each is a text of its own: one around everything, or a row of links."""
        worded = [item for item in items if self._lettered[item[0]] < self._lettered[item[1]]]
        if any(start not in self._closer for start, _ in worded):
            return []
        if len(worded) == 1:
            return worded if len(items) == 1 else []
        if all(self._tokens[start].key == "a" for start, _ in worded):
            return worded
        texts = ["".join(token.text for token in self._tokens[slice(*item)]) for item in worded]
        runs_on = any(
            before[-1].isspace() or not after[0].isupper()
            for before, after in itertools.pairwise(texts)
        )
        return [] if runs_on else worded

    def _passage(self, at: int, end: int) -> _Passage:
        tokens, start = self._tokens, at
        markers: dict[str, Sequence[Token]] = {}
        closings: dict[int, tuple[str, int]] = {}
        lines: list[list[str]] = [[]]

        def mark(shape: str, held: Sequence[Token]) -> None:
            markers[marker := shape.format(len(markers) + 1)] = held
            lines[-1].append(marker)

        while at < end:
            token, after = tokens[at], at + 1
            if token.kind is Kind.TEXT:
                while after < end and tokens[after].kind is Kind.TEXT:
                    after += 1
                text = "".join(token.text for token in tokens[at:after])
                for number, piece in enumerate(_MARKER.split(text)):
                    if number % 2:  # text that only looks like a marker
                        mark("{{x{}}}", [Token(Kind.TEXT, text=piece)])
                    else:
                        lines[-1].append(piece)
            elif token.kind is Kind.LINE:
                lines.append([])
            elif token.kind is Kind.CLOSE:
                marker, after = closings[at]
                lines[-1].append(marker)
            elif token.kind is Kind.OPEN and self._holds_text(at):
                close = self._closer[at]
                while self._closer.get(after) == close - 1:  # pairs around the same words
                    after, close = after + 1, close - 1
                closing = f"</g{len(markers) + 1}>"
                mark("<g{}>", tokens[at:after])
                markers[closing] = tokens[close : self._closer[at] + 1]
                closings[close] = closing, self._closer[at] + 1
            else:
                after = self._closer.get(at, at) + 1
                is_word = any(held.kind in (Kind.WORD, Kind.OBJECT) for held in tokens[at:after])
                mark("{{x{}}}" if is_word else "<!--x{}-->", tokens[at:after])
            at = after
        texts = ["".join(line) for line in lines]
        return _Passage(start, end, texts, _spaces_outside(" ".join(texts)).strip(), markers)

    def _holds_text(self, at: int) -> bool:
        counts = self._lettered if self._tokens[at].key == "sup" else self._visible
        return counts[at] < counts[self._closer[at]]

    def _put_back(self, passage: _Passage, translation: str) -> list[Token]:
        if not _keeps_markers(translation, passage.markers):
            raise self._document.error(
                f"the translation of {excerpt(passage.row)} lost or tangled its markup"
            )
        lines = [_spaces_outside(translation)]
        if len(passage.lines) > 1:
            lines = wrap_like(passage.lines, lines[0], self._gap)
        first, last = passage.lines[0], passage.lines[-1]
        lines[0] = first[: len(first) - len(first.lstrip())] + lines[0]
        lines[-1] += last[len(last.rstrip()) :]
        breaks = (
            self._tokens[at]
            for at in range(passage.start, passage.end)
            if self._tokens[at].kind is Kind.LINE
        )
        tokens: list[Token] = []
        for number, line in enumerate(lines):
            if number:
                tokens.append(next(breaks))
            for piece in filter(None, _MARKER.split(line)):
                tokens += passage.markers.get(piece) or [Token(Kind.TEXT, text=piece)]
        return tokens


def _spaces_outside(row: str) -> str:
    if "<g" not in row:
        return row
    return _SPACE_INSIDE_PAIR.sub(r"\2\1\4\3", row)


def _keeps_markers(translation: str, markers: dict[str, Sequence[Token]]) -> bool:
    found = _MARKER.findall(translation)
    opened = []
    for marker in found:
        if marker.startswith("<g"):
            opened.append(marker[1:])
        elif marker.startswith("</") and (not opened or opened.pop() != marker[2:]):
            return False
    return sorted(found) == sorted(markers)


def written(tokens: Sequence[Token], splice: Splice, escape: Callable[[str], str]) -> list[str]:
    """Each token in the format's syntax: as the source spelled it, or else escaped."""
    return [
        escape(token.text) if token.start < 0 else splice.render(token.start, token.end)
        for token in tokens
    ]


def translate_in_place(
    document: Document,
    splice: Splice,
    tokens: Sequence[Token],
    write: Callable[[list[Token]], str],
    gap: re.Pattern[str] = ANY_SPACE,
) -> None:
    """The tokens cover one range of `splice`, which `write` spells anew if its words change."""
    inline = Inline(document, tokens, gap)
    if inline.passages:
        splice.replace(
            tokens[0].start,
            tokens[-1].end,
            lambda: write(new) if (new := inline.translated()) else None,
        )


def spellings(tokens: Sequence[Token], source: str) -> dict[int, str]:
    """The source's own entities and escapes, as a table for `str.translate`."""
    return {
        ord(token.text): source[token.start : token.end]
        for token in tokens
        if len(token.text) == 1 and token.end - token.start > 1 and token.text not in " \n\t"
    }

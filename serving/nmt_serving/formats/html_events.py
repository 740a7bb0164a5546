"""HTML's tags and texts, each with its place in the source, from the standard library's parser."""

import itertools
import re
from html.parser import HTMLParser
from typing import NamedTuple

from nmt_serving.formats import html_elements as elements


class UnfinishedError(Exception):
    """The text ends inside a tag, a comment or a script. The argument is where that begins."""


class Event(NamedTuple):
    kind: str  # "start", "empty", "end", "text", "comment" or "other"
    start: int
    name: str
    attributes: dict[str, str | None]


class _Parser(HTMLParser):
    def __init__(self, text: str, offset: int) -> None:
        super().__init__()
        self._lines = [offset, *(offset + found.end() for found in re.finditer("\n", text))]
        self.events: list[Event] = []

    def place(self) -> int:
        line, column = self.getpos()
        return self._lines[line - 1] + column

    def _add(self, kind: str, name: str = "", attributes: list | None = None) -> None:
        self.events.append(Event(kind, self.place(), name, dict(attributes or ())))

    def handle_starttag(self, tag: str, attrs: list) -> None:
        self._add("empty" if tag in elements.VOID else "start", tag, attrs)

    def handle_startendtag(self, tag: str, attrs: list) -> None:
        self._add("empty", tag, attrs)

    def handle_endtag(self, tag: str) -> None:
        self._add("end", tag)

    def handle_data(self, data: str) -> None:
        if not self.events or self.events[-1].kind != "text":
            self._add("text")

    def handle_comment(self, data: str) -> None:
        self._add("other" if data.startswith(("[if", "<![", "[endif")) else "comment")

    def handle_decl(self, decl: str) -> None:
        self._add("other")

    handle_pi = unknown_decl = handle_decl  # type: ignore[assignment]


def events(text: str, start: int, end: int) -> list[tuple[Event, int]]:
    """Those of a range, each with its end."""
    parser = _Parser(text[start:end], start)
    try:
        # The comment makes the parser give up any text that it holds back, unless a tag is
        # unfinished. `close` would take that for text, in quadratic time.
        parser.feed(text[start:end] + "<!>")
    except AssertionError:  # how the parser reports a malformed <![...
        raise UnfinishedError(parser.place()) from None
    if not parser.events or parser.events[-1].start != end:
        raise UnfinishedError(min(parser.place(), end))
    return [(event, after.start) for event, after in itertools.pairwise(parser.events)]

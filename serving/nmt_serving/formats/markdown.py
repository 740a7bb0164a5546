"""Markdown, read by pulldown-cmark, which tells where in the source each piece lies."""

import re
from collections.abc import Callable
from typing import Any

import pyromark
from pyromark import Options

from nmt_serving.formats import front_matter, html_elements
from nmt_serving.formats.document import Document, character_offsets
from nmt_serving.formats.html import Page
from nmt_serving.formats.inline import Kind, Token, spellings, translate_in_place, written

_OPTIONS = (
    Options.ENABLE_TABLES
    | Options.ENABLE_FOOTNOTES
    | Options.ENABLE_STRIKETHROUGH
    | Options.ENABLE_TASKLISTS
    | Options.ENABLE_HEADING_ATTRIBUTES
    | Options.ENABLE_MATH
    | Options.ENABLE_GFM
)
_EMPHASIS_TAGS = {"Emphasis": "em", "Strong": "strong", "Strikethrough": "del"}
_LEAVES = {
    "Code": Kind.WORD,
    "InlineMath": Kind.WORD,
    "DisplayMath": Kind.BREAK,
    "FootnoteReference": Kind.MARK,
    "SoftBreak": Kind.LINE,
    "HardBreak": Kind.BREAK,
}
# A line must not come to start with what would open a list, a quote or a heading.
_GAP = re.compile(r"""(?<=[^\s\\]) (?=[^\W\d_]|\d+[^\d.)]|[¿¡("'“«]|<g|\{x)""")
_BLOCK_START = re.compile(r"\d+(?=[.)](?: |$))|(?=[-+*](?: |$)|#+(?: |$)|>|=+$|-+$)")
_SPECIAL = "\\`*_[]<&~|$"
# Syntax of site generators that CommonMark takes for prose: admonitions, tabs, includes, callouts.
_DIRECTIVE = re.compile(r"(?:!!!|\?\?\?\+?|===|:::+|///|--8<--|\[!\w+\]|\[TOC\])[^\r\n]*")
_TEMPLATE = re.compile(r"\{\{[^\r\n]{0,300}?\}\}|\{%[^\r\n]{0,300}?%\}|\{[:#.][^{}\r\n]*\}")


def read(document: Document) -> Callable[[], bytes]:
    # The parser misses some lone CRs. This keeps every offset, and the output is spliced anyway.
    text = re.sub("\r(?!\n)", "\n", document.text)
    page = _MarkdownPage(document, text)
    page.read_markdown(front_matter.read(document, text, page.splice))
    return lambda: document.encode(page.splice.render())


def _unpacked(event: Any) -> tuple[str, Any]:
    return (event, None) if isinstance(event, str) else next(iter(event.items()))


class _MarkdownPage(Page):
    def __init__(self, document: Document, text: str) -> None:
        super().__init__(document)
        self._text = text
        self._closed_names = {name.lower() for name in re.findall(r"</([\w-]+)", self._text)}
        self._done = 0  # where the last token ended
        self._waiting: Token | None = None  # a token that lasts until the next one starts
        self._labels: dict[int, str] = {}  # by their ends: links whose text is also their key
        self._is_html = False
        self._at_line_start = True

    def read_markdown(self, offset: int) -> None:
        body = self._text[offset:]
        places = character_offsets(body)
        for event, span in pyromark.events_with_range(body, options=_OPTIONS):
            start, end = offset + places[span["start"]], offset + places[span["end"]]
            kind, content = _unpacked(event)
            if kind in ("Start", "End"):
                self._container(kind == "Start", *_unpacked(content), start, end)
            elif end <= self._done:
                continue  # inside something that was taken whole
            elif kind == "Text":
                self._prose(max(start, self._done), end, content)
            elif kind == "InlineHtml":
                self._inline_html(start, end)
            elif kind == "SoftBreak" or kind == "HardBreak":
                self._wait(Token(_LEAVES[kind], start, end))
            elif kind in _LEAVES:
                self._put(Token(_LEAVES[kind], start, end))

    def _container(self, is_start: bool, name: str, detail: Any, start: int, end: int) -> None:
        if name not in (*_EMPHASIS_TAGS, "Link", "Image"):
            self._waiting, self._at_line_start = None, True
            self.end_block()
            if is_start and name == "HtmlBlock":
                self._html_block(start, end)
            if is_start and name in ("HtmlBlock", "CodeBlock"):
                self._done = end
        elif end <= self._done or (is_start and start < self._done):
            return
        elif not is_start:
            self._reach(self._done if name not in _EMPHASIS_TAGS else self._inner_end(end, name))
            if self._text.startswith("[]", end) and end in self._labels:
                self._labels[end + 2], end = self._labels[end], end + 2
            self._put(Token(Kind.CLOSE, self._done, end, key="a" if name == "Link" else name))
            if name == "Image":
                self._end_image()
        elif detail and detail["link_type"] in ("Autolink", "Email"):
            self._put(Token(Kind.WORD, start, end))
        else:
            if detail and detail["link_type"] in ("Shortcut", "Collapsed"):
                self._labels[end] = detail["id"]
            width = self._delimiter_width(start, name)
            self._put(Token(Kind.OPEN, start, start + width, key="a" if name == "Link" else name))

    def _delimiter_width(self, at: int, name: str) -> int:
        if name == "Strikethrough":
            return 2 if self._text.startswith("~~", at) else 1
        return 2 if name in ("Strong", "Image") else 1

    def _inner_end(self, end: int, name: str) -> int:
        return max(self._done, end - self._delimiter_width(end - 2, name))

    def _end_image(self) -> None:
        """Alt text is a passage of its own, and the image one thing in the sentence around it."""
        if self._is_protecting or not self.is_translated:
            return
        opening = next(
            (
                at
                for at in reversed(range(len(self._tokens)))
                if self._tokens[at].kind is Kind.OPEN and self._tokens[at].key == "Image"
            ),
            None,
        )
        if opening is not None:
            image = self._tokens[opening:]
            self._tokens[opening:] = [Token(Kind.OBJECT, image[0].start, image[-1].end)]
            self.translate(image)

    def _prose(self, start: int, end: int, text: str) -> None:
        line = self._at_line_start and _DIRECTIVE.match(self._text, start)
        if line:
            self._put(Token(Kind.BREAK, start, line.end()))
        elif self._text[start] == "&" and self._text[start:end] != text:  # an entity
            self._put(Token(Kind.TEXT, start, end, text.replace("\xad", "")))
        else:
            if start > self._done and self._text[start - 1] == "\\":
                self._put(Token(Kind.TEXT, start - 1, start + 1, self._text[start]))
                start += 1
            self._plain_prose(start, end)

    def _plain_prose(self, start: int, end: int) -> None:
        while start < end:
            brace = self._text.find("{", start, end)
            tag = _TEMPLATE.match(self._text, brace) if brace == start else None
            if tag:
                kind = Kind.WORD if tag[0].startswith("{{") else Kind.BREAK
                self._put(Token(kind, start, tag.end()))
            else:
                stop = end if brace < 0 else max(brace, start + 1)
                self._put(Token(Kind.TEXT, start, stop, self._text[start:stop]))
            start = self._done

    def _inline_html(self, start: int, end: int) -> None:
        tag = re.match(r"<([\w-]+)", self._text[start:end])
        if tag and tag[1].lower() not in self._closed_names | html_elements.VOID:
            self._put(Token(Kind.WORD, start, end))  # such as "replace <name> with yours"
        else:
            self._reach(start)
            self.read(start, end)
            self._done = end

    def _html_block(self, start: int, end: int) -> None:
        line_start = self._text.rfind("\n", max(0, start - 200), start) + 1
        if ">" not in self._text[max(line_start, start - 200) : start]:  # not inside a quote
            self._is_html = True
            self.read(start, end)
            self.end_block()
            self._is_html = False

    def unfinished(self, start: int, end: int, parser: Any) -> None:
        """Any text is valid Markdown, so broken HTML in it is only left alone."""
        self.add(Token(Kind.BREAK, start, end))

    def _wait(self, token: Token) -> None:
        """A line break takes in the spaces before it, and the quote marks and indent after it."""
        self._reach(token.start if self._waiting else self._done)
        start = token.start if self._at_line_start else self._done
        self._waiting, self._done, self._at_line_start = (
            token._replace(start=start),
            token.end,
            True,
        )

    def _reach(self, start: int) -> None:
        """Leaves no character before `start` outside a token."""
        if self._waiting:
            self.add(self._waiting._replace(end=start))
        elif start > self._done and not self._at_line_start:
            self.add(Token(Kind.BREAK, self._done, start))
        self._waiting, self._done, self._at_line_start = None, start, False

    def _put(self, token: Token) -> None:
        self._reach(token.start)
        self.add(token)
        self._done = token.end

    def translate(self, tokens: list[Token]) -> None:
        if self._is_html:
            super().translate(tokens)
        else:
            translate_in_place(
                self.document, self.splice, tokens, lambda new: self._write(tokens, new), _GAP
            )

    def _write(self, old: list[Token], new: list[Token]) -> str:
        # What the source left bare, such as snake_case or [1], means something to some renderer.
        bare = "".join(token.text for token in old if token.end - token.start == len(token.text))
        table = {ord(mark): f"\\{mark}" for mark in _SPECIAL if mark not in bare}
        table |= {
            code: spelling
            for code, spelling in spellings(old, self._text).items()
            if spelling[0] == "&" or chr(code) in _SPECIAL + "{}>"
        }
        pieces = written(new, self.splice, lambda text: text.translate(table))
        opened = []
        for at, token in enumerate(new):
            starts_line = at == 0 or new[at - 1].kind is Kind.BREAK
            if token.start < 0 and starts_line and (found := _BLOCK_START.match(pieces[at])):
                pieces[at] = f"{found[0]}\\{pieces[at][found.end() :]}"
            elif token.kind is Kind.OPEN and pieces[at] in ("[", "!["):
                opened.append(at)
                if at and pieces[at - 1].endswith("!") and new[at - 1].start < 0:
                    pieces[at - 1] = pieces[at - 1][:-1] + "\\!"
            elif token.kind is Kind.CLOSE and pieces[at].startswith("]") and opened:
                label = self._labels.get(token.end)
                if label is not None and "".join(pieces[opened[-1] + 1 : at]) != label:
                    pieces[at] = f"][{label}]"
                opened.pop()
        return _with_working_emphasis(new, pieces)


def _with_working_emphasis(tokens: list[Token], pieces: list[str]) -> str:
    """Asterisks between punctuation and a letter are no emphasis, so there it takes HTML tags."""
    marks = [at for at, token in enumerate(tokens) if token.key in _EMPHASIS_TAGS]
    if marks:
        # Breaks and code cannot be parsed apart from their block, so stand-ins take their place.
        stand_ins = {Kind.LINE: " ", Kind.BREAK: " ", Kind.OBJECT: "()", Kind.WORD: "()"}
        line = "".join(
            stand_ins.get(t.kind, piece) for t, piece in zip(tokens, pieces, strict=True)
        )
        events = map(_unpacked, pyromark.events(f"a {line}", options=_OPTIONS))
        found = [name for kind, name in events if kind == "End" and str(name) in _EMPHASIS_TAGS]
        if found != [tokens[at].key for at in marks if tokens[at].kind is Kind.CLOSE]:
            for at in marks:
                slash = "/" if tokens[at].kind is Kind.CLOSE else ""
                pieces[at] = f"<{slash}{_EMPHASIS_TAGS[tokens[at].key]}>"
    return "".join(pieces)

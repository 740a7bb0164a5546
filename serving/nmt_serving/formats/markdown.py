"""Markdown, read by pulldown-cmark, which tells where in the source each piece lies."""

import functools
import re
from collections.abc import Callable
from typing import Any

import pyromark

from nmt_serving.formats import front_matter, html_elements
from nmt_serving.formats.document import Document, character_offsets
from nmt_serving.formats.html import Page
from nmt_serving.formats.html_events import UnfinishedError
from nmt_serving.formats.inline import Kind, Token, translate_in_place
from nmt_serving.formats.markdown_syntax import EMPHASIS_TAGS, GAP, OPTIONS, unpacked, write

_LEAVES = {
    "Code": Kind.WORD,
    "InlineMath": Kind.WORD,
    "DisplayMath": Kind.BREAK,
    "FootnoteReference": Kind.MARK,
    "SoftBreak": Kind.LINE,
    "HardBreak": Kind.BREAK,
}
# Elements whose content is not HTML. One that is not closed within its line is only mentioned.
_RAW_TEXT_NAMES = ("iframe", "script", "style", "textarea", "title")
_RAW_TEXT = re.compile(r"<(\w+)[^\n`]*?</\1>", re.IGNORECASE)
# Syntax of site generators that CommonMark takes for prose: admonitions, tabs, includes, callouts.
_DIRECTIVE = re.compile(r"(?:!!!|\?\?\?\+?|===|:::+|///|--8<--|\[!\w+\]|\[TOC\])[^\r\n]*")
_TEMPLATE = re.compile(r"\{\{[^\r\n]{0,300}?\}\}|\{%[^\r\n]{0,300}?%\}|\{[:#.][^{}\r\n]*\}")


def read(document: Document) -> Callable[[], bytes]:
    # The parser misses some lone CRs. This keeps every offset, and the output is spliced anyway.
    text = re.sub("\r(?!\n)", "\n", document.text)
    page = _MarkdownPage(document, text)
    page.read_markdown(front_matter.read(document, text, page.splice))
    return lambda: document.encode(page.splice.render())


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
        for event, span in pyromark.events_with_range(body, options=OPTIONS):
            start, end = offset + places[span["start"]], offset + places[span["end"]]
            kind, content = unpacked(event)
            if kind in ("Start", "End"):
                self._container(kind == "Start", *unpacked(content), start, end)
            elif end <= self._done:
                continue  # inside something that was taken whole
            elif kind == "Text":
                self._prose(max(start, self._done), end, content)
            elif kind == "InlineHtml":
                self._inline_html(start, end)
            elif kind in ("SoftBreak", "HardBreak"):
                self._wait(Token(_LEAVES[kind], start, end))
            elif kind in _LEAVES:
                self._put(Token(_LEAVES[kind], start, end))

    def _container(self, is_start: bool, name: str, detail: Any, start: int, end: int) -> None:
        if name not in (*EMPHASIS_TAGS, "Link", "Image"):
            self._waiting, self._at_line_start = None, True
            self.end_block()
            if is_start and name == "HtmlBlock":
                self._html_block(start, end)
            if is_start and name in ("HtmlBlock", "CodeBlock"):
                self._done = end
        elif end <= self._done or (is_start and start < self._done):
            return
        elif not is_start:
            self._reach(self._done if name not in EMPHASIS_TAGS else self._inner_end(end, name))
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
        name = tag[1].lower() if tag else ""
        if name in _RAW_TEXT_NAMES:
            whole = _RAW_TEXT.match(self._text, start, start + 10_000)
            self._put(Token(Kind.WORD, start, whole.end() if whole else end))
        elif name and name not in self._closed_names and name not in html_elements.VOID:
            self._put(Token(Kind.WORD, start, end))  # such as "replace <name> with yours"
        else:
            self._reach(start)
            self._read_html(start, end)
            self._done = end

    def _html_block(self, start: int, end: int) -> None:
        line_start = self._text.rfind("\n", max(0, start - 200), start) + 1
        if ">" not in self._text[max(line_start, start - 200) : start]:  # not inside a quote
            self._is_html = True
            self._read_html(start, end)
            self.end_block()
            self._is_html = False

    def _read_html(self, start: int, end: int) -> None:
        try:
            self.read(start, end)
        except UnfinishedError:  # any text is valid Markdown, so this is only left alone
            self.add(Token(Kind.BREAK, start, end))

    def _wait(self, token: Token) -> None:
        """A line break takes in the spaces before it, and the quote marks and indent after it."""
        self._reach(token.start if self._waiting else self._done)
        start = token.start if self._at_line_start else self._done
        self._waiting = token._replace(start=start)
        self._done, self._at_line_start = token.end, True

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
            spell = functools.partial(write, self.splice, self._labels, tokens)
            translate_in_place(self.document, self.splice, tokens, spell, GAP)

"""HTML: which text is translated, and how it is written back."""

import collections
import html
import re
from collections.abc import Callable

from nmt_model.language_codes import closeness
from nmt_serving.formats import html_elements as elements
from nmt_serving.formats.document import Document, Splice
from nmt_serving.formats.html_events import Event, UnfinishedError, events
from nmt_serving.formats.inline import Kind, Token, spellings, translate_in_place, written

_ATTRIBUTE = re.compile(r"""([^\s/>][^\s/>=]*)(?:\s*=\s*("[^"]*"|'[^']*'|[^\s>]*))?""")
_TRANSLATED_ATTRIBUTES = ("alt", "title", "placeholder")
_CHARSET = re.compile(r"""<meta\b[^<>]{0,200}?charset\s*=\s*["']?([\w-]+)""", re.IGNORECASE)
_TEXT_PIECES = re.compile(
    r"(?P<LINE>(?<![ \t])[ \t]*[\r\n][ \t\r\n]*)"
    r"|(?P<WORD>\{\{[^{}]*\}\}\}?)|(?P<BREAK>\{%[^{}]*%\}|\{#[^{}]*#\})"  # a template's own
    r"|(?P<TEXT>&#?\w{1,32};?)"
)
_SPACES = re.compile(r"[ \t]+")


def read(document: Document) -> Callable[[], bytes]:
    page = Page(document)
    try:
        page.read(0, len(document.text))
    except UnfinishedError as error:
        cause = "not valid HTML: a tag, comment or script is never closed"
        raise document.error(cause, document.line_at(error.args[0])) from None
    page.end_block()
    return lambda: document.encode(page.splice.render())


class Page:
    """Gathers tokens up to the end of each block. Markdown adds tokens of its own between tags."""

    def __init__(self, document: Document) -> None:
        self.document, self.splice = document, Splice(document.text)
        self._charset = found[1] if (found := _CHARSET.search(document.text, 0, 1 << 16)) else None
        self._language = ""
        self._tokens: list[Token] = []
        self._open: list[tuple[str, bool]] = []  # each element, and whether its text is translated
        self._open_count: collections.Counter[str] = collections.Counter()
        self._is_protecting = False  # the last token is an inline element that is still open

    def read(self, start: int, end: int) -> None:
        for event, event_end in events(self.splice.text, start, end):
            if event.kind == "text":
                self.add_text(event.start, event_end)
            elif event.kind == "end":
                self._end_tag(event, event_end)
            elif event.name:
                self._start_tag(event, event_end)
            else:
                kind = Kind.MARK if event.kind == "comment" else Kind.BREAK
                self.add(Token(kind, event.start, event_end))

    @property
    def is_translated(self) -> bool:
        return not self._open or self._open[-1][1]

    def add(self, token: Token) -> None:
        if self._is_protecting:
            self._tokens[-1] = self._tokens[-1]._replace(end=token.end)
        elif self.is_translated:
            self._tokens.append(token)

    def add_text(self, start: int, end: int) -> None:
        if not self.is_translated:
            self.add(Token(Kind.WORD, start, end))
            return
        for found in _TEXT_PIECES.finditer(self.splice.text, start, end):
            self.add_plain_text(start, found.start())
            kind, start = Kind[found.lastgroup or ""], found.end()
            text = html.unescape(found[0]).replace("\xad", "") if kind is Kind.TEXT else ""
            self.add(Token(kind, *found.span(), text))
        self.add_plain_text(start, end)

    def add_plain_text(self, start: int, end: int) -> None:
        if start < end:
            self.add(Token(Kind.TEXT, start, end, _SPACES.sub(" ", self.splice.text[start:end])))

    def end_block(self) -> None:
        tokens, self._tokens = self._tokens, []
        if self._is_protecting:  # its end is still to come, so it must not move
            tokens[-1], self._is_protecting = tokens[-1]._replace(kind=Kind.BREAK), False
        if any(token.text for token in tokens):
            self.translate(tokens)

    def translate(self, tokens: list[Token]) -> None:
        def write(new: list[Token]) -> str:
            table = {ord("&"): "&amp;", ord("<"): "&lt;"} | spellings(tokens, self.splice.text)
            pieces = written(new, self.splice, lambda text: self._encodable(text.translate(table)))
            return "".join(pieces)

        translate_in_place(self.document, self.splice, tokens, write)

    def _encodable(self, text: str) -> str:
        return self.document.with_references(text, self._charset)

    def _start_tag(self, event: Event, end: int) -> None:
        name, is_block = event.name, event.name in elements.BLOCKS
        while self._open and name in elements.ENDED_BY.get(self._open[-1][0], ()):
            self._pop()
        was_translated, is_wanted = self.is_translated, self._is_wanted(event)
        if is_wanted and event.attributes.keys() & {*_TRANSLATED_ATTRIBUTES, "lang", "xml:lang"}:
            self._translate_attributes(event, end)
        if name == "html" and "lang" not in event.attributes and is_wanted:
            self._label(event.start + len("<html"), event.start + len("<html"), ' lang="{}"')
        is_translated = is_wanted and name not in elements.NOT_PROSE
        if is_block or (is_translated and not was_translated):
            self.end_block()
        elif event.kind == "empty":
            self.add(Token(elements.EMPTY_KINDS.get(name, Kind.OBJECT), event.start, end))
        elif was_translated and not is_translated:
            kind = Kind.OBJECT if name in elements.PICTURES else Kind.WORD
            self.add(Token(kind, event.start, end))
            self._is_protecting = True
        else:
            self.add(Token(Kind.OPEN, event.start, end, key=name))
        if event.kind == "start":
            self._open.append((name, is_translated))
            self._open_count[name] += 1

    def _is_wanted(self, event: Event) -> bool:
        choice = event.attributes.get("translate", "inherit") or "yes"
        language = event.attributes.get("lang") or ""
        if event.name == "html":
            self._language = language
        if choice.lower() == "no" or "notranslate" in (event.attributes.get("class") or "").split():
            return False
        if language and self._language and not closeness(language[:2], self._language[:2]):
            return False
        return choice.lower() == "yes" or self.is_translated

    def _end_tag(self, event: Event, end: int) -> None:
        if event.name in elements.BLOCKS:
            self.end_block()
        else:
            self.add(Token(Kind.CLOSE, event.start, end, key=event.name))
        if self._open_count[event.name]:
            while self._pop() != event.name:
                pass

    def _pop(self) -> str:
        name, was_translated = self._open.pop()
        self._open_count[name] -= 1
        if self.is_translated:
            self._is_protecting = False
        elif was_translated:
            self.end_block()
        return name

    def _translate_attributes(self, event: Event, end: int) -> None:
        after_name = event.start + 1 + len(event.name)
        for found in _ATTRIBUTE.finditer(self.splice.text, after_name, end):
            name, value = found[1].lower(), found[2]
            if value is None:
                continue
            quote = value[0] if value.startswith(("'", '"')) else ""
            if name in ("lang", "xml:lang") and (self._language or event.name == "html"):
                self._label(*found.span(2), f"{quote}{{}}{quote}")
            elif name in _TRANSLATED_ATTRIBUTES and event.name not in ("link", "style"):
                text = html.unescape(value[1:-1] if quote else value)
                self.splice.translate(self.document, *found.span(2), text, self._quoted(quote))

    def _quoted(self, quote: str) -> Callable[[str], str]:
        quote = quote or '"'

        def escape(text: str) -> str:
            text = html.escape(text, quote=False).replace(quote, html.escape(quote))
            return f"{quote}{self._encodable(text)}{quote}"

        return escape

    def _label(self, start: int, end: int, shape: str) -> None:
        document = self.document
        document.needs_target = True
        self.splice.replace(
            start, end, lambda: shape.format(document.target) if document.has_changed else None
        )

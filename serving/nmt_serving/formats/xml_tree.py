"""XML as a tree that remembers where each element lies in the source. Expat does the parsing."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from xml.parsers import expat
from xml.sax.saxutils import escape

from nmt_serving.formats.document import Document, Splice, character_offsets
from nmt_serving.formats.inline import Kind, Token

_START_TAG = re.compile(r"""<(?:[^>"']+|"[^"]*"|'[^']*')*+>""")
_ATTRIBUTE = re.compile(r"""([^\s=]+)\s*=\s*("[^"]*"|'[^']*')""")
_DECLARED_ENCODING = re.compile(r"""<\?xml[^>]*encoding\s*=\s*["']([^"']+)""")
_MAX_DEPTH = 200
COMMENT = "#comment"


@dataclass(slots=True)
class Element:
    prefix: str  # with its colon
    name: str
    attributes: dict[str, str]
    start: int
    content_start: int
    content_end: int = 0
    end: int = 0
    children: list["Element"] = field(default_factory=list)
    text: str = ""  # before the first child
    tail: str = ""  # after the end tag

    def find(self, name: str) -> "Element | None":
        return next((child for child in self.children if child.name == name), None)

    def descendants(self) -> Iterator["Element"]:
        waiting = self.children[::-1]
        while waiting:
            yield (element := waiting.pop())
            waiting += element.children[::-1]


def parse(document: Document, text: str, part: str = "") -> Element:
    """The root. `part` names the text in messages, if it is not the whole document."""
    places = character_offsets(text)
    path = [Element("", "", {}, 0, 0)]
    pieces: list[str] = []
    parser = expat.ParserCreate("utf-8")
    parser.buffer_text = True

    def refuse(cause: str) -> None:
        raise document.error(f"{part}{cause}", None if part else parser.CurrentLineNumber)

    def place() -> int:
        """Also gives the text that has been gathered to the element that it follows."""
        if pieces:
            if path[-1].children:
                path[-1].children[-1].tail = "".join(pieces)
            else:
                path[-1].text = "".join(pieces)
            pieces.clear()
        return places[parser.CurrentByteIndex]

    def start(tag: str, attributes: dict[str, str]) -> None:
        at, name = place(), tag.rpartition(":")[2]
        found = _START_TAG.match(text, at)
        if not found or len(path) > _MAX_DEPTH:
            return refuse(f"elements come from an entity, or nest over {_MAX_DEPTH} deep")
        element = Element(tag[: -len(name)], name, attributes, at, found.end())
        path[-1].children.append(element)
        return path.append(element)

    def end(_: str) -> None:
        at, element = place(), path.pop()
        if text[element.content_start - 2] == "/":
            element.content_end = element.end = element.content_start
        else:
            element.content_end, element.end = at, text.index(">", at) + 1

    def aside(closing: str) -> None:
        at = place()
        after = text.find(closing, at) + len(closing)
        path[-1].children.append(Element("", COMMENT, {}, at, after, after, after))

    def unknown_entity(name: str | None, *_: object) -> int:
        refuse(f"the XML entity {name!r} is defined in another file; write its text in place")
        return 0

    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler = pieces.append
    parser.CommentHandler = lambda _: aside("-->")
    parser.ProcessingInstructionHandler = lambda *_: aside("?>")
    parser.SkippedEntityHandler = unknown_entity
    parser.ExternalEntityRefHandler = unknown_entity
    try:
        parser.Parse(text.encode(), True)
    except expat.ExpatError as error:
        refuse(f"not valid XML: {expat.ErrorString(error.code)}")
    return next(child for child in path[0].children if child.name != COMMENT)


def content_tokens(parent: Element, kind_of: Callable[[Element], Kind]) -> Iterator[Token]:
    """Mixed content. The text inside a child is translated if its kind is OPEN."""
    at, text = parent.content_start, parent.text
    for child in parent.children:
        if at < child.start:
            yield Token(Kind.TEXT, at, child.start, text)
        kind = Kind.MARK if child.name == COMMENT else kind_of(child)
        if kind is Kind.OPEN:
            yield Token(Kind.OPEN, child.start, child.content_start, key=child.name)
            yield from content_tokens(child, kind_of)
            yield Token(Kind.CLOSE, child.content_end, child.end, key=child.name)
        else:
            yield Token(kind, child.start, child.end)
        at, text = child.end, child.tail
    if at < parent.content_end:
        yield Token(Kind.TEXT, at, parent.content_end, text)


def escaper(document: Document, like: Element) -> Callable[[str], str]:
    """Writes text as `like` does: in a CDATA section, or with entities."""
    declared = found[1] if (found := _DECLARED_ENCODING.match(document.text)) else None
    has_cdata = document.text.find("<![CDATA[", like.content_start, like.content_end) >= 0

    def write(text: str) -> str:
        if has_cdata and "]]>" not in text and document.with_references(text, declared) == text:
            return f"<![CDATA[{text}]]>" if text.strip() else text
        return document.with_references(escape(text, {"\r": "&#13;"}), declared)

    return lambda text: write(text).replace("\n", document.newline)


def start_tag(splice: Splice, element: Element, values: dict[str, str]) -> str:
    """The element's start tag with these attributes set, and never as an empty-element tag."""
    missing = dict(values)

    def change(found: re.Match[str]) -> str:
        return f'{found[1]}="{missing.pop(found[1])}"' if found[1] in missing else found[0]

    tag = splice.text[element.start : element.content_start - 1].removesuffix("/")
    tag = _ATTRIBUTE.sub(change, tag).rstrip()
    return tag + "".join(f' {name}="{value}"' for name, value in missing.items()) + ">"

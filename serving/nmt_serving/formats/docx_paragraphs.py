"""Word's paragraphs, whose runs of one formatting become pairs around their words."""

import collections
import itertools
import re
from collections.abc import Iterator, Sequence
from xml.sax.saxutils import escape

from nmt_serving.formats.document import Document, Splice
from nmt_serving.formats.inline import Inline, Kind, Token
from nmt_serving.formats.xml_tree import Element

# Word splits a run wherever these differ, though nothing shows.
_INVISIBLE_PROPERTIES = re.compile(
    r"<[\w:]*(?:lang|noProof|bCs|iCs|szCs)\b[^>]*/>| [\w:]*hint=\"\w+\"|>\s+(?=<)"
)
_EMPTY_PROPERTIES = re.compile(r"<[\w:]*rFonts/>|</?[\w:]*rPr/?>")
_LETTERS = re.compile(r"[^\W\d_\u0e00-\U0010ffff]+")  # of the scripts that put spaces between words
_DROPPED = {"rPr", "proofErr", "softHyphen", "lastRenderedPageBreak"}  # Word makes them anew
_CONTAINERS = {"hyperlink", "ins", "moveTo", "smartTag", "customXml", "dir", "bdo"}
_KINDS = (
    dict.fromkeys(("tab", "ptab", "br", "cr", "oMathPara"), Kind.BREAK)
    | dict.fromkeys(("drawing", "pict", "object", "AlternateContent"), Kind.OBJECT)
    | dict.fromkeys(("sym", "fldSimple", "oMath", "pgNum", "ruby", "sdt"), Kind.WORD)
    | dict.fromkeys(("bookmarkStart", "commentRangeStart", "permStart"), Kind.OPEN)
    | dict.fromkeys(("bookmarkEnd", "commentRangeEnd", "permEnd"), Kind.CLOSE)
)


def read(document: Document, splice: Splice, root: Element) -> None:
    for element in root.descendants():
        if element.name == "p" and element.prefix == root.prefix:
            children = [child for child in element.children if child.name != "pPr"]
            if children:
                paragraph = _Paragraph(document, splice, children, root.prefix)
                splice.replace(children[0].start, element.content_end, paragraph.write)


class _Paragraph:
    def __init__(
        self, document: Document, splice: Splice, children: list[Element], prefix: str
    ) -> None:
        self._splice, self._prefix = splice, prefix
        self._run_properties: dict[int, str] = {}  # of each thing inside a run, by its start
        self._styles: dict[str, str] = {}  # run properties, by what shows of them
        self._base = ""
        tokens = _with_whole_words(list(self._tokens(children)))
        self._inline = Inline(document, self._with_style_pairs(tokens))

    def _tokens(self, elements: Sequence[Element]) -> Iterator[Token]:
        fields, at = _fields(elements), 0
        while at < len(elements):
            element = elements[at]
            if at in fields:
                separator, end = fields[at]
                yield from self._field(elements[at : end + 1], separator and separator - at)
                at = end
            elif element.name == "r":
                yield from self._run(element)
            elif element.name in _CONTAINERS:
                yield from self._container(element, element)
            elif element.name == "sdt" and (content := element.find("sdtContent")):
                yield from self._container(element, content)
            elif element.name not in _DROPPED:
                number = next((v for k, v in element.attributes.items() if k.endswith(":id")), "")
                kind = _KINDS.get(element.name, Kind.MARK)
                yield Token(kind, element.start, element.end, key=element.name[:4] + number)
            at += 1

    def _container(self, element: Element, content: Element) -> Iterator[Token]:
        children = [child for child in content.children if not child.name.endswith("Pr")]
        if not children:
            yield Token(Kind.MARK, element.start, element.end)
            return
        yield Token(Kind.OPEN, element.start, children[0].start, key=element.name)
        yield from self._tokens(children)
        yield Token(Kind.CLOSE, content.content_end, element.end, key=element.name)

    def _field(self, runs: Sequence[Element], separator: int | None) -> Iterator[Token]:
        """A link's words are translated. Any other field's are computed by Word."""
        code = "".join(
            child.text for run in runs for child in run.children if child.name == "instrText"
        )
        if separator and separator < len(runs) - 1 and code.split()[:1] == ["HYPERLINK"]:
            yield Token(Kind.OPEN, runs[0].start, runs[separator].end, key="field")
            yield from self._tokens(runs[separator + 1 : -1])
            yield Token(Kind.CLOSE, runs[-1].start, runs[-1].end, key="field")
        else:  # with no separator it shows nothing, like an entry for the index
            yield Token(
                Kind.WORD if separator is not None else Kind.MARK, runs[0].start, runs[-1].end
            )

    def _run(self, run: Element) -> Iterator[Token]:
        found = run.find("rPr")
        properties = self._splice.text[found.start : found.end] if found else ""
        style = _INVISIBLE_PROPERTIES.sub(lambda m: ">" * m[0].startswith(">"), properties)
        style = _EMPTY_PROPERTIES.sub("", style)
        for child in run.children:
            if child.name in ("t", "noBreakHyphen"):
                self._styles.setdefault(style, properties)
                yield Token(
                    Kind.TEXT, text=child.text if child.name == "t" else "\u2011", key=style
                )
            elif child.name not in _DROPPED:
                self._run_properties[child.start] = properties
                # The part of a field that goes on in another paragraph has to stay in its place.
                default = Kind.BREAK if child.name in ("fldChar", "instrText") else Kind.MARK
                yield Token(_KINDS.get(child.name, default), child.start, child.end)

    def _with_style_pairs(self, tokens: list[Token]) -> list[Token]:
        """The commonest formatting is the paragraph's own, and every other is a pair."""
        sizes: collections.Counter[str] = collections.Counter()
        for token in tokens:
            if token.kind is Kind.TEXT:
                sizes[token.key] += len(token.text)
        self._base = "" if sizes[""] or not sizes else max(sizes, key=sizes.__getitem__)
        paired: list[Token] = []
        for style, group in itertools.groupby(
            tokens, lambda token: token.key if token.kind is Kind.TEXT else self._base
        ):
            if style == self._base:
                paired += group
            else:
                paired += Token(Kind.OPEN, key=style), *group, Token(Kind.CLOSE, key=style)
        return paired

    def write(self) -> str | None:
        if not (tokens := self._inline.translated()):
            return None
        w, style, pieces = self._prefix, self._base, []
        for token in tokens:
            if token.kind is Kind.TEXT:
                text = f'<{w}t xml:space="preserve">{escape(token.text)}</{w}t>'
                pieces.append(f"<{w}r>{self._styles.get(style, '')}{text}</{w}r>")
            elif token.start < 0:
                style = token.key if token.kind is Kind.OPEN else self._base
            elif token.start in self._run_properties:
                content = self._splice.render(token.start, token.end)
                pieces.append(f"<{w}r>{self._run_properties[token.start]}{content}</{w}r>")
            else:
                pieces.append(self._splice.render(token.start, token.end))
        return "".join(pieces)


def _with_whole_words(tokens: list[Token]) -> list[Token]:
    """Editing leaves stray formatting on a space or a part of a word. A word's longer part wins."""
    for at in range(1, len(tokens)):
        before, token = tokens[at - 1], tokens[at]
        if not (before.kind is token.kind is Kind.TEXT) or before.key == token.key:
            continue
        end, start = _LETTERS.match(before.text[::-1]), _LETTERS.match(token.text)
        if token.text.isspace():
            tokens[at] = token._replace(key=before.key)
        elif end and start and "vertAlign" not in before.key + token.key:  # as in a raised "th"
            shift = -end.end() if end.end() < start.end() else start.end()
            text, cut = before.text + token.text, len(before.text) + shift
            tokens[at - 1] = before._replace(text=text[:cut])
            tokens[at] = token._replace(text=text[cut:], key=(token if text[cut:] else before).key)
    return [token for token in tokens if token.text or token.kind is not Kind.TEXT]


def _fields(elements: Sequence[Element]) -> dict[int, tuple[int | None, int]]:
    """For the run that begins each whole field: those of its separator, if any, and its end."""
    fields: dict[int, tuple[int | None, int]] = {}
    opened: list[tuple[int, int | None]] = []
    for at, element in enumerate(elements):
        for child in element.children:
            if child.name == "fldChar":
                role = child.attributes.get(f"{child.prefix}fldCharType")
                if role == "begin":
                    opened.append((at, None))
                elif opened and role == "separate":
                    opened[-1] = opened[-1][0], at
                elif opened:
                    begin, separator = opened.pop()
                    fields[begin] = separator, at
    return fields

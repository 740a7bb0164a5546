"""Android's string resources."""

import re
from collections.abc import Callable, Iterator

from nmt_serving.formats import xml_tree
from nmt_serving.formats.document import Document, Splice
from nmt_serving.formats.inline import Inline, Kind, Token, written
from nmt_serving.formats.xml_tree import Element

# HTML that is written as text, for Html.fromHtml. Its attributes keep whatever quotes they have.
_TAG = r"(<[a-zA-Z]+\s[^<>]*=[^<>]*>)"
_SYNTAX = re.compile(rf'{_TAG}|\\u([0-9a-fA-F]{{4}})|\\(.)|(")|[ \t\r\n]+', re.DOTALL)
_ESCAPE_TABLE = str.maketrans(
    {chr(code): f"\\u{code:04X}" for code in (*range(0x20), 0xA0)}
    | {"\\": "\\\\", "'": "\\'", '"': '\\"', "\n": "\\n", "\t": "\\t"}
)


def read(document: Document) -> Callable[[], bytes]:
    return read_tree(document, xml_tree.parse(document, document.text))


def read_tree(document: Document, root: Element) -> Callable[[], bytes]:
    if root.name != "resources":
        raise document.error(
            f"only Android's string resources and XLIFF are read as XML, not <{root.name}>"
        )
    splice = Splice(document.text)
    for string in _strings(root):
        if not string.text.lstrip().startswith(("@", "?")):  # a reference to another resource
            _read_string(document, splice, string)
    return lambda: document.encode(splice.render())


def _strings(root: Element) -> Iterator[Element]:
    for resource in filter(_is_translatable, (root.children if _is_translatable(root) else ())):
        if resource.name == "string" or resource.attributes.get("type") == "string":
            yield resource
        elif resource.name in ("string-array", "plurals"):
            yield from filter(_is_translatable, resource.children)


def _is_translatable(element: Element) -> bool:
    return element.attributes.get("translatable", "").lower() != "false"


def _kind(element: Element) -> Kind:
    if element.name == "g":  # xliff:g marks what is not to be translated
        return Kind.WORD
    return Kind.BREAK if element.name in ("br", "li", "p", "div", "ul") else Kind.OPEN


def _read_string(document: Document, splice: Splice, string: Element) -> None:
    raw = splice.text[string.content_start : string.content_end]
    inline = Inline(document, _unescaped(list(xml_tree.content_tokens(string, _kind))))

    def write() -> str | None:
        if not (tokens := inline.translated()):
            return None
        is_quoted = re.fullmatch(r'\s*".*[^\\]"\s*', raw, re.DOTALL)
        escape = xml_tree.escaper(document, string)
        pieces = written(tokens, splice, lambda text: escape(_escaped(text, bool(is_quoted))))
        text = "".join(pieces)
        if is_quoted:
            return f'"{text}"'
        text = re.sub(r"^(<!\[CDATA\[)?([@?])", r"\1\\\2", text)
        return re.sub(r"^ |(?<=^<!\[CDATA\[) | (?=(\]\]>)?$)", r"\\u0020", text)

    splice.replace(string.content_start, string.content_end, write)


def _unescaped(tokens: list[Token]) -> list[Token]:
    """As Android reads it: escapes resolved, and white space collapsed unless it is in quotes."""
    is_quoted = False

    def resolve(found: re.Match[str]) -> str:
        nonlocal is_quoted
        tag, code, escaped, quote = found.groups()
        if tag:
            return tag
        if code or escaped:
            return chr(int(code, 16)) if code else {"n": "\n", "t": "\t"}.get(escaped, escaped)
        is_quoted ^= bool(quote)
        return "" if quote else found[0] if is_quoted else " "

    for at, token in enumerate(tokens):
        if token.kind is Kind.TEXT:
            text = token.text.lstrip(" \t\n") if at == 0 else token.text
            text = text.rstrip(" \t\n") if at == len(tokens) - 1 else text
            # \u escapes spell an emoji as two surrogates.
            units = _SYNTAX.sub(resolve, text).encode("utf-16", "surrogatepass")
            tokens[at] = Token(Kind.TEXT, text=units.decode("utf-16", "replace"))
    return tokens


def _escaped(text: str, is_quoted: bool) -> str:
    pieces = re.split(_TAG, text)
    for at in range(0, len(pieces), 2):
        piece = pieces[at].translate(_ESCAPE_TABLE)
        pieces[at] = piece if is_quoted else re.sub(r"(?<= ) ", r"\\u0020", piece)
    return "".join(pieces)

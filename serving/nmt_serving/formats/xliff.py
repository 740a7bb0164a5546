"""XLIFF 1.2 and 2.0: empty targets are filled in and marked for review."""

import functools
import re
from collections.abc import Callable

from nmt_serving.formats import xml_tree
from nmt_serving.formats.document import Document, Splice
from nmt_serving.formats.inline import Inline, Kind, Token, written
from nmt_serving.formats.xml_tree import Element

_REVIEW_1 = {"state": "needs-review-translation", "state-qualifier": "mt-suggestion"}
# Version 2's "translated" comes before "reviewed" and "final".
_REVIEW_2 = {"state": "translated", "subState": "nmt:needs-review"}
_NOT_YET_TRANSLATED = ("new", "needs-translation", "initial")
_RANGE_ENDS = ("bx", "ex", "bpt", "ept", "it", "sc", "ec", "sm", "em")
_LINE_BREAKS = ("lb", "xlf:lb")
_INDENTED_BREAK = re.compile(r" ?\n(?:  |\t)\s*")  # the layout of the XML, and not of the text


def read(document: Document) -> Callable[[], bytes]:
    return read_tree(document, xml_tree.parse(document, document.text))


def read_tree(document: Document, root: Element) -> Callable[[], bytes]:
    if root.name != "xliff":
        raise document.error(f"not XLIFF: the root element is <{root.name}>")
    document.needs_target = True
    splice = Splice(document.text)
    if root.attributes.get("version", "1").startswith("1"):
        for file in root.children:
            if file.name == "file":
                _label(document, splice, file, "target-language")
    else:
        _label(document, splice, root, "trgLang")
    _read_units(document, splice, root, True)
    return lambda: document.encode(splice.render())


def _label(document: Document, splice: Splice, element: Element, attribute: str) -> None:
    declared = element.attributes.get(attribute)
    source = element.attributes.get("source-language") or element.attributes.get("srcLang")
    if declared and declared != source:  # tools that extract a template repeat the source's
        document.declared_targets.add(declared)
    elif element.content_start < element.end:
        splice.replace(
            element.start,
            element.content_start,
            lambda: xml_tree.start_tag(splice, element, {attribute: document.target}),
        )


def _read_units(document: Document, splice: Splice, parent: Element, is_wanted: bool) -> None:
    for element in parent.children:
        is_translated = element.attributes.get("translate", "yes" if is_wanted else "no") != "no"
        if element.name in ("file", "body", "group", "unit"):
            _read_units(document, splice, element, is_translated)
        elif element.name in ("trans-unit", "segment") and is_translated:
            source = element.find("seg-source") or element.find("source")
            if source and _lacks_translation(splice, element, source):
                _fill(document, splice, element, source)


def _lacks_translation(splice: Splice, unit: Element, source: Element) -> bool:
    target = unit.find("target")
    if target is None:
        return True
    if not target.text.strip() and all(_is_empty_segment(child) for child in target.children):
        return True
    # Some tools fill new targets with a copy of the source.
    texts = {splice.text[side.content_start : side.content_end] for side in (source, target)}
    state = target.attributes.get("state") or unit.attributes.get("state")
    return len(texts) == 1 and state in _NOT_YET_TRANSLATED


def _is_empty_segment(child: Element) -> bool:
    is_frame = child.name in ("mrk", xml_tree.COMMENT) and not child.children
    return is_frame and not (child.text + child.tail).strip()


def _kind(element: Element) -> Kind:
    attributes = element.attributes
    if attributes.get("translate") == "no" or attributes.get("mtype") == "protected":
        return Kind.WORD
    if element.name in ("g", "pc", "mrk"):
        return Kind.OPEN
    if attributes.get("ctype") in _LINE_BREAKS or attributes.get("subType") in _LINE_BREAKS:
        return Kind.BREAK
    return Kind.MARK if element.name in _RANGE_ENDS else Kind.WORD


def _as_pairs(source: Element, tokens: list[Token]) -> list[Token]:
    """Codes that open and close a range as two elements become one pair."""
    ends = {}
    for element in source.descendants():
        name, attributes = element.name, element.attributes
        key = attributes.get("rid") or attributes.get("startRef") or attributes.get("id", "")
        label = attributes.get("id", "")
        if attributes.get("mtype") == "seg":  # each segment is translated apart
            ends[element.start] = Kind.BREAK, ""
        elif name in ("bx", "bpt", "sc", "sm"):
            ends[element.start] = Kind.OPEN, key
        elif name in ("ex", "ept", "ec", "em"):
            ends[element.start] = Kind.CLOSE, key
        elif name in ("x", "ph") and label.startswith(("START_", "CLOSE_")):  # Angular's tags
            ends[element.start] = (Kind.OPEN if label[0] == "S" else Kind.CLOSE), "tag"
    return [
        token._replace(kind=ends[token.start][0], key=ends[token.start][1])
        if token.start in ends and token.kind is not Kind.TEXT
        else token
        for token in tokens
    ]


def _fill(document: Document, splice: Splice, unit: Element, source: Element) -> None:
    tokens = _as_pairs(source, list(xml_tree.content_tokens(source, _kind)))
    if not tokens:
        return
    if "preserve" not in (source.attributes.get("xml:space"), unit.attributes.get("xml:space")):
        tokens = [token._replace(text=_INDENTED_BREAK.sub(" ", token.text)) for token in tokens]
    inline, target = Inline(document, tokens), unit.find("target")
    marks = _REVIEW_1 if unit.name == "trans-unit" else {}
    tag = f"{source.prefix}target"

    def write() -> str:
        escape = xml_tree.escaper(document, source)
        content = "".join(written(inline.translated() or tokens, splice, escape))
        if target:
            return f"{xml_tree.start_tag(splice, target, marks)}{content}</{tag}>"
        space = {key: value for key, value in source.attributes.items() if key == "xml:space"}
        attributes = "".join(f' {key}="{value}"' for key, value in (space | marks).items())
        before = splice.text[unit.content_start : unit.children[0].start]
        return f"{before}<{tag}{attributes}>{content}</{tag}>"

    # A new target follows its source. The edit takes in the source's last character, so that it
    # lies in no range that is copied from the source.
    if target:
        splice.replace(target.start, target.end, write)
    else:
        splice.replace(source.end - 1, source.end, lambda: f">{write()}")
    if not marks:
        review = functools.partial(xml_tree.start_tag, splice, unit, _REVIEW_2)
        splice.replace(unit.start, unit.content_start, review)

"""The title and description in a Markdown file's YAML or TOML front matter."""

import functools
import json
import re
import tomllib

import yaml

from nmt_serving.formats.document import Document, Splice, warn

_KEYS = ("title", "description")
_FRONT_MATTER = re.compile(
    r"(---|\+\+\+)[ \t]*\r?\n(.*?)^(?:\1|\.\.\.)[ \t]*\r?$", re.DOTALL | re.MULTILINE
)
_TOML_VALUE = re.compile(
    rf"""^({"|".join(_KEYS)})[ \t]*=[ \t]*("(?:[^"\\\n]|\\.)+"|'[^'\n]+')|^\[""", re.MULTILINE
)

_quoted = functools.partial(json.dumps, ensure_ascii=False)  # valid in YAML and in TOML


def read(document: Document, text: str, splice: Splice) -> int:
    """Where the Markdown itself begins."""
    found = _FRONT_MATTER.match(text)
    if not found:
        return 0
    try:
        if found[1] == "+++":
            _read_toml(document, text, splice, *found.span(2))
        elif not _read_yaml(document, text, splice, *found.span(2)):
            return 0
    except (yaml.YAMLError, tomllib.TOMLDecodeError, RecursionError):
        if not re.match(r"\s*(?:#.*\s+)*[\w-]+\s*[:=]", found[2]):
            return 0
        warn(f"{document.name}: the front matter does not parse, so it is not translated")
    return found.end()


def _read_toml(document: Document, text: str, splice: Splice, start: int, end: int) -> None:
    values = tomllib.loads(text[start:end])
    for found in _TOML_VALUE.finditer(text, start, end):
        if not found[1]:  # a table's keys are not the page's
            break
        if isinstance(values.get(found[1]), str):
            splice.translate(document, *found.span(2), values[found[1]], _quoted)


def _read_yaml(document: Document, text: str, splice: Splice, start: int, end: int) -> bool:
    """False for prose between two rules."""
    source = text[start:end]
    root = yaml.compose(source, yaml.SafeLoader)
    if not isinstance(root, yaml.MappingNode):
        return root is None and not source.lstrip().startswith("#")
    for key, value in root.value:
        if key.value in _KEYS and value.tag == "tag:yaml.org,2002:str":
            raw = source[value.start_mark.index : value.end_mark.index].rstrip()
            if not raw.startswith(("&", "!")):  # other keys may refer to an anchor
                at = start + value.start_mark.index
                write = _quoted if value.style else _plain_if_possible
                splice.translate(document, at, at + len(raw), value.value, write)
    return True


def _plain_if_possible(text: str) -> str:
    plain = yaml.safe_dump(text, allow_unicode=True, width=float("inf"))
    return text if plain.startswith(f"{text}\n") and "\n" not in text else _quoted(text)

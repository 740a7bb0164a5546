"""The formats, and which one a file's name stands for."""

import importlib
from collections.abc import Callable
from pathlib import PurePath
from typing import Any, NamedTuple

from nmt_model.errors import ConfigError

TEXT, LINES = "text", "lines"


class Format(NamedTuple):
    reader: str  # module.function, imported on use; plain text has none, as it is streamed
    suffixes: str


FORMATS = {
    TEXT: Format("", ".txt .text"),
    LINES: Format("", ""),
    "markdown": Format("markdown.read", ".md .markdown .mdown .mkd"),
    "html": Format("html.read", ".html .htm .xhtml"),
    "po": Format("po.read", ".po .pot"),
    "xliff": Format("xliff.read", ".xlf .xliff"),
    "json": Format("json.read", ".json"),
    "arb": Format("json.read", ".arb"),
    "android": Format("android.read", ""),
    "xml": Format("any_xml.read", ".xml"),
    "srt": Format("subtitles.read_srt", ".srt"),
    "vtt": Format("subtitles.read_vtt", ".vtt"),
    "csv": Format("tables.read_csv", ".csv"),
    "tsv": Format("tables.read_tsv", ".tsv .tab"),
    "docx": Format("docx.read", ".docx .dotx"),
}
TABLES = ("csv", "tsv")
_BY_SUFFIX = {suffix: name for name, each in FORMATS.items() for suffix in each.suffixes.split()}


def choose_format(name: str, asked: str | None, language: str) -> str:
    return _named_format(asked) if asked else _format_of(name, language)


def _named_format(name: str) -> str:
    """A format by its own name or by one of its suffixes, such as md."""
    lowered = name.lower()
    if found := lowered if lowered in FORMATS else _BY_SUFFIX.get(f".{lowered.lstrip('.')}"):
        return found
    raise ConfigError(f"there is no format {name!r}; choose from {', '.join(FORMATS)}")


def _format_of(name: str, language: str) -> str:
    """A file with no suffix, or named for its language like test.en, is plain text."""
    suffix = PurePath(name).suffix.lower()
    if suffix in ("", f".{language.lower()}"):
        return TEXT
    if suffix not in _BY_SUFFIX:
        raise ConfigError(
            f"{name}: {suffix} files are not handled; give --format lines to translate each "
            f"line as plain text, or one of {', '.join(list(FORMATS)[2:])}"
        )
    return _BY_SUFFIX[suffix]


def require_fitting_name(format: str, output: str | None) -> None:
    """Text under another text format's name is still readable, but a Word document is not."""
    named = _BY_SUFFIX.get(PurePath(output or "").suffix.lower(), format)
    if named != format and "docx" in (named, format):
        raise ConfigError(f"{output} would hold {format}: a file is translated, but not converted")


def reader(format: str) -> Callable[[Any], Callable[[], bytes]]:
    module, function = FORMATS[format].reader.split(".")
    return getattr(importlib.import_module(f"{__package__}.{module}"), function)

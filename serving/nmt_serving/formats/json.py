"""JSON message files: i18next's, ARB, browser extensions' and any other whose values are text."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any

from nmt_serving.formats.document import Document, Splice

_STRING = re.compile(r'"(?:[^"\\]+|\\.)*+"')
_METADATA_PREFIXES = ("@", "$schema", "_comment", "//")
# Beside one of these keys, the others describe the message: browser extensions and FormatJS.
_MESSAGE_KEYS = {"message", "defaultMessage"}
_MESSAGE_NOTES = {"description", "placeholders", "id", "meaning"}
_LOCALE = "@@locale"


class _Members(list):
    """An object's keys and values in order, repeated keys included."""


def read(document: Document) -> Callable[[], bytes]:
    try:
        root = json.loads(document.text, object_pairs_hook=_Members, parse_int=len)
        strings = list(_strings(root, None, False))
    except json.JSONDecodeError as error:
        raise document.error(f"not valid JSON: {error.msg}", error.lineno) from None
    except RecursionError:
        raise document.error("the JSON is nested too deeply") from None
    splice = Splice(document.text)

    def quoted(text: str) -> str:
        return json.dumps(text, ensure_ascii=not document.is_in("utf-8"))

    def locale() -> str | None:
        return quoted(document.target.replace("-", "_")) if document.has_changed else None

    # In valid JSON, the parser's strings and the quoted stretches of the source go one to one.
    for found, (text, key, is_kept) in zip(_STRING.finditer(document.text), strings, strict=True):
        if key == _LOCALE:  # Flutter refuses a file whose name and locale disagree
            document.needs_target = True
            splice.replace(*found.span(), locale)
        elif not is_kept:
            splice.translate(document, *found.span(), text, quoted)
    return lambda: document.encode(splice.render())


def _strings(value: Any, key: str | None, is_kept: bool) -> Iterator[tuple[str, str | None, bool]]:
    """Every key and string in order, with the key that it belongs to and whether it is kept."""
    if isinstance(value, str):
        yield value, key, is_kept
    elif isinstance(value, _Members):
        keys = {name for name, _ in value}
        is_message = keys & _MESSAGE_KEYS and keys <= _MESSAGE_KEYS | _MESSAGE_NOTES
        for name, member in value:
            yield name, None, True
            is_note = name.startswith(_METADATA_PREFIXES) or (is_message and name in _MESSAGE_NOTES)
            yield from _strings(member, name, is_kept or bool(is_note))
    elif isinstance(value, list):
        for item in value:
            yield from _strings(item, None, is_kept)

"""A file on its way through translation: the texts taken out of it, and the edits that follow."""

import bisect
import codecs
import functools
import itertools
import re
import sys
from array import array
from collections.abc import Callable, Sequence
from typing import NamedTuple

from nmt_model.errors import ConfigError, CorpusError

MAX_FILE_BYTES = 200_000_000
BYTE_ORDER_MARK = "\ufeff"
_LETTER = re.compile(r"[^\W\d_]")
_STARTS_CHARACTER = bytes(byte & 0xC0 != 0x80 for byte in range(256))


def has_letters(text: str) -> bool:
    return _LETTER.search(text) is not None


def excerpt(text: str) -> str:
    return repr(text if len(text) <= 60 else f"{text[:60]}...")


def warn(message: str) -> None:
    print(f"nmt: {message}", file=sys.stderr)


def character_offsets(text: str) -> Sequence[int]:
    """The place in `text` of each of its UTF-8 bytes, for parsers that count in bytes."""
    if text.isascii():
        return range(len(text) + 1)
    return array("I", itertools.accumulate(text.encode().translate(_STARTS_CHARACTER), initial=0))


class Document:
    """A format's reader `ask`s for each text, and its edits later look up `translations`."""

    def __init__(self, name: str, data: bytes, encoding: str, columns: Sequence[str] = ()) -> None:
        self.name, self.data, self.encoding, self.columns = name, data, encoding, columns
        self.translations: dict[str, str] = {}  # a text stands for itself until it is translated
        self.declared_targets: set[str] = set()  # the languages that a catalogue says it is for
        self.needs_target = False
        self.target = ""  # the translator's language, known by the time that edits are made

    def ask(self, text: str) -> None:
        if has_letters(text):
            self.translations[text] = text

    def translation(self, text: str) -> str:
        return self.translations.get(text, text)

    @functools.cached_property
    def has_changed(self) -> bool:
        """A file in which nothing was translated is not labelled with another language."""
        return any(text != translation for text, translation in self.translations.items())

    @functools.cached_property
    def _decoded(self) -> str:
        try:
            text = self.data.decode(self.encoding)
        except UnicodeDecodeError as error:
            line = self.data.count(b"\n", 0, error.start) + 1
            raise undecodable(self.name, line, self.encoding) from None
        require_text(text, self.name, self.encoding)
        return text

    @functools.cached_property
    def text(self) -> str:
        return self._decoded.removeprefix(BYTE_ORDER_MARK)

    @functools.cached_property
    def newline(self) -> str:
        return found[0] if (found := re.search(r"\r\n|\r|\n", self.text)) else "\n"

    def encode(self, text: str) -> bytes:
        """In the encoding of the input, and with its byte-order mark."""
        mark = BYTE_ORDER_MARK if self._decoded.startswith(BYTE_ORDER_MARK) else ""
        try:
            return (mark + text).encode(self.encoding)
        except UnicodeEncodeError as error:
            raise unencodable(self.name, error, self.encoding) from None

    def with_references(self, text: str, declared: str | None) -> str:
        """XML or HTML text that reads the same in the file's encoding and the one it declares."""
        encoding = self.encoding if self.is_in(declared or self.encoding) else "ascii"
        return text.encode(encoding, "xmlcharrefreplace").decode(encoding)

    def is_in(self, encoding: str) -> bool:
        try:
            names = (codecs.lookup(name).name for name in (encoding, self.encoding))
            return len({name.removesuffix("-sig") for name in names}) == 1
        except LookupError:
            return False

    def error(self, cause: str, line: int | None = None) -> CorpusError:
        return CorpusError(f"{self.name}{f', line {line}' if line else ''}: {cause}")

    def line_at(self, offset: int) -> int:
        return self.text.count(self.newline[-1], 0, offset) + 1


def require_text_encoding(encoding: str) -> None:
    try:
        "a".encode(encoding)
    except LookupError:
        raise ConfigError(f"unknown --encoding {encoding!r}") from None


def require_text(start: str, name: str, encoding: str) -> None:
    """UTF-16 and many binary files decode as UTF-8, but with a NUL in or after their first line."""
    if re.match(r"\n?[^\n\0]*+\n?\0", start):
        raise undecodable(name, 1, encoding)


def undecodable(name: str, line: int, encoding: str) -> CorpusError:
    return CorpusError(
        f"{name}, line {line}: not {encoding} text; if it is in another encoding, such as "
        "Windows' cp1252 or UTF-16, name that with --encoding"
    )


def unencodable(name: str, error: UnicodeEncodeError, encoding: str) -> CorpusError:
    return CorpusError(
        f"{name}: the translation holds {error.object[error.start]!r}, which {encoding} lacks; "
        "save the file as UTF-8 first"
    )


class _Edit(NamedTuple):
    start: int
    end: int
    write: Callable[[], str | None]


class Splice:
    """A text with edits. What no edit covers is copied, so layout survives by construction."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._edits: list[_Edit] = []
        self._starts: list[int] = []

    def replace(self, start: int, end: int, write: Callable[[], str | None]) -> None:
        """`write` runs after translation; None keeps the range. It may `render` inner ranges."""
        self._edits.append(_Edit(start, end, write))

    def render(self, start: int = 0, end: int | None = None) -> str:
        if len(self._starts) != len(self._edits):
            self._edits.sort(key=lambda edit: (edit.start, -edit.end))
            self._starts = [edit.start for edit in self._edits]
        end = len(self.text) if end is None else end
        pieces: list[str] = []
        first, last = bisect.bisect_left(self._starts, start), bisect.bisect(self._starts, end)
        for edit in self._edits[first:last]:
            if start <= edit.start and edit.end <= end and (new := edit.write()) is not None:
                pieces += self.text[start : edit.start], new
                start = edit.end
        return "".join([*pieces, self.text[start:end]])

    def translate(
        self, document: Document, start: int, end: int, text: str, escape: Callable[[str], str]
    ) -> None:
        """The range spells `text`, and will spell its translation."""

        def write() -> str | None:
            translation = document.translation(text)
            return None if translation == text else escape(translation)

        document.ask(text)
        self.replace(start, end, write)

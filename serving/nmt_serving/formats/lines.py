"""Lines as they arrive, and which of them have to reach the bundle together, as one row."""

import codecs
import io
import os
import re
import select
from collections.abc import Iterator

from nmt_model.translation.contract import MAX_ROW_BYTES
from nmt_serving.formats.document import require_text, undecodable

_READ_BYTES = 1 << 18
# A full stop after what may be an abbreviation is left for the bundle to judge.
_ENDS_SENTENCE = re.compile(
    r"(?:[!?。！？]|(?<!\b\w)(?<!\b\w\w)(?<!\b[A-Z]\w\w)\.)[\"'”’»)\]]{0,3}\s*$"
)
# How code that may run over several lines begins and ends. A mention inside a line begins none.
_CODE_BLOCKS = {
    r"^[ \t>]*```(?=[^`]*$)": "```",
    r"^[ \t>]*~~~(?=[^~]*$)": "~~~",
    "<!--": "-->",
} | {rf"(?:^|>)\s*<{name}[\s>]": f"</{name}>" for name in ("pre", "code", "script", "style")}
_INLINE_CODE = re.compile(r"(?<!`)`[^`]+`")
_OPENING = re.compile("|".join(f"({start})" for start in _CODE_BLOCKS))
_MAY_OPEN = re.compile("[`~<]")
_UNDECODED = re.compile("[\udc80-\udcff]")


class LineReader:
    """Lines keep their endings. Bytes that do not decode stay as surrogates, in their own line."""

    def __init__(self, stream: io.BufferedIOBase, name: str, encoding: str) -> None:
        self._stream, self._name, self._encoding = stream, name, encoding
        self._decoder = codecs.getincrementaldecoder(encoding)("surrogateescape")
        self._pending, self._count = "", 0
        self.bytes_read, self.is_at_end = 0, False

    def is_ready(self, seconds: float = 0) -> bool:
        """Whether reading would not keep someone waiting for the lines already read."""
        if self._stream.seekable() and not self._stream.isatty():
            return True
        return os.name != "nt" and bool(select.select([self._stream], [], [], seconds)[0])

    def read(self) -> list[str]:
        """Whatever whole lines have arrived."""
        data = self._stream.read1(_READ_BYTES)
        self.is_at_end = not data
        while not self.is_at_end and len(data) < _READ_BYTES and self.is_ready():
            data += (more := self._stream.read1(_READ_BYTES))
            self.is_at_end = not more
        self.bytes_read += len(data)
        try:
            text = self._pending + self._decoder.decode(data, self.is_at_end)
        except UnicodeError:
            raise undecodable(self._name, self._count + 1, self._encoding) from None
        if not self._count:
            require_text(text, self._name, self._encoding)
        lines = re.findall(r"[^\n]*\n", text[: text.rfind("\n") + 1])
        # A longer line will be refused, so the rest of it is not needed.
        self._pending = text[text.rfind("\n") + 1 :][: MAX_ROW_BYTES + 8]
        if self.is_at_end and self._pending:
            lines.append(self._pending)
        self._count += len(lines)
        return lines


def is_undecoded(text: str) -> bool:
    return _UNDECODED.search(text) is not None


def row_batches(reader: LineReader, joins_sentences: bool) -> Iterator[list[list[str]]]:
    """Batches of rows, each a line, a code block, or lines that a sentence may be wrapped over.

    A block that never ends, or not within the length of a row, is taken for ordinary lines.
    """
    held: list[str] = []
    awaited, size = None, 0
    rows: list[list[str]] = []

    def release() -> None:
        nonlocal held, awaited, size
        is_whole = held and not awaited and size <= MAX_ROW_BYTES
        if is_whole and not any(map(is_undecoded, held)):
            rows.append(held)
        else:
            rows.extend([line] for line in held)
        held, awaited, size = [], None, 0

    while not reader.is_at_end:
        for line in reader.read():
            length, end = len(line.encode(errors="replace")), _awaited_end(line, awaited)
            is_in_block = awaited or end
            if not awaited and (end or line.isspace() or size + length > MAX_ROW_BYTES):
                release()
            held.append(line)
            awaited, size = end, size + length
            may_run_on = joins_sentences and not (
                is_in_block or line.isspace() or _ENDS_SENTENCE.search(line, max(0, len(line) - 12))
            )
            if size > MAX_ROW_BYTES or not (awaited or may_run_on):
                release()
        # Someone who types, or a program that waits for each answer, must not be kept waiting.
        if reader.is_at_end or (held and not reader.is_ready(0.5 if awaited else 0)):
            release()
        if rows:
            yield rows
            rows = []


def _awaited_end(line: str, end: str | None) -> str | None:
    """The end of the block that is open after this line, given the one that was before it."""
    if not end and not _MAY_OPEN.search(line):
        return None
    line, place = (line if end else _INLINE_CODE.sub("", line)).lower().rstrip("\r\n"), 0
    while True:
        if end and (place := line.find(end, place) + 1) == 0:
            return end
        if not (opening := _OPENING.search(line, place)):
            return None
        end, place = list(_CODE_BLOCKS.values())[(opening.lastindex or 1) - 1], opening.end() - 1

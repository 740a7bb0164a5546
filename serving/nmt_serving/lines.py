"""Reading lines in batches: large ones from a file, and each typed line at once."""

import codecs
import io
import re
from collections.abc import Iterable, Iterator

from nmt_model.errors import CorpusError
from nmt_model.translation.contract import MAX_ROW_BYTES

_READ_BYTES = 1 << 18
_WIDE_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)
# How code that may run over several lines begins and ends. Inline code begins none.
_CODE_BLOCKS = {
    rb"^[ \t>]*```(?=[^`]*$)": b"```",
    rb"^[ \t>]*~~~(?=[^~]*$)": b"~~~",
    b"<!--": b"-->",
} | {rb"<%s[\s>]" % name: b"</%s>" % name for name in (b"pre", b"code", b"script", b"style")}
_INLINE_CODE = re.compile(rb"(?<!`)`[^`]+`")
_OPENING = re.compile(b"|".join(b"(%s)" % start for start in _CODE_BLOCKS), re.IGNORECASE)


def line_batches(stream: io.BufferedIOBase, name: str) -> Iterator[list[bytes]]:
    """Whatever whole lines have arrived. They stay bytes, so that a bad line spoils only itself."""
    pending, is_first = b"", True
    while block := stream.read1(_READ_BYTES):
        if is_first and block.startswith(_WIDE_MARKS):
            raise CorpusError(f"{name} is UTF-16 or UTF-32; save it as UTF-8")
        *lines, pending = (pending + block).split(b"\n")
        pending = pending[: MAX_ROW_BYTES + 8]  # it will be refused, so the rest is not needed
        if lines:
            yield _bare(lines, is_first)
            is_first = False
    if pending:
        yield _bare([pending], is_first)


def _bare(lines: list[bytes], is_first: bool) -> list[bytes]:
    if is_first:
        lines[0] = lines[0].removeprefix(codecs.BOM_UTF8)
    return [line.removesuffix(b"\r") for line in lines]


def _awaited_end(line: bytes, end: bytes | None) -> bytes | None:
    """The end of the block that is open after this line, given the one that was before it."""
    line, place = (line if end else _INLINE_CODE.sub(b"", line)).lower(), 0
    while True:
        if end and (place := line.find(end, place) + 1) == 0:
            return end
        if not (opening := _OPENING.search(line, place)):
            return None
        end, place = list(_CODE_BLOCKS.values())[(opening.lastindex or 1) - 1], opening.end()


def with_code_blocks(batches: Iterable[list[bytes]]) -> Iterator[list[bytes]]:
    """The lines of a code block joined as one row, so that the graph sees that they are code.

    A block that never ends, or not within the length of a row, is taken for ordinary lines.
    """
    held: list[bytes] = []
    end, size = None, 0
    for batch in batches:
        rows = []
        for line in batch:
            held.append(line)
            end, size = _awaited_end(line, end), size + len(line) + 1
            if end is None or size > MAX_ROW_BYTES:
                block = b"\n".join(held)
                is_whole = size <= MAX_ROW_BYTES and block.decode(errors="ignore").encode() == block
                rows += [block] if is_whole else held
                held, end, size = [], None, 0
        if rows:
            yield rows
    if held:
        yield held

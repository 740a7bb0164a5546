"""Reading lines in batches: large ones from a file, and each typed line at once."""

import codecs
import io
from collections.abc import Iterator

from nmt_model.contract import MAX_ROW_BYTES
from nmt_model.errors import CorpusError

_READ_BYTES = 1 << 18
_WIDE_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)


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

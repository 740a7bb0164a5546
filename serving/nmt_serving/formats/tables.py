"""CSV and TSV: the chosen columns are translated, and every other byte stays."""

import csv
import functools
import io
import itertools
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from nmt_model.data.readers import dialects
from nmt_model.data.readers.columns import RowError, listing
from nmt_serving.formats.document import MAX_FILE_BYTES, Document, Splice

_FORMULA_STARTS = ("=", "+", "-", "@")
_LINE_END = re.compile(r"\r\n|\r|\n|\Z")


class _Cell(NamedTuple):
    text: str
    start: int
    end: int


class _Dialect(NamedTuple):
    delimiter: str
    has_quotes: bool = True
    start: int = 0  # of the first row


def read_csv(document: Document) -> Callable[[], bytes]:
    lines = _LINE_END.split(document.text, dialects.SAMPLE_LINES)[: dialects.SAMPLE_LINES]
    if declared := dialects.DECLARED_DELIMITER.match(lines[0]):
        return _read(document, _Dialect(declared[1], start=len(lines[0])))
    tables = dialects.parse_sample(lines)
    for delimiter, table in tables.items():
        if any(_is_header(document, cells) for cells in table[: dialects.HEADER_SEARCH_ROWS]):
            return _read(document, _Dialect(delimiter))
    try:
        return _read(document, _Dialect(dialects.steadiest_delimiter(tables)))
    except RowError as error:
        raise document.error(f"{error}, and name the columns", 1) from None


def read_tsv(document: Document) -> Callable[[], bytes]:
    lines = _LINE_END.split(document.text)
    return _read(document, _Dialect("\t", dialects.has_spreadsheet_quotes(lines)))


def _read(document: Document, dialect: _Dialect) -> Callable[[], bytes]:
    rows = (row for row in _rows(document, dialect) if any(cell.text.strip() for cell in row))
    head = list(itertools.islice(rows, dialects.HEADER_SEARCH_ROWS))
    columns, header, head = _split_header(document, head)
    width = len(header) or max(len(row) for row in head)
    if max(columns) >= width:
        raise document.error(f"--columns asks for column {max(columns) + 1}, but there are {width}")
    splice = Splice(document.text)
    for row in itertools.chain(head, rows):
        if any(cell.text.strip() for cell in row[width:]):
            raise document.error(
                f"expected {width} columns but found {len(row)}; is a cell missing its quotes?",
                document.line_at(row[0].start),
            )
        if row[0].text in header[:1] and [cell.text for cell in row] == header:
            continue  # joined files repeat it
        for cell in (row[at] for at in columns if at < len(row)):
            if not cell.text.startswith("="):  # a formula
                write = functools.partial(_written, document, dialect, cell)
                splice.translate(document, cell.start, cell.end, cell.text, write)
    return lambda: document.encode(splice.render())


def _rows(document: Document, dialect: _Dialect) -> Iterator[list[_Cell]]:
    text, at = document.text, dialect.start
    csv.field_size_limit(max(csv.field_size_limit(), MAX_FILE_BYTES))
    reader = csv.reader(
        io.StringIO(text[at:], newline=""),
        delimiter=dialect.delimiter,
        quoting=csv.QUOTE_MINIMAL if dialect.has_quotes else csv.QUOTE_NONE,
        skipinitialspace=True,
        strict=True,
    )
    try:
        for cells in reader:
            row: list[_Cell] = []
            # A strict reader's cell tells exactly how long its source was.
            for cell in cells:
                at += bool(row)
                while text.startswith(" ", at):
                    at += 1
                is_quoted = dialect.has_quotes and text.startswith('"', at)
                end = at + len(cell) + is_quoted * (2 + cell.count('"'))
                row.append(_Cell(cell, at, end))
                at = end
            at += 2 if text.startswith("\r\n", at) else 1
            yield row
    except csv.Error as error:
        cause = f"a quote is misplaced or never closed ({error})"
        raise document.error(cause, document.line_at(at)) from None


def _plain(name: str) -> str:
    return name.strip().casefold()


def _is_header(document: Document, cells: list[str]) -> bool:
    names = {_plain(column) for column in document.columns if not column.isdecimal()}
    return bool(names) and names <= set(map(_plain, cells))


def _split_header(
    document: Document, head: list[list[_Cell]]
) -> tuple[set[int], list[str], list[list[_Cell]]]:
    """The chosen columns, the header, and the rows below it. Numbers alone mean no header."""
    if not head:
        raise document.error("the table is empty")
    numbers = {int(column) - 1 for column in document.columns if column.isdecimal()}
    if -1 in numbers:
        raise document.error("--columns counts from 1")
    names = {_plain(column) for column in document.columns if not column.isdecimal()}
    if numbers and not names:
        return numbers, [], head
    for at, row in enumerate(head):
        if _is_header(document, header := [cell.text for cell in row]):
            named = {place for place, name in enumerate(header) if _plain(name) in names}
            return numbers | named, header, head[at + 1 :]
    found = listing([cell.text for cell in max(head, key=len)])
    wanted = f"--columns asks for {listing(document.columns)}, but" if names else ""
    raise document.error(
        f"{wanted or 'choose the columns to translate with --columns;'} the columns are {found}"
    )


def _written(document: Document, dialect: _Dialect, cell: _Cell, text: str) -> str:
    first = text.lstrip()[:1]
    if first in _FORMULA_STARTS and not cell.text.lstrip().startswith(first):
        text = f"'{text}"  # a spreadsheet would run it
    was_quoted = document.text.startswith('"', cell.start)
    if dialect.has_quotes and (was_quoted or {dialect.delimiter, *'"\r\n'}.intersection(text)):
        return '"{}"'.format(text.replace('"', '""'))
    return text

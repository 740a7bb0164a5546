"""TSV and CSV: splits lines into cells, finds the header, and checks every row against it."""

import csv
import logging
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from nmt_model.data.readers import dialects
from nmt_model.data.readers.columns import Layout, Pair, RowError, Selection, listing
from nmt_model.data.readers.dialects import HEADER_SEARCH_ROWS, SAMPLE_LINES, filled
from nmt_model.data.readers.files import MAX_ROW_CHARACTERS, CorpusFile

Row = tuple[int, list[str]]  # line number, cells

ATTRIBUTION = re.compile(r"\s*CC[- ]?(BY|0)|.*(attribution|tatoeba\.org)", re.IGNORECASE)
# The csv module would end a row at a lone CR. Decoded text never holds a surrogate.
CR_STAND_IN = "\udc0d"

logger = logging.getLogger(__name__)


def read_tsv(file: CorpusFile, selection: Selection) -> Iterator[Pair]:
    lines = file.lines()
    sample = list(islice(lines, SAMPLE_LINES))
    # Commas are ordinary in sentences, so only a header can show that this is really CSV.
    if not any("\t" in line for line in sample) and (
        delimiter := _header_delimiter(dialects.parse_sample(sample), selection)
    ):
        return _pairs(file, _csv_rows(file, chain(sample, lines), delimiter), selection, delimiter)
    return _pairs(file, _tsv_rows(file, chain(sample, lines)), selection, "\t")


def read_csv(file: CorpusFile, selection: Selection) -> Iterator[Pair]:
    lines = file.lines()
    sample = list(islice(lines, SAMPLE_LINES))
    if sample and (declared := dialects.DECLARED_DELIMITER.match(sample[0])):
        delimiter, sample[0] = declared[1], ""
    else:
        tables = dialects.parse_sample(sample)
        try:
            delimiter = _header_delimiter(tables, selection) or dialects.steadiest_delimiter(tables)
        except RowError as error:
            raise file.error(1, str(error)) from None
    return _pairs(file, _csv_rows(file, chain(sample, lines), delimiter), selection, delimiter)


def _tsv_rows(file: CorpusFile, lines: Iterator[str]) -> Iterator[Row]:
    """The lines from the first quote onwards show whether quotes are text."""
    earlier = ""
    for number, line in enumerate(lines, 1):
        if '"' in line:
            sample = [line, *islice(lines, SAMPLE_LINES - 1)]
            if dialects.has_spreadsheet_quotes(sample, earlier):
                yield from _csv_rows(file, chain(sample, lines), "\t", number)
            else:
                for later_number, later in enumerate(chain(sample, lines), number):
                    cells = later.split("\t")
                    if '""' in later:
                        cells = [dialects.without_doubled_quotes(cell) for cell in cells]
                    yield later_number, cells
            return
        earlier = earlier if "," in earlier else line
        yield number, line.split("\t")


def _csv_rows(
    file: CorpusFile, lines: Iterable[str], delimiter: str, first_number: int = 1
) -> Iterator[Row]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_CHARACTERS))
    line = ""
    ended_lines = ((line := each).replace("\r", CR_STAND_IN) + "\n" for each in lines)
    reader = csv.reader(ended_lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    number = first_number
    try:
        for cells in reader:
            if '"' in line:
                yield number, [cell.replace(CR_STAND_IN, "\r") for cell in cells]
            else:  # with the spaces after its delimiters, which can betray a missing quote
                yield number, line.split(delimiter)
            number = first_number + reader.line_num
    except csv.Error as error:
        raise file.error(number, f"a quote is misplaced or never closed ({error})") from None


def _header_delimiter(tables: dict[str, dialects.Table], selection: Selection) -> str | None:
    for delimiter, table in tables.items():
        try:
            if any(selection.find(cells) for cells in table[:HEADER_SEARCH_ROWS]):
                return delimiter
        except RowError:  # still a header; its fault is reported with its line later
            return delimiter
    return None


def _pairs(
    file: CorpusFile, rows: Iterator[Row], selection: Selection, delimiter: str
) -> Iterator[Pair]:
    head = list(islice((row for row in rows if filled(row[1])), HEADER_SEARCH_ROWS))
    if not head:
        return
    layout, header, head = _split_header(file, head, selection)
    source_at, target_at = layout.texts
    needed = max(layout.texts + (layout.languages or ())) + 1
    width = len(header or head[0][1]) if header or selection.columns else 2
    # A program that quotes one cell with a delimiter in it quotes them all.
    may_lack_quotes = delimiter in ",;" and not any(delimiter in "".join(row) for _, row in head)
    for number, cells in chain(head, rows):
        if not needed <= len(cells) <= width:
            if not filled(cells):
                continue
            if len(cells) < needed or not _is_padding(cells[width:]):
                raise file.error(number, _misfit(cells, max(needed, width), delimiter))
        if may_lack_quotes and len(cells) > 2:
            may_lack_quotes = delimiter not in "".join(cells)
            if text := _divided_text(cells, layout, delimiter):
                raise file.error(
                    number,
                    f"{listing([text])} could be one cell or two; "
                    f"put it in quotes, or remove the space after the {delimiter!r}",
                )
        if cells == header:  # joined files repeat it
            continue
        pair = cells[source_at], cells[target_at]
        if layout.languages and filled(pair):
            languages = cells[layout.languages[0]], cells[layout.languages[1]]
            try:
                pair = selection.oriented(pair, languages)
            except RowError as error:
                raise file.error(number, str(error)) from None
        yield pair


def _split_header(
    file: CorpusFile, head: list[Row], selection: Selection
) -> tuple[Layout, list[str] | None, list[Row]]:
    """The layout, the header if there is one, and the rows below it."""
    for at, (number, cells) in enumerate(head):
        try:
            layout = selection.find(cells)
            if layout and not _recurs(cells, head, selection):
                _check_header(file, head[:at], number, cells)
                return layout, cells, head[at + 1 :]
        except RowError as error:
            raise file.error(number, str(error)) from None
    number, cells = next((row for row in head if filled(row[1]) > 1), head[0])
    layout = selection.chosen(cells)
    chosen = [cell for at, cell in enumerate(cells) if layout and at in layout.texts]
    if (
        layout is None
        or selection.names_other_languages(chosen if selection.columns else cells)
        or (not selection.columns and len(cells) > 1 and selection.seems_backwards(*cells[:2]))
    ):
        raise file.error(
            number,
            f"the columns seem to be {listing(cells)}; {selection.advice()} "
            "(if this row is a sentence pair, put a header above it)",
        )
    return layout, None, head


def _recurs(cells: list[str], head: list[Row], selection: Selection) -> bool:
    """Whether the labels in `cells` are values, as in rows that all begin with "en,es"."""
    for _, other in head:
        shared = [cell if cell == twin else "" for cell, twin in zip(cells, other, strict=False)]
        if filled(shared) < filled(cells) and selection.find(shared):
            return True
    return False


def _check_header(file: CorpusFile, above: list[Row], number: int, header: list[str]) -> None:
    for title_number, cells in above:
        if filled(cells) >= filled(header):
            raise file.error(
                title_number,
                f"this could be a title or a pair, since line {number} looks like a header; "
                "remove one of the two lines",
            )
    if above:
        logger.warning("%s: skipped the title above the header on line %d", file.name, number)


def _divided_text(cells: list[str], layout: Layout, delimiter: str) -> str | None:
    """A text that seems cut at its own comma: a space follows that one, but not all others."""
    if all(cell.startswith(" ") for cell in cells[1:]):
        return None
    for at in range(1, min(len(cells), max(layout.texts) + 2)):
        before, after = cells[at - 1], cells[at]
        if after.startswith(" ") and after.strip() and before[-1:].isalpha():
            return f"{before}{delimiter}{after}"
    return None


def _misfit(cells: list[str], width: int, delimiter: str) -> str:
    separated = "tab-separated" if delimiter == "\t" else f"{delimiter!r}-separated"
    cause = f"expected {width} {separated} columns but found {len(cells)}"
    if len(cells) > width:
        cause += "; if every row has them, add a header or choose two with --columns"
    elif delimiter == "\t" and len(cells) == 1 and re.search("[,;]", cells[0]):
        cause += "; if the file is CSV, name it .csv"
    return cause


def _is_padding(extra: list[str]) -> bool:
    """Whether the cells past the last column are blank, or Tatoeba's attribution."""
    return not filled(extra[1:] if extra and ATTRIBUTION.match(extra[0]) else extra)

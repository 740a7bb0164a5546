"""TSV and CSV: splits lines into cells, finds the header, and checks every row against it."""

import csv
import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice

from nmt_model.data.readers.columns import Layout, Pair, RowError, Selection, listing
from nmt_model.data.readers.files import MAX_ROW_CHARACTERS, CorpusFile
from nmt_model.errors import CorpusError

Row = tuple[int, list[str]]  # line number, cells

HEADER_SEARCH_ROWS = 20
DELIMITER_SAMPLE_LINES = 100
DELIMITERS = ",;\t|"
ATTRIBUTION = re.compile(r"\s*CC[- ]?(BY|0)|.*(attribution|tatoeba\.org)", re.IGNORECASE)
# The csv module would end a row at a lone CR. Decoded text never holds a surrogate.
CR_STAND_IN = "\udc0d"

logger = logging.getLogger(__name__)


def read_tsv(file: CorpusFile, selection: Selection) -> Iterator[Pair]:
    lines = file.lines()
    sample = list(islice(lines, DELIMITER_SAMPLE_LINES))
    # Commas are ordinary in sentences, so only a header can show that this is really CSV.
    if not any("\t" in line for line in sample) and (
        delimiter := _header_delimiter(_parse_sample(file, sample), selection)
    ):
        return _pairs(file, _csv_rows(file, chain(sample, lines), delimiter), selection, delimiter)
    rows = enumerate((line.split("\t") for line in chain(sample, lines)), 1)
    return _pairs(file, rows, selection, "\t")


def read_csv(file: CorpusFile, selection: Selection) -> Iterator[Pair]:
    lines = file.lines()
    sample = list(islice(lines, DELIMITER_SAMPLE_LINES))
    if sample and (declared := re.fullmatch("sep=(.)", sample[0])):  # Excel's convention
        delimiter, sample[0] = declared[1], ""
    else:
        tables = _parse_sample(file, sample)
        delimiter = _header_delimiter(tables, selection) or _steadiest_delimiter(file, tables)
    return _pairs(file, _csv_rows(file, chain(sample, lines), delimiter), selection, delimiter)


def _csv_rows(file: CorpusFile, lines: Iterable[str], delimiter: str) -> Iterator[Row]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_CHARACTERS))
    ended_lines = (line.replace("\r", CR_STAND_IN) + "\n" for line in lines)
    reader = csv.reader(ended_lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    number = 1
    try:
        for cells in reader:
            yield number, [cell.replace(CR_STAND_IN, "\r") for cell in cells]
            number = reader.line_num + 1
    except csv.Error as error:
        raise file.error(number, f"a quote is misplaced or never closed ({error})") from None


def _parse_sample(file: CorpusFile, sample: list[str]) -> dict[str, list[list[str]]]:
    """The sample's rows under each delimiter, as far as they parse."""
    tables: dict[str, list[list[str]]] = {delimiter: [] for delimiter in DELIMITERS}
    for delimiter, table in tables.items():
        with suppress(CorpusError):
            table.extend(cells for _, cells in _csv_rows(file, sample, delimiter) if _filled(cells))
    return tables


def _header_delimiter(tables: dict[str, list[list[str]]], selection: Selection) -> str | None:
    for delimiter, table in tables.items():
        try:
            if any(selection.find(cells) for cells in table[:HEADER_SEARCH_ROWS]):
                return delimiter
        except RowError:  # still a header; its fault is reported with its line later
            return delimiter
    return None


def _steadiest_delimiter(file: CorpusFile, tables: dict[str, list[list[str]]]) -> str:
    """The delimiter that gives the most rows one width, two columns winning a tie."""
    scores = {}
    for delimiter, table in tables.items():
        widths = Counter(len(cells) for cells in table if len(cells) > 1)
        scores[delimiter] = max(widths.values(), default=0), widths[2]
    best = [delimiter for delimiter, score in scores.items() if score == max(scores.values())]
    if len(best) > 1 and scores[best[0]][0]:
        raise file.error(1, f"{listing(best)} could each divide the columns; add a header row")
    return best[0]


def _pairs(
    file: CorpusFile, rows: Iterator[Row], selection: Selection, delimiter: str
) -> Iterator[Pair]:
    head = list(islice((row for row in rows if _filled(row[1])), HEADER_SEARCH_ROWS))
    if not head:
        return
    layout, header, head = _split_header(file, head, selection)
    source_at, target_at = layout.texts
    needed = max(layout.texts + (layout.languages or ())) + 1
    width = len(header or head[0][1]) if header or selection.columns else 2
    for number, cells in chain(head, rows):
        if not needed <= len(cells) <= width:
            if not _filled(cells):
                continue
            if len(cells) < needed or not _is_padding(cells[width:]):
                raise file.error(number, _misfit(cells, max(needed, width), delimiter))
        if cells == header:  # joined files repeat it
            continue
        pair = cells[source_at], cells[target_at]
        if layout.languages and _filled(pair):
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
    number, cells = next((row for row in head if _filled(row[1]) > 1), head[0])
    layout = selection.chosen(cells)
    chosen = [cell for at, cell in enumerate(cells) if layout and at in layout.texts]
    if layout is None or selection.names_other_languages(chosen if selection.columns else cells):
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
        if _filled(shared) < _filled(cells) and selection.find(shared):
            return True
    return False


def _check_header(file: CorpusFile, above: list[Row], number: int, header: list[str]) -> None:
    if all(re.fullmatch('".*"', cell) for cell in header if cell):
        raise file.error(number, "the header is quoted, but quotes in TSV are text; name it .csv")
    for title_number, cells in above:
        if _filled(cells) >= _filled(header):
            raise file.error(
                title_number,
                f"this could be a title or a pair, since line {number} looks like a header; "
                "remove one of the two lines",
            )
    if above:
        logger.warning("%s: skipped the title above the header on line %d", file.name, number)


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
    return not _filled(extra[1:] if extra and ATTRIBUTION.match(extra[0]) else extra)


def _filled(cells: Iterable[str]) -> int:
    return sum(1 for cell in cells if cell.strip())

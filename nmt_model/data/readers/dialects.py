"""How a table is written: what divides its columns, and whether its quotes are syntax or text."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress

from nmt_model.data.readers.columns import RowError, listing

DELIMITERS = ",;\t|"
SAMPLE_LINES = 100
HEADER_SEARCH_ROWS = 20
DECLARED_DELIMITER = re.compile(r"sep=(.)\r?$")  # Excel's convention, on the first line

_QUOTED = r'"(?:[^"]+|"")*+"'
_SPREADSHEET_CELL = re.compile(rf'({_QUOTED}|[^"\t\n]*+)(\t|\n|\Z)')

Table = list[list[str]]


def filled(cells: Iterable[str]) -> int:
    return sum(1 for cell in cells if cell.strip())


def parse_sample(lines: Sequence[str]) -> dict[str, Table]:
    """The rows under each delimiter, as far as they parse."""
    tables: dict[str, Table] = {delimiter: [] for delimiter in DELIMITERS}
    for delimiter, table in tables.items():
        ended = (line.replace("\r", " ") + "\n" for line in lines)
        reader = csv.reader(ended, delimiter=delimiter, skipinitialspace=True, strict=True)
        with suppress(csv.Error):
            table.extend(filter(filled, reader))
    return tables


def steadiest_delimiter(tables: dict[str, Table]) -> str:
    """The delimiter that gives the most rows one width, two columns winning a tie."""
    scores = {}
    for delimiter, table in tables.items():
        widths = Counter(len(cells) for cells in table if len(cells) > 1)
        scores[delimiter] = max(widths.values(), default=0), widths[2]
    best = [delimiter for delimiter, score in scores.items() if score == max(scores.values())]
    if len(best) > 1 and scores[best[0]][0]:
        raise RowError(f"{listing(best)} could each divide the columns; add a header row")
    return best[0]


def has_spreadsheet_quotes(lines: Sequence[str], earlier: str = "") -> bool:
    """Whether tab-separated lines are quoted as a spreadsheet does it, and not as people write.

    A spreadsheet leaves no quote outside a quoted cell. It quotes every cell, or else the ones
    that hold a quote, a line break or, in Excel, a comma. `earlier` is a line from above these
    that had no quotes, if there was one, and one with a comma if possible.
    """
    text, at, cells = "\n".join(lines), 0, []
    while at < len(text) and (found := _SPREADSHEET_CELL.match(text, at)):
        cells.append(found[1])
        at = found.end()
    sample_ends_in_cell = len(lines) >= SAMPLE_LINES and re.fullmatch(r'"[^"\t]*', text[at:])
    quoted = [cell[1:-1] for cell in cells if cell.startswith('"')]
    if (at < len(text) and not sample_ends_in_cell) or any("\t" in cell for cell in quoted):
        return False
    bare = [cell for cell in cells if cell and not cell.startswith('"')]
    return bool(quoted) and (
        any('"' in cell or "\n" in cell for cell in quoted)
        or (all(cell.isdecimal() for cell in bare) and not earlier)
        or (all("," in cell for cell in quoted) and "," not in "".join([earlier, *bare]))
    )


def without_doubled_quotes(cell: str) -> str:
    """Only a spreadsheet doubles the quotes in a quoted cell, whatever other rows are like."""
    is_quoted = '""' in cell[1:-1] and re.fullmatch(_QUOTED, cell)
    return cell[1:-1].replace('""', '"') if is_quoted else cell

"""Two files in which line n of one translates line n of the other."""

from collections.abc import Iterator
from itertools import zip_longest

from nmt_model.data.readers.columns import Pair
from nmt_model.data.readers.files import CorpusFile
from nmt_model.errors import CorpusError


def read_aligned(source_file: CorpusFile, target_file: CorpusFile) -> Iterator[Pair]:
    source_count = target_count = 0
    unmatched = False
    for source_line, target_line in zip_longest(source_file.lines(), target_file.lines()):
        source_count += source_line is not None
        target_count += target_line is not None
        if source_count == target_count:
            yield source_line, target_line
        elif (source_line or target_line or "").strip():  # blank lines at the end are harmless
            unmatched = True
    if unmatched:
        raise CorpusError(
            f"{source_file.name} has {source_count} lines but {target_file.name} has {target_count}"
        )

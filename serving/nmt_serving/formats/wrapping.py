"""Breaking a translation into as many lines as its source had."""

import bisect
import itertools
import re
from collections.abc import Sequence

# In characters: how far a break may move to follow the punctuation that it followed in the source.
_PUNCTUATION_PULL = 20


def wrap_like(source_lines: Sequence[str], text: str, gap: re.Pattern[str]) -> list[str]:
    """Lines in the proportions of the source's, cut at matches of `gap`; fewer if gaps run out."""
    gaps = [found.span() for found in gap.finditer(text)]
    starts = [start for start, _ in gaps]
    ends = list(itertools.accumulate(len(line) + 1 for line in source_lines))
    count = min(len(source_lines) - 1, len(gaps))
    lines, line_start, first = [], 0, 0
    for number in range(count):
        goal = ends[number] * len(text) / ends[-1]
        last = len(gaps) - (count - number)  # leaves a gap for each later break
        low = bisect.bisect_left(starts, goal - _PUNCTUATION_PULL) - 1
        high = bisect.bisect(starts, goal + _PUNCTUATION_PULL)
        mark = source_lines[number][-1:]
        _, best = min(
            (abs(starts[at] - goal) - _pull(mark, text[starts[at] - 1]), at)
            for at in range(min(max(low, first), last), max(min(high, last), first) + 1)
        )
        lines.append(text[line_start : starts[best]])
        line_start, first = gaps[best][1], best + 1
    return [*lines, text[line_start:]]


def _pull(source_mark: str, mark: str) -> int:
    return _PUNCTUATION_PULL if mark == source_mark and mark in ".,;:!?" else 0

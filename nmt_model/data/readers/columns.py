"""Finds the source and the target among a header's cells or a record's keys."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from nmt_model.errors import CorpusError
from nmt_model.language_codes import closeness, primary_code, recognize

Pair = tuple[str, str]

SOURCE_WORDS = {"input", "original", "source", "src"}
TARGET_WORDS = {"output", "reference", "target", "tgt", "translated", "translation", "trg"}
TEXT_WORDS = {"phrase", "segment", "sentence", "string", "term", "text", "word"}
LANGUAGE_WORDS = {"lang", "language", "locale"}
WORD_JOINT = re.compile(r"(?<=[a-z]{3})(?=[A-Z])|(?i:(?<=^source|^target))")  # srcText, SOURCETEXT
LONGEST_LABEL = 60


class RowError(Exception):
    """A fault in one row. The format's reader adds the file and the line."""


class Label(NamedTuple):
    side: int | None = None  # 0 for the source, 1 for the target
    language: str | None = None
    holds_language: bool = False  # like sourceLang, whose cells are language codes


@dataclass(frozen=True)
class Layout:
    """Where a row keeps its two texts and, in some files, the codes of their languages."""

    texts: tuple[int, int]
    languages: tuple[int, int] | None = None


@dataclass(frozen=True)
class Selection:
    """What the caller asked to read."""

    source: str
    target: str
    columns: tuple[str, ...] | None = None

    def __post_init__(self) -> None:
        if self.columns is None:
            return
        if len(self.columns) != 2 or len(set(self.columns) - {"", "0"}) != 2:
            raise CorpusError(
                "--columns takes two different names or numbers from 1 up, "
                f"got {','.join(self.columns)}"
            )

    @property
    def by_name(self) -> bool:
        return not all(column.isdecimal() for column in self.columns or ())

    def find(self, cells: Sequence[str]) -> Layout | None:
        """The layout that `cells` describe, or None if they are no header for this selection."""
        if self.by_name:
            return self.chosen(cells)
        labels = [self._label(cell) for cell in cells]
        sources, targets = self._candidates(labels, 0), self._candidates(labels, 1)
        if not sources or not targets or len({*sources, *targets}) < 2:
            return None
        if self.columns:
            return self.chosen(cells)
        for language, found in ((self.source, sources), (self.target, targets)):
            if len(found) > 1:
                raise RowError(
                    f"{listing([cells[at] for at in found])} could each be the {language} text; "
                    "choose with --columns"
                )
        texts = sources[0], targets[0]
        codes = {label.side: at for at, label in enumerate(labels) if label.holds_language}
        if 0 in codes and 1 in codes and not any(labels[at].language for at in texts):
            return Layout(texts, (codes[0], codes[1]))
        return Layout(texts)

    def chosen(self, cells: Sequence[str]) -> Layout | None:
        """The layout that --columns gives, or None if `cells` lack one of its names."""
        names = [cell.strip().casefold() for cell in cells]
        found = []
        for column in self.columns or ("1", "2"):
            name = column.strip().casefold()
            if column.isdecimal():
                found.append(int(column) - 1)
            elif names.count(name) > 1:
                raise RowError(f"several columns are named {column!r}; give --columns as numbers")
            elif name in names:
                found.append(names.index(name))
            else:
                return None
        return Layout((found[0], found[1]))

    def names_other_languages(self, cells: Sequence[str]) -> bool:
        """Whether `cells` look like the header of a corpus in two different languages."""
        # A capitalized "It" or "No" is a sentence; as codes they would be "it" or "NO".
        words = [cell for cell in cells if not (len(cell) <= 3 and cell.istitle())]
        languages = [self._label(word).language for word in words]
        return len({primary_code(language) for language in languages if language}) > 1

    def seems_backwards(self, first: str, second: str) -> bool:
        """Whether one cell names the language of the other side, as half of a header would."""
        left, right = (self._label(cell).language for cell in (first, second))
        if bool(left) == bool(right):
            return False
        # A code such as "en" is also a word, so only a language's name counts.
        cell, wanted = (first, self.target) if left else (second, self.source)
        return len(cell.strip()) > 3 and closeness(left or right or "", wanted) > 0

    def oriented(self, pair: Pair, languages: Pair) -> Pair:
        """`pair` in the selection's direction, given the languages that its row declares."""
        for step in (1, -1):
            declared = zip(languages[::step], (self.source, self.target), strict=True)
            if all(not found.strip() or closeness(found, wanted) for found, wanted in declared):
                return pair if step == 1 else (pair[1], pair[0])
        raise RowError(f"the row is in {listing(languages)}; {self.advice()}")

    def advice(self) -> str:
        if self.columns:
            return f"--columns asks for {listing(self.columns)}"
        return (
            f"expected {self.source} and {self.target}, "
            "so set --source and --target or choose with --columns"
        )

    def _label(self, cell: str) -> Label:
        if len(cell) > LONGEST_LABEL or cell.rstrip().endswith("."):
            return Label()
        spaced = WORD_JOINT.sub(" ", cell)
        words = [
            word.removesuffix("s") if word.removesuffix("s") in TEXT_WORDS else word
            for word in re.findall(r"[^\s\-_.:/()\[\]\"*]+", spaced.lower())
        ]
        rest = [word for word in words if word not in SOURCE_WORDS | TARGET_WORDS | TEXT_WORDS]
        side = 0 if SOURCE_WORDS & {*words} else 1 if TARGET_WORDS & {*words} else None
        if not rest:
            return Label(0 if side is None and words else side)
        if rest == words and re.fullmatch(r"\w{2,3} \w+", cell.strip()):
            return Label()  # "It is" is not it-IS
        if rest == ["in"]:
            return Label()  # a retired code for Indonesian, but far more often the English word
        if LANGUAGE_WORDS.issuperset(rest):
            return Label(side, holds_language=True)
        # A remark may follow a language's name, as in "Spanish (formal)".
        remark = re.fullmatch(r"([^()]{4,})\(.*\)\s*", cell)
        for name in filter(None, (" ".join(rest), remark and remark[1])):
            if language := recognize(name, among=(self.source, self.target)):
                return Label(language=str(language))
        return Label()

    def _candidates(self, labels: list[Label], side: int) -> list[int]:
        """The columns that fit one side best: a language counts for more than "source"."""
        wanted = (self.source, self.target)[side]

        def fit(label: Label) -> float:
            if label.language:
                return closeness(label.language, wanted)
            return 0 if label.side != side else 0.25 if label.holds_language else 0.5

        fits = [fit(label) for label in labels]
        return [at for at, value in enumerate(fits) if 0 < value == max(fits)]


def listing(names: Sequence[str]) -> str:
    """Names for a one-line message."""
    shown = [repr(name if len(name) <= 40 else f"{name[:40]}...") for name in names[:8]]
    return ", ".join(shown) + (", ..." if len(names) > 8 else "")

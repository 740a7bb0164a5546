"""What a translator gives for each row."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple


@dataclass(frozen=True)
class Translation:
    text: str
    score: float
    status: str


@dataclass(frozen=True)
class Alternatives:
    """One row's translations, best first; none if the row was refused."""

    translations: tuple[Translation, ...]
    status: str

    def __iter__(self) -> Iterator[Translation]:
        return iter(self.translations)

    def __len__(self) -> int:
        return len(self.translations)

    def __getitem__(self, rank: int) -> Translation:
        return self.translations[rank]

    @property
    def text(self) -> str:
        """Of the best translation; empty for a refused row, as from `beam`."""
        return self[0].text if self else ""

    @property
    def score(self) -> float:
        return self[0].score if self else 0.0


@dataclass(frozen=True)
class PairScore:
    log_probability: float
    tokens: int
    status: str

    @property
    def score(self) -> float:
        return self.log_probability


class Link(NamedTuple):
    """A word of the translation and the source word that it comes from, each as (start, end)."""

    source: tuple[int, int]
    target: tuple[int, int]


@dataclass(frozen=True)
class Aligned(Translation):
    """Its links are in the translation's order, and count characters as `str` does."""

    links: tuple[Link, ...]

"""Corpora whose targets are a teacher's translations of their sources."""

import hashlib
import itertools
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from nmt_model.data.cleaning import MAX_CHARACTERS, tidy
from nmt_model.data.prepared import Pair, in_blocks, stored_pairs, write_pairs
from nmt_model.data.readers.corpus import READERS, UNREAD_FORMATS
from nmt_model.data.readers.files import open_files
from nmt_model.data.readers.paths import locate
from nmt_model.data.sources import Sources
from nmt_model.data.tags import split_tags
from nmt_model.errors import CorpusError
from nmt_model.storage.folders import replacing

_BLOCK_LINES = 1000


@dataclass(frozen=True, kw_only=True)
class TranslatedSources(Sources):
    """A corpus may be plain text in the source language, with one sentence to a line."""

    translate: Callable[[list[str]], list[str]]
    # Holds finished blocks, so that a stopped run does not translate them again.
    cache: Path
    keeps_targets: bool  # of the corpora that have any

    def training_pairs(self, path: str | Path) -> Iterator[Pair]:
        if self.keeps_targets and not self._is_plain_text(path):
            yield from self.read(path)
            return
        self.cache.mkdir(parents=True, exist_ok=True)
        for block in in_blocks(self.read(path), _BLOCK_LINES):
            lines = [source for source, _ in block]
            stored = self.cache / f"{hashlib.sha256(ascii(lines).encode()).hexdigest()[:24]}.tsv"
            if not stored.exists():
                with replacing(stored) as partial:
                    write_pairs(partial, self._translated(lines))
            yield from stored_pairs(stored)

    def _translated(self, lines: list[str]) -> Iterator[Pair]:
        sources = [split_tags(tidy(line))[1] for line in lines]
        wanted = [text for text in dict.fromkeys(sources) if len(text) <= MAX_CHARACTERS]
        translations = dict(zip(wanted, map(tidy, self.translate(wanted)), strict=True))
        # Cleaning drops and counts what was too long to translate.
        return ((text, translations.get(text, text[:-1])) for text in sources)

    def _stored_pairs(self, path: str | Path) -> Iterator[Pair]:
        if path in self.corpora and self._is_plain_text(path):
            return ((line, "") for line in self._lines(path) if line.strip())
        return super()._stored_pairs(path)

    def _is_plain_text(self, path: str | Path) -> bool:
        try:
            list(itertools.islice(super()._stored_pairs(path), _BLOCK_LINES))
        except CorpusError:
            first = list(itertools.islice(self._lines(path), _BLOCK_LINES))
            return any(first) and 2 * sum("\t" in line for line in first) < sum(map(bool, first))
        return False

    def _lines(self, path: str | Path) -> Iterator[str]:
        """There are none in a corpus in a format of pairs."""
        location, *others = locate(path, self.source, self.target)
        with ExitStack() as stack:
            file, *more = open_files(location, self.source, self.target, self.encoding, stack)
            if not others and not more and file.suffix not in (*READERS, *UNREAD_FORMATS):
                yield from file.lines()

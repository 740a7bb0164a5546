"""The corpora of one run, and how to read them."""

import collections
import hashlib
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from nmt_model.data import direction
from nmt_model.data.readers import corpus_name, read_pairs
from nmt_model.errors import CorpusError


@dataclass(frozen=True)
class Sources:
    corpora: Sequence[str | Path]
    source: str = "en"
    target: str = "es"
    dev: Sequence[str | Path] = ()
    encoding: str = "utf-8"
    columns: tuple[str, str] | None = None
    _digests: dict[str | Path, str] = field(default_factory=dict, repr=False, compare=False)

    def read(self, path: str | Path) -> Iterator[tuple[str, str]]:
        """Notes the digest on the way, so that a download is not repeated for it."""
        digest, pairs = hashlib.sha256(), self._stored_pairs(path)
        first = list(itertools.islice(pairs, direction.SAMPLE_PAIRS))
        if path not in self._digests and direction.is_reversed(first, self.source, self.target):
            raise CorpusError(
                f"{path} reads as {self.target} to {self.source}, not {self.source} to "
                f"{self.target}; swap its sides with --columns 2,1, or set --source and --target"
            )
        for pair in itertools.chain(first, pairs):
            digest.update("\t".join([*pair, "\n"]).encode())
            yield pair
        self._digests[path] = digest.hexdigest()[:16]

    def training_pairs(self, path: str | Path) -> Iterator[tuple[str, str]]:
        return self.read(path)

    def _stored_pairs(self, path: str | Path) -> Iterator[tuple[str, str]]:
        languages = self.source, self.target
        return read_pairs(path, *languages, encoding=self.encoding, columns=self.columns)

    def named(self) -> dict[str, str | Path]:
        """Corpora by the name that weights and reports use; a repeated name gets a number."""
        named: dict[str, str | Path] = {}
        own = set(map(corpus_name, self.corpora))
        for path in self.corpora:
            name = corpus_name(path)
            numbered = (f"{name}-{number}" for number in itertools.count(len(named) + 1))
            free = (other for other in numbered if other not in own and other not in named)
            named[next(free) if name in named else name] = path
        return named

    def describe(self) -> dict[str, Any]:
        """The languages, and a digest of each file's pairs."""
        return {
            "source": self.source,
            "target": self.target,
            "corpora": {name: self._digest(path) for name, path in self.named().items()},
            "dev": [self._digest(path) for path in self.dev],
        }

    def _digest(self, path: str | Path) -> str:
        if path not in self._digests:
            collections.deque(self.read(path), maxlen=0)
        return self._digests[path]

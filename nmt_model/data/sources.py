"""The corpora of one run, and how to read them."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nmt_model.data.readers import corpus_name, read_pairs


@dataclass(frozen=True)
class Sources:
    corpora: Sequence[str | Path]
    source: str = "en"
    target: str = "es"
    dev: Sequence[str | Path] = ()
    encoding: str = "utf-8"
    columns: tuple[str, str] | None = None

    def read(self, path: str | Path) -> Iterator[tuple[str, str]]:
        return read_pairs(
            path, self.source, self.target, encoding=self.encoding, columns=self.columns
        )

    def named(self) -> dict[str, str | Path]:
        """Corpora by the name that weights and reports use; a repeated name gets a number."""
        named: dict[str, str | Path] = {}
        for path in self.corpora:
            name = corpus_name(path)
            named[f"{name}-{len(named) + 1}" if name in named else name] = path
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
        digest = hashlib.sha256()
        for source, target in self.read(path):
            digest.update(f"{source}\t{target}\n".encode())
        return digest.hexdigest()[:16]

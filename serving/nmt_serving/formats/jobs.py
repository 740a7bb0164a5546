"""Reading a whole file, translating its texts in batches, and writing it again."""

import io
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

from nmt_model.language_codes import canonical, closeness, primary_code
from nmt_model.translation import contract
from nmt_serving.formats import names
from nmt_serving.formats.document import MAX_FILE_BYTES, Document, excerpt, warn
from nmt_serving.formats.output import Output, progress_bar

if TYPE_CHECKING:
    from nmt_serving.translator import Translation

Search = Callable[[Sequence[str]], list["Translation"]]
# The source and the target, if known. A function, since a server has to be asked for them.
Languages = Callable[[], tuple[str | None, str | None]]
_BATCH_CHARACTERS = 1 << 16


class DocumentJob:
    """The file is parsed at once, so that a bad one is refused before a model is loaded."""

    def __init__(
        self,
        stream: io.BufferedIOBase,
        name: str,
        format: str,
        encoding: str,
        columns: Sequence[str],
    ) -> None:
        document = self._document = Document(
            name, stream.read(MAX_FILE_BYTES + 1), encoding, columns
        )
        if len(document.data) > MAX_FILE_BYTES:
            raise document.error(f"a {format} file may hold {MAX_FILE_BYTES:,} bytes; divide it")
        self._write = names.reader(format)(document)
        for text in document.translations:
            if len(text) > contract.MAX_ROW_BYTES:
                self._check(text, contract.TOO_LONG)

    def run(self, search: Search, languages: Languages, output: Output, progress: bool) -> bool:
        """Always true: a text that is refused fails the whole file."""
        document = self._document
        if document.needs_target:
            self._set_target(*languages())
        # The bundle sorts each batch by length, which saves most if the batches are sorted too.
        texts = sorted(document.translations, key=len)
        with progress_bar(sum(map(len, texts)), progress) as advance:
            for batch in _batches(texts):
                for text, result in zip(batch, search(batch), strict=True):
                    self._check(text, result.status)
                    document.translations[text] = result.text
                advance(sum(map(len, batch)))
        output.write(self._write())
        return True

    def _set_target(self, source: str | None, target: str | None) -> None:
        document = self._document
        if source and target and primary_code(source) != primary_code(target):
            # Some tools label a template with the language that it is written in.
            own = {each for each in document.declared_targets if closeness(each, source)}
            document.declared_targets -= own
        if not (target := target or min(document.declared_targets, default=None)):
            raise document.error(
                "the file has to name its new language, which this translator does not tell; "
                "give --target"
            )
        document.target = canonical(target)
        for declared in sorted(document.declared_targets):
            if primary_code(declared) != primary_code(target):
                raise document.error(
                    f"it holds translations into {declared}, but the model writes {target}; "
                    f"give --target {declared}, or change the language that the file names"
                )

    def _check(self, text: str, status: str) -> None:
        if status in contract.REFUSALS:
            raise self._document.error(f"{excerpt(text)} was refused: {contract.REFUSALS[status]}")
        if status == contract.TRUNCATED:
            name = self._document.name
            warn(f"{name}: the translation of {excerpt(text)} was cut off at its length cap")


def _batches(texts: Sequence[str]) -> Iterator[Sequence[str]]:
    start = size = 0
    for end, text in enumerate(texts, 1):
        size += len(text)
        if size >= _BATCH_CHARACTERS or end == len(texts):
            yield texts[start:end]
            start, size = end, 0

"""Sends a corpus to the reader of its format."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack

from nmt_model.data.readers.aligned import read_aligned
from nmt_model.data.readers.columns import Pair, Selection
from nmt_model.data.readers.files import CorpusFile, open_files
from nmt_model.data.readers.jsonl import read_jsonl
from nmt_model.data.readers.paths import CorpusPath, locate
from nmt_model.data.readers.tables import read_csv, read_tsv
from nmt_model.data.readers.tmx import read_tmx
from nmt_model.errors import CorpusError

READERS = {
    ".csv": read_csv,
    ".json": read_jsonl,
    ".jsonl": read_jsonl,
    ".ndjson": read_jsonl,
    ".tmx": read_tmx,
    ".xml": read_tmx,
}
UNREAD_FORMATS = {".7z", ".ods", ".parquet", ".tar", ".tgz", ".xls", ".xlsx", ".zst"}


def read_pairs(
    path: CorpusPath,
    source: str = "en",
    target: str = "es",
    *,
    encoding: str = "utf-8",
    columns: Sequence[str | int] | None = None,
) -> Iterator[Pair]:
    """Stream a corpus's (source, target) pairs, without the white space around each side.

    `path` is a file, an http(s) URL or two line-aligned files: `("a.en", "a.es")`, `"a.en,a.es"`
    or their prefix `"a"`. `columns` holds two names or 1-based numbers. A pair with one empty
    side is yielded, for the caller to count. Bad input raises `CorpusError` when it is reached.
    """
    selection = Selection(source, target, None if columns is None else tuple(map(str, columns)))
    with ExitStack() as stack:
        files = [
            file
            for location in locate(path, source, target)
            for file in open_files(location, source, target, encoding, stack)
        ]
        empty = True
        for source_text, target_text in _read(files, selection):
            source_text, target_text = source_text.strip(), target_text.strip()
            if source_text or target_text:
                empty = False
                yield source_text, target_text
        if empty:
            names = " and ".join(file.name for file in files)
            raise CorpusError(f"{names}: the corpus is empty, with no sentence pairs")


def _read(files: list[CorpusFile], selection: Selection) -> Iterator[Pair]:
    file = files[0]
    if len(files) == 2:
        return read_aligned(file, files[1])
    if len(files) > 2:
        raise CorpusError(f"{file.name}: this archive holds both sides, so give it by itself")
    if file.suffix in UNREAD_FORMATS:
        raise CorpusError(
            f"{file.name}: {file.suffix} files are not read; unpack it or save it as TSV or CSV"
        )
    return READERS.get(file.suffix, read_tsv)(file, selection)

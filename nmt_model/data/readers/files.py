"""Opens local, remote and compressed files, and turns their bytes into lines."""

import bz2
import gzip
import io
import lzma
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePath
from typing import IO, Any

from nmt_model.data.readers.paths import are_sides, file_name, is_side, is_url, unpacked_name
from nmt_model.errors import CorpusError

MAX_ROW_CHARACTERS = 10_000_000
DOWNLOAD_TIMEOUT_SECONDS = 60
DECOMPRESSORS: dict[str, Callable[..., Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
}
ENCODING_ADVICE = "name the file's encoding with --encoding, such as cp1252 or utf-16"
ARCHIVE_NOTES = {"citation", "copying", "licence", "license", "readme"}


@dataclass(frozen=True)
class CorpusFile:
    name: str  # as messages show it
    suffix: str  # of the format, so ".tsv" for a.tsv.gz
    stream: Any  # buffered bytes
    encoding: str

    def error(self, line: int, cause: str) -> CorpusError:
        return CorpusError(f"{self.name}, line {line}: {cause}")

    def too_long(self, line: int) -> CorpusError:
        return self.error(line, f"the row is over the limit of {MAX_ROW_CHARACTERS:,} characters")

    def undecodable(self, line: int) -> CorpusError:
        return self.error(line, f"not valid {self.encoding} text; {ENCODING_ADVICE}")

    def text(self) -> IO[str]:
        try:
            # Only LF ends a line: any other break would shift one side against the other.
            return io.TextIOWrapper(self.stream, self.encoding, newline="\n")
        except LookupError:
            raise CorpusError(f"{self.name}: unknown --encoding {self.encoding!r}") from None

    def lines(self) -> Iterator[str]:
        """Every line, blank ones included, without its ending or a byte-order mark."""
        number = 0
        with reporting_failures(self.name), self.text() as text:
            try:
                # The two extra characters leave room for CRLF.
                for raw in iter(partial(text.readline, MAX_ROW_CHARACTERS + 2), ""):
                    number += 1
                    line = raw.rstrip("\r\n").lstrip("\ufeff")
                    if len(raw) > MAX_ROW_CHARACTERS + 1 and raw[-1] != "\n":
                        raise self.too_long(number)
                    if number == 1 and "\0" in line:
                        raise self.undecodable(number)
                    if number == 1 and raw[-1] == "\r" and "\r" in line:
                        raise self.error(1, "lines end in a lone CR; save the file with LF or CRLF")
                    yield line
            except UnicodeDecodeError as error:
                lines_ahead = error.object.count(b"\n", 0, error.start)
                raise self.undecodable(number + 1 + lines_ahead) from None
            except UnicodeError:  # UTF-16 without a byte-order mark
                raise self.undecodable(number + 1) from None


@contextmanager
def reporting_failures(name: str) -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, lzma.LZMAError, zipfile.BadZipFile, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise CorpusError(f"{name}: cannot be read: {cause}") from None


def open_files(
    location: str, source: str, target: str, encoding: str, stack: ExitStack
) -> list[CorpusFile]:
    """The file at `location`, or the two sides in a zip archive. `stack` closes them."""

    def unpack(shown: str, name: str, stream: IO[bytes]) -> CorpusFile:
        if decompress := DECOMPRESSORS.get(file_name(name).suffix.lower()):
            stream = stack.enter_context(decompress(stream))
        return CorpusFile(shown, unpacked_name(name).suffix.lower(), stream, encoding)

    with reporting_failures(location):
        stream = stack.enter_context(_open(location))
        if file_name(location).suffix.lower() != ".zip":
            return [unpack(location, location, stream)]
        archive = stack.enter_context(zipfile.ZipFile(stream))
        try:
            return [
                unpack(f"{location} ({member})", member, stack.enter_context(archive.open(member)))
                for member in _corpus_members(archive.namelist(), location, source, target)
            ]
        except RuntimeError as error:  # a password, or a compression method that zipfile lacks
            raise CorpusError(f"{location}: cannot be read: {error}") from None


@contextmanager
def _open(location: str) -> Iterator[IO[bytes]]:
    if not is_url(location):
        with Path(location).open("rb") as stream:
            yield stream
        return
    import requests  # slow to import, and rarely needed

    # Fetched whole: a zip is read from its end, and a server would hang up on a slow reader.
    with tempfile.TemporaryFile() as copy:
        with requests.get(location, stream=True, timeout=DOWNLOAD_TIMEOUT_SECONDS) as response:
            response.raise_for_status()
            copy.writelines(response.iter_content(1 << 20))
        copy.seek(0)
        yield copy


def _corpus_members(names: list[str], location: str, source: str, target: str) -> list[str]:
    members = [
        name
        for name in names
        if not name.endswith("/")
        and not PurePath(name).name.startswith(("_", "."))
        and PurePath(name).stem.lower() not in ARCHIVE_NOTES
    ]
    if len(members) == 1:
        return members
    sides = [name for code in (source, target) for name in members if is_side(name, code)]
    if len(sides) == 2 and are_sides(sides[0], sides[1], source, target):
        return sides
    listing = ", ".join(members[:5]) + (", ..." if len(members) > 5 else "")
    raise CorpusError(
        f"{location}: expected one corpus in the archive but found {len(members)} files"
        + (f" ({listing}); unpack it and name the ones to read" if members else "")
    )

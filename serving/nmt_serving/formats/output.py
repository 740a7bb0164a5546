"""Writing results so that none is lost in silence, and no good file is spoiled."""

import contextlib
import os
import select
import stat
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, NamedTuple

from nmt_model.errors import ConfigError
from nmt_model.storage.folders import replacing


class Output(NamedTuple):
    stream: IO[bytes]
    is_file: bool  # if so, nothing shows until all of it has been written

    def write(self, data: bytes) -> None:
        # An unbuffered stream may take only a part, and fails only when it is given the rest.
        rest = memoryview(data)
        while rest:
            count = self.stream.write(rest)
            if count is None:  # a non-blocking pipe that is full
                select.select([], [self.stream], [])
            rest = rest[count or 0 :]
        self.stream.flush()


@contextlib.contextmanager
def open_output(path: Path | None, source: IO[bytes] | None = None) -> Iterator[Output]:
    """Standard output, or a file that is replaced only if the block succeeds."""
    if source and _is_same_file(source, path or sys.stdout.buffer):
        raise ConfigError(f"{path or 'the output'} is also the input; choose another output file")
    if path is None:
        yield Output(sys.stdout.buffer, False)
    elif path.exists() and not path.is_file():
        with path.open("wb") as device:
            yield Output(device, False)
    elif not path.parent.is_dir():
        raise ConfigError(f"cannot write {path}: there is no folder {path.parent}")
    else:
        with replacing(path.resolve()) as partial, partial.open("wb") as file:
            yield Output(file, True)


def _is_same_file(source: IO[bytes], output: Path | IO[bytes]) -> bool:
    try:
        read = os.fstat(source.fileno())
        written = output.stat() if isinstance(output, Path) else os.fstat(output.fileno())
    except OSError:  # no such file yet, or a stream with no descriptor
        return False
    return stat.S_ISREG(read.st_mode) and os.path.samestat(read, written)


@contextlib.contextmanager
def progress_bar(total: int | None, is_wanted: bool) -> Iterator[Callable[[int], object]]:
    """Counts bytes on standard error. A job that ends within a second shows nothing."""
    if not is_wanted:
        yield lambda _: None
        return
    from tqdm import tqdm

    with tqdm(total=total, unit="B", unit_scale=True, delay=1, leave=False) as bar:
        yield bar.update

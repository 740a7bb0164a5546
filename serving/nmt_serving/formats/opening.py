"""From a file and the caller's options to the job that translates it."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from nmt_model.errors import ConfigError
from nmt_model.language_codes import closeness
from nmt_serving.formats import names
from nmt_serving.formats.document import require_text_encoding
from nmt_serving.formats.jobs import DocumentJob
from nmt_serving.formats.output import open_output
from nmt_serving.formats.plain import PlainJob

if TYPE_CHECKING:
    from nmt_serving.translator import Translator

Columns = str | int | Sequence[str | int] | None


def translate_file(
    translator: "Translator",
    path: str | Path,
    output: str | Path,
    *,
    format: str | None = None,
    columns: Columns = None,
    encoding: str = "utf-8",
    target: str | None = None,
    progress: bool = False,
) -> None:
    """Write `output` in the format and encoding of `path`, or raise and leave it as it was.

    `format` overrules the file's name. `columns` are a table's, by name or by number from 1.
    `target` is the language that the file will say it is in, by default the model's.
    """
    known = translator.manifest or {}
    format = names.choose_format(str(path), format, known.get("source", "en"))
    names.require_fitting_name(format, str(output))
    with Path(path).open("rb") as stream, open_output(Path(output), stream) as sink:
        job = open_job(stream, str(path), format, encoding, columns)
        job.run(translator.beam, lambda: languages_of(translator, target), sink, progress)


def open_job(
    stream: io.BufferedIOBase,
    name: str,
    format: str,
    encoding: str = "utf-8",
    columns: Columns = None,
    as_json: bool = False,
) -> DocumentJob | PlainJob:
    require_text_encoding(encoding)
    if isinstance(columns, str | int):
        columns = str(columns).split(",")
    chosen = [str(column).strip() for column in columns or ()]
    if chosen and format not in names.TABLES:
        raise ConfigError(f"--columns is for CSV and TSV, but {name} is read as {format}")
    if format in (names.TEXT, names.LINES):
        return PlainJob(stream, name, encoding, format == names.TEXT, as_json)
    if as_json:
        raise ConfigError(f"--json is for plain text, but {name} is read as {format}")
    return DocumentJob(stream, name, format, encoding, chosen)


def languages_of(translator: "Translator", target: str | None) -> tuple[str | None, str | None]:
    """The caller's `target` may name a region that the model does not, but no other language."""
    known = translator.manifest or {}
    own = known.get("target")
    if target and own and not closeness(own, target):
        raise ConfigError(f"the model translates into {own}, not {target}")
    return known.get("source"), target or own

"""Plain text, streamed: one line comes out for each that goes in, with the same ending."""

import codecs
import dataclasses
import io
import json
from typing import TYPE_CHECKING

from nmt_model.errors import CorpusError
from nmt_model.translation import contract
from nmt_serving.formats.document import BYTE_ORDER_MARK, undecodable, unencodable, warn
from nmt_serving.formats.jobs import Languages, Search
from nmt_serving.formats.lines import LineReader, is_undecoded, row_batches
from nmt_serving.formats.output import Output, progress_bar

if TYPE_CHECKING:
    from nmt_serving.translator import Translation


def json_line(result: "Translation") -> str:
    return json.dumps(dataclasses.asdict(result), ensure_ascii=False)


def is_accepted(result: "Translation", where: str, output: Output | None = None) -> bool:
    """Says what is wrong with a result. A refusal raises if it would leave a gap in a file."""
    if result.status == contract.TRUNCATED:
        warn(f"{where}: the translation was cut off at its length cap")
    elif result.status != contract.OK:
        message = f"{where} was refused: {contract.REFUSALS[result.status]}"
        if output and output.is_file:
            raise CorpusError(message)
        warn(message)
    return result.status not in contract.REFUSALS


class PlainJob:
    def __init__(
        self,
        stream: io.BufferedIOBase,
        name: str,
        encoding: str,
        joins_sentences: bool,
        as_json: bool,
    ) -> None:
        self._name, self._encoding, self._as_json = name, encoding, as_json
        self._size = _remaining_bytes(stream)
        self._reader = LineReader(stream, name, encoding)
        self._batches = row_batches(self._reader, joins_sentences)
        self._line_count, self._is_whole = 0, True

    def run(self, search: Search, languages: Languages, output: Output, progress: bool) -> bool:
        """False if lines were refused, and so came out blank."""
        encoder = codecs.getincrementalencoder("utf-8" if self._as_json else self._encoding)()
        done = 0
        with progress_bar(self._size, progress) as advance:
            for rows in self._batches:
                text = self._translated(rows, search, output)
                try:
                    output.write(encoder.encode(text))
                except UnicodeEncodeError as error:
                    raise unencodable(self._name, error, self._encoding) from None
                advance(self._reader.bytes_read - done)
                done = self._reader.bytes_read
        return self._is_whole

    def _translated(self, rows: list[list[str]], search: Search, output: Output) -> str:
        pieces = []
        if not self._line_count and rows[0][0].startswith(BYTE_ORDER_MARK):
            rows[0][0] = rows[0][0][1:]
            pieces.append("" if self._as_json else BYTE_ORDER_MARK)
        texts = ["\n".join(map(_bare, lines)) for lines in rows]
        for lines, text, result in zip(rows, texts, search(texts), strict=True):
            first, self._line_count = self._line_count + 1, self._line_count + len(lines)
            if result.status != contract.OK:
                self._report(result, text, first, output)
            translations = result.text.split("\n") if result.text else [""] * len(lines)
            if len(translations) != len(lines):
                raise CorpusError(
                    f"{self._name}, line {first}: "
                    f"{len(lines)} lines were translated as {len(translations)}"
                )
            for line, translation in zip(lines, translations, strict=True):
                if self._as_json:
                    pieces += json_line(dataclasses.replace(result, text=translation)), "\n"
                else:
                    ending = line[len(_bare(line)) :]
                    pieces += translation, ending or ("" if output.is_file else "\n")
        return "".join(pieces)

    def _report(self, result: "Translation", text: str, first: int, output: Output) -> None:
        if output.is_file and is_undecoded(text):
            raise undecodable(self._name, first, self._encoding)
        last = self._line_count
        where = f"line {first}" if first == last else f"lines {first} to {last}"
        self._is_whole &= is_accepted(result, where, output)


def _bare(line: str) -> str:
    return line.removesuffix("\n").removesuffix("\r")


def _remaining_bytes(stream: io.BufferedIOBase) -> int | None:
    if not stream.seekable() or stream.isatty():
        return None
    start, end = stream.tell(), stream.seek(0, io.SEEK_END)
    stream.seek(start)
    return end - start

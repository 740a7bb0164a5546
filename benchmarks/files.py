"""How fast whole files are translated, beside the same sentences passed to `beam` in bulk.

    python benchmarks/files.py --input sentences.txt --formats md,po
    python benchmarks/files.py --input sentences.txt --parsers-only

Each file holds one sentence in each paragraph, entry, cue or cell, which costs a parser most.
With --parsers-only no model runs: the times are the formats' own, at a quarter and at full size.
"""

import argparse
import gc
import io
import json
import tempfile
import time
import zipfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from html import escape
from pathlib import Path
from typing import Any

from nmt_serving import Translator


def _in_two_lines(text: str) -> str:
    middle = text.find(" ", len(text) // 2)
    return text if middle < 0 else f"{text[:middle]}\n{text[middle + 1 :]}"


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


# For each suffix: the head, how the nth sentence is written, and the tail.
SHAPES: dict[str, tuple[str, Callable[[int, str], str], str]] = {
    "txt": ("", lambda n, text: f"{text}\n", ""),
    "md": ("", lambda n, text: f"{text}\n\n", ""),
    "html": ("<html>", lambda n, text: f"<p>{escape(text, False)}</p>\n", "</html>"),
    "po": ("", lambda n, text: f'#: a.c:{n}\nmsgid {_quoted(text)}\nmsgstr ""\n\n', ""),
    "xlf": (
        '<xliff version="1.2"><file><body>',
        lambda n, text: f'<trans-unit id="{n}"><source>{escape(text)}</source></trans-unit>\n',
        "</body></file></xliff>",
    ),
    "json": ("{", lambda n, text: f'"key{n}": {_quoted(text)},\n', '"end": 0}'),
    "xml": (
        "<resources>",
        lambda n, text: f'<string name="s{n}">{escape(_quoted(text), False)}</string>\n',
        "</resources>",
    ),
    "srt": (
        "",
        lambda n, text: f"{n}\n00:00:01,000 --> 00:00:02,000\n{_in_two_lines(text)}\n\n",
        "",
    ),
    "csv": ("id,text\n", lambda n, text: '{},"{}"\n'.format(n, text.replace('"', '""')), ""),
    "docx": (
        '<w:document xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main">',
        lambda n, text: f"<w:p><w:r><w:t>{escape(text)}</w:t></w:r></w:p>",
        "</w:document>",
    ),
}


def write_file(path: Path, sentences: Sequence[str], size: float) -> int:
    """Fills the file up to `size` bytes, before any compression, and counts its sentences."""
    head, entry, tail = SHAPES[path.suffix[1:]]
    content, count = io.BytesIO(), 0
    content.write(head.encode())
    while content.tell() < size:
        if count == len(sentences):
            raise SystemExit(f"the input has too few different sentences for {size:,.0f} bytes")
        content.write(entry(count + 1, sentences[count]).encode())
        count += 1
    content.write(tail.encode())
    if path.suffix != ".docx":
        path.write_bytes(content.getvalue())
        return count
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        part = '<Override PartName="/a.xml" ContentType="wordprocessingml.document.main+xml"/>'
        archive.writestr("[Content_Types].xml", f"<Types>{part}</Types>")
        archive.writestr("a.xml", content.getvalue())
    return count


class _NoModel:
    def call(self, _: str, inputs: Mapping[str, Sequence[Any]]) -> dict[str, list[Any]]:
        rows = inputs["text"]
        translations = [row + b" x" for row in rows]
        return {
            "translation": translations,
            "score": [0] * len(rows),
            "status": [b"ok"] * len(rows),
        }

    def close(self) -> None:
        pass


def _time_file(
    translator: Translator, path: Path, sentences: Sequence[str], size: float, clock: Callable
) -> tuple[int, float]:
    count = write_file(path, sentences, size)
    columns = "text" if path.suffix == ".csv" else None
    gc.collect()
    start = clock()
    translator.translate_file(path, path.with_stem("output"), columns=columns)
    return count, clock() - start


def _parser_rows(paths: list[Path], sentences: list[str], size: float) -> Iterator[str]:
    translator = Translator(_NoModel(), manifest={"target": "es", "options": {"beam": {}}})
    yield "format  sentences  CPU s, quarter  CPU s, full  microseconds a sentence"
    for path in paths:
        _, quarter = _time_file(translator, path, sentences, size / 4, time.process_time)
        count, full = _time_file(translator, path, sentences, size, time.process_time)
        yield f"{path.suffix[1:]:6}{count:11,}{quarter:16.2f}{full:13.2f}{1e6 * full / count:25.0f}"


def _model_rows(
    translator: Translator, paths: list[Path], sentences: list[str], size: float
) -> Iterator[str]:
    translator.beam(sentences[:1000])
    yield "format  sentences  file, a second  bulk, a second  ratio"
    for path in paths:
        count, seconds = _time_file(translator, path, sentences, size, time.perf_counter)
        start = time.perf_counter()
        translator.beam(sentences[:count])
        bulk = time.perf_counter() - start
        yield (
            f"{path.suffix[1:]:6}{count:11,}{count / seconds:16.0f}{count / bulk:16.0f}"
            f"{bulk / seconds:7.2f}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--input", required=True, type=Path, help="lines, or a TSV's first column")
    parser.add_argument("--model", help="default: the built-in model")
    parser.add_argument("--megabytes", type=float, default=10)
    parser.add_argument("--formats", default=",".join(SHAPES))
    parser.add_argument("--parsers-only", action="store_true")
    options = parser.parse_args()
    with options.input.open(encoding="utf-8") as lines:
        # A file's repeated texts are translated only once, which would flatter it.
        sentences = list(dict.fromkeys(" ".join(line.split("\t")[0].split()) for line in lines))
    size = options.megabytes * 1e6
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"input.{suffix}") for suffix in options.formats.split(",")]
        rows = (
            _parser_rows(paths, sentences, size)
            if options.parsers_only
            else _model_rows(Translator.load(options.model), paths, sentences, size)
        )
        for row in rows:
            print(row, flush=True)


if __name__ == "__main__":
    main()

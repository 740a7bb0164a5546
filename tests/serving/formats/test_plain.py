import io
import os

import pytest

from nmt_serving.formats import lines
from nmt_serving.formats.lines import LineReader, row_batches
from nmt_serving.formats.output import Output
from support.scripted import scripted


@pytest.mark.parametrize(
    ("source", "rows"),
    [
        ("a b\nc.\n\nd\n", ["a b\nc.", "", "d"]),
        ("Stop.\nWhy?\nAsk Mr.\nBrown.\n", ["Stop.", "Why?", "Ask Mr.\nBrown."]),
        ("a\n<!-- Stop.\n-->\nb\n", ["a", "<!-- Stop.\n-->", "b"]),
        ("```\na.\n\nb.\n```\n", ["```\na.\n\nb.\n```"]),
        ("```\na\n\nb\n", ["```", "a", "", "b"]),
        ("Use <code>.\n\nThen </code>.\n", ["Use <code>.", "", "Then </code>."]),
    ],
)
@pytest.mark.parametrize("block_size", [1, 1000])
def test_lines_that_belong_together_are_one_row(convert, monkeypatch, source, rows, block_size):
    monkeypatch.setattr(lines, "_READ_BYTES", block_size)
    translator = scripted(str.upper)
    assert convert("a.txt", source, translator) == source.upper()
    assert translator.rows == rows


def test_the_format_lines_joins_only_code(convert):
    translator = scripted(str.upper)
    convert("a.md", "a\nb\n<pre>\nc\n</pre>\nd", translator, format="lines")
    assert translator.rows == ["a", "b", "<pre>\nc\n</pre>", "d"]


def test_a_paragraph_never_outgrows_a_row(convert):
    source = ("é" * 999 + "\n") * 200
    assert convert("a.txt", source) == source.upper()


def test_each_line_keeps_its_own_ending(convert):
    assert convert("a.txt", "\ufeffa\r\nb\nc\rd\r\n\r\ne") == "\ufeffA\r\nB\nC\rD\r\n\r\nE"


@pytest.mark.parametrize("typed", ["Use the <code> tag.\n", "no full stop\n", "<pre>\n"])
def test_a_typed_line_does_not_wait_for_the_next(typed):
    reading, writing = os.pipe()
    with os.fdopen(reading, "rb") as stream, os.fdopen(writing, "wb", buffering=0) as keyboard:
        keyboard.write(typed.encode())
        assert next(row_batches(LineReader(stream, "input", "utf-8"), True)) == [[typed]]


def test_a_short_write_is_carried_on_until_it_fails():
    class SmallDisk(io.BytesIO):
        def write(self, data):
            if self.tell() >= 6:
                raise OSError("No space left on device")
            return super().write(data[:2])

    disk = SmallDisk()
    with pytest.raises(OSError, match="No space"):
        Output(disk, False).write(b"12345678")
    assert disk.getvalue() == b"123456"

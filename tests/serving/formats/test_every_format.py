"""What holds for all formats."""

import pytest

from nmt_serving import Translator
from nmt_serving.formats import jobs
from support.documents import DOCX, SAMPLES, members
from support.scripted import scramble, scripted

CATALOGUES = ("a.pot", "a.xlf", "a.xliff")
TEXT_FILES = [name for name in SAMPLES if name != "a.docx"]


def options(name):
    return {"columns": ["text"]} if name.endswith("sv") else {}


def as_windows_saves(data):
    return b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n")


@pytest.mark.parametrize("name", [name for name in TEXT_FILES if name not in CATALOGUES])
@pytest.mark.parametrize("save", [bytes, as_windows_saves])
def test_a_translator_that_changes_nothing_gives_the_same_bytes(convert, name, save):
    translator, data = scripted(lambda row: row), save(SAMPLES[name][0])
    assert convert(name, data, translator, **options(name)) == data
    assert translator.rows


def test_such_a_translator_gives_the_same_parts_of_a_word_document(convert):
    assert members(convert("a.docx", DOCX, lambda row: row)) == members(DOCX)


@pytest.mark.parametrize("name", SAMPLES)
def test_the_structure_survives_reordering_and_awkward_characters(convert, name):
    data, structure = SAMPLES[name]
    result = convert(name, data, str.upper if name == "a.txt" else scramble, **options(name))
    assert result != data
    assert structure(result) == structure(data)


@pytest.mark.slow
@pytest.mark.parametrize("name", SAMPLES)
def test_the_structure_survives_the_built_in_model(convert, translator, name):
    data, structure = SAMPLES[name]
    result = convert(name, data, translator, **options(name))
    assert structure(result) == structure(data)
    text = b"".join(members(result).values()) if name == "a.docx" else result
    assert any(
        word in text
        for word in (b"puerta", b"noches", b"libro", b"biblioteca", b"dijo", b"Gracias", b"rojo")
    )


@pytest.mark.slow
def test_a_server_gives_the_same_files_and_tells_its_language(convert, translator, server):
    with Translator.connect(server.urls["http"]) as remote:
        for name in ("a.html", "a.pot"):
            data = SAMPLES[name][0]
            assert convert(name, data, remote) == convert(name, data, translator)


@pytest.mark.parametrize("name", TEXT_FILES)
def test_a_windows_file_gives_the_same_translation_as_windows_saves_it(convert, name):
    data = SAMPLES[name][0]
    expected = as_windows_saves(convert(name, data, **options(name)))
    assert convert(name, as_windows_saves(data), **options(name)) == expected


@pytest.mark.parametrize("name", TEXT_FILES)
def test_another_encoding_is_read_and_written_only_when_named(convert, refusal, name):
    text = SAMPLES[name][0].decode()
    result = convert(name, text.encode("utf-16"), encoding="utf-16", **options(name))
    expected = convert(name, text, **options(name))
    assert result.decode("utf-16").replace("UTF-16", "UTF-8") in (
        expected,
        expected.replace("’", "\\u2019"),
    )
    for encoding in ("utf-16", "utf-16-le", "utf-16-be"):
        assert "line 1: not utf-8" in refusal(name, text.encode(encoding), **options(name))


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.pdf", "%PDF", "a.pdf: .pdf files are not handled"),
        ("a.yaml", "a: b", "--format lines"),
        ("a.xml", "<pom>Hello</pom>", "not <pom>"),
        ("a.xlf", "<xliff>\n<file></xliff>", "line 2: not valid XML: mismatched tag"),
        ("a.xlf", "<tmx/>", "not XLIFF"),
        ("a.xml", '<!DOCTYPE a [<!ENTITY x SYSTEM "b">]><resources>&x;</resources>', "entity"),
        ("a.xml", "<a>" * 300 + "</a>" * 300, "nest over 200"),
        ("a.json", '{\n"a": "b",\n}', "not valid JSON"),
        ("a.json", "[" * 100_000, "nested too deeply"),
        ("a.po", 'msgid "a"\nmsgstr ""\nHello', "line 3: not valid gettext PO"),
        ("a.po", "", "no entries"),
        ("a.html", "<p>Hello</p>\n<!-- never closed", "line 2: not valid HTML"),
        ("a.srt", "Dear Ana,\nHello.", "line 1: not valid SubRip"),
        ("a.srt", "1\n00:00:01,000 --> 00:00:02,000\nHi\n\n2\n00:0 --> x\nHo", "line 6"),
        ("a.vtt", "00:01.000 --> 00:02.000\nHi", "WEBVTT"),
        ("a.docx", "Hello", "not a readable DOCX"),
        ("a.csv", "id,text\n1,Hi\n", "--columns; the columns are 'id', 'text'"),
        ("a.md", "word " * 30_000, "over 100,000 bytes"),
        ("a.txt", b"PK\3\4\0", "--encoding"),
        ("a.md", b"Hello.\ncaf\xe9\n", "a.md, line 2: not utf-8 text"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_file_that_is_not_understood_gets_one_line(refusal, name, content, expected):
    assert expected in refusal(name, content)


def test_options_that_cannot_apply_are_refused(refusal, monkeypatch):
    assert "--columns is for CSV" in refusal("a.md", "Hi", columns="a")
    assert "no format 'rtf'" in refusal("a.md", "Hi", format="rtf")
    assert "unknown --encoding" in refusal("a.md", "Hi", encoding="rot13")
    assert "into es, not de" in refusal("a.html", "<html>Hi", target="de")
    monkeypatch.setattr(jobs, "MAX_FILE_BYTES", 4)
    assert "may hold 4 bytes" in refusal("a.md", "Hello")


def test_the_format_overrules_the_name(convert):
    assert convert("a.yaml", "a: `b`", format="lines") == "A: `B`"
    assert convert("a.txt", "a: `b`", format="md") == "A: `b`"
    assert convert("test.en", "a") == convert("README", "a") == "A"


@pytest.mark.parametrize("name", ["a.md", "a.txt"])
def test_a_translation_that_the_encoding_cannot_hold_is_refused(refusal, name):
    assert "'я', which cp1252 lacks" in refusal(name, "I", {"I": "я"}, encoding="cp1252")


@pytest.mark.parametrize("broken", ["A B", "A </g1>B<g1>", "<g1>A</g1> <g1>B</g1>"])
def test_a_translator_that_breaks_markup_fails_the_file(refusal, broken):
    assert "its markup" in refusal("a.md", "a *b*", {"a <g1>b</g1>": broken})


def test_a_repeated_text_is_translated_once(convert):
    translator = scripted(str.upper)
    assert convert("a.json", '["a", "b", "a", "1"]', translator) == '["A", "B", "A", "1"]'
    assert translator.rows == ["a", "b"]

import bz2
import gzip
import io
import lzma
import subprocess
import sys
import threading
import tracemalloc
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from nmt_model import read_pairs
from nmt_model.data.readers import corpus_name, files, group_corpora, read_terms, tmx
from nmt_model.errors import CorpusError

PAIRS = [("Go.", "Vete."), ("Yes, sir.", "Sí, señor.")]
TSV = "Go.\tVete.\nYes, sir.\tSí, señor.\n"
CSV = 'Go.,Vete.\n"Yes, sir.","Sí, señor."\n'


def unit(*segments, attribute="xml:lang"):
    variants = (f'<tuv {attribute}="{tag}"><seg>{text}</seg></tuv>' for tag, text in segments)
    return f"<tu>{''.join(variants)}</tu>\n"


def memory(*units, prolog=""):
    return f'{prolog}<tmx version="1.4"><header/><body>\n{"".join(units)}</body></tmx>\n'


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


CLEAN = {
    "a.tsv": TSV,
    "a.csv": CSV,
    "a.jsonl": "".join(f'{{"id": 1, "es": "{es}", "en": "{en}"}}\n' for en, es in PAIRS),
    "hf.jsonl": "".join(f'{{"translation": {{"en": "{en}", "es": "{es}"}}}}\n' for en, es in PAIRS),
    "a.tmx": memory(*(unit(("ES-es", es), ("en", en)) for en, es in PAIRS)),
}


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write_file(name, content):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return name

    return write_file


def read(*args, **options):
    return list(read_pairs(*args, **options))


def refusal(*args, **options):
    with pytest.raises(CorpusError) as caught:
        read(*args, **options)
    assert len(str(caught.value).splitlines()) == 1
    return str(caught.value)


@pytest.mark.parametrize("name", CLEAN)
class TestEveryFormat:
    def test_plain_and_compressed(self, write, name):
        data = CLEAN[name].encode()
        assert read(write(name, data)) == PAIRS
        for suffix, module in {".gz": gzip, ".BZ2": bz2, ".xz": lzma}.items():
            assert read(write(name + suffix, module.compress(data))) == PAIRS
        assert read(write("a.zip", zipped({name: data}))) == PAIRS

    def test_as_windows_saves_it(self, write, name):
        assert read(write(name, "\ufeff" + CLEAN[name].replace("\n", "\r\n \r\n"))) == PAIRS

    @pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
    def test_named_encoding(self, write, name, encoding):
        assert read(write(name, CLEAN[name].encode(encoding)), encoding=encoding) == PAIRS

    def test_encoding_is_not_guessed(self, write, name):
        message = refusal(write(name, CLEAN[name].encode("cp1252")))
        assert f"{name}, line {3 if name == 'a.tmx' else 2}" in message
        assert "--encoding" in message
        assert "unknown --encoding" in refusal(name, encoding="klingon")

    def test_cut_off_download(self, write, name):
        data = gzip.compress(CLEAN[name].encode())[:-10]
        assert f"{name}.gz: cannot be read" in refusal(write(f"{name}.gz", data))

    def test_missing_or_empty(self, write, name):
        assert name in refusal(name)
        assert name in refusal(write(name, "\n"))

    def test_row_limit(self, write, name, monkeypatch):
        long = CLEAN[name].replace("Go.", "Go" * 100_000)
        assert read(write(name, long))[0][0] == "Go" * 100_000
        for module in (files, tmx):
            monkeypatch.setattr(module, "MAX_ROW_CHARACTERS", 1000)
        assert "limit of 1,000 characters" in refusal(name)

    def test_memory_stays_flat(self, write, name):
        read(write(name, CLEAN[name]))  # loads the language tables
        many = memory(unit(("en", "Go. " * 50), ("es", "Vete.")) * 10_000)
        write(name, many if name == "a.tmx" else CLEAN[name].replace("Go.", "Go. " * 99) * 5000)
        tracemalloc.start()
        count = sum(1 for _ in read_pairs(name))
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert count == 10_000
        assert peak < 1_000_000


@pytest.mark.parametrize(
    "header",
    [
        "en\tes",
        "EN-us\tes_419",
        "eng_Latn\tspa_Latn",
        "English\tSpanish",
        "INGLÉS\tEspañol",
        "English (US)\tSpanish (Mexico)",
        " Source \tTARGET",
        "sourceString\ttargetString",
        "SOURCESTRING\ttargetstring",
        "text_en\ttext_es",
        "Source (en)\tTarget (es)",
        "Ingles\tEspanol",
        "English\tSpanish (LATAM)",
        "English (source)\tSpanish (formal)",
        "My corpus\n\t\nen\tes",
        "en\tes\nen\tes",
    ],
)
def test_header_is_not_data(write, header):
    assert read(write("a.tsv", f"{header}\n{TSV}")) == PAIRS
    assert read(write("a.csv", f"{header}\n{TSV}".replace("\t", ";"))) == PAIRS
    assert read("a.tsv", columns=(2, 1)) == [pair[::-1] for pair in PAIRS]


@pytest.mark.parametrize(
    "first",
    [
        ("No", "No"),
        ("no", "no"),
        ("In", "En"),
        ("in", "en"),
        ("It", "Es"),
        ("It is", "Lo es"),
        ("English", "Inglés"),
        ("Spanish", "Español"),
        ("Source", "Fuente"),
        ("Original", "Original"),
        ("Only English", ""),
    ],
)
def test_data_is_not_a_header(write, first):
    assert read(write("a.tsv", "\t".join(first) + "\n" + TSV)) == [first, *PAIRS]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", TSV.replace("\n", "\tCC-BY 2.0 (France) Attribution: tatoeba.org #1\n")),
        ("a.tsv", TSV.replace("\n", "\t\t\n").rstrip("\n")),
        ("a.csv", TSV.replace("\t", ";")),
        ("a.csv", "sep=|\n" + TSV.replace("\t", "|")),
        ("a.csv", TSV),
        ("a.txt", "en,es\n" + CSV),
        ("a.csv", 'Made by,Ana\nid,es,en\n1, Vete., Go.\n,,\n2, "Sí, señor.", "Yes, sir."\n'),
    ],
)
def test_tables_as_people_save_them(write, name, content):
    assert read(write(name, content)) == PAIRS


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.tsv", TSV + "\nAlone\n", "line 4: expected 2 tab-separated columns but found 1"),
        ("a.tsv", CSV, "if the file is CSV, name it .csv"),
        ("a.tsv", "1\tGo.\tVete.\n", "--columns"),
        ("a.tsv", "en\tfr\nGo.\tVa.\n", "line 1: the columns seem to be 'en', 'fr'"),
        ("a.tsv", "Spansh\tEnglish\nVete.\tGo.\n", "the columns seem to be 'Spansh', 'English'"),
        ("a.tsv", "Spanish\tnote\nVete.\tshort\n", "the columns seem to be"),
        ("a.tsv", "en\tes-ES\tes-MX\na\tb\tc\n", "'es-ES', 'es-MX' could each be"),
        ("a.tsv", TSV + "en\tes\n", "line 1: this could be a title or a pair"),
        ("a.csv", "en,es,note\nHello, Ana,Hola\n", "line 2: 'Hello, Ana' could be one cell"),
        ("a.csv", "en,es,note\nGo.,Vete.\nHi,Hola, Ana\n", "line 3: 'Hola, Ana' could be one"),
        ("a.csv", "en,es\nHello, Ana,\n", "'Hello, Ana' could be one cell"),
        ("a.tsv", TSV.replace("\n", "\r"), "lone CR"),
        ("a.tsv", "Go.\tVete.\n".encode("utf-16-le"), "--encoding"),
        ("a.tsv", "en\tes\n", "empty"),
        ("a.csv", "en,es\nYes, sir.,Sí\n", "line 2: expected 2"),
        ("a.csv", 'en,es\n"Stop,Para\nGo.,Vete.\n', "line 2: a quote"),
        ("a.csv", "Yes, sir.;Sí\n", "could each divide"),
        ("a.jsonl", '{"en": "a", "es": "b"}\n{"en": "a"\n', "line 2: not valid JSON"),
        ("a.jsonl", '{"en": "a", "fr": "b"}\n', "the keys are 'en', 'fr'"),
        ("a.jsonl", '{"en": "a", "es": ["b"]}\n', "'es' is not a string"),
        ("a.jsonl", '{"en": "a", "es": "\\ud83d"}\n', "surrogate"),
        ("a.json", '[{"en": "a", "es": "b"}]\n', "one JSON object on each line"),
        ("a.tmx", memory(unit(("en", "a"), ("mt", "b"))), "the languages are 'en', 'mt'"),
        ("a.tmx", memory(unit(("en", "a"), ("es-ES", "b"), ("es-MX", "c"))), "several texts"),
        ("a.tmx", CLEAN["a.tmx"][:-10], "not valid XML"),
        ("a.tmx", memory(prolog='<!DOCTYPE tmx [<!ENTITY x "y">]>'), "entity 'x'"),
        ("a.tmx", memory(unit(("en", "&x;")), prolog='<!DOCTYPE tmx SYSTEM "t.dtd">'), "entity"),
        ("a.zip", zipped({"a.tsv": TSV, "b.tsv": TSV}), "(a.tsv, b.tsv)"),
        ("a.zip", TSV, "cannot be read"),
        ("a.xlsx", "", "save it as TSV or CSV"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "bytes",
)
def test_bad_input_names_the_file_and_the_cause(write, name, content, expected):
    message = refusal(write(name, content))
    assert message.startswith(name)
    assert expected in message


def test_quotes_in_tsv_are_text(write):
    write("a.tsv", '"Stop, he said.\tPara, dijo.\n' + TSV)
    assert read("a.tsv") == [('"Stop, he said.', "Para, dijo."), *PAIRS]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ('"She said ""yes""."\tDijo que sí.\n', [('She said "yes".', "Dijo que sí.")]),
        ('Go.\tVete.\n"Yes, sir."\t"Sí, señor."\n', PAIRS),
        ('"en"\t"es"\n"Go."\t"Vete."\n', PAIRS[:1]),
        ('"Go\nhome."\tVete.\n', [("Go\nhome.", "Vete.")]),
        ("a\tb\n" * 500 + '"c, d"\te\n', [("a", "b")] * 500 + [("c, d", "e")]),
        ('5" disk\tdisco\n"a ""b"""\tc\n', [('5" disk', "disco"), ('a "b"', "c")]),
    ],
    ids=range(6),
)
def test_a_spreadsheets_quotes_in_tsv_are_removed(write, content, expected):
    assert read(write("a.txt", content)) == expected
    unicode_text = content.replace("\n", "\r\n").encode("utf-16")
    assert read(write("a.txt", unicode_text), encoding="utf-16") == expected


@pytest.mark.parametrize(
    "content",
    [
        'Go.\tVete.\n"Stop."\t"Para."\n',
        'Yes, sir.\tSí.\n"No, sir."\t"No, señor."\n',
        '"Stop.\tPara.\nGo."\tVete.\n',
        '"Hi, Ana."\t"Hola, Ana."\n"Go," he said.\tVete.\n',
    ],
)
def test_quoted_speech_in_tsv_keeps_its_quotes(write, content):
    expected = [tuple(line.split("\t")) for line in content.splitlines()]
    assert read(write("a.tsv", content)) == expected


@pytest.mark.parametrize("header", ["Espanol\tIngles", "Spanish (LATAM)\tEnglish"])
def test_a_header_sets_the_direction(write, header):
    assert read(write("a.tsv", f"{header}\nVete.\tGo.\n")) == PAIRS[:1]


def test_a_leading_space_is_harmless_where_commas_are_quoted(write):
    write("a.csv", 'en,es,note\n"Yes, sir.","Sí, señor.",\nGo, Vete,short\n')
    assert read("a.csv") == [PAIRS[1], ("Go", "Vete")]


def test_csv_cell_may_span_lines(write):
    assert read(write("a.csv", 'en,es\r\n"a\r\n\r\n""b""",c\r\n')) == [('a\n\n"b"', "c")]


@pytest.mark.parametrize("mark", ["\r", "\x85", "\u2028", "\u2029", "\x0c"])
def test_only_a_line_feed_ends_a_line(write, mark):
    expected = [(f"A{mark}B", "C"), ("D", "E")]
    assert read(write("a.tsv", f"A{mark}B\tC\nD\tE\n")) == expected
    assert read(write("a.csv", f"A{mark}B,C\nD,E\n")) == expected
    assert read(write("a.jsonl", f'{{"en": "A{mark}B", "es": "C"}}\n')) == expected[:1]
    assert read((write("a.en", f"A{mark}B\nD\n"), write("a.es", "C\nE\n"))) == expected


def test_chosen_columns(write):
    write("a.csv", "id,Question,Answer\n1,Go.,Vete.\n")
    assert read("a.csv", columns=("question", "ANSWER")) == PAIRS[:1]
    assert read("a.csv", columns=("question", 3)) == PAIRS[:1]
    assert read(write("b.tsv", "1\tVete.\tGo.\n"), columns=("3", 2)) == PAIRS[:1]
    assert read(write("c.jsonl", '{"q": "Go.", "a": "Vete."}'), columns=("q", "a")) == PAIRS[:1]
    assert "--columns asks for 'x', 'y'" in refusal("a.csv", columns=("x", "y"))
    assert "expected 9" in refusal("b.tsv", columns=(1, 9))
    for columns in [(1, 1), (0, 1), (1,), (1, 2, 3)]:
        assert "--columns takes" in refusal("b.tsv", columns=columns)


def test_any_language_pair(write):
    write("a.tsv", "pt\tpt-BR\tDeutsch\tqq\n1\t2\t3\t4\n")
    assert read("a.tsv", "pt-BR", "pt") == [("2", "1")]
    assert read("a.tsv", "qq", "de") == [("4", "3")]


def test_language_columns_set_the_direction(write):
    write("a.csv", "sourceLang,targetLang,sourceString,targetString\nen,es_XX,flu,gripe\n,es,,\n")
    assert read("a.csv") == [("flu", "gripe")]
    assert read("a.csv", "es", "en") == [("gripe", "flu")]
    assert "line 2: the row is in 'en', 'es_XX'" in refusal("a.csv", "en", "fr")


def test_language_codes_in_every_row_are_no_header(write):
    write("a.tsv", "".join(f"en\tes\t{en}\t{es}\n" for en, es in PAIRS))
    assert read("a.tsv", columns=(3, 4)) == PAIRS
    assert "--columns" in refusal("a.tsv")


def test_aligned_files(write, tmp_path):
    write("a.en", "Go.\n\nAlone\na\tb")
    write("a.es", "Vete.\n\n\nc\n\n")
    for path in [(tmp_path / "a.en", "a.es"), "a.en,a.es", "a", tmp_path / "a"]:
        assert read(path) == [("Go.", "Vete."), ("Alone", ""), ("a\tb", "c")]
    assert "source file comes first" in refusal("a.es,a.en")
    assert refusal("a.en,b.es").startswith("b.es: cannot be read")
    assert read(write("a.en,a.es", TSV)) == PAIRS


def test_unequal_files_are_refused_with_both_counts(write):
    write("a.en", "a\n" * 3)
    write("a.es", "b\n" * 5)
    assert refusal("a") == "a.en has 3 lines but a.es has 5"
    assert refusal("a", "es", "en") == "a.es has 5 lines but a.en has 3"


def test_public_archives(write):
    anki = {"spa-eng/": "", "spa-eng/_about.txt": "About", "spa-eng/spa.txt": TSV}
    assert read(write("spa-eng.zip", zipped(anki))) == PAIRS
    opus = {"README": "", "A.en-es.es": "Vete.\n", "A.en-es.en": "Go.\n", "A.en-es.xml": ""}
    assert read(write("en-es.txt.zip", zipped(opus))) == PAIRS[:1]


def test_tmx_inline_codes_and_missing_sides(write):
    marked = "<bpt>&lt;a <sub>tip</sub>&gt;</bpt>Tom<ept>&lt;/a&gt;</ept> &amp; <hi>Ana</hi><ph/>"
    units = [
        unit(("EN", marked), ("es-MX", "no"), ("es", "Tom y Ana"), attribute="lang"),
        unit(("en", "Alone"), ("fr", "Seul")),
        unit(("fr", "Seul")),
    ]
    write("a.tmx", memory(*units, prolog='<!DOCTYPE tmx SYSTEM "tmx11.dtd">'))
    assert read("a.tmx") == [("Tom & Ana", "Tom y Ana"), ("Alone", "")]


def test_tmx_with_two_wordings_gives_both(write):
    write("a.tmx", memory(unit(("en", "Go."), ("es", "Vete."), ("ES", "Váyase."), ("es", "Vete."))))
    assert read("a.tmx") == [("Go.", "Vete."), ("Go.", "Váyase.")]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("between", ["\x0b", "&#x1F;", "&#11;", "<ut>\\par</ut>"])
def test_tmx_keeps_words_apart(write, monkeypatch, between, encoding):
    write("a.tmx", memory(unit(("en", f"Go{between}home"), ("es", "Sí"))).encode(encoding))
    for size in range(20, 40):
        monkeypatch.setattr(tmx, "CHUNK_SIZE", size)
        assert read("a.tmx") == [("Go home", "Sí")]


def test_broken_tmx_is_not_blamed_on_its_encoding(write):
    assert "encoding" not in refusal(write("a.tmx", memory(unit(("en", "a & b"), ("es", "Sí")))))


def test_tmx_declares_its_own_encoding(write):
    declared = '<?xml version="1.0" encoding="UTF-16"?>' + CLEAN["a.tmx"]
    assert read(write("a.tmx", declared.encode("utf-16"))) == PAIRS


def test_urls(write, tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    write("a.zip", zipped({"a.csv": CSV}))
    write("a.en", "Go.\n")
    write("a.es", "Vete.\n")
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        base = f"http://127.0.0.1:{server.server_port}"
        try:
            assert read(f"{base}/a.zip?parts=1,2") == PAIRS
            assert read(f"{base}/a.en,{base}/a.es") == PAIRS[:1]
            assert "404" in refusal(f"{base}/missing.tsv")
        finally:
            server.shutdown()


def test_group_corpora():
    paths = ["x.tsv", "a/t.en", "b/t.en", "b/t.es", "a/t.es", "u.es.gz", "u.en.gz", "v.en"]
    expected = ["x.tsv", "a/t.en,a/t.es", "b/t.en,b/t.es", "u.en.gz,u.es.gz", "v.en"]
    assert group_corpora(paths, "en", "es") == expected


@pytest.mark.parametrize(
    "path", ["x/news.tsv.gz", "news", "news.en,news.es", ("x/news.en.xz", "x/news.es.xz")]
)
def test_corpus_name(path):
    assert corpus_name(path) == "news"


def test_terms(write):
    write("a.csv", "en,es\nflu,gripe\n,\nflu, gripe\nAIDS,SIDA\n")
    assert read_terms("a.csv", "en", "es") == {"flu": "gripe", "AIDS": "SIDA"}
    with pytest.raises(CorpusError, match="save the glossary as UTF-8"):
        read_terms(write("wide.txt", "flu\tgripe".encode("utf-16")), "en", "es")
    with pytest.raises(CorpusError, match="'flu' has no es side"):
        read_terms(write("b.tsv", "flu\t\n"), "en", "es")
    with pytest.raises(CorpusError, match=r"'flu' \('gripe', 'gripa'\)"):
        read_terms(write("c.tsv", "flu\tgripe\nflu\tgripa\n"), "en", "es")


def test_import_is_light():
    heavy = "{'babel', 'keras', 'numpy', 'requests', 'tensorflow'}"
    check = f"import sys, nmt_model; assert not {heavy} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)


def test_a_tmx_placeholder_between_words_keeps_them_apart(tmp_path):
    path = tmp_path / "break.tmx"
    path.write_text(
        '<tmx><body><tu><tuv xml:lang="en"><seg>Go<ph>&lt;br/&gt;</ph>home</seg></tuv>'
        '<tuv xml:lang="es"><seg>Vete<ph>x</ph>.</seg></tuv></tu></body></tmx>'
    )
    assert list(read_pairs(path)) == [("Go home", "Vete.")]

import json
import subprocess
import sys

import pytest

from nmt_model.__main__ import main
from nmt_model.storage.model_files import BUILT_IN
from nmt_serving import Translator
from support.scripted import scripted

pytestmark = pytest.mark.slow  # they need the built-in bundle


@pytest.fixture
def run(capsys, monkeypatch, translator, tmp_path):
    """The command in this process, on a translator that is already loaded."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(translator, "close", lambda: None)
    load = Translator.load

    def load_once(model=None, **choices):
        is_default = model in (None, BUILT_IN) and not any(choices.values())
        return translator if is_default else load(model, **choices)

    monkeypatch.setattr(Translator, "load", load_once)

    def call(*arguments):
        capsys.readouterr()
        return main(list(arguments)), *capsys.readouterr()

    return call


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "nmt_model", "--help"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert "translate" in result.stdout
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert not imported & {"tensorflow", "babel", "polib", "pyromark", "tqdm", "yaml"}


def test_a_typed_line_is_answered_at_once_and_nothing_else_is_printed(bundle):
    command = [sys.executable, "-m", "nmt_model", "translate"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, **pipes, encoding="utf-8") as process:
        print("I want to go to the library.", file=process.stdin, flush=True)
        assert process.stdout.readline() == "Quiero ir a la biblioteca.\n"
        assert process.communicate("\n") == ("\n", "")
    assert process.returncode == 0


def test_a_refused_line_is_reported_and_the_others_are_kept(run, tmp_path):
    lines = [b"\xef\xbb\xbfThank you.", b"caf\xe9", b"", b"x" * 600_000, b"12\r34", b"Thank you."]
    (tmp_path / "in.txt").write_bytes(b"\r\n".join(lines))
    status, output, errors = run("translate", "-i", "in.txt")
    assert output == "\ufeffGracias.\r\n\r\n\r\n\r\n12\r34\r\nGracias.\n"
    assert status == 1
    assert errors.splitlines() == [
        "nmt: line 2 was refused: it is not valid UTF-8",
        "nmt: line 4 was refused: it is over 100,000 bytes",
    ]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("Thank you.\nCafé.\n".encode("cp1252"), "in.txt, line 2: not utf-8 text"),
        ("Thank you.\n".encode("utf-16-le"), "UTF-16"),
        (b"Thank you.\n" + b"x" * 600_000, "line 2 was refused"),
    ],
    ids=["cp1252", "utf-16", "long"],
)
def test_a_run_that_fails_leaves_the_output_file_as_it_was(run, tmp_path, content, expected):
    (tmp_path / "in.txt").write_bytes(content)
    (tmp_path / "out.txt").write_text("before")
    status, _, errors = run("translate", "-i", "in.txt", "-o", "out.txt")
    assert (status, errors.count("\n"), (tmp_path / "out.txt").read_text()) == (1, 1, "before")
    assert expected in errors


def test_standard_input_is_not_overwritten(run, tmp_path, monkeypatch):
    (tmp_path / "a.txt").write_text("Thank you.")
    with (tmp_path / "a.txt").open() as stream:
        monkeypatch.setattr(sys, "stdin", stream)
        assert "also the input" in run("translate", "-o", "a.txt")[2]
    assert (tmp_path / "a.txt").read_text() == "Thank you."


def test_a_file_is_translated_by_its_name_and_in_its_encoding(run, tmp_path):
    (tmp_path / "a.csv").write_bytes("name;text\r\nJosé;Thank you.\r\n".encode("cp1252"))
    options = ["-i", "a.csv", "-o", "b.csv", "--columns", "text", "--encoding", "cp1252"]
    assert run("translate", *options) == (0, "", "")
    assert (tmp_path / "b.csv").read_bytes() == "name;text\r\nJosé;Gracias.\r\n".encode("cp1252")


@pytest.mark.parametrize("verb", [["translate", "Hi"], ["evaluate", "test.tsv"]])
def test_the_choice_of_model_reaches_the_translator(run, tmp_path, monkeypatch, verb):
    (tmp_path / "test.tsv").write_text("Hi\tHI\n")
    calls = []
    monkeypatch.setattr(
        Translator, "load", lambda model, **choices: calls.append(choices) or scripted(str.upper)
    )
    choices = {"source": "en", "target": "de", "precision": "int8"}
    choices |= {"glossary": "terms.tsv", "formality": "formal"}
    assert run(*verb, *(f"--{name}={value}" for name, value in choices.items()))[0] == 0
    assert calls == [choices]


def test_a_server_of_another_language_is_refused(run, monkeypatch):
    monkeypatch.setattr(Translator, "connect", lambda *_, **__: scripted(str.upper))
    arguments = ["translate", "Hi", "--server", "http://127.0.0.1:1", "--target"]
    assert run(*arguments, "es-MX") == (0, "HI\n", "")
    assert "the server translates en to es" in run(*arguments, "de")[2]


def test_a_lower_cased_model_is_scored_without_case(run, tmp_path, monkeypatch):
    (tmp_path / "test.tsv").write_text("The Dog Is Here Now\tThe Dog Is Here Now\n")
    translator = scripted(str.lower)
    translator.manifest["lowercase"] = True
    monkeypatch.setattr(Translator, "load", lambda *_, **__: translator)
    report = json.loads(run("evaluate", "test.tsv", "--json")[1])
    assert report["bleu"] == report["chrf"] == 100


@pytest.mark.parametrize(
    "block",
    [
        "```python\nthe dog = good night\n\n# The cat is here.\n```",
        "~~~\nGood night.\n~~~",
        "<pre>\nGood night. <b>Hello</b>\n</pre>",
        "<SCRIPT>let the dog;\nlet the cat;</SCRIPT>",
        "<!-- The dog\nis here. -->",
    ],
)
def test_code_over_several_lines_of_a_file_is_kept(run, tmp_path, block):
    (tmp_path / "in.txt").write_text(f"Thank you.\n{block}\nThank you.\n```\nThank you.\n")
    expected = f"Gracias.\n{block}\nGracias.\n```\nGracias.\n"
    assert run("translate", "-i", "in.txt") == (0, expected, "")
    rows = map(json.loads, run("translate", "-i", "in.txt", "--json")[1].splitlines())
    assert [row["text"] for row in rows] == expected.splitlines()


def test_search_options_and_json(run):
    greedy, narrow = (
        json.loads(run("translate", "Thank you.", "--json", *options)[1])
        for options in (["--greedy"], ["--beam-width", "1"])
    )
    assert greedy == {
        "text": "Gracias.",
        "score": pytest.approx(narrow["score"], abs=1e-3),
        "status": "ok",
    }


def test_evaluate_reports(run, tmp_path):
    pairs = ["I want to go to the library.\tQuiero ir a la biblioteca."] * 9 + [
        "Thank you.\tAdiós."
    ]
    (tmp_path / "test.tsv").write_text("\n".join(pairs), encoding="utf-8")
    options = ["evaluate", "test.tsv", "--by-length", "--worst", "1", "--compare", "built-in"]
    report = json.loads(run(*options, "--json")[1])
    assert 90 < report["bleu"] == report["comparison"]["bleu"] < 100
    assert report["comparison"]["chrf_p_value"] == 1
    assert [(band["words"], band["sentences"]) for band in report["by_length"]] == [
        ("0-5", 1),
        ("6-10", 9),
    ]
    assert [row["source"] for row in report["worst"]] == ["Thank you."]
    assert f"chrF {report['chrf']:.2f}  {report['chrf_signature']}" in run(*options)[1]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("prepare missing.tsv -o out", ["missing.tsv"]),
        ("train empty.tsv -o out", ["empty.tsv"]),
        ("train broken.tsv -o out", ["broken.tsv", "line 2"]),
        ("train good.tsv -o out --config typo.toml", ["typo.toml", "'widht'"]),
        ("train good.tsv -o out --config range.toml", ["range.toml", "dropout"]),
        ("train good.tsv -o out --minutes 0", ["minutes"]),
        ("train good.tsv -o out --teacher used", ["used", "not a model"]),
        ("train good.tsv -o out --teacher built-in --target fr", ["en to es"]),
        ("train good.tsv -o used", ["used", "already in use"]),
        ("prepare good.tsv -o used", ["used", "already in use"]),
        ("train used -o out", ["used", "not prepared data"]),
        ("export used -o out", ["used", "not a model"]),
        ("translate -m used Hi", ["used", "not a model"]),
        ("translate -i missing.txt -o good.tsv", ["missing.txt"]),
        ("translate -i good.tsv -o good.tsv", ["good.tsv", "also the input"]),
        ("translate -i typo.toml -o out", ["typo.toml", "--format lines"]),
        ("translate -i good.tsv -o out", ["good.tsv", "--columns"]),
        ("translate -i good.tsv --columns 1 --json", ["--json", "plain text"]),
        ("translate -i used/notes.txt -o out.docx", ["out.docx", "not converted"]),
        ("translate --format html Hi", ["--format", "--input"]),
        ("translate --server http://127.0.0.1:1 --glossary good.tsv Hi", ["--glossary", "export"]),
        ("evaluate good.tsv --server http://127.0.0.1:1 --precision int8", ["--precision"]),
        ("translate --beam-width 99 Hi", ["beam_width", "1 to 32"]),
    ],
)
def test_a_mistake_gets_one_line_and_changes_nothing(run, tmp_path, arguments, words):
    files = {
        "empty.tsv": "",
        "good.tsv": "Go.\tVete.\n",
        "broken.tsv": "Go.\tVete.\nno tab here\nRun.\tCorre.\n",
        "typo.toml": "[model]\nwidht = 8\n",
        "range.toml": "[model]\ndropout = 2\n",
        "used/notes.txt": "mine",
    }
    (tmp_path / "used").mkdir()
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    status, output, errors = run(*arguments.split())
    assert (status, output, errors.count("\n")) == (1, "", 1)
    assert all(word in errors for word in words), errors
    left = {str(p.relative_to(tmp_path)): p.read_text() for p in tmp_path.rglob("*") if p.is_file()}
    assert left == files

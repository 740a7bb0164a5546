import io
import json
import subprocess
import sys

import pytest

from nmt_model.__main__ import main
from nmt_model.errors import CorpusError
from nmt_serving.lines import line_batches, with_code_blocks


@pytest.fixture
def run(capsys, monkeypatch, translator, tmp_path):
    """The command in this process, on a translator that is already loaded."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("nmt_export.session.BundleSession", lambda _: translator._backend)
    monkeypatch.setattr(translator._backend, "close", lambda: None)

    def call(*arguments):
        capsys.readouterr()
        return main(list(arguments)), *capsys.readouterr()

    return call


def test_help_does_not_import_tensorflow():
    command = [sys.executable, "-X", "importtime", "-m", "nmt_model", "--help"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert "translate" in result.stdout
    assert "tensorflow" not in result.stderr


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
    status, _, errors = run("translate", "-i", "in.txt", "-o", "out.txt")
    assert (tmp_path / "out.txt").read_bytes() == b"Gracias.\n\n\n\n12\r34\nGracias.\n"
    assert status == 1
    assert errors.splitlines() == [
        "nmt: line 2 was refused: it is not valid UTF-8",
        "nmt: line 4 was refused: it is over 100,000 bytes",
    ]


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
    (tmp_path / "in.md").write_text(f"Thank you.\n{block}\nThank you.\n```\nThank you.\n")
    expected = f"Gracias.\n{block}\nGracias.\n```\nGracias.\n"
    assert run("translate", "-i", "in.md") == (0, expected, "")
    rows = map(json.loads, run("translate", "-i", "in.md", "--json")[1].splitlines())
    assert [row["text"] for row in rows] == expected.splitlines()


def test_only_whole_code_blocks_are_joined():
    lines = [b"Use `<pre>` or ```x``` here.", b"<code>a</code>", b"```", b"\xff", b"```", b"```"]
    assert list(with_code_blocks([lines, [b"a", b"```", b"b"]])) == [
        lines[:5],
        [b"```\na\n```", b"b"],
    ]


def test_utf16_is_named_as_the_cause():
    with pytest.raises(CorpusError, match="UTF-16"):
        list(line_batches(io.BytesIO("Hello\n".encode("utf-16")), "in.txt"))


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
        ("train good.tsv -o out --teacher built-in --target fr", ["teacher", "en to es"]),
        ("train good.tsv -o used", ["used", "already in use"]),
        ("prepare good.tsv -o used", ["used", "already in use"]),
        ("train used -o out", ["used", "not prepared data"]),
        ("export used -o out", ["used", "not a model"]),
        ("translate -m used Hi", ["used", "not a model"]),
        ("translate -i missing.txt -o good.tsv", ["missing.txt"]),
        ("translate -i good.tsv -o good.tsv", ["good.tsv", "also the input"]),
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

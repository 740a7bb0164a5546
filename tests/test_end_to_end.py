"""From a made-up corpus to a bundle that works with none of our code."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from nmt_model.model import Model
from nmt_serving import Translator
from support.toy_language import make_pairs, write_corpus

pytestmark = pytest.mark.slow

PLAIN_TENSORFLOW = """
import json, sys
import tensorflow as tf
import tensorflow_text

bundle, texts = sys.argv[1], sys.argv[2:]
loaded = tf.saved_model.load(bundle)
results = [loaded.signatures[name](text=tf.constant(texts))["translation"].numpy()
           for name in ("greedy", "beam")]
with tf.compat.v1.Session(graph=tf.Graph()) as session:
    graph = tf.compat.v1.saved_model.load(session, ["serve"], bundle)
    signature = graph.signature_def["serving_default"]
    feeds = {signature.inputs["text"].name: texts}
    results.append(session.run(signature.outputs["translation"].name, feeds))
assert not [name for name in sys.modules if name.startswith("nmt_")]
print(json.dumps([[text.decode() for text in result] for result in results]))
"""
UNSEEN = [
    ("The shy wolf helps goat 31415.", "Lo awuñ timi juva méhé 31415."),
    ("Cat 271 calls the old king.", "Miku 271 voka lo raja veku."),
]


@pytest.fixture(scope="module")
def model(nmt, toy_corpus, tmp_path_factory):
    """From the made-up language into English, to show that nothing assumes a direction."""
    folder = tmp_path_factory.mktemp("trained")
    (folder / "quick.toml").write_text("[train]\nevaluations = 2\n")
    options = ["--columns", "2,1", "--source", "xx", "--target", "en", "--preset", "tiny"]
    options += ["--config", folder / "quick.toml", "--steps", 400]
    result = nmt("train", toy_corpus, "-o", folder / "model", *options)
    assert result.returncode == 0, result.stderr
    assert "toy: kept" in result.stderr
    return folder / "model"


@pytest.fixture(scope="module")
def moved_bundle(nmt, model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("exported")
    copy = shutil.copytree(model, folder / "model")
    result = nmt("export", copy, "-o", folder / "base")
    assert (result.stdout, result.stderr) == (f"{folder / 'base' / '1'}\n", "")
    shutil.rmtree(copy)
    return (folder / "base" / "1").rename(folder / "elsewhere")


def test_it_learns_the_language(nmt, model, moved_bundle):
    report = json.loads(nmt("evaluate", model / "test.tsv", "-m", moved_bundle, "--json").stdout)
    assert report["bleu"] > 95
    assert report["bleu_signature"].startswith("nrefs:1|case:mixed")


def test_the_bundle_stands_alone(moved_bundle):
    english, sources = zip(*UNSEEN, strict=True)
    command = [sys.executable, "-c", PLAIN_TENSORFLOW, moved_bundle, *sources]
    result = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert json.loads(result.stdout or "null") == [list(english)] * 3, result.stderr
    assert "DFA out of memory" not in result.stderr


def test_fine_tuning_learns_a_new_word_and_keeps_the_rest(nmt, model, tmp_path):
    corpus = write_corpus(tmp_path / "new.tsv", 1500, seed=5)
    corpus.write_text(corpus.read_text("utf-8").replace("frog", "child"), "utf-8")
    (tmp_path / "quick.toml").write_text("[train]\nevaluations = 1\nlearning_rate = 3e-3\n")
    options = ["--columns", "2,1", "--config", tmp_path / "quick.toml"]
    result = nmt(
        "train", corpus, "-o", tmp_path / "tuned", "--from", model, *options, "--steps", 80
    )
    assert result.returncode == 0, result.stderr
    assert (
        Model.load(tmp_path / "tuned").languages.vocabulary
        == Model.load(model).languages.vocabulary
    )
    last = json.loads((tmp_path / "tuned" / "metrics.jsonl").read_text().splitlines()[-1])
    assert last["bleu"] > 95


def test_a_student_learns_from_its_teacher_what_the_corpus_gets_wrong(nmt, model, tmp_path):
    corpus = write_corpus(tmp_path / "wrong.tsv", 3000, seed=6)
    corpus.write_text(corpus.read_text("utf-8").replace("the frog", "the child"), "utf-8")
    (tmp_path / "quick.toml").write_text("[train]\nevaluations = 1\nconsistency = 0.5\n")
    options = ["--columns", "2,1", "--preset", "tiny", "--config", tmp_path / "quick.toml"]
    student = tmp_path / "student"
    result = nmt("train", corpus, "-o", student, "--teacher", model, *options, "--steps", 300)
    assert result.returncode == 0, result.stderr
    assert (
        nmt("translate", "-m", student, "Lo raja vida lo kwak.").stdout
        == "The king sees the frog.\n"
    )


def test_the_python_example_in_the_docs(tmp_path, monkeypatch):
    page = (Path(__file__).parents[1] / "docs" / "python.md").read_text("utf-8")
    example = re.findall(
        r"```python\n(.*?)```", page.partition("## The Keras model")[2], re.DOTALL
    )[0]
    monkeypatch.chdir(tmp_path)
    write_corpus(tmp_path / "pairs.tsv", 600)
    names = {}
    exec(example, names)
    losses = names["history"].history["loss"]
    assert losses[-1] < losses[0]
    assert Translator.load("bundles").greedy([make_pairs(1)[0][0]])[0].text

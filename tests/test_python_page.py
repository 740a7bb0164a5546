"""The recipes in docs/python.md, run as they are printed."""

import re
from pathlib import Path

import pytest

from support.toy_language import write_corpus

pytestmark = pytest.mark.slow
PAGE = (Path(__file__).parents[1] / "docs" / "python.md").read_text("utf-8")


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs the first example under each heading, and gives the names that they leave."""
    monkeypatch.chdir(tmp_path)

    def run_examples(*headings, **names):
        for heading in headings:
            section = PAGE.partition(f"# {heading}\n")[2]
            exec(re.search(r"```python\n(.*?)```", section, re.DOTALL)[1], names)
        return names

    return run_examples


def test_aligned_words(run, translator):
    words = run("Aligned words", translator=translator)["words"]
    assert words["rojo"] == "red"


def test_a_file(run, translator):
    Path("guide.md").write_text("# Thank you\n")
    Path("products.csv").write_text("id,name,description\nDog,Thank you,Thank you.\n")
    run("A file", translator=translator)
    assert Path("guia.md").read_text() == "# Gracias\n"
    assert Path("productos.csv").read_text() == "id,name,description\nDog,Gracias,Gracias.\n"


def test_a_pandas_column(run, translator):
    column = run("A pandas column", translator=translator)["table"]["es"]
    assert column.fillna("-").tolist() == ["Buenas noches.", "-", "Gracias.", "Buenas noches."]


def test_a_tf_data_pipeline(run, bundle):
    Path("bundles").mkdir()
    Path("bundles/1").symlink_to(bundle)
    Path("english.txt").write_text("Thank you.\nGood night.\n" * 150)
    names = run("Without this package", "A `tf.data` pipeline")
    assert names["spanish"] == ["Gracias.", "Buenas noches."] * 150


def test_generating_and_reusing_layers(run):
    names = run("Translating without an export", "Reusing layers")
    assert names["greetings"] == ["Gracias."]
    assert len(names["classifier"].trainable_weights) == 2
    losses = names["fitted"].history["loss"]
    assert losses[-1] < losses[0]


def test_training_with_callbacks(run, tmp_path):
    write_corpus(tmp_path / "pairs.tsv", 600)
    run("Training with callbacks")
    header, *rows = Path("scores.csv").read_text().splitlines()
    assert "loss" in header
    assert rows

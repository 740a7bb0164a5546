"""`nmt train` in a Python that has JAX and no TensorFlow."""

import json
import os
import subprocess

import pytest

from nmt_model.config import PRESETS
from nmt_model.data.preparation import prepare
from nmt_model.data.sources import Sources
from nmt_model.model import Model
from support import tools
from support.toy_language import write_corpus

pytestmark = pytest.mark.slow

CONFIG = """
[model]
encoder_layers = 1
max_length = 32
dropout = 0.05
[train]
steps = 300
evaluations = 1
"""


def nmt_on_jax(*arguments):
    environment = {name: value for name, value in os.environ.items() if name != "KERAS_BACKEND"}
    command = [tools.jax_python(), "-m", "nmt_model", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, env=environment, timeout=600)


def test_a_model_that_jax_trains_translates_on_tensorflow(tmp_path):
    (tmp_path / "quick.toml").write_text(CONFIG)
    settings = PRESETS["tiny"].override_from(tmp_path / "quick.toml")
    data = prepare(Sources([write_corpus(tmp_path / "toy.tsv", 3000)]), tmp_path / "data", settings)
    options = ["-o", tmp_path / "model", "--preset", "tiny", "--config", tmp_path / "quick.toml"]
    result = nmt_on_jax("train", data.folder, *options)
    assert result.returncode == 0, result.stderr
    assert json.loads((tmp_path / "model" / "metrics.jsonl").read_text())["bleu"] > 90
    translations = Model.load(tmp_path / "model").generate(["The dog sees the old cat."], "greedy")
    assert translations == ["Lo bolo vida lo miku veku."]


def test_a_raw_corpus_is_refused_with_the_step_to_take(tmp_path):
    result = nmt_on_jax("train", write_corpus(tmp_path / "toy.tsv", 50), "-o", tmp_path / "model")
    assert result.returncode == 1
    assert result.stderr == "nmt: on JAX, give the folder that nmt prepare writes with TensorFlow\n"

"""The recipe for machines with JAX alone gives a model like any other."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from nmt_model.tokenization.vocabulary import BOS, EOS
from support import tools
from support.untrained import untrained_model

ROOT = Path(__file__).parents[2]
RECIPE = ROOT / "recipes" / "on_jax"
CONFIG = """
[model]
width = 64
feed_forward = 128
heads = 2
encoder_layers = 1
decoder_layers = 1
max_length = 32
[data]
vocabulary_size = 600
dev_size = 100
[train]
steps = 400
batch_tokens = 512
learning_rate = 1e-2
warmup_steps = 30
evaluations = 2
"""
SENTENCE = st.lists(st.integers(EOS + 1, 99), max_size=20).map(lambda ids: (*ids, EOS))


@pytest.fixture(scope="module")
def rows():
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(RECIPE)
        import rows

        return rows


def sentences(row):
    return [tuple(ids) for ids in np.split(row, np.flatnonzero(row == EOS) + 1)[:-1]]


def test_rows_hold_each_pair_that_fits_once(rows):
    @given(st.lists(st.tuples(SENTENCE, SENTENCE), min_size=1, max_size=40))
    def check(pairs):
        grid = rows.fill_rows([np.concatenate(side) for side in zip(*pairs, strict=True)], 16)
        found = [pair for row in grid for pair in zip(*map(sentences, row), strict=True)]
        assert sorted(found) == sorted(pair for pair in pairs if max(map(len, pair)) <= 16)

    check()


def test_sentences_that_share_a_row_do_not_see_each_other(rows):
    network = untrained_model().network
    source, labels = [[30, 31, EOS, 32, 33, 34, EOS, 0]], [[40, EOS, 41, 42, EOS, 0, 0, 0]]
    shared = network.row_logits(*rows.layouts(np.array(source), np.array(labels)), lambda x: x)
    alone = network((np.array([[32, 33, 34, EOS]]), np.array([[BOS, 41, 42]])))
    assert_allclose(shared[2:5], alone[0], atol=1e-4)


def test_a_model_trained_on_jax_translates_in_tensorflow(nmt, toy_corpus, tmp_path):
    def script(python, name, *arguments, **environment):
        environment = os.environ | {"PYTHONPATH": str(ROOT), **environment}
        command = [python, RECIPE / name, *arguments]
        subprocess.run(command, cwd=tmp_path, env=environment, check=True, timeout=300)

    jax, config = tools.jax_python(), tmp_path / "toy.toml"
    config.write_text(CONFIG)
    assert nmt("prepare", toy_corpus, "-o", tmp_path / "data", "--config", config).returncode == 0
    script(sys.executable, "pack.py", "data", "arrays")
    for run in (["teacher"], ["student", "--teacher", "teacher"]):
        script(jax, "train.py", "arrays", *run, "--config", config, KERAS_BACKEND="jax")
    script(sys.executable, "finish.py", "data", "student", "model")

    last = json.loads((tmp_path / "model" / "metrics.jsonl").read_text().splitlines()[-1])
    assert last["bleu"] > 90
    result = nmt("translate", "-m", tmp_path / "model", "The king sees the red frog.")
    assert result.stdout == "Lo raja vida lo kwak rufi.\n"

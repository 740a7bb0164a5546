"""Imported models give the ids, logits and translations that transformers gives."""

import os
import subprocess
import unicodedata
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf

import nmt_model
from nmt_model.importers.conversion import convert, direction_of, family_of
from nmt_model.importers.locate import open_checkpoint
from nmt_model.importers.weight_files import read_arrays
from nmt_model.tokenization.vocabulary import BOS, EOS, FIRST_SLOT, FIRST_TEXT, UNK
from support import tools
from support.checkpoints import write_marian
from support.toy_language import make_pairs

pytestmark = pytest.mark.slow

T5_MODELS = ["google-t5/t5-small", "google/flan-t5-small"]
TEXTS = [
    "The red cat sees the old king.",
    "  Spaces,   tabs\tand\u00a0others  ",
    "QUIZ: doesn't it (really) cost 12,345.67?",
    "ﬁne Ｆｕｌｌ-width！ and so on…",
    "Привет, мир!",
    "我们的牺牲，我们的猫。",
    "龘 and 辘辘",
    unicodedata.normalize("NFD", "café 한국어"),
    "Lo awuñ méhé voka lo kwak.",
    "Die Straße ist schön, n'est-ce pas ? Mulțumesc – 5 €.",
    "a",
]
PAIRS = [
    ("The red cat sees the old king.", "Lo miku rufi vida lo raja veku."),
    ("Yes!", "Lo kwak ama lo hopa, lo tiri, lo glup."),
    ("The fish finds the sad bird, " * 22, "Lo glup trova lo tiri buhu, " * 14),
]
TC_BIG = {"activation_function": "relu", "end_id": 57, "max_position_embeddings": 1024}
# Each variant's settings, and how its weights are stored.
MARIAN_VARIANTS = {
    "base": ({}, {}),
    "tc-big": (TC_BIG | {"decoder_layers": 3}, {"dtype": "float16"}),
    "several targets": ({"tags": ["fra", "spa"], "languages": ["en", "roa"]}, {"form": "shards"}),
    "transformers defaults": (
        {"activation_function": "gelu", "scale_embedding": False},
        {"dtype": "bfloat16"},
    ),
}


def imported(name, target=None):
    checkpoint = open_checkpoint(str(name))
    model = convert(checkpoint, direction_of(checkpoint, None, target))
    return model, family_of(checkpoint).vocabulary()[1]


def ids_of(tokenizer, texts, is_target=False):
    ids, lengths = tokenizer.tokenize(tf.constant(texts), is_target)
    return [run.tolist() for run in np.split(ids.numpy(), np.cumsum(lengths)[:-1])]


def padded(runs):
    return tf.ragged.constant(runs).to_tensor()


def assert_same_ids(oracle, name, texts=TEXTS):
    vocabulary, rows = family_of(open_checkpoint(str(name))).vocabulary()
    tokenizers = [vocabulary.tokenizer(portable) for portable in (False, True)]
    for is_target, expected in enumerate(oracle("tokenize", name, texts)):
        # Where transformers loses text to <unk>, we differ on purpose.
        known = [index for index, ids in enumerate(expected) if rows[UNK] not in ids]
        assert len(known) > len(texts) / 2
        for tokenizer in tokenizers:
            found = ids_of(tokenizer, [texts[index] for index in known], is_target)
            assert [rows[[*ids, EOS]].tolist() for ids in found] == [expected[i] for i in known]


def assert_same_logits(oracle, name, target, folder, pairs=PAIRS):
    model, rows = imported(name, target)
    sources, targets = map(list, zip(*pairs, strict=True))
    prefix, tokenizer = model.languages.prefixes.always, model.languages.vocabulary.tokenizer()
    oracle("logits", name, [f"{prefix} {text}" for text in sources], targets, folder / "out.npy")
    sources = [[*tokenizer.prefix_ids(prefix), *ids, EOS] for ids in ids_of(tokenizer, sources)]
    targets = padded([[BOS, *ids] for ids in ids_of(tokenizer, targets, is_target=True)])
    found = model.network((padded(sources), targets)).numpy()
    difference = (found - np.load(folder / "out.npy")[:, :, rows])[targets.numpy() > 0]
    assert np.abs(difference).max() < 1e-3
    assert found.std() > 0.05


def test_marian_ids(oracle, tmp_path):
    texts = TEXTS + [text for pair in make_pairs(30, seed=1) for text in pair]
    assert_same_ids(oracle, write_marian(tmp_path, dropped=["牺"], end_id=57), texts)


@pytest.mark.parametrize("variant", MARIAN_VARIANTS)
def test_marian_logits(oracle, tmp_path, variant):
    settings, storage = MARIAN_VARIANTS[variant]
    folder = write_marian(tmp_path, **settings)
    oracle("randomize", folder, **storage)
    assert_same_logits(oracle, folder, "es" if "tags" in settings else None, tmp_path)


@pytest.mark.parametrize("name", T5_MODELS)
def test_t5_ids_and_logits(oracle, tmp_path, name):
    assert_same_ids(oracle, name)
    assert_same_logits(oracle, name, "de", tmp_path)


def test_a_model_trained_by_transformers_translates_the_same(oracle, tmp_path):
    folder = write_marian(tmp_path, dropped=[], d_model=64)
    pairs = [pair for pair in make_pairs(6000) if not any(map(str.isdigit, pair[0]))]
    oracle("train", folder, pairs[40:], steps=400)
    sources, targets = map(list, zip(*pairs[:40], strict=True))
    expected = oracle("greedy", folder, sources)
    assert np.mean(np.array(expected) == targets) > 0.5, "it must have learned the language"
    assert imported(folder)[0].generate(sources, "greedy") == expected


def test_a_slot_starts_as_a_copy_of_its_stand_in(marian):
    model, _ = imported(marian)
    words = [ids[0] for ids in model.languages.vocabulary.stand_ins]
    weights = model.network.named_weights()
    for name in ("embedding/tokens/embeddings", "embedding/bias"):
        np.testing.assert_array_equal(weights[name][FIRST_SLOT:FIRST_TEXT], weights[name][words])


def read_with_pytorch(folder):
    """Our reader, in the Python that has PyTorch. It saves the arrays beside the checkpoint."""
    program = (
        "import sys, pathlib, numpy\n"
        "from nmt_model.importers import checkpoint, weight_files\n"
        "folder = pathlib.Path(sys.argv[1])\n"
        "numpy.savez(folder / 'read', **weight_files.read_arrays(checkpoint.Checkpoint(folder)))"
    )
    environment = os.environ | {"PYTHONPATH": str(Path(nmt_model.__file__).parents[1])}
    command = [tools.oracle_python(), "-c", program, folder]
    return subprocess.run(command, env=environment, capture_output=True, text=True)


def test_a_pytorch_file_gives_the_same_weights(oracle, tmp_path):
    folder = write_marian(tmp_path)
    oracle("randomize", folder, form="bin")
    result = read_with_pytorch(folder)
    assert result.returncode == 0, result.stderr
    oracle("randomize", folder)
    found = np.load(folder / "read.npz")
    for name, array in read_arrays(open_checkpoint(str(folder))).items():
        np.testing.assert_array_equal(found[name], array)


def test_code_in_a_pytorch_file_never_runs(oracle, tmp_path):
    oracle("add_code", write_marian(tmp_path) / "pytorch_model.bin", tmp_path / "marker")
    assert "something other than tensors" in read_with_pytorch(tmp_path).stderr
    assert not (tmp_path / "marker").exists()

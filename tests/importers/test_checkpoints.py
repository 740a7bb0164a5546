"""Reading a checkpoint's files, and the one line that each fault in them gives."""

import json
from importlib.util import find_spec

import h5py
import numpy as np
import pytest
from safetensors.numpy import save_file

from nmt_model.errors import ModelError
from nmt_model.importers.checkpoint import Checkpoint
from nmt_model.importers.locate import locate
from nmt_model.importers.weight_files import read_arrays
from nmt_model.model import Model
from nmt_model.storage.folders import cache_folder
from support.checkpoints import random_weights

POINTER = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 12345\n"
FILES = ["config.json", "vocab.json", "source.spm", "target.spm", "model.safetensors"]


def refusal(folder):
    before = set(cache_folder().glob("imported/*/*"))
    with pytest.raises(ModelError) as caught:
        locate(folder)
    assert set(cache_folder().glob("imported/*/*")) == before
    assert "\n" not in str(caught.value) and folder.name in str(caught.value)
    return str(caught.value)


def change(path, **changes):
    content = json.loads(path.read_text()) | changes
    path.write_text(json.dumps({key: v for key, v in content.items() if v is not None}))


def write_keras(folder):
    """With the paths that transformers 4 gives a TFMarianMTModel's weights."""
    with h5py.File(folder / "tf_model.h5", "w") as file:
        for name, array in random_weights(folder).items():
            if name == "final_logits_bias":
                file["final_logits_bias/final_logits_bias:0"] = array
            elif name == "model.shared.weight":
                file["model/model.shared/model.shared/embeddings:0"] = array
            else:
                layer, kind = name.replace(".", "/").replace("layers/", "layers.").rsplit("/", 1)
                names = {"weight": "gamma", "bias": "beta"} if "norm" in layer else {}
                kind = names.get(kind, "kernel" if kind == "weight" else kind)
                file[f"model/tf_marian_mt_model/{layer}/{kind}:0"] = array.T


def test_keras_weights_are_read_like_safetensors(marian):
    expected = read_arrays(Checkpoint(marian))
    write_keras(marian)
    (marian / "model.safetensors").write_text(POINTER)  # a clone may have pulled only one format
    np.testing.assert_equal(read_arrays(Checkpoint(marian)), expected)


def test_a_truncated_keras_file(marian):
    write_keras(marian)
    (marian / "model.safetensors").unlink()
    (marian / "tf_model.h5").write_bytes((marian / "tf_model.h5").read_bytes()[:-5000])
    assert "tf_model.h5 is cut short" in refusal(marian)


@pytest.mark.parametrize("file", FILES)
def test_a_missing_file(marian, file):
    (marian / file).unlink()
    message = refusal(marian)
    assert "has no" in message and file in message


@pytest.mark.parametrize("share", [0, 0.01, 0.5, 0.99])
@pytest.mark.parametrize("file", FILES)
def test_a_truncated_file(marian, file, share):
    content = (marian / file).read_bytes()
    (marian / file).write_bytes(content[: int(len(content) * share)])
    assert f"{file} is cut short or damaged" in refusal(marian)


@pytest.mark.parametrize("file", ["source.spm", "model.safetensors"])
def test_a_git_lfs_pointer(marian, file):
    (marian / file).write_text(POINTER)
    assert f"{file} is a Git LFS pointer" in refusal(marian)


@pytest.mark.skipif(find_spec("torch") is not None, reason="PyTorch is installed")
def test_pytorch_weights_name_the_extra(marian):
    (marian / "model.safetensors").rename(marian / "pytorch_model.bin")
    assert "pip install 'nmt-model[torch]'" in refusal(marian)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"model_type": "m2m_100"}, "has the architecture 'm2m_100'; only Marian and T5"),
        ({"model_type": None}, "names no model_type"),
        ({"activation_function": "mish"}, "the activation 'mish'"),
        ({"d_model": None}, "lack 'd_model'"),
        ({"d_model": "wide"}, "width must be int"),
        ({"d_model": 2**20}, "config.json implies (1048576, 64)"),
        ({"encoder_layers": 3}, "the weights lack encoder.layers.2"),
        ({"encoder_layers": 1}, "no place for the weight encoder.layers.1"),
        ({"decoder_ffn_dim": 8}, "encoder_ffn_dim unlike decoder_ffn_dim"),
        ({"pad_token_id": 9999}, "ids up to 9999"),
    ],
)
def test_a_configuration_that_does_not_fit(marian, changes, cause):
    change(marian / "config.json", **changes)
    assert cause in refusal(marian)


def test_separate_vocabularies(marian):
    change(marian / "tokenizer_config.json", separate_vocabs=True)
    assert "a separate vocabulary for each side" in refusal(marian)


@pytest.mark.parametrize(
    ("array", "cause"),
    [(np.full(64, np.nan, "float32"), "not finite"), (np.zeros(64, "int8"), "is quantized")],
)
def test_unusable_weights(marian, array, cause):
    weights = random_weights(marian) | {"model.encoder.layers.0.fc1.bias": array}
    save_file(weights, marian / "model.safetensors")
    assert cause in refusal(marian)


def test_files_as_an_editor_saves_them(marian):
    for name in ("config.json", "tokenizer_config.json", "README.md"):
        text = (marian / name).read_text()
        (marian / name).write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert Model.load(marian).origin == {
        "name": "opus-mt-en-eo",
        "revision": None,
        "license": "cc-by-4.0",
    }


def test_a_card_that_does_not_parse_only_costs_the_licence(marian):
    (marian / "README.md").write_text("---\nlicense: [\n---\n")
    assert Checkpoint(marian).origin()["license"] is None


def test_a_folder_in_the_hubs_cache_keeps_its_name_and_revision(tmp_path):
    origin = Checkpoint(tmp_path / "models--an-owner--a-model" / "snapshots" / ("0" * 40)).origin()
    assert (origin["name"], origin["revision"]) == ("an-owner/a-model", "0" * 40)

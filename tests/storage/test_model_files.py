import json
import shutil

import numpy as np
import pytest
from numpy.testing import assert_allclose

from nmt_model.errors import ModelError
from nmt_model.model import Model
from nmt_model.storage import model_files
from nmt_model.storage.folders import replacing
from support.untrained import SOURCE, TARGET, untrained_model


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    model, folder = untrained_model(), tmp_path_factory.mktemp("saved") / "model"
    shortlist = np.full((model.network.vocabulary_size, 64), 3)
    Model(model.network, model.languages, shortlist).save(folder)
    return folder


@pytest.fixture
def folder(saved, tmp_path):
    return shutil.copytree(saved, tmp_path / "model")


def edit_manifest(folder, **changes):
    manifest = json.loads((folder / "model.json").read_text())
    (folder / "model.json").write_text(json.dumps({**manifest, **changes}))


@pytest.mark.parametrize(("precision", "tolerance"), [("float32", 0), ("float16", 0.02)])
def test_a_model_folder_reloads(tmp_path, precision, tolerance):
    model = untrained_model()
    model.save(tmp_path / "model", precision)
    loaded = Model.load(tmp_path / "model")
    assert loaded.languages == model.languages
    inputs = (SOURCE, TARGET)
    assert_allclose(loaded.network(inputs), model.network(inputs), atol=tolerance)


@pytest.mark.parametrize("name", ["model.weights.h5", "shortlist.npz", "tokenizer.json"])
def test_zeroed_bytes_or_a_missing_file_are_noticed(folder, name):
    before, content = model_files.content_hash(folder), bytearray((folder / name).read_bytes())
    middle = max(range(0, len(content), 64), key=lambda at: len(set(content[at : at + 64])))
    content[middle : middle + 64] = bytes(64)
    (folder / name).write_bytes(content)
    assert model_files.content_hash(folder) != before
    with pytest.raises(ModelError, match=f"{name} does not match its checksum"):
        Model.load(folder)
    (folder / name).unlink()
    with pytest.raises(ModelError, match=f"{name} is missing"):
        Model.load(folder)


@pytest.mark.parametrize("name", ["model.weights.h5", "shortlist.npz", "tokenizer.json"])
def test_an_empty_file_is_noticed_without_checksums_too(folder, name):
    edit_manifest(folder, checksums={})
    (folder / name).write_bytes(b"")
    with pytest.raises(ModelError, match="damaged model"):
        Model.load(folder)


def test_a_newer_model_is_refused(folder):
    edit_manifest(folder, format_version=model_files.FORMAT_VERSION + 1)
    with pytest.raises(ModelError, match=r"format version.*upgrade"):
        Model.load(folder)


def test_loading_runs_no_pickled_code(folder, tmp_path):
    class Trap:
        def __reduce__(self):
            return (tmp_path / "sprung").touch, ()

    edit_manifest(folder, checksums={})
    np.savez(folder / "shortlist.npz", ids=np.array([Trap()]))
    with pytest.raises(ModelError, match=r"shortlist\.npz cannot be read"):
        Model.load(folder)
    assert not (tmp_path / "sprung").exists()


def test_two_writers_of_one_file_do_not_mix_and_a_failure_leaves_it_alone(tmp_path):
    path = tmp_path / "out.txt"
    with replacing(path) as first, replacing(path) as second:
        first.write_text("first")
        second.write_text("second")
    assert path.read_text() == "first"
    with pytest.raises(KeyError), replacing(path) as partial:
        partial.write_text("third")
        raise KeyError
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("out.txt", "first")]

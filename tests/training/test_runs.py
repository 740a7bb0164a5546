"""Whole runs in this process: budgets, callbacks, fine-tuning, teachers and older formats."""

import json
import shutil
from pathlib import Path

import keras
import numpy as np
import pytest

from nmt_export.export import export
from nmt_model.config import PRESETS, fine_tuning
from nmt_model.data.prepared import PreparedData, stored_pairs
from nmt_model.data.sources import Sources
from nmt_model.errors import ConfigError, TrainingError
from nmt_model.importers.locate import locate
from nmt_model.layers.transformer import Transformer
from nmt_model.model import Model
from nmt_model.tokenization.bpe import BpeVocabulary, spell
from nmt_model.training.backends.on_tensorflow import TensorFlowBackend
from nmt_model.training.checkpoint import load_checkpoint, save_checkpoint
from nmt_model.training.evaluation import describe_outcome
from nmt_model.training.run import train
from nmt_model.training.run_folder import RunFolder
from nmt_model.translation.options import EngineOptions
from nmt_serving import Translator
from support.checkpoints import write_random_marian
from support.toy_language import make_pairs, write_corpus

pytestmark = pytest.mark.slow

# Written by release 0.1.0 from make_pairs(150). Its run stopped after step 51, at a loss of 4.36.
FORMAT_1 = Path(__file__).with_name("format_1")
FORMAT_1_SETTINGS = PRESETS["tiny"].override(
    {
        "model": {"width": 8, "feed_forward": 16, "decoder_layers": 2},
        "data": {"vocabulary_size": 450},
        "train": {"steps": 60, "batch_tokens": 256, "evaluations": 1, "precision": "float32"},
    }
)
SMALLEST = PRESETS["tiny"].override(
    {"model": {"width": 32, "feed_forward": 64, "encoder_layers": 1}, "train": {"evaluations": 1}}
)


class Recorder(keras.callbacks.Callback):
    def __init__(self, last_step=None):
        super().__init__()
        self.last_step, self.losses, self.epochs = last_step, {}, {}

    def on_train_batch_end(self, batch, logs=None):
        self.losses[batch] = logs["loss"]
        self.model.stop_training = batch == self.last_step

    def on_epoch_end(self, epoch, logs=None):
        self.epochs[epoch] = logs


def test_prepared_data_of_format_1_opens_whole():
    data = PreparedData.load(FORMAT_1 / "prepared")
    held_out = {
        pair for name in ("dev", "test") for pair in stored_pairs(data.folder / f"{name}.tsv")
    }
    surfaces = data.languages.vocabulary.surfaces()
    found = [tuple(spell(surfaces, ids) for ids in pair) for pair in data.sample(1000)]
    wanted = set(make_pairs(150)) - held_out
    assert len(found) == len(wanted)
    assert {pair for pair in wanted if not any(map(str.isdigit, pair[0]))} < set(found)


def test_a_run_of_format_1_resumes_and_a_callback_can_end_it(tmp_path):
    run, recorder = shutil.copytree(FORMAT_1 / "run", tmp_path / "run"), Recorder(last_step=56)
    (scores,) = train(FORMAT_1 / "prepared", run, FORMAT_1_SETTINGS, callbacks=[recorder])
    assert list(recorder.losses) == list(range(51, 57))
    assert np.mean(list(recorder.losses.values())) == pytest.approx(4.3, abs=0.2)  # 6.1 at first
    assert scores["step"] == 57
    assert recorder.epochs[0]["val_loss"] == scores["dev_loss"]


def test_a_checkpoint_of_format_1_is_stored_again_by_name(tmp_path):
    old, new = FORMAT_1 / "run" / "training" / "checkpoint.npz", tmp_path / "checkpoint.npz"
    size = len(PreparedData.load(FORMAT_1 / "prepared").languages.vocabulary)
    network = Transformer(FORMAT_1_SETTINGS.model, size)
    stepper = TensorFlowBackend().stepper(network, FORMAT_1_SETTINGS.train)
    save_checkpoint(new, load_checkpoint(old, stepper), stepper)
    with np.load(old) as before, np.load(new) as after:
        contents = [sorted(file[key].tobytes() for key in file) for file in (before, after)]
        assert contents[0] == contents[1]
        assert after["optimizer/iteration"] == 51
        name = "decoder/layer_1/feed_forward/output/kernel"
        assert f"momentum/{name}" in after
        np.testing.assert_allclose(after[f"weights/{name}"], after[f"average/{name}"], atol=0.01)
    new.write_bytes(new.read_bytes()[:-100])
    with pytest.raises(TrainingError, match="is damaged"):
        load_checkpoint(new, stepper)


@pytest.fixture(scope="module")
def post_norm(tmp_path_factory):
    """Its two tags ask for another word for the cat."""
    folder, lines = tmp_path_factory.mktemp("post-norm"), []
    for number, (source, target) in enumerate(make_pairs(3000)):
        tag, word = (">>plain<<", "miku") if number % 2 else (">>grand<<", "raja")
        lines.append(f"{tag} {source}\t{target.replace('miku', word)}\n")
    (folder / "toy.tsv").write_text("".join(lines), encoding="utf-8")
    settings = PRESETS["tiny"].override(
        {
            "model": {"norm": "post", "multi_query": False, "encoder_layers": 1, "dropout": 0.0},
            "data": {"default_tag": "plain", "dev_size": 50},
            "train": {"steps": 350, "evaluations": 1, "augmentation": 0.0},
        }
    )
    train(Sources([folder / "toy.tsv"], target="xx"), folder / "model", settings)
    return folder / "model"


def test_a_post_norm_model_learns_its_tags_and_exports(post_norm, tmp_path):
    model = Model.load(post_norm)
    assert model.generate(["The dog sees the cat."], "greedy") == ["Lo bolo vida lo miku."]
    options = EngineOptions(formality="grand")
    with Translator.load(export(model, tmp_path, options, ["beam"])) as translator:
        assert translator.beam(["The dog sees the cat."])[0].text == "Lo bolo vida lo raja."


def test_harmful_fine_tuning_keeps_the_parent_and_ends_on_the_minute(post_norm, tmp_path):
    corpus = tmp_path / "wrong.tsv"
    corpus.write_text("".join(f"{source}\tGlup glup glup.\n" for source, _ in make_pairs(300, 1)))
    parent = Model.load(post_norm)
    budget = {"minutes": 0.03, "learning_rate": 0.03, "batch_tokens": 256}
    settings = fine_tuning(parent.network.config).override({"train": budget})
    sources = Sources([corpus], target="xx", dev=[post_norm / "dev.tsv"])
    history = train(sources, tmp_path / "tuned", settings, post_norm)
    assert history[0]["step"] == 0
    assert history[-1]["minutes"] >= 0.03
    assert "did not improve" in describe_outcome(history, tmp_path / "tuned")
    tuned = Model.load(tmp_path / "tuned")
    np.testing.assert_equal(tuned.network.named_weights(), parent.network.named_weights())
    assert tuned.languages.prefixes.default_tag is None  # its corpus has no tags


@pytest.fixture(scope="module")
def imported(tmp_path_factory):
    return locate(write_random_marian(tmp_path_factory.mktemp("marian")))


def test_an_imported_model_can_be_fine_tuned(imported, tmp_path):
    corpus = write_corpus(tmp_path / "toy.tsv", 300)
    corpus.write_text(corpus.read_text("utf-8") + "The cat.\tLo ψψ.\n", "utf-8")
    parent = Model.load(imported)
    budget = {"steps": 40, "learning_rate": 0.03, "batch_tokens": 512, "evaluations": 1}
    settings = fine_tuning(parent.network.config).override({"train": budget})
    before, after = train(Sources([corpus], target="eo"), tmp_path / "tuned", settings, imported)
    assert after["dev_loss"] < 0.7 * before["dev_loss"]
    assert Model.load(tmp_path / "tuned").origin == parent.origin


def test_an_imported_teacher_translates_plain_text_once(imported, tmp_path, monkeypatch):
    known, asked = dict(make_pairs(2000)), []

    def generate(self, texts):
        if len(asked) == 1:
            asked.append([])
            raise KeyboardInterrupt
        asked.append(texts)
        return [known[text] for text in texts]

    monkeypatch.setattr(Model, "generate", generate)
    (tmp_path / "text.txt").write_text("\n\n".join(known).replace(" ", "\t", 1))
    settings = SMALLEST.override({"train": {"steps": 2}})
    arguments = Sources([tmp_path / "text.txt"], target="eo"), tmp_path / "student", settings
    mistaken = settings.override({"data": {"default_tag": "formal"}})
    with pytest.raises(KeyboardInterrupt):
        train(*arguments[:2], mistaken, learn_from=imported)
    with pytest.raises(ConfigError, match="default_tag"):
        train(*arguments[:2], mistaken, learn_from=imported)
    train(*arguments, learn_from=imported)
    assert [text for texts in asked for text in texts] == list(known)
    assert set(stored_pairs(tmp_path / "student" / "dev.tsv")) < set(known.items())
    assert isinstance(Model.load(tmp_path / "student").languages.vocabulary, BpeVocabulary)
    assert json.loads((tmp_path / "student" / "run.json").read_text())["teacher"]


def test_a_run_that_was_killed_at_its_start_leaves_its_folder_usable(tmp_path):
    (tmp_path / "training").mkdir()
    (left := tmp_path / "training" / ".partial-0a1b2c-run.json").write_text("{")
    with RunFolder(tmp_path).claim({}):
        assert not left.exists()

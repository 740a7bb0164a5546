import itertools
import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tensorflow as tf

from nmt_export import bundle_files
from nmt_export.export import export
from nmt_export.verification import graph_faults, read_meta_graph
from nmt_model.errors import ConfigError, ModelError
from nmt_model.model import Model
from nmt_model.search import reference
from nmt_model.storage import model_files
from nmt_model.tokenization.vocabulary import BOS, EOS
from nmt_model.translation.decoder import length_cap
from nmt_model.translation.options import EngineOptions
from nmt_serving import Translator
from support.untrained import untrained_model

pytestmark = pytest.mark.slow


def test_an_exact_bundle_equals_the_reference_loop_on_the_keras_model(tmp_path):
    model = Model.load()
    vocabulary = model.languages.vocabulary
    tokenizer, options = vocabulary.tokenizer(), EngineOptions(exact=True)
    translator = Translator.load(export(model, tmp_path, options, ["beam", "greedy"]))
    network = tf.function(
        model.network, input_signature=[(tf.TensorSpec([1, None], tf.int32),) * 2]
    )
    prefix = tokenizer.prefix_ids(model.languages.prefixes.text())
    for text in ["We missed the last train.", "Nobody expected the harvest to fail twice."]:
        source = [*tokenizer.tokenize(tf.constant([text]))[0].numpy(), EOS]

        def next_logits(written, source=source):
            logits = network((tf.constant([prefix + source]), tf.constant([written]))).numpy()
            return np.where(vocabulary.writable(), logits[0, -1], -1e30)

        def spell(ids):
            return tokenizer.detokenize(tf.constant(ids)).numpy().decode().strip()

        cap = length_cap(len(source))
        greedy = reference.greedy(next_logits, cap, BOS, EOS)
        assert translator.greedy([text])[0].text == spell(greedy)
        ids, score = reference.beam(next_logits, cap, 5, 0.6, BOS, EOS)[0]
        (best,) = translator.beam([text])
        assert (best.text, best.score) == (spell(ids), pytest.approx(score, abs=0.05))


def test_weights_are_stored_once(bundle):
    model = Model.load()
    (weights,) = bundle.glob("variables/*.data-*")
    expected = 4 * (model.network.count_params() + model.shortlist.size)
    assert weights.stat().st_size == pytest.approx(expected, rel=0.03)
    assert (bundle / "saved_model.pb").stat().st_size < 0.5 * expected


def test_generate_gives_what_the_bundle_gives_and_follows_the_weights(translator):
    model, texts = Model.load("built-in"), ["We missed the <b>last</b> train.", "", "Thank you."]
    assert model.generate(texts) == [row.text for row in translator.beam(texts)]
    with pytest.raises(TypeError, match="not a mapping"):
        model.generate({"key": "Thank you."})
    gain = model.network.decoder.final_norm.gain
    gain.assign(-gain)
    assert model.generate(texts)[2] != translator.beam(texts)[2].text


def test_the_manifest_describes_the_bundle(bundle, portable_bundle):
    usual, portable = map(bundle_files.describe, (bundle, portable_bundle))
    assert (usual["source"], usual["target"]) == ("en", "es")
    assert usual["model_hash"] == portable["model_hash"]
    assert (usual["options"]["portable"], portable["options"]["portable"]) == (False, True)
    assert graph_faults(read_meta_graph(portable_bundle), portable=True) == []
    assert "it holds the op SentencepieceOp" in graph_faults(read_meta_graph(bundle), portable=True)


def test_exports_at_once_get_their_own_numbers_and_failures_get_none(bundle, tmp_path, monkeypatch):
    def write(_, folder, *__):
        shutil.copytree(bundle, folder, dirs_exist_ok=True)

    monkeypatch.setattr("nmt_export.export._write", write)
    (tmp_path / "007").mkdir()
    model = untrained_model()
    with monkeypatch.context() as patch, ThreadPoolExecutor(4) as pool:
        patch.setattr("nmt_export.export.verify", lambda *_: None)
        written = pool.map(export, itertools.repeat(model, 4), itertools.repeat(tmp_path))
        assert sorted(int(path.name) for path in written) == [8, 9, 10, 11]
    with pytest.raises(ModelError, match="failed its checks"):
        export(model, tmp_path, EngineOptions(portable=True))
    assert sorted(bundle_files.versions(tmp_path)) == [7, 8, 9, 10, 11]
    assert not list(tmp_path.glob(".partial*"))


def test_a_model_folder_is_no_base():
    with pytest.raises(ModelError, match="itself a model"):
        export(None, model_files.BUILT_IN)


def copy_with_manifest(bundle, folder, edit):
    (folder / bundle_files.MANIFEST).parent.mkdir(parents=True)
    (folder / "saved_model.pb").touch()
    manifest = json.loads((bundle / bundle_files.MANIFEST).read_text())
    edit(manifest)
    (folder / bundle_files.MANIFEST).write_text(json.dumps(manifest))


def test_a_glossary_is_not_dropped_from_the_next_version_unasked(bundle, tmp_path):
    copy_with_manifest(bundle, tmp_path / "1", lambda found: found["options"].update(glossary=3))
    with pytest.raises(ConfigError, match=r"glossary of 3 terms.*--no-glossary"):
        export(untrained_model(), tmp_path)
    written = export(untrained_model(), tmp_path, signatures=["score"], drop_glossary=True)
    assert written == tmp_path / "2"


@pytest.mark.parametrize("key", ["options", "source"])
def test_a_damaged_manifest_is_named(bundle, tmp_path, key):
    copy_with_manifest(bundle, tmp_path, lambda found: found.pop(key))
    with pytest.raises(ModelError, match=r"manifest\.json is damaged"):
        Translator.load(tmp_path)

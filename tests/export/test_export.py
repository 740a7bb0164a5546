import contextlib
import itertools
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tensorflow as tf

from nmt_export import bundle_files
from nmt_export.cache import bundle_for
from nmt_export.export import export
from nmt_export.session import IsMklEnabled
from nmt_export.verification import graph_faults, read_meta_graph
from nmt_model.errors import ModelError
from nmt_model.model import Model
from nmt_model.runtime.graphs import on_one_thread
from nmt_model.search import reference
from nmt_model.storage import model_files
from nmt_model.tokenization.tokenizer import Tokenizer, detokenize, respell
from nmt_model.tokenization.vocabulary import EOS, FIRST_LEARNED
from nmt_model.translation.decoder import length_cap
from nmt_model.translation.options import EngineOptions
from nmt_serving import Translator
from support.untrained import untrained_model


def test_an_exact_bundle_equals_the_reference_loop_on_the_keras_model(tmp_path):
    model = Model.load()
    vocabulary = model.languages.vocabulary
    translator = Translator.load(export(model, tmp_path, EngineOptions(exact=True)))
    network = tf.function(
        model.network, input_signature=[(tf.TensorSpec([1, None], tf.int32),) * 2]
    )
    for text in ["We missed the last train.", "Nobody expected the harvest to fail twice."]:
        source = [*Tokenizer(vocabulary)(respell(vocabulary, tf.constant([text])))[0].numpy(), EOS]

        def next_logits(prefix, source=source):
            logits = network((tf.constant([source]), tf.constant([prefix]))).numpy()[0, -1]
            logits[:FIRST_LEARNED] = np.where(np.arange(FIRST_LEARNED) == EOS, logits[EOS], -1e30)
            return logits

        def spell(ids):
            return detokenize(vocabulary, ids).numpy().decode().strip()

        cap = length_cap(len(source))
        assert translator.greedy([text])[0].text == spell(reference.greedy(next_logits, cap))
        ids, score = reference.beam(next_logits, cap, 5, 0.6)[0]
        (best,) = translator.beam([text])
        assert (best.text, best.score) == (spell(ids), pytest.approx(score, abs=0.05))


@pytest.mark.skipif(not IsMklEnabled(), reason="int8 needs oneDNN")
def test_an_int8_bundle_stays_close_and_keeps_rows_apart(translator, tmp_path, monkeypatch):
    bundle = export(None, tmp_path, EngineOptions(precision="int8"))
    texts = ["We missed the last train.", "Good night.", "Nobody expected the harvest to fail."]
    with Translator.load(bundle) as quantized:
        together = quantized.beam(texts)
        for text, row in zip(texts, together, strict=True):
            (alone,) = quantized.beam([text])
            assert (alone.text, alone.score) == (row.text, pytest.approx(row.score, abs=0.02))
        usual = [row.text for row in translator.beam(texts)]
        for ours, theirs in zip(
            *(t.score(texts, usual) for t in (quantized, translator)), strict=True
        ):
            assert ours.score == pytest.approx(theirs.score, abs=0.5)
    assert "Quantized" in "".join(graph_faults(read_meta_graph(bundle), portable=False))
    monkeypatch.setattr("nmt_export.session.IsMklEnabled", lambda: False)
    with pytest.raises(ModelError, match="needs oneDNN"):
        Translator.load(bundle)


def test_weights_are_stored_once(bundle):
    variables = tf.train.list_variables(str(bundle / "variables" / "variables"))
    stored = sum(np.prod(shape) for name, shape in variables if "weights" in name)
    assert stored == pytest.approx(Model.load().network.count_params(), rel=0.02)
    assert sum(path.stat().st_size for path in bundle.rglob("*")) < 1.3 * 4 * stored


def test_the_manifest_describes_the_bundle(bundle, portable_bundle):
    usual, portable = map(bundle_files.describe, (bundle, portable_bundle))
    assert (usual["source"], usual["target"]) == ("en", "es")
    assert usual["model_hash"] == portable["model_hash"]
    assert (usual["options"]["portable"], portable["options"]["portable"]) == (False, True)
    assert graph_faults(read_meta_graph(portable_bundle), portable=True) == []
    assert "it holds the op SentencepieceOp" in graph_faults(read_meta_graph(bundle), portable=True)


def nested(function, **options):
    return lambda x: tf.function(function, autograph=False, **options)(x)


@pytest.mark.parametrize(
    ("function", "fault"),
    [
        (nested(lambda x: x + tf.random.normal([])), "RandomStandardNormal"),
        (lambda x: x + tf.reshape(tf.py_function(abs, [x], tf.float32), [-1]), "PyFunc"),
        (nested(lambda x: x * 2, jit_compile=True), "XLA"),
        (tf.reduce_sum, "cannot batch"),
        (lambda x: x[:, None] * x, "cannot batch"),
        (on_one_thread(lambda x: tf.cond(x[0] > 0, lambda: x, lambda: -x)), "deadlock"),
    ],
)
def test_graphs_that_the_server_cannot_run_are_caught(tmp_path, function, fault):
    traced = tf.function(lambda x: {"y": function(x)}, autograph=False)
    tf.saved_model.save(
        tf.Module(), str(tmp_path), traced.get_concrete_function(tf.TensorSpec([None]))
    )
    assert fault in "; ".join(graph_faults(read_meta_graph(tmp_path), portable=False))


def test_exports_at_once_get_their_own_numbers_and_failures_get_none(bundle, tmp_path, monkeypatch):
    def write(_, folder, __):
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


def test_a_killed_export_leaves_no_version_and_two_first_calls_export_once(tmp_path, monkeypatch):
    monkeypatch.setenv("NMT_CACHE", str(tmp_path / "cache"))
    untrained_model().save(tmp_path / "model")
    command = [sys.executable, "-m", "nmt_model", "translate", "-m", tmp_path / "model", "1234"]
    with subprocess.Popen(command) as doomed:
        while doomed.poll() is None and not list(tmp_path.glob("cache/*/.partial*/saved_model.pb")):
            with contextlib.suppress(subprocess.TimeoutExpired):
                doomed.wait(0.05)
        doomed.kill()
    (base,) = (tmp_path / "cache").iterdir()
    assert bundle_files.versions(base) == {}

    with ThreadPoolExecutor(2) as pool:
        runs = list(
            pool.map(lambda _: subprocess.run(command, capture_output=True, text=True), "ab")
        )
    assert [run.stdout for run in runs] == ["1234\n"] * 2
    assert sum("Exporting" in run.stderr for run in runs) == 1
    assert list(bundle_files.versions(base)) == [1]
    moved = shutil.copytree(tmp_path / "model", tmp_path / "copy")
    assert bundle_for(moved) == base / "1"


def test_a_model_folder_is_no_base():
    with pytest.raises(ModelError, match="itself a model"):
        export(None, model_files.BUILT_IN)

"""The built-in model's quality in each precision, on model-labelled pairs that it never saw."""

from pathlib import Path

import pytest
import sacrebleu

from nmt_export.export import export
from nmt_export.verification import graph_faults, read_meta_graph
from nmt_model import read_pairs
from nmt_model.errors import ModelError
from nmt_model.runtime.process import has_int8_instructions
from nmt_model.translation.options import EngineOptions
from nmt_serving import Translator
from support.untrained import untrained_model

pytestmark = pytest.mark.slow
needs_int8 = pytest.mark.skipif(not has_int8_instructions(), reason="int8 needs VNNI")
SOURCES, REFERENCES = map(
    list, zip(*read_pairs(Path(__file__).with_name("everyday.tsv")), strict=True)
)
BLEU_FLOOR = 50


def texts(rows):
    return [row.text for row in rows]


def bleu(translations, references):
    return sacrebleu.corpus_bleu(translations, [references]).score


@pytest.fixture(scope="module")
def int8_bundle(tmp_path_factory):
    return export(None, tmp_path_factory.mktemp("int8"), EngineOptions(precision="int8"))


@pytest.mark.parametrize("search", ["beam", "greedy"])
def test_the_default_bundle_stays_above_a_floor(translator, search):
    assert bleu(texts(getattr(translator, search)(SOURCES)), REFERENCES) > BLEU_FLOOR


@needs_int8
def test_int8_stays_close_and_keeps_rows_apart(translator, int8_bundle):
    usual = texts(translator.beam(SOURCES))
    with Translator.load(int8_bundle, precision="int8") as quantized:
        for search in (quantized.greedy, quantized.beam):
            together = search(SOURCES)
            for text, row in zip(SOURCES, together, strict=True):
                (alone,) = search([text])
                assert (alone.text, alone.score) == (row.text, pytest.approx(row.score, abs=1e-5))
        assert bleu(texts(together), usual) > 90
        assert [rows[0].text for rows in quantized.nbest(SOURCES[:8])] == texts(together[:8])
        ours, theirs = ([r.score for r in t.score(SOURCES, usual)] for t in (quantized, translator))
        assert ours == pytest.approx(theirs, abs=0.5)
        assert ours != theirs


@needs_int8
def test_int8_weights_are_stored_once_and_its_ops_have_to_be_asked_for(bundle, int8_bundle):
    small, large = (
        next(b.glob("variables/*.data-*")).stat().st_size for b in (int8_bundle, bundle)
    )
    assert small < 0.3 * large
    assert (int8_bundle / "saved_model.pb").stat().st_size < 1.5 * (
        bundle / "saved_model.pb"
    ).stat().st_size
    assert "it holds the op _QuantizedMatMul" in graph_faults(read_meta_graph(int8_bundle), False)


@needs_int8
def test_int8_is_refused_without_the_instructions(int8_bundle, monkeypatch):
    monkeypatch.setenv("ONEDNN_MAX_CPU_ISA", "AVX2")
    for arguments in ({"model": int8_bundle}, {"precision": "int8"}):
        with pytest.raises(ModelError, match="VNNI"):
            Translator.load(**arguments)


def test_bfloat16_stays_close(translator):
    with Translator.load(precision="bfloat16") as halved:
        ours, theirs = halved.beam(SOURCES), translator.beam(SOURCES)
    assert bleu(texts(ours), texts(theirs)) > 93
    assert [row.score for row in ours] != [row.score for row in theirs]


def test_a_portable_bfloat16_bundle_holds_core_ops_only(tmp_path):
    options = EngineOptions(portable=True, precision="bfloat16")
    bundle = export(untrained_model(), tmp_path, options, ["greedy"])
    assert graph_faults(read_meta_graph(bundle), portable=True) == []
    assert "1234" in Translator.load(bundle).greedy(["The cat 1234."])[0].text

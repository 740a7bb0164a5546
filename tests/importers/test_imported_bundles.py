"""An imported model is an ordinary one: it exports, and the text guarantees hold."""

import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st

from nmt_export import bundle_files
from nmt_export.export import export
from nmt_model.importers.locate import locate
from nmt_model.model import Model
from nmt_model.text.documents import DocumentReader
from nmt_model.tokenization.vocabulary import UNK
from nmt_model.translation.options import EngineOptions
from nmt_serving import Translator
from support.checkpoints import write_random_marian

pytestmark = pytest.mark.slow

TEXTS = ["The red cat sees the old king. The dog, too!", "", "我们的牺牲，see {name} 😀."]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("several")
    write_random_marian(folder, languages=("en", "roa"), tags=("fra", "spa"))
    return locate(folder, target="es")


@pytest.fixture(scope="module")
def portable(model, tmp_path_factory):
    return export(model, tmp_path_factory.mktemp("bundles"), EngineOptions(portable=True))


@pytest.fixture(scope="module")
def translator(portable):
    with Translator.load(portable) as loaded:
        yield loaded


def test_a_portable_bundle_has_core_ops_only(portable):
    assert b"Sentencepiece" not in (portable / "saved_model.pb").read_bytes()


def test_the_bundle_says_where_the_weights_are_from(portable):
    assert bundle_files.describe(portable)["origin"]["license"] == "cc-by-4.0"


def test_every_signature_answers(translator):
    best = translator.beam(TEXTS)
    assert "{name}" in best[2].text and "😀" in best[2].text
    assert translator.nbest(TEXTS)[0].text == best[0].text
    assert translator.score(TEXTS[:1], ["Lo awuñ méhé."])[0].log_probability < 0
    assert len(translator.align(TEXTS)) == len(TEXTS)


@pytest.fixture(scope="module")
def read(model):
    """From rows to the ids that the model is given."""
    languages = Model.load(model).languages
    reader = DocumentReader(languages, languages.vocabulary.tokenizer(), 256)
    rows = [tf.TensorSpec([None], tf.string)]
    return tf.function(lambda text: reader.take_apart(text).parts.runs.ids, rows, autograph=False)


FRAGMENTS = [*"ae 1.“…²牺辘，\u0301\u0308\u1100\u1161\u11a8\u200c\u200d▁", "the ", "牺牲", "<b>"]


@settings(max_examples=150)
@given(st.lists(st.characters(codec="utf-8") | st.sampled_from(FRAGMENTS)).map("".join))
def test_no_text_reaches_the_model_as_unknown(read, text):
    assert UNK not in read([text, f"The cat{text} sees {text}."]).numpy()

"""An imported vocabulary, and its two tokenizers."""

import unicodedata

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import example, given, settings
from hypothesis import strategies as st

from nmt_model.importers.checkpoint import Checkpoint
from nmt_model.importers.conversion import family_of
from nmt_model.runtime.graphs import on_one_thread
from nmt_model.tokenization.kinds import load_vocabulary
from nmt_model.tokenization.vocabulary import EOS, FIRST_SLOT, SLOT_PIECES, UNK
from support.checkpoints import write_marian

# Words, runs that split in equally good ways, and whatever the normaliser treats specially.
FRAGMENTS = [
    *["the", " cat", "牺牲", "辘", "11", "1", "...", " ", "  ", "\t", "\0", "\x01", "▁", "😀"],
    *["e", "\u0301", "\u0308", "ｶ", "ﾞ", "ﬁ", "½", "´", "\u200b", "\u00a0", SLOT_PIECES[1]],
    *unicodedata.normalize("NFD", "한"),
]


@pytest.fixture(scope="module")
def vocabulary(tmp_path_factory):
    checkpoint = Checkpoint(write_marian(tmp_path_factory.mktemp("marian"), tags=["spa"]))
    folder = tmp_path_factory.mktemp("stored")
    for name, content in family_of(checkpoint).vocabulary()[0].files().items():
        (folder / name).write_bytes(content)
    return load_vocabulary(folder)


@pytest.fixture(scope="module")
def graphs(vocabulary):
    def trace(tokenizer):
        rows = tf.TensorSpec([None], tf.string)
        return tf.function(on_one_thread(tokenizer.tokenize), [rows], autograph=False)

    return [trace(vocabulary.tokenizer(portable)) for portable in (False, True)]


def spelled(vocabulary, text):
    (ids,) = vocabulary.encode([text])
    return vocabulary.tokenizer().detokenize(ids).numpy().decode()


@settings(max_examples=300)
@given(st.lists(st.text() | st.lists(st.sampled_from(FRAGMENTS)).map("".join), max_size=5))
@example([])
@example(["", " ", "1" * 3001, ""])
def test_core_ops_give_sentencepieces_ids(graphs, texts):
    expected, found = (graph(tf.constant(texts, tf.string)) for graph in graphs)
    np.testing.assert_equal([part.numpy() for part in found], [part.numpy() for part in expected])


def test_nothing_in_the_alphabet_is_unknown(vocabulary):
    for is_target, alphabet in enumerate((vocabulary.alphabet, vocabulary.target_alphabet)):
        texts = [f"a{text}a" for text in (*alphabet, *vocabulary.compounds(is_target))]
        assert not any(UNK in ids for ids in vocabulary.encode(texts, is_target))


def test_the_alphabet_keeps_out_what_would_be_lost(vocabulary):
    assert set("a，ﬁ…猫龘") <= vocabulary.alphabet
    # Unknown, changed in meaning, known only to the target, our own slot, and SentencePiece's space
    assert not set("😀牺²™ñ\ue003▁") & vocabulary.alphabet
    assert "ñ" in vocabulary.target_alphabet
    assert any("牺牲" in word for word in vocabulary.compounds())


def test_a_piece_that_has_no_id_is_spelled_out(vocabulary):
    assert "▁dog" not in vocabulary.pieces
    assert spelled(vocabulary, "the dog") == " the dog"


def test_a_slot_is_one_id_with_or_without_a_space(vocabulary):
    first, second = SLOT_PIECES[:2]
    assert vocabulary.encode([f"{first} {second}{first}"])[0].tolist() == [
        FIRST_SLOT + number for number in (0, 1, 0)
    ]
    text = f' the {first} ({second}) "{first}", "a" {second}'
    assert spelled(vocabulary, text) == text


def test_a_tag_cannot_be_typed_or_written(vocabulary):
    tag = vocabulary.tags[">>spa<<"]
    assert vocabulary.tokenizer().prefix_ids(">>spa<<") == [tag]
    assert tag not in vocabulary.encode([">>spa<< the cat"])[0]
    assert not vocabulary.writable()[[UNK, tag]].any()


def test_what_can_be_written_comes_first(vocabulary):
    writable = np.flatnonzero(vocabulary.writable())
    assert writable.tolist() == [EOS, *range(vocabulary.first_learned, vocabulary.written)]
    assert vocabulary.pieces.index("▁miku") < vocabulary.written <= vocabulary.pieces.index("▁cat")

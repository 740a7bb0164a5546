import pytest
import tensorflow as tf
import tokenizers
from hypothesis import example, given, settings
from hypothesis import strategies as st

from nmt_model import model_files
from nmt_model.text.language_pair import LanguagePair
from nmt_model.text.portable_tokenizer import PortableTokenizer
from nmt_model.text.tokenizer import Tokenizer, detokenize
from nmt_model.text.vocabulary import FIRST_SLOT, WORD_START, choose_alphabet
from untrained import toy_vocabulary

FRAGMENTS = [
    "the",
    " ",
    "  ",
    "cat",
    "aaaaa",
    "ción",
    "'s",
    "<eos>",
    "<0x41>",
    "1",
    ",",
    "ñ",
    "\ue000",
]
CHARACTERS = st.characters(codec="utf-8", exclude_characters=WORD_START)  # a protected span
TEXTS = st.lists(st.one_of(st.sampled_from(FRAGMENTS), CHARACTERS), max_size=25).map("".join)


@pytest.fixture(scope="module", params=["toy", "built-in"])
def vocabulary(request):
    if request.param == "toy":
        return toy_vocabulary()
    return LanguagePair.load(model_files.BUILT_IN, "en", "es").vocabulary


def as_lists(tokenizer):
    graph = tf.function(
        tokenizer, input_signature=[tf.TensorSpec([None], tf.string)], autograph=False
    )
    return lambda texts: tf.RaggedTensor.from_row_lengths(*graph(texts)).to_list()


def test_graph_ids_equal_the_trainers_and_spell_the_text(vocabulary):
    trainer, tokenize = (
        tokenizers.Tokenizer.from_str(vocabulary.definition),
        as_lists(Tokenizer(vocabulary)),
    )

    @given(TEXTS.map(lambda text: " ".join(text.split())).filter(bool))
    @example("A typed <eos> or <pad> stays text.")
    def check(text):
        (ids,) = tokenize([text])
        assert ids == trainer.encode(text).ids
        assert min(ids) >= FIRST_SLOT
        assert detokenize(vocabulary, ids).numpy().decode() == f" {text}"

    check()


def test_the_portable_tokenizer_gives_the_same_ids(vocabulary):
    portable, usual = as_lists(PortableTokenizer(vocabulary)), as_lists(Tokenizer(vocabulary))

    @settings(max_examples=200)
    @given(st.lists(TEXTS, min_size=1, max_size=5))
    @example(["", " ", "aaaaaaaaaaa", "\x00"])
    def check(texts):
        assert portable(texts) == usual(texts)

    check()


def test_the_alphabet_leaves_out_emoji_and_stray_scripts():
    alphabet = choose_alphabet(["el niño come 🎉 " * 1000, "α"], limit=100)
    assert {"ñ", "Ñ", "~"} <= alphabet
    assert not {"🎉", "α", " "} & alphabet

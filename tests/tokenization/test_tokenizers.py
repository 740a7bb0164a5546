import pytest
import tensorflow as tf
import tokenizers
from hypothesis import example, given, settings
from hypothesis import strategies as st

from nmt_model.storage import model_files
from nmt_model.text.language_pair import LanguagePair
from nmt_model.tokenization.bpe import MARKS, choose_alphabet
from nmt_model.tokenization.vocabulary import FIRST_SLOT, WORD_START
from nmt_model.tokenization.word_marks import remove_marks
from support.untrained import toy_vocabulary

FRAGMENTS = [
    "the",
    " ",
    "  ",
    "cat",
    "The",
    "Él",
    "İs",
    '"',
    "-",
    "'",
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
CHARACTERS = st.characters(
    codec="utf-8", exclude_characters=[WORD_START, *MARKS]
)  # protected spans
TEXTS = st.lists(st.one_of(st.sampled_from(FRAGMENTS), CHARACTERS), max_size=25).map("".join)


@pytest.fixture(scope="module", params=["toy", "built-in"])
def vocabulary(request):
    if request.param == "toy":
        return toy_vocabulary()
    return LanguagePair.load(model_files.BUILT_IN, "en", "es").vocabulary


def as_lists(tokenizer):
    graph = tf.function(
        tokenizer.tokenize, input_signature=[tf.TensorSpec([None], tf.string)], autograph=False
    )
    return lambda texts: tf.RaggedTensor.from_row_lengths(*graph(texts)).to_list()


def test_graph_ids_equal_the_trainers_and_spell_the_text(vocabulary):
    trainer, tokenizer = (
        tokenizers.Tokenizer.from_str(vocabulary.definition),
        vocabulary.tokenizer(),
    )
    tokenize = as_lists(tokenizer)

    @given(TEXTS.map(lambda text: " ".join(text.split())).filter(bool))
    @example("A typed <eos> or <pad> stays text.")
    def check(text):
        marked = tokenizer.respell(tf.constant([text]))
        (ids,) = tokenize([text])
        assert ids == trainer.encode(marked.numpy()[0].decode()).ids
        assert min(ids) >= FIRST_SLOT
        assert tokenizer.detokenize(tf.constant(ids)).numpy().decode() == f" {text}"

    check()


def test_the_portable_tokenizer_gives_the_same_ids(vocabulary):
    portable, usual = (as_lists(vocabulary.tokenizer(portable)) for portable in (True, False))

    @settings(max_examples=200)
    @given(st.lists(TEXTS, min_size=1, max_size=5))
    @example(["", " ", "aaaaaaaaaaa", "\x00"])
    def check(texts):
        assert portable(texts) == usual(texts)

    check()


def test_a_word_has_the_same_pieces_wherever_it_stands(vocabulary):
    texts = ["preheat", "Preheat", 'to "preheat', "(Preheat", "re-preheat", "'preheat"]
    plain, *others = as_lists(vocabulary.tokenizer())(texts)
    assert [ids[-len(plain) :] for ids in others] == [plain] * len(others)


def test_no_mark_is_left_wherever_a_model_puts_it():
    capital, joined = MARKS
    odd = [f"{capital} {capital} él{joined}", f"a {capital}{joined} b {capital}", capital]
    assert [text.decode() for text in remove_marks(odd).numpy()] == ["Él", "a B ", ""]


def test_the_alphabet_leaves_out_emoji_and_stray_scripts():
    alphabet = choose_alphabet(["el niño come 🎉 " * 1000, "α"], limit=100)
    assert {"ñ", "Ñ", "~"} <= alphabet
    assert not {"🎉", "α", " "} & alphabet

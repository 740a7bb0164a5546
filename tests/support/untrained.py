"""A model with random weights, for whatever must hold by construction."""

import functools

import keras

from nmt_model.config import ModelConfig
from nmt_model.layers.transformer import Transformer
from nmt_model.model import Model
from nmt_model.text.language_pair import LanguagePair
from nmt_model.tokenization.bpe import MARKS, choose_alphabet, train_vocabulary
from nmt_model.tokenization.word_marks import add_marks
from support.toy_language import make_pairs

CONFIG = ModelConfig(
    width=16, feed_forward=32, heads=2, encoder_layers=2, decoder_layers=2, max_length=48
)


@functools.cache
def toy_vocabulary():
    texts = [side for pair in make_pairs(500) for side in pair] + ["aaaa aaa aaaaaa, it's"] * 50
    alphabet = choose_alphabet(texts, limit=100)
    marked = [text.decode() for text in add_marks(texts, alphabet).numpy()]
    return train_vocabulary(marked, alphabet.union(MARKS), 600)


def untrained_model():
    keras.utils.set_random_seed(0)
    vocabulary = toy_vocabulary()
    return Model(Transformer(CONFIG, len(vocabulary)), LanguagePair("en", "xx", vocabulary))

"""A model with random weights, for whatever must hold by construction."""

import dataclasses
import functools

import keras
import numpy as np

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


# Between them these take every branch of the layers.
SPECS = {
    "ours": {},
    "grouped": {"heads": 4, "key_heads": 2, "norm": "post", "activation": "gelu"},
    "marian": {
        "multi_query": False,
        "norm": "post",
        "norm_kind": "layer",
        "norm_gain": True,
        "final_norm": False,
        "biases": True,
        "activation": "swish",
        "positions": "sine_halves",
    },
    "t5": {
        "multi_query": False,
        "head_size": 12,
        "norm_gain": True,
        "activation": "gelu_tanh",
        "gated": True,
        "positions": "relative",
        "scale_embeddings": False,
        "scale_queries": False,
        "tied_output": False,
    },
    "mixed": {
        "norm_kind": "layer",
        "norm_gain": True,
        "biases": True,
        "positions": "relative",
        "scale_logits": True,
    },
}
SOURCE = np.array([[9, 8, 7, 6, 3], [5, 3, 0, 0, 0], [7, 7, 3, 0, 0]], np.int32)
TARGET = np.array([[2, 11, 12, 13], [2, 14, 15, 16], [2, 17, 18, 0]], np.int32)


def random_network(size=40, **changes):
    """Its gains and biases are random too, so that none can go missing unnoticed."""
    keras.utils.set_random_seed(0)
    network, random = (
        Transformer(dataclasses.replace(CONFIG, **changes), size),
        np.random.default_rng(0),
    )
    for name, weight in network.named_variables().items():
        if len(weight.shape) == 1 or "distance_bias" in name:
            weight.assign_add(random.normal(0, 0.2, weight.shape))
    return network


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

"""Give the model that training starts from a piece for each tag and two-digit number.

python parent.py MODEL OUTPUT
"""

import argparse
import dataclasses
import json
from pathlib import Path

import numpy as np

from nmt_model.layers.transformer import Transformer
from nmt_model.model import Model
from nmt_model.tokenization.bpe import UNIT_PATTERN, BpeVocabulary
from nmt_model.tokenization.vocabulary import EOS, WORD_START

_TAGS = [">>formal<<", ">>informal<<"]
_NUMBERS = [(f"{WORD_START}{tens}", f"{ones}") for tens in range(10) for ones in range(10)]


def with_numbers(vocabulary: BpeVocabulary) -> BpeVocabulary:
    definition = json.loads(vocabulary.definition)
    definition["pre_tokenizer"]["pretokenizers"][1]["pattern"]["Regex"] = UNIT_PATTERN
    ids = definition["model"]["vocab"]
    for first, last in _NUMBERS:
        definition["model"]["merges"].append([first, last])
        ids[first + last] = len(ids)
    return BpeVocabulary(json.dumps(definition, ensure_ascii=False))


def new_rows(embeddings: np.ndarray, pieces: list[str]) -> np.ndarray:
    """A number starts near its first digit, with noise enough to tell it from its neighbours."""
    tens, ones = (embeddings[[pieces.index(pair[side]) for pair in _NUMBERS]] for side in (0, 1))
    rows = np.vstack([0.7 * tens + 0.3 * ones, np.zeros((len(_TAGS), embeddings.shape[1]))])
    return rows + np.random.default_rng(0).normal(0, embeddings.std() / 2, rows.shape)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("output", type=Path)
    options = parser.parse_args()
    model = Model.load(options.model)
    before = model.languages.vocabulary
    assert isinstance(before, BpeVocabulary)
    vocabulary = with_numbers(before).with_tags(_TAGS)
    network = Transformer(model.network.config, len(vocabulary))
    network.set_weights(
        [
            np.vstack([array, new_rows(array, before.pieces)])
            if len(array) == len(before)
            else array
            for array in model.network.get_weights()
        ]
    )
    languages = dataclasses.replace(model.languages, vocabulary=vocabulary)
    # An empty shortlist, so that training learns one from the new corpora alone.
    Model(network, languages, np.full((len(vocabulary), 1), EOS)).save(options.output)


if __name__ == "__main__":
    main()

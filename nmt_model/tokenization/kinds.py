"""The kinds of vocabulary that a folder can hold."""

from pathlib import Path

from nmt_model.tokenization.bpe import BpeVocabulary
from nmt_model.tokenization.unigram import UnigramVocabulary
from nmt_model.tokenization.vocabulary import Vocabulary

KINDS: tuple[type[Vocabulary], ...] = (BpeVocabulary, UnigramVocabulary)


def load_vocabulary(folder: Path) -> Vocabulary:
    return next((kind for kind in KINDS if (folder / kind.FILE).exists()), KINDS[0]).load(folder)

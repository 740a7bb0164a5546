"""Text to ids and back, inside the graph. `Vocabulary.tokenizer` makes one."""

from abc import ABC, abstractmethod

import tensorflow as tf

from nmt_model.text import strings
from nmt_model.tokenization.vocabulary import Vocabulary


class Tokenizer(tf.Module, ABC):
    def __init__(self, vocabulary: Vocabulary) -> None:
        super().__init__()
        self.vocabulary = vocabulary
        with tf.init_scope():  # one tensor for all graphs, each of which would hold a copy
            self._surfaces = tf.constant(vocabulary.surfaces())

    @abstractmethod
    def tokenize(self, text: tf.Tensor, is_target: bool = False) -> tuple[tf.Tensor, tf.Tensor]:
        """The ids of all strings [N], flat, and how many each has. A slot's character is its id."""

    def detokenize(self, ids: tf.Tensor) -> tf.Tensor:
        """Padded ids [..., T] as text [...]. Words keep their leading space."""
        spelled = tf.gather(self._surfaces, ids)
        return strings.valid_utf8(tf.strings.reduce_join(spelled, axis=-1))

    def prefix_ids(self, prefix: str) -> list[int]:
        """Outside a graph. A word that is one of the vocabulary's tags is a single id."""
        ids: list[int] = []
        for word in prefix.split():
            tag = self.vocabulary.tags.get(word)
            ids += [tag] if tag else self.tokenize(tf.constant([word]))[0].numpy().tolist()
        return ids


class SentencePieceOp(tf.Module):
    """A SentencePiece model, run by tensorflow-text."""

    def __init__(self, model: bytes) -> None:
        import tensorflow_text  # here, so that portable bundles never load it

        super().__init__()
        self._sentencepiece = tensorflow_text.SentencepieceTokenizer(model)

    def __call__(self, text: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        ids = self._sentencepiece.tokenize(text)
        return ids.values, tf.cast(ids.row_lengths(), tf.int32)

"""Our BPE inside the graph."""

import tensorflow as tf
from sentencepiece.sentencepiece_model_pb2 import ModelProto  # type: ignore[attr-defined]

from nmt_model.text import strings
from nmt_model.tokenization.bpe import FIRST_BYTE, FIRST_LEARNED, BpeVocabulary
from nmt_model.tokenization.portable_bpe import PortableBpe
from nmt_model.tokenization.tokenizer import SentencePieceOp, Tokenizer
from nmt_model.tokenization.vocabulary import FIRST_SLOT, UNK
from nmt_model.tokenization.word_marks import add_marks, remove_marks


class BpeTokenizer(Tokenizer):
    vocabulary: BpeVocabulary

    def __init__(self, vocabulary: BpeVocabulary, portable: bool) -> None:
        super().__init__(vocabulary)
        self._split = (
            PortableBpe(vocabulary) if portable else SentencePieceOp(as_sentencepiece(vocabulary))
        )

    def respell(self, text: tf.Tensor) -> tf.Tensor:
        """Text as it was written when this vocabulary was learned."""
        if self.vocabulary.has_marks:
            return add_marks(text, self.vocabulary.alphabet)
        return strings.lower(text) if self.vocabulary.lowercase else text

    def tokenize(self, text: tf.Tensor, is_target: bool = False) -> tuple[tf.Tensor, tf.Tensor]:
        return self._split(self.respell(text))

    def detokenize(self, ids: tf.Tensor) -> tf.Tensor:
        text = super().detokenize(ids)
        if not self.vocabulary.has_marks:
            return text
        return tf.reshape(remove_marks(tf.reshape(text, [-1])), tf.shape(text))


def as_sentencepiece(vocabulary: BpeVocabulary) -> bytes:
    proto = ModelProto()
    proto.trainer_spec.model_type = proto.trainer_spec.BPE
    proto.trainer_spec.byte_fallback = True
    proto.normalizer_spec.name = "identity"
    kinds = ModelProto.SentencePiece
    for index, piece in enumerate(vocabulary.pieces):
        if index < FIRST_SLOT or piece in vocabulary.tags:
            kind = kinds.UNKNOWN if index == UNK else kinds.CONTROL
        else:
            kind = kinds.BYTE if FIRST_BYTE <= index < FIRST_LEARNED else kinds.NORMAL
        proto.pieces.add(piece=piece, score=-index, type=kind)  # earlier merges win
    return proto.SerializeToString()

"""Text to ids and back, inside the graph."""

import tensorflow as tf
from sentencepiece.sentencepiece_model_pb2 import ModelProto  # type: ignore[attr-defined]

from nmt_model.text import strings
from nmt_model.tokenization.vocabulary import (
    FIRST_BYTE,
    FIRST_LEARNED,
    FIRST_SLOT,
    SLOT_PIECES,
    UNK,
    WORD_START,
    Vocabulary,
)
from nmt_model.tokenization.word_marks import add_marks, remove_marks


def respell(vocabulary: Vocabulary, text: tf.Tensor) -> tf.Tensor:
    """Text as it was written when this vocabulary was learned."""
    if vocabulary.has_marks:
        return add_marks(text, vocabulary.alphabet)
    return strings.lower(text) if vocabulary.lowercase else text


class Tokenizer(tf.Module):
    """Runs the vocabulary as one tensorflow-text op. Text must already be respelled."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        import tensorflow_text  # here, so that portable bundles never load it

        super().__init__()
        self._sentencepiece = tensorflow_text.SentencepieceTokenizer(as_sentencepiece(vocabulary))

    def __call__(self, text: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """The ids of all strings, flat, and how many each string has; both int32."""
        ids = self._sentencepiece.tokenize(text)
        return ids.values, tf.cast(ids.row_lengths(), tf.int32)


def as_sentencepiece(vocabulary: Vocabulary) -> bytes:
    proto = ModelProto()
    proto.trainer_spec.model_type = proto.trainer_spec.BPE
    proto.trainer_spec.byte_fallback = True
    proto.normalizer_spec.name = "identity"
    kinds = ModelProto.SentencePiece
    for index, piece in enumerate(vocabulary.pieces):
        if index < FIRST_SLOT:
            kind = kinds.UNKNOWN if index == UNK else kinds.CONTROL
        else:
            kind = kinds.BYTE if FIRST_BYTE <= index < FIRST_LEARNED else kinds.NORMAL
        proto.pieces.add(piece=piece, score=-index, type=kind)  # earlier merges win
    return proto.SerializeToString()


def detokenize(vocabulary: Vocabulary, ids: tf.Tensor) -> tf.Tensor:
    """Padded ids [..., T] as text [...]. Words keep their leading space."""
    surfaces = (
        [b""] * FIRST_SLOT
        + [piece.encode() for piece in SLOT_PIECES]
        + [bytes([byte]) for byte in range(256)]
        + [piece.replace(WORD_START, " ").encode() for piece in vocabulary.pieces[FIRST_LEARNED:]]
    )
    text = strings.valid_utf8(tf.strings.reduce_join(tf.gather(surfaces, ids), axis=-1))
    if not vocabulary.has_marks:
        return text
    return tf.reshape(remove_marks(tf.reshape(text, [-1])), tf.shape(text))

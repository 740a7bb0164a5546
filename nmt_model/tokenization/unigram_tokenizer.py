"""An imported model's SentencePiece inside the graph."""

import tensorflow as tf

from nmt_model.tokenization.portable_unigram import PortableUnigram
from nmt_model.tokenization.tokenizer import SentencePieceOp, Tokenizer
from nmt_model.tokenization.unigram import UnigramVocabulary
from nmt_model.tokenization.vocabulary import SLOT_PIECES

# A slot brings its own space, which does not belong after these.
_OPENER = r"""[(\[{¿¡„‚$#@/]|(?:^|[ (\[])["'“‘»]"""
_SPACED_SLOT = f"({_OPENER}) ([{SLOT_PIECES[0]}-{SLOT_PIECES[-1]}])"


class UnigramTokenizer(Tokenizer):
    vocabulary: UnigramVocabulary

    def __init__(self, vocabulary: UnigramVocabulary, portable: bool) -> None:
        super().__init__(vocabulary)
        kind = PortableUnigram if portable else SentencePieceOp
        self._split_source = self._split_target = kind(vocabulary.source.model)
        if not vocabulary.has_one_model:
            self._split_target = kind(vocabulary.target.model)

    def tokenize(self, text: tf.Tensor, is_target: bool = False) -> tuple[tf.Tensor, tf.Tensor]:
        side = self.vocabulary.target if is_target else self.vocabulary.source
        numbers, lengths = (self._split_target if is_target else self._split_source)(text)
        return tf.gather(side.ids, numbers), lengths

    def detokenize(self, ids: tf.Tensor) -> tf.Tensor:
        return tf.strings.regex_replace(super().detokenize(ids), _SPACED_SLOT, r"\1\2")

"""The model's tokenizer for the other engines, which have no graph to run it in."""

import regex
import sentencepiece

from nmt_model.tokenization.vocabulary import CAPITAL, JOINED, Vocabulary

_MARKED = regex.compile(f"([{CAPITAL}{JOINED}]) ?(.?)")


class Pieces:
    """Only making one imports TensorFlow, so a process that is sent one stays small."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        from nmt_model.tokenization.tokenizer import as_sentencepiece
        from nmt_model.tokenization.word_marks import JOINED_WORD, capitalized_word

        self._model = sentencepiece.SentencePieceProcessor(model_proto=as_sentencepiece(vocabulary))
        self._has_marks = vocabulary.has_marks
        self._capitalized = regex.compile(capitalized_word(vocabulary.alphabet))
        self._joined = regex.compile(JOINED_WORD)

    def encode(self, text: str, kind: type = int) -> list:
        if self._has_marks:
            text = self._capitalized.sub(lambda m: f"{m[1]}{CAPITAL} {m[2].lower()}{m[3]}", text)
            text = self._joined.sub(rf"\1{JOINED} \2", text)
        return self._model.encode(text, out_type=kind)

    def decode(self, pieces: list) -> str:
        text = self._model.decode(pieces)
        return _MARKED.sub(lambda m: m[2].upper() if m[1] == CAPITAL else m[2], text)

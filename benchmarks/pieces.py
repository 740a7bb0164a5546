"""The model's tokenizer for the other engines, which have no graph to run it in."""

import regex
import sentencepiece

from nmt_model.text.language_pair import LanguagePair
from nmt_model.tokenization.bpe import CAPITAL, JOINED, BpeVocabulary

_MARKED = regex.compile(f"([{CAPITAL}{JOINED}]) ?(.?)")


class Pieces:
    """Only making one imports TensorFlow, so a process that is sent one stays small."""

    def __init__(self, languages: LanguagePair) -> None:
        from nmt_model.tokenization.bpe_tokenizer import as_sentencepiece
        from nmt_model.tokenization.word_marks import JOINED_WORD, capitalized_word

        vocabulary = languages.vocabulary
        is_ours = isinstance(vocabulary, BpeVocabulary)
        model = as_sentencepiece(vocabulary) if is_ours else vocabulary.source.model
        self._model = sentencepiece.SentencePieceProcessor(model_proto=model)
        self._has_marks = is_ours and vocabulary.has_marks
        if self._has_marks:
            self._capitalized = regex.compile(capitalized_word(vocabulary.alphabet))
            self._joined = regex.compile(JOINED_WORD)
        self.ids = {piece: index for index, piece in enumerate(vocabulary.pieces)}
        self.by_id = vocabulary.pieces
        self._surfaces = dict(zip(vocabulary.pieces, vocabulary.surfaces(), strict=True))
        prefix = vocabulary.tokenizer().prefix_ids(languages.prefixes.text())
        self.prefix = [vocabulary.pieces[index] for index in prefix]

    def encode(self, text: str) -> list[str]:
        """Without the prefix."""
        if self._has_marks:
            text = self._capitalized.sub(lambda m: f"{m[1]}{CAPITAL} {m[2].lower()}{m[3]}", text)
            text = self._joined.sub(rf"\1{JOINED} \2", text)
        return self._model.encode(text, out_type=str)

    def decode(self, pieces: list[str]) -> str:
        text = b"".join(map(self._surfaces.__getitem__, pieces)).decode(errors="replace")
        if self._has_marks:
            text = _MARKED.sub(lambda m: m[2].upper() if m[1] == CAPITAL else m[2], text)
        return text.strip()

"""What a model knows about its two languages, apart from its weights."""

from dataclasses import dataclass
from pathlib import Path

from nmt_model.storage.model_files import VOCABULARY, WORD_FORMS
from nmt_model.tokenization.vocabulary import Vocabulary


@dataclass(frozen=True)
class LanguagePair:
    source: str
    target: str
    vocabulary: Vocabulary
    word_forms: tuple[str, ...] = ()

    def save(self, folder: Path) -> None:
        (folder / VOCABULARY).write_text(self.vocabulary.definition, encoding="utf-8")
        (folder / WORD_FORMS).write_text("\n".join(self.word_forms), encoding="utf-8")

    @classmethod
    def load(cls, folder: Path, source: str, target: str) -> "LanguagePair":
        vocabulary = Vocabulary((folder / VOCABULARY).read_text(encoding="utf-8"))
        word_forms = (folder / WORD_FORMS).read_text(encoding="utf-8").split()
        return cls(source, target, vocabulary, tuple(word_forms))

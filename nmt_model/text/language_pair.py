"""What a model knows about its two languages, apart from its weights."""

import dataclasses
import json
from dataclasses import dataclass, field
from pathlib import Path

from nmt_model.config import Checked
from nmt_model.errors import ConfigError, ModelError
from nmt_model.tokenization.kinds import load_vocabulary
from nmt_model.tokenization.vocabulary import Vocabulary

WORD_FORMS = "word-forms.txt"
CONVENTIONS = "conventions.json"


@dataclass(frozen=True)
class TextPolicy(Checked):
    """Repairs that a small model needs, and that a strong one is better off without."""

    # Give the model each word in its usual case, and the translation the source's case.
    recase: bool = True
    # Keep outer quotes and brackets from the model, and copy the final punctuation.
    copy_edges: bool = True


@dataclass(frozen=True)
class Prefixes(Checked):
    """What stands before each source sentence: a task or a target language, then a tag."""

    always: str = ""
    tags: dict[str, str] = field(default_factory=dict)  # by name, such as "formal"
    default_tag: str | None = None

    def text(self, tag: str | None = None) -> str:
        if tag and tag not in self.tags:
            known = f"only {', '.join(self.tags)}" if self.tags else "no tags"
            raise ConfigError(f"the model has not learned {tag!r}; it was trained with {known}")
        chosen = tag or self.default_tag
        return f"{self.always} {self.tags[chosen] if chosen else ''}".strip()


@dataclass(frozen=True)
class LanguagePair:
    source: str
    target: str
    vocabulary: Vocabulary
    word_forms: tuple[str, ...] = ()
    policy: TextPolicy = field(default_factory=TextPolicy)
    prefixes: Prefixes = field(default_factory=Prefixes)

    def files(self) -> dict[str, bytes]:
        conventions = {name: dataclasses.asdict(getattr(self, name)) for name in _CONVENTIONS}
        counts = {"word_forms": len(self.word_forms)}
        return {
            **self.vocabulary.files(),
            WORD_FORMS: "\n".join(self.word_forms).encode(),
            CONVENTIONS: json.dumps(conventions | counts, indent=2).encode(),
        }

    def save(self, folder: Path) -> None:
        for name, content in self.files().items():
            (folder / name).write_bytes(content)

    @classmethod
    def load(cls, folder: Path, source: str, target: str) -> "LanguagePair":
        """Format 1 stored no conventions; its models have the default ones."""
        word_forms = (folder / WORD_FORMS).read_text(encoding="utf-8").split()
        path = folder / CONVENTIONS
        stored = json.loads(path.read_bytes()) if path.exists() else {}
        if stored.get("word_forms", len(word_forms)) != len(word_forms):
            raise ModelError(
                f"{WORD_FORMS} has {len(word_forms):,} of its {stored['word_forms']:,} words"
            )
        conventions = {name: kind(**stored.get(name, {})) for name, kind in _CONVENTIONS.items()}
        return cls(source, target, load_vocabulary(folder), tuple(word_forms), **conventions)


_CONVENTIONS = {"policy": TextPolicy, "prefixes": Prefixes}

"""Our own vocabulary: one BPE for both languages, with bytes and word marks."""

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np
import tokenizers
from tokenizers import pre_tokenizers

from nmt_model.errors import ConfigError
from nmt_model.tokenization.vocabulary import (
    FIRST_TEXT,
    SLOT_PIECES,
    SPECIAL_PIECES,
    UNK,
    WORD_START,
    Vocabulary,
)

if TYPE_CHECKING:
    from nmt_model.tokenization.tokenizer import Tokenizer

FIRST_BYTE = FIRST_TEXT
FIRST_LEARNED = FIRST_BYTE + 256

# The next word starts with a capital, or follows with no space; see `word_marks`.
CAPITAL, JOINED = MARKS = ("\ue010", "\ue011")
_LEARNED_UNIT = rf"{WORD_START}?(?:'?[\p{{L}}\p{{M}}]+|[^{WORD_START}][{CAPITAL}{JOINED}]?)"
# No piece crosses the edge of one of these units.
UNIT_PATTERN = rf"{WORD_START}[0-9][0-9]|{_LEARNED_UNIT}"

# A number that is one piece is shown to the model, and any other is hidden in a slot.
_SHORT_NUMBER = re.compile(r"(?<![^ ])[0-9]{2}(?![0-9])")
_LEAST_NUMBER_COUNT = 20
_MAX_NUMBER_SHARE = 0.05  # of the pieces
_PRINTABLE_ASCII = {chr(code) for code in range(0x21, 0x7F)}
_RARE_CHARACTER_SHARE = 2e-6
_RARE_SCRIPT_SHARE = 2e-3


@dataclass(frozen=True)
class BpeVocabulary(Vocabulary):
    """Held as the JSON of a `tokenizers.Tokenizer`."""

    FILE = "tokenizer.json"
    first_learned = FIRST_LEARNED

    definition: str

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls((folder / cls.FILE).read_text(encoding="utf-8"))

    def files(self) -> dict[str, bytes]:
        return {self.FILE: self.definition.encode()}

    def tokenizer(self, portable: bool = False) -> "Tokenizer":
        from nmt_model.tokenization.bpe_tokenizer import BpeTokenizer

        return BpeTokenizer(self, portable)

    @cached_property
    def _parsed(self) -> dict:
        return json.loads(self.definition)

    @cached_property
    def pieces(self) -> list[str]:
        ids = self._parsed["model"]["vocab"]
        return sorted(ids, key=ids.get)

    @property
    def lowercase(self) -> bool:
        return self._parsed["normalizer"] is not None

    @cached_property
    def alphabet(self) -> frozenset[str]:
        single = {piece for piece in self.pieces[FIRST_LEARNED:] if len(piece) == 1}
        return frozenset(single - {WORD_START, *MARKS})

    @cached_property
    def has_marks(self) -> bool:
        return CAPITAL in self.pieces

    def surfaces(self) -> list[bytes]:
        surfaces = super().surfaces()
        surfaces[FIRST_BYTE:FIRST_LEARNED] = [bytes([byte]) for byte in range(256)]
        return surfaces

    def writable(self) -> np.ndarray:
        writable = super().writable()
        # Bytes spell rare letters. None may spell a control, nor a slot, which starts with 0xEE.
        writable[FIRST_BYTE + 0x80 : FIRST_LEARNED] = True
        writable[FIRST_BYTE + 0xEE] = False
        return writable

    def merges(self) -> list[tuple[str, str]]:
        return [(left, right) for left, right in self._parsed["model"]["merges"]]

    def with_tags(self, tags: Iterable[str]) -> "BpeVocabulary":
        """With a piece for each tag, such as `>>formal<<`, after the learned ones."""
        definition = json.loads(self.definition)
        ids = definition["model"]["vocab"]
        for tag in tags:
            ids.setdefault(tag, len(ids))
        return BpeVocabulary(json.dumps(definition, ensure_ascii=False))


def spell(surfaces: Sequence[bytes], ids: Iterable[int]) -> str:
    """`Tokenizer.detokenize` for a machine that has no TensorFlow."""
    text = b"".join(surfaces[piece] for piece in ids).decode(errors="replace")
    text = re.sub(f"{JOINED} ?", "", text)
    return re.sub(f"(?:{CAPITAL} ?)+(.?)", lambda found: found[1].upper(), text).strip()


def choose_alphabet(texts: Iterable[str], limit: int) -> frozenset[str]:
    """The characters that are common enough to learn. All others get copied."""
    counts: Counter[str] = Counter()
    for text in texts:
        counts.update(text)
    total = counts.total()
    scripts: Counter[str] = Counter()
    for character, count in counts.items():
        scripts[_script(character)] += count

    def is_learnable(character: str) -> bool:
        category = unicodedata.category(character)
        if category[0] in "CZ" or (category[0] == "S" and character >= "←"):
            return False  # controls, spaces, emoji and their kin
        if category[0] in "LM" and scripts[_script(character)] < _RARE_SCRIPT_SHARE * total:
            return False
        return counts[character] >= _RARE_CHARACTER_SHARE * total

    common = [character for character, _ in counts.most_common() if is_learnable(character)][:limit]
    cases = {case for letter in common for case in (letter.lower(), letter.upper())}
    return frozenset(_PRINTABLE_ASCII | set(common) | {case for case in cases if len(case) == 1})


def _script(character: str) -> str:
    name = unicodedata.name(character, "").partition(" ")[0]
    return "LATIN" if name in ("MASCULINE", "FEMININE") else name  # the ordinal signs º and ª


def _number_merges(texts: Iterable[str]) -> list[tuple[str, str]]:
    """For the common two-digit numbers. Learned merges could join digits inside longer ones."""
    counts = Counter(number for text in texts for number in _SHORT_NUMBER.findall(text))
    return [
        (WORD_START + number[0], number[1])
        for number, count in counts.most_common()
        if count >= _LEAST_NUMBER_COUNT
    ]


def _cutter(units: str) -> pre_tokenizers.PreTokenizer:
    split = pre_tokenizers.Split(tokenizers.Regex(units), "isolated")
    return pre_tokenizers.Sequence([pre_tokenizers.Metaspace(WORD_START), split])


def train_vocabulary(
    texts: Iterable[str], alphabet: frozenset[str], size: int, lowercase: bool = False
) -> BpeVocabulary:
    """Learn merges over `alphabet`. A small corpus may yield fewer than `size` pieces."""
    characters = sorted(alphabet | {WORD_START})
    if size < FIRST_LEARNED + len(characters):
        raise ConfigError(
            f"vocabulary_size must be at least {FIRST_LEARNED + len(characters)} for this text"
        )
    texts = list(texts)
    room = min(int(_MAX_NUMBER_SHARE * size), size - FIRST_LEARNED - len(characters))
    numbers = _number_merges(texts)[:room]
    tokenizer = tokenizers.Tokenizer(tokenizers.models.BPE())
    if lowercase:
        tokenizer.normalizer = tokenizers.normalizers.Lowercase()
    tokenizer.pre_tokenizer = _cutter(_LEARNED_UNIT)
    trainer = tokenizers.trainers.BpeTrainer(
        vocab_size=size - FIRST_LEARNED - len(numbers),
        initial_alphabet=characters,
        limit_alphabet=len(characters),
        max_token_length=24,
        show_progress=False,
    )
    tokenizer.train_from_iterator(texts, trainer)
    tokenizer.pre_tokenizer = _cutter(UNIT_PATTERN)

    definition = json.loads(tokenizer.to_str())
    model = definition["model"]
    byte_pieces = [f"<0x{byte:02X}>" for byte in range(256)]
    pieces = (
        SPECIAL_PIECES + SLOT_PIECES + byte_pieces + sorted(model["vocab"], key=model["vocab"].get)
    )
    for first, last in numbers:
        if first in model["vocab"]:
            model["merges"].append([first, last])
            pieces.append(first + last)
    model.update(
        vocab={piece: index for index, piece in enumerate(pieces)},
        unk_token=SPECIAL_PIECES[UNK],
        byte_fallback=True,
    )
    return BpeVocabulary(json.dumps(definition, ensure_ascii=False))

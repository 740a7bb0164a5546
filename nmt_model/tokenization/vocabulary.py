"""The shared subword vocabulary, and its training."""

import json
import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import regex
import tokenizers
from tokenizers import pre_tokenizers

from nmt_model.errors import ConfigError

PAD, UNK, BOS, EOS = range(4)
SPECIAL_PIECES = ["<pad>", "<unk>", "<bos>", "<eos>"]

# A slot stands in for text that is copied, not translated. Each is a private-use character;
# a user's own private-use characters are themselves copied, so none can pose as a slot.
SLOT_COUNT = 16
SLOT_PIECES = [chr(0xE000 + number) for number in range(SLOT_COUNT)]
FIRST_SLOT = len(SPECIAL_PIECES)
FIRST_BYTE = FIRST_SLOT + SLOT_COUNT
FIRST_LEARNED = FIRST_BYTE + 256

WORD_START = "▁"
# The next word starts with a capital, or follows with no space; see `word_marks`.
CAPITAL, JOINED = MARKS = ("\ue010", "\ue011")
# No learned piece crosses the edge of one of these units.
UNIT_PATTERN = rf"{WORD_START}?(?:'?[\p{{L}}\p{{M}}]+|[^{WORD_START}][{CAPITAL}{JOINED}]?)"

_PRINTABLE_ASCII = {chr(code) for code in range(0x21, 0x7F)}
_RARE_CHARACTER_SHARE = 2e-6
_RARE_SCRIPT_SHARE = 2e-3


@dataclass(frozen=True)
class Vocabulary:
    """A trained BPE, held as the JSON of a `tokenizers.Tokenizer`."""

    definition: str

    @cached_property
    def pieces(self) -> list[str]:
        ids = json.loads(self.definition)["model"]["vocab"]
        return sorted(ids, key=ids.get)

    @cached_property
    def lowercase(self) -> bool:
        return json.loads(self.definition)["normalizer"] is not None

    @cached_property
    def alphabet(self) -> frozenset[str]:
        single = {piece for piece in self.pieces[FIRST_LEARNED:] if len(piece) == 1}
        return frozenset(single - {WORD_START, *MARKS})

    @cached_property
    def has_marks(self) -> bool:
        return CAPITAL in self.pieces

    def __len__(self) -> int:
        return len(self.pieces)

    def matching(self, pattern: str) -> list[bool]:
        """For each id, whether it is a learned piece in which `pattern` occurs."""
        learned = self.pieces[FIRST_LEARNED:]
        return [False] * FIRST_LEARNED + [bool(regex.search(pattern, piece)) for piece in learned]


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


def train_vocabulary(
    texts: Iterable[str], alphabet: frozenset[str], size: int, lowercase: bool = False
) -> Vocabulary:
    """Learn merges over `alphabet`. A small corpus may yield fewer than `size` pieces."""
    characters = sorted(alphabet | {WORD_START})
    if size < FIRST_LEARNED + len(characters):
        raise ConfigError(
            f"vocabulary_size must be at least {FIRST_LEARNED + len(characters)} for this text"
        )
    tokenizer = tokenizers.Tokenizer(tokenizers.models.BPE())
    if lowercase:
        tokenizer.normalizer = tokenizers.normalizers.Lowercase()
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [
            pre_tokenizers.Metaspace(WORD_START),
            pre_tokenizers.Split(tokenizers.Regex(UNIT_PATTERN), "isolated"),
        ]
    )
    trainer = tokenizers.trainers.BpeTrainer(
        vocab_size=size - FIRST_LEARNED,
        initial_alphabet=characters,
        limit_alphabet=len(characters),
        max_token_length=24,
        show_progress=False,
    )
    tokenizer.train_from_iterator(texts, trainer)

    definition = json.loads(tokenizer.to_str())
    model = definition["model"]
    byte_pieces = [f"<0x{byte:02X}>" for byte in range(256)]
    pieces = (
        SPECIAL_PIECES + SLOT_PIECES + byte_pieces + sorted(model["vocab"], key=model["vocab"].get)
    )
    model.update(
        vocab={piece: index for index, piece in enumerate(pieces)},
        unk_token=SPECIAL_PIECES[UNK],
        byte_fallback=True,
    )
    return Vocabulary(json.dumps(definition, ensure_ascii=False))

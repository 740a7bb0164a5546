"""What every vocabulary tells of its pieces. None of it needs TensorFlow.

All vocabularies begin alike, with the special pieces and then the slots; an importer puts a
foreign model's rows into that order. Ids are int32.
"""

import hashlib
from abc import ABC, abstractmethod
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np
import regex

if TYPE_CHECKING:
    from nmt_model.tokenization.tokenizer import Tokenizer

PAD, UNK, BOS, EOS = range(4)
SPECIAL_PIECES = ["<pad>", "<unk>", "<bos>", "<eos>"]

# A slot stands in for text that is copied, not translated. Each is a private-use character;
# a user's own private-use characters are themselves copied, so none can pose as a slot.
SLOT_COUNT = 16
SLOT_PIECES = [chr(0xE000 + number) for number in range(SLOT_COUNT)]
FIRST_SLOT = len(SPECIAL_PIECES)
FIRST_TEXT = FIRST_SLOT + SLOT_COUNT

WORD_START = "▁"
# A piece that only steers the model, from a source prefix. It is never written.
TAG = regex.compile(r">>\w+<<")


class Vocabulary(ABC):
    FILE: ClassVar[str]  # by which a folder shows that it holds this kind
    first_learned: ClassVar[int] = FIRST_TEXT

    @classmethod
    @abstractmethod
    def load(cls, folder: Path) -> Self: ...

    @abstractmethod
    def files(self) -> dict[str, bytes]:
        """All that `load` reads, by file name."""

    @abstractmethod
    def tokenizer(self, portable: bool = False) -> "Tokenizer":
        """A portable one is made of core TensorFlow ops."""

    @property
    @abstractmethod
    def pieces(self) -> list[str]: ...

    @property
    @abstractmethod
    def alphabet(self) -> frozenset[str]:
        """The characters that a source may hold. Any other has to be protected by a slot."""

    @property
    def target_alphabet(self) -> frozenset[str]:
        """The same for a translation that is given, to be scored or learned."""
        return self.alphabet

    def compounds(self, is_target: bool = False) -> list[str]:
        """Words that can be read although a character of theirs, alone, is not in the alphabet."""
        return []

    @property
    def stand_ins(self) -> list[list[int]]:
        """For each slot of a model that never learned slots, the ids that it takes the slot for:
        a word, and the same without its leading space where that is a piece too."""
        return []

    @property
    def lowercase(self) -> bool:
        return False

    def __len__(self) -> int:
        return len(self.pieces)

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(b"".join(self.files().values())).hexdigest()

    @cached_property
    def tags(self) -> dict[str, int]:
        return {
            piece: index
            for index, piece in enumerate(self.pieces)
            if piece.startswith(">>") and TAG.fullmatch(piece)
        }

    def surfaces(self) -> list[bytes]:
        """What each id spells."""
        spelled = [piece.replace(WORD_START, " ").encode() for piece in self.pieces[FIRST_SLOT:]]
        return [b""] * FIRST_SLOT + spelled

    def writable(self) -> np.ndarray:
        """[V] bool: the ids that any translation may hold. Slots are allowed by sentence."""
        writable = np.arange(len(self)) >= self.first_learned
        writable[EOS] = True
        writable[list(self.tags.values())] = False
        return writable

    def merges(self) -> list[tuple[str, str]]:
        """The pairs of pieces that make up longer ones, if it knows any, earliest first."""
        return []

    def matching(self, pattern: str) -> list[bool]:
        """For each id, whether it is a learned piece in which `pattern` occurs."""
        search, first = regex.compile(pattern).search, self.first_learned
        return [False] * first + [bool(search(piece)) for piece in self.pieces[first:]]

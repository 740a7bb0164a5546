"""The vocabulary of an imported model: a SentencePiece unigram model for each side, over one list
of pieces. Pieces that a translation may hold come first, so logits can stop at `written`."""

import json
import unicodedata
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from nmt_model.tokenization.vocabulary import (
    FIRST_SLOT,
    FIRST_TEXT,
    SLOT_PIECES,
    UNK,
    WORD_START,
    Vocabulary,
)

if TYPE_CHECKING:
    from nmt_model.tokenization.tokenizer import Tokenizer

UNKNOWN_PENALTY = 10  # SentencePiece scores an unknown character this far below its rarest piece

_SOURCE, _TARGET = "source.spm", "target.spm"
_END_OF_VARIANTS = 0x30000  # no later character has a decomposition
_NON_JOINER = "\u200c"  # part of the spelling of Persian words; SentencePiece reads it as a space


class Splitter:
    """One side's SentencePiece model, and the id that each of its pieces has in the vocabulary."""

    def __init__(self, model: bytes, pieces: list[str], unread: str) -> None:
        from sentencepiece import SentencePieceProcessor

        self.model, self._unread = model, unread
        self._processor = SentencePieceProcessor(model_proto=model)
        self.pieces: list[str] = self._processor.id_to_piece(list(range(len(self._processor))))
        ids = {piece: index for index, piece in enumerate(pieces)}
        ids |= {WORD_START + slot: ids[slot] for slot in SLOT_PIECES}
        self.ids = np.array([ids.get(piece, UNK) for piece in self.pieces], np.int32)

    def encode(self, texts: Sequence[str]) -> list[np.ndarray]:
        return [self.ids[numbers] for numbers in self._processor.encode(list(texts))]

    @cached_property
    def _text_pieces(self) -> list[str]:
        return [self.pieces[number] for number in np.flatnonzero(self.ids >= FIRST_TEXT)]

    @cached_property
    def alphabet(self) -> frozenset[str]:
        """The characters that are pieces, and those that the normaliser respells with them."""
        own = {piece for piece in self._text_pieces if len(piece) == 1} - set(self._unread)
        changed = filter(_is_variant, map(chr, range(_END_OF_VARIANTS)))
        spellings = {c: self._processor.normalize(c).strip(WORD_START) for c in {*own, *changed}}
        known = {c for c, spelling in spellings.items() if spelling and own.issuperset(spelling)}
        if not self._processor.normalize(_NON_JOINER):
            known.add(_NON_JOINER)
        return frozenset(known)

    def compounds(self) -> list[str]:
        words = (piece for piece in self._text_pieces if len(piece) > 1 and piece.isalpha())
        return [word for word in words if not self.alphabet.issuperset(word)]


def _is_variant(character: str) -> bool:
    """Whether it is another form of some plain text, and says no more than that does. Full-width
    commas and ligatures are; the likes of ², ½ and ™ would lose their meaning."""
    if not unicodedata.decomposition(character):
        return False
    category = unicodedata.category(character)
    is_plain = category[0] == "P" or category in ("Lu", "Ll", "Lt", "Lo", "Nd", "Mn", "Mc")
    return is_plain or unicodedata.east_asian_width(character) in "FH"


class UnigramVocabulary(Vocabulary):
    FILE = "unigram.json"

    def __init__(
        self,
        pieces: list[str],
        written: int,
        source_model: bytes,
        target_model: bytes,
        stand_ins: list[list[int]],
        unread: str = "",
    ) -> None:
        """`unread` has the characters that are pieces, but that no source was seen to hold."""
        self._pieces, self.written, self._stand_ins = pieces, written, stand_ins
        self._source_model, self._target_model, self._unread = source_model, target_model, unread

    @classmethod
    def load(cls, folder: Path) -> Self:
        source = (folder / _SOURCE).read_bytes()
        target = (folder / _TARGET).read_bytes() if (folder / _TARGET).exists() else source
        stored = json.loads((folder / cls.FILE).read_bytes())
        return cls(source_model=source, target_model=target, **stored)

    def files(self) -> dict[str, bytes]:
        stored: dict[str, Any] = {
            "written": self.written,
            "stand_ins": self._stand_ins,
            "unread": self._unread,
            "pieces": self._pieces,
        }
        files = {self.FILE: json.dumps(stored, ensure_ascii=False).encode()}
        files[_SOURCE] = self._source_model
        return files if self.has_one_model else files | {_TARGET: self._target_model}

    def tokenizer(self, portable: bool = False) -> "Tokenizer":
        from nmt_model.tokenization.unigram_tokenizer import UnigramTokenizer

        return UnigramTokenizer(self, portable)

    @property
    def has_one_model(self) -> bool:
        return self._source_model == self._target_model

    @cached_property
    def source(self) -> Splitter:
        return Splitter(self._source_model, self._pieces, self._unread)

    @cached_property
    def target(self) -> Splitter:
        return self.source if self.has_one_model else Splitter(self._target_model, self._pieces, "")

    def encode(self, texts: Sequence[str], is_target: bool = False) -> list[np.ndarray]:
        """The ids that the tokenizer gives, without TensorFlow."""
        return (self.target if is_target else self.source).encode(texts)

    @property
    def pieces(self) -> list[str]:
        return self._pieces

    @property
    def alphabet(self) -> frozenset[str]:
        return self.source.alphabet

    @property
    def target_alphabet(self) -> frozenset[str]:
        return self.target.alphabet

    def compounds(self, is_target: bool = False) -> list[str]:
        return (self.target if is_target else self.source).compounds()

    @property
    def stand_ins(self) -> list[list[int]]:
        return self._stand_ins

    def surfaces(self) -> list[bytes]:
        """A slot begins a word, as the piece that it stands in for does."""
        surfaces = super().surfaces()
        surfaces[FIRST_SLOT:FIRST_TEXT] = [f" {slot}".encode() for slot in SLOT_PIECES]
        return surfaces

    def writable(self) -> np.ndarray:
        return super().writable() & (np.arange(len(self)) < self.written)

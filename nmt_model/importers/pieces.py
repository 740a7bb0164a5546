"""A checkpoint's pieces, put into our order of ids."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import regex
from sentencepiece import SentencePieceProcessor
from sentencepiece.sentencepiece_model_pb2 import ModelProto  # type: ignore[attr-defined]

from nmt_model.errors import ModelError
from nmt_model.importers.checkpoint import Checkpoint
from nmt_model.tokenization.unigram import UNKNOWN_PENALTY, UnigramVocabulary
from nmt_model.tokenization.vocabulary import (
    SLOT_COUNT,
    SLOT_PIECES,
    SPECIAL_PIECES,
    TAG,
    WORD_START,
)

_KINDS = ModelProto.SentencePiece
# Private-use characters are our slots and marks, so a model's own pieces for them are left out.
_RESERVED = regex.compile(r"\p{Co}")
# What a model most reliably copies, whatever the script of its target, comes first.
_STAND_INS = [
    regex.compile(WORD_START + shape) for shape in ("[1-9][1-9]", "[0-9]+", r"\p{Lu}\w*", ".+")
]


class SpecialRows(NamedTuple):
    """The checkpoint's ids for our special pieces, in their order."""

    pad: int
    unknown: int
    start: int
    end: int


def read_sentencepiece(checkpoint: Checkpoint, file: str) -> Any:
    with checkpoint.reading(file) as path:
        model = ModelProto.FromString(path.read_bytes())
        if not model.HasField("normalizer_spec"):  # the last part of the file
            raise ValueError("it ends before its normaliser")
        SentencePieceProcessor(model_proto=path.read_bytes())  # which checks the rest
    spec = model.trainer_spec
    if spec.model_type != spec.UNIGRAM or spec.treat_whitespace_as_suffix:
        raise ModelError(f"{checkpoint.name}: {file} is not a SentencePiece unigram model")
    return model


def arrange(
    ids: Mapping[str, int], special: SpecialRows, source: Any, target: Any
) -> tuple[UnigramVocabulary, np.ndarray]:
    """From the checkpoint's id of each piece and each side's SentencePiece model: our vocabulary,
    and for each of its ids the row of the checkpoint's embedding."""
    usable = {
        piece: row
        for piece, row in sorted(ids.items(), key=lambda item: item[1])
        if row not in special and piece not in SPECIAL_PIECES and not _RESERVED.search(piece)
    }
    tags = [piece for piece in usable if TAG.fullmatch(piece)]
    own_source, own_target = _scores(source), _scores(target)
    listed = {entry.piece for model in (source, target) for entry in model.pieces}
    strays = usable.keys() - listed - set(tags)
    read, written = (_readable(own, usable, strays) for own in (own_source, own_target))
    for tag in tags:  # or a user's text could choose the target language
        read.pop(tag, None), written.pop(tag, None)

    text = [piece for piece in usable if piece in written]
    pieces = [*SPECIAL_PIECES, *SLOT_PIECES, *text]
    written_count = len(pieces)
    pieces += [piece for piece in usable if piece in read and piece not in written] + tags
    place = {piece: index for index, piece in enumerate(pieces)}
    words = _stand_ins(read, written)
    stand_ins = [[place[p] for p in (word, word[1:]) if p in written] for word in words]
    vocabulary = UnigramVocabulary(
        pieces,
        written_count,
        _model_of(read, source),
        _model_of(written, target),
        stand_ins,
        unread="".join(p for p in read if len(p) == 1 and p not in own_source and p not in strays),
    )
    rows = [usable[piece] for piece in (*words, *pieces[len(special) + SLOT_COUNT :])]
    return vocabulary, np.array([*special, *rows])


def _scores(model: Any) -> dict[str, float]:
    kinds = (_KINDS.NORMAL, _KINDS.USER_DEFINED)
    return {entry.piece: entry.score for entry in model.pieces if entry.type in kinds}


def _readable(
    own: dict[str, float], usable: Mapping[str, int], strays: set[str]
) -> dict[str, float]:
    """The scores of the pieces that one side's text is split into.

    Marian's vocabulary and its SentencePiece models disagree both ways. A piece with no id is
    left out, so its text is spelled with shorter pieces where Marian would read `<unk>`. A run of
    characters that the model lacks is looked up as it is, so those that have an id are added.
    """
    rare = min(own.values()) - UNKNOWN_PENALTY
    scores = {piece: score for piece, score in own.items() if piece in usable}
    for piece in usable:
        if (len(piece) == 1 or piece in strays) and own.keys().isdisjoint(piece):
            scores[piece] = rare
    return scores


def _stand_ins(read: dict[str, float], written: dict[str, float]) -> list[str]:
    """A word for each slot. The rarest come first, since a source may hold the word itself."""
    shared = sorted((p for p in read if p in written), key=lambda p: read[p] + written[p])
    words = dict.fromkeys(p for shape in _STAND_INS for p in shared if shape.fullmatch(p))
    chosen = list(words) or shared
    if not chosen:
        raise ValueError("its source and target share no piece")
    return [chosen[number % len(chosen)] for number in range(SLOT_COUNT)]


def _model_of(scores: dict[str, float], original: Any) -> bytes:
    """A SentencePiece model of these pieces and the slots, which normalises as `original` does."""
    model = ModelProto()
    model.normalizer_spec.precompiled_charsmap = original.normalizer_spec.precompiled_charsmap
    model.normalizer_spec.add_dummy_prefix = original.normalizer_spec.add_dummy_prefix
    model.pieces.add(piece="<unk>", type=_KINDS.UNKNOWN)
    slots = [space + slot for space in ("", WORD_START) for slot in SLOT_PIECES]
    for piece, score in (dict.fromkeys(slots, -1.0) | scores).items():
        model.pieces.add(piece=piece, score=score)
    return model.SerializeToString()

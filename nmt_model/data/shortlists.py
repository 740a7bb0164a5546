"""Learning which pieces each source piece is likely to be translated into."""

from collections.abc import Sequence

import numpy as np

from nmt_model.data.lexicon import translation_counts
from nmt_model.tokenization.vocabulary import EOS, FIRST_TEXT, Vocabulary

# The rows of <pad>, <unk> and so on hold the pieces that are always allowed.
FREQUENT_ROWS = 8

_CANDIDATES = 128
_FREQUENT = 512
# A candidate costs a column whenever its source piece occurs, so it has to be this probable.
_LEAST_PROBABILITY = 3e-5
_MAX_VOCABULARY = 16_384  # the table of counts is square


def learn_shortlist(
    pairs: Sequence[tuple[np.ndarray, np.ndarray]],
    vocabulary: Vocabulary,
    inherited: np.ndarray | None = None,
) -> np.ndarray | None:
    """For each source id, its likeliest target ids, padded with `<eos>`: [V, candidates].

    A fine-tuned model passes the shortlist that it `inherited`, and keeps all of it.
    """
    size, writable = len(vocabulary), vocabulary.writable()
    if size > _MAX_VOCABULARY:
        return None
    counts = translation_counts(pairs, size, size)
    counts *= writable
    frequent = np.argsort(-counts.sum(axis=0))[:_FREQUENT]
    least = _LEAST_PROBABILITY * (counts.sum(axis=1) + 1)
    counts[:, frequent] = 0
    table = np.full((size, _CANDIDATES), EOS, np.int32)
    for piece in range(FIRST_TEXT, size):
        best = np.argpartition(-counts[piece], _CANDIDATES)[:_CANDIDATES]
        table[piece] = np.sort(np.where(counts[piece, best] > least[piece], best, EOS))
    table.flat[: len(frequent)] = np.where(writable[frequent], frequent, EOS)
    return table if inherited is None else _merge(inherited, table)


def _merge(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    rows = [np.union1d(*both) for both in zip(first, second, strict=True)]
    width = max(map(len, rows))
    return np.stack([np.pad(row, (0, width - len(row)), constant_values=EOS) for row in rows])

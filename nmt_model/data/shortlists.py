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


def learn_shortlist(
    pairs: Sequence[tuple[np.ndarray, np.ndarray]],
    vocabulary: Vocabulary,
    inherited: np.ndarray | None = None,
) -> np.ndarray:
    """For each source id, its likeliest target ids, padded with `<eos>`: [V, candidates].

    A fine-tuned model passes the shortlist that it `inherited`, and keeps all of it.
    """
    size, writable = len(vocabulary), vocabulary.writable()
    links = translation_counts(pairs, size, size)
    counts = links.counts * writable[links.target]
    frequent = np.argsort(-np.bincount(links.target, counts, size))[:_FREQUENT]
    least = _LEAST_PROBABILITY * (np.bincount(links.source, counts, size) + 1)
    is_kept = (counts > least[links.source]) & (links.source >= FIRST_TEXT)
    kept = np.flatnonzero(is_kept & ~np.isin(links.target, frequent))
    kept = kept[np.lexsort((-counts[kept], links.source[kept]))]
    sources, targets = links.source[kept], links.target[kept]
    ranks = np.arange(len(kept)) - np.searchsorted(sources, sources)
    is_best = ranks < _CANDIDATES
    table = np.full((size, _CANDIDATES), EOS, np.int32)
    table[sources[is_best], ranks[is_best]] = targets[is_best]
    table.sort(axis=1)
    table.flat[: len(frequent)] = np.where(writable[frequent], frequent, EOS)
    return table if inherited is None else _merge(inherited, table)


def _merge(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    rows = [np.union1d(*both) for both in zip(first, second, strict=True)]
    width = max(map(len, rows))
    return np.stack([np.pad(row, (0, width - len(row)), constant_values=EOS) for row in rows])

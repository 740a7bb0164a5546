"""What makes a pair differ from epoch to epoch, so that a long run does not learn it by heart."""

import numpy as np

from nmt_model.config import TrainConfig
from nmt_model.data.records import SENTENCES, lengths_of, spread
from nmt_model.tokenization.vocabulary import PAD, Vocabulary

# The end of a run sees targets only as it will have to write them.
NOISY_SHARE = 0.75
_SPLIT_ROUNDS = 2


class Noise:
    def __init__(self, vocabulary: Vocabulary, config: TrainConfig) -> None:
        self._config = config
        ids = {piece: index for index, piece in enumerate(vocabulary.pieces)}
        self._halves = np.full((len(ids), 2), PAD, np.int32)
        self._is_tag = np.isin(np.arange(len(ids)), list(vocabulary.tags.values()))
        for left, right in reversed(vocabulary.merges()):
            if right[-1].isalpha():
                self._halves[ids[left + right]] = ids[left], ids[right]

    def __call__(
        self, records: np.ndarray, chosen: np.ndarray, random: np.random.Generator, is_ending: bool
    ) -> list[np.ndarray]:
        """The sources and the targets of the chosen records, each laid end to end."""
        config, lengths = self._config, lengths_of(records)
        starts = np.cumsum(lengths) - lengths
        is_reversed = random.random(len(chosen)) < (0 if is_ending else config.reversed_pairs)
        # A variant's source is untidy on purpose, so it would make a poor target.
        is_variant = (random.random(len(chosen)) < config.augmentation) & ~is_reversed
        first = SENTENCES * chosen + 2 * is_variant
        rates = (config.subword_dropout, 0 if is_ending else config.subword_dropout)
        sources, targets = (
            self._split(records[spread(starts[side], lengths[side])], rate, random)
            for side, rate in zip((first + is_reversed, first + ~is_reversed), rates, strict=True)
        )
        return [sources, targets[~self._is_tag[targets]]]

    def _split(self, ids: np.ndarray, rate: float, random: np.random.Generator) -> np.ndarray:
        """Undo the merge that made a piece, and perhaps those that made its halves."""
        is_open = np.ones(len(ids), bool)
        for _ in range(_SPLIT_ROUNDS if rate else 0):
            splits = is_open & (self._halves[ids, 0] != PAD) & (random.random(len(ids)) < rate)
            halves = self._halves[ids[splits]].ravel()
            ids, is_open = np.repeat(ids, 1 + splits), np.repeat(splits, 1 + splits)
            ids[is_open] = halves
        return ids

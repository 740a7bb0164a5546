"""Batches of one shape, with several sentences to a row, so that JAX compiles a single step."""

import json
import lzma
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Self

import numpy as np
from keras import ops

from nmt_model.config import Settings
from nmt_model.data.noise import Noise, lengths_of, spread
from nmt_model.layers.layout import HIDDEN, Layout, Tensor
from nmt_model.storage.model_files import VOCABULARY
from nmt_model.tokenization.vocabulary import BOS, EOS, Vocabulary

_EPOCHS_AHEAD = 2


class SharedRows(Layout):
    """Each row holds sentences end to end, and none sees another. `ends` marks their last ids."""

    def __init__(self, ids: Tensor, ends: Tensor) -> None:
        super().__init__(ids)
        ends = ops.cast(ends, "int32")
        self._sentence = ops.cumsum(ends, axis=1) - ends

    def positions(self) -> Tensor:
        is_earlier = ops.tril(ops.ones((self.length, self.length), "bool"), -1)
        is_same = self._sentence[:, :, None] == self._sentence[:, None, :]
        return self.to_rows(ops.sum(is_same & is_earlier, axis=2))

    def bias_towards(self, keys: Self) -> Tensor:
        is_other = self._sentence[:, None, :, None] != keys._sentence[:, None, None, :]
        return ops.cast(is_other, "float32") * HIDDEN

    def causal_bias(self) -> Tensor:
        return super().causal_bias() + self.bias_towards(self)


def layouts(source: Tensor, labels: Tensor) -> tuple[SharedRows, SharedRows]:
    """The decoder reads the labels one place later, with `<bos>` where a sentence starts."""
    earlier = ops.pad(labels[:, :-1], [(0, 0), (1, 0)], constant_values=EOS)
    target = ops.where(earlier == EOS, BOS, earlier)
    return SharedRows(source, source == EOS), SharedRows(target, labels == EOS)


def fill_rows(sides: list[np.ndarray], width: int) -> np.ndarray:
    """Sources and targets as [rows, 2, width]. A pair that no row could hold is left out."""
    lengths = np.stack([lengths_of(side) for side in sides], axis=1)
    sizes = lengths.max(axis=1)
    waiting = np.argsort(-sizes, kind="stable")
    kept = waiting = waiting[sizes[waiting] <= width]
    row, offset, used = np.zeros_like(sizes), np.zeros_like(lengths), np.zeros((0, 2), int)
    while len(waiting):
        # Each row takes the longest pair that fits, and that no roomier row has taken.
        roomiest = np.argsort(used.max(axis=1))
        first = np.searchsorted(-sizes[waiting], used[roomiest].max(axis=1) - width)
        rank = np.arange(len(first))
        picks = np.maximum.accumulate(first - rank) + rank
        picks = picks[picks < len(waiting)]
        pairs, rows = waiting[picks], roomiest[: len(picks)]
        row[pairs], offset[pairs] = rows, used[rows]
        used[rows] += lengths[pairs]
        waiting = np.delete(waiting, picks)
        if not len(picks):
            more = lengths[waiting].sum(axis=0).max() // width + 1
            used = np.pad(used, [(0, more), (0, 0)])
    grid = np.zeros((len(used), 2, width), np.uint16)
    for side, (ids, length) in enumerate(zip(sides, lengths.T, strict=True)):
        starts = (row[kept] * 2 + side) * width + offset[kept, side]
        values = ids[spread((np.cumsum(length) - length)[kept], length[kept])]
        grid.reshape(-1)[spread(starts, length[kept])] = values
    return grid


class Arrays:
    """What `pack.py` wrote."""

    def __init__(self, folder: Path) -> None:
        self.vocabulary = Vocabulary((folder / VOCABULARY).read_text(encoding="utf-8"))
        self._corpora = json.loads((folder / "prepared.json").read_bytes())["corpora"]
        self._records, dev = (
            np.frombuffer(lzma.decompress((folder / name).read_bytes()), "<u2")
            for name in ("train.xz", "dev.xz")
        )
        sentences = np.split(dev, np.cumsum(lengths_of(dev))[:-1])
        self.dev_sources, self.dev_targets = sentences[::2], sentences[1::2]

    def batches(self, settings: Settings, is_ending: bool) -> Iterator[np.ndarray]:
        """Endless [B, 2, T]. Work on the first epochs starts at once, on other threads."""
        config, width = settings.train, settings.model.max_length
        size, noise = max(1, config.batch_tokens // width), Noise(self.vocabulary, config)
        weights = np.repeat(
            [settings.data.weights.get(c["name"], c["weight"]) for c in self._corpora],
            [corpus["pairs"] for corpus in self._corpora],
        )
        seeds = np.random.default_rng([config.seed, is_ending])

        def epoch(random: np.random.Generator) -> np.ndarray:
            repeats = (weights + random.random(len(weights))).astype(int)
            chosen = random.permutation(np.repeat(np.arange(len(weights)), repeats))
            rows = random.permutation(
                fill_rows(noise(self._records, chosen, random, is_ending), width)
            )
            return np.resize(rows, (-(-len(rows) // size), size, 2, width))

        pool = ThreadPoolExecutor(_EPOCHS_AHEAD)
        coming = deque(pool.submit(epoch, random) for random in seeds.spawn(_EPOCHS_AHEAD))

        def generate() -> Iterator[np.ndarray]:
            while True:
                coming.append(pool.submit(epoch, *seeds.spawn(1)))
                yield from coming.popleft().result()

        return generate()

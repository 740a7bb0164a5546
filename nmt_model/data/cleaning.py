"""Deciding which pairs to keep, and counting why the others go."""

import hashlib
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator

import regex

from nmt_model.config import DataConfig
from nmt_model.data.prepared import Pair
from nmt_model.data.tags import split_tags

_NOT_ALPHANUMERIC = regex.compile(r"[^\p{L}\p{M}\p{N}]+")
# Short phrases vary too much in length to judge by ratio.
_RATIO_SLACK_BYTES = 12
# Far over any model's length in tokens; dropped before they cost any work.
MAX_CHARACTERS = 20_000
OVER_LONG = "over-long"
OVERLAP = "overlap with the dev set"


def _digest(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=7).digest())


def sentence_key(text: str) -> int:
    """Equal for sentences that differ only in tags, case, spacing or punctuation."""
    return _digest(_NOT_ALPHANUMERIC.sub("", split_tags(text)[1].casefold()))


def tidy(text: str) -> str:
    return unicodedata.normalize("NFC", " ".join(text.split()))


class Cleaner:
    def __init__(self, config: DataConfig) -> None:
        self._config = config
        self._seen: set[int] = set()

    def __call__(self, pairs: Iterable[Pair], dropped: Counter[str]) -> Iterator[Pair]:
        """A pair counts as a duplicate also if an earlier call has seen it."""
        for raw_source, raw_target in pairs:
            source, target = tidy(raw_source), tidy(raw_target)
            if reason := self._reason_to_drop(split_tags(source)[1], target):
                dropped[reason] += 1
            else:
                yield source, target

    def _reason_to_drop(self, source: str, target: str) -> str | None:
        if not source or not target:
            return "empty side"
        if source == target and not self._config.keep_copies:
            return "target copies the source"
        if max(len(source), len(target)) > MAX_CHARACTERS:
            return OVER_LONG
        # Bytes, because a character of Chinese says as much as several letters.
        shorter, longer = sorted(
            len(side.encode()) + _RATIO_SLACK_BYTES for side in (source, target)
        )
        if longer > self._config.max_length_ratio * shorter:
            return "length ratio"
        if (digest := _digest(f"{source}\t{target}")) in self._seen:
            return "duplicate"
        self._seen.add(digest)
        return None

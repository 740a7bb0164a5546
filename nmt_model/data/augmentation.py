"""Variants of a pair that teach what tidy corpora lack: slots, names, labels and chat."""

import itertools
import random
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import regex

from nmt_model.data.lexicon import translation_counts
from nmt_model.text.typography import SLOT
from nmt_model.tokenization.vocabulary import SLOT_COUNT, SLOT_PIECES

Pair = tuple[str, str]

WORD = regex.compile(r"(?<![\p{L}\p{M}'])[\p{L}\p{M}]+(?![\p{L}\p{M}]|'t)")
_INNER_NAME = regex.compile(r"(?<=\p{Ll} )\p{Lu}\p{Ll}{2,}\b")
_SLOT = regex.compile(SLOT)
_DICTIONARY_WORDS = 6000
_DICTIONARY_PAIRS = 150_000
_FUNCTION_WORD_SHARE = 0.01


class Link(NamedTuple):
    """A word and its translation, each of which occurs once in its side of the pair."""

    source: str
    target: str


def learn_dictionary(pairs: Sequence[Pair]) -> dict[str, list[str]]:
    """Likely translations of common content words, all in lower case."""
    counts, words, encoded = [], [], []
    for side in zip(*pairs[:_DICTIONARY_PAIRS], strict=True):
        counts.append(Counter(word for text in side for word in WORD.findall(text.lower())))
        words.append(["", *(word for word, _ in counts[-1].most_common(_DICTIONARY_WORDS))])
        ids = {word: index for index, word in enumerate(words[-1])}
        encoded.append([[ids.get(word, 0) for word in WORD.findall(text.lower())] for text in side])
    links = translation_counts(list(zip(*encoded, strict=True)), len(words[0]), len(words[1]))
    totals = [np.array([side[word] for word in w]) for side, w in zip(counts, words, strict=True)]
    frequent = max(totals[0].max(), 1) * _FUNCTION_WORD_SHARE
    # In a tiny vocabulary every word is frequent, and any of them will do.
    first_content_word = min(int((totals[0] > frequent).sum()), len(words[0]) // 20) + 1
    dictionary = {}
    for index in range(first_content_word, len(words[0])):
        is_likely = links[index] > np.maximum(0.08 * (totals[0][index] + totals[1]), 2)
        if found := [words[1][target] for target in np.flatnonzero(is_likely) if target]:
            dictionary[words[0][index]] = found
    return dictionary


def number_slots(pair: Pair, first: int = 0) -> Pair:
    """Slots renumbered in source order, as they are at translation time."""
    order = dict(zip(map(ord, _SLOT.findall(pair[0])), SLOT_PIECES[first:], strict=False))
    return (pair[0].translate(order), pair[1].translate(order)) if order else pair


def _replace_word(text: str, word: str, replacement: str) -> str:
    return WORD.sub(lambda match: replacement if match[0] == word else match[0], text)


def _capitalize(text: str) -> str:
    return text[:1].upper() + text[1:]


class Augmenter:
    """Makes one seeded variant of each pair. It knows no language but through `sample`."""

    def __init__(self, sample: Sequence[Pair], seed: int) -> None:
        self._random = random.Random(seed)
        self._dictionary = learn_dictionary(sample)
        names = Counter(name for pair in sample for name in self._copied_names(pair))
        # A name that is already in the target's spelling must stay as it is too.
        names.update(name for _, target in sample for name in _INNER_NAME.findall(target))
        self._names = sorted(names)
        self._name_weights = list(itertools.accumulate(names[name] ** 0.5 for name in self._names))
        self._previous: Pair | None = None
        self._kinds: dict[Callable[[Pair], Pair | None], int] = {
            self._without_final_punctuation: 22,
            self._as_chat: 8,
            self._with_slots: 20,
            self._with_tags: 12,
            self._with_other_names: 40,
            self._name_alone: 7,
            self._in_title_case: 2,
            self._single_word: 5,
            self._after_previous: 4,
        }

    def __call__(self, pair: Pair) -> Pair:
        kinds = self._random.choices(list(self._kinds), list(self._kinds.values()), k=3)
        variant = next(filter(None, (kind(pair) for kind in kinds)), pair)
        self._previous = pair
        # Few sentences have many slots, so start some higher up to train them all.
        spare = SLOT_COUNT - len(_SLOT.findall(variant[0]))
        return number_slots(variant, self._random.choice([0, self._random.randint(0, spare)]))

    @staticmethod
    def _copied_names(pair: Pair) -> list[str]:
        targets = set(WORD.findall(pair[1]))
        return [w for w in WORD.findall(pair[0]) if len(w) > 2 and w.istitle() and w in targets]

    def _some_links(self, pair: Pair, most: int) -> list[Link]:
        sources, targets = (Counter(WORD.findall(side)) for side in pair)
        unclaimed = {word.lower(): word for word, count in targets.items() if count == 1}
        links = []
        for word in (word for word, count in sources.items() if count == 1):
            copied = [word.lower()] if len(word) > 2 else []
            for translation in copied + self._dictionary.get(word.lower(), []):
                if translation in unclaimed:
                    links.append(Link(word, unclaimed.pop(translation)))
                    break
        return self._random.sample(links, min(len(links), self._random.randint(1, most)))

    @staticmethod
    def _free_slots(pair: Pair) -> list[str]:
        return [slot for slot in SLOT_PIECES if slot not in pair[0]]

    def _without_final_punctuation(self, pair: Pair) -> Pair | None:
        source = pair[0].rstrip(".?! ")
        return (source, pair[1].rstrip(".。 ") or pair[1]) if source not in ("", pair[0]) else None

    def _as_chat(self, pair: Pair) -> Pair:
        source, target = self._without_final_punctuation(pair) or pair
        if self._random.random() < 0.3:
            source = source.replace("'", "").replace(", ", " ") or source
        return source.capitalize(), target

    def _in_title_case(self, pair: Pair) -> Pair | None:
        source, target = self._without_final_punctuation(pair) or pair
        words = source.split(" ")
        return (" ".join(map(_capitalize, words)), target) if len(words) <= 10 else None

    def _with_slots(self, pair: Pair) -> Pair | None:
        source, target = pair
        for link, slot in zip(self._some_links(pair, 3), self._free_slots(pair), strict=False):
            source = _replace_word(source, link.source, slot)
            target = _replace_word(target, link.target, slot)
        return (source, target) if source != pair[0] and WORD.search(source) else None

    def _with_tags(self, pair: Pair) -> Pair | None:
        """Slots around a word, as tags stand, or after it, as an emoji does."""
        source, target = pair
        free = self._free_slots(pair)
        links = self._some_links(pair, 2)
        for link, opening, closing in zip(links, free[::2], free[1::2], strict=False):
            form = self._random.choice([f"{opening} {{}}{closing}"] * 3 + [f"{{}} {closing}"])
            source = _replace_word(source, link.source, form.format(link.source))
            target = _replace_word(target, link.target, form.format(link.target))
        if len(free) > 5 and self._random.random() < 0.15:
            return f"{free[-1]} {source}{free[-2]}", f"{free[-1]} {target}{free[-2]}"
        return (source, target) if source != pair[0] else None

    def _any_name(self) -> str:
        name, tail = self._random.choices(self._names, cum_weights=self._name_weights, k=2)
        is_invented = self._random.random() < 0.3
        return name[: len(name) // 2 + 1] + tail[len(tail) // 2 :] if is_invented else name

    def _name_alone(self, _: Pair) -> Pair | None:
        """As under a letter. Cleaning drops such pairs, since their sides are equal."""
        if not self._names:
            return None
        name = " ".join(self._any_name() for _ in range(self._random.randint(1, 2)))
        return name, name

    def _with_other_names(self, pair: Pair) -> Pair | None:
        source, target = pair
        for name in dict.fromkeys(self._copied_names(pair)) if self._names else ():
            other = self._any_name()
            source, target = _replace_word(source, name, other), _replace_word(target, name, other)
        return (source, target) if source != pair[0] else None

    def _single_word(self, pair: Pair) -> Pair | None:
        links = self._some_links(pair, 1)
        return (_capitalize(links[0].source), _capitalize(links[0].target)) if links else None

    def _after_previous(self, pair: Pair) -> Pair | None:
        """Two sentences in one, so that a missed sentence break loses nothing."""
        if self._previous is None or _SLOT.search(self._previous[0]):
            return None
        return f"{self._previous[0]} {pair[0]}", f"{self._previous[1]} {pair[1]}"

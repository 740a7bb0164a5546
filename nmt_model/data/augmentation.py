"""Variants of a pair that teach what tidy corpora lack: slots, names, terms, labels and chat."""

import itertools
import random
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import regex

from nmt_model.data.lexicon import translation_counts
from nmt_model.data.prepared import Pair
from nmt_model.text.typography import SLOT
from nmt_model.tokenization.vocabulary import SLOT_COUNT, SLOT_PIECES

WORD = regex.compile(r"(?<![\p{L}\p{M}'])[\p{L}\p{M}]+(?![\p{L}\p{M}]|'t)")
_INNER_NAME = regex.compile(r"(?<=\p{Ll} )\p{Lu}\p{Ll}{2,}\b")
_FULL_NAME = regex.compile(r"\b\p{Lu}\p{Ll}{2,}(?: \p{Lu}\p{Ll}+)*\b")
_SLOT = regex.compile(SLOT)
_NUMBER = regex.compile(r"\d+(?:[.,:/-]\d+)*")
_NUMBER_VARIANT_SHARE = 0.8  # of the variants of a pair that holds a number
_SHORTEST_TERM = 4
_DICTIONARY_WORDS = 25_000
_DICTIONARY_PAIRS = 200_000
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
    is_likely = links.counts > np.maximum(
        0.08 * (totals[0][links.source] + totals[1][links.target]), 2
    )
    is_likely &= (links.source >= first_content_word) & (links.target > 0)
    dictionary: dict[str, list[str]] = {}
    for source, target in zip(links.source[is_likely], links.target[is_likely], strict=True):
        dictionary.setdefault(words[0][source], []).append(words[1][target])
    return dictionary


def number_slots(pair: Pair, first: int = 0) -> Pair:
    """Slots renumbered in source order, as they are at translation time."""
    order = dict(zip(map(ord, _SLOT.findall(pair[0])), SLOT_PIECES[first:], strict=False))
    return (pair[0].translate(order), pair[1].translate(order)) if order else pair


def _replace_word(text: str, word: str, replacement: str) -> str:
    return WORD.sub(lambda match: replacement if match[0] == word else match[0], text)


def _replace_numbers(text: str, others: list[str]) -> str:
    remaining = iter(others)
    return _NUMBER.sub(lambda _: next(remaining), text)


def _phrase(pair: Pair, first: Link, second: Link) -> Link | None:
    """Two neighbours whose translations are neighbours too, or have a short word between them."""
    words = WORD.findall(pair[1])
    start, end = sorted(words.index(link.target) for link in (first, second))
    phrase = Link(f"{first.source} {second.source}", " ".join(words[start : end + 1]))
    is_close = len(phrase.target) <= len(f"{first.target} the {second.target}")
    return phrase if is_close and phrase.source in pair[0] and phrase.target in pair[1] else None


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
        # An ordinary word has to be translated, however often a title or a product holds it.
        ordinary = {word for word in self._dictionary if word not in self._dictionary[word]}
        self._names = sorted(name for name in names if name.lower() not in ordinary)
        self._name_weights = list(itertools.accumulate(names[name] ** 0.5 for name in self._names))
        self._previous: Pair | None = None
        self._kinds: dict[Callable[[Pair], Pair | None], int] = {
            self._without_final_punctuation: 18,
            self._as_chat: 8,
            self._with_slots: 14,
            self._with_decoration: 4,
            self._with_planted_terms: 28,
            self._with_other_names: 30,
            self._with_name_slots: 10,
            self._name_alone: 2,
            self._in_title_case: 2,
            self._single_word: 4,
            self._after_previous: 4,
        }

    def __call__(self, pair: Pair) -> Pair:
        kinds = self._random.choices(list(self._kinds), list(self._kinds.values()), k=3)
        if self._random.random() < _NUMBER_VARIANT_SHARE:
            kinds.insert(0, self._with_other_numbers)
        variant = next(filter(None, (kind(pair) for kind in kinds)), pair)
        self._previous = pair
        # Few sentences have many slots, so start some higher up to train them all.
        spare = SLOT_COUNT - len(_SLOT.findall(variant[0]))
        return number_slots(variant, self._random.choice([0, self._random.randint(0, spare)]))

    @staticmethod
    def _copied_names(pair: Pair) -> list[str]:
        targets = set(WORD.findall(pair[1]))
        return [w for w in WORD.findall(pair[0]) if len(w) > 2 and w.istitle() and w in targets]

    def _links(self, pair: Pair) -> list[Link]:
        """In the source's order."""
        sources, targets = (Counter(WORD.findall(side)) for side in pair)
        unclaimed = {word.lower(): word for word, count in targets.items() if count == 1}
        links = []
        for word in (word for word, count in sources.items() if count == 1):
            copied = [word.lower()] if len(word) > 2 else []
            for translation in copied + self._dictionary.get(word.lower(), []):
                if translation in unclaimed:
                    links.append(Link(word, unclaimed.pop(translation)))
                    break
        return links

    def _some(self, links: list[Link], most: int) -> list[Link]:
        return self._random.sample(links, min(len(links), self._random.randint(1, most)))

    def _some_links(self, pair: Pair, most: int) -> list[Link]:
        return self._some(self._links(pair), most)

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

    def _with_decoration(self, pair: Pair) -> Pair | None:
        """A slot after a word, as an emoji stands."""
        for link, slot in zip(self._some_links(pair, 1), self._free_slots(pair), strict=False):
            return (
                _replace_word(pair[0], link.source, f"{link.source} {slot}"),
                _replace_word(pair[1], link.target, f"{link.target} {slot}"),
            )
        return None

    def _with_other_numbers(self, pair: Pair) -> Pair | None:
        """Slots that stand for a count, or other short numbers, so that each one gets copied."""
        if not (numbers := _NUMBER.findall(pair[0])) or numbers != _NUMBER.findall(pair[1]):
            return None
        slots, others = self._free_slots(pair), []
        for number in numbers:
            if slots and self._random.random() < 0.7:
                others.append(slots.pop())
            else:  # grammar agrees with 1
                is_free = len(number) <= 2 and number != "1" and number[0] != "0"
                others.append(str(self._random.randint(2, 99)) if is_free else number)
        return _replace_numbers(pair[0], others), _replace_numbers(pair[1], others)

    def _with_planted_terms(self, pair: Pair) -> Pair | None:
        """Words of the translation inside the source, as a glossary puts them there."""
        source, target = pair
        links = [link for link in self._links(pair) if len(link.source) >= _SHORTEST_TERM]
        words = [link for link in links if link.source.lower() != link.target.lower()]
        phrases = list(filter(None, (_phrase(pair, *both) for both in itertools.pairwise(links))))
        for link in self._some(phrases if phrases and self._random.random() < 0.4 else words, 2):
            is_small = link.source.islower() or (
                target.startswith(link.target) and self._random.random() < 0.5
            )
            term = link.target[0].lower() + link.target[1:] if is_small else link.target
            if " " in link.source:
                source = source.replace(link.source, term, 1)
            else:
                source = _replace_word(source, link.source, term)
        return (source, target) if source != pair[0] else None

    def _with_name_slots(self, pair: Pair) -> Pair | None:
        source, target = pair
        names = [name for name in _FULL_NAME.findall(source) if target.count(name) == 1]
        for name, slot in zip(names, self._free_slots(pair), strict=False):
            if source.count(name) == 1 and set(name.split()) <= set(WORD.findall(target)):
                source, target = source.replace(name, slot), target.replace(name, slot)
        return (source, target) if source != pair[0] and WORD.search(source) else None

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

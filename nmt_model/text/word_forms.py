"""How each word is usually capitalised in the middle of a sentence."""

from collections import Counter
from collections.abc import Iterable

import regex

_MID_SENTENCE_WORD = regex.compile(r"(?<=[\p{L},;] )\p{L}+")
_MAX_FORMS = 40_000
_MIN_COUNT = 2
_MIN_SHARE = 0.75


def learn_word_forms(sentences: Iterable[str]) -> list[str]:
    """Words in their usual case. One that is often written both ways, like Bill, is left out."""
    forms = Counter(word for text in sentences for word in _MID_SENTENCE_WORD.findall(text))
    totals: Counter[str] = Counter()
    for form, count in forms.items():
        totals[form.lower()] += count
    return sorted(
        form
        for form, count in forms.most_common(_MAX_FORMS)
        if count >= max(_MIN_COUNT, _MIN_SHARE * totals[form.lower()])
    )

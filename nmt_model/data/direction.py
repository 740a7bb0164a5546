"""Noticing a corpus whose two sides are the wrong way round."""

from collections.abc import Sequence

from nmt_model.language_codes import primary_code

SAMPLE_PAIRS = 300
_GROUP_PAIRS = 20  # one short sentence says little of its language
_LEAST_CHARACTERS = 100
_PLAIN_SHARE = 0.8


def is_reversed(pairs: Sequence[tuple[str, str]], source: str, target: str) -> bool:
    """Whether sources read as the target language, and targets as the source language.

    It cannot tell for a language that the identifier does not know.
    """
    groups = [pairs[start : start + _GROUP_PAIRS] for start in range(0, len(pairs), _GROUP_PAIRS)]
    sides = [[" ".join(side)[:2000] for side in zip(*group, strict=True)] for group in groups]
    sides = [both for both in sides if min(map(len, both)) >= _LEAST_CHARACTERS]
    backwards = [primary_code(target), primary_code(source)]
    if not sides or backwards[0] == backwards[1]:
        return False
    swapped = sum(list(map(_language_of, both)) == backwards for both in sides)
    return swapped >= _PLAIN_SHARE * len(sides)


def _language_of(text: str) -> str:
    import py3langid  # here, since its model takes half a second to load

    return primary_code(py3langid.classify(text)[0])

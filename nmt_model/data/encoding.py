"""Training pairs as the model sees them: the same spans, spelling and ids as in the bundle."""

import itertools
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import regex
import tensorflow as tf

from nmt_model.data.augmentation import Pair, number_slots
from nmt_model.text import strings
from nmt_model.text.span_patterns import NUMBER, span_pattern
from nmt_model.text.typography import SLOT, Typography, tidy_spaces
from nmt_model.tokenization.vocabulary import SLOT_PIECES, Vocabulary
from nmt_model.tokenization.word_marks import add_marks

_SLOT = regex.compile(SLOT)
_NUMBER = regex.compile(NUMBER)


def in_blocks(pairs: Iterable[Pair], size: int = 2000) -> Iterator[list[Pair]]:
    remaining = iter(pairs)
    while block := list(itertools.islice(remaining, size)):
        yield block


def _decoded(text: tf.Tensor) -> list[str]:
    return [value.decode() for value in text.numpy()]


def _identity(span: str) -> str:
    """Languages group digits in their own ways, but the number is the same."""
    return regex.sub(r"\D", "", span) if _NUMBER.fullmatch(span) else span


class PairMasker:
    """Puts a slot for each protected span that both sides of a pair hold."""

    def __init__(self, alphabet: frozenset[str]) -> None:
        self._pattern = span_pattern(alphabet)
        self._typography = Typography(alphabet)

    def __call__(self, pairs: Sequence[Pair]) -> list[Pair]:
        sides = [self._split([pair[side] for pair in pairs]) for side in (0, 1)]
        sources, targets = zip(*map(self._mask, *sides), strict=True)
        # The target keeps its own quotation marks: they are part of its language.
        plain_sources = _decoded(self._typography(tf.constant(sources)))
        return list(zip(plain_sources, targets, strict=True))

    def _split(self, texts: list[str]) -> list[list[str]]:
        fenced = strings.fence(tf.constant(texts), self._pattern).numpy()
        return [[piece.decode() for piece in text.split(strings.CUT)] for text in fenced]

    @staticmethod
    def _mask(source: list[str], target: list[str]) -> Pair:
        unclaimed: dict[str, list[int]] = {}
        for side in (source, target):
            side[1::2] = [_SLOT.sub("\ufffd", span) for span in side[1::2]]
        for index in range(1, len(target), 2):
            unclaimed.setdefault(_identity(target[index]), []).append(index)
        slots = list(SLOT_PIECES)
        for index in range(1, len(source), 2):
            if slots and (places := unclaimed.get(_identity(source[index]))):
                source[index] = target[places.pop(0)] = slots.pop()
        return number_slots(("".join(source), "".join(target)))


def vocabulary_texts(
    pairs: Iterable[Pair], alphabet: frozenset[str], with_marks: bool
) -> Iterator[str]:
    """Both sides as the tokenizer will get them, less their slots."""
    for block in map(PairMasker(alphabet), in_blocks(pairs)):
        text = tf.strings.regex_replace([side for pair in block for side in pair], f" ?{SLOT}", "")
        yield from _decoded(add_marks(text, alphabet) if with_marks else text)


class PairEncoder:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self._tokenizer = vocabulary.tokenizer()

    def __call__(self, pairs: Sequence[Pair]) -> list[tuple[np.ndarray, np.ndarray]]:
        """Ids without `<bos>` or `<eos>`."""
        text = tidy_spaces(tf.constant([side for pair in pairs for side in pair], tf.string))
        ids, lengths = self._tokenizer.tokenize(text)
        flat, ends = ids.numpy(), np.cumsum(lengths).tolist()
        rows = [flat[start:end] for start, end in zip([0, *ends], ends, strict=False)]
        return list(zip(rows[::2], rows[1::2], strict=True))

"""Training pairs as the model sees them: the same spans, spelling and ids as in the bundle."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import regex
import tensorflow as tf

from nmt_model.data.augmentation import number_slots
from nmt_model.data.prepared import Pair, in_blocks
from nmt_model.runtime.process import has_text_ops
from nmt_model.text import strings
from nmt_model.text.foreign import ForeignText
from nmt_model.text.language_pair import LanguagePair
from nmt_model.text.span_patterns import PROTECTED
from nmt_model.text.typography import SLOT, Typography, tidy_spaces
from nmt_model.tokenization.vocabulary import SLOT_PIECES
from nmt_model.tokenization.word_marks import add_marks

_SLOT = regex.compile(SLOT)
_AMOUNT = regex.compile(r"[\p{Sc}\p{P}\s]*\d[\d\p{Sc}\p{P}\s]*")


def _decoded(text: tf.Tensor) -> list[str]:
    return [value.decode() for value in text.numpy()]


def _identity(span: str) -> str:
    """Languages group digits in their own ways, but the number is the same."""
    return regex.sub(r"\D", "", span) if _AMOUNT.fullmatch(span) else span


class PairMasker:
    """Puts a slot for each protected span that both sides of a pair hold."""

    def __init__(self, alphabet: frozenset[str]) -> None:
        self._foreign = ForeignText(alphabet)
        self._typography = Typography(alphabet)

    def __call__(self, pairs: Sequence[Pair]) -> list[Pair]:
        sides = [self._split([pair[side] for pair in pairs]) for side in (0, 1)]
        sources, targets = zip(*map(self._mask, *sides), strict=True)
        # The target keeps its own quotation marks: they are part of its language.
        plain_sources = _decoded(self._typography(tf.constant(sources)))
        return list(zip(plain_sources, targets, strict=True))

    def _split(self, texts: list[str]) -> list[list[str]]:
        fenced = strings.fence(tf.constant(texts), PROTECTED)
        fenced = strings.change_unfenced(fenced, self._foreign.fence).numpy()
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
    def __init__(self, languages: LanguagePair) -> None:
        self._tokenizer = languages.vocabulary.tokenizer(portable=not has_text_ops())
        prefixes = languages.prefixes
        texts = {name: prefixes.text(name) for name in prefixes.tags} | {None: prefixes.always}
        self._prefixes = {
            tag: np.array(self._tokenizer.prefix_ids(text), np.int32) for tag, text in texts.items()
        }

    def __call__(
        self, pairs: Sequence[Pair], tags: Iterable[str | None]
    ) -> list[tuple[np.ndarray, np.ndarray]]:
        """Ids without `<bos>` or `<eos>`. Each source gets its prefix."""
        sources, targets = (self._ids([pair[side] for pair in pairs], side == 1) for side in (0, 1))
        prefixes = (self._prefixes.get(tag, self._prefixes[None]) for tag in tags)
        return [
            (np.concatenate([prefix, source]), target)
            for prefix, source, target in zip(prefixes, sources, targets, strict=False)
        ]

    def _ids(self, texts: list[str], is_target: bool) -> list[np.ndarray]:
        text = tidy_spaces(tf.constant(texts, tf.string))
        ids, lengths = self._tokenizer.tokenize(text, is_target)
        flat, ends = ids.numpy(), np.cumsum(lengths).tolist()
        return [flat[start:end] for start, end in zip([0, *ends], ends, strict=False)]

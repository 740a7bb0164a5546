"""One chunk of parts through the network and a search."""

from collections.abc import Callable
from typing import Any, NamedTuple

import tensorflow as tf

from nmt_model.runtime.graphs import column, when
from nmt_model.search.greedy import forced_log_probabilities
from nmt_model.search.interface import Found, Problem
from nmt_model.text import strings
from nmt_model.text.parts import is_slot
from nmt_model.tokenization.tokenizer import Tokenizer
from nmt_model.tokenization.vocabulary import EOS
from nmt_model.translation.rules import with_rules
from nmt_model.translation.runner import Runner

_CAP_FACTOR, _CAP_EXTRA = 2, 10


class Candidates(NamedTuple):
    """Translations of P parts, best first."""

    text: tf.Tensor  # [P, N] string, with slots
    scores: tf.Tensor  # [P, N] float32
    is_truncated: tf.Tensor  # [P, N] bool

    @classmethod
    def none(cls, count: int) -> "Candidates":
        return cls(*(tf.zeros([0, count], kind) for kind in (tf.string, tf.float32, tf.bool)))


def length_cap(source_tokens: Any) -> Any:
    """The most tokens that a translation may have. Both counts include `<eos>`."""
    return _CAP_FACTOR * source_tokens + _CAP_EXTRA


class ChunkDecoder:
    def __init__(self, runner: Runner, tokenizer: Tokenizer, prefix: str) -> None:
        self._runner, self._tokenizer = runner, tokenizer
        self._prefix = tokenizer.prefix_ids(prefix)

    def _prefixed(self, sources: tf.Tensor) -> tf.Tensor:
        """Only the network sees the prefix: it counts for no cap, copy or alignment."""
        if not self._prefix:
            return sources
        prefix = tf.tile([self._prefix], [tf.shape(sources)[0], 1])
        return tf.ensure_shape(tf.concat([prefix, sources], axis=1), [sources.shape[0], None])

    def translate(
        self,
        sources: tf.Tensor,
        search: Callable[[Problem], Found],
        max_lengths: tf.Tensor | None = None,
    ) -> Candidates:
        """Padded ids [B, S]. A maximum length of 0 leaves a sentence its own cap."""
        slot_counts = tf.reduce_sum(tf.cast(is_slot(sources), tf.int32), axis=1)
        caps = length_cap(tf.reduce_sum(tf.sign(sources), axis=1))
        caps = tf.minimum(caps, self._runner.config.max_output_length)
        if max_lengths is not None:
            asked = tf.minimum(caps, tf.maximum(max_lengths, slot_counts))
            caps = tf.where(max_lengths > 0, asked, caps)
        columns = self._runner.shortlist.for_sources(sources)
        problem = self._runner.problem(self._prefixed(sources), columns, caps)
        found = search(with_rules(problem, slot_counts))

        text = self._tokenizer.detokenize(columns.as_ids(found.tokens))
        has_letter = tf.gather(self._tokenizer.vocabulary.matching(r"\p{L}"), sources)
        is_wordless = ~tf.reduce_any(has_letter, axis=1, keepdims=True)
        # Where there is nothing to translate, or the model said nothing, the source stands.
        is_copied = is_wordless | ~strings.contains(text, r"[\pL\pN]")
        text = when(
            tf.reduce_any(is_copied),
            lambda: tf.where(is_copied, column(self._tokenizer.detokenize(sources)), text),
            text,
        )
        has_ended = tf.reduce_any(found.tokens == EOS, axis=2)
        return Candidates(text, found.scores, ~has_ended & ~is_wordless)

    def log_probabilities(self, sources: tf.Tensor, targets: tf.Tensor) -> tf.Tensor:
        """Of padded targets [B, T], under the whole vocabulary."""
        lengths = tf.reduce_sum(tf.sign(targets), axis=1)
        columns = self._runner.shortlist.everything()
        problem = self._runner.problem(self._prefixed(sources), columns, lengths)
        return forced_log_probabilities(problem, targets)

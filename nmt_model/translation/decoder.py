"""One chunk of parts through the network and a search."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from nmt_model.runtime.graphs import column, loop, places, take, when
from nmt_model.search.greedy import forced_log_probabilities
from nmt_model.search.interface import Found, Problem
from nmt_model.text import strings
from nmt_model.text.arrays import indices, put
from nmt_model.text.assembly import Translations
from nmt_model.text.documents import Parts
from nmt_model.text.parts import DIGIT, Debts, Runs
from nmt_model.text.variants import Variants, with_slots
from nmt_model.text.words import letter_counts
from nmt_model.tokenization.tokenizer import Tokenizer
from nmt_model.tokenization.vocabulary import EOS, FIRST_SLOT, FIRST_TEXT, WORD_START, Vocabulary
from nmt_model.translation.attention import decoder_inputs, links_from
from nmt_model.translation.digits import Digits
from nmt_model.translation.rules import with_rules
from nmt_model.translation.runner import Runner
from nmt_model.translation.shortlist import Columns

_CAP_FACTOR, _CAP_EXTRA = 2, 10


class Search(NamedTuple):
    run: Callable[[Problem, tf.Tensor], Found]  # also told which of all parts the problem holds
    spread: int = 1  # the usual number of live hypotheses a sentence
    results: int = 1


class Candidates(NamedTuple):
    """Translations of P parts, best first."""

    text: tf.Tensor  # [P, N] string, with slots
    links: tf.Tensor  # [P, N] string, packed; see `text.alignment`
    scores: tf.Tensor  # [P, N] float32
    is_truncated: tf.Tensor  # [P, N] bool
    run: tf.Tensor  # [P, N] int32, the part itself or its variant

    @classmethod
    def none(cls, count: int, parts: tf.Tensor | int = 0) -> "Candidates":
        kinds = (tf.string, tf.string, tf.float32, tf.bool, tf.int32)
        return cls(*(tf.zeros([parts, count], kind) for kind in kinds))

    def translations(self) -> Translations:
        """Of candidates that are flat, one for each part."""
        return Translations(self.text, self.links, self.run)


class Sources(NamedTuple):
    """All that a chunk needs to know of a request's parts."""

    runs: Runs
    debts: Debts
    variants: Variants
    needs_links: tf.Tensor

    @classmethod
    def of(cls, parts: Parts) -> "Sources":
        return cls(parts.runs, parts.debts, parts.variants, parts.needs_links)

    def lengths(self) -> tf.Tensor:
        """Of what is translated first for each part, with `<eos>`."""
        return tf.gather(self.runs.lengths, self.variants.run) + 1


class _Attempt(NamedTuple):
    """How some of a chunk's parts are shown to the model. What it gets wrong is hidden next."""

    place: tf.Tensor  # [B] int32, in the chunk
    part: tf.Tensor  # [B] int32
    run: tf.Tensor  # [B] int32
    hides_numbers: tf.Tensor  # [B] bool


def length_cap(source_tokens: Any) -> Any:
    """The most tokens that a translation may have. Both counts include `<eos>`."""
    return _CAP_FACTOR * source_tokens + _CAP_EXTRA


def _twins(vocabulary: Vocabulary) -> np.ndarray | None:
    """For each slot and number, the piece that an imported model writes where no space precedes."""
    if not vocabulary.stand_ins:
        return None
    twins, writable = np.arange(len(vocabulary), dtype=np.int32), vocabulary.writable()
    numbers = np.flatnonzero(writable & vocabulary.matching(DIGIT))
    ids = {vocabulary.pieces[number]: number for number in numbers}
    twins[numbers] = [ids.get(vocabulary.pieces[n].removeprefix(WORD_START), n) for n in numbers]
    for slot, stand_ins in enumerate(vocabulary.stand_ins, FIRST_SLOT):
        twins[slot] = stand_ins[-1] if stand_ins and stand_ins[-1] in numbers else slot
    return twins


def _without_shown_spans(
    found: Candidates, variants: Variants, parts: tf.Tensor, is_variant: tf.Tensor
) -> tuple[Candidates, tf.Tensor]:
    """Also whether each best one held all its names and terms. It stands in where others do not."""
    text, is_whole = with_slots(variants, parts, is_variant, found.text)
    kept = (tf.where(is_whole, values, values[:, :1]) for values in found._replace(text=text))
    return Candidates(*kept), is_whole[:, 0]


class ChunkDecoder:
    def __init__(self, runner: Runner, tokenizer: Tokenizer, prefix: str) -> None:
        self._runner, self._tokenizer = runner, tokenizer
        self._prefix = tokenizer.prefix_ids(prefix)
        # A shortlist might hold a number without its twin.
        self._twins = None if runner.shortlist.has_table else _twins(tokenizer.vocabulary)
        self._has_letter = tokenizer.vocabulary.matching(r"\p{L}")
        self._digits = Digits(tokenizer.vocabulary)

    def _prefixed(self, sources: tf.Tensor) -> tf.Tensor:
        """Only the network sees the prefix: it counts for no cap, copy or alignment."""
        if not self._prefix:
            return sources
        prefix = tf.tile([self._prefix], [tf.shape(sources)[0], 1])
        return tf.ensure_shape(tf.concat([prefix, sources], axis=1), [sources.shape[0], None])

    def translate(
        self,
        parts: Sources,
        chosen: tf.Tensor,
        search: Search,
        max_lengths: tf.Tensor | None = None,
    ) -> Candidates:
        """`max_lengths` has one for each of all parts, of which 0 leaves a part its own cap."""
        is_single = chosen.shape == [1]

        def advance(state: tuple[_Attempt, Candidates]) -> tuple[_Attempt, Candidates]:
            now, so_far = state
            if is_single:
                now = _Attempt(*(tf.ensure_shape(values, [1]) for values in now))
            found, has_numbers = self._attempt(parts, now, search, max_lengths)
            has_numbers |= now.hides_numbers
            is_variant = tf.not_equal(now.run, now.part)
            found, has_spans = when(
                tf.reduce_any(is_variant),
                lambda: _without_shown_spans(found, parts.variants, now.part, is_variant),
                (found, now.place >= 0),
            )
            if not is_single:
                found = Candidates(*map(put, so_far, [now.place] * len(found), found))
            following = now._replace(
                run=tf.where(has_numbers, now.part, now.run),
                hides_numbers=now.hides_numbers | ~has_numbers,
            )
            return take(following, places(~(has_numbers & has_spans))), found

        first = _Attempt(indices(chosen), chosen, tf.gather(parts.variants.run, chosen), chosen < 0)
        state = (first, Candidates.none(search.results, tf.size(chosen)))
        return loop(lambda state: tf.size(state[0].place) > 0, advance, state)[1]

    def _attempt(
        self, parts: Sources, attempt: _Attempt, search: Search, max_lengths: tf.Tensor | None
    ) -> tuple[Candidates, tf.Tensor]:
        """Also whether each part's best translation has all its numbers."""
        _, chosen, runs, hides_numbers = attempt
        sources, debts = parts.runs.padded(runs), take(parts.debts, runs)
        caps = length_cap(tf.reduce_sum(tf.sign(sources), axis=1))
        caps = tf.minimum(caps, self._runner.config.max_output_length)
        if max_lengths is not None:
            asked, needed = tf.gather(max_lengths, chosen), tf.reduce_sum(tf.sign(debts.ids), 1)
            caps = tf.where(asked > 0, tf.minimum(caps, tf.maximum(asked, needed)), caps)
        shown, owed = when(
            tf.reduce_any(hides_numbers),
            lambda: self._digits.hide(sources, debts.ids, hides_numbers),
            (sources, debts.ids),
        )
        shown = tf.ensure_shape(shown, sources.shape)
        columns = self._runner.shortlist.for_sources(shown)
        problem = self._runner.problem(self._prefixed(shown), columns, caps, search.spread > 1)
        found = search.run(self._ruled(problem, debts._replace(ids=owed), columns), chosen)
        written = columns.as_ids(found.tokens)

        def with_numbers() -> tuple[tf.Tensor, ...]:
            ids = self._digits.reveal(written, debts.ids, owed)
            is_whole = self._digits.are_all_in(owed, written)
            ranks = tf.where(is_whole, tf.range(tf.shape(is_whole)[1]), 0)  # the best stands in
            kept = (
                tf.gather(values, ranks, batch_dims=1) for values in (ids, written, found.scores)
            )
            return *kept, is_whole[:, 0]

        has_numbers = tf.reduce_any(debts.ids >= FIRST_TEXT)
        unchanged = (written, written, found.scores, caps > 0)
        targets, written, scores, is_whole = when(has_numbers, with_numbers, unchanged)

        text = self._tokenizer.detokenize(targets)
        is_wordless = ~tf.reduce_any(tf.gather(self._has_letter, sources), axis=1, keepdims=True)
        # Where there is nothing to translate, or the model said nothing, the source stands.
        is_copied = is_wordless | ~strings.contains(text, r"[\pL\pN]")
        text = when(
            tf.reduce_any(is_copied),
            lambda: tf.where(is_copied, column(self._tokenizer.detokenize(sources)), text),
            text,
        )
        links = when(
            tf.reduce_any(tf.gather(parts.needs_links, chosen)),
            lambda: self._links(problem, shown, written),
            tf.fill(tf.shape(text), ""),
        )
        has_ended = tf.reduce_any(targets == EOS, axis=2)
        runs = tf.broadcast_to(column(runs), tf.shape(text))
        return Candidates(text, links, scores, ~(has_ended | is_wordless), runs), is_whole

    def _ruled(self, problem: Problem, debts: Debts, columns: Columns) -> Problem:
        twins = None if self._twins is None else tf.gather(self._twins, debts.ids)
        return with_rules(problem, debts._replace(ids=columns.numbers_of(debts.ids)), twins)

    def _links(self, problem: Problem, sources: tf.Tensor, targets: tf.Tensor) -> tf.Tensor:
        """Of targets [B, N, T], by one more pass of the decoder."""
        batch, count, length = tf.unstack(tf.shape(targets), 3)
        context, sources = take((problem.context, sources), tf.range(batch * count) // count)
        targets = tf.reshape(targets, [-1, length])
        layers = self._runner.attention(context, decoder_inputs(targets))
        links = links_from(layers, sources, targets, letter_counts(self._tokenizer.vocabulary))
        return tf.reshape(links, [batch, count])

    def log_probabilities(self, sources: tf.Tensor, targets: tf.Tensor) -> tf.Tensor:
        """Of padded targets [B, T], under the whole vocabulary."""
        lengths = tf.reduce_sum(tf.sign(targets), axis=1)
        columns = self._runner.shortlist.everything()
        problem = self._runner.problem(self._prefixed(sources), columns, lengths)
        return forced_log_probabilities(problem, targets)

"""Batched beam search in which only live hypotheses take up rows."""

from typing import Any, NamedTuple

import tensorflow as tf

from nmt_model.runtime.graphs import column, count, loop, places, take, when
from nmt_model.search.interface import (
    IMPOSSIBLE,
    LEAST_POSSIBLE,
    Found,
    Grid,
    Problem,
    in_rounds,
    length_penalty,
)
from nmt_model.search.ranking import best_tokens

# When pruning, a prefix must be able to beat a finished hypothesis within this many more tokens.
_LOOKAHEAD = 3


class _Sentences(NamedTuple):
    origin: tf.Tensor  # [B] int32, the sentence's place in the whole batch
    caps: tf.Tensor  # [B, 1] int32
    alphas: tf.Tensor  # [B, 1] float32
    in_beam: tf.Tensor  # [B, K] bool, false past the sentence's own width
    is_live: tf.Tensor  # [B, K] bool, true where a cell holds a hypothesis
    floor: tf.Tensor  # [B, 1] float32, the total at or under which a prefix is given up
    finished: Found
    context: Any


class _Hypotheses(NamedTuple):
    last: tf.Tensor  # [R] int32
    tokens: tf.Tensor  # [R, position] int32
    totals: tf.Tensor  # [R] float32, summed log-probabilities
    cache: Any


class _State(NamedTuple):
    position: tf.Tensor
    sentences: _Sentences
    hypotheses: _Hypotheses
    found: Found  # for the whole batch


def beam_search(
    problem: Problem,
    widths: tf.Tensor | int,
    alphas: tf.Tensor | float,
    results: int = 1,
    margin: float | None = None,
) -> Found:
    """Search with one width and length penalty, or each sentence's own [B]. Alpha is at least 0.

    A prefix is given up only when it can no longer be among the `results` best, unless a
    `margin` is set: then also when its total is that far behind the leader's, or when it would
    have to grow much longer to beat a finished hypothesis.
    """
    # With one fixed width, the index arithmetic that depends on it is folded away.
    widest = widths if isinstance(widths, int) else tf.reduce_max(widths)
    each = tf.zeros(tf.shape(problem.caps), tf.int32)
    search = _BeamSearch(problem, widest, results, margin)
    return search.run(each + widths, tf.cast(each, tf.float32) + alphas)


class _BeamSearch:
    def __init__(
        self, problem: Problem, widest: tf.Tensor | int, results: int, margin: float | None
    ) -> None:
        self._problem, self._results, self._margin = problem, results, margin
        self._width = widest
        self._longest = tf.reduce_max(problem.caps)

    def run(self, widths: tf.Tensor, alphas: tf.Tensor) -> Found:
        size, beams = tf.size(widths), tf.range(self._width)
        nothing = Found(
            tf.zeros([size, self._results, self._longest], tf.int32),
            tf.fill([size, self._results], IMPOSSIBLE),
        )
        sentences = _Sentences(
            origin=tf.range(size),
            caps=column(self._problem.caps),
            alphas=column(alphas),
            in_beam=beams < column(widths),
            is_live=beams < tf.ones([size, 1], tf.int32),
            floor=tf.fill([size, 1], LEAST_POSSIBLE),
            finished=nothing,
            context=self._problem.context,
        )
        start = _Hypotheses(
            tf.fill([size], self._problem.start),
            tf.zeros([size, 0], tf.int32),
            tf.zeros([size]),
            self._problem.cache,
        )
        state = _State(tf.constant(0), sentences, start, nothing)
        if self._problem.is_single:
            state = loop(lambda state: tf.reduce_any(state.sentences.is_live), self._advance, state)
            found = state.sentences.finished
        else:
            state = in_rounds(
                state,
                lambda state: count(_goes_on(state.sentences)),
                self._advance,
                self._drop_finished,
            )
            found = state.found
        return found._replace(tokens=found.tokens[:, :, : state.position])

    def _grid(self, is_live: tf.Tensor) -> Grid:
        cells = places(is_live)
        rows = tf.maximum(tf.cumsum(tf.cast(tf.reshape(is_live, [-1]), tf.int32)) - 1, 0)
        return Grid(cells, cells // self._width, tf.reshape(rows, tf.shape(is_live)))

    def _best_extensions(
        self, logits: tf.Tensor, state: _State, grid: Grid | None
    ) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        """Each sentence's totals, parent hypotheses and new tokens, all [B, K], best first."""
        width, so_far = self._width, column(state.hypotheses.totals)
        if grid is None and self._problem.size is None:
            # For one sentence's shortlist, a slow TopK beats the many ops that avoid it.
            extended = tf.reshape(tf.nn.log_softmax(logits) + so_far, [1, -1])
            totals, picks = tf.math.top_k(extended, width)
            _, size = tf.unstack(tf.shape(logits), 2)
            return totals, picks // size, picks % size
        log_probabilities, ids = best_tokens(self._problem, logits, width)  # [R, K]
        if grid is None:
            totals, picks = tf.math.top_k(tf.reshape(log_probabilities + so_far, [1, -1]), width)
            return totals, picks // width, tf.gather(tf.reshape(ids, [-1]), picks)
        extended = tf.gather(log_probabilities + so_far, grid.rows)  # [B, K, K]
        extended += tf.expand_dims(tf.where(state.sentences.is_live, 0.0, IMPOSSIBLE), 2)
        totals, picks = tf.math.top_k(tf.reshape(extended, [-1, width * width]), width)
        first_cells = column(tf.range(0, tf.size(totals), width))
        parents = tf.gather(tf.reshape(grid.rows, [-1]), first_cells + picks // width)
        return totals, parents, tf.gather(tf.reshape(ids, [-1]), parents * width + picks % width)

    def _advance(self, state: _State) -> _State:
        sentences, hypotheses, length = state.sentences, state.hypotheses, state.position + 1
        grid = None if self._problem.is_single else self._grid(sentences.is_live)
        logits, cache = self._problem.step(
            hypotheses.last, state.position, hypotheses.cache, sentences.context, grid
        )
        totals, parents, last = self._best_extensions(logits, state, grid)

        floor = sentences.floor
        if self._margin is not None:
            floor = tf.maximum(floor, tf.reduce_max(totals, axis=1, keepdims=True) - self._margin)
        is_kept = sentences.in_beam & (totals > floor)
        has_ended = is_kept & (tf.equal(last, self._problem.end) | (sentences.caps <= length))

        def set_aside() -> tuple[Found, tf.Tensor, tf.Tensor]:
            tokens = tf.concat([tf.gather(hypotheses.tokens, parents), last[:, :, None]], axis=2)
            finished, floor = self._set_aside(
                sentences, tokens, tf.where(has_ended, totals, IMPOSSIBLE), length
            )
            return finished, floor, is_kept & ~has_ended & (totals > floor)

        finished, floor, is_live = when(
            tf.reduce_any(has_ended), set_aside, (sentences.finished, sentences.floor, is_kept)
        )
        survivors = tf.where(is_live)  # [R, 2]
        last, parents, totals = (
            tf.gather_nd(cells, survivors) for cells in (last, parents, totals)
        )
        tokens = tf.concat([tf.gather(hypotheses.tokens, parents), column(last)], axis=1)
        return state._replace(
            position=length,
            sentences=sentences._replace(is_live=is_live, floor=floor, finished=finished),
            hypotheses=_Hypotheses(last, tokens, totals, take(cache, parents)),
        )

    def _set_aside(
        self, sentences: _Sentences, tokens: tf.Tensor, totals: tf.Tensor, length: tf.Tensor
    ) -> tuple[Found, tf.Tensor]:
        """Merge hypotheses [B, K] that have just ended into the finished ones; raise the floor."""
        penalty = length_penalty(length, sentences.alphas)
        scores = tf.where(totals > LEAST_POSSIBLE, totals / penalty, IMPOSSIBLE)
        tokens = tf.pad(tokens, [[0, 0], [0, 0], [0, self._longest - length]])
        finished = sentences.finished
        scores, picks = tf.math.top_k(tf.concat([finished.scores, scores], 1), self._results)
        tokens = tf.gather(tf.concat([finished.tokens, tokens], 1), picks, batch_dims=1)

        is_wanted = tf.range(self._results) < tf.reduce_sum(
            tf.cast(sentences.in_beam, tf.int32), 1, True
        )
        to_beat = tf.reduce_min(tf.where(is_wanted, scores, 0.0), axis=1, keepdims=True)
        # A total only falls, and no penalty exceeds the one at the cap: so that gives a true bound.
        reach = sentences.caps
        if self._margin is not None:
            reach = tf.minimum(reach, length + _LOOKAHEAD)
        floor = tf.maximum(sentences.floor, to_beat * length_penalty(reach, sentences.alphas))
        return Found(tokens, scores), floor

    @staticmethod
    def _drop_finished(state: _State) -> _State:
        origin = column(state.sentences.origin)
        found = tf.nest.map_structure(
            lambda whole, part: tf.tensor_scatter_nd_update(whole, origin, part),
            state.found,
            state.sentences.finished,
        )
        sentences = take(state.sentences, places(_goes_on(state.sentences)))
        return state._replace(sentences=sentences, found=found)


def _goes_on(sentences: _Sentences) -> tf.Tensor:
    return tf.reduce_any(sentences.is_live, axis=1)

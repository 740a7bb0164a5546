"""Batched beam search in which only live hypotheses take up rows."""

from typing import Any, NamedTuple

import tensorflow as tf

from nmt_model.graphs import column, count, places, take, when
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
from nmt_model.text.vocabulary import BOS, EOS


class _Sentences(NamedTuple):
    origin: tf.Tensor  # [B] int32, the sentence's place in the whole batch
    caps: tf.Tensor  # [B, 1] int32
    alphas: tf.Tensor  # [B, 1] float32
    in_beam: tf.Tensor  # [B, K] bool, false past the sentence's own width
    totals: tf.Tensor  # [B, K] float32 summed log-probabilities, IMPOSSIBLE in dead cells
    floor: tf.Tensor  # [B, 1] float32, the total at or under which a prefix is given up
    finished: Found
    context: Any


class _Hypotheses(NamedTuple):
    last: tf.Tensor  # [R] int32
    tokens: tf.Tensor  # [R, position] int32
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
    `margin` is set: then also when its total is that far behind another hypothesis.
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
            totals=tf.zeros([size, 1]) + tf.where(beams == 0, 0.0, IMPOSSIBLE),
            floor=tf.fill([size, 1], LEAST_POSSIBLE),
            finished=nothing,
            context=self._problem.context,
        )
        start = _Hypotheses(
            tf.fill([size], BOS), tf.zeros([size, 0], tf.int32), self._problem.cache
        )
        state = in_rounds(
            _State(tf.constant(0), sentences, start, nothing),
            lambda state: count(_is_live(state.sentences)),
            self._advance,
            self._drop_finished,
            slack=4,
        )
        return state.found._replace(tokens=state.found.tokens[:, :, : state.position])

    def _grid(self, totals: tf.Tensor) -> Grid:
        is_live = tf.reshape(totals > LEAST_POSSIBLE, [-1])
        cells = places(is_live)
        rows = tf.maximum(tf.cumsum(tf.cast(is_live, tf.int32)) - 1, 0)
        return Grid(cells, cells // self._width, tf.reshape(rows, tf.shape(totals)))

    def _advance(self, state: _State) -> _State:
        sentences, hypotheses, width = state.sentences, state.hypotheses, self._width
        length, grid = state.position + 1, self._grid(sentences.totals)
        logits, cache = self._problem.step(
            hypotheses.last, state.position, hypotheses.cache, sentences.context, grid
        )
        log_probabilities, ids = best_tokens(logits, width)  # [R, K]
        extended = tf.gather(log_probabilities, grid.rows) + tf.expand_dims(sentences.totals, 2)
        totals, picks = tf.math.top_k(tf.reshape(extended, [-1, width * width]), width)  # [B, K]
        first_cells = column(tf.range(0, tf.size(totals), width))
        parents = tf.gather(tf.reshape(grid.rows, [-1]), first_cells + picks // width)
        last = tf.gather(tf.reshape(ids, [-1]), parents * width + picks % width)

        is_kept = sentences.in_beam & (totals > sentences.floor)
        if self._margin is not None:
            is_kept &= totals > totals[:, :1] - self._margin
        has_ended = is_kept & (tf.equal(last, EOS) | (sentences.caps <= length))

        def set_aside() -> tuple[Found, tf.Tensor]:
            tokens = tf.concat([tf.gather(hypotheses.tokens, parents), last[:, :, None]], axis=2)
            return self._set_aside(
                sentences, tokens, tf.where(has_ended, totals, IMPOSSIBLE), length
            )

        finished, floor = when(
            tf.reduce_any(has_ended), set_aside, (sentences.finished, sentences.floor)
        )
        is_live = is_kept & ~has_ended & (totals > floor)
        survivors = places(is_live)
        last, parents = take((tf.reshape(last, [-1]), tf.reshape(parents, [-1])), survivors)
        tokens = tf.concat([tf.gather(hypotheses.tokens, parents), column(last)], axis=1)
        totals = tf.where(is_live, totals, IMPOSSIBLE)
        return state._replace(
            position=length,
            sentences=sentences._replace(totals=totals, floor=floor, finished=finished),
            hypotheses=_Hypotheses(last, tokens, take(cache, parents)),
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

        # A total only falls, and no penalty exceeds the one at the cap: so this is a true bound.
        is_wanted = tf.range(self._results) < tf.reduce_sum(
            tf.cast(sentences.in_beam, tf.int32), 1, True
        )
        to_beat = tf.reduce_min(tf.where(is_wanted, scores, 0.0), axis=1, keepdims=True)
        floor = tf.maximum(
            sentences.floor, to_beat * length_penalty(sentences.caps, sentences.alphas)
        )
        if self._margin is not None:
            floor = tf.maximum(floor, tf.reduce_max(totals, axis=1, keepdims=True) - self._margin)
        return Found(tokens, scores), floor

    @staticmethod
    def _drop_finished(state: _State) -> _State:
        origin = column(state.sentences.origin)
        found = tf.nest.map_structure(
            lambda whole, part: tf.tensor_scatter_nd_update(whole, origin, part),
            state.found,
            state.sentences.finished,
        )
        sentences = take(state.sentences, places(_is_live(state.sentences)))
        return state._replace(sentences=sentences, found=found)


def _is_live(sentences: _Sentences) -> tf.Tensor:
    return tf.reduce_max(sentences.totals, axis=1) > LEAST_POSSIBLE

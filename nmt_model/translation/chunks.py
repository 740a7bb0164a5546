"""Running a large request as chunks of similar lengths, several at a time."""

from collections.abc import Callable
from typing import Any, NamedTuple

import tensorflow as tf

from nmt_model.runtime.graphs import count, kept_apart, loop, on_one_thread, take

_CHUNK_TOKENS = 1536  # above the longest part that any model takes
# Fewer hypotheses wait on reading the weights. More pool too many of a shortlist's columns.
_CHUNK_HYPOTHESES, _POOLED_HYPOTHESES = 128, 80
# A step costs about as much as this many sentences in it, and one more for each live beam, since
# longer sentences keep more of those. So the longer half of a request gets fewer tokens.
_STEP_SENTENCES = 3
# A second chunk reads all the weights again, which a few tokens do not repay.
_FEWEST_TOKENS_TO_HALVE = 64
# How many really run together is up to the session's inter-op threads.
_CHUNKS_IN_FLIGHT = 16


class _State(NamedTuple):
    number: tf.Tensor
    start: tf.Tensor
    results: list[tf.TensorArray]


def map_chunks(
    run: Callable[[tf.Tensor], Any],
    lengths: tf.Tensor,
    empty: Any,
    spread: int = 1,
    single: bool = False,
    pools_columns: bool = False,
) -> Any:
    """Call `run` on the indices of each chunk, and give its results in the order of `lengths`.

    `empty` is the result for no sentences at all, and `spread` the usual number of live
    hypotheses a sentence. With `single`, one sentence alone gets a graph of its own.
    """
    size = tf.size(lengths)
    run_chunk = on_one_thread(run)
    most = (_POOLED_HYPOTHESES if pools_columns else _CHUNK_HYPOTHESES) // spread

    def many() -> Any:
        descending, order = tf.math.top_k(lengths, size)
        # Even a small request is halved, so that it gets two cores.
        total, first = tf.reduce_sum(descending), tf.cumsum(descending)
        more_steps = (descending[0] - descending) * (_STEP_SENTENCES + spread)
        middle = tf.maximum(count(first + more_steps <= total - first + descending), 1)
        middle = tf.where(total < _FEWEST_TOKENS_TO_HALVE, size, middle)

        def advance(state: _State) -> _State:
            room = tf.minimum(_CHUNK_TOKENS // descending[state.start], most)
            end = tf.minimum(state.start + room, tf.where(state.start == 0, middle, size))
            values = tf.nest.flatten(run_chunk(order[state.start : end]))
            results = [
                array.write(state.number, value)
                for array, value in zip(state.results, values, strict=True)
            ]
            return _State(state.number + 1, end, results)

        arrays = [
            tf.TensorArray(
                value.dtype,
                0,
                dynamic_size=True,
                infer_shape=False,
                element_shape=[None, *value.shape[1:]],
            )
            for value in tf.nest.flatten(empty)
        ]
        state = _State(tf.constant(0), tf.constant(0), arrays)
        state = loop(lambda state: state.start < size, advance, state, _CHUNKS_IN_FLIGHT)
        results = take(
            [array.concat() for array in state.results], tf.math.invert_permutation(order)
        )
        return tf.nest.pack_sequence_as(empty, results)

    def any_number() -> Any:
        return tf.cond(size > 0, kept_apart(many), lambda: empty)

    if not single:
        return any_number()
    return tf.cond(size == 1, lambda: run_chunk(tf.constant([0])), any_number)

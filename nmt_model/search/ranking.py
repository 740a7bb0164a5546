"""The best tokens of each row, with few passes over the logits."""

import tensorflow as tf

from nmt_model.runtime.graphs import column
from nmt_model.search.interface import Problem

# The number of logits in a row must be a multiple of this.
BLOCK = 32


def best_tokens(
    problem: Problem, logits: tf.Tensor, count: tf.Tensor | int
) -> tuple[tf.Tensor, tf.Tensor]:
    """Log-probabilities and ids of each row's best tokens, both [R, count], best first."""
    logits.set_shape([None, problem.size])
    if problem.softmax is not None:
        best, ids = _highest(problem.softmax(logits), count)
        return tf.math.log(best), ids
    return _highest(tf.nn.log_softmax(logits), count)


def _highest(values: tf.Tensor, count: tf.Tensor | int) -> tuple[tf.Tensor, tf.Tensor]:
    """TopK is slow for more than one, so it only sees the blocks with the highest maxima, which
    must hold the winners."""
    if isinstance(count, int) and count == 1:
        return tf.math.top_k(values, 1)
    rows, size = tf.unstack(tf.shape(values), 2)
    size = values.shape[1] or size
    blocks = tf.reshape(values, [-1, BLOCK])
    per_row = size // BLOCK
    peaks = tf.reshape(tf.reduce_max(blocks, axis=1), [rows, per_row])
    kept = tf.minimum(count, per_row)
    _, chosen = tf.math.top_k(peaks, kept)  # [R, kept]
    row_numbers = column(tf.range(rows))
    contenders = tf.reshape(tf.gather(blocks, chosen + row_numbers * per_row), [rows, kept * BLOCK])
    best, places = tf.math.top_k(contenders, count)
    block = tf.gather(tf.reshape(chosen, [-1]), places // BLOCK + row_numbers * kept)
    return best, block * BLOCK + places % BLOCK

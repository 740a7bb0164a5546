"""Runs of values laid end to end, as core TensorFlow ops."""

import tensorflow as tf

from nmt_model.runtime.graphs import column


def nothing(*kinds: tf.DType) -> list[tf.Tensor]:
    """An empty vector of each type, for a stage that is skipped."""
    empty = {kind: tf.constant([], kind) for kind in dict.fromkeys(kinds)}
    return [empty[kind] for kind in kinds]


def ints(values: tf.Tensor) -> tf.Tensor:
    return tf.cast(values, tf.int32)


def indices(values: tf.Tensor) -> tf.Tensor:
    return tf.range(tf.size(values))


def previous(values: tf.Tensor, first: object) -> tf.Tensor:
    return tf.concat([[first], values], 0)[:-1]


def following(values: tf.Tensor, last: object) -> tf.Tensor:
    return tf.concat([values, [last]], 0)[1:]


def put(values: tf.Tensor, where: tf.Tensor, updates: tf.Tensor) -> tf.Tensor:
    return tf.tensor_scatter_nd_update(values, column(where), updates)


def tally(groups: tf.Tensor, count: tf.Tensor) -> tf.Tensor:
    return tf.math.unsorted_segment_sum(tf.ones_like(groups, tf.int32), groups, count)


def any_in(mask: tf.Tensor, groups: tf.Tensor, count: tf.Tensor) -> tf.Tensor:
    return tf.math.unsorted_segment_sum(ints(mask), groups, count) > 0


def running_totals(values: tf.Tensor, lengths: tf.Tensor, owner: tf.Tensor) -> tf.Tensor:
    """For each value, the sum of those before it in its run."""
    before = tf.cumsum(values, exclusive=True)
    return before - tf.gather(before, tf.gather(tf.cumsum(lengths, exclusive=True), owner))


def count_below(rising: tf.Tensor, values: tf.Tensor) -> tf.Tensor:
    """For each value, how many of the sorted ones are smaller."""
    return tf.raw_ops.LowerBound(sorted_inputs=_row(rising), values=_row(values))[0]


def _row(values: tf.Tensor) -> tf.Tensor:
    return tf.reshape(values, [1, -1])


def combined(major: tf.Tensor, minor: tf.Tensor) -> tf.Tensor:
    """One int64 key that sorts by `major`, then by `minor`, which is under 2 ** 30 in size."""
    return tf.cast(major, tf.int64) * 2**31 + tf.cast(minor, tf.int64)


def rising_order(keys: tf.Tensor) -> tf.Tensor:
    """The indices that sort the keys. Equal keys keep their order."""
    return tf.math.top_k(-keys, tf.size(keys)).indices


def occurrence(keys: tf.Tensor) -> tf.Tensor:
    """How many equal keys come before each one."""
    _, kinds, counts = tf.unique_with_counts(keys)
    order = rising_order(kinds)
    ranks = running_totals(tf.ones_like(kinds), counts, tf.gather(kinds, order))
    return tf.gather(ranks, tf.math.invert_permutation(order))

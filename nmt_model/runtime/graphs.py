"""Control flow that keeps TensorFlow's cost per op low."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import tensorflow as tf

from nmt_model.runtime.private import NOT_INLINED, without_grappler

State = TypeVar("State")


def kept_apart(function: Callable[..., State]) -> Callable[..., State]:
    """Run `function` as a call that no optimiser merges into its caller."""
    return tf.function(function, autograph=False, experimental_attributes=NOT_INLINED)


def on_one_thread(function: Callable[..., State]) -> Callable[..., State]:
    """Run `function` as one call whose ops follow each other on one thread.

    Handing a small op to another thread costs far more than the op. This executor ships with
    TensorFlow, where tf.data uses it. Inside, use `when` and never `tf.cond` or another call:
    those wait for a second thread, and deadlock once every thread is waiting.
    """

    def on_cpu(*arguments: Any) -> State:
        with tf.device("/CPU:0"):  # the executor cannot span devices
            return function(*arguments)

    on_cpu.__name__ = function.__name__.strip("_<>")
    traced = kept_apart(on_cpu)

    @functools.wraps(function)
    def call(*arguments: Any) -> State:
        with tf.experimental.function_executor_type("SINGLE_THREADED_EXECUTOR"), without_grappler():
            return traced(*arguments)

    return call


def loop(
    condition: Callable[[State], tf.Tensor],
    body: Callable[[State], State],
    state: State,
    parallel_iterations: int = 1,
) -> State:
    """`tf.while_loop` over one record, whose tensors keep their rank but may change size."""

    def any_size(value: Any) -> tf.TensorShape:
        if isinstance(value, tf.TensorArray):
            return tf.TensorShape(None)
        return tf.TensorShape([None] * value.shape.rank)

    (state,) = tf.while_loop(
        condition,
        lambda current: (body(current),),
        (state,),
        shape_invariants=(tf.nest.map_structure(any_size, state),),
        parallel_iterations=parallel_iterations,
    )
    return state


def when(condition: tf.Tensor, compute: Callable[[], State], otherwise: State) -> State:
    """`tf.cond` as a loop of at most one turn, which stays on its thread."""
    return loop(
        lambda turn: turn[0], lambda _: (tf.constant(False), compute()), (condition, otherwise)
    )[1]


def without_onednn(compute: Callable[[], State], like: State) -> State:
    """Ops in a loop keep their plain kernels. oneDNN's are no faster in float32, and they build
    and keep code for each new shape. `like` gives the result's types and ranks."""
    return when(tf.constant(True), compute, like)


class Indirect(NamedTuple):
    """Large tensors, of which `take` only notes the rows, for their owner to gather later."""

    parents: tf.Tensor
    rows: Any


def take(values: Any, indices: tf.Tensor) -> Any:
    """The same rows of every tensor in nested tuples and lists."""
    if isinstance(values, Indirect):
        return values._replace(parents=tf.gather(values.parents, indices))
    if not isinstance(values, tuple | list):
        return tf.gather(values, indices)
    parts = [take(part, indices) for part in values]
    return values._make(parts) if hasattr(values, "_make") else type(values)(parts)


def places(mask: tf.Tensor) -> tf.Tensor:
    """The int32 indices at which a mask, flattened, is true."""
    return tf.cast(tf.reshape(tf.where(tf.reshape(mask, [-1])), [-1]), tf.int32)


def count(mask: tf.Tensor) -> tf.Tensor:
    return tf.reduce_sum(tf.cast(mask, tf.int32))


def column(values: tf.Tensor) -> tf.Tensor:
    """[...] as [N, 1]."""
    return tf.reshape(values, [-1, 1])


def owners(lengths: tf.Tensor) -> tf.Tensor:
    """For runs of these lengths laid end to end, the run that each place belongs to."""
    ends = tf.cumsum(lengths)
    return tf.searchsorted(ends, tf.range(tf.reduce_sum(lengths)), side="right")

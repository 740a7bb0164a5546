"""How the graph shares its threads among concurrent requests, in whichever program loads it.

A server's own batcher merges requests before anything has checked them, so one bad request
fails or blocks the others. Here a request is checked first, and then takes one of three routes:
a short one that meets others is merged with them, a long one waits for its turn, and any other
just runs.
"""

from collections.abc import Callable, Sequence

import tensorflow as tf

from nmt_export.compaction import copy_without_lowering
from nmt_export.server_settings import inter_op_threads
from nmt_model.runtime.process import usable_cores
from nmt_model.translation.blocks import in_blocks
from nmt_model.translation.engine import Outputs

# Above either, a request gains little from merging, and would hold up those merged with it.
SHORT_ROWS = 16
SHORT_BYTES = 1000
# Above this, a request's chunks keep every thread busy.
LONG_BYTES = 20_000

_BATCH_ROWS = 64
_BATCHES_WAITING = 1024
# Each batch runs on one core, and with more batches than cores they stay too small. The graph
# cannot count cores, so it takes the exporting machine's. An idle thread still wakes often.
_MOST_BATCH_THREADS = 16
# Requests queue while the session's threads are busy, and then arrive together within this time.
_GATHERING_MICROSECONDS = 1000


class Traffic(tf.Module):
    """Each request takes a ticket, and meets the one before it if that is still unanswered.

    A request that meets another is merged, and so is the next: more may be waiting for a thread,
    unseen. A count of running requests would stay wrong for ever after one failed. These numbers
    are right again after the next request, and a race can only choose a slower route.
    """

    def __init__(self) -> None:
        super().__init__()
        with tf.device("/CPU:0"):
            self._taken = tf.Variable(0, dtype=tf.int64, trainable=False)
            self._answered = tf.Variable(0, dtype=tf.int64, trainable=False)
            self._last_met = tf.Variable(-1, dtype=tf.int64, trainable=False)

    def take_ticket(self) -> tf.Tensor:
        return self._taken.assign_add(1).value()

    def route(self, queue: str, run: Callable[[tf.Tensor], Outputs], text: tf.Tensor) -> Outputs:
        """`run(text)`, perhaps in one batch with other requests of the same `queue`."""
        request = _Request(run, [text])
        rows = tf.size(text)
        # The batcher never answers a request of no rows.
        is_short = (rows > 0) & (rows <= SHORT_ROWS) & (request.size <= SHORT_BYTES)
        ticket = self.take_ticket()
        previous = ticket - 1
        has_met = self._answered != previous

        def merged() -> Outputs:
            self._last_met.assign(tf.where(has_met, ticket, -1), read_value=False)
            return _merged(queue, request.traced, text)

        # Each branch on the way hands the request to another thread, so a lone call takes only one.
        outputs = tf.cond(
            (is_short & (has_met | (self._last_met == previous))) | request.is_long,
            lambda: tf.cond(is_short, merged, request.in_turn),
            request.at_once,
        )
        with tf.control_dependencies([outputs["status"]]):
            self._answered.assign(ticket, read_value=False)
        return outputs


def unmerged(run: Callable[..., Outputs], *columns: tf.Tensor) -> Outputs:
    request = _Request(run, columns)
    return tf.cond(request.is_long, request.in_turn, request.at_once)


class _Request:
    def __init__(self, run: Callable[..., Outputs], columns: Sequence[tf.Tensor]) -> None:
        specs = [tf.TensorSpec([None], column.dtype) for column in columns]
        self.traced = tf.function(run, autograph=False).get_concrete_function(*specs)
        lengths = [tf.strings.length(column) for column in columns if column.dtype == tf.string]
        self.size = tf.reduce_sum(tf.cast(tf.concat(lengths, 0), tf.int64))
        self.is_long, self._columns = self.size > LONG_BYTES, columns

    def at_once(self) -> Outputs:
        return self.traced(*self._columns)

    def in_turn(self) -> Outputs:
        """Long requests run one at a time.

        A thread takes its own newest work first, and looks at other work only when it has none.
        With a long request for each thread, a short one would wait until one of those had ended.
        """
        lock = tf.raw_ops.MutexLock(mutex=tf.raw_ops.MutexV2(shared_name="long_requests"))
        with tf.control_dependencies([lock]):
            admitted = [tf.identity(column) for column in self._columns]
        outputs = in_blocks(self.traced, self.traced.structured_outputs, *admitted)
        # The lock ends with the last copy of its tensor, and so also when the request fails.
        # Waiting for the loop itself, without the identity, would wait only for its side effects.
        with tf.control_dependencies([tf.identity(outputs["status"])]):
            tf.raw_ops.ConsumeMutexLock(mutex_lock=lock)
        return outputs


def _merged(queue: str, traced: tf.types.experimental.ConcreteFunction, text: tf.Tensor) -> Outputs:
    """A batch runs under its last request's deadline, and fails as a whole if that passes."""
    results = tf.raw_ops.BatchFunction(
        in_tensors=[text],
        captured_tensors=traced.captured_inputs,
        f=copy_without_lowering(traced),
        num_batch_threads=min(inter_op_threads(usable_cores()), _MOST_BATCH_THREADS),
        max_batch_size=_BATCH_ROWS,
        batch_timeout_micros=_GATHERING_MICROSECONDS,
        max_enqueued_batches=_BATCHES_WAITING,
        shared_name="short_requests",
        batching_queue=queue,
        Tout=[output.dtype for output in traced.outputs],
    )
    for result in results:
        result.set_shape([None])
    return tf.nest.pack_sequence_as(traced.structured_outputs, results)

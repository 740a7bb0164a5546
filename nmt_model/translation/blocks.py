"""Running a large request a block of rows at a time, which bounds the memory that it takes.

Text that is dense with numbers or tags takes a few hundred times its size while it is worked on.
"""

from collections.abc import Callable

import tensorflow as tf

from nmt_model.runtime.graphs import count, loop
from nmt_model.translation import requests
from nmt_model.translation.rows import Outputs

BLOCK_BYTES = 500_000


def in_blocks(run: Callable[..., Outputs], like: Outputs, *columns: tf.Tensor) -> Outputs:
    """`run(*columns)`, whose outputs have the types and shapes of `like`."""
    texts = [column for column in columns if column.dtype == tf.string]
    with tf.control_dependencies([requests.require_limits(text) for text in texts]):
        sizes = tf.cast(tf.add_n([tf.strings.length(text) for text in texts]), tf.int64)
    starts = tf.cumsum(sizes, exclusive=True)

    def advance(state: tuple[tf.Tensor, Outputs]) -> tuple[tf.Tensor, Outputs]:
        first, done = state
        end = count(starts < starts[first] + BLOCK_BYTES)
        outputs = run(*(column[first:end] for column in columns))
        return end, {name: tf.concat([done[name], outputs[name]], 0) for name in done}

    empty = {name: tf.zeros([0, *kind.shape[1:]], kind.dtype) for name, kind in like.items()}
    _, outputs = loop(lambda state: state[0] < tf.size(sizes), advance, (tf.constant(0), empty))
    return {name: tf.ensure_shape(outputs[name], like[name].shape) for name in like}

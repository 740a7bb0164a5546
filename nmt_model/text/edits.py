"""Following a place through the edits that turn one text into another.

A place counts the code points of all rows, with one more after each row.
"""

from typing import NamedTuple

import tensorflow as tf

from nmt_model.text import strings
from nmt_model.text.arrays import count_below


class Edits(NamedTuple):
    """Stretches of the old text, in order, and how much longer each became."""

    starts: tf.Tensor  # [E] int32
    ends: tf.Tensor  # [E] int32
    growth: tf.Tensor  # [E] int32

    def follow(self, starts: tf.Tensor, ends: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Where stretches lie in the new text, without what was put in at their edges."""
        grown = tf.cumsum(tf.concat([[0], self.growth], 0))
        return (
            starts + tf.gather(grown, count_below(self.ends, starts + 1)),
            ends + tf.gather(grown, count_below(self.starts, ends)),
        )


def starts_of(lengths: tf.Tensor, row: tf.Tensor) -> tf.Tensor:
    """The places of pieces that make up the rows."""
    return tf.cumsum(lengths, exclusive=True) + tf.cast(row, tf.int32)


def row_starts(rows: tf.Tensor) -> tf.Tensor:
    return tf.cumsum(strings.length(rows) + 1, exclusive=True)

"""What a search knows: a step function, and never the model.

Shapes: B sentences, K beams, R live hypotheses, N results a sentence, T length, V vocabulary.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import tensorflow as tf

from nmt_model.runtime.graphs import loop

PADDING = 0  # follows a result's last token, so a step must never choose it
IMPOSSIBLE = -1e30
# Sums of a few hundred ordinary log-probabilities stay far above this.
LEAST_POSSIBLE = -1e29


class Grid(NamedTuple):
    """Where the live hypotheses sit among the B x K places of the beams."""

    cells: tf.Tensor  # [R] int32, sentence * K + beam
    sentences: tf.Tensor  # [R] int32
    rows: tf.Tensor  # [B, K] int32, the hypothesis in each cell; any valid one if the cell is dead


# (tokens [R], position, cache, context, grid) -> (logits [R, V], cache). The cache's tensors
# have a row for each hypothesis and the context's have one for each sentence. With no grid,
# each sentence has one hypothesis, or there is only one sentence.
Step = Callable[[tf.Tensor, tf.Tensor, Any, Any, Grid | None], tuple[tf.Tensor, Any]]


Softmax = Callable[[tf.Tensor], tf.Tensor]


class Problem(NamedTuple):
    step: Step
    cache: Any  # for one hypothesis a sentence
    context: Any
    caps: tf.Tensor  # [B] int32, the most tokens that each sentence may get, with its end
    start: int  # the token that the first step is given
    end: int
    size: int | None = None  # V, if it is the same for every batch
    softmax: Softmax | None = None  # one that is quicker than TensorFlow's own

    @property
    def is_single(self) -> bool:
        """Whether the graph is for one sentence, which needs no masks, grid or shrinking."""
        return self.caps.shape == [1]


class Found(NamedTuple):
    """Each sentence's results, best first. A missing one scores IMPOSSIBLE."""

    tokens: tf.Tensor  # [B, N, T] int32, padded; with no end token if it hit its cap
    scores: tf.Tensor  # [B, N] float32


def length_penalty(tokens: tf.Tensor, alpha: tf.Tensor | float) -> tf.Tensor:
    """For a hypothesis of this many tokens after the start."""
    return tf.pow((tf.cast(tokens, tf.float32) + 6) / 6, alpha)


def in_rounds(
    state: Any,
    count_live: Callable[[Any], tf.Tensor],
    advance: Callable[[Any], Any],
    drop_finished: Callable[[Any], Any],
) -> Any:
    """Advance until no sentence is live, shrinking the batch whenever a quarter of it has ended.

    Shrinking copies the source keys, so doing it for every single sentence would cost more than
    it saves.
    """

    def one_round(state: Any) -> Any:
        size = count_live(state)
        fewest = size - size // 4
        return drop_finished(loop(lambda state: count_live(state) >= fewest, advance, state))

    return loop(lambda state: count_live(state) > 0, one_round, state)

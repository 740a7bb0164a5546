"""From the candidates for each part to the results for each row."""

from typing import NamedTuple

import tensorflow as tf

from nmt_model.runtime.graphs import column
from nmt_model.search.interface import IMPOSSIBLE, LEAST_POSSIBLE, Found
from nmt_model.text.documents import Document, DocumentProcessor
from nmt_model.translation import contract
from nmt_model.translation.decoder import Candidates


class Rows(NamedTuple):
    text: tf.Tensor  # [N] string
    scores: tf.Tensor  # [N] float32
    status: tf.Tensor  # [N] string


def assemble(
    processor: DocumentProcessor, document: Document, chosen: Candidates, status: tf.Tensor
) -> Rows:
    """Rows from one candidate [P] for each part. A row with no parts scores 0."""
    tallies = tf.stack(
        [chosen.scores, tf.cast(chosen.is_truncated, tf.float32), tf.ones(tf.shape(chosen.scores))],
        1,
    )
    by_row = tf.math.unsorted_segment_sum(tallies, document.row, tf.size(status))
    totals, truncations, parts = tf.unstack(by_row, num=3, axis=1)
    return Rows(
        processor.put_together(document, chosen.text, status),
        totals / tf.maximum(parts, 1),
        tf.where(truncations > 0, contract.TRUNCATED, status),
    )


def with_alternatives(winner: Found, others: Found) -> Found:
    """The winner, then the others. The winner stands in for one that is missing or beats it."""
    length = tf.maximum(tf.shape(winner.tokens)[2], tf.shape(others.tokens)[2])
    first, rest = (
        tf.pad(found.tokens, [[0, 0], [0, 0], [0, length - tf.shape(found.tokens)[2]]])
        for found in (winner, others)
    )
    is_usable = (others.scores > LEAST_POSSIBLE) & (others.scores <= winner.scores)
    return Found(
        tf.concat([first, tf.where(is_usable[:, :, None], rest, first)], axis=1),
        tf.concat([winner.scores, tf.where(is_usable, others.scores, winner.scores)], axis=1),
    )


def rank_rows(
    processor: DocumentProcessor,
    document: Document,
    candidates: Candidates,
    status: tf.Tensor,
    widths: tf.Tensor,
) -> dict[str, tf.Tensor]:
    """A row's i-th translation joins each part's i-th. Equal texts count once."""
    by_rank = tf.map_fn(
        lambda chosen: assemble(processor, document, chosen, status),
        Candidates(*map(tf.transpose, candidates)),
        fn_output_signature=Rows(
            *(tf.TensorSpec([None], t) for t in (tf.string, tf.float32, tf.string))
        ),
    )
    text, scores = tf.transpose(by_rank.text), tf.transpose(by_rank.scores)  # [N, ranks]
    ranks = tf.range(contract.NBEST_SIZE + 1)
    is_repeat = (text[:, :, None] == text[:, None, :]) & (ranks < column(ranks))
    scores = tf.where(tf.reduce_any(is_repeat, axis=2), IMPOSSIBLE, scores)
    scores, order = tf.math.top_k(scores, contract.NBEST_SIZE)  # ties keep the winner first
    is_given = (
        (scores > LEAST_POSSIBLE) & (ranks[:-1] < column(widths)) & column(status == contract.OK)
    )
    return {
        "translations": tf.where(is_given, tf.gather(text, order, batch_dims=1), ""),
        "scores": tf.where(is_given, scores, 0.0),
        "count": tf.reduce_sum(tf.cast(is_given, tf.int32), axis=1),
        "status": by_rank.status[0],
    }

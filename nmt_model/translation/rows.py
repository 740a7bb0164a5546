"""From the candidates for each part to the results for each row."""

import tensorflow as tf

from nmt_model.runtime.graphs import column
from nmt_model.search.interface import IMPOSSIBLE, LEAST_POSSIBLE, Found
from nmt_model.text.assembly import DocumentWriter
from nmt_model.text.documents import Document, Parts
from nmt_model.tokenization.vocabulary import EOS
from nmt_model.translation import contract
from nmt_model.translation.decoder import Candidates

Outputs = dict[str, tf.Tensor]


def judge(parts: Parts, chosen: Candidates, status: tf.Tensor) -> Outputs:
    """Each row's score and status, from one candidate [P] for each part. With none it scores 0."""
    tallies = tf.stack(
        [chosen.scores, tf.cast(chosen.is_truncated, tf.float32), tf.ones(tf.shape(chosen.scores))],
        1,
    )
    totals, truncations, count = tf.unstack(
        tf.math.unsorted_segment_sum(tallies, parts.row, tf.size(status)), num=3, axis=1
    )
    return {
        "score": totals / tf.maximum(count, 1),
        "status": tf.where(truncations > 0, contract.TRUNCATED, status),
    }


def with_alternatives(winner: Found, others: Found) -> Found:
    """The winner, then the others. It stands in for one that is missing, cut off or better."""
    length = tf.maximum(tf.shape(winner.tokens)[2], tf.shape(others.tokens)[2])
    first, rest = (
        tf.pad(found.tokens, [[0, 0], [0, 0], [0, length - tf.shape(found.tokens)[2]]])
        for found in (winner, others)
    )
    is_usable = (others.scores > LEAST_POSSIBLE) & (others.scores <= winner.scores)
    is_usable &= tf.reduce_any(others.tokens == EOS, axis=2)
    return Found(
        tf.concat([first, tf.where(is_usable[:, :, None], rest, first)], axis=1),
        tf.concat([winner.scores, tf.where(is_usable, others.scores, winner.scores)], axis=1),
    )


def rank_rows(
    writer: DocumentWriter,
    document: Document,
    candidates: Candidates,
    status: tf.Tensor,
    widths: tf.Tensor,
) -> Outputs:
    """A row's i-th translation joins each part's i-th. Equal texts count once."""

    def assemble(chosen: Candidates) -> Outputs:
        text = writer.put_together(document, chosen.translations(), status)
        return {"text": text, **judge(document.parts, chosen, status)}

    kinds = {"text": tf.string, "score": tf.float32, "status": tf.string}
    by_rank = tf.map_fn(
        assemble,
        Candidates(*map(tf.transpose, candidates)),
        fn_output_signature={name: tf.TensorSpec([None], kind) for name, kind in kinds.items()},
    )
    text, scores = tf.transpose(by_rank["text"]), tf.transpose(by_rank["score"])  # [N, ranks]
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
        "status": by_rank["status"][0],
    }

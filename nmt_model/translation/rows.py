"""From the candidates for each part to the results for each row."""

import tensorflow as tf

from nmt_model.runtime.graphs import column, take, when
from nmt_model.search.interface import IMPOSSIBLE, LEAST_POSSIBLE, Found
from nmt_model.text.arrays import indices, put
from nmt_model.text.assembly import DocumentWriter, Translations
from nmt_model.text.documents import Document, Parts
from nmt_model.text.variants import with_slots
from nmt_model.tokenization.vocabulary import EOS
from nmt_model.translation import contract
from nmt_model.translation.decoder import Candidates

Outputs = dict[str, tf.Tensor]


def settle(parts: Parts, candidates: Candidates) -> tuple[Candidates, tf.Tensor]:
    """Each part's candidates, and the run that they come from: its variant, if the best
    translation of that holds all its names and terms. The best stands in for others that do not."""
    variants, own = parts.variants, indices(parts.sentence)

    def choose() -> tuple[Candidates, tf.Tensor]:
        runs = tf.size(own) + indices(variants.part)
        found = take(candidates, runs)
        text, is_whole = with_slots(variants, found.text)
        found = Candidates(*(tf.where(is_whole, v, v[:, :1]) for v in found._replace(text=text)))
        chosen = put(own, variants.part, tf.where(is_whole[:, 0], runs, variants.part))
        both = (put(old, runs, new) for old, new in zip(candidates, found, strict=True))
        return take(Candidates(*both), chosen), chosen

    return when(tf.size(variants.part) > 0, choose, (candidates, own))


def judge(parts: Parts, chosen: Candidates, status: tf.Tensor) -> Outputs:
    """Each row's score and status, from one candidate [P] for each part. With none it scores 0."""
    tallies = tf.stack(
        [chosen.scores, tf.cast(chosen.is_truncated, tf.float32), tf.ones(tf.shape(chosen.scores))],
        1,
    )
    row = parts.row[: tf.size(chosen.scores)]
    totals, truncations, count = tf.unstack(
        tf.math.unsorted_segment_sum(tallies, row, tf.size(status)), num=3, axis=1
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
    candidates, runs = settle(document.parts, candidates)

    def assemble(chosen: Candidates) -> Outputs:
        text = writer.put_together(document, Translations(chosen.text, chosen.links, runs), status)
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

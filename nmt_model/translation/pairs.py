"""Lining a row up with a given translation, as pairs that are short enough to score."""

from typing import NamedTuple

import tensorflow as tf

from nmt_model.config import ModelConfig
from nmt_model.runtime.graphs import column, owners, places
from nmt_model.text import strings
from nmt_model.text.arrays import occurrence, running_totals, tally
from nmt_model.text.documents import DocumentReader, Sentences
from nmt_model.text.parts import Runs, is_slot
from nmt_model.tokenization.vocabulary import EOS, FIRST_SLOT, SLOT_COUNT


class Pairs(NamedTuple):
    sources: Runs
    targets: Runs
    row: tf.Tensor  # [P] int32


def line_up(
    reader: DocumentReader, config: ModelConfig, text: tf.Tensor, translation: tf.Tensor
) -> Pairs:
    """Sentence by sentence where their numbers agree; otherwise the row is one pair.

    A pair that is too long for the model is cut into equal shares of both sides.
    """
    sides = [reader.literally(text, is_target=False), reader.literally(translation, is_target=True)]
    rows = [tf.cast(side.rows(), tf.int32) for side in sides]
    counts = [tally(row, tf.size(text)) for row in rows]
    agrees = counts[0] == counts[1]
    groups_in_row = tf.where(agrees, counts[0], 1)
    first_group = tf.cumsum(groups_in_row, exclusive=True)

    ids, groups = [], []
    for side, row, count in zip(sides, rows, counts, strict=True):
        side_ids, lengths = reader.tokenize(side.plain, is_target=side is sides[1])
        group = tf.gather(first_group, row) + running_totals(
            tf.cast(tf.gather(agrees, row), tf.int32), count, row
        )
        ids.append(side_ids)
        groups.append(tf.gather(group, owners(lengths)))
    sizes = [tally(group, tf.reduce_sum(groups_in_row)) for group in groups]
    shares = 1 + tf.maximum(sizes[0] // config.max_length, sizes[1] // config.max_length)
    first_pair = tf.cumsum(shares, exclusive=True)

    pairs = []
    for group, size in zip(groups, sizes, strict=True):
        place = running_totals(tf.ones_like(group), size, group)
        pairs.append(tf.gather(first_pair, group) + place // tf.gather(-(-size // shares), group))
    ids = _number_slots(sides, ids, pairs)
    # The spare id gives an empty side something to index.
    sources, targets = (
        Runs.of(tf.concat([side, [EOS]], 0), tally(pair, tf.reduce_sum(shares)))
        for side, pair in zip(ids, pairs, strict=True)
    )
    return Pairs(sources, targets, tf.gather(owners(groups_in_row), owners(shares)))


def _number_slots(
    sides: list[Sentences], ids: list[tf.Tensor], pairs: list[tf.Tensor]
) -> list[tf.Tensor]:
    """Source slots count up; a target slot takes the number of the same span in the source."""
    where, keys, pair_of_slot = [places(is_slot(side)) for side in ids], [], []
    for side, pair, slots in zip(sides, pairs, where, strict=True):
        pair_of_slot.append(tf.gather(pair, slots))
        # Each language writes a number with its own separators.
        spans = strings.without(tf.gather(side.spans.source, side.slot_spans), r"[.,\pZ]")
        key = tf.strings.as_string(pair_of_slot[-1]) + " " + spans
        keys.append(tf.strings.as_string(occurrence(key)) + " " + key)
    distinct, kinds = tf.unique(tf.concat(keys, 0))
    pair_of_kind = tf.math.unsorted_segment_max(
        tf.concat(pair_of_slot, 0), kinds, tf.size(distinct)
    )
    slot_ids = FIRST_SLOT + tf.gather(occurrence(pair_of_kind), kinds) % SLOT_COUNT
    by_side = tf.split(slot_ids, [tf.size(key) for key in keys], num=2)
    return [
        tf.tensor_scatter_nd_update(side, column(slots), numbers)
        for side, slots, numbers in zip(ids, where, by_side, strict=True)
    ]

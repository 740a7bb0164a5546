"""A second version of a part, in which the model sees its names and glossary terms.

Words can agree only with a term that the model reads, but it might then alter the term. So this
version is translated first, and is taken if the result holds every such span unchanged.
"""

from typing import NamedTuple

import tensorflow as tf

from nmt_model.runtime.graphs import loop, owners, places, take
from nmt_model.text import strings
from nmt_model.text.arrays import (
    any_in,
    count_below,
    following,
    indices,
    nothing,
    put,
    running_totals,
)
from nmt_model.text.parts import Runs
from nmt_model.tokenization.vocabulary import FIRST_SLOT, SLOT_PIECES, WORD_START, Vocabulary

# Letters of the scripts that have spaces. Unicode's classes take too long to compile.
_EDGE = r"[^\w\x{C0}-\x{24F}\x{370}-\x{52F}]"


class Variants(NamedTuple):
    run: tf.Tensor  # [P] int32: each part's variant or, if it has none, the part itself
    # The spans that they show, in order.
    part: tf.Tensor  # [K] int32
    text: tf.Tensor  # [K] string
    slot: tf.Tensor  # [K] int32, the number of its slot

    @classmethod
    def none(cls, parts: tf.Tensor) -> "Variants":
        """For parts with these indices."""
        return cls(parts, *nothing(tf.int32, tf.string, tf.int32))


def add_variants(
    vocabulary: Vocabulary,
    max_length: int,
    parts: Runs,
    where: tf.Tensor,
    text: tf.Tensor,
    spelled: Runs,
) -> tuple[Runs, tf.Tensor, Variants]:
    """For the slots at `where` [K], which stand for `text`, whose tokens are `spelled`.

    Gives the parts followed by their variants, and for each token the part's token behind it.
    """
    size, part, ids = tf.size(parts.lengths), owners(parts.lengths), parts.ids
    is_shown = put(tf.zeros_like(ids, tf.bool), where, where >= 0)
    # A span's first piece brings its own space.
    is_space = tf.gather(vocabulary.matching(f"^{WORD_START}$"), ids) & following(is_shown, False)
    counts = put(tf.where(is_space, 0, 1), where, spelled.lengths)
    lengths = tf.math.unsorted_segment_sum(counts, part, size)
    has_variant = any_in(is_shown, part, size) & (lengths < max_length)
    counts = tf.where(tf.gather(has_variant, part), counts, 0)
    origin = owners(counts)
    first = put(indices(ids), where, tf.size(ids) + spelled.starts)
    cells = tf.gather(first, origin) + running_totals(tf.ones_like(origin), counts, origin)
    chosen = places(has_variant)
    runs = Runs.of(
        tf.concat([ids, tf.gather(tf.concat([ids, spelled.ids], 0), cells)], 0),
        tf.concat([parts.lengths, tf.gather(lengths, chosen)], 0),
    )
    kept = places(tf.gather(counts, where) > 0)
    where = tf.gather(where, kept)
    run = put(tf.range(size), chosen, size + indices(chosen))
    slots = tf.gather(ids, where) - FIRST_SLOT
    variants = Variants(run, tf.gather(part, where), tf.gather(text, kept), slots)
    return runs, tf.concat([indices(ids), origin], 0), variants


def with_slots(
    variants: Variants, parts: tf.Tensor, is_variant: tf.Tensor, translations: tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor]:
    """Translations [B, N] of `parts` with a slot for each shown span, and which had them all."""
    first = count_below(variants.part, parts)
    counts = tf.where(is_variant, count_below(variants.part, parts + 1) - first, 0)
    rows = owners(counts)
    spans = tf.gather(first, rows) + running_totals(tf.ones_like(rows), counts, rows)
    shown, slots = take((variants.text, variants.slot), spans)
    literal = tf.strings.regex_replace(shown, "[[:punct:]]", r"\\\0")
    # Longer spans go first, since one may hold another.
    order = tf.math.top_k(strings.length(literal), tf.size(literal)).indices
    patterns = tf.strings.join([f"(^|{_EDGE})(?i:", literal, f")({_EDGE}|$)"])
    rewrites = tf.strings.join([r"\1", tf.gather(SLOT_PIECES, slots), r"\2"])

    def replace_one(state: tuple[tf.Tensor, ...]) -> tuple[tf.Tensor, ...]:
        turn, text, is_whole = state
        span = tf.gather(order, turn)
        row = tf.reshape(tf.gather(rows, span), [1])
        old = tf.gather(text, row)
        new = tf.raw_ops.RegexReplace(
            input=old,
            pattern=tf.gather(patterns, span),
            rewrite=tf.gather(rewrites, span),
            replace_global=False,
        )
        is_found = tf.gather(is_whole, row) & (new != old)
        return turn + 1, put(text, row, new), put(is_whole, row, is_found)

    start = (tf.constant(0), translations, tf.ones_like(translations, tf.bool))
    return loop(lambda state: state[0] < tf.size(order), replace_one, start)[1:]

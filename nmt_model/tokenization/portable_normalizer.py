"""SentencePiece's normaliser, from core TensorFlow ops alone.

Its rules are stored as a double-array trie over bytes (darts-clone's), followed by the
replacements. At each character the longest rule that fits applies.
"""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

from nmt_model.runtime.graphs import column, loop, owners, places, take
from nmt_model.text import strings

_NO_RULE = -1


class _Walks(NamedTuple):
    """The walks down the trie that are still under way."""

    character: tf.Tensor  # [A] int32, where each began
    cursor: tf.Tensor  # [A] int32, the byte that it reads next
    base: tf.Tensor  # [A] int32; xor a byte gives the node that the byte leads to


class _Matches(NamedTuple):
    """The longest rule found so far at each of M characters."""

    rule: tf.Tensor  # [M] int32
    end: tf.Tensor  # [M] int32, the byte after it


class PortableNormalizer:
    def __init__(self, charsmap: bytes) -> None:
        self._has_rules = bool(charsmap)
        if not charsmap:
            return
        size = int.from_bytes(charsmap[:4], "little")
        units = np.frombuffer(charsmap, "<u4", size // 4, offset=4).astype(np.int64)
        self._replacements = charsmap[4 + size :].split(b"\0")
        starts = np.cumsum([0, *(len(text) + 1 for text in self._replacements)])

        is_leaf = units >> 31 == 1
        offsets = np.where(is_leaf, 0, (units >> 10) << ((units & 512) >> 6))
        bases = np.arange(len(units)) ^ offsets
        ends_rule = ~is_leaf & (units & 256 > 0)
        rules = np.searchsorted(starts, units[np.where(ends_rule, bases, 0)] & 0x7FFFFFFF)
        # No rule holds a zero byte, so a walk cannot pass through an unused unit.
        labels = np.where(is_leaf | (units & 255 == 0), -1, units & 255)
        self._root = int(bases[0])
        self._nodes = np.stack([labels, bases, np.where(ends_rule, rules, _NO_RULE)], 1).astype(
            "i4"
        )

    def __call__(self, text: tf.Tensor) -> tf.Tensor:
        """Of valid UTF-8 [N]. Spaces are left as the rules make them."""
        if not self._has_rules:
            return text
        # A zero byte after each string stops the walks, and is itself cut off below.
        joined = tf.strings.reduce_join(text + "\0")
        data = tf.cast(tf.io.decode_raw(joined, tf.uint8), tf.int32)
        starts = places(tf.bitwise.bitwise_and(data, 0xC0) != 0x80)
        ends = tf.concat([starts, [tf.size(data)]], 0)[1:]
        matches = self._longest_rules(
            data, starts, _Matches(tf.fill(tf.shape(ends), _NO_RULE), ends)
        )

        row = tf.gather(owners(tf.strings.length(text) + 1), starts)
        is_last = ends == tf.gather(tf.cumsum(tf.strings.length(text) + 1), row)
        # Reading from the left, each match skips the characters inside it.
        following = tf.where(is_last, tf.size(starts), tf.searchsorted(starts, matches.end))
        chosen = reachable(places(tf.roll(is_last, 1, 0)), following)
        chosen = tf.gather(chosen, places(~tf.gather(is_last, chosen)))
        starts, ends, rules, row = take((starts, ends, matches.rule, row), chosen)
        replaced = tf.gather(self._replacements, tf.maximum(rules, 0))
        spelled = tf.where(rules >= 0, replaced, tf.strings.substr(joined, starts, ends - starts))
        return strings.join_groups(spelled, row, tf.size(text))

    def _longest_rules(self, data: tf.Tensor, starts: tf.Tensor, none: _Matches) -> _Matches:
        nodes = tf.constant(self._nodes)

        def read_byte(state: tuple[_Walks, _Matches]) -> tuple[_Walks, _Matches]:
            walks, matches = state
            byte = tf.gather(data, walks.cursor)
            node = tf.gather(nodes, tf.bitwise.bitwise_xor(walks.base, byte))
            label, base, rule = tf.unstack(node, num=3, axis=1)
            moved = _Walks(walks.character, walks.cursor + 1, base)
            walks, rule = take((moved, rule), places(label == byte))
            found, rule = take((walks, rule), places(rule != _NO_RULE))
            update, where = tf.tensor_scatter_nd_update, column(found.character)
            return walks, _Matches(
                update(matches.rule, where, rule), update(matches.end, where, found.cursor)
            )

        walks = _Walks(tf.range(tf.size(starts)), starts, tf.fill(tf.shape(starts), self._root))
        return loop(lambda state: tf.size(state[0].cursor) > 0, read_byte, (walks, none))[1]


def reachable(origins: tf.Tensor, following: tf.Tensor) -> tf.Tensor:
    """The places on the chains that begin at `origins`, in order.

    `following` [M] has each place's next, or M where its chain ends. Each round doubles the
    length of a jump, so the rounds are few however long a chain is.
    """
    end = tf.size(following)

    def jump(
        state: tuple[tf.Tensor, tf.Tensor, tf.Tensor],
    ) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        reached, landed, jumps = state
        reached, jumps = tf.concat([reached, landed], 0), tf.gather(jumps, jumps)
        landed = tf.gather(jumps, reached)
        return reached, tf.gather(landed, places(landed < end)), jumps

    jumps = tf.concat([following, [end]], 0)
    landed = tf.gather(jumps, origins)
    state = (origins, tf.gather(landed, places(landed < end)), jumps)
    reached = loop(lambda state: tf.size(state[1]) > 0, jump, state)[0]
    return places(tf.scatter_nd(column(reached), tf.ones_like(reached), [end]) > 0)

from collections import Counter

import numpy as np
import pytest
import tensorflow as tf

from nmt_model.search.beam import beam_search
from nmt_model.search.greedy import greedy_search
from nmt_model.search.interface import IMPOSSIBLE, Problem
from nmt_model.search.ranking import BLOCK
from nmt_model.text.parts import Debts, Runs
from nmt_model.tokenization.vocabulary import BOS, EOS, FIRST_SLOT, FIRST_TEXT
from nmt_model.translation.rules import with_rules
from nmt_model.translation.shortlist import SLOT_HANDICAP

SIZE, SEVEN, NINE = 4 * BLOCK, FIRST_TEXT, FIRST_TEXT + 1
SLOTS = list(range(FIRST_SLOT, FIRST_TEXT))
OWED = [[], [SLOTS[0]], [SEVEN, NINE, SLOTS[0], NINE], SLOTS[:7], SLOTS, [NINE] * 16]
CAPS = [5, 1, 9, 9, 16, 30]


def bigram_problem(end_bonus):
    table = np.random.default_rng(5).normal(0, 2, (SIZE, SIZE)).astype(np.float32)
    table[:, :EOS], table[:, EOS] = IMPOSSIBLE, table[:, EOS] + end_bonus
    table[:, FIRST_SLOT : NINE + 1] -= SLOT_HANDICAP
    state = tf.zeros([len(OWED)])

    def step(tokens, position, cache, context, grid):
        return tf.gather(table, tokens), cache

    return Problem(step, state, state, tf.constant(CAPS), BOS, EOS)


@pytest.mark.parametrize("end_bonus", [-20, 20])
def test_slots_are_paid_in_turn_and_nothing_twice_whatever_the_model_wants(end_bonus):
    ids = tf.constant([token for owed in OWED for token in owed])
    runs = Runs.of(ids, tf.constant(list(map(len, OWED))))
    ordered = SLOTS[::2]
    debts = Debts.of(runs, ids > 0, np.isin(ids, ordered))
    problem = with_rules(bigram_problem(end_bonus), debts)
    for found in (greedy_search(problem, 0.6), beam_search(problem, 4, 0.6)):
        for tokens, owed in zip(found.tokens[:, 0].numpy().tolist(), OWED, strict=True):
            paid = Counter(token for token in tokens if FIRST_SLOT <= token <= NINE)
            assert paid <= Counter(owed)
            assert (Counter(owed) - paid).keys() <= {SEVEN, NINE}
            assert [t for t in tokens if t in ordered] == [t for t in owed if t in ordered]
            assert tokens[0] != EOS

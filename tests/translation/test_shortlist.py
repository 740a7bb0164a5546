import numpy as np
import tensorflow as tf

from nmt_model.data.shortlists import FREQUENT_ROWS
from nmt_model.tokenization.vocabulary import EOS, FIRST_SLOT, FIRST_TEXT
from nmt_model.translation.fast.store import WeightStore
from nmt_model.translation.shortlist import Shortlist
from support.untrained import toy_vocabulary


def test_a_sentence_may_use_its_own_candidates_and_not_its_neighbours():
    vocabulary = toy_vocabulary()
    frequent, first, second, for_first, for_second = np.flatnonzero(vocabulary.matching(r"\pL"))[:5]
    table = np.full((len(vocabulary), 4), EOS, np.int32)
    table[FREQUENT_ROWS - 1, 0], table[first, 0], table[second, 0] = frequent, for_first, for_second
    store = WeightStore()
    store.put("shortlist", table)
    store.pack()
    with store.opened(store.read()):
        sources = tf.constant([[first, FIRST_SLOT, EOS], [second, EOS, 0]], tf.int32)
        columns = Shortlist(vocabulary, table, store).for_sources(sources)
    ids = columns.ids.numpy()
    assert list(ids[:FIRST_TEXT]) == list(range(FIRST_TEXT))
    assert [set(ids[bias == 0]) for bias in columns.bias.numpy()] == [
        {EOS, frequent, first, for_first},
        {EOS, frequent, second, for_second},
    ]

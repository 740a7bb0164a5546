import itertools

import numpy as np
import pytest
import tensorflow as tf

from nmt_model.search import reference
from nmt_model.search.beam import beam_search
from nmt_model.search.greedy import forced_log_probabilities, greedy_search
from nmt_model.search.interface import LEAST_POSSIBLE, Problem
from nmt_model.search.ranking import BLOCK, best_tokens

BOS, EOS = 2, 3
SIZE, STATES = 4 * BLOCK, 101
RULED_OUT = -1e30


def make_tables(sentences, seed, tokens=range(EOS, SIZE), end_bonus=4):
    """Logits for each sentence and each hash of a prefix: a model with a long memory."""
    tables = np.full((sentences, STATES, SIZE), RULED_OUT, np.float32)
    tables[..., tokens] = np.random.default_rng(seed).normal(0, 2, (sentences, STATES, len(tokens)))
    tables[..., EOS] += end_bonus
    return tables


def next_logits(table):
    def after(prefix):
        state = 0
        for token in prefix:
            state = (state * 7 + token) % STATES
        return table[state]

    return after


def as_problem(tables, caps, **facts):
    def step(tokens, position, state, context, grid):
        state = (state * 7 + tokens) % STATES
        sentences = context if grid is None else tf.gather(context, grid.sentences)
        sentences = tf.broadcast_to(sentences, tf.shape(state))
        return tf.gather_nd(tables, tf.stack([sentences, state], axis=1)), state

    count = tf.size(caps)
    return Problem(
        step,
        tf.zeros([count], tf.int32),
        tf.range(count),
        tf.convert_to_tensor(caps),
        BOS,
        EOS,
        **facts,
    )


def listed(found):
    return [
        [
            ([token for token in tokens if token], pytest.approx(score, abs=1e-4))
            for tokens, score in zip(rows, scores, strict=True)
            if score > LEAST_POSSIBLE
        ]
        for rows, scores in zip(
            found.tokens.numpy().tolist(), found.scores.numpy().tolist(), strict=True
        )
    ]


def beam(tables, caps, widths, alphas, size=None, **options):
    search = tf.function(
        lambda: beam_search(
            as_problem(tables, caps, size=size), tf.constant(widths), tf.constant(alphas), **options
        ),
        autograph=False,
    )
    return listed(search())


@pytest.mark.parametrize("softmax", [None, tf.nn.softmax])
def test_best_tokens_equal_a_full_sort(softmax):
    logits = tf.random.stateless_normal([6, 10 * BLOCK], [3, 4])
    expected = tf.math.top_k(tf.nn.log_softmax(logits), 12)
    log_probabilities, ids = best_tokens(as_problem(None, [1], softmax=softmax), logits, 12)
    np.testing.assert_array_equal(ids, expected.indices)
    np.testing.assert_allclose(log_probabilities, expected.values, atol=1e-5)


def test_greedy_equals_the_reference_and_a_beam_of_one():
    tables, caps = make_tables(24, seed=0), [1 + row % 12 for row in range(24)]
    found = listed(greedy_search(as_problem(tables, caps), alpha=0.6))
    expected = [
        reference.greedy(next_logits(t), cap, BOS, EOS) for t, cap in zip(tables, caps, strict=True)
    ]
    assert [row[0][0] for row in found] == expected
    assert {tokens[-1] == EOS for tokens in expected} == {True, False}
    narrow = beam(tables, caps, [1] * 24, [0.6] * 24)
    assert [(row[0][0], row[0][1].expected) for row in narrow] == [row[0] for row in found]


@pytest.mark.parametrize("results", [1, 4])
def test_beam_equals_the_reference_with_each_row_on_its_own_options(results):
    options = list(itertools.product([2, 5, 12], [2, 3, 6], [0.0, 0.6, 2.0]))
    tables = make_tables(len(options), seed=1)
    found = beam(tables, *map(list, zip(*options, strict=True)), results=results)
    for table, (cap, width, alpha), row in zip(tables, options, found, strict=True):
        wanted = min(results, width)
        assert (
            reference.beam(next_logits(table), cap, width, alpha, BOS, EOS)[:wanted] == row[:wanted]
        )


@pytest.mark.parametrize("alpha", [0.0, 0.6, 3.0])
def test_a_wide_beam_equals_exhaustive_search(alpha):
    words, cap = [30, 60, 90], 3
    tables = make_tables(12, seed=2, tokens=[EOS, *words], end_bonus=0)
    sentences = [[*body, EOS] for n in range(cap) for body in itertools.product(words, repeat=n)]
    sentences += map(list, itertools.product(words, repeat=cap))

    def score(table, tokens):
        steps = [next_logits(table)([BOS, *tokens[:n]]) for n in range(len(tokens))]
        total = sum(
            row[token] - np.logaddexp.reduce(row) for row, token in zip(steps, tokens, strict=True)
        )
        return total / ((6 + len(tokens)) / 6) ** alpha

    found = beam(tables, [cap] * 12, [4**cap] * 12, [alpha] * 12)
    for table, row in zip(tables, found, strict=True):
        best = max(sentences, key=lambda tokens, table=table: score(table, tokens))
        assert [(best, score(table, best))] == row


@pytest.mark.parametrize("options", [{"margin": 1.0}, {"results": 3}])
def test_a_sentence_alone_gets_what_it_gets_among_others(options):
    tables, caps = make_tables(9, seed=3), [3 + row for row in range(9)]
    together = beam(tables, caps, [5] * 9, [0.6] * 9, **options)
    greedy = listed(greedy_search(as_problem(tables, caps), alpha=0.6))
    for row in (0, 4, 8):
        table, cap = tables[row : row + 1], [caps[row]]
        (alone,) = beam(table, cap, [5], [0.6], SIZE if row else None, **options)
        assert [(tokens, score.expected) for tokens, score in alone] == together[row]
        (((tokens, score),),) = listed(greedy_search(as_problem(table, cap), alpha=0.6))
        assert [(tokens, score.expected)] == greedy[row]


def test_forced_tokens_score_as_the_search_scored_them():
    tables = make_tables(10, seed=4)
    found = greedy_search(as_problem(tables, [8] * 10), alpha=0.0)
    targets = found.tokens[:, 0]
    problem = as_problem(tables, tf.reduce_sum(tf.sign(targets), axis=1))
    np.testing.assert_allclose(
        forced_log_probabilities(problem, targets), found.scores[:, 0], atol=1e-4
    )

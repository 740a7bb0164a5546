"""The routes that concurrent requests take inside the graph, under each kind of loader."""

import itertools
from concurrent.futures import ThreadPoolExecutor

import pytest
import tensorflow as tf

from nmt_export.traffic import LONG_BYTES, SHORT_BYTES, SHORT_ROWS
from nmt_model.translation.blocks import BLOCK_BYTES
from support.echo_bundle import write_echo_bundle


@pytest.fixture(scope="module")
def echo(tmp_path_factory):
    return write_echo_bundle(tmp_path_factory.mktemp("echo") / "1", "!")


def in_session(bundle, is_optimised):
    config = tf.compat.v1.ConfigProto(inter_op_parallelism_threads=2, use_per_session_threads=True)
    config.graph_options.rewrite_options.disable_meta_optimizer = not is_optimised
    session = tf.compat.v1.Session(graph=tf.Graph(), config=config)
    with session.graph.as_default():
        signatures = tf.compat.v1.saved_model.load(session, ["serve"], str(bundle)).signature_def

    def call(rows, signature="beam", timeout_ms=0):
        inputs, outputs = signatures[signature].inputs, signatures[signature].outputs
        options = tf.compat.v1.RunOptions(timeout_in_ms=timeout_ms)
        fetches = {name: info.name for name, info in outputs.items()}
        results = session.run(fetches, {inputs["text"].name: rows}, options)
        return {name: column.tolist() for name, column in results.items()}

    return call


def eagerly(bundle):
    loaded = tf.saved_model.load(str(bundle))

    def call(rows, signature="beam"):
        results = loaded.signatures[signature](text=tf.constant(rows, tf.string))
        return {name: column.numpy().tolist() for name, column in results.items()}

    return call


@pytest.fixture(scope="module", params=["plain", "optimised", "eager"])
def call(request, echo):
    if request.param == "eager":
        return eagerly(echo)
    return in_session(echo, request.param == "optimised")


def together(call, requests):
    with ThreadPoolExecutor(len(requests)) as pool:
        return list(pool.map(call, requests))


def test_short_requests_that_meet_are_merged_and_get_their_own_rows(call):
    requests = [[b"slow", b"row %d" % number] for number in range(48)]
    replies = together(call, requests)
    assert [reply["translation"][1] for reply in replies] == [row + b"!" for _, row in requests]
    assert max(reply["score"][0] for reply in replies) > 2


def test_empty_and_larger_requests_are_never_merged(call):
    others = [[], [b"a"] * (SHORT_ROWS + 1), [b"a" * (SHORT_BYTES + 1)], [b"a"] * 1000] * 3
    replies = together(call, [[b"slow"]] * 8 + others)[8:]
    assert [reply["score"] for reply in replies] == [[len(rows)] * len(rows) for rows in others]


def test_long_requests_run_one_at_a_time(call):
    replies = together(call, [[b"slow" + b" " * LONG_BYTES]] * 3)
    spans = sorted(tuple(map(float, reply["translation"][0].split())) for reply in replies)
    assert all(end <= start for (_, end), (start, _) in itertools.pairwise(spans))


def test_a_huge_request_runs_in_blocks_and_keeps_its_order(call):
    rows = [b"%9d" % number + b" " * 991 for number in range(BLOCK_BYTES // 1000 + 7)]
    reply = call(rows)
    assert reply["translation"] == [row + b"!" for row in rows]
    assert set(reply["score"]) == {len(rows) - 7, 7}


def test_two_bundles_in_one_process_do_not_share_batches(echo, tmp_path):
    calls = [eagerly(echo), eagerly(write_echo_bundle(tmp_path / "1", "?"))] * 12
    with ThreadPoolExecutor(len(calls)) as pool:
        replies = list(pool.map(lambda call: call([b"slow", b"a"]), calls))
    assert [reply["translation"][1] for reply in replies] == [b"a!", b"a?"] * 12


@pytest.mark.parametrize("is_optimised", [False, True])
def test_a_long_request_that_runs_out_of_time_gives_up_its_turn(echo, is_optimised):
    call = in_session(echo, is_optimised)

    def status(timeout_ms):
        try:
            return call([b"slow" + b" " * LONG_BYTES], timeout_ms=timeout_ms)["status"]
        except tf.errors.DeadlineExceededError:
            return "late"

    assert [status(60_000), status(20)] == [[b"ok"], "late"]
    assert together(status, [60_000, 20, 20] * 2) == [[b"ok"], "late", "late"] * 2

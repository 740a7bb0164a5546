"""What only the built-in engine promises: its limits, its address and its way of stopping."""

import gzip
import shutil
import signal
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
import requests
import tensorflow as tf
from tensorflow_serving.apis.predict_pb2 import PredictRequest
from tensorflow_serving.apis.prediction_service_pb2_grpc import PredictionServiceStub

from nmt_model.errors import ServerError
from nmt_serving import Translator
from nmt_serving.built_in import service, versions
from support.servers import ROUTES, in_thread, running


@pytest.fixture
def loaded(echo_bundle):
    found = versions.Versions(echo_bundle.parent, 2)
    found.refresh()
    return found


@pytest.fixture
def urls(loaded):
    with in_thread(service.Service("nmt", loaded)) as found:
        yield found


def post(urls, data, **options):
    return requests.post(f"{urls['http']}/v1/models/nmt:predict", data, timeout=60, **options)


def test_bodies_that_would_take_too_much_memory_are_refused(urls):
    large = b'{"instances": ["%s"]}' % (b"a" * service.MAX_MESSAGE_BYTES)
    for reply in (
        post(urls, large),
        post(urls, iter([large])),
        post(urls, gzip.compress(large), headers={"Content-Encoding": "gzip"}),
    ):
        assert (reply.status_code, "at most" in reply.json()["error"]) == (413, True)
    assert post(urls, b"[" * 100_000).status_code == 400
    assert post(urls, b'{"instances": ["a"]}').ok


@pytest.mark.parametrize(
    ("size", "rows", "code"),
    [
        (service.MAX_MESSAGE_BYTES, 1, grpc.StatusCode.RESOURCE_EXHAUSTED),
        (1000, 100_000, grpc.StatusCode.INVALID_ARGUMENT),  # one value that is to be repeated
        (1, -1, grpc.StatusCode.INVALID_ARGUMENT),
    ],
)
def test_tensors_that_would_take_too_much_memory_are_refused(urls, size, rows, code):
    request = PredictRequest(model_spec={"name": "nmt"})
    request.inputs["text"].CopyFrom(tf.make_tensor_proto([b"a" * size]))
    request.inputs["text"].tensor_shape.dim[0].size = rows
    address = urls["grpc"].partition("://")[2]
    with grpc.insecure_channel(address) as channel, pytest.raises(grpc.RpcError) as caught:
        PredictionServiceStub(channel).Predict(request, 60)
    assert caught.value.code() == code


@pytest.mark.parametrize("route", ROUTES)
def test_a_full_queue_turns_requests_away_but_not_probes(urls, loaded, route, monkeypatch):
    monkeypatch.setattr(service, "REQUESTS_IN_FLIGHT", 2)
    call, arrived, may_go = loaded.current.call, threading.Semaphore(0), threading.Event()

    def held(*request):
        arrived.release()
        may_go.wait(60)
        return call(*request)

    loaded.current.call = held
    with Translator.connect(urls[route], retries=0) as remote, ThreadPoolExecutor(2) as pool:
        results = pool.map(remote.beam, [["a"], ["b"]])
        assert all(arrived.acquire(timeout=60) for _ in range(2))
        with pytest.raises(ServerError, match="overloaded: 2 requests are waiting"):
            remote.beam(["c"])
        assert requests.get(f"{urls['http']}/v1/models/nmt/metadata", timeout=30).ok
        may_go.set()
        assert [rows[0].text for rows in [*results, remote.beam(["c"])]] == ["a", "b", "c"]


def test_a_request_that_takes_too_long_is_stopped(echo_bundle, monkeypatch):
    monkeypatch.setattr(versions, "REQUEST_SECONDS", 1)
    loaded = versions.Versions(echo_bundle.parent, 2)
    loaded.refresh()
    body = b'{"instances": ["slow%s"]}' % (b" " * 30_000)  # these take turns
    with in_thread(service.Service("nmt", loaded)) as urls, ThreadPoolExecutor(12) as pool:
        codes = {reply.status_code for reply in pool.map(lambda _: post(urls, body), range(12))}
    assert 504 in codes
    assert codes <= {200, 504}


def test_a_folder_that_is_being_copied_loads_once_it_is_whole(echo_bundle, tmp_path, monkeypatch):
    monkeypatch.setattr(versions, "_RETRY_SECONDS", 0)
    shutil.copytree(echo_bundle, tmp_path / "1")
    found = versions.Versions(tmp_path, 2)
    found.refresh()
    old_session = found.current._session
    shutil.copytree(echo_bundle, tmp_path / "2", ignore=shutil.ignore_patterns("variables"))
    found.refresh()
    assert (found.current.number, found.failure[0]) == (1, 2)
    shutil.copytree(echo_bundle, tmp_path / "2", dirs_exist_ok=True)
    found.refresh()
    assert (found.current.number, found.failure) == (2, None)
    with pytest.raises(RuntimeError, match="closed"):
        old_session.require_open()


@pytest.mark.slow
def test_it_listens_on_its_host_alone_and_stops_cleanly(echo_bundle):
    with running("built-in", echo_bundle.parent) as server:
        for url in server.urls.values():
            # Another loopback address, which a server on every interface would have taken too.
            socket.create_server(("127.0.0.2", int(url.rpartition(":")[2]))).close()
        long = {"instances": ["slow" + " " * 30_000]}
        with ThreadPoolExecutor(8) as pool:
            replies = pool.map(server.post, [long] * 8)
            assert next(replies).ok
            server.process.send_signal(signal.SIGTERM)
            assert all(reply.ok for reply in replies)
        assert server.process.wait(60) == 0

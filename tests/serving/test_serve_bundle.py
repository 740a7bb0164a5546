"""The bundle under what the server does to it: warm-up, batching and an older TensorFlow."""

import pickle
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from tensorflow_serving.apis.prediction_log_pb2 import PredictionLog

from nmt_export import bundle_files
from nmt_export.session import BundleSession
from nmt_export.signatures import INPUTS
from nmt_model.translation.contract import MAX_ROW_BYTES
from support import tools
from support.stand_in import bundle_model


@pytest.fixture(scope="module")
def session(bundle):
    with closing(BundleSession(bundle)) as loaded:
        yield loaded


@pytest.fixture
def model(bundle, session):
    with bundle_model(bundle, session.call) as served:
        yield served


@pytest.fixture(scope="module")
def warmup(bundle):
    records = tf.data.TFRecordDataset(str(bundle / bundle_files.WARMUP)).as_numpy_iterator()
    return [
        (
            request.model_spec.signature_name,
            {name: tf.make_ndarray(tensor).tolist() for name, tensor in request.inputs.items()},
        )
        for request in (PredictionLog.FromString(record).predict_log.request for record in records)
    ]


def assert_same(outputs, expected):
    assert outputs.keys() == expected.keys()
    for name, rows in expected.items():
        if np.asarray(rows).dtype.kind == "f":
            np.testing.assert_allclose(outputs[name], rows, rtol=1e-3, atol=1e-3)
        else:
            assert outputs[name] == rows


def test_warmup_passes_through_the_batcher_for_every_signature(model, warmup):
    assert {name for name, _ in warmup} == {*INPUTS, "serving_default"}
    assert len(warmup) <= 1000
    for name, inputs in warmup:
        assert set(model.batcher.call(name, inputs)["status"]) <= {b"ok", b"truncated"}


@pytest.mark.parametrize("signature", INPUTS)
def test_merged_requests_get_what_they_would_get_alone(model, session, signature):
    def request(texts, beam_width, length_penalty):
        options = {"beam_width": beam_width, "length_penalty": length_penalty, "max_length": 0}
        return {
            name: [options[name]] * len(texts) if name in options else texts
            for name in INPUTS[signature]
        }

    requests = [
        request([b"Hi. Bye."], 2, 0.6),
        request([b"Yes.", b"", b"No."], 5, 1.0),
        request([b"\xff", b"a" * (MAX_ROW_BYTES + 1), b"The boy is here."], 1, 0.0),
        request([b"Good night."], 0, float("nan")),
    ]
    batcher = model.batcher
    batcher.is_running.clear()
    with ThreadPoolExecutor(len(requests)) as pool:
        results = [pool.submit(batcher.call, signature, inputs) for inputs in requests]
        assert all(batcher.waiting.acquire(timeout=30) for _ in requests)
        batcher.is_running.set()
    assert [sorted(sizes) for sizes in batcher.merged] == [[1, 1, 3, 3]]
    for inputs, result in zip(requests, results, strict=True):
        assert_same(result.result(), session.call(signature, inputs))


@pytest.mark.parametrize("threads", [1, 2])
def test_the_servers_tensorflow_gives_the_same_results(bundle, session, warmup, threads):
    rows = [f"My sister has {number} books in her room.".encode() for number in range(40)]
    requests = warmup + [("beam", {"text": rows}), ("beam", {"text": rows[:1]})] * 3
    script = Path(__file__).parents[1] / "support" / "replay_requests.py"
    done = subprocess.run(
        [tools.server_python(), script, bundle, str(threads)],
        input=pickle.dumps(requests),
        capture_output=True,
        timeout=240,  # a graph that waits for a second thread would hang
    )
    assert done.returncode == 0, done.stderr.decode()
    version, alone, together = pickle.loads(done.stdout)
    assert version.startswith("2.20.")
    for request, *results in zip(requests, alone, together, strict=True):
        expected = session.call(*request)
        for outputs in results:
            assert_same(outputs, expected)

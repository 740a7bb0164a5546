"""The bundle under what a server does to it: warm-up, merging and an older TensorFlow."""

import pickle
import subprocess
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from nmt_export.session import BundleSession
from nmt_export.signatures import DEFAULT, DESCRIBE, INPUTS
from nmt_serving.built_in.versions import warmup_requests
from support import tools

pytestmark = pytest.mark.slow


def assert_same(outputs, expected):
    assert outputs.keys() == expected.keys()
    for name, rows in expected.items():
        if np.asarray(rows).dtype.kind == "f":
            np.testing.assert_allclose(outputs[name], rows, rtol=1e-3, atol=1e-3)
        else:
            assert outputs[name] == rows


def test_warmup_covers_every_signature_within_the_servers_limit(bundle):
    warmup = warmup_requests(bundle)
    assert {name for name, _ in warmup} == {*INPUTS, DEFAULT, DESCRIBE}
    assert len(warmup) <= 1000


def test_the_servers_tensorflow_gives_the_same_results_on_one_thread(bundle):
    rows = [f"My sister has {number} books in her room.".encode() for number in range(600)]
    requests = [request for request in warmup_requests(bundle) if request[0] != DEFAULT]
    requests += [("beam", {"text": rows[:size]}) for size in (600, 40, 1, 2, 3, 1, 0)]
    script = Path(__file__).parents[1] / "support" / "replay_requests.py"
    done = subprocess.run(
        [tools.server_python(), script, bundle, "1"],
        input=pickle.dumps(requests),
        capture_output=True,
        timeout=400,  # a graph that waits for a second thread would hang
    )
    assert done.returncode == 0, done.stderr.decode()
    version, alone, together = pickle.loads(done.stdout)
    assert version.startswith("2.20.")
    with closing(BundleSession(bundle)) as session:
        for request, *results in zip(requests, alone, together, strict=True):
            expected = session.call(*request)
            for outputs in results:
                assert_same(outputs, expected)

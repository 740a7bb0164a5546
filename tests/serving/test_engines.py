"""What either engine answers on the wire, and how it stands bad requests and many clients."""

import base64
import gzip
import json
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
import requests
import tensorflow as tf
from tensorflow.core.framework.tensor_pb2 import TensorProto
from tensorflow_serving.apis import model_service_pb2_grpc, prediction_service_pb2_grpc
from tensorflow_serving.apis.get_model_metadata_pb2 import GetModelMetadataRequest, SignatureDefMap
from tensorflow_serving.apis.get_model_status_pb2 import GetModelStatusRequest, ModelVersionStatus
from tensorflow_serving.apis.predict_pb2 import PredictRequest

from nmt_export.signatures import DEFAULT, DESCRIBE, INPUTS
from nmt_serving import Translator
from support.servers import ROUTES

pytestmark = pytest.mark.slow

OPTIONS = {"beam_width": 2, "length_penalty": 0.6, "max_length": 0}
UNEVEN = {"text": ["Yes.", "No."], "translation": ["Sí."]}
BAD_BODIES = [
    b"",
    b"{",
    b"[]",
    b'{"instances": ["\\ud800"]}',
    {},
    {"instances": []},
    {"instances": "Yes."},
    {"instances": [["Yes."]]},
    {"instances": [["Yes.", "No."]]},
    {"instances": [7]},
    {"instances": [None]},
    {"instances": [{"b64": "?"}]},
    {"instances": [{"text": "Yes.", "other": 1}]},
    {"instances": ["Yes."], "inputs": ["Yes."]},
    {"inputs": "Yes."},
    {"inputs": {"other": ["Yes."]}},
    {"signature_name": "absent", "instances": ["Yes."]},
    {"signature_name": 7, "instances": ["Yes."]},
    {"signature_name": "nbest", "instances": ["Yes."]},
    {"signature_name": "nbest", "instances": [{"text": "Yes.", **OPTIONS, "beam_width": "2"}]},
    {"signature_name": "nbest", "instances": [{"text": "Yes.", **OPTIONS, "beam_width": 2**40}]},
    {"signature_name": "score", "inputs": UNEVEN},
]


def predict(channel, signature="", output_filter=(), timeout=60, **inputs):
    spec = {"name": "nmt", "signature_name": signature}
    request = PredictRequest(model_spec=spec, inputs=inputs, output_filter=output_filter)
    return prediction_service_pb2_grpc.PredictionServiceStub(channel).Predict(request, timeout)


def texts(*rows):
    return tf.make_tensor_proto(rows, tf.string)


@pytest.mark.parametrize(
    "body",
    [
        {"instances": ["Good night."]},
        {"instances": [{"text": "Good night."}], "signature_name": ""},
        {"instances": [{"b64": base64.b64encode(b"Good night.").decode()}]},
        {"inputs": ["Good night."]},
        {"inputs": {"text": ["Good night."], "ignored": 1}, "signature_name": "beam"},
    ],
)
def test_each_layout_gives_the_local_result(server, translator, body):
    (local,) = translator.beam(["Good night."])
    row = {"translation": local.text, "score": pytest.approx(local.score, abs=1e-3), "status": "ok"}
    columns = {name: [value] for name, value in row.items()}
    expected = {"outputs": columns} if "inputs" in body else {"predictions": [row]}
    assert server.post(body).json() == expected


def test_odd_rows_are_judged_by_the_bundle(server):
    reply = server.post(b'{"instances": ["caf\xe9", "Yes."]}').json()
    assert [row["status"] for row in reply["predictions"]] == ["invalid_utf8", "ok"]
    rows = [{"text": "Yes.", **OPTIONS, "length_penalty": alpha} for alpha in (1e300, 1)]
    reply = server.post({"signature_name": "nbest", "instances": rows}).json()
    assert [row["status"] for row in reply["predictions"]] == ["invalid_option", "ok"]


def test_a_body_may_be_compressed_and_hold_any_number_of_rows(server):
    body = gzip.compress(json.dumps({"instances": ["", "Yes."] * 300}).encode())
    rows = server.post(body, headers={"Content-Encoding": "gzip"}).json()["predictions"]
    assert [bool(row["translation"]) for row in rows] == [False, True] * 300


def test_bad_and_empty_requests_fail_no_one_else(server, translator):
    def good(number):
        return server.post({"instances": [f"Room {number}."]}).json()["predictions"][0]

    empty = {"signature_name": "greedy", "inputs": []}
    with ThreadPoolExecutor(8) as pool, ThreadPoolExecutor(8) as others:
        rows = pool.map(good, range(100))
        refusals = list(others.map(server.post, BAD_BODIES * 2))
        empties = list(others.map(server.post, [empty] * 16))
    for body, reply in zip(BAD_BODIES * 2, refusals, strict=True):
        assert (reply.status_code, list(reply.json())) == (400, ["error"]), body
    assert {reply.json()["outputs"]["status"] == [] for reply in empties} == {True}
    expected = translator.beam(f"Room {number}." for number in range(100))
    assert [row["translation"] for row in rows] == [result.text for result in expected]


@pytest.mark.parametrize(
    "fields",
    [
        {},
        {"text": tf.make_tensor_proto("Yes.")},
        {"text": texts(["Yes."], ["No."])},
        {"text": tf.make_tensor_proto([7])},
        {"text": TensorProto()},
        {"text": texts("Yes."), "other": texts("No.")},
        {"text": texts("Yes."), "output_filter": ["absent"]},
        {"text": texts("Yes."), "output_filter": ["score", "score"]},
        {"signature": "score", "text": texts("Yes.", "No."), "translation": texts("Sí.")},
    ],
)
def test_bad_tensors_are_refused(server, fields):
    with server.channel() as channel, pytest.raises(grpc.RpcError) as caught:
        predict(channel, **fields)
    assert caught.value.code() == grpc.StatusCode.INVALID_ARGUMENT


def test_grpc_takes_no_rows_and_an_output_filter(server, bundle):
    with server.channel() as channel:
        empty = predict(channel, text=tf.make_tensor_proto([], tf.string, [0]))
        filtered = predict(channel, "greedy", ["status"], text=texts("Yes."))
    assert tf.make_ndarray(empty.outputs["translation"]).shape == (0,)
    assert {name: rows.string_val for name, rows in filtered.outputs.items()} == {"status": [b"ok"]}
    spec = filtered.model_spec
    assert (spec.name, spec.version.value, spec.signature_name) == (
        "nmt",
        int(bundle.name),
        "greedy",
    )


@pytest.mark.parametrize("route", ROUTES)
def test_sixty_four_clients_lose_no_call_and_get_their_own_rows(server, translator, route):
    rows = [f"I have {number} books." for number in range(192)]

    def client(first):
        with Translator.connect(server.urls[route], retries=0) as remote:
            return [remote.beam([row])[0].text for row in rows[first : first + 3]]

    with ThreadPoolExecutor(64) as pool:
        results = [text for found in pool.map(client, range(0, len(rows), 3)) for text in found]
    assert results == [result.text for result in translator.beam(rows)]


def test_short_requests_get_past_long_ones(server):
    long = {"signature_name": "greedy", "instances": ["The boy is in the garden today. " * 1500]}
    with ThreadPoolExecutor(2) as pool:
        running, answered = [pool.submit(server.post, long) for _ in range(2)], 0
        while not all(request.done() for request in running):
            answered += server.post({"instances": ["Yes."]}).ok
    assert [request.result().status_code for request in running] == [200, 200]
    assert answered >= 10  # held up, there would be the few that came before and between them


def test_status_and_metadata(server, bundle):
    status = {"error_code": "OK", "error_message": ""}
    assert requests.get(f"{server.model_url}/versions/{bundle.name}", timeout=30).json() == {
        "model_version_status": [{"version": bundle.name, "state": "AVAILABLE", "status": status}]
    }
    metadata = requests.get(f"{server.model_url}/metadata", timeout=30).json()
    assert metadata["model_spec"] == {"name": "nmt", "signature_name": "", "version": bundle.name}
    signatures = metadata["metadata"]["signature_def"]["signature_def"]
    assert {*INPUTS, DEFAULT, DESCRIBE} <= signatures.keys()
    assert signatures["nbest"]["inputs"]["beam_width"]["dtype"] == "DT_INT32"
    for path in ("x", "x/metadata", "/versions/99"):
        assert requests.get(server.model_url + path, timeout=30).status_code == 404

    with server.channel() as channel:
        models = model_service_pb2_grpc.ModelServiceStub(channel)
        states = models.GetModelStatus(GetModelStatusRequest(model_spec={"name": "nmt"}), 30)
        request = GetModelMetadataRequest(
            model_spec={"name": "nmt"}, metadata_field=["signature_def"]
        )
        reply = prediction_service_pb2_grpc.PredictionServiceStub(channel).GetModelMetadata(
            request, 30
        )
    assert [each.state for each in states.model_version_status] == [ModelVersionStatus.AVAILABLE]
    assert reply.metadata["signature_def"].Unpack(found := SignatureDefMap())
    assert found.signature_def.keys() == signatures.keys()

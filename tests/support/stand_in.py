"""A stand-in for TensorFlow Serving on loopback, which follows its wire formats and errors.

It shares no code with the client, so that the two cannot be wrong in the same way.
"""

import base64
import json
import re
import ssl
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import unquote

import grpc
import numpy as np
import tensorflow as tf
from grpc import StatusCode
from tensorflow_serving.apis import predict_pb2, prediction_service_pb2_grpc

from nmt_export import bundle_files
from nmt_export.session import BundleSession
from nmt_export.verification import read_meta_graph
from support.stand_in_batcher import Batcher, StatusError

_PREDICT = re.compile(r"/v1/models/([^/:]+)(?:/versions/(\d+)|/labels/([^/:]+))?:predict")
_HTTP_STATUS = {
    StatusCode.INVALID_ARGUMENT: 400,
    StatusCode.FAILED_PRECONDITION: 400,
    StatusCode.UNAUTHENTICATED: 401,
    StatusCode.NOT_FOUND: 404,
    StatusCode.RESOURCE_EXHAUSTED: 429,
    StatusCode.INTERNAL: 500,
    StatusCode.UNAVAILABLE: 503,
    StatusCode.DEADLINE_EXCEEDED: 504,
}
_FIELDS = {tf.string: "string_val", tf.int32: "int_val", tf.float32: "float_val"}


class Request(NamedTuple):
    name: str
    version: int | str | None
    signature: str
    inputs: dict
    headers: dict


class Model:
    """One version of a model. Tests may set `name`, `labels`, `faults` and `delay`."""

    def __init__(self, signatures, batcher, version=1):
        self._signatures, self.batcher, self.version = signatures, batcher, version
        self.name, self.labels, self.faults, self.delay, self.requests = "nmt", [], [], 0, []

    def signature(self, name):
        if name not in self._signatures:
            raise StatusError(StatusCode.FAILED_PRECONDITION, f'signature key "{name}" not found')
        return self._signatures[name]

    def predict(self, request):
        self.requests.append(request)
        if self.delay:
            time.sleep(self.delay)
            raise StatusError(StatusCode.INTERNAL, "the client should have given up by now")
        if self.faults:
            raise self.faults.pop(0)
        if request.name != self.name or request.version not in (None, self.version, *self.labels):
            raise StatusError(
                StatusCode.NOT_FOUND, f"Servable not found for request: {request[:2]}"
            )
        if request.inputs.keys() != self.signature(request.signature).inputs.keys():
            raise StatusError(StatusCode.INVALID_ARGUMENT, "input size does not match signature")
        try:
            return self.batcher.call(request.signature, request.inputs)
        except tf.errors.OpError as error:
            code = next(code for code in StatusCode if code.value[0] == error.error_code)
            raise StatusError(code, error.message) from error


@contextmanager
def bundle_model(bundle, run=None):
    """`run(signature, inputs)` takes the place of the bundle's graph, if given."""
    with ExitStack() as stack:
        run = run or stack.enter_context(closing(BundleSession(bundle))).call
        batcher = Batcher(run, (bundle / bundle_files.BATCHING).read_text())
        stack.callback(batcher.close)
        yield Model(read_meta_graph(bundle).signature_def, batcher, int(bundle.name))


def _from_json(value, dtype):
    if dtype == tf.string and isinstance(value, dict) and value.keys() == {"b64"}:
        return base64.b64decode(value["b64"], validate=True)
    if dtype == tf.string and isinstance(value, str):
        return value.encode()
    if dtype == tf.int32 and type(value) is int and -(2**31) <= value < 2**31:
        return value
    is_number = type(value) in (int, float)
    if dtype == tf.float32 and is_number and not 3.4e38 < abs(value) < float("inf"):
        return value
    raise StatusError(StatusCode.INVALID_ARGUMENT, f"{value} is not of expected type: {dtype.name}")


def _to_json(value):
    if isinstance(value, list):
        return [_to_json(entry) for entry in value]
    if isinstance(value, float):
        return float(str(np.float32(value)))  # only as many digits as identify the float32
    return value.decode() if isinstance(value, bytes) else value


def _columns(body, names):
    if ("instances" in body) == ("inputs" in body):
        raise StatusError(StatusCode.INVALID_ARGUMENT, "Missing 'inputs' or 'instances' key")
    given = body.get("inputs", body.get("instances"))
    if "instances" in body and given and isinstance(given[0], dict) and "b64" not in given[0]:
        given = {name: [row[name] for row in given] for name in given[0]}
    elif isinstance(given, list) and len(names) == 1:
        given = dict.fromkeys(names, given)
    if not isinstance(given, dict) or not all(given.get(name) for name in names):
        raise StatusError(StatusCode.INVALID_ARGUMENT, "Missing named input")
    return given


class _RestHandler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        try:
            status, reply = 200, self._predict(json.loads(body))
        except StatusError as error:
            status, reply = _HTTP_STATUS[error.code], {"error": str(error)}
        content = json.dumps(reply, ensure_ascii=False, indent=4).encode()
        with suppress(OSError):  # the client has given up
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

    def _predict(self, body):
        if not (path := _PREDICT.fullmatch(self.path)):
            raise StatusError(StatusCode.INVALID_ARGUMENT, f"Malformed request: POST {self.path}")
        model, signature = self.server.model, body.get("signature_name", "serving_default")
        specs = model.signature(signature).inputs
        columns = _columns(body, specs)
        inputs = {
            name: [_from_json(value, tf.as_dtype(spec.dtype)) for value in columns[name]]
            for name, spec in specs.items()
        }
        version = int(path[2]) if path[2] else path[3] and unquote(path[3])
        headers = {name.lower(): value for name, value in self.headers.items()}
        outputs = model.predict(Request(unquote(path[1]), version, signature, inputs, headers))
        outputs = {name: _to_json(rows) for name, rows in outputs.items()}
        if "inputs" in body:
            return {"outputs": outputs}
        rows = zip(*outputs.values(), strict=True)
        return {"predictions": [dict(zip(outputs, row, strict=True)) for row in rows]}

    def log_message(self, *_):
        pass


class _GrpcService(prediction_service_pb2_grpc.PredictionServiceServicer):
    def __init__(self, model):
        self._model = model

    def Predict(self, request, context):
        try:
            return self._predict(request, dict(context.invocation_metadata()))
        except StatusError as error:
            context.abort(error.code, str(error)[:1024])

    def _predict(self, request, headers):
        spec = request.model_spec
        version = spec.version.value if spec.HasField("version") else spec.version_label or None
        name = spec.signature_name or "serving_default"
        signature = self._model.signature(name)
        if any(request.inputs[key].dtype != want.dtype for key, want in signature.inputs.items()):
            raise StatusError(StatusCode.INVALID_ARGUMENT, "an input has the wrong type")
        inputs = {key: tf.make_ndarray(tensor).tolist() for key, tensor in request.inputs.items()}
        outputs = self._model.predict(Request(spec.name, version, name, inputs, headers))
        reply = predict_pb2.PredictResponse()
        for key, rows in outputs.items():
            tensor, values = reply.outputs[key], np.array(rows, object)
            tensor.dtype = signature.outputs[key].dtype
            tensor.tensor_shape.CopyFrom(tf.TensorShape(values.shape).as_proto())
            getattr(tensor, _FIELDS[tf.as_dtype(tensor.dtype)]).extend(values.flat)
        return reply


@contextmanager
def http_server(handler, context=None, **attributes):
    """Gives the port."""
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        vars(server).update(attributes)
        if context:
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()


@contextmanager
def serve(model, authority=None, checks_clients=False):
    """Gives each route's URL. With a `trustme.CA`, both use TLS."""
    rpc, context, suffix = grpc.server(ThreadPoolExecutor(8)), None, "s" if authority else ""
    prediction_service_pb2_grpc.add_PredictionServiceServicer_to_server(_GrpcService(model), rpc)
    if authority:
        identity = authority.issue_cert("127.0.0.1")
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        identity.configure_cert(context)
        authority.configure_trust(context)
        context.verify_mode = ssl.CERT_REQUIRED if checks_clients else ssl.CERT_NONE
        pair = identity.private_key_pem.bytes(), identity.cert_chain_pems[0].bytes()
        keys = grpc.ssl_server_credentials([pair], authority.cert_pem.bytes(), checks_clients)
        grpc_port = rpc.add_secure_port("127.0.0.1:0", keys)
    else:
        grpc_port = rpc.add_insecure_port("127.0.0.1:0")
    rpc.start()
    try:
        with http_server(_RestHandler, context, model=model) as rest_port:
            ports = {"http": rest_port, "grpc": grpc_port}
            yield {route: f"{route}{suffix}://127.0.0.1:{port}" for route, port in ports.items()}
    finally:
        rpc.stop(0).wait()

"""Calling TensorFlow Serving's gRPC API. Its message types come with TensorFlow."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import grpc
import tensorflow as tf
from tensorflow_serving.apis import predict_pb2, prediction_service_pb2_grpc

from nmt_serving.endpoint import Endpoint, Patience
from nmt_serving.remote import AttemptError, Fault, RemoteBackend

_DTYPES = {bytes: tf.string, int: tf.int32, float: tf.float32}
_FAULTS = {
    grpc.StatusCode.INVALID_ARGUMENT: Fault.REFUSED,
    grpc.StatusCode.FAILED_PRECONDITION: Fault.REFUSED,
    grpc.StatusCode.OUT_OF_RANGE: Fault.REFUSED,
    grpc.StatusCode.UNAUTHENTICATED: Fault.DENIED,
    grpc.StatusCode.PERMISSION_DENIED: Fault.DENIED,
    grpc.StatusCode.NOT_FOUND: Fault.NOT_FOUND,
    grpc.StatusCode.RESOURCE_EXHAUSTED: Fault.UNAVAILABLE,
    grpc.StatusCode.UNAVAILABLE: Fault.UNAVAILABLE,
    grpc.StatusCode.DEADLINE_EXCEEDED: Fault.TIMEOUT,
    grpc.StatusCode.UNIMPLEMENTED: Fault.FOREIGN,
}
_CHANNEL_OPTIONS = [
    # The alternatives for one long row can pass the default of 4 MiB.
    ("grpc.max_receive_message_length", -1),
    # Calls fail at once while the channel waits to reconnect, which would use up the retries.
    ("grpc.initial_reconnect_backoff_ms", 200),
    ("grpc.max_reconnect_backoff_ms", 1000),
    # A name with several addresses, such as a headless Kubernetes service, gets even load.
    ("grpc.lb_policy_name", "round_robin"),
]


class GrpcBackend(RemoteBackend):
    def __init__(self, endpoint: Endpoint, patience: Patience) -> None:
        super().__init__(endpoint, patience)
        self._channel = _open_channel(endpoint)
        self._stub = prediction_service_pb2_grpc.PredictionServiceStub(self._channel)

    def _attempt(self, signature: str, inputs: Mapping[str, Sequence[Any]]) -> dict[str, list[Any]]:
        request = predict_pb2.PredictRequest()
        spec, version = request.model_spec, self._endpoint.version
        spec.name, spec.signature_name = self._endpoint.model, signature
        if isinstance(version, str):
            spec.version_label = version
        elif version is not None:
            spec.version.value = version
        for name, rows in inputs.items():
            request.inputs[name].CopyFrom(tf.make_tensor_proto(rows, _DTYPES[type(rows[0])]))
        try:
            reply = self._stub.Predict(
                request, self._patience.timeout, metadata=list(self._endpoint.headers.items())
            )
        except grpc.RpcError as error:
            raise AttemptError(_FAULTS.get(error.code(), Fault.FAILED), error.details()) from error
        try:
            return {name: tf.make_ndarray(rows).tolist() for name, rows in reply.outputs.items()}
        except (TypeError, ValueError) as error:
            raise AttemptError(Fault.FOREIGN, error) from error

    def close(self) -> None:
        self._channel.close()


def _open_channel(endpoint: Endpoint) -> grpc.Channel:
    target, tls = f"dns:///{endpoint.authority}", endpoint.tls
    options = [*_CHANNEL_OPTIONS, ("grpc.enable_http_proxy", int(not endpoint.is_on_this_machine))]
    if not endpoint.uses_tls:
        return grpc.insecure_channel(target, options)
    files = (tls.ca_file, tls.key_file, tls.cert_file)
    credentials = grpc.ssl_channel_credentials(
        *(Path(path).read_bytes() if path else None for path in files)
    )
    return grpc.secure_channel(target, credentials, options)

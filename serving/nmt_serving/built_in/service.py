"""What the engine answers, whichever route a request came by."""

import asyncio
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

import tensorflow as tf
from grpc import StatusCode
from tensorflow.core.protobuf.meta_graph_pb2 import SignatureDef
from tensorflow_serving.apis.get_model_metadata_pb2 import GetModelMetadataResponse, SignatureDefMap
from tensorflow_serving.apis.get_model_status_pb2 import GetModelStatusResponse
from tensorflow_serving.apis.model_pb2 import ModelSpec

from nmt_export.server_settings import REQUEST_SECONDS, REQUESTS_IN_FLIGHT
from nmt_serving.built_in.versions import Version, Versions

# Far more text than a few cores translate within a request's time.
MAX_MESSAGE_BYTES = 8 * 2**20

Result = TypeVar("Result")
_CODES = {code.value[0]: code for code in StatusCode}


class RequestError(Exception):
    def __init__(self, message: str, code: StatusCode = StatusCode.INVALID_ARGUMENT) -> None:
        super().__init__(message[:1000])  # it may quote the request, and has to fit in a header
        self.code = code


class Service:
    """Messages that clients tell apart by their wording are TensorFlow Serving's."""

    def __init__(self, name: str, versions: Versions) -> None:
        self._name, self._versions = name, versions
        self._threads = ThreadPoolExecutor(REQUESTS_IN_FLIGHT)
        self._in_flight = 0

    @contextmanager
    def admitted(self) -> Iterator[None]:
        """A place for one prediction. Only the event loop's thread may ask."""
        if self._in_flight >= REQUESTS_IN_FLIGHT:
            message = f"{REQUESTS_IN_FLIGHT} requests are waiting already"
            raise RequestError(message, StatusCode.UNAVAILABLE)
        self._in_flight += 1
        try:
            yield
        finally:
            self._in_flight -= 1

    async def run(self, predict: Callable[[], Result]) -> Result:
        try:
            return await asyncio.wrap_future(self._threads.submit(predict))
        except tf.errors.DeadlineExceededError as error:
            message = f"a request may take {REQUEST_SECONDS} seconds; send less text in each"
            raise RequestError(message, StatusCode.DEADLINE_EXCEEDED) from error
        except tf.errors.OpError as error:
            raise RequestError(error.message, _CODES[error.error_code]) from error

    def version(self, spec: ModelSpec) -> Version:
        current = self._versions.current
        if spec.version_label:
            raise RequestError(f"Unrecognized servable version label: {spec.version_label}")
        if current is None or not self._matches(spec, current.number):
            raise _not_found(spec)
        return current

    def status(self, spec: ModelSpec) -> GetModelStatusResponse:
        reply, current, failure = (
            GetModelStatusResponse(),
            self._versions.current,
            self._versions.failure,
        )
        if failure and self._matches(spec, failure[0]):
            # The cause names this machine's folders, and so goes only to the log.
            problem = {"error_code": "UNKNOWN", "error_message": "it could not be loaded"}
            reply.model_version_status.add(version=failure[0], state="END", status=problem)
        if current and self._matches(spec, current.number):
            reply.model_version_status.add(version=current.number, state="AVAILABLE", status={})
        if not reply.model_version_status:
            raise _not_found(spec)
        return reply

    def metadata(self, spec: ModelSpec) -> GetModelMetadataResponse:
        version = self.version(spec)
        reply = GetModelMetadataResponse(model_spec=self.spec_of(version))
        reply.metadata["signature_def"].Pack(SignatureDefMap(signature_def=version.signatures))
        return reply

    def spec_of(self, version: Version, **fields: Any) -> ModelSpec:
        return ModelSpec(name=self._name, version={"value": version.number}, **fields)

    def close(self) -> None:
        self._threads.shutdown(cancel_futures=True)

    def _matches(self, spec: ModelSpec, number: int) -> bool:
        is_other_version = spec.HasField("version") and spec.version.value != number
        return spec.name == self._name and not is_other_version


def find_signature(version: Version, name: str) -> tuple[str, SignatureDef]:
    name = name or tf.saved_model.DEFAULT_SERVING_SIGNATURE_DEF_KEY
    if name not in version.signatures or not version.signatures[name].inputs:
        message = f'Serving signature key "{name}" not found.'
        raise RequestError(message, StatusCode.FAILED_PRECONDITION)
    return name, version.signatures[name]


def _not_found(spec: ModelSpec) -> RequestError:
    wanted = f"Latest({spec.name})"
    if spec.HasField("version"):
        wanted = f"Specific({spec.name}, {spec.version.value})"
    return RequestError(f"Servable not found for request: {wanted}", StatusCode.NOT_FOUND)

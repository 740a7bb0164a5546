"""The gRPC API: Predict, GetModelMetadata and GetModelStatus."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import grpc
import tensorflow as tf
from tensorflow.core.framework.tensor_pb2 import TensorProto
from tensorflow_serving.apis import model_service_pb2_grpc, prediction_service_pb2_grpc
from tensorflow_serving.apis.predict_pb2 import PredictRequest, PredictResponse

from nmt_model.translation.contract import MAX_REQUEST_ROWS
from nmt_serving.built_in.service import (
    MAX_MESSAGE_BYTES,
    RequestError,
    Service,
    find_signature,
)

_OPTIONS = [("grpc.max_receive_message_length", MAX_MESSAGE_BYTES), ("grpc.so_reuseport", 0)]


def grpc_server(service: Service, **options: Any) -> grpc.aio.Server:
    server = grpc.aio.server(options=_OPTIONS, **options)
    servicer = _Servicer(service)
    prediction_service_pb2_grpc.add_PredictionServiceServicer_to_server(servicer, server)
    model_service_pb2_grpc.add_ModelServiceServicer_to_server(servicer, server)
    return server


class _Servicer(
    prediction_service_pb2_grpc.PredictionServiceServicer,
    model_service_pb2_grpc.ModelServiceServicer,
):
    def __init__(self, service: Service) -> None:
        self._service = service

    async def Predict(self, request: PredictRequest, context: Any) -> PredictResponse:
        async with _errors_as_status(context):
            with self._service.admitted():
                return await self._service.run(lambda: _predict(self._service, request))

    async def GetModelMetadata(self, request: Any, context: Any) -> Any:
        async with _errors_as_status(context):
            if list(request.metadata_field) != ["signature_def"]:
                raise RequestError("metadata_field must be signature_def")
            return self._service.metadata(request.model_spec)

    async def GetModelStatus(self, request: Any, context: Any) -> Any:
        async with _errors_as_status(context):
            return self._service.status(request.model_spec)


@asynccontextmanager
async def _errors_as_status(context: Any) -> AsyncIterator[None]:
    try:
        yield
    except RequestError as error:
        await context.abort(error.code, str(error))


def _predict(service: Service, request: PredictRequest) -> PredictResponse:
    version = service.version(request.model_spec)
    name, signature = find_signature(version, request.model_spec.signature_name)
    if set(request.inputs) != set(signature.inputs):
        raise RequestError(f"{name} takes exactly the inputs {', '.join(sorted(signature.inputs))}")
    wanted = list(request.output_filter or signature.outputs)
    if len(set(wanted) & set(signature.outputs)) < len(wanted):
        raise RequestError(f"output_filter may name once each of {', '.join(signature.outputs)}")
    inputs = {
        key: _read_tensor(key, request.inputs[key], tf.as_dtype(info.dtype))
        for key, info in signature.inputs.items()
    }
    outputs = version.call(name, inputs)
    reply = PredictResponse(model_spec=service.spec_of(version, signature_name=name))
    for key in wanted:
        _write_tensor(reply.outputs[key], outputs[key], signature.outputs[key])
    return reply


def _read_tensor(name: str, tensor: TensorProto, dtype: tf.DType) -> list[Any]:
    sizes = [dimension.size for dimension in tensor.tensor_shape.dim]
    fault = RequestError(
        f"the input {name!r} must be a vector of {dtype.name}, with one value for each of at most "
        f"{MAX_REQUEST_ROWS:,} rows"
    )
    if tensor.dtype != dtype.as_datatype_enum or len(sizes) != 1:
        raise fault
    # A tensor's last value repeats to fill its shape, so a small message could stand for terabytes.
    if sizes[0] > MAX_REQUEST_ROWS or (dtype == tf.string and sizes[0] != len(tensor.string_val)):
        raise fault
    try:
        return list(tensor.string_val) if dtype == tf.string else tf.make_ndarray(tensor).tolist()
    except ValueError as error:
        raise fault from error


def _write_tensor(tensor: TensorProto, rows: list[Any], info: Any) -> None:
    """Into the typed fields, which TensorFlow Serving's clients read."""
    tensor.dtype = info.dtype
    inner = [dimension.size for dimension in info.tensor_shape.dim[1:]]
    tensor.tensor_shape.CopyFrom(tf.TensorShape([len(rows), *inner]).as_proto())
    fields = {tf.string: tensor.string_val, tf.int32: tensor.int_val, tf.float32: tensor.float_val}
    fields[tf.as_dtype(info.dtype)].extend(tf.nest.flatten(rows))

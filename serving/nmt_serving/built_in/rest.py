"""The REST API: predict, status and metadata."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from typing import Any

from aiohttp import web
from google.protobuf.json_format import MessageToDict
from google.protobuf.message import Message
from grpc import StatusCode
from tensorflow_serving.apis.model_pb2 import ModelSpec

from nmt_export.server_settings import REQUEST_SECONDS
from nmt_serving.built_in.json_tensors import read_inputs, write_outputs
from nmt_serving.built_in.service import (
    MAX_MESSAGE_BYTES,
    RequestError,
    Service,
    find_signature,
)

_MODEL_PATHS = [
    "/v1/models/{name:[^/:]+}",
    "/v1/models/{name:[^/:]+}/versions/{number:[0-9]{1,18}}",
    "/v1/models/{name:[^/:]+}/labels/{label:[^/:]+}",
]
_HTTP_STATUS = {
    StatusCode.INVALID_ARGUMENT: 400,
    StatusCode.FAILED_PRECONDITION: 400,
    StatusCode.OUT_OF_RANGE: 400,
    StatusCode.NOT_FOUND: 404,
    StatusCode.RESOURCE_EXHAUSTED: 429,
    StatusCode.UNAVAILABLE: 503,
    StatusCode.DEADLINE_EXCEEDED: 504,
}


def rest_application(service: Service) -> web.Application:
    async def predict(request: web.Request) -> web.Response:
        spec = _spec(request)
        with service.admitted():  # before the body takes any memory
            async with asyncio.timeout(REQUEST_SECONDS):
                content = await request.read()
            return await service.run(lambda: _reply(_predict(service, spec, content)))

    async def status(request: web.Request) -> web.Response:
        return _reply(_as_json(service.status(_spec(request))))

    async def metadata(request: web.Request) -> web.Response:
        reply = _as_json(service.metadata(_spec(request)))
        del reply["metadata"]["signature_def"]["@type"]
        return _reply(reply)

    application = web.Application(client_max_size=MAX_MESSAGE_BYTES, middlewares=[_errors_as_json])
    for path in _MODEL_PATHS:
        application.router.add_post(f"{path}:predict", predict)
        application.router.add_get(path, status)
        application.router.add_get(f"{path}/metadata", metadata)
    return application


def _predict(service: Service, spec: ModelSpec, content: bytes) -> dict[str, Any]:
    try:
        body = json.loads(content.decode(errors="surrogateescape"))
    except (ValueError, RecursionError) as error:
        raise RequestError(f"the body is not JSON: {error}") from error
    name = body.get("signature_name", "") if isinstance(body, dict) else None
    if not isinstance(name, str) or not name.isprintable():
        raise RequestError("the body must be a JSON object, and its signature_name a name")
    version = service.version(spec)
    name, signature = find_signature(version, name)
    return write_outputs(body, version.call(name, read_inputs(body, signature)))


def _spec(request: web.Request) -> ModelSpec:
    parts = request.match_info
    version = {"value": int(parts["number"])} if "number" in parts else None
    return ModelSpec(name=parts["name"], version=version, version_label=parts.get("label"))


@web.middleware
async def _errors_as_json(
    request: web.Request, handler: Callable[[web.Request], Awaitable[web.StreamResponse]]
) -> web.StreamResponse:
    try:
        return await handler(request)
    except RequestError as error:
        return _reply({"error": str(error)}, _HTTP_STATUS.get(error.code, 500))
    except web.HTTPRequestEntityTooLarge:
        return _reply({"error": f"a request may have at most {MAX_MESSAGE_BYTES:,} bytes"}, 413)
    except web.HTTPException:
        return _reply({"error": f"Malformed request: {request.method} {request.raw_path}"}, 400)
    except (TimeoutError, ConnectionError, web.RequestPayloadError):
        return _reply({"error": "the body did not arrive whole"}, 400)


def _as_json(message: Message) -> dict[str, Any]:
    return MessageToDict(
        message, always_print_fields_with_no_presence=True, preserving_proto_field_name=True
    )


def _reply(content: dict[str, Any], status: int = 200) -> web.Response:
    body = json.dumps(content, ensure_ascii=False).encode(errors="replace")
    return web.Response(body=body, status=status, content_type="application/json")

"""Running both APIs on one event loop, until a signal stops them."""

import asyncio
import signal
from contextlib import AsyncExitStack, suppress
from pathlib import Path

from aiohttp import web

from nmt_export.server_settings import REQUEST_SECONDS, REQUESTS_IN_FLIGHT
from nmt_model.errors import ModelError, ServerError
from nmt_serving.built_in.rest import rest_application
from nmt_serving.built_in.rpc import grpc_server
from nmt_serving.built_in.service import Service
from nmt_serving.built_in.versions import Versions
from nmt_serving.server_command import ServerOptions

_POLL_SECONDS = 1.0


def serve(base: Path, options: ServerOptions) -> None:
    """As with TensorFlow Serving, the ports open only when a version is ready."""
    versions = Versions(base, options.cores)
    versions.refresh()
    if versions.failure:
        raise ModelError("version {} cannot be loaded: {}".format(*versions.failure))
    asyncio.run(_serve(versions, options))


async def _serve(versions: Versions, options: ServerOptions) -> None:
    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        with suppress(NotImplementedError):  # on Windows, Ctrl-C cancels this task instead
            asyncio.get_running_loop().add_signal_handler(number, stop.set)
    service = Service(options.name, versions)
    # On the way out, each route first answers the requests that it holds.
    async with AsyncExitStack() as stack:
        stack.callback(service.close)
        rpc = grpc_server(service)
        stack.push_async_callback(rpc.stop, REQUEST_SECONDS)
        rest = web.AppRunner(rest_application(service), shutdown_timeout=REQUEST_SECONDS)
        await rest.setup()
        stack.push_async_callback(rest.cleanup)
        try:
            rpc.add_insecure_port(options.address(options.grpc_port))
            await rpc.start()
            host, backlog = str(options.host), 4 * REQUESTS_IN_FLIGHT
            await web.TCPSite(rest, host, options.rest_port, backlog=backlog).start()
        except (RuntimeError, OSError) as error:
            raise ServerError(f"a port was taken while the model loaded: {error}") from error
        while not stop.is_set():
            with suppress(OSError):  # the folder is being replaced; look again later
                await asyncio.to_thread(versions.refresh)
            with suppress(TimeoutError):
                await asyncio.wait_for(stop.wait(), _POLL_SECONDS)

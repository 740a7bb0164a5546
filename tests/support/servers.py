"""Starting servers on loopback: `nmt serve` itself, or the built-in engine's parts in a thread."""

import asyncio
import shutil
import socket
import ssl
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, contextmanager, suppress
from http.server import ThreadingHTTPServer
from typing import NamedTuple

import grpc
import pytest
import requests
from aiohttp import web

from nmt_serving.built_in.rest import rest_application
from nmt_serving.built_in.rpc import grpc_server
from nmt_serving.server_command import SERVER_PROGRAM

ENGINES = ["built-in", "binary"]
ROUTES = ["http", "grpc"]


class Server(NamedTuple):
    engine: str
    urls: dict  # of each route
    process: subprocess.Popen

    @property
    def model_url(self):
        return f"{self.urls['http']}/v1/models/nmt"

    def post(self, body, **options):
        data = {"data" if isinstance(body, bytes) else "json": body}
        return requests.post(f"{self.model_url}:predict", timeout=60, **data, **options)

    def channel(self):
        return grpc.insecure_channel(self.urls["grpc"].partition("://")[2])

    def states(self):
        found = requests.get(self.model_url, timeout=30).json().get("model_version_status", [])
        return {int(each["version"]): each["state"] for each in found}

    def wait_until(self, condition):
        deadline = time.monotonic() + 200
        while self.process.poll() is None and time.monotonic() < deadline:
            with suppress(requests.ConnectionError):
                if condition():
                    return
            time.sleep(0.2)
        pytest.fail("the server did not get there")

    def wait_for(self, version):
        def is_the_only_one():
            return [n for n, state in self.states().items() if state == "AVAILABLE"] == [version]

        self.wait_until(is_the_only_one)


def free_ports(count):
    with ExitStack() as stack:
        held = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in held]


@contextmanager
def running(engine, base):
    if engine == "binary" and not shutil.which(SERVER_PROGRAM):
        pytest.skip(f"needs {SERVER_PROGRAM} on the PATH")
    ports = dict(zip(ROUTES, free_ports(2), strict=True))
    urls = {route: f"{route}://127.0.0.1:{port}" for route, port in ports.items()}
    options = [f"--engine={engine}", f"--rest-port={ports['http']}", f"--grpc-port={ports['grpc']}"]
    with subprocess.Popen([sys.executable, "-m", "nmt_model", "serve", base, *options]) as process:
        try:
            server = Server(engine, urls, process)
            server.wait_until(lambda: "AVAILABLE" in server.states().values())
            yield server
        finally:
            process.kill()


class _HeaderLog(grpc.aio.ServerInterceptor):
    def __init__(self, headers):
        self._headers = headers

    async def intercept_service(self, continuation, details):
        self._headers.append(dict(details.invocation_metadata))
        return await continuation(details)

    @web.middleware
    async def middleware(self, request, handler):
        self._headers.append({name.lower(): value for name, value in request.headers.items()})
        return await handler(request)


def _credentials(authority, checks_clients):
    identity = authority.issue_cert("127.0.0.1")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    identity.configure_cert(context)
    authority.configure_trust(context)
    context.verify_mode = ssl.CERT_REQUIRED if checks_clients else ssl.CERT_NONE
    pair = identity.private_key_pem.bytes(), identity.cert_chain_pems[0].bytes()
    return context, grpc.ssl_server_credentials([pair], authority.cert_pem.bytes(), checks_clients)


@contextmanager
def in_thread(service, headers=None, authority=None, checks_clients=False):
    """Gives each route's URL. Requests' `headers` are kept. With a `trustme.CA`, both use TLS."""
    log, ports = _HeaderLog([] if headers is None else headers), {}
    context, keys = _credentials(authority, checks_clients) if authority else (None, None)

    async def start():
        rpc, address = grpc_server(service, interceptors=[log]), "127.0.0.1:0"
        ports["grpc"] = (
            rpc.add_secure_port(address, keys) if keys else rpc.add_insecure_port(address)
        )
        await rpc.start()
        application = rest_application(service)
        application.middlewares.insert(0, log.middleware)
        rest = web.AppRunner(application, shutdown_timeout=0.01)
        await rest.setup()
        await web.TCPSite(rest, "127.0.0.1", 0, ssl_context=context).start()
        ports["http"] = rest.addresses[0][1]
        return rpc, rest

    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    rpc, rest = asyncio.run_coroutine_threadsafe(start(), loop).result(60)
    try:
        suffix = "s" if authority else ""
        yield {route: f"{route}{suffix}://127.0.0.1:{port}" for route, port in ports.items()}
    finally:
        for stopping in (rpc.stop(0), rest.cleanup()):
            asyncio.run_coroutine_threadsafe(stopping, loop).result(60)
        loop.call_soon_threadsafe(loop.stop)
        thread.join()


@contextmanager
def http_server(handler, **attributes):
    """Something other than a translation server."""
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        vars(server).update(attributes)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()

"""The servers that the client and the REST examples are tested against."""

import shutil
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress

import pytest
import requests

from nmt_serving.server_command import SERVER_PROGRAM
from support.stand_in import bundle_model, serve

KINDS = ["stand-in", "real"]
ROUTES = ["http", "grpc"]


def free_ports(count):
    with ExitStack() as stack:
        held = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in held]


@contextmanager
def running(kind, bundle):
    """Gives each route's URL."""
    if kind == "stand-in":
        with bundle_model(bundle) as model, serve(model) as urls:
            yield urls
        return
    if not shutil.which(SERVER_PROGRAM):
        pytest.skip(f"needs {SERVER_PROGRAM} on the PATH")
    ports = dict(zip(ROUTES, free_ports(2), strict=True))
    urls = {route: f"{route}://127.0.0.1:{port}" for route, port in ports.items()}
    options = [f"--rest-port={ports['http']}", f"--grpc-port={ports['grpc']}"]
    command = [sys.executable, "-m", "nmt_model", "serve", bundle.parent, *options]
    with subprocess.Popen(command) as process:
        try:
            _wait_for(f"{urls['http']}/v1/models/nmt", process)
            yield urls
        finally:
            process.kill()


def _wait_for(status_url, process):
    deadline = time.monotonic() + 180
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(requests.ConnectionError):
            if "AVAILABLE" in requests.get(status_url, timeout=10).text:
                return
        time.sleep(0.5)
    pytest.fail("the server did not become ready")

"""The verb `serve`: it chooses an engine, and hands this process over to it."""

import argparse
import dataclasses
import ipaddress
import os
import platform
import shlex
import shutil
import socket
import subprocess
import sys
from pathlib import Path
from typing import Any

from nmt_export import bundle_files
from nmt_export.cache import bundle_for
from nmt_model.errors import ModelError, ServerError
from nmt_model.importers.locate import locate, require_pair
from nmt_model.runtime.process import usable_cores
from nmt_model.storage import model_files
from nmt_serving.endpoint import model_path
from nmt_serving.server_command import (
    IMAGE,
    SERVER_PROGRAM,
    ServerOptions,
    built_in_command,
    direct_command,
    docker_command,
)

_COMMANDS = {"built-in": built_in_command, "docker": docker_command, "binary": direct_command}
_TITLES = {
    "built-in": "the built-in engine",
    "docker": f"TensorFlow Serving in Docker ({IMAGE})",
    "binary": f"TensorFlow Serving's binary ({SERVER_PROGRAM})",
}
_SOURCES = {
    "docker": "https://docs.docker.com/get-docker/",
    SERVER_PROGRAM: "https://www.tensorflow.org/tfx/serving/setup",
}
_DAEMON_SECONDS = 10

# Taken before `nmt` quietens TensorFlow, which would also silence the server's log.
_USER_ENVIRONMENT = dict(os.environ)


def add_serve_verb(verbs: Any) -> None:
    parser = verbs.add_parser("serve", help="serve translations over REST and gRPC")
    add, default = parser.add_argument, "default: %(default)s"
    add(
        "base",
        nargs="?",
        metavar="BASE",
        help="the folder of versions that export wrote, or a model; default: the built-in one",
    )
    add("--source", metavar="LANGUAGE", help="with --target, chooses a model or its pair")
    add("--target", metavar="LANGUAGE")
    add("--engine", choices=_COMMANDS, help="default: Docker if it can run, otherwise built-in")
    add("--name", help=f"of the model in URLs; {default}")
    add("--host", type=ipaddress.ip_address, metavar="IP", help=f"to listen on; {default}")
    add("--rest-port", type=int, metavar="PORT", help=default)
    add("--grpc-port", type=int, metavar="PORT", help=default)
    add("--cores", type=int, metavar="N", help="for running the graph; default: all")
    add("--dry-run", action="store_true", help="print the server's command line and stop")
    parser.set_defaults(run=_serve, **vars(ServerOptions(cores=usable_cores())))


def _serve(arguments: argparse.Namespace) -> None:
    names = (spec.name for spec in dataclasses.fields(ServerOptions))
    options = ServerOptions(**{name: getattr(arguments, name) for name in names})
    base = _find_base(arguments.base, arguments.source, arguments.target)
    engine = arguments.engine or _choose_engine(options)
    command = _COMMANDS[engine](base, options)
    if arguments.dry_run:
        print(shlex.join(command))
        return
    if command[0] in _SOURCES and not shutil.which(command[0]):
        raise ServerError(
            f"{command[0]} ({_SOURCES[command[0]]}) is not on the PATH; "
            "--engine built-in needs no other program"
        )
    _require_free_ports(options)
    _announce(engine, options)
    if engine == "built-in":
        from nmt_serving.built_in.engine import serve  # with TensorFlow, gRPC and aiohttp

        serve(base, options)
    else:
        os.dup2(sys.stderr.fileno(), 2)  # the server's log goes where ours does
        os.execvpe(command[0], command, _USER_ENVIRONMENT)


def _find_base(name: str | None, source: str | None, target: str | None) -> Path:
    """Given no version a server would wait for ever, and given a broken one it would stop."""
    given = locate(name, source, target)
    if (given / model_files.MANIFEST).exists():
        given = bundle_for(given).parent
    base = given.resolve()
    if (base / "saved_model.pb").exists():
        raise ModelError(f"{base} is one version; serve the folder that holds it, {base.parent}")
    versions = bundle_files.versions(base)
    if not versions:
        export = shlex.join(["nmt", "export", "-o", str(base)])
        raise ModelError(f"{base} holds no numbered version; write one with: {export}")
    newest = versions[max(versions)]
    manifest = bundle_files.describe(newest)
    require_pair(base, (manifest["source"], manifest["target"]), source, target)
    bundle_files.verify(newest, manifest)
    if manifest["options"]["precision"] != "float32":
        from nmt_export.session import require_runnable  # with TensorFlow

        require_runnable(manifest)
    return base


def _choose_engine(options: ServerOptions) -> str:
    """The binary listens on every interface, so only a host beyond this machine may choose it."""
    if not options.host.is_loopback and shutil.which(SERVER_PROGRAM):
        return "binary"
    return "docker" if _docker_can_serve() else "built-in"


def _docker_can_serve() -> bool:
    if platform.machine().lower() not in ("x86_64", "amd64"):  # the image is built for no other
        return False
    try:
        subprocess.run(
            ["docker", "info"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_DAEMON_SECONDS,
            check=True,
        )
    except (OSError, subprocess.SubprocessError):
        return False
    return True


def _require_free_ports(options: ServerOptions) -> None:
    """TensorFlow Serving would only log a taken REST port, and go on without it."""
    family = socket.AF_INET6 if options.host.version == 6 else socket.AF_INET
    for flag, port in (("--rest-port", options.rest_port), ("--grpc-port", options.grpc_port)):
        try:
            socket.create_server((str(options.host), port), family=family).close()
        except OSError as error:
            raise ServerError(
                f"cannot listen on {options.address(port)}: {os.strerror(error.errno or 0)}; "
                f"choose another {flag} or --host"
            ) from error


def _announce(engine: str, options: ServerOptions) -> None:
    lines = [f"serving with {_TITLES[engine]}"]
    for scheme, port in (("http", options.rest_port), ("grpc", options.grpc_port)):
        lines.append(f"starting {scheme}://{options.address(port)}{model_path(options.name)}")
    risk = "and has no authentication; keep its ports behind a firewall"
    if engine == "binary":
        lines.append(f"{SERVER_PROGRAM} always listens on every network interface {risk}")
    elif not options.host.is_loopback:
        lines.append(f"the server listens on {options.host} {risk}")
    print(*(f"nmt: {line}" for line in lines), sep="\n", file=sys.stderr, flush=True)

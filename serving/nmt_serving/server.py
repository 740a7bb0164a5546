"""The verb `serve`, which hands this process over to TensorFlow Serving."""

import argparse
import dataclasses
import ipaddress
import os
import shlex
import shutil
import sys
from pathlib import Path
from typing import Any

from nmt_export import bundle_files
from nmt_model.errors import ModelError, ServerError
from nmt_model.runtime.process import usable_cores
from nmt_serving.endpoint import model_path
from nmt_serving.server_command import (
    SERVER_PROGRAM,
    ServerOptions,
    direct_command,
    docker_command,
)

# Taken before `nmt` quietens TensorFlow, which would also silence the server's log.
_USER_ENVIRONMENT = dict(os.environ)


def add_serve_verb(verbs: Any) -> None:
    parser = verbs.add_parser("serve", help="start TensorFlow Serving on exported bundles")
    add, default = parser.add_argument, "default: %(default)s"
    add("base", type=Path, metavar="BASE", help="the folder of versions that export wrote")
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
    base = arguments.base.resolve()
    _check_base(base)
    command = _choose_command(base, options)
    if arguments.dry_run:
        print(shlex.join(command))
        return
    for scheme, port in (("http", options.rest_port), ("grpc", options.grpc_port)):
        url = f"{scheme}://{options.address(port)}{model_path(options.name)}"
        print(f"nmt: starting {url}", file=sys.stderr)
    if command[0] == SERVER_PROGRAM:
        _warn_of_open_ports(f"{SERVER_PROGRAM} always listens on every network interface")
    elif not options.host.is_loopback:
        _warn_of_open_ports(f"the server listens on {options.host}")
    os.dup2(sys.stderr.fileno(), 2)  # the server's log goes where ours does
    os.execvpe(command[0], command, _USER_ENVIRONMENT)


def _check_base(base: Path) -> None:
    """Given no version the server would wait for ever, and given a broken one it would stop."""
    if (base / "saved_model.pb").exists():
        raise ModelError(f"{base} is one version; serve the folder that holds it, {base.parent}")
    versions = bundle_files.versions(base)
    if not versions:
        export = shlex.join(["nmt", "export", "-o", str(base)])
        raise ModelError(f"{base} holds no numbered version; write one with: {export}")
    bundle_files.describe(versions[max(versions)])


def _choose_command(base: Path, options: ServerOptions) -> list[str]:
    for command in (direct_command(base, options), docker_command(base, options)):
        if shutil.which(command[0]):
            return command
    raise ServerError(
        f"serving needs {SERVER_PROGRAM} (https://www.tensorflow.org/tfx/serving/setup) or "
        "Docker (https://docs.docker.com/get-docker/), and neither is on the PATH"
    )


def _warn_of_open_ports(cause: str) -> None:
    print(
        f"nmt: {cause} and has no authentication; keep its ports behind a firewall",
        file=sys.stderr,
        flush=True,
    )

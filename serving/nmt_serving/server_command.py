"""The options of a server, and the command line that starts each engine with them."""

import csv
import io
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address
from pathlib import Path, PurePath, PurePosixPath

from nmt_export.server_settings import (
    INTRA_OP_THREADS,
    REQUEST_SECONDS,
    REQUESTS_IN_FLIGHT,
    inter_op_threads,
)
from nmt_model.config import Checked, bounded
from nmt_model.errors import ConfigError
from nmt_serving.endpoint import DEFAULT_MODEL, GRPC_PORT, REST_PORT

SERVER_PROGRAM = "tensorflow_model_server"
IMAGE = "tensorflow/serving:2.20.0"
MONITORING_CONFIG = Path(__file__).with_name("monitoring.config")
LOOPBACK = IPv4Address("127.0.0.1")


@dataclass(frozen=True)
class ServerOptions(Checked):
    name: str = DEFAULT_MODEL
    host: IPv4Address | IPv6Address = LOOPBACK
    rest_port: int = bounded(REST_PORT, 1, 65535)
    grpc_port: int = bounded(GRPC_PORT, 1, 65535)
    cores: int = bounded(1, 1)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.rest_port == self.grpc_port:
            raise ConfigError(f"REST and gRPC need different ports, but both have {self.rest_port}")
        if not self.name.strip(".") or {"/", ":"} & set(self.name):
            raise ConfigError(f"{self.name!r} cannot name a model in a URL; choose another --name")

    def address(self, port: int) -> str:
        return f"[{self.host}]:{port}" if self.host.version == 6 else f"{self.host}:{port}"


def built_in_command(base: Path, options: ServerOptions) -> list[str]:
    flags = (f"--{name.replace('_', '-')}={value}" for name, value in vars(options).items())
    return ["nmt", "serve", str(base), "--engine=built-in", *flags]


def tuning_flags(cores: int) -> list[str]:
    return [
        "--enable_batching=false",  # the graph merges requests itself, after checking them
        f"--rest_api_num_threads={REQUESTS_IN_FLIGHT}",
        f"--grpc_max_threads={REQUESTS_IN_FLIGHT}",
        f"--rest_api_timeout_in_ms={REQUEST_SECONDS * 1000}",
        "--num_load_threads=4",  # or a broken version would hold up the next for five minutes
        "--grpc_channel_arguments=grpc.so_reuseport=0",  # or two servers would share one port
        f"--tensorflow_intra_op_parallelism={INTRA_OP_THREADS}",
        f"--tensorflow_inter_op_parallelism={inter_op_threads(cores)}",
    ]


def direct_command(base: Path, options: ServerOptions) -> list[str]:
    return [SERVER_PROGRAM, *_flags(base, MONITORING_CONFIG, options)]


def docker_command(base: Path, options: ServerOptions) -> list[str]:
    inner_base, inner_monitoring = PurePosixPath("/models/nmt"), PurePosixPath("/monitoring.config")
    ports = (options.rest_port, options.grpc_port)
    return [
        # As process 1, without --init, the server would ignore Ctrl-C.
        *("docker", "run", "--rm", "--init", f"--entrypoint={SERVER_PROGRAM}"),
        *(f"--publish={options.address(port)}:{port}" for port in ports),
        _mount(base, inner_base),
        _mount(MONITORING_CONFIG, inner_monitoring),
        IMAGE,
        *_flags(inner_base, inner_monitoring, options),
    ]


def _flags(base: PurePath, monitoring: PurePath, options: ServerOptions) -> list[str]:
    return [
        f"--port={options.grpc_port}",
        f"--rest_api_port={options.rest_port}",
        f"--model_name={options.name}",
        f"--model_base_path={base}",
        f"--monitoring_config_file={monitoring}",
        *tuning_flags(options.cores),
    ]


def _mount(source: Path, target: PurePath) -> str:
    """Docker reads this option as CSV, so a comma or quote in the path has to be quoted."""
    record = io.StringIO()
    csv.writer(record).writerow(["type=bind", f"source={source}", f"target={target}", "readonly"])
    return f"--mount={record.getvalue().rstrip()}"

"""Rate and latency of a server under concurrent REST clients.

python benchmarks/load.py --input FILE [--engine binary built-in] [--baseline BASE]

FILE holds tab-separated pairs. Each client sends its next request when the last is answered.
The servers take turns at each load, and are paused in between, so they share any noise.
"""

import argparse
import asyncio
import itertools
import json
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import aiohttp
import numpy as np

from nmt_export.cache import bundle_for
from nmt_model import read_pairs
from nmt_model.runtime.process import usable_cores
from nmt_model.translation.contract import MAX_ROW_BYTES
from nmt_serving.server_command import SERVER_PROGRAM

BESIDE_LONG = "beside-long"


@dataclass
class Tally:
    latencies: list[float] = field(default_factory=list)
    sentences: int = 0
    failures: int = 0
    seconds: float = 0
    cpu_seconds: float = 0


class Server:
    def __init__(self, process: subprocess.Popen, port: int) -> None:
        self.process, self.url = process, f"http://127.0.0.1:{port}/v1/models/nmt:predict"
        started = time.perf_counter()
        while not _is_open(port):
            if process.poll() is not None:
                raise SystemExit(f"{process.args} stopped")
            time.sleep(0.1)
        self.start_seconds = time.perf_counter() - started
        process.send_signal(signal.SIGSTOP)

    @contextmanager
    def awake(self, tally: Tally) -> Iterator[None]:
        self.process.send_signal(signal.SIGCONT)
        started, cpu = time.perf_counter(), self._cpu_seconds()
        yield
        tally.seconds += time.perf_counter() - started
        tally.cpu_seconds += self._cpu_seconds() - cpu
        self.process.send_signal(signal.SIGSTOP)

    def peak_megabytes(self) -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) / 1024

    def _cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def _is_open(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def started(engine: str, base: Path) -> Iterator[Server]:
    with socket.create_server(("127.0.0.1", 0)) as a, socket.create_server(("127.0.0.1", 0)) as b:
        rest, grpc = a.getsockname()[1], b.getsockname()[1]
    if engine == "baseline":
        command = [
            *(SERVER_PROGRAM, f"--rest_api_port={rest}", f"--port={grpc}", "--model_name=nmt"),
            f"--model_base_path={base.resolve()}",
            *("--enable_batching=true", "--enable_per_model_batching_parameters=true"),
            "--tensorflow_intra_op_parallelism=1",
            f"--tensorflow_inter_op_parallelism={usable_cores()}",
        ]
    else:
        command = [sys.executable, "-m", "nmt_model", "serve", str(base), f"--engine={engine}"]
        command += [f"--rest-port={rest}", f"--grpc-port={grpc}"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            yield Server(process, rest)
        finally:
            process.kill()


async def send(session: aiohttp.ClientSession, url: str, rows: list[str], tally: Tally) -> None:
    began, answers = time.perf_counter(), []
    with suppress(aiohttp.ClientError, TimeoutError):
        async with session.post(url, json={"instances": rows}) as response:
            answers = (await response.json()).get("predictions", [])
    tally.latencies.append(time.perf_counter() - began)
    tally.sentences += len(answers)
    tally.failures += len(answers) != len(rows)


async def apply(load: str, url: str, sources: list[str], seconds: float, tally: Tally) -> None:
    """`load` is CLIENTSxROWS, or one client of one row beside two requests of the longest row."""
    texts, end = itertools.cycle(sources), time.perf_counter() + seconds
    connector, timeout = aiohttp.TCPConnector(limit=0), aiohttp.ClientTimeout(60)
    async with aiohttp.ClientSession(connector=connector, timeout=timeout) as session:
        if load == BESIDE_LONG:
            row = " ".join(sources * 100).encode()[:MAX_ROW_BYTES].decode(errors="ignore")
            long = Tally()
            running = asyncio.gather(*(send(session, url, [row], long) for _ in range(2)))
            while not running.done():
                await asyncio.sleep(0.1)
                await send(session, url, [next(texts)], tally)
            tally.failures += long.failures
            return
        clients, rows = map(int, load.split("x"))

        async def client() -> None:
            while time.perf_counter() < end:
                await send(session, url, list(itertools.islice(texts, rows)), tally)

        await asyncio.gather(*(client() for _ in range(clients)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--input", required=True, type=Path)
    add("--base", type=Path, help="the bundles to serve; default: the built-in model's")
    add("--engine", nargs="+", choices=["binary", "built-in"], default=["built-in"])
    add("--baseline", type=Path, help="bundles of format 1, for TensorFlow Serving's own batcher")
    add("--loads", nargs="+", default=["1x1", "8x1", "64x1", "8x32", BESIDE_LONG])
    add("--seconds", type=float, default=4, help="of each turn")
    add("--rounds", type=int, default=3)
    add("--json", action="store_true")
    options = parser.parse_args()
    sources = [source for source, _ in read_pairs(options.input)]
    bases = {"baseline": options.baseline} if options.baseline else {}
    bases |= dict.fromkeys(options.engine, options.base or bundle_for(None).parent)

    tallies = {(load, name): Tally() for load in options.loads for name in bases}
    with ExitStack() as stack:
        servers = {name: stack.enter_context(started(name, base)) for name, base in bases.items()}
        for server in servers.values():
            with server.awake(unused := Tally()):
                asyncio.run(apply("16x1", server.url, sources, 1, unused))
        for _ in range(options.rounds):
            for (load, name), tally in tallies.items():
                with servers[name].awake(tally):
                    asyncio.run(apply(load, servers[name].url, sources, options.seconds, tally))
        processes = {
            name: {"start_seconds": server.start_seconds, "peak_mb": server.peak_megabytes()}
            for name, server in servers.items()
        }
    cells = [
        {
            "load": load,
            "server": name,
            "sentences_a_second": tally.sentences / tally.seconds,
            "p50_ms": 1000 * np.percentile(tally.latencies, 50),
            "p99_ms": 1000 * np.percentile(tally.latencies, 99),
            "cpu_ms_a_sentence": 1000 * tally.cpu_seconds / max(tally.sentences, 1),
            "requests": len(tally.latencies),
            "failed": tally.failures,
        }
        for (load, name), tally in tallies.items()
    ]
    if options.json:
        print(json.dumps({"cores": usable_cores(), "servers": processes, "cells": cells}))
        return
    for row in [cells[0].keys(), *(cell.values() for cell in cells)]:
        print(*(f"{value:>18.1f}" if isinstance(value, float) else f"{value:>18}" for value in row))
    for name, facts in processes.items():
        print(f"{name}: ready after {facts['start_seconds']:.1f} s, peak {facts['peak_mb']:.0f} MB")


if __name__ == "__main__":
    main()

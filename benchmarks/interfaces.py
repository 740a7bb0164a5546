"""Speed and memory through each interface that users call.

python benchmarks/interfaces.py --input FILE [--precision P] [PART...]

FILE holds tab-separated pairs. With no PART, all of them run.
"""

import argparse
import itertools
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import engines
from nmt_model import read_pairs
from nmt_model.runtime.process import silence_native_logs
from nmt_serving import Translator

NMT = [sys.executable, "-m", "nmt_model"]


class Bench(NamedTuple):
    corpus: Path
    sources: list[str]
    references: list[str]
    translator: Translator
    scratch: Path

    def repeated(self, count: int) -> list[str]:
        return list(itertools.islice(itertools.cycle(self.sources), count))

    def exported(self, **options) -> Translator:
        from nmt_export.export import export
        from nmt_model.translation.options import EngineOptions

        return Translator.load(
            export(None, self.scratch / "base", EngineOptions(**options), ["beam"])
        )

    @property
    def translate(self) -> list[str]:
        return [*NMT, "translate", "--precision", self.translator.manifest["options"]["precision"]]


def once(call: Callable[[], object]) -> float:
    started = time.perf_counter()
    call()
    return time.perf_counter() - started


def seconds(*calls: Callable[[], object], runs: int = 3) -> list[float]:
    """The median time of each call, interleaved, after one round that is not counted."""
    rounds = [[once(call) for call in calls] for _ in range(runs + 1)][1:]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def run_process(*command: object, **environment: str) -> tuple[float, float]:
    """Seconds and peak megabytes."""
    started, peak = time.perf_counter(), 0.0
    quiet = dict.fromkeys(("stdout", "stderr"), subprocess.DEVNULL)
    with subprocess.Popen(
        list(map(str, command)), env=os.environ | environment, **quiet
    ) as process:
        while process.poll() is None:
            peak = max(peak, engines.peak_megabytes(process.pid))
            time.sleep(0.02)
    if process.returncode:
        raise SystemExit(f"{command} failed")
    return time.perf_counter() - started, peak


def start_up(bench: Bench) -> None:
    times = seconds(
        lambda: run_process(sys.executable, "-c", "import tensorflow"),
        lambda: run_process(*bench.translate, "Good night."),
        lambda: run_process(*NMT, "--help"),
    )
    print("import tensorflow {:.2f} s, one sentence {:.2f} s, --help {:.2f} s".format(*times))
    first, _ = run_process(*bench.translate, "Hi.", NMT_CACHE=str(bench.scratch / "cache"))
    print(f"one sentence with the first export {first:.1f} s")


def command_line(bench: Bench) -> None:
    for count in (10_000, 100_000):
        (bench.scratch / "in").write_text("\n".join(bench.repeated(count)), encoding="utf-8")
        elapsed, peak = run_process(*bench.translate, "-i", bench.scratch / "in")
        print(f"nmt translate, {count:,} lines: {count / elapsed:,.0f} a second, {peak:.0f} MB")
    (bulk,) = seconds(lambda: bench.translator.beam(bench.sources))
    print(f"Translator.beam: {len(bench.sources) / bulk:,.0f} a second")
    print(f"nmt evaluate: {run_process(*NMT, 'evaluate', bench.corpus)[0]:.1f} s")


def signatures(bench: Bench) -> None:
    translator, portable, sources = bench.translator, bench.exported(portable=True), bench.sources
    calls = {
        "beam": lambda: translator.beam(sources),
        "beam, portable": lambda: portable.beam(sources),
        "align": lambda: translator.align(sources),
        "nbest": lambda: translator.nbest(sources),
        "score": lambda: translator.score(sources, bench.references),
    }
    for name, elapsed in zip(calls, seconds(*calls.values(), runs=2), strict=True):
        print(f"{name}: {len(sources) / elapsed:,.0f} a second")


def scaling(bench: Bench) -> None:
    prose = " ".join(bench.repeated(20_000))
    shapes: dict[str, Callable[[int], list[str]]] = {
        "1,000 and 10,000 rows": lambda size: bench.repeated(size // 10),
        "10 and 100 KB of prose": lambda size: [prose.encode()[:size].decode(errors="ignore")],
        "with no full stop": lambda size: [
            "".join(filter(str.isascii, prose)).translate(dict.fromkeys(b".?!"))[:size]
        ],
        "with no spaces": lambda size: [
            "".join(filter(str.isascii, prose)).replace(" ", "")[:size]
        ],
    }
    for name, make in shapes.items():
        rows = [make(10_000), make(100_000)]
        times = seconds(*(lambda r=r: bench.translator.greedy(r) for r in rows), runs=1)
        print(
            "greedy, {}: {:.2f} s and {:.2f} s".format(name, *times),
            f"peak {engines.peak_megabytes():.0f} MB",
        )


def memory(bench: Bench) -> None:
    generator, peaks = random.Random(0), []
    for number in range(1, 10_001):
        rows = generator.choices(bench.sources, k=generator.choice([1] * 40 + [2, 3, 5, 9, 17, 40]))
        (bench.translator.beam if number % 2 else bench.translator.greedy)(rows)
        if number % 2000 == 0:
            peaks.append(round(engines.peak_megabytes()))
    print(f"peak MB after each 2,000 requests: {peaks}")


def new_sizes(bench: Bench) -> None:
    """Int8 builds a kernel for each new number of rows."""
    bench.translator.beam(bench.sources[:40])
    ratios = []
    for count in (2, 3, 6, 11, 19, 27, 53, 97, 170):
        rows = bench.sources[count : 2 * count]
        first, second = (once(lambda rows=rows: bench.translator.beam(rows)) for _ in range(2))
        ratios.append(round(first / second, 1))
    print(f"a new size's first request over its second: {ratios}")


PARTS = {
    part.__name__: part for part in (new_sizes, memory, scaling, start_up, command_line, signatures)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--input", required=True, type=Path)
    parser.add_argument("--precision", default="float32")
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    options = parser.parse_args()
    silence_native_logs()
    sources, references = map(list, zip(*read_pairs(options.input), strict=True))
    # Exported elsewhere, so that it adds nothing to this process's memory.
    warm = (
        f"from nmt_serving import *; Translator.load(precision={options.precision!r}).greedy([''])"
    )
    run_process(sys.executable, "-c", warm)
    with tempfile.TemporaryDirectory() as scratch:
        translator = Translator.load(precision=options.precision)
        bench = Bench(options.input, sources, references, translator, Path(scratch))
        for name in options.parts or PARTS:
            PARTS[name](bench)
            sys.stdout.flush()


if __name__ == "__main__":
    main()

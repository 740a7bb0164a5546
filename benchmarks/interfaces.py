"""Speed and memory through each interface that users call.

python benchmarks/interfaces.py --input FILE [PART...]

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
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import engines
from nmt_export.cache import bundle_for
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

    def exported(self, model=None, **options) -> Translator:
        from nmt_export.export import export
        from nmt_model.translation.options import EngineOptions

        return Translator.load(export(model, self.scratch / "base", EngineOptions(**options)))


def seconds(*calls: Callable[[], object], runs: int = 3) -> list[float]:
    """The median time of each call, interleaved, after one round that is not counted."""

    def once(call: Callable[[], object]) -> float:
        started = time.perf_counter()
        call()
        return time.perf_counter() - started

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
        lambda: run_process(*NMT, "translate", "Good night."),
        lambda: run_process(*NMT, "--help"),
    )
    print("import tensorflow {:.2f} s, one sentence {:.2f} s, --help {:.2f} s".format(*times))
    first, _ = run_process(*NMT, "translate", "Hi.", NMT_CACHE=str(bench.scratch / "cache"))
    print(f"one sentence with the first export {first:.1f} s")


def command_line(bench: Bench) -> None:
    for count in (10_000, 100_000):
        (bench.scratch / "in").write_text("\n".join(bench.repeated(count)), encoding="utf-8")
        elapsed, peak = run_process(*NMT, "translate", "-i", bench.scratch / "in")
        print(f"nmt translate, {count:,} lines: {count / elapsed:,.0f} a second, {peak:.0f} MB")
    (bulk,) = seconds(lambda: bench.translator.beam(bench.sources))
    print(f"Translator.beam: {len(bench.sources) / bulk:,.0f} a second")
    print(f"nmt evaluate: {run_process(*NMT, 'evaluate', bench.corpus)[0]:.1f} s")


def signatures(bench: Bench) -> None:
    translator, portable, sources = bench.translator, bench.exported(portable=True), bench.sources
    calls = {
        "beam": lambda: translator.beam(sources),
        "beam, portable": lambda: portable.beam(sources),
        "nbest": lambda: translator.nbest(sources),
        "score": lambda: translator.score(sources, bench.references),
    }
    for name, elapsed in zip(calls, seconds(*calls.values(), runs=2), strict=True):
        print(f"{name}: {len(sources) / elapsed:,.0f} a second")


def text_handling(bench: Bench) -> None:
    """A bundle whose network echoes its source spends its time on all the rest."""
    import tensorflow as tf

    from nmt_model.tokenization.tokenizer import detokenize
    from nmt_model.translation.decoder import Candidates, ChunkDecoder

    def echo(decoder, sources, _, max_lengths=None):
        columns = 1 if max_lengths is None else 9
        text = tf.tile(detokenize(decoder._vocabulary, sources)[:, None], [1, columns])
        return Candidates(text, tf.zeros(tf.shape(text)), tf.zeros(tf.shape(text), tf.bool))

    with mock.patch.object(ChunkDecoder, "translate", echo):
        hollow = bench.exported()
    loads = {"bulk": [bench.sources], "single": [[text] for text in bench.sources[:200]]}
    for load, calls in loads.items():
        searches = (hollow.greedy, bench.translator.greedy, bench.translator.beam)
        rest, greedy, beam = seconds(
            *(lambda f=f, calls=calls: list(map(f, calls)) for f in searches)
        )
        print(f"text handling, {load}: {rest / greedy:.0%} of greedy, {rest / beam:.0%} of beam")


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


def like_the_server(bundle: Path, is_tuned: bool):
    """One `Session.run` for each request, on the session's own threads."""
    import tensorflow as tf
    import tensorflow_text  # noqa: F401

    from nmt_export.session import tuned_config

    ours, config = tuned_config(), tf.compat.v1.ConfigProto()
    if is_tuned:
        config.intra_op_parallelism_threads = ours.intra_op_parallelism_threads
        config.inter_op_parallelism_threads = ours.inter_op_parallelism_threads
    session = tf.compat.v1.Session(graph=tf.Graph(), config=config)
    with session.graph.as_default():
        beam = tf.compat.v1.saved_model.load(session, ["serve"], str(bundle)).signature_def["beam"]

    def request(rows: list[str]) -> list[str]:
        return list(session.run(beam.outputs["translation"].name, {beam.inputs["text"].name: rows}))

    def configured(callers: int, size: int) -> engines.Translate:
        def translate(_: str, texts: list[str]) -> list[str]:
            requests = [texts[start : start + size] for start in range(0, len(texts), size)]
            with ThreadPoolExecutor(callers) as pool:
                return list(itertools.chain.from_iterable(pool.map(request, requests)))

        return translate

    return configured


def server_threads(bench: Bench) -> None:
    for name, is_tuned in (("our", True), ("default", False)):
        worker = engines.Worker(like_the_server, bundle_for(None), is_tuned)
        for callers, size in itertools.product((1, 8), (1, 32)):
            rate = worker.time(
                (callers, size), "beam", [bench.sources[: 400 if size == 1 else 1024]]
            ).rate
            print(f"{name} threads, {callers} callers, {size} a request: {rate:,.0f} a second")
        worker.close()


def tutorial_size(bench: Bench) -> None:
    """Its weights are random, so every sentence runs to its length cap: the worst case."""
    from nmt_model.config import PRESETS
    from nmt_model.layers.transformer import Transformer
    from nmt_model.model import Model

    built_in = Model.load()
    network = Transformer(PRESETS["tutorial"].model, len(built_in.languages.vocabulary))
    started = time.perf_counter()
    translator = bench.exported(Model(network, built_in.languages, built_in.shortlist))
    print(f"tutorial size: export and load {time.perf_counter() - started:.0f} s")
    for rows in (bench.sources[:1], bench.sources[:64]):
        times = seconds(
            lambda r=rows: translator.greedy(r), lambda r=rows: translator.beam(r), runs=1
        )
        print(
            "{} a call: greedy {:.1f}, beam {:.1f} a second".format(
                len(rows), *(len(rows) / t for t in times)
            )
        )


PARTS = {
    part.__name__: part
    for part in (
        memory,
        scaling,
        start_up,
        command_line,
        signatures,
        text_handling,
        server_threads,
        tutorial_size,
    )
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--input", required=True, type=Path)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    options = parser.parse_args()
    silence_native_logs()
    sources, references = map(list, zip(*read_pairs(options.input), strict=True))
    run_process(*NMT, "translate", "Hi.")  # so that no export adds to this process's memory
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(options.input, sources, references, Translator.load(), Path(scratch))
        for name in options.parts or PARTS:
            PARTS[name](bench)
            sys.stdout.flush()


if __name__ == "__main__":
    main()

"""The engines under test, text in to text out. Each lives in a process of its own."""

import functools
import multiprocessing
import re
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

from nmt_model.runtime.process import silence_native_logs, usable_cores
from nmt_model.translation.contract import BeamConfig
from pieces import Pieces

Translate = Callable[[str, list[str]], list[str]]  # (signature, texts) -> translations


class Timing(NamedTuple):
    rate: float  # sentences a second
    seconds: list[float]  # of each call
    translations: list[str]


def ours(bundle: Path) -> Callable[[], Translate]:
    from nmt_serving import Translator

    translator = Translator.load(bundle)
    return lambda: lambda name, texts: [row.text for row in getattr(translator, name)(texts)]


def ctranslate2_settings(load: str) -> list[tuple[int, int, int]]:
    """Workers, threads a worker, and batch size: in sentences, or in tokens for `bulk`."""
    cores = usable_cores()
    return {
        "single": [(1, 1, 0), (1, cores, 0)],
        "batch": [(1, cores, 32), (cores, 1, -(-32 // cores)), (cores, 1, -(-16 // cores))],
        "bulk": [(1, cores, 2048), (cores, 1, 512), (cores, 1, 1024), (cores, 1, 2048)],
    }[load]


def ctranslate2(
    folder: Path, pieces: Pieces, compute_type: str, uses_map: bool
) -> Callable[..., Translate]:
    import ctranslate2

    @functools.lru_cache(1)
    def configured(workers: int, threads: int, batch_size: int) -> Translate:
        translator = ctranslate2.Translator(
            str(folder), compute_type=compute_type, inter_threads=workers, intra_threads=threads
        )

        def translate(signature: str, texts: list[str]) -> list[str]:
            sources = [pieces.encode(text) for text in texts]
            results = translator.translate_batch(
                [pieces.prefix + source for source in sources],
                max_batch_size=batch_size,
                batch_type="tokens" if batch_size > 32 else "examples",
                beam_size=BeamConfig.beam_width if signature == "beam" else 1,
                length_penalty=BeamConfig.length_penalty,
                max_decoding_length=min(250, 2 * max(map(len, sources)) + 12),
                use_vmap=uses_map,
            )
            return [pieces.decode(result.hypotheses[0]) for result in results]

        return translate

    return configured


_configure: Callable[..., Translate]


def _start(factory: Callable[..., Any], *arguments: Any) -> None:
    global _configure
    silence_native_logs()
    _configure = factory(*arguments)


def _time(setting: tuple[int, ...], signature: str, calls: list[list[str]]) -> Timing:
    translate = _configure(*setting)
    translate(signature, calls[0][:32])  # warm-up
    seconds, translations = [], []
    for texts in calls:
        started = time.perf_counter()
        translations += translate(signature, texts)
        seconds.append(time.perf_counter() - started)
    return Timing(len(translations) / sum(seconds), seconds, translations)


def peak_megabytes(process: int | str = "self") -> float:
    """From Linux's own count, which unlike getrusage does not inherit the parent's peak."""
    status = Path(f"/proc/{process}/status").read_text()
    return sum(map(int, re.findall(r"VmHWM:\s*(\d+)", status))) / 1024  # none once it has ended


class Worker:
    def __init__(self, factory: Callable[..., Any], *arguments: Any) -> None:
        context = multiprocessing.get_context("spawn")
        self._pool = ProcessPoolExecutor(1, context, _start, (factory, *arguments))

    def time(self, setting: tuple[int, ...], signature: str, calls: list[list[str]]) -> Timing:
        return self._pool.submit(_time, setting, signature, calls).result()

    def close(self) -> float:
        """Its peak memory."""
        with self._pool:
            return self._pool.submit(peak_megabytes).result()


def latency_ms(timings: list[Timing]) -> dict[str, float]:
    cuts = statistics.quantiles([s for timing in timings for s in timing.seconds], n=100)
    return {f"p{rank}": round(cuts[rank - 1] * 1000, 2) for rank in (50, 95, 99)}

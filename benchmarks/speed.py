"""Our bundles against CTranslate2 on the same weights and cores, text in to text out.

python benchmarks/speed.py --input FILE [--json]
"""

import argparse
import json
import re
import statistics
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path
from typing import Any

import baselines
import engines
from engines import Timing, Worker
from nmt_model.runtime.process import silence_native_logs, usable_cores
from nmt_model.storage import model_files
from pieces import Pieces

SIGNATURES = ("greedy", "beam")
COLUMNS = ("ours_float32", "ours_fastest", "ctranslate2_float32", "ctranslate2_int8")
# Lines that our text handling leaves alone, so that both engines decode the same tokens.
PLAIN_SENTENCE = re.compile(r"[A-Z][a-z]* [a-z][a-z ,']{0,250}[.?!]")
MIN_AGREEMENT = 0.75  # the shortlist changes a few; a faulty conversion changes nearly all

Choice = tuple[Worker, tuple[int, ...]]


def make_loads(lines: list[str]) -> dict[str, list[list[str]]]:
    """Each load's calls. The smaller loads take lines from all over the file, in its order."""
    batched = lines[:: max(1, len(lines) // 320)][:320]
    return {
        "single": [[line] for line in lines[:: max(1, len(lines) // 100)][:100]],
        "batch": [batched[start : start + 32] for start in range(0, len(batched), 32)],
        "bulk": [lines],
    }


def start_workers(folder: Path, scratch: Path) -> dict[str, Worker]:
    from ctranslate2_weights import convert
    from nmt_export.cache import bundle_for
    from nmt_export.export import export
    from nmt_export.session import IsMklEnabled
    from nmt_model.model import Model
    from nmt_model.training.devices import has_fast_bfloat16
    from nmt_model.translation.options import EngineOptions

    model = Model.load(folder)
    convert(model, scratch / "ctranslate2")
    workers = {"ours_float32": Worker(engines.ours, bundle_for(folder))}
    precisions = ["bfloat16"] * has_fast_bfloat16() + ["int8"]
    for precision in precisions if IsMklEnabled() else ():
        bundle = export(model, scratch / precision, EngineOptions(precision=precision))
        workers[f"ours_{precision}"] = Worker(engines.ours, bundle)
    pieces = Pieces(model.languages.vocabulary)
    for kind in ("float32", "int8"):
        workers[f"ctranslate2_{kind}"] = Worker(
            engines.ctranslate2, scratch / "ctranslate2", pieces, kind
        )
    return workers


def agreement(workers: dict[str, Worker], lines: list[str]) -> dict[str, float]:
    """The share of plain sentences on which the two float32 greedy searches give the same text."""
    plain = [line for line in lines if PLAIN_SENTENCE.fullmatch(line)][:300]
    plain = plain or ["This file has no plain sentence, so this one stands in."]
    first = workers["ours_float32"].time((), "greedy", [plain]).translations
    second = workers["ctranslate2_float32"].time((1, 1, 32), "greedy", [plain]).translations
    share = statistics.mean(a == b for a, b in zip(first, second, strict=True))
    if share < MIN_AGREEMENT and len(plain) >= 20:
        raise SystemExit(f"the engines agree on only {share:.0%} of {len(plain)} sentences")
    return {"sentences": len(plain), "share": round(share, 3)}


def measure_cell(
    workers: dict[str, Worker], signature: str, load: str, calls: list[list[str]], runs: int
) -> dict[str, Any]:
    """Each column's best setting is found first; its timed runs then alternate with the others'."""
    settings = engines.ctranslate2_settings(load)
    options: dict[str, list[Choice]] = {
        "ours_float32": [(workers["ours_float32"], ())],
        "ours_fastest": [(worker, ()) for name, worker in workers.items() if "ours" in name],
        **{name: [(workers[name], setting) for setting in settings] for name in COLUMNS[2:]},
    }
    trial = [texts[:: len(texts) // 1000 + 1] for texts in calls]

    def best(choices: list[Choice]) -> Choice:
        if len(choices) == 1:
            return choices[0]
        return max(choices, key=lambda choice: choice[0].time(choice[1], signature, trial).rate)

    chosen = {name: best(choices) for name, choices in options.items()}
    timings: dict[Choice, list[Timing]] = {choice: [] for choice in chosen.values()}
    for _ in range(runs):
        for (worker, setting), results in timings.items():
            results.append(worker.time(setting, signature, calls))
    cell: dict[str, Any] = {"signature": signature, "load": load}
    for name, choice in chosen.items():
        cell[name] = round(statistics.median(timing.rate for timing in timings[choice]), 1)
    cell["ctranslate2_settings"] = {name: chosen[name][1] for name in COLUMNS[2:]}
    cell["ours_fastest_export"] = next(
        name for name, worker in workers.items() if worker is chosen["ours_fastest"][0]
    )
    if load == "single" and len(calls) > 1:
        cell["latency_ms"] = {name: engines.latency_ms(timings[c]) for name, c in chosen.items()}
    return cell


def measure_baselines(folder: Path, ours: Worker, lines: list[str], count: int) -> dict[str, Any]:
    """They are slow, so they and our bundle get the same few sentences, one a call."""
    calls = [[line] for line in lines[:count]]
    rates = {"ours_float32": {s: round(ours.time((), s, calls).rate, 2) for s in SIGNATURES}}
    for factory in (baselines.reference_loop, baselines.keras_hub_sampler):
        worker = Worker(factory, folder)
        rates[factory.__name__] = {s: round(worker.time((), s, calls).rate, 2) for s in SIGNATURES}
        worker.close()
    return rates


def as_table(report: dict[str, Any]) -> str:
    lines = [
        f"{report['cpu']}, {report['cores']} cores; {report['versions']}; sentences a second",
        "",
        "| signature | load | ours float32 | ours fastest | CT2 float32 | CT2 int8 "
        "| float32 ratio | fastest / int8 |",
        "|---|---|" + "--:|" * 6,
    ]
    for cell in report["cells"]:
        rates = [cell[name] for name in COLUMNS]
        figures = [f"{rate:,.0f}" for rate in rates] + [
            f"{rates[i] / rates[i + 2]:.2f}" for i in (0, 1)
        ]
        lines.append(f"| {' | '.join([cell['signature'], cell['load'], *figures])} |")
    lines.append("")
    for cell in report["cells"]:
        for name, percentiles in cell.get("latency_ms", {}).items():
            lines.append(f"latency in ms, {cell['signature']}, {name}: {percentiles}")
    lines += [f"{key}: {report[key]}" for key in ("baselines", "peak_megabytes", "agreement")]
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--input", required=True, type=Path, help="one sentence a line")
    parser.add_argument("--model", type=Path, default=model_files.BUILT_IN)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--baseline-sentences", type=int, default=3, help="0 skips the baselines")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    silence_native_logs()
    text = options.input.read_text(encoding="utf-8-sig")
    lines = [line.strip() for line in text.split("\n") if line.strip()]

    with tempfile.TemporaryDirectory() as scratch:
        workers = start_workers(options.model, Path(scratch))
        report: dict[str, Any] = {
            "cpu": re.findall(r"model name\s*: (.*)|$", Path("/proc/cpuinfo").read_text())[0],
            "cores": usable_cores(),
            "versions": {name: version(name) for name in ("tensorflow", "ctranslate2")},
            "agreement": agreement(workers, lines),
            "cells": [],
        }
        for signature in SIGNATURES:
            for load, calls in make_loads(lines).items():
                print(f"timing {signature}, {load}", file=sys.stderr)
                report["cells"].append(measure_cell(workers, signature, load, calls, options.runs))
        count = options.baseline_sentences
        report["baselines"] = count and measure_baselines(
            options.model, workers["ours_float32"], lines, count
        )
        report["peak_megabytes"] = {name: round(worker.close()) for name, worker in workers.items()}
    print(json.dumps(report, indent=2) if options.json else as_table(report))


if __name__ == "__main__":
    main()

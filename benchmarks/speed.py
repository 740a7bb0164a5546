"""Our bundles against CTranslate2 on the same weights and cores, text in to text out.

python benchmarks/speed.py --input FILE [--model M] [--json]

FILE has one sentence a line. With a tab and a reference after each, BLEU is given too.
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

import sacrebleu

import baselines
import engines
from engines import Timing, Worker
from nmt_model.importers.locate import locate
from nmt_model.runtime.process import has_int8_instructions, silence_native_logs, usable_cores
from pieces import Pieces

SIGNATURES = ("greedy", "beam")
COLUMNS = ("ours_float32", "ours_fastest", "ctranslate2_float32", "ctranslate2_int8")
# Lines that our text handling leaves alone, so that both engines decode the same tokens.
PLAIN_SENTENCE = re.compile(r"[A-Z][a-z]* [a-z][a-z ,']{0,250}[.?!]")
MIN_AGREEMENT = 0.75  # the shortlist changes a few; a faulty conversion changes nearly all

WITH_MAP = "ctranslate2_int8_with_map"

Choice = tuple[Worker, tuple[int, ...]]


def make_loads(lines: list[str]) -> dict[str, list[list[str]]]:
    """Each load's calls. The smaller loads take lines from all over the file, in its order."""
    batched = lines[:: max(1, len(lines) // 320)][:320]
    return {
        "single": [[line] for line in lines[:: max(1, len(lines) // 100)][:100]],
        "batch": [batched[start : start + 32] for start in range(0, len(batched), 32)],
        "bulk": [lines],
    }


def start_workers(folder: Path, scratch: Path) -> tuple[dict[str, Worker], Pieces]:
    """CTranslate2 gets a vocabulary map wherever our export of that precision narrows its own."""
    from ctranslate2_weights import convert
    from nmt_export.cache import bundle_for
    from nmt_model.model import Model
    from nmt_model.translation.options import EngineOptions

    model = Model.load(folder)
    convert(model, scratch / "ctranslate2")
    pieces, workers = Pieces(model.languages), {}
    is_narrowed = model.languages.vocabulary.writable().mean() < 0.9
    for precision in ("float32", "int8"):
        if precision == "float32" or has_int8_instructions():
            bundle = bundle_for(folder, EngineOptions(precision=precision), SIGNATURES)
            workers[f"ours_{precision}"] = Worker(engines.ours, bundle)
        uses_map = is_narrowed if model.shortlist is None else precision == "float32"
        workers[f"ctranslate2_{precision}"] = Worker(
            engines.ctranslate2, scratch / "ctranslate2", pieces, precision, uses_map
        )
    if model.shortlist is not None:
        workers[WITH_MAP] = Worker(
            engines.ctranslate2, scratch / "ctranslate2", pieces, "int8", True
        )
    return workers, pieces


def of_equal_length(lines: list[str], pieces: Pieces, count: int) -> list[str]:
    """Each line's first words, where those make exactly `count` pieces."""
    found = []
    for line in lines:
        words = re.findall(r"\b[a-z]+\b", line)
        starts = (" ".join(words[:end]) for end in range(1, len(words) + 1))
        found += [start for start in starts if len(pieces.encode(start)) == count]
    return found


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
    workers: dict[str, Worker],
    signature: str,
    load: str,
    calls: list[list[str]],
    references: dict[str, str],
    runs: int,
) -> dict[str, Any]:
    """Each column's best setting is found first; its timed runs then alternate with the others'."""
    settings = engines.ctranslate2_settings(load)
    theirs = [name for name in workers if "ours" not in name]
    options: dict[str, list[Choice]] = {
        **{name: [(worker, ())] for name, worker in workers.items() if "ours" in name},
        **{name: [(workers[name], setting) for setting in settings] for name in theirs},
    }
    trial = [texts[:: len(texts) // 1000 + 1] for texts in calls[:: len(calls) // 25 + 1]]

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
    rates = {c: statistics.median(timing.rate for timing in done) for c, done in timings.items()}
    fastest = max((n for n in chosen if "ours" in n), key=lambda name: rates[chosen[name]])
    chosen["ours_fastest"] = chosen[fastest]
    if WITH_MAP in chosen and fastest == "ours_float32":
        chosen["ctranslate2_int8"] = chosen[WITH_MAP]  # our fastest then has a shortlist too
    cell |= {name: round(rates[choice], 1) for name, choice in chosen.items()}
    cell["ctranslate2_settings"] = {name: chosen[name][1] for name in theirs}
    outputs = {name: timings[choice][0].translations for name, choice in chosen.items()}
    cell["mean_characters"] = {n: round(statistics.mean(map(len, t))) for n, t in outputs.items()}
    if references:
        wanted = [[references[text] for texts in calls for text in texts]]
        cell["bleu"] = {
            name: round(sacrebleu.corpus_bleu(texts, wanted).score, 2)
            for name, texts in outputs.items()
        }
    cell["ours_fastest_export"] = fastest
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


def _rate(cell: dict[str, Any], name: str) -> str:
    if name not in cell:
        return ""
    return f"{cell[name]:,.1f}" + (f" ({cell['bleu'][name]})" if "bleu" in cell else "")


def as_table(report: dict[str, Any]) -> str:
    lines = [
        f"{report['cpu']}, {report['cores']} cores; {report['versions']}",
        "Sentences a second (BLEU)",
        "",
        "| signature | load | ours float32 | ours fastest | CT2 float32 | CT2 int8 "
        "| CT2 int8 with a map | float32 ratio | fastest / int8 |",
        "|---|---|" + "--:|" * 7,
    ]
    for cell in report["cells"]:
        figures = [_rate(cell, name) for name in (*COLUMNS, WITH_MAP)]
        figures += [f"{cell[COLUMNS[i]] / cell[COLUMNS[i + 2]]:.2f}" for i in (0, 1)]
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
    parser.add_argument("--model", help="default: the built-in model")
    parser.add_argument("--source")
    parser.add_argument("--target")
    parser.add_argument(
        "--pieces",
        type=int,
        help="for random weights, which never end a sentence: cut all lines to this length",
    )
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--baseline-sentences", type=int, default=3, help="0 skips the baselines")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    silence_native_logs()
    text = options.input.read_text(encoding="utf-8-sig")
    rows = [line.strip().split("\t") for line in text.split("\n") if line.strip()]
    lines = [row[0] for row in rows]
    references = {row[0]: row[1] for row in rows} if min(map(len, rows)) > 1 else {}
    folder = locate(options.model, options.source, options.target)

    with tempfile.TemporaryDirectory() as scratch:
        workers, pieces = start_workers(folder, Path(scratch))
        if options.pieces:
            lines, references = of_equal_length(lines, pieces, options.pieces), {}
        report: dict[str, Any] = {
            "cpu": re.findall(r"model name\s*: (.*)|$", Path("/proc/cpuinfo").read_text())[0],
            "cores": usable_cores(),
            "versions": {name: version(name) for name in ("tensorflow", "ctranslate2")},
            "agreement": None if options.pieces else agreement(workers, lines),
            "cells": [],
        }
        for signature in SIGNATURES:
            for load, calls in make_loads(lines).items():
                print(f"timing {signature}, {load}", file=sys.stderr)
                cell = measure_cell(workers, signature, load, calls, references, options.runs)
                report["cells"].append(cell)
        count = options.baseline_sentences
        report["baselines"] = count and measure_baselines(
            folder, workers["ours_float32"], lines, count
        )
        report["peak_megabytes"] = {name: round(worker.close()) for name, worker in workers.items()}
    print(json.dumps(report, indent=2) if options.json else as_table(report))


if __name__ == "__main__":
    main()

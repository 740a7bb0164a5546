"""How well markup, names and numbers come through, and what markup costs.

python benchmarks/text.py PUD [--model M --target de] [--verbose] [--speed]

PUD has the sentences of UD English-PUD as `English<TAB>Spanish`. text_phrases.tsv names a phrase in
100 of its lines, with a pattern for the words that translate exactly that phrase. The patterns are
model-labelled; a model that words a phrase anew needs its wording added, so read the misses.
"""

import argparse
import csv
import itertools
import re
import time
from collections import Counter
from pathlib import Path

from nmt_model.runtime.process import silence_native_logs
from nmt_serving import Translator

GIVEN = """
Emily John Priya Mark Grace Oliver Fatima Will Siobhan Carlos Rose Daniel Mei Hannah Bill Kwame
Laura Tomasz Hope Andrew Yuki Sarah Frank Ingrid Robert"""
SURNAMES = """
White Baker Nguyen Green Cook O'Brien Hill Kowalski Price Stone Patel Young Fisher Okafor King Wood
Müller Brown Bell Hunter"""
FRAMES = [
    "{}",
    "Dear {},",
    "Hi {}, your order has shipped.",
    "Best regards,\n{}",
    "From: {}",
    "Thank you, {}!",
    "{}, Head of Sales",
    "Assigned to {}",
    "Posted by {}",
    "Welcome back, {}",
]
ROUNDS = 3


def texts(rows) -> list[str]:
    return [row.text for row in rows]


def marked(sentence: str, phrase: str) -> str:
    return re.sub(rf"\b{re.escape(phrase)}\b", r"<b>\g<0></b>", sentence, count=1)


def phrase_misses(translator: Translator, rows: list[str], patterns: list[str]) -> list[str]:
    return [
        f"{row} -> {text}"
        for row, text, pattern in zip(rows, texts(translator.beam(rows)), patterns, strict=True)
        if not re.search(f"<b>(?:{pattern})</b>", text, re.IGNORECASE)
    ]


def name_misses(translator: Translator) -> list[str]:
    """Of 100 different full names, ten in each frame."""
    given, surnames = GIVEN.split(), SURNAMES.split()
    names = [f"{given[n % len(given)]} {surnames[n % len(surnames)]}" for n in range(100)]
    frames = itertools.chain.from_iterable([frame] * 10 for frame in FRAMES)
    rows = [frame.format(name) for frame, name in zip(frames, names, strict=True)]
    return [
        f"{row!r} -> {text!r}"
        for name, row, text in zip(names, rows, texts(translator.beam(rows)), strict=True)
        if name not in text
    ]


def number_misses(translator: Translator, rows: list[str]) -> list[str]:
    return [
        f"{row} -> {text}"
        for row, text in zip(rows, texts(translator.beam(rows)), strict=True)
        if Counter(re.findall(r"\d+", row)) != Counter(re.findall(r"\d+", text))
    ]


def seconds(search, calls: list[list[str]]) -> float:
    """Of CPU time, on all threads."""
    start = time.process_time()
    for call in calls:
        search(call)
    return time.process_time() - start


def print_costs(translator: Translator, plain: list[str], with_tags: list[str]) -> None:
    for name, load in itertools.product(("beam", "greedy"), ("bulk", "single")):
        search = getattr(translator, name)
        sides = [
            [rows] if load == "bulk" else [[row] for row in rows] for rows in (plain, with_tags)
        ]
        rounds = [[seconds(search, calls) for calls in sides] for _ in range(ROUNDS + 1)]
        base, cost = map(min, zip(*rounds[1:], strict=True))
        print(f"{name} {load}: {base / len(plain) * 1000:.2f} ms plain, marked x {cost / base:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pud", type=Path)
    parser.add_argument("--model")
    parser.add_argument("--target", default="es", choices=["es", "de"], help="the model's")
    parser.add_argument("--verbose", action="store_true", help="print each miss")
    parser.add_argument("--speed", action="store_true", help="also time plain and marked text")
    arguments = parser.parse_args()
    silence_native_logs()
    sentences = [line.split("\t")[0] for line in arguments.pud.read_text("utf-8").splitlines()]
    with Path(__file__).with_name("text_phrases.tsv").open(encoding="utf-8") as file:
        labels = list(csv.DictReader(file, delimiter="\t"))
    plain = [sentences[int(label["line"]) - 1] for label in labels]
    with_tags = [marked(text, label["phrase"]) for text, label in zip(plain, labels, strict=True)]
    patterns = [label[arguments.target] for label in labels]
    with_numbers = [text for text in sentences if re.search(r"\d", text)][:100]

    with Translator.load(arguments.model) as translator:
        misses = {
            "pairs hold exactly the right words": phrase_misses(translator, with_tags, patterns),
            "names stay as written": name_misses(translator),
            "sentences keep their numbers": number_misses(translator, with_numbers),
        }
        for what, missed in misses.items():
            print(f"{100 - len(missed)} of 100 {what}", *missed * arguments.verbose, sep="\n  ")
        if arguments.speed:
            print_costs(translator, plain, with_tags)


if __name__ == "__main__":
    main()

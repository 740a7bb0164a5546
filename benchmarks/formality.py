"""Whether translations take the form of address that was asked for, and keep to one.

python benchmarks/formality.py FILE [--model M] [--verbose]

FILE has CoCoA-MT's rows as `source<TAB>formal<TAB>informal`, with `[F]` and `[/F]` around the
telling phrases. A translation shows a form if it holds a phrase of that reference alone.
"""

import argparse
import re
from collections import Counter
from pathlib import Path

from nmt_model.runtime.process import silence_native_logs
from nmt_serving import Translator

FORMS = ("formal", "informal")


def holds(text: str, phrase: str) -> bool:
    return bool(re.search(rf"\b{re.escape(phrase.strip())}\b", text, re.IGNORECASE))


def form_of(translation: str, references: list[str]) -> str:
    shown = [
        form
        for form, own, other in zip(FORMS, references, references[::-1], strict=True)
        if any(
            holds(translation, phrase) and not holds(other, phrase)
            for phrase in re.findall(r"\[F\](.+?)\[/F\]", own)
        )
    ]
    return "mixed" if len(shown) > 1 else shown[0] if shown else "neither"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--model")
    parser.add_argument("--verbose", action="store_true", help="print the misses")
    options = parser.parse_args()
    silence_native_logs()
    rows = [line.split("\t") for line in options.file.read_text(encoding="utf-8").splitlines()]
    for asked in (*FORMS, None):
        with Translator.load(options.model, formality=asked) as translator:
            results = translator.beam([row[0] for row in rows])
        counts: Counter[str] = Counter()
        for (source, *references), result in zip(rows, results, strict=True):
            counts[form := form_of(result.text, references)] += 1
            if options.verbose and asked and form not in (asked, "neither"):
                print(f"  {form}: {source} -> {result.text}")
        showing = len(rows) - counts["neither"]
        shares = ", ".join(f"{counts[form] / showing:.1%} {form}" for form in (*FORMS, "mixed"))
        print(f"{asked or 'default'}: of {showing} rows that show a form, {shares}")


if __name__ == "__main__":
    main()

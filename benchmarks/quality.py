"""What the shortcuts cost, and how a model copes with untidy forms of a test set.

python benchmarks/quality.py TEST... [--model M]
"""

import argparse

import sacrebleu

from nmt_export.cache import bundle_for
from nmt_model import read_pairs
from nmt_model.runtime.process import silence_native_logs
from nmt_model.translation.options import EngineOptions
from nmt_serving import Translator


def bare(text: str) -> str:
    return text.lower().rstrip(".?! ")


def by_tens(texts: list[str]) -> list[str]:
    return [" ".join(texts[start : start + 10]) for start in range(0, len(texts), 10)]


def untidy_scores(translator: Translator, sources: list[str], references: list[str]) -> dict:
    """chrF in lower case and without final punctuation."""

    def translate(texts: list[str]) -> list[str]:
        return [row.text for row in translator.beam(texts)]

    plain = translate(sources)
    forms = {
        "plain": (plain, references),
        "upper case": (translate([text.upper() for text in sources]), references),
        "lower case, no final punctuation": (translate(list(map(bare, sources))), references),
        "plain, scored by tens": (by_tens(plain), by_tens(references)),
        "ten to a row": (translate(by_tens(sources)), by_tens(references)),
    }
    return {
        name: round(sacrebleu.corpus_chrf(list(map(bare, got)), [list(map(bare, wanted))]).score, 1)
        for name, (got, wanted) in forms.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tests", nargs="+", metavar="TEST")
    parser.add_argument("--model", help="default: the built-in model")
    options = parser.parse_args()
    silence_native_logs()
    exports = {
        "exact": EngineOptions(exact=True),
        "default": EngineOptions(),
        "bfloat16": EngineOptions(precision="bfloat16"),
        "int8": EngineOptions(precision="int8"),
    }
    translators = {
        name: Translator.load(bundle_for(options.model, choices, ["beam", "greedy"]))
        for name, choices in exports.items()
    }
    for test in options.tests:
        sources, references = map(list, zip(*read_pairs(test), strict=True))
        for name, translator in translators.items():
            for search in (translator.beam, translator.greedy):
                bleu = sacrebleu.corpus_bleu([row.text for row in search(sources)], [references])
                print(f"{test}, {name}, {search.__name__}: BLEU {bleu.score:.2f}", flush=True)
        print(f"{test}, chrF: {untidy_scores(translators['default'], sources, references)}")


if __name__ == "__main__":
    main()

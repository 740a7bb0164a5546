"""Time and memory of `nmt prepare` as a corpus grows.

python benchmarks/preparation.py CORPUS [--sizes 300000 3000000]
"""

import argparse
import random
import tempfile
from pathlib import Path

from interfaces import NMT, run_process
from nmt_model import read_pairs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", help="its pairs are joined two by two to make distinct ones")
    parser.add_argument("--sizes", type=int, nargs="+", default=[300_000, 3_000_000])
    options = parser.parse_args()
    pairs, generator = list(read_pairs(options.corpus)), random.Random(0)
    for size in options.sizes:
        with tempfile.TemporaryDirectory() as scratch:
            corpus = Path(scratch) / "corpus.tsv"
            with corpus.open("w", encoding="utf-8") as file:
                for _ in range(size):
                    first, second = generator.choices(pairs, k=2)
                    file.write(f"{first[0]} {second[0]}\t{first[1]} {second[1]}\n")
            elapsed, peak = run_process(*NMT, "prepare", corpus, "-o", Path(scratch) / "out")
        print(f"{size:,} pairs: {elapsed:.0f} s, {peak:.0f} MB", flush=True)


if __name__ == "__main__":
    main()

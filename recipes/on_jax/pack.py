"""Prepared data as plain arrays, for a machine that has no TensorFlow."""

import argparse
import itertools
import lzma
import shutil
from pathlib import Path

from nmt_model.data.encoding import PairEncoder, PairMasker
from nmt_model.data.prepared import (
    ID_TYPE,
    MANIFEST_FILE,
    PreparedData,
    end_to_end,
)
from nmt_model.storage.folders import new_folder


def pack(data: PreparedData, output: Path) -> None:
    vocabulary = data.languages.vocabulary
    dev = PairEncoder(vocabulary)(PairMasker(vocabulary.alphabet)(data.dev_pairs()))
    with new_folder(output) as folder:
        for name, sentences in (
            ("train.xz", itertools.chain.from_iterable(data.records())),
            ("dev.xz", (ids.astype(ID_TYPE).tobytes() for pair in dev for ids in pair)),
        ):
            (folder / name).write_bytes(lzma.compress(end_to_end(sentences)))
        data.languages.save(folder)
        shutil.copy(data.folder / MANIFEST_FILE, folder)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prepared", type=PreparedData.load)
    parser.add_argument("output", type=Path)
    arguments = parser.parse_args()
    pack(arguments.prepared, arguments.output)

"""Make a model folder, with its shortlist and curves, from the output of `train.py`."""

import argparse
from pathlib import Path

import tensorflow as tf

import results
from nmt_model.data.encoding import PairMasker
from nmt_model.data.prepared import PreparedData
from nmt_model.tokenization.tokenizer import detokenize
from nmt_model.training.evaluation import text_scores, write_history
from nmt_model.training.run import with_shortlist


def finish(data: PreparedData, run: Path, output: Path) -> None:
    languages, description = data.languages, results.describe(run)
    vocabulary = languages.vocabulary
    network = results.load_network(run, len(vocabulary), "float32")
    with_shortlist(network, data).save(output, description["train"]["stored_precision"])

    references = [target for _, target in PairMasker(vocabulary.alphabet)(data.dev_pairs())]
    for scores in description["history"]:
        ids = tf.ragged.constant(scores.pop("translations")).to_tensor()
        translations = [text.decode() for text in detokenize(vocabulary, ids).numpy()]
        scores |= text_scores(languages, translations, references)
    write_history(output, description["history"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prepared", type=PreparedData.load)
    parser.add_argument("run", type=Path)
    parser.add_argument("output", type=Path)
    arguments = parser.parse_args()
    finish(arguments.prepared, arguments.run, arguments.output)

"""Our training step against a plain float32 `fit` on batches of 128 padded to 40 tokens.

python benchmarks/training.py CORPUS
"""

import argparse
import multiprocessing
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from nmt_model.config import Settings
from nmt_model.runtime.process import silence_native_logs

SETTINGS = Settings()
SECONDS = 20
PLAIN_BATCH, PLAIN_LENGTH = 128, 40


def pairs_a_second(step: Callable[[], int]) -> float:
    for _ in range(3):
        step()
    started, pairs = time.perf_counter(), 0
    while time.perf_counter() - started < SECONDS:
        pairs += step()
    return pairs / (time.perf_counter() - started)


def ours(folder: Path) -> float:
    from nmt_model.data.batches import BatchStream
    from nmt_model.data.prepared import PreparedData
    from nmt_model.layers.transformer import Transformer
    from nmt_model.training.backends.on_tensorflow import TensorFlowBackend

    backend, data = TensorFlowBackend(), PreparedData.load(folder)
    size = len(data.languages.vocabulary)
    network = Transformer(SETTINGS.model, size, dtype=backend.dtype_policy(SETTINGS.train))
    stepper = backend.stepper(network, SETTINGS.train)
    stream = BatchStream(data, SETTINGS.train, SETTINGS.model.max_length, backend.parts)

    def step() -> int:
        batches = stream.next_step()
        stepper(batches, step=0, rate=1e-4)
        return sum(len(batch.source) for batch in batches)

    return pairs_a_second(step)


def plain(folder: Path) -> float:
    import keras
    import tensorflow as tf

    from nmt_model.data.batches import as_dataset
    from nmt_model.data.prepared import PreparedData
    from nmt_model.layers.transformer import Transformer

    def fit_to_length(ids: tf.Tensor) -> tf.Tensor:
        padded = tf.pad(ids, [[0, 0], [0, PLAIN_LENGTH]])[:, :PLAIN_LENGTH]
        return tf.ensure_shape(padded, [None, PLAIN_LENGTH])

    data = PreparedData.load(folder)
    network = Transformer(SETTINGS.model, len(data.languages.vocabulary))
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True, ignore_class=0)
    network.compile(keras.optimizers.Adam(1e-4), loss, jit_compile=False)
    dataset = as_dataset(data, SETTINGS.override({"train": {"batch_pairs": PLAIN_BATCH}}))
    dataset = dataset.map(lambda *batch: tf.nest.map_structure(fit_to_length, batch))
    dataset = dataset.take(5).cache()

    def steps() -> int:
        network.fit(dataset, verbose=0, shuffle=False)
        return 5 * PLAIN_BATCH

    return pairs_a_second(steps)


def prepare_data(corpus: str, folder: Path) -> None:
    from nmt_model.data.preparation import prepare
    from nmt_model.data.sources import Sources

    prepare(Sources([corpus]), folder, SETTINGS)


def in_new_process(function: Callable, *arguments: object):
    """Each side sets up TensorFlow's threads in its own way."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), silence_native_logs) as pool:
        return pool.submit(function, *arguments).result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    with tempfile.TemporaryDirectory() as scratch:
        in_new_process(prepare_data, parser.parse_args().corpus, Path(scratch))
        fast, slow = (in_new_process(side, Path(scratch)) for side in (ours, plain))
    print(f"pairs a second: ours {fast:,.0f}, plain fit {slow:,.0f}, ratio {fast / slow:.1f}")


if __name__ == "__main__":
    main()

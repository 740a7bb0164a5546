"""What people run without an export: the reference loop, and a keras-hub sampler."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from engines import Translate
from nmt_model.tokenization.vocabulary import BOS, EOS, UNK
from nmt_model.translation.contract import BeamConfig
from pieces import Pieces


def _load(folder: Path):
    from nmt_model.model import Model

    model = Model.load(folder)
    return model.network, Pieces(model.languages)


def _source_ids(pieces: Pieces, text: str) -> list[int]:
    return [pieces.ids.get(piece, UNK) for piece in pieces.prefix + pieces.encode(text)] + [EOS]


def _text(pieces: Pieces, ids: list[int]) -> str:
    return pieces.decode([pieces.by_id[index] for index in ids])


def reference_loop(folder: Path) -> Callable[[], Translate]:
    from nmt_model.search import reference
    from nmt_model.translation.decoder import length_cap

    network, pieces = _load(folder)

    def one(signature: str, text: str) -> str:
        source = np.array([_source_ids(pieces, text)], np.int32)
        cap = min(length_cap(source.size), network.config.max_output_length)

        def next_logits(prefix: list[int]) -> np.ndarray:
            return network((source, np.array([prefix], np.int32))).numpy()[0, -1]

        if signature == "greedy":
            return _text(pieces, reference.greedy(next_logits, cap, BOS, EOS))
        best = reference.beam(
            next_logits, cap, BeamConfig.beam_width, BeamConfig.length_penalty, BOS, EOS
        )
        return _text(pieces, best[0][0])

    return lambda: lambda signature, texts: [one(signature, text) for text in texts]


def keras_hub_sampler(folder: Path) -> Callable[[], Translate]:
    """The samplers as keras.io's translation example calls them, but compiled to a graph."""
    import keras_nlp
    import tensorflow as tf

    network, pieces = _load(folder)
    length = network.config.max_length
    samplers = {
        "greedy": keras_nlp.samplers.GreedySampler(),
        "beam": keras_nlp.samplers.BeamSampler(BeamConfig.beam_width),
    }

    def compiled(sampler):
        @tf.function(input_signature=[tf.TensorSpec([1, n], tf.int32) for n in (None, length)])
        def sample(source, prompt):
            def next_logits(prompt, cache, index):
                sources = tf.repeat(source, prompt.shape[0], axis=0)
                logits = network((sources, prompt[:, :index]))[:, -1]
                return (
                    tf.ensure_shape(logits, [prompt.shape[0], network.vocabulary_size]),
                    None,
                    cache,
                )

            return sampler(next_logits, prompt, index=1, stop_token_ids=[EOS])

        return sample

    graphs = {name: compiled(sampler) for name, sampler in samplers.items()}

    def one(signature: str, text: str) -> str:
        source = _source_ids(pieces, text)
        prompt = [BOS] + [0] * (length - 1)
        ids = graphs[signature]([source], [prompt]).numpy()[0].tolist()
        return _text(pieces, ids[: [*ids, EOS].index(EOS)])

    return lambda: lambda signature, texts: [one(signature, text) for text in texts]

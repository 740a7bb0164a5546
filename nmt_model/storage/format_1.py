"""Where format 1 kept a network's weights, by their names in today's."""

from collections.abc import Iterator, Mapping

import numpy as np

from nmt_model.config import ModelConfig

# A block's groups of weights: their path in it, their sublayer, and their names.
_GROUPS = (
    ("vars", "feed_forward", ("input/hidden", "output")),
    ("own/vars", "self_attention", ("input/query", "input/key", "input/value", "output")),
    ("cross/vars", "cross_attention", ("input/query", "memory/key", "memory/value", "output")),
)


def _places(config: ModelConfig) -> Iterator[tuple[str, str]]:
    """Each weight's name and its path in a weights file, in the order of a checkpoint."""
    yield "decoder/final_norm/gain", "vars/0"
    yield "embedding/tokens/embeddings", "embedding/vars/0"
    stacks = (
        ("encoder", config.encoder_layers, _GROUPS[:2]),
        ("decoder", config.decoder_layers, _GROUPS),
    )
    for stack, count, groups in stacks:
        for number in range(count):
            block = f"{stack}/block_{number}" if number else f"{stack}/block"
            for group, sublayer, names in groups:
                for index, name in enumerate(names):
                    path = f"{block}/{group}/{index}"
                    yield f"{stack}/layer_{number}/{sublayer}/{name}/kernel", path


def weight_names(config: ModelConfig) -> list[str]:
    """In the order in which a checkpoint listed the weights."""
    return [name for name, _ in _places(config)]


def read_weights(config: ModelConfig, file: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """From an open HDF5 file."""
    return {name: np.asarray(file[path], np.float32) for name, path in _places(config)}

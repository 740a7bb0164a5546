"""Where format 1 kept a network's weights, by their names in today's."""

import io
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import h5py
import numpy as np

from nmt_model.config import ModelConfig

if TYPE_CHECKING:
    from nmt_model.layers.transformer import Transformer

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


def holds_weights(file: h5py.File) -> bool:
    return "encoder/block" in file


def upgraded(file: h5py.File, network: "Transformer") -> h5py.File:
    """Keras's weights file as `network` would write it today, with any optimizer's state."""
    places = dict(_places(network.config))
    network.set_named_weights(
        {name: np.asarray(file[path], np.float32) for name, path in places.items()}
    )
    if network.compiled and "optimizer/vars" in file:
        _read_optimizer(file["optimizer/vars"], network, list(places))
    with tempfile.TemporaryDirectory() as folder:
        network.save_weights(path := Path(folder) / "model.weights.h5")
        return h5py.File(io.BytesIO(path.read_bytes()))


def _read_optimizer(stored: h5py.Group, network: "Transformer", old_order: list[str]) -> None:
    """An optimizer lists its state in the order of the weights, which has changed."""
    state, weights = network.optimizer.variables, network.named_variables()
    prefixes = [weight.path.replace("/", "_") + "_" for weight in weights.values()]
    slots = [[n for n, part in enumerate(state) if part.name.startswith(p)] for p in prefixes]
    origins = dict(enumerate(range(len(state))))
    for name, own in zip(weights, slots, strict=True):
        origins.update(zip(own, slots[old_order.index(name)], strict=True))
    if len(stored) == len(state):  # one that never took a step stored none
        for number, part in enumerate(state):
            part.assign(stored[str(origins[number])][()])

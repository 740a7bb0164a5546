"""From a foreign checkpoint to an ordinary model."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import numpy as np

from nmt_model.config import ModelConfig
from nmt_model.errors import ConfigError, ModelError
from nmt_model.importers.checkpoint import CONFIG, Checkpoint
from nmt_model.importers.family import Direction, Family
from nmt_model.importers.marian import Marian
from nmt_model.importers.t5 import T5
from nmt_model.importers.weight_files import Arrays, read_arrays, weight_files
from nmt_model.text.language_pair import LanguagePair, Prefixes, TextPolicy

if TYPE_CHECKING:
    from nmt_model.model import Model

FAMILIES: dict[str, type[Family]] = {"marian": Marian, "t5": T5}

# Tied weights are stored under any of these names, or under several.
_EMBEDDINGS = ("shared.weight", "encoder.embed_tokens.weight", "decoder.embed_tokens.weight")
_OUTPUT, _OUTPUT_BIAS = "lm_head.weight", "final_logits_bias"


def family_of(checkpoint: Checkpoint) -> Family:
    kind = checkpoint.config.get("model_type")
    if not isinstance(kind, str) or kind not in FAMILIES:
        found = f"has the architecture {kind!r}" if kind else f"names no model_type in {CONFIG}"
        known = " and ".join(family.NAME for family in FAMILIES.values())
        raise ModelError(f"{checkpoint.name} {found}; only {known} can be imported")
    return FAMILIES[kind](checkpoint)


def direction_of(checkpoint: Checkpoint, source: str | None, target: str | None) -> Direction:
    with _as_one_line(checkpoint):
        return family_of(checkpoint).direction(source, target)


def convert(checkpoint: Checkpoint, direction: Direction) -> "Model":
    """The small files are checked before the weights are fetched, and all before TensorFlow."""
    family = family_of(checkpoint)
    with _as_one_line(checkpoint):
        family.spec(has_own_output=False)
        weight_files(checkpoint)
        vocabulary, rows = family.vocabulary()
        origin = checkpoint.origin()
        spec, weights = _weights(family, read_arrays(checkpoint), rows)

    from nmt_model.layers.transformer import Transformer
    from nmt_model.model import Model

    network = Transformer(spec, len(vocabulary), dtype="float32")
    for name, variable in network.named_variables().items():
        _require_shape(checkpoint, name, weights[name], tuple(variable.shape))
    network.set_named_weights(weights)
    languages = LanguagePair(
        direction.source,
        direction.target,
        vocabulary,
        policy=TextPolicy(recase=False, copy_edges=False),
        prefixes=Prefixes(always=direction.prefix),
    )
    return Model(network, languages, origin=origin)


def _weights(family: Family, arrays: Arrays, rows: np.ndarray) -> tuple[ModelConfig, Arrays]:
    """The spec, and the weights by our names. It takes each array out of `arrays`."""
    checkpoint = family.checkpoint

    def take(name: str) -> np.ndarray:
        if name not in arrays:
            raise ModelError(f"{checkpoint.name}: the weights lack {name}, which {CONFIG} implies")
        return arrays.pop(name)

    copies = [arrays.pop(name) for name in _EMBEDDINGS if name in arrays]
    output = arrays.pop(_OUTPUT, None)
    embedding = copies[0] if copies else take(_EMBEDDINGS[0]) if output is None else output
    if not all(np.array_equal(embedding, copy) for copy in copies[1:]):
        raise family.unsupported("a separate embedding for each side")
    if not 0 <= rows.min() <= rows.max() < len(embedding):
        raise ModelError(
            f"{checkpoint.name}: the vocabulary has ids up to {rows.max()}, "
            f"but the weights have {len(embedding)} rows"
        )
    if output is not None and np.array_equal(output, embedding):
        output = None
    spec = family.spec(has_own_output=output is not None)

    weights = {"embedding/tokens/embeddings": embedding[rows]}
    if output is not None:
        weights["embedding/tokens/reverse_embeddings"] = output[rows].T
    if spec.biases:
        weights["embedding/bias"] = arrays.pop(_OUTPUT_BIAS, np.zeros(len(embedding))).ravel()[rows]
    for ours, theirs in family.names(spec):
        weights[ours] = take(theirs).T if ours.endswith("kernel") else take(theirs)
    if unused := [name for name in arrays if not re.fullmatch(family.UNUSED, name)]:
        raise ModelError(f"{checkpoint.name}: {CONFIG} has no place for the weight {min(unused)}")
    # These bound the network's size, so a wrong setting is caught before it takes any memory.
    for name, units in (
        ("encoder/layer_0/feed_forward/input/hidden/kernel", spec.feed_forward),
        ("encoder/layer_0/self_attention/input/query/kernel", spec.heads * spec.head_width),
    ):
        _require_shape(checkpoint, name, weights[name], (spec.width, units))
    return spec, weights


def _require_shape(
    checkpoint: Checkpoint, name: str, array: np.ndarray, shape: tuple[int, ...]
) -> None:
    if array.shape != shape:
        raise ModelError(
            f"{checkpoint.name}: {name} has the shape {array.shape}, but {CONFIG} implies {shape}"
        )


@contextmanager
def _as_one_line(checkpoint: Checkpoint) -> Iterator[None]:
    """For files that parse, but do not hold what their family's files do."""
    try:
        yield
    except KeyError as error:
        raise ModelError(f"{checkpoint.name}: its settings or vocabulary lack {error}") from error
    except (ConfigError, ValueError, TypeError, AttributeError, IndexError) as error:
        raise ModelError(f"{checkpoint.name} cannot be imported: {error}") from error

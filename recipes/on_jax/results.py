"""What a run leaves: plain arrays and JSON, which any Keras backend can read."""

import dataclasses
import json
from pathlib import Path
from typing import Any

import numpy as np

from nmt_model.config import ModelConfig, Settings
from nmt_model.layers.transformer import Transformer

History = list[dict[str, Any]]


def save(folder: Path, weights: list[Any], settings: Settings, history: History) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    precision = settings.train.stored_precision
    np.savez(folder / "weights.npz", *(array.astype(precision) for array in weights))
    description = {**dataclasses.asdict(settings), "history": history}
    (folder / "run.json").write_text(json.dumps(description))


def describe(folder: Path) -> dict[str, Any]:
    return json.loads((folder / "run.json").read_bytes())


def load_network(folder: Path, vocabulary_size: int, dtype: str) -> Transformer:
    network = Transformer(ModelConfig(**describe(folder)["model"]), vocabulary_size, dtype=dtype)
    with np.load(folder / "weights.npz") as stored:
        network.set_weights([array.astype(np.float32) for array in stored.values()])
    return network

"""All that a run needs to go on exactly where it stopped, in one file."""

import dataclasses
import json
from dataclasses import dataclass, field
from pathlib import Path

import keras
import numpy as np

from nmt_model.storage.folders import replacing


@dataclass
class Progress:
    step: int = 0
    tokens: int = 0
    seconds: float = 0.0
    position: tuple[int, int] = (0, 0)
    recent_loss: float = 0.0
    marks_passed: int = 0
    evaluations: list[dict[str, float]] = field(default_factory=list)


def save_checkpoint(
    path: Path, progress: Progress, variables: list[keras.Variable], average: list[np.ndarray]
) -> None:
    arrays = [variable.numpy() for variable in variables] + average
    with replacing(path) as partial, partial.open("wb") as file:
        np.savez(file, *arrays, progress=json.dumps(dataclasses.asdict(progress)))


def load_checkpoint(
    path: Path, variables: list[keras.Variable], average: list[np.ndarray]
) -> Progress:
    """Fill `variables` and `average` in place."""
    with np.load(path, allow_pickle=False) as stored:
        for index, variable in enumerate(variables):
            variable.assign(stored[f"arr_{index}"])
        for index, array in enumerate(average, len(variables)):
            array[...] = stored[f"arr_{index}"]
        return Progress(**json.loads(str(stored["progress"])))

"""All that a run needs to go on exactly where it stopped, in one file of named arrays."""

import dataclasses
import json
import zlib
from dataclasses import dataclass, field
from pathlib import Path
from zipfile import BadZipFile

import keras
import numpy as np

from nmt_model.errors import TrainingError
from nmt_model.storage import format_1
from nmt_model.storage.folders import replacing
from nmt_model.training.backends.interface import Stepper


@dataclass
class Progress:
    step: int = 0
    tokens: int = 0
    seconds: float = 0.0
    position: tuple[int, int] = (0, 0)
    recent_loss: float = 0.0
    marks_passed: int = 0
    evaluations: list[dict[str, float]] = field(default_factory=list)


def _variables(stepper: Stepper) -> dict[str, keras.Variable]:
    """Such as `weights/NAME`, `momentum/NAME` and `optimizer/iteration`."""
    weights = stepper.network.named_variables()
    # Keras names a moment after its weight's whole path, which depends on the process.
    owners = {variable.path.replace("/", "_"): name for name, variable in weights.items()}
    named = {f"weights/{name}": variable for name, variable in weights.items()}
    for variable in stepper.optimizer.variables:
        owner, _, kind = variable.name.rpartition("_")
        is_moment = owner in owners
        named[f"{kind}/{owners[owner]}" if is_moment else f"optimizer/{variable.name}"] = variable
    return named


def _average_names(stepper: Stepper) -> list[str]:
    return [f"average/{name}" for name in stepper.network.named_variables()]


def save_checkpoint(path: Path, progress: Progress, stepper: Stepper) -> None:
    arrays = {name: variable.numpy() for name, variable in _variables(stepper).items()}
    arrays |= zip(_average_names(stepper), map(np.asarray, stepper.average), strict=True)
    with replacing(path) as partial, partial.open("wb") as file:
        np.savez(file, **arrays, progress=json.dumps(dataclasses.asdict(progress)))


def load_checkpoint(path: Path, stepper: Stepper) -> Progress:
    variables = _variables(stepper)
    try:
        with np.load(path, allow_pickle=False) as stored:
            keys = _format_1_keys(stepper) if "arr_0" in stored else {}
            for name, variable in variables.items():
                variable.assign(stored[keys.get(name, name)])
            stepper.average = [stored[keys.get(name, name)] for name in _average_names(stepper)]
            return Progress(**json.loads(str(stored["progress"])))
    except (BadZipFile, EOFError, KeyError, ValueError, zlib.error) as error:
        raise TrainingError(f"{path} is damaged; delete it to start the run again") from error


def _format_1_keys(stepper: Stepper) -> dict[str, str]:
    """Format 1 numbered its arrays: the weights, the optimizer's variables, then the average."""
    weights, known = format_1.weight_names(stepper.network.config), _variables(stepper)
    moments = [f"{kind}/{name}" for name in weights for kind in ("momentum", "velocity")]
    order = [
        *(f"weights/{name}" for name in weights),
        *(
            name
            for name in ["optimizer/iteration", "optimizer/learning_rate", *moments]
            if name in known
        ),
        *(f"average/{name}" for name in weights),
    ]
    return {name: f"arr_{index}" for index, name in enumerate(order)}

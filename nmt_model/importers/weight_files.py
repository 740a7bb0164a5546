"""A checkpoint's arrays from any of its three formats, named and laid out as in PyTorch."""

import re
from collections.abc import Callable
from pathlib import Path

import numpy as np

from nmt_model.errors import ModelError
from nmt_model.importers.checkpoint import Checkpoint

Arrays = dict[str, np.ndarray]

# What comes before the last of these differs between formats and releases, and says nothing.
_FROM_ROOT = re.compile(r"(?:.*\.)?((?:encoder|decoder|shared|lm_head)\..*|final_logits_bias)")
_KERAS_NAMES = {"kernel": "weight", "embeddings": "weight", "gamma": "weight", "beta": "bias"}
_INDEX = ".index.json"


def _read_safetensors(path: Path) -> Arrays:
    import ml_dtypes  # noqa: F401  (teaches NumPy bfloat16)
    from safetensors.numpy import load_file

    return load_file(path)


def _read_keras(path: Path) -> Arrays:
    import h5py

    arrays = {}

    def read(place: str, item: object) -> None:
        if not isinstance(item, h5py.Dataset):
            return
        if item.external or item.is_virtual:
            raise ValueError(f"{place} refers to another file")
        *layers, last = place.replace("_._", ".").removesuffix(":0").split("/")
        name = ".".join([*layers, _KERAS_NAMES.get(last, last)])
        arrays[name] = item[()].T if last == "kernel" else item[()]

    with h5py.File(path) as file:
        file.visititems(read)
    return arrays


def _read_pytorch(path: Path) -> Arrays:
    import pickle

    import torch

    try:
        tensors = torch.load(path, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError as error:  # its text advises turning the protection off
        raise ValueError("it holds something other than tensors") from error
    return {name: tensor.detach().float().numpy() for name, tensor in tensors.items()}


# In order of preference.
_READERS: dict[str, Callable[[Path], Arrays]] = {
    "model.safetensors": _read_safetensors,
    "tf_model.h5": _read_keras,
    "pytorch_model.bin": _read_pytorch,
}


def _require_pytorch(checkpoint: Checkpoint, file: str) -> None:
    from importlib.util import find_spec

    if not find_spec("torch"):
        raise ModelError(
            f"{checkpoint.name} has its weights only as {file}, which takes PyTorch to read: "
            "pip install 'nmt-model[torch]'"
        )


def weight_files(checkpoint: Checkpoint) -> tuple[list[str], Callable[[Path], Arrays]]:
    """The files of the best format that is there, and their reader."""
    present = [
        name + end for name in _READERS for end in ("", _INDEX) if checkpoint.has(name + end)
    ]
    if not present:
        raise checkpoint.lacks(f"weights ({', '.join(_READERS)})")
    chosen = min(present, key=checkpoint.is_pointer)
    reader, files = _READERS[chosen.removesuffix(_INDEX)], [chosen]
    if reader is _read_pytorch and not checkpoint.is_pointer(chosen):
        _require_pytorch(checkpoint, chosen)
    if chosen.endswith(_INDEX):
        with checkpoint.reading(chosen):
            shards = checkpoint.json(chosen)["weight_map"].values()
            files = sorted({Path(shard).name for shard in shards})
    return files, reader


def read_arrays(checkpoint: Checkpoint) -> Arrays:
    """In float32, by names such as `encoder.layers.0.fc1.weight`."""
    files, reader = weight_files(checkpoint)
    arrays = {}
    for file in files:
        with checkpoint.reading(file) as path:
            for name, array in reader(path).items():
                if array.dtype.kind in "iub":
                    raise ModelError(f"{checkpoint.name} is quantized; import its original instead")
                rooted = _FROM_ROOT.fullmatch(name)
                arrays[rooted[1] if rooted else name] = exact = array.astype(np.float32, copy=False)
                if not np.isfinite(exact).all():
                    raise ValueError(f"{name} holds values that are not finite")
    return arrays

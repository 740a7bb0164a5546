"""What can be known about a model folder without importing TensorFlow."""

import hashlib
import zlib
from pathlib import Path
from typing import Any

from nmt_model.config import ModelConfig
from nmt_model.errors import ConfigError, ModelError
from nmt_model.storage.folders import read_manifest

FORMAT_VERSION = 2
BUILT_IN = Path(__file__).parents[1] / "pretrained" / "en-es"

MANIFEST = "model.json"
WEIGHTS = "model.weights.h5"
SHORTLIST = "shortlist.npz"

# Of a model's own files. A training run keeps its logs and held-out text beside them.
_SUFFIXES = (".json", ".h5", ".npz", ".txt", ".spm")


def describe(folder: Path) -> dict[str, Any]:
    manifest = read_manifest(folder / MANIFEST, FORMAT_VERSION, "a model")
    try:
        ModelConfig(**manifest["model"]), manifest["source"].lower(), manifest["target"].lower()
    except (KeyError, TypeError, AttributeError, ConfigError) as error:
        raise ModelError(f"{folder / MANIFEST} is damaged: {error!r}") from error
    return manifest


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def quick_checksum(path: Path) -> int:
    """Quick enough to take at every start."""
    total = 0
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            total = zlib.crc32(block, total)
    return total


def verify(folder: Path, manifest: dict[str, Any]) -> None:
    """A file has two checksums while it is being replaced. Format 1 stored none."""
    for name, accepted in manifest.get("checksums", {}).items():
        if not (folder / name).is_file():
            raise ModelError(f"{folder} holds a damaged model: {name} is missing")
        if checksum(folder / name) not in accepted:
            raise ModelError(f"{folder} holds a damaged model: {name} does not match its checksum")


def content_hash(folder: Path) -> str:
    """Of the files themselves, so that damage or an edit is never hidden by a cached bundle."""
    describe(folder)
    files = sorted(path for path in folder.iterdir() if path.suffix in _SUFFIXES)
    return hashlib.sha256(str([quick_checksum(path) for path in files]).encode()).hexdigest()

"""What can be known about a model folder without importing TensorFlow."""

import hashlib
import json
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

_FORMAT_1_FILES = (MANIFEST, WEIGHTS, SHORTLIST, "tokenizer.json", "word-forms.txt")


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


def verify(folder: Path, manifest: dict[str, Any]) -> None:
    """A file has two checksums while it is being replaced. Format 1 stored none."""
    for name, accepted in manifest.get("checksums", {}).items():
        if not (folder / name).is_file():
            raise ModelError(f"{folder} holds a damaged model: {name} is missing")
        if checksum(folder / name) not in accepted:
            raise ModelError(f"{folder} holds a damaged model: {name} does not match its checksum")


def content_hash(folder: Path) -> str:
    """Quick for a model with checksums, since they stand for its files."""
    manifest = describe(folder)
    if "checksums" in manifest and all(len(both) == 1 for both in manifest["checksums"].values()):
        return hashlib.sha256(json.dumps(manifest, sort_keys=True).encode()).hexdigest()
    digest = hashlib.sha256()
    for name in _FORMAT_1_FILES:
        if (folder / name).exists():
            digest.update((folder / name).read_bytes())
    return digest.hexdigest()

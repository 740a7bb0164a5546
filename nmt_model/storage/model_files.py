"""What can be known about a model folder without importing TensorFlow."""

import hashlib
from pathlib import Path
from typing import Any

from nmt_model.config import ModelConfig
from nmt_model.errors import ConfigError, ModelError
from nmt_model.storage.folders import read_manifest

FORMAT_VERSION = 1
BUILT_IN = Path(__file__).parents[1] / "pretrained" / "en-es"

MANIFEST = "model.json"
WEIGHTS = "model.weights.h5"
SHORTLIST = "shortlist.npz"
VOCABULARY = "tokenizer.json"
WORD_FORMS = "word-forms.txt"


def describe(folder: Path) -> dict[str, Any]:
    manifest = read_manifest(folder / MANIFEST, FORMAT_VERSION, "a model")
    try:
        ModelConfig(**manifest["model"]), manifest["source"].lower(), manifest["target"].lower()
    except (KeyError, TypeError, AttributeError, ConfigError) as error:
        raise ModelError(f"{folder / MANIFEST} is damaged: {error!r}") from error
    return manifest


def content_hash(folder: Path) -> str:
    describe(folder)
    digest = hashlib.sha256()
    for name in (MANIFEST, WEIGHTS, SHORTLIST, VOCABULARY, WORD_FORMS):
        if (folder / name).exists():
            digest.update((folder / name).read_bytes())
    return digest.hexdigest()

"""Writing a bundle, and publishing it as the next version of a base folder."""

import dataclasses
import hashlib
import os
from importlib.metadata import version
from pathlib import Path

import numpy as np
import tensorflow as tf
from filelock import FileLock

from nmt_export import bundle_files
from nmt_export.server_settings import batching_text
from nmt_export.signatures import trace_signatures
from nmt_export.verification import verify
from nmt_export.warmup import write_warmup
from nmt_model.errors import ModelError
from nmt_model.importers.locate import locate
from nmt_model.model import Model
from nmt_model.runtime.file_errors import as_os_errors
from nmt_model.storage import model_files
from nmt_model.storage.folders import scratch_folder, write_manifest
from nmt_model.translation.engine import Engine
from nmt_model.translation.options import EngineOptions


def export(
    model: Model | str | Path | None, base: str | Path, options: EngineOptions | None = None
) -> Path:
    """Write `base/<next version>` and return that path. None is the built-in model.

    The folder gets its number only when it is complete, so a server may be watching `base`.
    """
    base, options = Path(base), options or EngineOptions()
    if (base / "saved_model.pb").exists() or (base / model_files.MANIFEST).exists():
        raise ModelError(f"{base} is itself a model or bundle; name a folder to hold versions")
    if not isinstance(model, Model):
        model = Model.load(locate(model))
    with scratch_folder(base) as scratch:
        with as_os_errors():
            _write(model, scratch, options)
        verify(scratch, options)
        _flush(scratch)
        with FileLock(base / ".lock"):
            number = max(bundle_files.versions(base), default=0) + 1
            return scratch.rename(base / str(number))


def _write(model: Model, folder: Path, options: EngineOptions) -> None:
    weights = model.network.named_weights()
    if not all(np.isfinite(array).all() for array in weights.values()):
        raise ModelError("the model's weights are not finite")
    engine = Engine(model, options)
    save_options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
    tf.saved_model.save(engine, str(folder), trace_signatures(engine), save_options)

    (folder / bundle_files.MANIFEST).parent.mkdir()
    write_warmup(folder / bundle_files.WARMUP, options.beam)
    (folder / bundle_files.BATCHING).write_text(batching_text())
    digest = hashlib.sha256(model.languages.vocabulary.digest.encode())
    for array in weights.values():
        digest.update(array.tobytes())
    manifest = {
        "source": model.languages.source,
        "target": model.languages.target,
        "model_hash": digest.hexdigest(),
        "options": {**dataclasses.asdict(options), "glossary": len(options.glossary)},
        "built_with": {
            name: version(name) for name in ("nmt-model", "tensorflow", "tensorflow-text", "keras")
        },
    }
    write_manifest(folder / bundle_files.MANIFEST, bundle_files.FORMAT_VERSION, manifest)


def _flush(folder: Path) -> None:
    """So that a power cut after the rename cannot leave empty files under a version's number."""
    for path in folder.rglob("*"):
        if path.is_file():
            with path.open("rb+") as file:
                os.fsync(file.fileno())

"""Writing a bundle, and publishing it as the next version of a base folder."""

import dataclasses
import gc
import hashlib
import os
from collections.abc import Collection
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from filelock import FileLock

from nmt_export import bundle_files
from nmt_export.compaction import compact
from nmt_export.server_settings import SAVED_MODEL_CONFIG
from nmt_export.signatures import trace_signatures
from nmt_export.verification import verify
from nmt_export.warmup import write_warmup
from nmt_model.errors import ConfigError, ModelError
from nmt_model.model import Model
from nmt_model.runtime.file_errors import as_os_errors
from nmt_model.runtime.private import without_grappler
from nmt_model.storage import model_files
from nmt_model.storage.folders import scratch_folder, write_manifest
from nmt_model.translation.engine import Engine
from nmt_model.translation.options import EngineOptions, require_instructions


def export(
    model: Model | str | Path | None,
    base: str | Path,
    options: EngineOptions | None = None,
    signatures: Collection[str] | None = None,
    drop_glossary: bool = False,
) -> Path:
    """Write `base/<next version>` and return that path. None is the built-in model.

    The folder gets its number only when it is complete, so a server may be watching `base`.
    A bundle with only some `signatures` is for the cache, whose own call is its first trial.
    """
    base, options = Path(base), options or EngineOptions()
    if (base / "saved_model.pb").exists() or (base / model_files.MANIFEST).exists():
        raise ModelError(f"{base} is itself a model or bundle; name a folder to hold versions")
    require_instructions(options.precision)
    if not options.glossary and not drop_glossary:
        _require_no_glossary(base)
    if not isinstance(model, Model):
        model = Model.load(model)
    with scratch_folder(base) as scratch:
        with as_os_errors():
            _write(model, scratch, options, signatures)
        if signatures is None:
            del model  # the checks load a copy of their own
            gc.collect()  # layers and graphs hold each other
            verify(scratch, options)
        _flush(scratch)
        with FileLock(base / ".lock"):
            number = max(bundle_files.versions(base), default=0) + 1
            return scratch.rename(base / str(number))


def _require_no_glossary(base: Path) -> None:
    """A server moves on to a new version by itself, so its clients would lose their terms."""
    latest = bundle_files.find_bundle(base)
    if latest is None or not (latest / bundle_files.MANIFEST).exists():
        return
    if terms := bundle_files.describe(latest)["options"].get("glossary"):
        raise ConfigError(
            f"{latest} has a glossary of {terms} terms; pass --glossary FILE to keep it, "
            "or --no-glossary"
        )


def _write(
    model: Model, folder: Path, options: EngineOptions, signatures: Collection[str] | None
) -> None:
    manifest = {**_describe(model, options), "signatures": signatures and list(signatures)}
    engine = Engine(model, options)
    save_options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
    with without_grappler():
        traced = trace_signatures(engine, manifest, signatures)
        tf.saved_model.save(engine, str(folder), traced, save_options)
    compact(folder)

    (folder / bundle_files.MANIFEST).parent.mkdir()
    if signatures is None:
        write_warmup(folder / bundle_files.WARMUP, options.beam)
        (folder / bundle_files.SERVER_CONFIG).write_bytes(SAVED_MODEL_CONFIG)
    manifest["checksums"] = bundle_files.checksums(folder)
    write_manifest(folder / bundle_files.MANIFEST, bundle_files.FORMAT_VERSION, manifest)


def _describe(model: Model, options: EngineOptions) -> dict[str, Any]:
    languages = model.languages
    digest = hashlib.sha256(languages.vocabulary.digest.encode())
    for variable in model.network.weights:
        array = np.asarray(variable.numpy(), np.float32)
        if not np.isfinite(array).all():
            raise ModelError("the model's weights are not finite")
        digest.update(array.tobytes())
    libraries = ["nmt-model", "tensorflow", "keras", *["tensorflow-text"] * (not options.portable)]
    return {
        "source": languages.source,
        "target": languages.target,
        "lowercase": languages.vocabulary.lowercase,
        "model_hash": digest.hexdigest(),
        "origin": model.origin,
        "options": {
            **dataclasses.asdict(options),
            "glossary": len(options.glossary),
            "formality": options.formality or languages.prefixes.default_tag,
        },
        "built_with": {name: version(name) for name in libraries},
    }


def _flush(folder: Path) -> None:
    """So that a power cut after the rename cannot leave empty files under a version's number."""
    for path in folder.rglob("*"):
        if path.is_file():
            with path.open("rb+") as file:
                os.fsync(file.fileno())

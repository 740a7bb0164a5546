"""Exporting a model once into the user's cache, with only the signatures that get called."""

import dataclasses
import hashlib
import json
import shutil
import sys
from collections.abc import Collection
from importlib.metadata import version
from pathlib import Path

from filelock import FileLock

import nmt_model
from nmt_export import bundle_files
from nmt_model.errors import ModelError
from nmt_model.importers.locate import locate
from nmt_model.storage import model_files
from nmt_model.storage.folders import cache_folder
from nmt_model.translation.options import EngineOptions


def bundle_for(
    model: str | Path | None,
    options: EngineOptions | None = None,
    signatures: Collection[str] | None = None,
) -> Path:
    """The bundle to call for a bundle, a base of versions, a model, or None: the built-in one.

    A model's bundle holds at least the `signatures` named, and by default all.
    """
    path, options = locate(model), options or EngineOptions()
    if bundle := bundle_files.find_bundle(path):
        return bundle
    base = cache_folder() / _key(path, options)
    bundle, held = _entry(base)
    if bundle and bundle_files.covers(held, signatures):
        return bundle
    base.mkdir(parents=True, exist_ok=True)
    with FileLock(base / ".exporting"):
        bundle, held = _entry(base)  # another process may have just made it
        if bundle and bundle_files.covers(held, signatures):
            return bundle
        part = f" with {', '.join(sorted(signatures))}" if bundle and signatures else ""
        print(f"Exporting the model{part} to {base}; this happens once.", file=sys.stderr)
        from nmt_export.export import export

        wanted = None if signatures is None else sorted({*signatures, *(held or ())})
        outgrown = [folder for folder in bundle_files.versions(base).values() if folder != bundle]
        bundle = export(path, base, options, wanted, drop_glossary=True)
        for folder in outgrown:  # the one just outgrown stays: another process may be loading it
            shutil.rmtree(folder, ignore_errors=True)
        return bundle


def _entry(base: Path) -> tuple[Path | None, Collection[str] | None]:
    """The bundle in `base` and its signatures. A damaged one counts as none."""
    try:
        if bundle := bundle_files.find_bundle(base):
            manifest = bundle_files.describe(bundle)
            bundle_files.verify(bundle, manifest)
            return bundle, manifest["signatures"]
    except (ModelError, KeyError, OSError):
        pass
    return None, ()


def _key(model: Path, options: EngineOptions) -> str:
    """Covers the model and the code that writes the graph, so neither can go stale."""
    facts = model_files.content_hash(model), version("tensorflow"), dataclasses.asdict(options)
    digest = hashlib.sha256(json.dumps(facts).encode())
    for package in (Path(nmt_model.__file__).parent, Path(__file__).parent):
        for path in sorted([*package.rglob("*.py"), *package.glob("text/*.*")]):
            digest.update(path.read_bytes())
    return digest.hexdigest()[:24]

"""Exporting a model once into the user's cache."""

import hashlib
import os
import sys
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

import platformdirs
from filelock import FileLock

import nmt_model
from nmt_export import bundle_files
from nmt_model.importers.locate import locate
from nmt_model.storage import model_files

if TYPE_CHECKING:
    from nmt_export.session import BundleSession


def cache_folder() -> Path:
    return Path(os.environ.get("NMT_CACHE") or platformdirs.user_cache_dir("nmt-model"))


def _key(model: Path) -> str:
    """Covers the model and the code that writes the graph, so neither can go stale."""
    digest = hashlib.sha256(f"{model_files.content_hash(model)} {version('tensorflow')}".encode())
    for package in (Path(nmt_model.__file__).parent, Path(__file__).parent):
        for path in sorted([*package.rglob("*.py"), *package.rglob("*.toml")]):
            digest.update(path.read_bytes())
    return digest.hexdigest()[:24]


def bundle_for(path: str | Path | None) -> Path:
    """The bundle to call for a bundle, a base of versions, a model, or None: the built-in one."""
    path = locate(path)
    if bundle := bundle_files.find_bundle(path):
        return bundle
    base = cache_folder() / _key(path)
    if bundle := bundle_files.find_bundle(base):
        return bundle
    base.mkdir(parents=True, exist_ok=True)
    with FileLock(base / ".exporting"):
        if bundle := bundle_files.find_bundle(base):  # another process has just made it
            return bundle
        print(f"Exporting the model to {base}; this happens once.", file=sys.stderr, flush=True)
        from nmt_export.export import export

        return export(path, base)


def open_local(model: str | Path | None = None, **_: object) -> "BundleSession":
    bundle = bundle_for(model)
    from nmt_export.session import BundleSession  # TensorFlow, which a client does not need

    return BundleSession(bundle)

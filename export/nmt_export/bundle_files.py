"""What can be known about a bundle without importing TensorFlow."""

from pathlib import Path
from typing import Any

from nmt_model.storage.folders import read_manifest

FORMAT_VERSION = 1
MANIFEST = Path("assets.extra/manifest.json")
WARMUP = Path("assets.extra/tf_serving_warmup_requests")
BATCHING = Path("batching_params.pbtxt")


def versions(base: Path) -> dict[int, Path]:
    """The entries of `base` that TensorFlow Serving would take for versions."""
    entries = base.iterdir() if base.is_dir() else ()
    return {int(e.name): e for e in entries if e.name.isascii() and e.name.isdigit()}


def find_bundle(path: Path) -> Path | None:
    """`path` if it is a bundle, or its highest version if it is a base."""
    if (path / "saved_model.pb").is_file():
        return path
    found = versions(path)
    return find_bundle(found[max(found)]) if found else None


def describe(bundle: Path) -> dict[str, Any]:
    return read_manifest(bundle / MANIFEST, FORMAT_VERSION, "a bundle's description")

"""What can be known about a bundle without importing TensorFlow."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

from nmt_model.errors import ConfigError, ModelError
from nmt_model.storage.folders import read_manifest
from nmt_model.storage.model_files import quick_checksum
from nmt_model.translation.contract import BeamConfig

FORMAT_VERSION = 2
MANIFEST = Path("assets.extra/manifest.json")
WARMUP = Path("assets.extra/tf_serving_warmup_requests")
SERVER_CONFIG = Path("assets.extra/saved_model_config.pb")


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
    manifest = read_manifest(bundle / MANIFEST, FORMAT_VERSION, "a bundle's description")
    try:
        options = manifest["options"]
        BeamConfig(**options["beam"]), options["precision"], options["portable"]
        manifest["source"].lower(), manifest["target"].lower()
    except (KeyError, TypeError, AttributeError, ConfigError) as error:
        raise ModelError(f"{bundle / MANIFEST} is damaged: {error!r}") from error
    return manifest


def covers(held: Collection[str] | None, wanted: Collection[str] | None) -> bool:
    """Of two sets of signatures, where None stands for all."""
    return held is None or (wanted is not None and set(wanted) <= set(held))


def checksums(bundle: Path) -> dict[str, int]:
    """Of the SavedModel's own files."""
    files = [bundle / "saved_model.pb", *sorted(bundle.glob("variables/*"))]
    return {path.relative_to(bundle).as_posix(): quick_checksum(path) for path in files}


def verify(bundle: Path, manifest: dict[str, Any]) -> None:
    """Format 1 stored no checksums."""
    stored = manifest.get("checksums", {})
    found = checksums(bundle) if stored else {}
    for name, total in stored.items():
        if found.get(name) != total:
            cause = "does not match its checksum" if name in found else "is missing"
            raise ModelError(f"{bundle} holds a damaged bundle: {name} {cause}")

"""Folders that appear whole or not at all, and the versioned JSON that describes them."""

import json
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import platformdirs

from nmt_model.errors import ModelError


def cache_folder() -> Path:
    return Path(os.environ.get("NMT_CACHE") or platformdirs.user_cache_dir("nmt-model"))


def require_unused(folder: Path) -> None:
    if folder.exists() and not (folder.is_dir() and not any(folder.iterdir())):
        raise ModelError(f"{folder} is already in use; choose another output folder")


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """A hidden folder in `parent`, removed afterwards unless it has been renamed."""
    # Not mkdtemp: its owner-only mode would lock out a server that runs as another user.
    folder = parent / f".partial-{secrets.token_hex(6)}"
    folder.mkdir(parents=True)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def new_folder(folder: Path) -> Iterator[Path]:
    """A scratch folder that becomes `folder` if the block succeeds."""
    require_unused(folder)
    with scratch_folder(folder.resolve().parent) as scratch:
        yield scratch
        scratch.replace(folder.resolve())


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A file to write, which takes the place of `path` if the block succeeds."""
    # Runs that share a path must not share this file. Some writers go by the name's ending.
    partial = path.with_name(f".partial-{secrets.token_hex(6)}-{path.name[-60:]}")
    try:
        yield partial
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        if path.exists():
            shutil.copymode(path, partial)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_manifest(path: Path, version: int, content: dict[str, Any]) -> None:
    text = json.dumps({"format_version": version, **content}, indent=2, ensure_ascii=False)
    with replacing(path) as partial:
        partial.write_text(text + "\n", encoding="utf-8")


def read_manifest(path: Path, version: int, what: str) -> dict[str, Any]:
    if not path.is_file():
        cause = f"it has no {path.name}" if path.parent.is_dir() else "there is no such folder"
        raise ModelError(f"{path.parent} is not {what}: {cause}")
    try:
        content = json.loads(path.read_text(encoding="utf-8"))
        found = content.pop("format_version")
        is_newer = found > version
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise ModelError(f"{path} does not describe {what}: {error!r}") from error
    if is_newer:
        raise ModelError(
            f"{path} has format version {found}, but this release reads up to {version}; "
            "upgrade nmt-model"
        )
    return content

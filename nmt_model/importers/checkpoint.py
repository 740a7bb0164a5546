"""The files of a checkpoint in the Hugging Face layout, read as data and never as code."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from nmt_model.errors import ModelError

CONFIG = "config.json"
_LFS_POINTER = b"version https://git-lfs"
_SNAPSHOT = re.compile(r"/models--([^/]+)/snapshots/([0-9a-f]{40})$")  # in the hub's cache


class Checkpoint:
    """A folder; see `hub` for the other kinds."""

    def __init__(self, folder: Path, name: str | None = None, revision: str | None = None) -> None:
        self.folder, self.name, self.revision = folder, name or str(folder), revision

    def has(self, file: str) -> bool:
        return (self.folder / file).is_file()

    def is_pointer(self, file: str) -> bool:
        """Whether the file is only what a clone without Git LFS leaves in its place."""
        if not (self.folder / file).is_file():
            return False
        with (self.folder / file).open("rb") as opened:
            return opened.read(len(_LFS_POINTER)) == _LFS_POINTER

    def path(self, file: str) -> Path:
        if not self.has(file):
            raise self.lacks(file)
        path = self._fetch(file)
        if self.is_pointer(file):
            raise ModelError(
                f"{self.name}: {file} is a Git LFS pointer, not the file itself; "
                "run `git lfs pull` in that folder"
            )
        return path

    def _fetch(self, file: str) -> Path:
        return self.folder / file

    def lacks(self, file: str) -> ModelError:
        return ModelError(f"{self.name} has no {file}")

    @contextmanager
    def reading(self, file: str) -> Iterator[Path]:
        """The file's path. Whatever a parser raises about it becomes one line."""
        path = self.path(file)
        try:
            yield path
        except (ModelError, MemoryError, PermissionError):
            raise
        except Exception as error:  # HDF5, pickle, protobuf and safetensors each have their own
            cause = str(error).strip().partition("\n")[0][:200] or type(error).__name__
            raise ModelError(f"{self.name}: {file} is cut short or damaged: {cause}") from error

    def json(self, file: str) -> dict[str, Any]:
        with self.reading(file) as path:
            content = json.loads(path.read_bytes())
            if not isinstance(content, dict):
                raise ValueError("it holds no JSON object")
            return content

    @cached_property
    def config(self) -> dict[str, Any]:
        return self.json(CONFIG)

    @cached_property
    def card(self) -> dict[str, Any]:
        """The metadata at the top of the model card."""
        from huggingface_hub import metadata_load
        from yaml import YAMLError

        if not self.has("README.md"):
            return {}
        path = self.path("README.md")
        try:
            return metadata_load(path) or {}
        except (ValueError, YAMLError):  # a card is prose, and the model works without it
            return {}

    def origin(self) -> dict[str, Any]:
        """A folder goes by its own name: its path would tell of this machine in every bundle."""
        folder = self.folder.resolve()
        name, revision = self.name if self.revision else folder.name, self.revision
        if not revision and (snapshot := _SNAPSHOT.search(folder.as_posix())):
            name, revision = snapshot[1].replace("--", "/"), snapshot[2]
        stated = self.card.get("license_name") or self.card.get("license") or []
        licenses = map(str, stated if isinstance(stated, list) else [stated])
        return {"name": name, "revision": revision, "license": ", ".join(licenses) or None}

"""The output folder of a run: who may write to it, and whether it can be resumed."""

import dataclasses
import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from nmt_model.config import Settings, differences
from nmt_model.errors import ModelError, TrainingError
from nmt_model.storage.folders import read_manifest, require_unused, write_manifest

FORMAT_VERSION = 2  # of the checkpoint too
_PARTIAL = ".partial-*"


def _with_defaults(description: dict[str, Any]) -> dict[str, Any]:
    """As JSON holds it, and with the settings that an earlier release did not know."""
    defaults = dataclasses.asdict(Settings())
    sections = {name: values | description.get(name, {}) for name, values in defaults.items()}
    return json.loads(json.dumps(description | sections))


class RunFolder:
    """The model lies at the top. What only an unfinished run needs lies in `training/`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._work = path / "training"
        self._manifest = self._work / "run.json"
        self.data = self._work / "data"
        self.translations = self._work / "translations"
        self.checkpoint = self._work / "checkpoint.npz"

    def require_usable(self) -> None:
        left_by_a_start = {self._work, self._work / "lock", *self._work.glob(_PARTIAL)}
        left_by_a_start |= {self.translations, *self.translations.rglob("*")}
        if not self._manifest.exists() and not (
            self._work.is_dir() and set(self.path.rglob("*")) <= left_by_a_start
        ):
            require_unused(self.path)

    @contextmanager
    def claim(self, description: dict[str, Any]) -> Iterator[None]:
        """Start a run, or go on with one that has the same description."""
        self.require_usable()
        self._work.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self._work / "lock").acquire(blocking=False)
        except Timeout:
            raise ModelError(f"{self.path} is in use by another training run") from None
        with lock:
            if self._manifest.exists():
                stored = read_manifest(self._manifest, FORMAT_VERSION, "a training run")
                if changes := differences(_with_defaults(stored), _with_defaults(description)):
                    raise TrainingError(
                        f"cannot resume {self.path}: {'; '.join(changes)}. "
                        "Repeat the first command, or choose another output folder"
                    )
            write_manifest(self._manifest, FORMAT_VERSION, description)
            for abandoned in self._work.glob(_PARTIAL):
                shutil.rmtree(abandoned) if abandoned.is_dir() else abandoned.unlink()
            yield

    def abandon(self) -> None:
        """Undo a start that got nowhere, so that a mended command may use the folder.

        A teacher's translations may have taken hours, so they stay.
        """
        if self.checkpoint.exists():
            return
        if self.translations.exists():
            self._manifest.unlink()
        else:
            shutil.rmtree(self._work)

    def finish(self) -> None:
        """Keep the held-out sets and the run's description beside the model; drop the rest."""
        for held_out in self.data.glob("*.tsv"):
            if held_out.stat().st_size:
                shutil.copy(held_out, self.path)
        self._manifest.replace(self.path / "run.json")
        shutil.rmtree(self._work)

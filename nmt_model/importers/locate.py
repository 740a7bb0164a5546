"""The model folder that a user's name for a model stands for."""

from pathlib import Path

from nmt_model.storage.model_files import BUILT_IN


def locate(name: str | Path | None, source: str | None = None, target: str | None = None) -> Path:
    """A bundle's path comes back as it is."""
    return BUILT_IN if name in (None, "built-in") else Path(str(name))

"""From what a user names, a bundle or a model with some choices, to a backend in this process."""

import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nmt_export import bundle_files
from nmt_export.cache import bundle_for
from nmt_model.errors import ConfigError
from nmt_model.importers.locate import locate, require_pair
from nmt_model.runtime.process import import_tensorflow_alone
from nmt_model.storage import model_files
from nmt_model.storage.folders import cache_folder
from nmt_model.translation.options import EngineOptions, require_instructions

if TYPE_CHECKING:
    from nmt_export.session import BundleSession


def open_local(
    model: str | Path | None = None,
    *,
    source: str | None = None,
    target: str | None = None,
    precision: str | None = None,
    glossary: Mapping[str, str] | str | Path | None = None,
    formality: str | None = None,
) -> "BundleSession | CachedModel":
    path = locate(model, source, target)
    choices: dict[str, Any] = {"precision": precision, "glossary": glossary, "formality": formality}
    choices = {name: value for name, value in choices.items() if value is not None}
    if bundle := bundle_files.find_bundle(path):
        manifest = bundle_files.describe(bundle)
        require_pair(bundle, (manifest["source"], manifest["target"]), source, target)
        _require_choices(bundle, manifest, choices)
        bundle_files.verify(bundle, manifest)
        return _session(bundle)
    if isinstance(glossary, str | Path):
        from nmt_model.data.readers import read_terms

        manifest = model_files.describe(path)
        choices["glossary"] = read_terms(glossary, manifest["source"], manifest["target"])
    elif glossary is not None:
        choices["glossary"] = dict(glossary)
    options = EngineOptions(**choices)
    require_instructions(options.precision)
    # A user's own folder may change or go before another signature is called.
    if path == model_files.BUILT_IN or path.is_relative_to(cache_folder()):
        return CachedModel(path, options)
    return _session(bundle_for(path, options))


def _require_choices(bundle: Path, manifest: dict[str, Any], choices: dict[str, Any]) -> None:
    for name, value in choices.items():
        if manifest["options"].get(name) != value:
            raise ConfigError(
                f"{bundle} is a bundle, whose {name} was fixed at export; "
                f"name the model instead, or export it with --{name}"
            )


def _session(bundle: Path) -> "BundleSession":
    import_tensorflow_alone()  # only here, since a client does not need it
    from nmt_export.session import BundleSession

    return BundleSession(bundle)


class CachedModel:
    """A model's bundle in the cache, which gains a signature when it is first called."""

    def __init__(self, model: Path, options: EngineOptions) -> None:
        self._model, self._options, self._growing = model, options, threading.Lock()
        self._session = _session(bundle_for(model, options, ["beam"]))
        self.manifest = self._session.manifest

    def call(self, signature: str, inputs: Mapping[str, Sequence[Any]]) -> dict[str, list[Any]]:
        if not self._holds(signature):
            with self._growing:
                if not self._holds(signature):
                    self._grow(signature)
        return self._session.call(signature, inputs)

    def _holds(self, signature: str) -> bool:
        return bundle_files.covers(self._session.manifest["signatures"], [signature])

    def _grow(self, signature: str) -> None:
        self._session.require_open()
        # Calls may still be running in the old session, so it is left to the collector.
        self._session = _session(bundle_for(self._model, self._options, [signature]))

    def close(self) -> None:
        self._session.close()

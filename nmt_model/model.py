"""A model as it is stored: a folder of configuration, vocabulary and Keras weights."""

import dataclasses
import functools
import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from nmt_model.config import ModelConfig
from nmt_model.errors import ModelError, NmtError
from nmt_model.importers.locate import locate
from nmt_model.layers.transformer import Transformer
from nmt_model.storage import model_files
from nmt_model.storage.folders import new_folder, replacing, write_manifest
from nmt_model.text.language_pair import LanguagePair


@dataclass(frozen=True)
class Model:
    network: Transformer
    languages: LanguagePair
    # [V, C] ids that each source piece is likely to translate to; see `learn_shortlist`.
    shortlist: np.ndarray | None = None
    # Of imported weights: their name, revision and licence.
    origin: dict[str, Any] = field(default_factory=dict)

    def generate(self, texts: Iterable[str], search: str = "beam") -> list[str]:
        """Translate with the network's present weights, by `beam` or `greedy` search."""
        return self._generator(texts, search)

    @functools.cached_property
    def _generator(self) -> Callable[[Iterable[str], str], list[str]]:
        from nmt_model.translation.generation import Generator  # the JAX backend has no TensorFlow

        return Generator(self)

    def save(self, folder: str | Path, precision: str = "float32") -> None:
        """Write a new folder. float16 halves its size."""
        with new_folder(Path(folder)) as scratch:
            self.write(scratch, precision)

    def write(self, folder: Path, precision: str) -> None:
        """Replace the model in `folder`, of the same shape, so that it is whole at every moment."""
        names = [*self.languages.files(), *[model_files.SHORTLIST] * (self.shortlist is not None)]
        weights = folder / model_files.WEIGHTS
        is_replacing = (folder / model_files.MANIFEST).exists()
        if not is_replacing:
            self.languages.save(folder)
            if self.shortlist is not None:
                np.savez_compressed(folder / model_files.SHORTLIST, ids=self.shortlist)
        present = [folder / name for name in names if (folder / name).exists()]
        checksums = {path.name: [model_files.checksum(path)] for path in present}
        with replacing(weights) as partial:
            self._write_weights(partial, precision)
            latest = model_files.checksum(partial)
            if is_replacing:
                both = [model_files.checksum(weights), latest]
                self._write_manifest(folder, {**checksums, weights.name: both})
        self._write_manifest(folder, {**checksums, weights.name: [latest]})

    def _write_weights(self, path: Path, precision: str) -> None:
        stored = self.network
        if stored.variable_dtype != precision or stored.compiled:
            stored = Transformer(stored.config, stored.vocabulary_size, dtype=precision)
            stored.set_named_weights(self.network.named_weights())
        # HDF5 fails messily on a full disk, so find out first that there is room.
        size = stored.count_params() * np.dtype(precision).itemsize + 16384 * len(stored.weights)
        path.write_bytes(bytes(size))
        stored.save_weights(path)

    def _write_manifest(self, folder: Path, checksums: dict[str, list[str]]) -> None:
        manifest = {
            "source": self.languages.source,
            "target": self.languages.target,
            "model": dataclasses.asdict(self.network.config),
            "origin": self.origin,
            "checksums": checksums,
        }
        write_manifest(folder / model_files.MANIFEST, model_files.FORMAT_VERSION, manifest)

    @classmethod
    def load(
        cls, name: str | Path | None = None, source: str | None = None, target: str | None = None
    ) -> "Model":
        """A folder, "built-in", or a checkpoint to import. Languages alone choose a model.

        Only JSON, text and arrays are read, so a model from a stranger cannot run code.
        """
        folder = locate(name, source, target)
        manifest = model_files.describe(folder)
        model_files.verify(folder, manifest)
        try:
            languages = LanguagePair.load(folder, manifest["source"], manifest["target"])
            config = ModelConfig(**manifest["model"])
            network = Transformer(config, len(languages.vocabulary), dtype="float32")
            network.load_weights(folder / model_files.WEIGHTS)
            path = folder / model_files.SHORTLIST
            shortlist = _read_shortlist(path, network.vocabulary_size) if path.exists() else None
        except (OSError, ValueError, KeyError, TypeError, NmtError) as error:
            cause = str(error).partition("\n")[0]
            raise ModelError(f"{folder} holds a damaged model: {cause}") from error
        return cls(network, languages, shortlist, manifest.get("origin", {}))


def _read_shortlist(path: Path, size: int) -> np.ndarray:
    try:
        ids = np.load(path, allow_pickle=False)["ids"].astype(np.int32)
    except (EOFError, ValueError, KeyError, BadZipFile, zlib.error) as error:
        raise ModelError(f"{path.name} cannot be read ({error})") from error
    if ids.ndim != 2 or len(ids) != size or not 0 <= ids.min() <= ids.max() < size:
        raise ModelError(f"{path.name} does not belong to its vocabulary")
    return ids

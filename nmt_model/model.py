"""A model as it is stored: a folder of configuration, vocabulary and Keras weights."""

import dataclasses
from dataclasses import dataclass
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from nmt_model.config import ModelConfig
from nmt_model.errors import ModelError, NmtError
from nmt_model.layers.transformer import Transformer
from nmt_model.storage.folders import model_files, new_folder, replacing, write_manifest
from nmt_model.text.language_pair import LanguagePair


@dataclass(frozen=True)
class Model:
    network: Transformer
    languages: LanguagePair
    # [V, C] ids that each source piece is likely to translate to; see `learn_shortlist`.
    shortlist: np.ndarray | None = None

    def save(self, folder: str | Path, precision: str = "float32") -> None:
        """Write a new folder. float16 halves its size."""
        with new_folder(Path(folder)) as scratch:
            self.write(scratch, precision)

    def write(self, folder: Path, precision: str) -> None:
        """Replace the model in `folder`, of the same shape, so that it is whole at every moment."""
        stored = Transformer(self.network.config, self.network.vocabulary_size, dtype=precision)
        stored.set_weights(self.network.get_weights())
        with replacing(folder / model_files.WEIGHTS) as partial:
            # HDF5 fails messily on a full disk, so find out first that there is room.
            partial.write_bytes(bytes(sum(array.nbytes + 8192 for array in stored.get_weights())))
            stored.save_weights(partial)
        if (folder / model_files.MANIFEST).exists():
            return
        self.languages.save(folder)
        if self.shortlist is not None:
            np.savez_compressed(folder / model_files.SHORTLIST, ids=self.shortlist)
        manifest = {
            "source": self.languages.source,
            "target": self.languages.target,
            "model": dataclasses.asdict(self.network.config),
        }
        write_manifest(folder / model_files.MANIFEST, model_files.FORMAT_VERSION, manifest)

    @classmethod
    def load(cls, folder: str | Path = model_files.BUILT_IN) -> "Model":
        """Only JSON, text and arrays are read, so a model from a stranger cannot run code."""
        folder = Path(folder)
        manifest = model_files.describe(folder)
        try:
            languages = LanguagePair.load(folder, manifest["source"], manifest["target"])
            config = ModelConfig(**manifest["model"])
            network = Transformer(config, len(languages.vocabulary), dtype="float32")
            network.load_weights(folder / model_files.WEIGHTS)
            path = folder / model_files.SHORTLIST
            shortlist = np.load(path, allow_pickle=False)["ids"] if path.exists() else None
        except (OSError, ValueError, KeyError, TypeError, NmtError, BadZipFile) as error:
            cause = str(error).partition("\n")[0]
            raise ModelError(f"{folder} holds a damaged model: {cause}") from error
        return cls(network, languages, shortlist)

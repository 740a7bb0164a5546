"""The model folder that a user's name for a model, or a pair of languages, stands for."""

import gc
import hashlib
import shutil
import sys
from pathlib import Path

from nmt_model.errors import ConfigError, ModelError
from nmt_model.importers import hub
from nmt_model.importers.checkpoint import CONFIG, Checkpoint
from nmt_model.language_codes import canonical, closeness, primary_code
from nmt_model.storage import model_files
from nmt_model.storage.folders import cache_folder, replacing

# Part of the cache's key. Raise it when a checkpoint would be converted differently.
_CONVERSION = 1
_FOREIGN_FILES = (CONFIG, "tokenizer_config.json", "vocab.json", "spiece.model")
# Where OPUS-MT's names differ from today's codes.
_OPUS_MT_CODES = {"fil": "tl", "nb": "no"}


def locate(name: str | Path | None, source: str | None = None, target: str | None = None) -> Path:
    """A foreign checkpoint is imported into the cache, once. Any other path comes back as it is."""
    source, target = canonical_pair(source, target)
    if name is None and (source or target):
        if not source and target and closeness(target, "en"):
            raise ConfigError("give the source language too; it is not detected")
        source = source or "en"
        target = target or ("es" if closeness(source, "en") else "en")
        name = model_for(source, target)
    if name is None or str(name) == "built-in":
        name = model_files.BUILT_IN
    if is_foreign(name):
        return _imported(str(name), source, target)
    folder = Path(name)
    if (source or target) and (folder / model_files.MANIFEST).is_file():
        manifest = model_files.describe(folder)
        shown = "the built-in model" if folder == model_files.BUILT_IN else folder
        require_pair(shown, (manifest["source"], manifest["target"]), source, target)
    return folder


def canonical_pair(source: str | None, target: str | None) -> tuple[str | None, str | None]:
    return source and canonical(source), target and canonical(target)


def require_pair(
    name: str | Path, own: tuple[str, str], source: str | None, target: str | None
) -> None:
    """Refuse languages that a model or a bundle of the pair `own` does not translate."""
    wanted = source or own[0], target or own[1]
    if not all(map(closeness, own, wanted)):
        raise ModelError(f"{name} translates {' to '.join(own)}, not {' to '.join(wanted)}")


def model_for(source: str, target: str) -> str:
    """The name of the model that a pair of languages picks."""
    codes = [_OPUS_MT_CODES.get(code, code) for code in map(primary_code, (source, target))]
    if codes[0] == codes[1]:
        raise ConfigError(f"the source and the target are the same language, {codes[0]}")
    return "built-in" if codes == ["en", "es"] else f"{hub.OPUS_MT_OWNER}/opus-mt-{'-'.join(codes)}"


def is_foreign(name: str | Path) -> bool:
    folder = Path(name)
    if any((folder / file).is_file() for file in _FOREIGN_FILES):
        return not (folder / model_files.MANIFEST).exists()
    return hub.is_hub_name(str(name))


def open_checkpoint(name: str) -> Checkpoint:
    if hub.is_hub_name(name):
        return hub.open_checkpoint(name)
    if not Path(name).is_dir():
        raise ModelError(f"{name} is neither a folder nor a name on the hub, such as owner/model")
    return Checkpoint(Path(name))


def _imported(name: str, source: str | None, target: str | None) -> Path:
    """A checkpoint has a folder for each pair, and a note of the pair that each request led to,
    so that asking again needs no network."""
    from filelock import FileLock

    base = cache_folder() / "imported" / _key(name)
    note = base / f"{source or '_'} to {target or '_'}"
    if note.is_file() and _is_whole(folder := base / note.read_text(encoding="utf-8")):
        return folder

    from nmt_model.importers.conversion import convert, direction_of

    checkpoint = open_checkpoint(name)
    direction = direction_of(checkpoint, source, target)
    folder = base / f"{direction.source}_{direction.target}"
    base.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(base.with_suffix(".lock")):
        if not _is_whole(folder):  # or another process has just made it
            for abandoned in [*base.glob(".partial-*/"), folder]:
                shutil.rmtree(abandoned, ignore_errors=True)
            model = convert(checkpoint, direction)
            print(f"Importing {checkpoint.name} to {folder}; this happens once.", file=sys.stderr)
            model.save(folder)
            del model
            gc.collect()  # its layers refer to each other, and the caller loads its own copy
        with replacing(note) as partial:
            partial.write_text(folder.name, encoding="utf-8")
    return folder


def _is_whole(folder: Path) -> bool:
    try:
        model_files.verify(folder, model_files.describe(folder))
    except (ModelError, OSError):
        return False
    return True


def _key(name: str) -> str:
    """A folder's key changes with its files."""
    folder = Path(name)
    files = [path for path in sorted(folder.iterdir()) if path.is_file()] if folder.is_dir() else []
    stamps = [(str(path.resolve()), path.stat().st_size, path.stat().st_mtime_ns) for path in files]
    return hashlib.sha256(ascii([_CONVERSION, stamps or name]).encode()).hexdigest()[:24]

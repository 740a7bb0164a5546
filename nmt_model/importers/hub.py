"""Checkpoints on the Hugging Face hub, through its client, cache and offline mode."""

import re
import sys
from contextlib import nullcontext
from pathlib import Path

from nmt_model.errors import ModelError
from nmt_model.importers.checkpoint import CONFIG, Checkpoint

OPUS_MT_OWNER = "Helsinki-NLP"

_NAME = re.compile(
    r"(?P<scheme>hf://|https://huggingface\.co/)?"
    r"(?P<repository>(?P<owner>\w[\w.-]*)/\w[\w.-]*)(?:@(?P<revision>\w[\w./-]*?))?/?",
    re.ASCII,
)
_TIMEOUT_SECONDS = 15


def is_hub_name(name: str) -> bool:
    """`owner/model`, perhaps with `@revision`. A path into a folder that exists is none, so a
    mistyped path stays on this machine."""
    if not (match := _NAME.fullmatch(name)) or Path(name).exists():
        return False
    owner = match["owner"]
    return bool(match["scheme"]) or owner == OPUS_MT_OWNER or not Path(owner).exists()


def open_checkpoint(name: str) -> Checkpoint:
    """With no network, what the hub's cache holds."""
    import huggingface_hub
    from huggingface_hub import errors

    match = _NAME.fullmatch(name)
    assert match, "see is_hub_name"
    repository, revision = match["repository"], match["revision"]
    try:
        about = huggingface_hub.model_info(repository, revision=revision, timeout=_TIMEOUT_SECONDS)
    except errors.GatedRepoError as error:
        raise ModelError(_refusal(repository, error)) from error
    except (errors.RepositoryNotFoundError, errors.HFValidationError) as error:
        raise ModelError(
            f"there is no folder {name}, and no public model of that name on the Hugging Face hub"
        ) from error
    except errors.RevisionNotFoundError as error:
        raise ModelError(f"{repository} has no revision {revision}") from error
    except Exception as error:  # the client passes on the errors of whichever HTTP library it uses
        config = huggingface_hub.try_to_load_from_cache(repository, CONFIG, revision=revision)
        if not isinstance(config, str):
            raise ModelError(_refusal(repository, error)) from error
        return _CachedCheckpoint(Path(config).parent, repository, _cause(error))
    return _HubCheckpoint(repository, revision, {file.rfilename for file in about.siblings or ()})


class _HubCheckpoint(Checkpoint):
    """Each file is fetched when it is first asked for, and all from one revision."""

    def __init__(self, repository: str, revision: str | None, files: set[str]) -> None:
        self._files, self._is_announced = files, False
        self.name, self.revision = repository, revision
        if CONFIG not in files:
            raise self.lacks(CONFIG)
        # Fetching by the branch's name teaches the cache its commit, which offline use needs.
        snapshot = self._download(CONFIG).parent
        super().__init__(snapshot, repository, snapshot.name)

    def has(self, file: str) -> bool:
        return file in self._files

    def _fetch(self, file: str) -> Path:
        return self.folder / file if super().has(file) else self._download(file)

    def _download(self, file: str) -> Path:
        from huggingface_hub import hf_hub_download
        from huggingface_hub.utils import disable_progress_bars

        # Settings come quietly, so that a model that is refused for them gives one line.
        is_quiet = file.endswith((".json", ".md"))
        if not (is_quiet or self._is_announced):
            print(f"Downloading {self.name} from the Hugging Face hub.", file=sys.stderr)
            self._is_announced = True
        try:
            with disable_progress_bars() if is_quiet else nullcontext():
                return Path(hf_hub_download(self.name, file, revision=self.revision))
        except Exception as error:
            raise ModelError(_refusal(f"{file} of {self.name}", error)) from error


class _CachedCheckpoint(Checkpoint):
    def __init__(self, snapshot: Path, repository: str, cause: str) -> None:
        super().__init__(snapshot, repository, snapshot.name)
        self._cause = cause

    def lacks(self, file: str) -> ModelError:
        return ModelError(f"cannot download {file} of {self.name}: {self._cause}")


def _refusal(what: str, error: Exception) -> str:
    return f"cannot download {what}: {_cause(error)}"


def _cause(error: BaseException) -> str:
    from huggingface_hub import errors

    if isinstance(error, errors.LocalEntryNotFoundError) and error.__cause__:
        error = error.__cause__
    if isinstance(error, errors.OfflineModeIsEnabled):
        return "HF_HUB_OFFLINE is set"
    if isinstance(error, errors.GatedRepoError):
        return "it is gated; accept its terms on the hub, and run `hf auth login`"
    if isinstance(error, errors.HfHubHTTPError):
        return f"the hub answered {error.response.status_code} {error.response.reason_phrase}"
    detail = str(error).strip().partition("\n")[0] or type(error).__name__
    return detail if isinstance(error, OSError) else f"the hub cannot be reached ({detail})"

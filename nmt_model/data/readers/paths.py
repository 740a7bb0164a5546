"""What the name of a corpus says: which files it stands for, and in which format."""

from pathlib import Path, PurePath
from urllib.parse import unquote

from nmt_model.errors import CorpusError
from nmt_model.language_codes import closeness

CorpusPath = str | Path | tuple[str | Path, str | Path]

COMPRESSIONS = (".gz", ".bz2", ".xz", ".zip")


def is_url(location: str) -> bool:
    return location.lower().startswith(("http://", "https://"))


def file_name(location: str) -> PurePath:
    if is_url(location):
        location = unquote(location.partition("#")[0].partition("?")[0])
    return PurePath(PurePath(location).name)


def unpacked_name(location: str) -> PurePath:
    name = file_name(location)
    return PurePath(name.stem) if name.suffix.lower() in COMPRESSIONS else name


def corpus_name(path: CorpusPath) -> str:
    """A short name without folders or extensions: "tatoeba" for x/tatoeba.tsv.gz."""
    return unpacked_name(_split(path)[0]).stem


def is_side(location: str, language: str) -> bool:
    return closeness(unpacked_name(location).suffix[1:], language) > 0


def are_sides(first: str, second: str, source: str, target: str) -> bool:
    """Whether two files are named like train.en and train.es, in that order."""
    same_stem = unpacked_name(first).stem == unpacked_name(second).stem
    return same_stem and is_side(first, source) and is_side(second, target)


def group_corpora(paths: list[str], source: str, target: str) -> list[str]:
    """Join arguments such as `train.en train.es` into one "train.en,train.es" entry."""
    corpora, remaining = [], list(paths)
    while remaining:
        path = remaining.pop(0)
        # Several folders may each hold a train.en, so a file in the same folder comes first.
        for other in sorted(remaining, key=lambda other: Path(other).parent != Path(path).parent):
            sides = (path, other) if are_sides(path, other, source, target) else (other, path)
            if are_sides(sides[0], sides[1], source, target):
                remaining.remove(other)
                path = ",".join(sides)
                break
        corpora.append(path)
    return corpora


def locate(path: CorpusPath, source: str, target: str) -> list[str]:
    """The one file or URL that `path` stands for, or its source side and its target side."""
    locations = _split(path)
    if len(locations) == 1 and not is_url(locations[0]) and not Path(locations[0]).is_file():
        for compression in ("", *COMPRESSIONS):
            sides = [f"{path}.{language}{compression}" for language in (source, target)]
            if all(Path(side).is_file() for side in sides):
                return sides
    if len(locations) == 2 and not isinstance(path, tuple):
        first, second = locations
        if is_side(first, target) and is_side(second, source) and not is_side(first, source):
            raise CorpusError(
                f"{path}: the source file comes first, but the source language is {source}; "
                "swap the files, or set --source and --target"
            )
    return locations


def _split(path: CorpusPath) -> list[str]:
    if isinstance(path, tuple):
        return [str(side) for side in path]
    whole = str(path)
    if not is_url(whole) and Path(whole).exists():
        return [whole]
    # A folder's name may hold commas too, so each one is tried as the divider.
    splits = [[whole[:at], whole[at + 1 :]] for at, mark in enumerate(whole) if mark == ","]
    for sides in splits:
        if all(side and (is_url(side) or Path(side).exists()) for side in sides):
            return sides
    return splits[0] if len(splits) == 1 and all(splits[0]) and not is_url(whole) else [whole]

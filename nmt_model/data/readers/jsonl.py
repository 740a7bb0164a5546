"""JSON Lines: one flat object a line, or Hugging Face's {"translation": {...}}."""

import json
from collections.abc import Iterator
from functools import lru_cache

from nmt_model.data.readers.columns import Layout, Pair, RowError, Selection, listing
from nmt_model.data.readers.files import CorpusFile


def read_jsonl(file: CorpusFile, selection: Selection) -> Iterator[Pair]:
    for number, line in enumerate(file.lines(), 1):
        if line.strip():
            try:
                yield _pair(_fields(line), selection)
            except RowError as error:
                raise file.error(number, str(error)) from None


def _fields(line: str) -> dict[str, object]:
    try:
        record = json.loads(line, strict=False)  # lets a raw tab or CR stand in a string
    except (ValueError, RecursionError) as error:
        cause = getattr(error, "msg", error)
        raise RowError(f"not valid JSON ({cause}); expected one object on each line") from None
    if not isinstance(record, dict):
        raise RowError("expected one JSON object on each line")
    for key, value in record.items():
        if isinstance(value, dict) and key.strip().lower() == "translation":
            return value
    return record


def _pair(fields: dict[str, object], selection: Selection) -> Pair:
    keys = tuple(fields)
    layout = _layout(keys, selection)
    pair = _text(fields, keys[layout.texts[0]]), _text(fields, keys[layout.texts[1]])
    if layout.languages:
        source_key, target_key = (keys[at] for at in layout.languages)
        return selection.oriented(pair, (_text(fields, source_key), _text(fields, target_key)))
    return pair


@lru_cache(maxsize=256)
def _layout(keys: tuple[str, ...], selection: Selection) -> Layout:
    layout = selection.chosen(keys) if selection.columns else selection.find(keys)
    if layout is None or max(layout.texts) >= len(keys):
        raise RowError(f"the keys are {listing(keys) or 'missing'}; {selection.advice()}")
    return layout


def _text(fields: dict[str, object], key: str) -> str:
    value = fields[key]
    if value is None:
        return ""
    if not isinstance(value, str):
        raise RowError(f"the value of {key!r} is not a string")
    try:
        value.encode()
    except UnicodeEncodeError:
        raise RowError(f"the value of {key!r} holds half of a surrogate pair") from None
    return value

"""The limits, statuses and defaults that bundles and their callers share."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from nmt_model.config import Checked, bounded

MAX_ROW_BYTES = 100_000
MAX_REQUEST_BYTES = 32_000_000
MAX_REQUEST_ROWS = 250_000

NBEST_SIZE = 8
MAX_BEAM_WIDTH = 32
MAX_LENGTH_PENALTY = 5.0

OK = "ok"
TRUNCATED = "truncated"
TOO_LONG = "too_long"
INVALID_UTF8 = "invalid_utf8"
INVALID_OPTION = "invalid_option"
REFUSALS = {
    TOO_LONG: f"it is over {MAX_ROW_BYTES:,} bytes",
    INVALID_UTF8: "it is not valid UTF-8",
    INVALID_OPTION: "an option is out of range",
}


@dataclass(frozen=True)
class BeamConfig(Checked):
    beam_width: int = bounded(5, 1, MAX_BEAM_WIDTH)
    length_penalty: float = bounded(0.6, 0, MAX_LENGTH_PENALTY)


def encoded_rows(texts: Iterable[str | bytes]) -> list[bytes]:
    if isinstance(texts, str | bytes):
        raise TypeError("pass a list of texts, such as [text], not one text")
    if isinstance(texts, Mapping):
        raise TypeError("pass a list of texts, such as list(mapping.values()), not a mapping")
    rows = []
    for text in texts:
        if not isinstance(text, str | bytes):
            raise TypeError(f"row {len(rows)} is {type(text).__name__}, not text")
        # A lone surrogate stays invalid, and one byte over the limit is enough to be refused.
        raw = text.encode(errors="surrogatepass") if isinstance(text, str) else text
        rows.append(raw[: MAX_ROW_BYTES + 1])
    return rows

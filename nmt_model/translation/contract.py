"""The limits, statuses and defaults that bundles and their callers share."""

from dataclasses import dataclass

from nmt_model.config import Checked, bounded

MAX_ROW_BYTES = 100_000
MAX_REQUEST_BYTES = 32_000_000
MAX_REQUEST_ROWS = 250_000
# What a server's batcher accepts at once. That many full rows still fit in one request.
MAX_SERVER_ROWS = 256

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

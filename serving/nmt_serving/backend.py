"""What a translator needs from whatever runs the bundle."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol


class Backend(Protocol):
    def call(self, signature: str, inputs: Mapping[str, Sequence[Any]]) -> dict[str, list[Any]]:
        """One request, with one value a row for each input and output. Strings are bytes."""

    def close(self) -> None: ...

"""What REST and gRPC share: the kinds of failure, their messages, and which are tried again."""

import enum
import random
import textwrap
import time
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

from nmt_model.errors import ServerError
from nmt_serving.endpoint import Endpoint, Patience

_FIRST_PAUSE_SECONDS = 0.5
_LONGEST_PAUSE_SECONDS = 8.0


class Fault(enum.Enum):
    UNAVAILABLE = "is unreachable or overloaded"
    TIMEOUT = "did not answer in time"
    NOT_FOUND = "is not served; check the model's name and version"
    DENIED = "denied access"
    REFUSED = "refused the request"
    TLS = "could not be reached over TLS"
    FOREIGN = "did not answer as TensorFlow Serving does"
    FAILED = "failed"


class AttemptError(Exception):
    def __init__(self, fault: Fault, detail: object) -> None:
        super().__init__(textwrap.shorten(str(detail), 400, placeholder=" ..."))
        self.fault = fault


class RemoteBackend(ABC):
    def __init__(self, endpoint: Endpoint, patience: Patience) -> None:
        self._endpoint, self._patience = endpoint, patience

    def call(self, signature: str, inputs: Mapping[str, Sequence[Any]]) -> dict[str, list[Any]]:
        """A request changes nothing on the server, so one that was turned away is sent again.

        One that timed out is not: it may still be running, and a copy would add to the load.
        """
        pause, attempt = _FIRST_PAUSE_SECONDS, 0
        while True:
            attempt += 1
            try:
                return self._attempt(signature, inputs)
            except AttemptError as error:
                if error.fault is not Fault.UNAVAILABLE or attempt > self._patience.retries:
                    tries = f" (tried {attempt} times)" if attempt > 1 else ""
                    what = f"{self._endpoint.url} {error.fault.value}{tries}"
                    raise ServerError(f"{what}: {error}") from error
            time.sleep(random.uniform(pause / 2, pause))  # so that clients do not return together
            pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)

    @abstractmethod
    def _attempt(self, signature: str, inputs: Mapping[str, Sequence[Any]]) -> dict[str, list[Any]]:
        """Send the request once, and raise `AttemptError` if it fails."""

    @abstractmethod
    def close(self) -> None: ...

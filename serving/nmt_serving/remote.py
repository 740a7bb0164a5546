"""What REST and gRPC share: the kinds of failure, their messages, and which are tried again."""

import enum
import random
import re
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
    NO_SIGNATURE = "lacks a signature; export the model again"
    PROXY = "could not be reached through the proxy that the environment names"
    TLS = "could not be reached over TLS"
    FOREIGN = "did not answer as TensorFlow Serving does"
    FAILED = "failed"


# Causes that share a status code with others, and that only their wording tells apart.
_WORDINGS = {
    (Fault.UNAVAILABLE, r"timeout exceeded while waiting in batching queue"): Fault.TIMEOUT,
    (Fault.UNAVAILABLE, r"message larger than max"): Fault.REFUSED,
    (Fault.UNAVAILABLE, r"HTTP proxy"): Fault.PROXY,
    # It was merged with a request whose deadline passed, and stopped with that one.
    (Fault.FAILED, r"(?i)cancelled|BatchFunction"): Fault.UNAVAILABLE,
    (Fault.REFUSED, r"Unrecognized servable version label"): Fault.NOT_FOUND,
    (Fault.REFUSED, r"Serving signature .* not found"): Fault.NO_SIGNATURE,
}


class NoSignatureError(ServerError):
    """The bundle is older than the signature that was called."""


class AttemptError(Exception):
    def __init__(self, fault: Fault, detail: object, retry_after: float = 0) -> None:
        """`retry_after` is how many seconds the server asked to be left alone."""
        reason = str(detail)[:2000]
        super().__init__(textwrap.shorten(reason, 400, placeholder=" ..."))
        self.fault, self.retry_after = fault, retry_after
        for (reported, wording), meant in _WORDINGS.items():
            if fault is reported and re.search(wording, reason):
                self.fault = meant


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
                if (
                    error.fault not in (Fault.UNAVAILABLE, Fault.PROXY)
                    or attempt > self._patience.retries
                    or error.retry_after > self._patience.timeout
                ):
                    raise self._explain(error, attempt) from error
                # At random, so that clients do not return together.
                time.sleep(error.retry_after + random.uniform(pause / 2, pause))
            pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)

    def _explain(self, error: AttemptError, attempts: int) -> ServerError:
        tries = f" (tried {attempts} times)" if attempts > 1 else ""
        wait = f"; it asks for a wait of {error.retry_after:.0f} s" if error.retry_after else ""
        kind = NoSignatureError if error.fault is Fault.NO_SIGNATURE else ServerError
        return kind(f"{self._endpoint.url} {error.fault.value}{tries}: {error}{wait}")

    @abstractmethod
    def _attempt(self, signature: str, inputs: Mapping[str, Sequence[Any]]) -> dict[str, list[Any]]:
        """Send the request once, and raise `AttemptError` if it fails."""

    @abstractmethod
    def close(self) -> None: ...

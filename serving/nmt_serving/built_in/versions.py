"""Keeping the highest version of a base folder loaded."""

import gc
import sys
import time
import weakref
from contextlib import suppress
from pathlib import Path
from typing import Any

import tensorflow as tf
from tensorflow_serving.apis.prediction_log_pb2 import PredictionLog

from nmt_export import bundle_files
from nmt_export.server_settings import REQUEST_SECONDS
from nmt_export.session import BundleSession
from nmt_model.errors import NmtError

# A folder that is being copied in will load a little later.
_RETRY_SECONDS = 5.0


class Version:
    """Its session closes when the last request lets go of it."""

    def __init__(self, number: int, session: BundleSession) -> None:
        self.number, self.signatures, self._session = number, session.signatures, session
        weakref.finalize(self, session.close).atexit = False

    def call(self, signature: str, inputs: dict[str, list[Any]]) -> dict[str, list[Any]]:
        return self._session.call(signature, inputs)


class Versions:
    """`current` goes on serving until a newer one is warm, and for good if that fails to load."""

    def __init__(self, base: Path, cores: int) -> None:
        self._base, self._cores = base, cores
        self.current: Version | None = None
        self.failure: tuple[int, str] | None = None  # of the highest version, if it is not served
        self._loaded: tuple[int, int] | None = None
        self._next_try = 0.0

    def refresh(self) -> None:
        found = bundle_files.versions(self._base)
        if not found:
            if self.current:
                _say(f"{self._base} holds no version any more")
            self.current = self.failure = self._loaded = None
            return
        number = max(found)
        if self.failure and self.failure[0] == number and time.monotonic() < self._next_try:
            return
        try:
            # A version may be withdrawn, and its number used again, between two looks.
            identity = number, (found[number] / "saved_model.pb").stat().st_mtime_ns
            if identity != self._loaded:
                self.current, self._loaded = Version(number, self._load(found[number])), identity
                _say(f"version {number} is ready")
                gc.collect()
            self.failure = None
        except (NmtError, OSError, tf.errors.OpError) as error:
            failure = number, str(error).partition("\n")[0]
            if self.current and failure != self.failure:
                _say(f"version {number} cannot be loaded: {failure[1]}")
            self.failure, self._next_try = failure, time.monotonic() + _RETRY_SECONDS

    def _load(self, bundle: Path) -> BundleSession:
        bundle_files.verify(bundle, bundle_files.describe(bundle))
        session = BundleSession(bundle, deadline=REQUEST_SECONDS, cores=self._cores)
        for signature, inputs in warmup_requests(bundle):
            with suppress(tf.errors.DeadlineExceededError):  # a first call is slow under load
                session.call(signature, inputs)
        return session


def warmup_requests(bundle: Path) -> list[tuple[str, dict[str, list[Any]]]]:
    if not (bundle / bundle_files.WARMUP).exists():
        return []
    records = tf.data.TFRecordDataset(str(bundle / bundle_files.WARMUP)).as_numpy_iterator()
    return [
        (
            request.model_spec.signature_name,
            {name: tf.make_ndarray(tensor).tolist() for name, tensor in request.inputs.items()},
        )
        for request in (PredictionLog.FromString(record).predict_log.request for record in records)
    ]


def _say(news: str) -> None:
    print(f"nmt: {news}", file=sys.stderr, flush=True)

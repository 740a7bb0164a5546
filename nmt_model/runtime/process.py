"""Setting up the process before TensorFlow is imported."""

import locale
import logging
import os
import sys
import warnings
from pathlib import Path


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def silence_native_logs() -> None:
    """Send what native libraries write to standard error nowhere, and keep Python's own.

    TensorFlow logs from before its settings take hold, so a setting alone cannot stop it.
    NMT_DEBUG=1 leaves everything as it is.
    """
    if os.environ.get("NMT_DEBUG") or sys.stderr is not sys.__stderr__:
        return
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    logging.getLogger("tensorflow").addFilter(lambda record: False)
    logging.getLogger("absl").addFilter(lambda record: False)
    warnings.simplefilter("ignore")
    sys.stderr = os.fdopen(os.dup(2), "w", 1, locale.getpreferredencoding(), "backslashreplace")
    with Path(os.devnull).open("w") as nowhere:
        os.dup2(nowhere.fileno(), 2)

"""Setting up the process before TensorFlow is imported."""

import faulthandler
import importlib.util
import locale
import logging
import os
import re
import signal
import sys
import warnings
from pathlib import Path


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def has_int8_instructions() -> bool:
    """Whether oneDNN may use VNNI here. Only Linux tells."""
    cpu = Path("/proc/cpuinfo")
    flags = set(re.findall(r"\bavx(?:512)?_vnni\b", cpu.read_text())) if cpu.exists() else set()
    limit = os.environ.get("ONEDNN_MAX_CPU_ISA") or os.environ.get("DNNL_MAX_CPU_ISA") or ""
    if limit.upper().startswith("AVX2_VNNI"):
        return "avx_vnni" in flags
    return bool(flags) and limit.upper() not in ("SSE41", "AVX", "AVX2", "AVX512_CORE")


def has_text_ops() -> bool:
    """tensorflow-text has no build for Windows."""
    return importlib.util.find_spec("tensorflow_text") is not None


def import_tensorflow_alone() -> None:
    """TensorFlow tries to import Keras, which takes a quarter of its time. A bundle needs none,
    and Keras can still be imported later."""
    first_wanted = "keras.src.optimizers"
    if {"tensorflow", "keras"}.isdisjoint(sys.modules):
        sys.modules[first_wanted] = None  # type: ignore[assignment]
        try:
            importlib.import_module("tensorflow")
        finally:
            del sys.modules[first_wanted]


def unwind_on_termination() -> None:
    """SIGTERM then runs `finally` blocks, which remove half-written files."""
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))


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
    faulthandler.enable(sys.stderr, all_threads=False)  # or a native crash would say nothing

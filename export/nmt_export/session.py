"""Calling a bundle in this process the way the server does: one graph, one session."""

import functools
import importlib.util
import os
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from nmt_export import bundle_files
from nmt_export.server_settings import INTRA_OP_THREADS, inter_op_threads
from nmt_model.errors import ModelError
from nmt_model.runtime.private import session_caller, uses_onednn
from nmt_model.runtime.process import usable_cores
from nmt_model.translation.options import require_instructions

# A request with less text than this is not worth a second thread.
_SMALL_REQUEST_BYTES = 300

_Runner = Callable[[Mapping[str, Sequence[Any]], bool], dict[str, list[Any]]]


def tuned_config(cores: int | None = None) -> tf.compat.v1.ConfigProto:
    config = tf.compat.v1.ConfigProto(
        intra_op_parallelism_threads=INTRA_OP_THREADS,
        inter_op_parallelism_threads=inter_op_threads(cores or usable_cores()),
        use_per_session_threads=True,
        device_count={"GPU": 0},
    )
    # The outer graph is only plumbing. The calls in it carry their own optimiser settings.
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    return config


def _load_text_ops() -> None:
    """The one op library that a bundle needs. Importing the whole package takes much longer."""
    package = importlib.util.find_spec("tensorflow_text")
    if package is None or package.origin is None:
        raise ModelError("this bundle needs tensorflow-text; install it, or export with --portable")
    for library in Path(package.origin).parent.glob("python/ops/_sentencepiece_tokenizer.*"):
        tf.load_op_library(str(library))


@contextmanager
def _without_warnings() -> Iterator[None]:
    """The session loader calls itself deprecated, which is nothing that a caller can act on."""
    logger = tf.get_logger()
    level = logger.level
    logger.setLevel("ERROR")
    try:
        yield
    finally:
        logger.setLevel(level)


def require_runnable(manifest: Mapping[str, Any]) -> None:
    precision = manifest["options"]["precision"]
    require_instructions(precision)
    # Format 1, which has no checksums, left it to the optimiser to put in oneDNN's int8 ops.
    if precision == "int8" and "checksums" not in manifest and not uses_onednn():
        raise ModelError("this int8 bundle needs oneDNN, which TensorFlow has turned off here")


@functools.cache
def _first_process() -> int:
    return os.getpid()


def _require_unforked() -> None:
    """A forked child lacks the threads that TensorFlow started, and would wait for them."""
    if _first_process() != os.getpid():
        raise ModelError(
            "TensorFlow cannot run in a process forked from one that used it; start workers with "
            "multiprocessing.get_context('spawn'), and load the translator in each"
        )


class BundleSession:
    """Safe to call from several threads."""

    def __init__(
        self, bundle: Path, deadline: float | None = None, cores: int | None = None
    ) -> None:
        """With a `deadline`, a call fails after that many seconds, and only the pool runs it."""
        self.manifest = bundle_files.describe(bundle)
        self._is_closed = False
        self.require_open()
        require_runnable(self.manifest)
        if not self.manifest["options"]["portable"]:
            _load_text_ops()
        config, self._may_run_inline = tuned_config(cores), deadline is None
        config.operation_timeout_in_ms = int((deadline or 0) * 1000)
        self._session = tf.compat.v1.Session(graph=tf.Graph(), config=config)
        self._inline = threading.Lock()
        try:
            with self._session.graph.as_default(), _without_warnings():
                meta_graph = tf.compat.v1.saved_model.load(self._session, ["serve"], str(bundle))
        except (OSError, ValueError, tf.errors.OpError) as error:
            cause = str(error).partition("\n")[0]
            raise ModelError(f"{bundle} holds a damaged bundle: {cause}") from error
        self.signatures = meta_graph.signature_def
        self._runner = functools.cache(self._make_runner)

    def _make_runner(self, signature: str) -> _Runner:
        definition = self.signatures[signature]
        inputs, outputs = dict(definition.inputs), dict(definition.outputs)
        types = {name: tf.as_dtype(info.dtype).as_numpy_dtype for name, info in inputs.items()}
        graph = session_caller(
            self._session,
            [info.name for info in inputs.values()],
            [info.name for info in outputs.values()],
        )

        def run(columns: Mapping[str, Sequence[Any]], is_inline: bool) -> dict[str, list[Any]]:
            results = graph(
                [np.array(columns[name], kind) for name, kind in types.items()], is_inline
            )
            return {name: rows.tolist() for name, rows in zip(outputs, results, strict=True)}

        return run

    def call(self, signature: str, inputs: Mapping[str, Sequence[Any]]) -> dict[str, list[Any]]:
        """One value a row for each input and output. Strings are bytes."""
        self.require_open()
        if signature not in self.signatures:
            raise ModelError(f"this bundle has no {signature} signature; export the model again")
        is_small = sum(map(len, inputs["text"])) < _SMALL_REQUEST_BYTES
        # One at a time: calls that meet are merged, and the pool should run those.
        if not (is_small and self._may_run_inline and self._inline.acquire(blocking=False)):
            return self._runner(signature)(inputs, False)
        try:
            return self._runner(signature)(inputs, True)
        finally:
            self._inline.release()

    def require_open(self) -> None:
        _require_unforked()
        if self._is_closed:
            raise RuntimeError("the translator is closed")

    def close(self) -> None:
        self._is_closed = True
        self._session.close()

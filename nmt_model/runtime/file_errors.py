"""TensorFlow's errors for a full disk, or for a missing or damaged file, as Python's own."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import tensorflow as tf

_KINDS = (tf.errors.ResourceExhaustedError, tf.errors.NotFoundError, tf.errors.DataLossError)
_GRAPH_DETAILS = re.compile(r"(?s)^.*\}\} *|\s*\[Op:.*")


@contextmanager
def as_os_errors() -> Iterator[None]:
    try:
        yield
    except _KINDS as error:
        message = re.sub(r"\s*\[\[.*?\]\]", "", error.message)
        raise OSError(_GRAPH_DETAILS.sub("", message).strip().rpartition("\n")[2]) from error

"""The variables that hold a network's weights in a bundle."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import tensorflow as tf

# TensorFlow cuts a tensor without copying it only at multiples of this many bytes.
_LINE_BYTES = 64


class WeightStore(tf.Module):
    """All weights of one type lie in one variable, which a chunk cuts up without a copy.

    A chunk that read a variable would be stateful, and stateful calls take turns. So variables
    are read before the chunks, and each tensor that passes from there costs time in every call.
    """

    def __init__(self) -> None:
        super().__init__()
        self._variables: dict[str, tf.Variable] = {}
        self._contents = _Contents()

    def put(self, name: str, array: Any) -> None:
        """It takes effect at `pack`."""
        if array is not None:
            array = np.asarray(array)
            self._contents.pending.setdefault(array.dtype.name, {})[name] = array

    def pack(self) -> None:
        """Weights that are packed again, in the same order, reach graphs that were traced."""
        pending = self._contents.pending
        while pending:
            kind, arrays = pending.popitem()
            self._contents.shapes[kind] = {name: array.shape for name, array in arrays.items()}
            width = _LINE_BYTES // np.dtype(kind).itemsize
            lines = np.zeros((sum(-(-a.size // width) for a in arrays.values()), width), kind)
            start = 0
            for name in list(arrays):
                array = arrays.pop(name)
                lines[start:].reshape(-1)[: array.size].reshape(array.shape)[...] = array
                start += -(-array.size // width)
            if kind in self._variables:
                self._variables[kind].assign(lines)
            else:
                with tf.device("/CPU:0"):
                    self._variables[kind] = tf.Variable(lines, trainable=False, name=kind)

    def read(self) -> dict[str, tf.Tensor]:
        return {kind: variable.read_value() for kind, variable in self._variables.items()}

    @contextmanager
    def opened(self, packed: dict[str, tf.Tensor]) -> Iterator[None]:
        """Lets `get` give the weights in what was read."""
        for kind, lines in packed.items():
            shapes, width = self._contents.shapes[kind], lines.shape[1]
            sizes = [int(np.prod(shape)) for shape in shapes.values()]
            runs = tf.split(tf.reshape(lines, [-1]), [size + -size % width for size in sizes])
            runs = [run[:n] if n % width else run for run, n in zip(runs, sizes, strict=True)]
            for (name, shape), run in zip(shapes.items(), runs, strict=True):
                tensor = tf.reshape(run, shape) if len(shape) > 1 else run
                if kind == "int8":  # few ops, and no checkpoint, know the products' own type
                    tensor = tf.bitcast(tensor, tf.qint8)
                self._contents.tensors[name] = tensor
        try:
            yield
        finally:
            self._contents.tensors.clear()

    def get(self, name: str) -> Any:
        """A tensor, or None if none was put."""
        return self._contents.tensors.get(name)


class _Contents:
    """Keeps arrays, and one graph's tensors, out of the SavedModel's objects."""

    def __init__(self) -> None:
        self.pending: dict[str, dict[str, np.ndarray]] = {}
        self.shapes: dict[str, dict[str, tuple[int, ...]]] = {}
        self.tensors: dict[str, tf.Tensor] = {}

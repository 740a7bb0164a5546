"""The REST API's two layouts: `instances` has an entry a row, and `inputs` a list an input."""

import base64
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.core.protobuf.meta_graph_pb2 import SignatureDef

from nmt_serving.built_in.service import RequestError


def read_inputs(body: dict[str, Any], signature: SignatureDef) -> dict[str, list[Any]]:
    names = sorted(signature.inputs)
    if ("instances" in body) == ("inputs" in body):
        raise RequestError("the body needs exactly one of 'instances' and 'inputs'")
    columns = _from_rows(body["instances"], names) if "instances" in body else body["inputs"]
    if len(names) == 1 and not _is_named(columns):
        columns = {names[0]: columns}
    inputs = {}
    for name in names:
        if not _is_named(columns) or not isinstance(columns.get(name), list):
            raise RequestError(f"the input {name!r} must be a list with one value for each row")
        dtype = tf.as_dtype(signature.inputs[name].dtype)
        try:
            inputs[name] = [_read_value(value, dtype) for value in columns[name]]
        except (TypeError, ValueError, OverflowError) as error:
            raise RequestError(f"a value of {name!r} is not of type {dtype.name}") from error
    return inputs


def write_outputs(body: dict[str, Any], outputs: dict[str, list[Any]]) -> dict[str, Any]:
    """In the layout of the request's `body`."""
    columns = {name: _write_value(rows) for name, rows in outputs.items()}
    if "inputs" in body:
        return {"outputs": columns}
    rows = zip(*columns.values(), strict=True)
    return {"predictions": [dict(zip(columns, row, strict=True)) for row in rows]}


def _is_named(value: Any) -> bool:
    return isinstance(value, dict) and value.keys() != {"b64"}


def _from_rows(rows: Any, names: list[str]) -> Any:
    if not isinstance(rows, list) or not rows:
        raise RequestError("'instances' must be a list of at least one row")
    if len(names) == 1 and not _is_named(rows[0]):
        return rows
    if not all(isinstance(row, dict) and sorted(row) == names for row in rows):
        raise RequestError(f"each row must have exactly the keys {', '.join(names)}")
    return {name: [row[name] for row in rows] for name in names}


def _read_value(value: Any, dtype: tf.DType) -> bytes | int | float:
    if dtype == tf.string and isinstance(value, str):
        return value.encode(errors="surrogateescape")  # the bundle judges bytes that are not UTF-8
    if dtype == tf.string and isinstance(value, dict) and not _is_named(value):
        return base64.b64decode(value["b64"], validate=True)
    if dtype.is_integer and type(value) is int and dtype.min <= value <= dtype.max:
        return value
    if dtype.is_floating and type(value) in (int, float):
        return float(value)
    raise TypeError(value)


def _write_value(value: Any) -> Any:
    if isinstance(value, list):
        return [_write_value(entry) for entry in value]
    if isinstance(value, float):
        return float(str(np.float32(value)))  # only as many digits as identify the float32
    return value.decode() if isinstance(value, bytes) else value

"""Reading the TFRecord shards of format 1, with no TensorFlow."""

import struct
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from nmt_model.data.records import Records
from nmt_model.errors import ModelError
from nmt_model.tokenization.vocabulary import EOS

_FEATURES = (b"source", b"target", b"variant_source", b"variant_target")
_ID_TYPE = np.dtype("<u2")
# A record stands between its length with a checksum, and another checksum.
_HEAD, _TAIL = struct.Struct("<QI"), 4


def _fields(message: bytes) -> Iterator[bytes]:
    """Of a protocol buffer whose fields are all messages or bytes."""
    place = 0
    while place < len(message):
        length, shift, place = 0, 0, place + 1
        while message[place] & 0x80:
            length, shift, place = length | (message[place] & 0x7F) << shift, shift + 7, place + 1
        start = place + 1
        place = start + (length | message[place] << shift)
        yield message[start:place]


def _sentences(shard: bytes) -> Iterator[bytes]:
    place = 0
    while place < len(shard):
        start = place + _HEAD.size
        end = start + _HEAD.unpack_from(shard, place)[0]
        (features,) = _fields(shard[start:end])
        by_name = {name: feature for name, feature in map(_fields, _fields(features))}  # noqa: C416
        for name in _FEATURES:
            yield next(_fields(next(_fields(by_name[name]))))
        place = end + _TAIL


def read_shards(paths: Iterable[Path]) -> Records:
    ids, end = bytearray(), np.array(EOS, _ID_TYPE).tobytes()
    for path in paths:
        try:
            ids += end.join([*_sentences(path.read_bytes()), b""])
        except (ValueError, LookupError, RuntimeError, struct.error) as error:
            raise ModelError(f"{path} is damaged; prepare the data again") from error
    return Records.of(np.frombuffer(ids, _ID_TYPE))

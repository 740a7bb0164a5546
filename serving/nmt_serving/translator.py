"""One interface to a bundle's signatures, wherever the bundle runs."""

import json
import operator
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from types import TracebackType
from typing import Any

from nmt_export.local import open_local
from nmt_model.errors import ConfigError, ServerError
from nmt_model.translation.contract import BeamConfig, encoded_rows
from nmt_serving.backend import Backend
from nmt_serving.endpoint import Endpoint, Patience, Tls
from nmt_serving.remote import NoSignatureError
from nmt_serving.results import Aligned, Alternatives, Link, PairScore, Translation

Texts = Iterable[str | bytes]
_INT32_MAX = 2**31 - 1
# About a second of beam search on two cores. That leaves room, within the server's 30 seconds,
# for the widest beam and for other clients' requests.
SERVER_REQUEST_ROWS, _SERVER_REQUEST_BYTES = 256, 20_000
# What a bundle runs in one piece.
_LOCAL_REQUEST_BYTES = 500_000
_LINK = re.compile(rb"(\d+):(\d+)-(\d+):(\d+)")
# What each row of an output holds. A list stands for a row of several such values.
_KINDS: dict[str, Any] = {
    **dict.fromkeys(["translation", "status", "alignment", "manifest"], bytes),
    **dict.fromkeys(["score", "log_probability"], float | int),
    **dict.fromkeys(["count", "tokens"], int),
    "translations": [bytes],
    "scores": [float | int],
}


class Translator:
    """Each method takes any number of rows and gives one result for each, in order."""

    def __init__(
        self,
        backend: Backend,
        max_rows: int = 20_000,
        max_bytes: int = _LOCAL_REQUEST_BYTES,
        manifest: dict[str, Any] | None = None,
    ) -> None:
        """Jobs are cut into requests of at most `max_rows` rows and about `max_bytes` of text."""
        self._backend, self._max_rows, self._max_bytes = backend, max_rows, max_bytes
        self._manifest = manifest

    @classmethod
    def load(
        cls,
        model: str | Path | None = None,
        *,
        source: str | None = None,
        target: str | None = None,
        precision: str | None = None,
        glossary: Mapping[str, str] | str | Path | None = None,
        formality: str | None = None,
    ) -> "Translator":
        """Run in this process a bundle, a folder of versions, a model or a foreign checkpoint.

        Without `model` the languages choose one, and without those it is the built-in model.
        `glossary` is a mapping of terms, or a file of them.
        """
        backend = open_local(
            model,
            source=source,
            target=target,
            precision=precision,
            glossary=glossary,
            formality=formality,
        )
        return cls(backend, manifest=backend.manifest)

    @classmethod
    def connect(
        cls,
        url: str,
        *,
        model: str | None = None,
        version: int | str | None = None,
        timeout: float = Patience.timeout,
        retries: int = Patience.retries,
        ca_file: str | Path | None = None,
        cert_file: str | Path | None = None,
        key_file: str | Path | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> "Translator":
        """A model on a server. Nothing is sent until the first row is.

        `url` is `http(s)://HOST:PORT` or `grpc(s)://HOST:PORT`, and may go on with
        `/v1/models/NAME` and `/versions/NUMBER` or `/labels/LABEL`. `model` and `version`
        (a number or a label) take the place of those. `timeout` is in seconds for each request.
        """
        tls, patience = Tls(ca_file, cert_file, key_file), Patience(timeout, retries)
        endpoint = Endpoint.parse(url, model, version, tls, headers or {})
        backend: Backend
        if endpoint.is_grpc:  # each route's libraries are slow to import
            from nmt_serving.grpc_backend import GrpcBackend

            backend = GrpcBackend(endpoint, patience)
        else:
            from nmt_serving.rest_backend import RestBackend

            backend = RestBackend(endpoint, patience)
        return cls(backend, SERVER_REQUEST_ROWS, _SERVER_REQUEST_BYTES)

    @property
    def manifest(self) -> dict[str, Any] | None:
        """The bundle's languages and options; None if a server's bundle is too old to tell.

        A server is asked each time, since it may have moved on to another version.
        """
        if self._manifest is not None:
            return self._manifest
        try:
            ((told,),) = self._call("describe", {"text": [b""]}, ["manifest"])
            manifest = json.loads(told)
            BeamConfig(**manifest["options"]["beam"])
        except NoSignatureError:
            return None
        except (ValueError, LookupError, TypeError, ConfigError) as error:
            raise ServerError(
                f"the server's description of its model is unusable: {error}"
            ) from error
        return manifest

    def greedy(self, texts: Texts) -> list[Translation]:
        return self._translate("greedy", texts)

    def beam(self, texts: Texts) -> list[Translation]:
        return self._translate("beam", texts)

    def nbest(
        self,
        texts: Texts,
        beam_width: int | Iterable[int] | None = None,
        length_penalty: float | Iterable[float] | None = None,
        max_length: int | Iterable[int] = 0,
    ) -> list[Alternatives]:
        """Each option is one value or one for each row. A `max_length` of 0 is automatic."""
        rows = encoded_rows(texts)
        manifest = (
            self.manifest if rows and (beam_width is None or length_penalty is None) else None
        )
        defaults = BeamConfig(**manifest["options"]["beam"]) if manifest else BeamConfig()
        widths = defaults.beam_width if beam_width is None else beam_width
        alphas = defaults.length_penalty if length_penalty is None else length_penalty
        inputs: dict[str, list[Any]] = {
            "text": rows,
            "beam_width": [_int32(width) for width in _for_each(widths, rows)],
            "length_penalty": [_float32(alpha) for alpha in _for_each(alphas, rows)],
            "max_length": [_int32(length) for length in _for_each(max_length, rows)],
        }
        results = []
        for translations, scores, count, raw_status in self._call(
            "nbest", inputs, ["translations", "scores", "count", "status"]
        ):
            status = raw_status.decode()
            ranked = zip(translations[:count], scores, strict=False)
            entries = (Translation(text.decode(), score, status) for text, score in ranked)
            results.append(Alternatives(tuple(entries), status))
        return results

    def score(self, texts: Texts, translations: Texts) -> list[PairScore]:
        inputs = {"text": encoded_rows(texts), "translation": encoded_rows(translations)}
        rows = self._call("score", inputs, ["log_probability", "tokens", "status"])
        return [PairScore(total, tokens, status.decode()) for total, tokens, status in rows]

    def align(self, texts: Texts) -> list[Aligned]:
        """What `beam` gives, and for each translated word the source word that it comes from."""
        outputs = ["translation", "score", "status", "alignment"]
        return [
            Aligned(text.decode(), score, status.decode(), tuple(_links(links)))
            for text, score, status, links in self._call(
                "align", {"text": encoded_rows(texts)}, outputs
            )
        ]

    def translate_file(
        self,
        path: str | Path,
        output: str | Path,
        *,
        format: str | None = None,
        columns: Sequence[str | int] | str | None = None,
        encoding: str = "utf-8",
        target: str | None = None,
        progress: bool = False,
    ) -> None:
        """Translate the document at `path` into one of the same format at `output`.

        `target` names the language, for a server whose bundle is too old to tell it.
        """
        from nmt_serving.formats import translate_file  # with a parser for each format

        translate_file(
            self,
            path,
            output,
            format=format,
            columns=columns,
            encoding=encoding,
            target=target,
            progress=progress,
        )

    def close(self) -> None:
        self._backend.close()

    def __enter__(self) -> "Translator":
        return self

    def __exit__(self, *_: type[BaseException] | BaseException | TracebackType | None) -> None:
        self.close()

    def _translate(self, signature: str, texts: Texts) -> list[Translation]:
        rows = self._call(
            signature, {"text": encoded_rows(texts)}, ["translation", "score", "status"]
        )
        return [Translation(text.decode(), score, status.decode()) for text, score, status in rows]

    def _call(
        self, signature: str, inputs: dict[str, list[Any]], outputs: list[str]
    ) -> Iterator[tuple[Any, ...]]:
        if len({len(values) for values in inputs.values()}) > 1:
            counts = ", ".join(f"{len(values)} of {name}" for name, values in inputs.items())
            raise ValueError(f"each row needs one of every input, but there are {counts}")
        for rows in self._requests(inputs):
            request = {name: values[rows] for name, values in inputs.items()}
            reply = self._backend.call(signature, request)
            for name in outputs:
                column = reply.get(name, [])
                if not _holds(column, [_KINDS[name]]) or len(column) != len(request["text"]):
                    raise ServerError(
                        f"the reply does not hold one {name!r} for each row; "
                        "is the model one that nmt export wrote?"
                    )
            yield from zip(*(reply[name] for name in outputs), strict=True)

    def _requests(self, inputs: dict[str, list[Any]]) -> Iterator[slice]:
        sides = [inputs[name] for name in ("text", "translation") if name in inputs]
        start = size = 0
        for index, row in enumerate(zip(*sides, strict=True)):
            row_size = sum(map(len, row))
            if index > start and (
                index - start == self._max_rows or size + row_size > self._max_bytes
            ):
                yield slice(start, index)
                start, size = index, 0
            size += row_size
        if sides[0]:
            yield slice(start, None)


def _holds(value: Any, kind: Any) -> bool:
    if isinstance(kind, list):
        return isinstance(value, list) and all(_holds(entry, kind[0]) for entry in value)
    return isinstance(value, kind)


def _links(alignment: bytes) -> Iterator[Link]:
    for found in _LINK.findall(alignment):
        source_start, source_end, target_start, target_end = map(int, found)
        yield Link((source_start, source_end), (target_start, target_end))


def _for_each(option: Any, rows: list[bytes]) -> list[Any]:
    return list(option) if isinstance(option, Iterable) else [option] * len(rows)


def _int32(value: int) -> int:
    return max(-1, min(operator.index(value), _INT32_MAX))


def _float32(value: float) -> float:
    """JSON has no NaN, and the server fails a whole request for a number beyond float32."""
    return float(value) if abs(value) < 1e38 else -1.0

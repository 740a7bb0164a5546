"""Calling TensorFlow Serving's REST API, without TensorFlow."""

import array
import base64
import json
from collections.abc import Mapping, Sequence
from typing import Any

import requests
import urllib3
from requests.adapters import HTTPAdapter

from nmt_export.server_settings import REQUESTS_IN_FLIGHT
from nmt_serving.endpoint import Endpoint, Patience
from nmt_serving.remote import AttemptError, Fault, RemoteBackend

_FAULTS = {
    400: Fault.REFUSED,
    401: Fault.DENIED,
    403: Fault.DENIED,
    404: Fault.NOT_FOUND,
    407: Fault.PROXY,
    413: Fault.REFUSED,
    429: Fault.UNAVAILABLE,
    502: Fault.UNAVAILABLE,
    503: Fault.UNAVAILABLE,
    504: Fault.TIMEOUT,
}
_CONNECT_SECONDS = 10.0


class RestBackend(RemoteBackend):
    def __init__(self, endpoint: Endpoint, patience: Patience) -> None:
        super().__init__(endpoint, patience)
        self._session = requests.Session()
        self._session.auth = lambda request: request  # or a .netrc would replace the user's login
        for scheme in ("http://", "https://"):  # threads may share a translator
            self._session.mount(scheme, HTTPAdapter(pool_maxsize=REQUESTS_IN_FLIGHT))

    def _attempt(self, signature: str, inputs: Mapping[str, Sequence[Any]]) -> dict[str, list[Any]]:
        body = {"signature_name": signature, "inputs": inputs}
        response = self._post(json.dumps(body, default=_json_string, ensure_ascii=False).encode())
        if response.status_code != 200:
            fault = _FAULTS.get(response.status_code, Fault.FAILED)
            raise AttemptError(fault, _reason(response), _retry_after(response))
        try:
            outputs = json.loads(response.content)["outputs"]
            return {name: _as_in_tensor(rows) for name, rows in outputs.items()}
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            raise AttemptError(Fault.FOREIGN, response.content[:100]) from error

    def _post(self, body: bytes) -> requests.Response:
        endpoint, tls, timeout = self._endpoint, self._endpoint.tls, self._patience.timeout
        try:
            return self._session.post(
                f"{endpoint.url}:predict",
                data=body,
                headers={"content-type": "application/json", **endpoint.headers},
                timeout=(min(timeout, _CONNECT_SECONDS), timeout),
                proxies={"no_proxy": endpoint.host} if endpoint.is_on_this_machine else None,
                allow_redirects=False,  # the text goes only where the user sent it
                verify=str(tls.ca_file) if tls.ca_file else True,
                cert=(str(tls.cert_file), str(tls.key_file)) if tls.cert_file else None,
            )
        except requests.RequestException as error:
            cause = _first_cause(error)
            if isinstance(error, requests.exceptions.ProxyError):
                raise AttemptError(Fault.PROXY, cause) from error
            if isinstance(error, requests.ConnectTimeout):  # nothing was sent, so it can be again
                raise AttemptError(Fault.UNAVAILABLE, "connecting timed out") from error
            if isinstance(error, requests.Timeout) or isinstance(cause, TimeoutError):
                raise AttemptError(Fault.TIMEOUT, f"waited {timeout:g} s") from error
            if isinstance(error, requests.exceptions.SSLError):
                raise AttemptError(Fault.TLS, cause) from error
            is_lost = requests.ConnectionError | requests.exceptions.ChunkedEncodingError
            fault = Fault.UNAVAILABLE if isinstance(error, is_lost) else Fault.FAILED
            raise AttemptError(fault, cause) from error

    def close(self) -> None:
        self._session.close()


def _json_string(row: bytes) -> str | dict[str, str]:
    try:
        return row.decode()
    except UnicodeDecodeError:
        return {"b64": base64.b64encode(row).decode()}


def _as_in_tensor(value: Any) -> Any:
    if isinstance(value, list):
        return [_as_in_tensor(entry) for entry in value]
    if isinstance(value, float):
        return array.array("f", [value])[0]  # the float32 that these digits stand for
    return value.encode() if isinstance(value, str) else value


def _reason(response: requests.Response) -> str:
    try:
        return str(response.json()["error"])
    except (ValueError, LookupError, TypeError):  # a proxy's own page
        return f"HTTP {response.status_code} {response.reason}"


def _retry_after(response: requests.Response) -> float:
    try:
        return urllib3.Retry().parse_retry_after(response.headers.get("retry-after", "0"))
    except urllib3.exceptions.InvalidHeader:
        return 0


def _first_cause(error: BaseException) -> BaseException:
    """Such as "Connection refused", without the layers that wrap it."""
    while cause := error.__cause__ or error.__context__:
        error = cause
        if isinstance(error, OSError):  # beyond it lies whatever our caller was handling
            break
    return error

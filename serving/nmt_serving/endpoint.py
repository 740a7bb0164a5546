"""Where a served model is, and how to talk to it."""

import base64
import ipaddress
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

from nmt_model.config import Checked, bounded
from nmt_model.errors import ConfigError

DEFAULT_MODEL = "nmt"
GRPC_PORT = 8500
REST_PORT = 8501

_DEFAULT_PORTS = {"http": 80, "https": 443, "grpc": GRPC_PORT, "grpcs": 443}
_PATH = re.compile(
    r"(?P<prefix>(?:(?!/v1/models)/[^/]+)*)"
    r"(?:/v1/models/(?P<model>[^/:]+)"
    r"(?:/versions/(?P<number>[0-9]{1,18})|/labels/(?P<label>[^/:]+))?(?::predict)?)?/?"
)


@dataclass(frozen=True)
class Patience(Checked):
    # Seconds for one request. Longer than the server's own 30, so that its answer comes first.
    timeout: float = bounded(40.0, 0.001, 86_400)
    retries: int = bounded(3, 0)


@dataclass(frozen=True)
class Tls:
    """PEM files: the authorities to trust in place of the public ones, and our own identity."""

    ca_file: str | Path | None = None
    cert_file: str | Path | None = None
    key_file: str | Path | None = None

    def __post_init__(self) -> None:
        if bool(self.cert_file) != bool(self.key_file):
            raise ConfigError("a client certificate needs both cert_file and key_file")
        for path in (self.ca_file, self.cert_file, self.key_file):
            if path and not Path(path).is_file():
                raise ConfigError(f"there is no certificate or key file {path}")


@dataclass(frozen=True)
class Endpoint:
    scheme: str
    authority: str  # host:port
    prefix: str  # what a proxy puts before /v1/models
    model: str
    version: int | str | None  # a number, a label, or the newest
    tls: Tls
    headers: Mapping[str, str] = field(repr=False)

    def __post_init__(self) -> None:
        if self.tls != Tls() and not self.uses_tls:
            raise ConfigError(f"certificates need {self.scheme}s://, not {self.scheme}://")
        if isinstance(self.version, int) and not 0 <= self.version < 2**63:
            raise ConfigError(f"a model has no version {self.version}")
        if self.prefix and self.is_grpc:
            raise ConfigError(f"a gRPC address cannot hold the path {self.prefix}")

    @classmethod
    def parse(
        cls,
        url: str,
        model: str | None,
        version: int | str | None,
        tls: Tls,
        headers: Mapping[str, str],
    ) -> "Endpoint":
        """`model` and `version`, where given, take the place of those in the URL."""
        try:
            parts = urlsplit(url)
            port = parts.port
        except ValueError as error:
            raise ConfigError(f"the server's URL is malformed: {error}") from error
        path = _PATH.fullmatch(parts.path)
        if parts.scheme not in _DEFAULT_PORTS or not parts.hostname or not path or parts.query:
            raise ConfigError(
                "a server's URL is http(s)://HOST:PORT or grpc(s)://HOST:PORT, then optionally "
                "/v1/models/NAME, then optionally /versions/NUMBER or /labels/LABEL"
            )
        if version is None and path["number"]:
            version = int(path["number"])
        elif version is None and path["label"]:
            version = unquote(path["label"])
        login, _, authority = parts.netloc.rpartition("@")
        if login:  # as a header, it works over gRPC too and stays out of messages
            token = base64.b64encode(unquote(login).encode()).decode()
            headers = {"authorization": f"Basic {token}", **headers}
        if port is None:
            authority = f"{authority.rstrip(':')}:{_DEFAULT_PORTS[parts.scheme]}"
        model = model or unquote(path["model"] or DEFAULT_MODEL)
        headers = {name.lower(): value for name, value in headers.items()}
        return cls(parts.scheme, authority, path["prefix"], model, version, tls, headers)

    @property
    def is_grpc(self) -> bool:
        return self.scheme.startswith("grpc")

    @property
    def uses_tls(self) -> bool:
        return self.scheme.endswith("s")

    @property
    def host(self) -> str:
        return urlsplit(f"//{self.authority}").hostname or ""

    @property
    def is_on_this_machine(self) -> bool:
        """A proxy could not reach such a server, and has no business seeing its text."""
        try:
            address = ipaddress.ip_address(self.host)
        except ValueError:
            return self.host.rstrip(".").rpartition(".")[2] == "localhost"
        address = getattr(address, "ipv4_mapped", None) or address
        return address.is_loopback or address.is_unspecified

    @property
    def url(self) -> str:
        url = f"{self.scheme}://{self.authority}{self.prefix}{model_path(self.model)}"
        if isinstance(self.version, str):
            return f"{url}/labels/{quote(self.version, safe='')}"
        return url if self.version is None else f"{url}/versions/{self.version}"


def model_path(model: str) -> str:
    return f"/v1/models/{quote(model, safe='')}"

"""Addresses, request sizes, retries, errors, proxies and TLS, against a server that echoes."""

import base64
import socket
import time
from contextlib import ExitStack, suppress
from http.server import BaseHTTPRequestHandler
from types import SimpleNamespace

import pytest
import trustme
from grpc import StatusCode

from nmt_model.errors import ConfigError, ServerError
from nmt_serving import Translation, Translator, remote
from nmt_serving.built_in.service import RequestError, Service
from nmt_serving.built_in.versions import Versions
from nmt_serving.endpoint import Endpoint, Tls
from nmt_serving.translator import SERVER_REQUEST_ROWS
from support.servers import ROUTES, free_ports, http_server, in_thread

FLOAT32_TENTH = 0.10000000149011612
HELLO = [Translation("Hello", FLOAT32_TENTH, "ok")]
every_route = pytest.mark.parametrize("route", ROUTES)


class Model:
    """A version whose `faults` and `delay` tests may set."""

    def __init__(self, signatures):
        self.number, self.signatures = 1, signatures
        self.faults, self.delay, self.requests, self.headers = [], 0, [], []

    def call(self, signature, inputs):
        self.requests.append(inputs["text"])
        time.sleep(self.delay)
        if self.faults:
            raise self.faults.pop(0)
        texts = [row.replace(b"huge", b"x" * 5_000_000) for row in inputs["text"]]
        size = len(texts)
        return {"translation": texts, "score": [FLOAT32_TENTH] * size, "status": [b"ok"] * size}


def serve(model, authority=None, name="nmt", **options):
    service = Service(name, SimpleNamespace(current=model))
    return in_thread(service, model.headers, authority, **options)


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    """Those that the client takes, which pass at once."""
    taken = []
    monkeypatch.setattr(remote, "time", SimpleNamespace(sleep=taken.append))
    return taken


@pytest.fixture(scope="module")
def signatures(echo_bundle):
    versions = Versions(echo_bundle.parent, 1)
    versions.refresh()
    return versions.current.signatures


@pytest.fixture
def model(signatures):
    return Model(signatures)


@pytest.fixture(params=ROUTES)
def url(request, model):
    with serve(model) as urls:
        yield urls[request.param]


def greedy(url, texts=("Hello",), **options):
    with Translator.connect(url, **options) as translator:
        return translator.greedy(texts)


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("http://h:8501", "http://h:8501/v1/models/nmt"),
        ("https://h/", "https://h:443/v1/models/nmt"),
        ("grpc://[::1]", "grpc://[::1]:8500/v1/models/nmt"),
        ("grpcs://h:9/v1/models/es/versions/007", "grpcs://h:9/v1/models/es/versions/7"),
        ("http://h:9/v1/models/es/labels/new:predict", "http://h:9/v1/models/es/labels/new"),
        ("https://me:secret@h:9/api/mt", "https://h:9/api/mt/v1/models/nmt"),
    ],
)
def test_urls_are_completed(url, expected):
    assert Endpoint.parse(url, None, None, Tls(), {}).url == expected


@pytest.mark.parametrize(
    ("url", "options", "cause"),
    [
        ("localhost:8501", {}, "HOST:PORT"),
        ("ftp://localhost", {}, "HOST:PORT"),
        ("http://", {}, "HOST:PORT"),
        ("http://localhost/v1/models/nmt/versions/new", {}, "NUMBER"),
        ("http://localhost/?model=nmt", {}, "HOST:PORT"),
        ("http://localhost:port", {}, "malformed"),
        ("grpc://localhost/nmt", {}, "cannot hold the path /nmt"),
        ("http://localhost", {"version": -1}, "version"),
        ("http://localhost", {"timeout": 0}, "timeout"),
        ("http://localhost", {"retries": -1}, "retries"),
        ("http://localhost", {"ca_file": __file__}, "need https://"),
        ("https://localhost", {"ca_file": "absent.pem"}, "absent.pem"),
        ("https://localhost", {"cert_file": __file__}, "both"),
    ],
)
def test_bad_settings_are_refused_before_anything_is_sent(url, options, cause):
    with pytest.raises(ConfigError, match=cause):
        Translator.connect(url, **options)


@every_route
def test_keywords_replace_the_model_and_version_of_the_url(route, model):
    with serve(model, name=(name := "en→es 100%?")) as urls:
        url = f"{urls[route]}/v1/models/old/versions/9"
        assert greedy(url, model=name, version=1) == HELLO
        with pytest.raises(ServerError, match=r"is not served.*label: new#1"):
            greedy(url, model=name, version="new#1")


def test_the_users_login_reaches_the_server_and_no_other_does(url, model, tmp_path, monkeypatch):
    (tmp_path / "netrc").write_text("default login other password secret")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    greedy(url.replace("://", "://me:p%40ss@"), headers={"X-Team": "docs"})
    greedy(url, headers={"Authorization": "Bearer mine"})
    greedy(url)
    basic = f"Basic {base64.b64encode(b'me:p@ss').decode()}"
    assert [each.get("authorization") for each in model.headers] == [basic, "Bearer mine", None]
    assert model.headers[0]["x-team"] == "docs"


@pytest.fixture
def dead_proxy(monkeypatch):
    (port,) = free_ports(1)
    for name in ("no_proxy", "NO_PROXY", "no_grpc_proxy"):
        monkeypatch.delenv(name, raising=False)
    for name in ("http_proxy", "https_proxy", "all_proxy", "grpc_proxy"):
        monkeypatch.setenv(name, f"http://127.0.0.1:{port}")


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_text_for_this_machine_never_goes_to_a_proxy(url, dead_proxy, host):
    assert greedy(url.replace("127.0.0.1", host)) == HELLO


def test_a_proxy_that_fails_gets_the_blame(dead_proxy):
    with pytest.raises(ServerError, match=r"through the proxy.*refused"):
        greedy("http://server.invalid")


@pytest.mark.parametrize("row", ["text", {"key": "text"}, [7]])
def test_only_a_list_of_texts_is_taken(row):
    with pytest.raises(TypeError, match="text"):
        greedy("http://127.0.0.1:9", row)


def test_jobs_are_cut_by_rows_and_by_bytes(url, model):
    texts = [str(n) for n in range(600)] + [f"{n:999}" for n in range(100)] + ["a" * 90_000, "b"]
    assert [result.text for result in greedy(url, texts)] == texts
    requests = model.requests
    assert max(map(len, requests)) == SERVER_REQUEST_ROWS
    assert all(len(rows) == 1 or sum(map(len, rows)) <= 30_000 for rows in requests)
    assert len(requests) < 15


def test_a_reply_may_pass_four_mebibytes(url):
    assert len(greedy(url, ["huge"])[0].text) == 5_000_000


@pytest.mark.parametrize("code", [StatusCode.UNAVAILABLE, StatusCode.RESOURCE_EXHAUSTED])
def test_a_request_that_was_turned_away_is_sent_again(url, model, code):
    model.faults = [RequestError("queue is full", code)] * 5
    with pytest.raises(ServerError, match=r"overloaded \(tried 3 times\): queue is full"):
        greedy(url, retries=2)
    assert greedy(url, retries=2) == HELLO
    assert len(model.requests) == 6


@pytest.mark.parametrize(
    ("code", "meaning"),
    [
        (StatusCode.INVALID_ARGUMENT, "refused the request"),
        (StatusCode.NOT_FOUND, "is not served; check the model's name and version"),
        (StatusCode.DEADLINE_EXCEEDED, "did not answer in time"),
        (StatusCode.INTERNAL, "failed"),
    ],
)
def test_other_errors_are_explained_on_one_line_and_not_retried(url, model, code, meaning):
    model.faults = [RequestError("the cause\n\tand more", code)]
    with pytest.raises(ServerError) as caught:
        greedy(url)
    assert str(caught.value) == f"{url}/v1/models/nmt {meaning}: the cause and more"
    assert len(model.requests) == 1


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        (StatusCode.CANCELLED, "{{function_node f}} Function was cancelled before it was started"),
        (StatusCode.INTERNAL, "Missing 0-th output from {{node cond/BatchFunction}}"),
    ],
)
def test_a_request_stopped_by_a_neighbours_deadline_is_sent_again(url, model, code, cause):
    model.faults = [RequestError(cause, code)]
    assert greedy(url, retries=1) == HELLO


def test_a_timeout_in_a_servers_batch_queue_is_not_retried(url, model):
    cause = "Run() timeout exceeded while waiting in batching queue"
    model.faults = [RequestError(cause, StatusCode.RESOURCE_EXHAUSTED)] * 4
    with pytest.raises(ServerError, match="did not answer in time"):
        greedy(url)
    assert len(model.requests) == 1


def test_a_connection_that_times_out_is_tried_again():
    with socket.create_server(("127.0.0.1", 0), backlog=0) as listener, ExitStack() as stack:
        with suppress(TimeoutError):
            for _ in range(200):  # until the listener's queue is full
                stack.enter_context(socket.create_connection(listener.getsockname(), 0.2))
        with pytest.raises(ServerError, match=r"tried 3 times\): connecting timed out"):
            greedy(f"http://127.0.0.1:{listener.getsockname()[1]}", timeout=0.1, retries=2)


def test_a_slow_server_times_out_and_is_not_asked_again(url, model):
    model.delay = 2
    with pytest.raises(ServerError, match="did not answer in time: "):
        greedy(url, timeout=0.3)
    assert len(model.requests) <= 1


@every_route
def test_an_absent_server_is_named_without_the_password(route):
    (port,) = free_ports(1)
    with pytest.raises(ServerError, match=rf"^{route}://127.0.0.1:{port}/.* unreachable.*refused"):
        greedy(f"{route}://me:secret@127.0.0.1:{port}")


@pytest.mark.slow
def test_the_command_line_reports_an_absent_model_in_one_line(nmt, model):
    with serve(model) as urls:
        done = nmt("translate", "Hi", "--server", f"{urls['http']}/v1/models/other")
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1)
    assert "other is not served" in done.stderr


NULL_REPLY = (
    b'HTTP/1.0 200 OK\r\n\r\n{"outputs": {"translation": [null], "score": [0.5], "status": ["ok"]}}'
)


class RawReply(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["content-length"]))
        with suppress(OSError):
            self.wfile.write(self.server.reply)


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (b"HTTP/1.0 200 OK\r\n\r\n<html>Welcome</html>", "did not answer as TensorFlow Serving"),
        (b'HTTP/1.0 200 OK\r\n\r\n{"outputs": [0.5]}', "did not answer as TensorFlow Serving"),
        (b'HTTP/1.0 200 OK\r\n\r\n{"outputs": {"translation": []}}', "one 'translation' for each"),
        (NULL_REPLY, "one 'translation' for each"),
        (NULL_REPLY.replace(b"null", b'"Hola"').replace(b"0.5", b"[]"), "one 'score' for each"),
        (b"HTTP/1.0 401 Unauthorized\r\n\r\n", "denied access: HTTP 401"),
        (b"HTTP/1.0 503 Busy\r\nRetry-After: soon\r\n\r\n", "tried 4 times"),
        (b"HTTP/1.0 429 Busy\r\nRetry-After: 3600\r\n\r\n", "overloaded: .*wait of 3600 s"),
        (b"HTTP/1.0 502 Bad Gateway\r\n\r\n<html>", r"tried 4 times\): HTTP 502 Bad Gateway"),
        (b"HTTP/1.0 307 Moved\r\nLocation: /elsewhere\r\n\r\n", "failed: HTTP 307"),
        (b"HTTP/1.0 200 OK\r\nContent-Length: 99\r\n\r\n{", "tried 4 times"),
        (b"", "tried 4 times"),
    ],
)
def test_replies_from_something_else_are_clear_errors(reply, cause):
    with http_server(RawReply, reply=reply) as url, pytest.raises(ServerError, match=cause):
        greedy(url)


def test_the_client_waits_as_long_as_it_is_asked_to(pauses):
    reply = b"HTTP/1.0 429 Too Many Requests\r\nRetry-After: 7\r\n\r\n"
    with http_server(RawReply, reply=reply) as url, pytest.raises(ServerError, match="2 times"):
        greedy(url, retries=1)
    assert [int(pause) for pause in pauses] == [7]


@pytest.fixture
def authority(tmp_path):
    created = trustme.CA()
    created.cert_pem.write_to_path(tmp_path / "ca.pem")
    return created


@every_route
def test_tls_checks_the_server(route, model, authority, tmp_path):
    with serve(model, authority) as urls:
        assert greedy(urls[route], ca_file=tmp_path / "ca.pem") == HELLO
        with pytest.raises(ServerError, match="CERTIFICATE_VERIFY_FAILED"):
            greedy(urls[route])
    assert len(model.requests) == 1


@every_route
def test_tls_can_identify_the_client(route, model, authority, tmp_path):
    identity = authority.issue_cert("client.example")
    files = {name: tmp_path / f"{name}.pem" for name in ("cert_file", "key_file")}
    identity.cert_chain_pems[0].write_to_path(files["cert_file"])
    identity.private_key_pem.write_to_path(files["key_file"])
    with serve(model, authority, checks_clients=True) as urls:
        assert greedy(urls[route], ca_file=tmp_path / "ca.pem", **files) == HELLO
        with pytest.raises(ServerError):
            greedy(urls[route], ca_file=tmp_path / "ca.pem")


@pytest.mark.slow
def test_the_command_line_takes_an_authority_and_a_timeout(nmt, model, authority, tmp_path):
    with serve(model, authority) as urls:
        command = "translate", "Hello", "--server", urls["http"], "--ca-file", tmp_path / "ca.pem"
        assert nmt(*command).stdout == "Hello\n"
        model.delay = 2
        assert "waited 0.3 s" in nmt(*command, "--timeout", 0.3).stderr

"""Either engine moves between versions, of any kind of bundle, without losing a request."""

import itertools
import shutil
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests
import yaml

from nmt_export.export import export
from nmt_export.signatures import INPUTS
from nmt_model.errors import ServerError
from nmt_model.translation.options import EngineOptions, has_int8_instructions
from nmt_serving import Translator
from support import tools
from support.checkpoints import write_random_marian
from support.echo_bundle import BEAM, write_echo_bundle
from support.servers import ENGINES, ROUTES, running
from support.toy_language import make_pairs

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module", params=ENGINES)
def served(request, echo_bundle, tmp_path_factory):
    """A server, and a function that moves a copy of a bundle in as its next version."""
    base, numbers = tmp_path_factory.mktemp("base"), itertools.count(1)

    def publish(bundle):
        return shutil.copytree(bundle, base / "partial").rename(base / str(next(numbers)))

    publish(echo_bundle)
    with running(request.param, base) as server:
        yield server, publish


def serve_next(served, bundle):
    server, publish = served
    version = publish(bundle)
    server.wait_for(int(version.name))
    return version


def withdraw(version):
    shutil.rmtree(version.rename(version.with_name("withdrawn")))


def test_versions_come_and_go_under_load(served, echo_bundle, tmp_path):
    server, _ = served
    first, is_done = serve_next(served, echo_bundle), threading.Event()

    def client(route):
        seen = []
        with Translator.connect(server.urls[route], retries=0) as remote:
            while not is_done.wait(0.02):
                seen.append(remote.beam(["a"])[0].text)
            return [text for text, _ in itertools.groupby([*seen, remote.beam(["a"])[0].text])]

    newer = write_echo_bundle(tmp_path / "1", "!")
    with ThreadPoolExecutor(8) as pool:
        clients = pool.map(client, ROUTES * 4)
        try:
            second = serve_next(served, newer)
            assert server.post({"inputs": ["a"]}).json()["outputs"]["translation"] == ["a!"]
            withdraw(second)
            server.wait_for(int(first.name))
        finally:
            is_done.set()
    assert list(clients) == [["a", "a!", "a"]] * 8


def test_a_broken_version_leaves_the_last_one_serving(served, echo_bundle, tmp_path):
    server, publish = served
    good = serve_next(served, echo_bundle)
    (shutil.copytree(echo_bundle, tmp_path / "1") / "saved_model.pb").write_bytes(b"half")
    broken = publish(tmp_path / "1")
    server.wait_until(lambda: int(broken.name) in server.states())
    assert server.states()[int(good.name)] == "AVAILABLE" != server.states()[int(broken.name)]
    assert server.post({"instances": ["a"]}).ok
    withdraw(broken)


@pytest.mark.parametrize("route", ROUTES)
def test_a_client_follows_the_served_defaults_and_does_without_them(
    served, echo_bundle, tmp_path, route
):
    def defaults():
        (alternatives,) = remote.nbest(["a"])
        return int(alternatives.text), pytest.approx(alternatives.score)

    with Translator.connect(served[0].urls[route]) as remote:
        serve_next(served, echo_bundle)
        assert defaults() == (BEAM.beam_width, BEAM.length_penalty)
        assert remote.manifest.keys() == {"source", "target", "options"}  # and no folder's name
        assert (remote.manifest["source"], remote.manifest["target"]) == ("de", "ja")
        serve_next(served, write_echo_bundle(tmp_path / "1", names=["nbest"], format=1))
        assert (remote.manifest, defaults()) == (None, (5, 0.6))
        with pytest.raises(ServerError, match=r'export the model again.*"align"'):
            remote.align(["a"])


@pytest.fixture(scope="module")
def imported(tmp_path_factory):
    """A foreign checkpoint's bundle, in int8 where this CPU allows."""
    folder = tmp_path_factory.mktemp("imported")
    options = EngineOptions(precision="int8" if has_int8_instructions() else "float32")
    with Translator.load(
        bundle := export(write_random_marian(folder / "marian"), folder / "base", options)
    ) as local:
        yield bundle, local


def test_an_imported_int8_bundle_gives_the_local_results(served, imported):
    bundle, local = imported
    serve_next(served, bundle)
    sources, targets = zip(*make_pairs(5), strict=True)
    calls = {name: [sources] for name in INPUTS} | {"score": [sources, targets]}
    for route, (method, arguments) in itertools.product(ROUTES, calls.items()):
        with Translator.connect(served[0].urls[route]) as remote:
            results, expected = (getattr(side, method)(*arguments) for side in (remote, local))
        for result, wanted in zip(results, expected, strict=True):
            assert result.score == pytest.approx(wanted.score, rel=1e-3), method
            assert getattr(result, "text", None) == getattr(wanted, "text", None)


def test_the_probes_tell_a_working_server_from_an_empty_one(served, echo_bundle):
    server, _ = served
    objects = yaml.safe_load_all((tools.SERVING / "kubernetes.yaml").read_text())
    (container,) = next(objects)["spec"]["template"]["spec"]["containers"]
    port = server.urls["http"].rpartition(":")[2]
    command = [part.replace("8501", port) for part in container["livenessProbe"]["exec"]["command"]]
    tools.program(command[0])

    def probes():
        path = container["readinessProbe"]["httpGet"]["path"]
        is_ready = requests.get(server.urls["http"] + path, timeout=30).ok
        return is_ready, subprocess.run(command, timeout=30).returncode == 0

    base = serve_next(served, echo_bundle).parent
    assert probes() == (True, True)
    for version in sorted(base.iterdir(), key=lambda folder: int(folder.name)):
        withdraw(version)
    server.wait_until(lambda: "AVAILABLE" not in server.states().values())
    assert probes() == (False, False)

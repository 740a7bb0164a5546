"""`nmt serve`, with programs that only report how they were started."""

import argparse
import csv
import json
import platform
import shlex
import shutil
import socket
import sys
from pathlib import Path

import pytest

from nmt_export import bundle_files
from nmt_export.server_settings import INTRA_OP_THREADS, REQUESTS_IN_FLIGHT, inter_op_threads
from nmt_serving.server import add_serve_verb
from nmt_serving.server_command import IMAGE
from support.servers import free_ports

pytestmark = pytest.mark.slow

FAKE_PROGRAM = """
import json, os, sys
if sys.argv[1:] == ["info"]:
    sys.exit(int(os.environ.get("DAEMON_STATUS", 0)))
print(json.dumps({"arguments": sys.argv, "log_level": os.environ.get("TF_CPP_MIN_LOG_LEVEL")}))
print("the server's own log", file=sys.stderr)
sys.exit(7)
"""


@pytest.fixture(autouse=True)
def install(tmp_path, monkeypatch):
    """Puts fakes on a PATH that holds nothing else."""
    folder = tmp_path / "bin"
    folder.mkdir()
    monkeypatch.setenv("PATH", str(folder))
    monkeypatch.delenv("TF_CPP_MIN_LOG_LEVEL", raising=False)

    def write(*names):
        for name in names:
            (folder / name).write_text(f"#!{sys.executable}{FAKE_PROGRAM}")
            (folder / name).chmod(0o755)

    return write


@pytest.fixture
def base(tmp_path, echo_bundle):
    folder = tmp_path.resolve() / 'my "bundles", a:b $(x) é'
    shutil.copytree(echo_bundle, folder / "1")
    return folder


@pytest.fixture
def ports():
    return free_ports(2)


@pytest.fixture
def serve(nmt, ports):
    return lambda *options: nmt("serve", "--rest-port", ports[0], "--grpc-port", ports[1], *options)


def values(arguments, flag):
    return [each.partition("=")[2] for each in arguments if each.startswith(f"--{flag}=")]


@pytest.mark.parametrize(
    ("programs", "daemon_status", "machine", "host", "chosen"),
    [
        (["docker", "tensorflow_model_server"], 0, "x86_64", "127.0.0.1", "docker"),
        (["docker"], 0, "AMD64", "0.0.0.0", "docker"),
        (["docker"], 1, "x86_64", "127.0.0.1", "nmt"),
        (["docker"], 0, "aarch64", "127.0.0.1", "nmt"),
        (["tensorflow_model_server"], 0, "x86_64", "::1", "nmt"),
        (["docker", "tensorflow_model_server"], 0, "x86_64", "0.0.0.0", "tensorflow_model_server"),
        ([], 0, "x86_64", "0.0.0.0", "nmt"),
    ],
)
def test_the_default_engine(
    install, base, monkeypatch, capsys, programs, daemon_status, machine, host, chosen
):
    install(*programs)
    monkeypatch.setenv("DAEMON_STATUS", str(daemon_status))
    monkeypatch.setattr(platform, "machine", lambda: machine)
    parser = argparse.ArgumentParser()
    add_serve_verb(parser.add_subparsers())
    options = parser.parse_args(["serve", str(base), "--host", host, "--dry-run"])
    options.run(options)
    command = shlex.split(printed := capsys.readouterr().out)
    assert command[0] == chosen
    if chosen == "nmt":  # the command is one that it takes itself
        options = parser.parse_args([*command[1:], "--dry-run"])
        options.run(options)
        assert capsys.readouterr().out == printed


def test_the_binary_gets_our_settings(serve, install, base, ports, monkeypatch):
    install("docker", "tensorflow_model_server")
    monkeypatch.chdir(base.parent)
    done = serve(base.name, "--engine", "binary", "--name", 'a "b"; c', "--cores", 6)
    program, *flags = json.loads(done.stdout)["arguments"]
    assert Path(program).name == "tensorflow_model_server"
    assert {
        f"--rest_api_port={ports[0]}",
        f"--port={ports[1]}",
        '--model_name=a "b"; c',
        f"--model_base_path={base}",
        "--enable_batching=false",
        f"--rest_api_num_threads={REQUESTS_IN_FLIGHT}",
        f"--grpc_max_threads={REQUESTS_IN_FLIGHT}",
        f"--tensorflow_intra_op_parallelism={INTRA_OP_THREADS}",
        f"--tensorflow_inter_op_parallelism={inter_op_threads(6)}",
    } < set(flags)
    assert "enable: true" in Path(*values(flags, "monitoring_config_file")).read_text()
    assert "serving with TensorFlow Serving's binary" in done.stderr
    assert f"http://127.0.0.1:{ports[0]}/v1/models/a%20%22b%22%3B%20c" in done.stderr
    assert "every network interface and has no authentication" in done.stderr
    assert (done.returncode, json.loads(done.stdout)["log_level"]) == (7, None)
    assert done.stderr.endswith("the server's own log\n")


def test_docker_mounts_what_the_flags_name_and_stays_on_this_host(serve, install, base, ports):
    install("docker")
    done = serve(base, "--engine", "docker")
    arguments = json.loads(done.stdout)["arguments"]
    docker, flags = arguments[: arguments.index(IMAGE)], arguments[arguments.index(IMAGE) :]
    assert values(docker, "publish") == [f"127.0.0.1:{port}:{port}" for port in ports]
    assert values(flags, "port") == [str(ports[1])]
    bundles, monitoring = csv.reader(values(docker, "mount"))
    (inner_base,) = values(flags, "model_base_path")
    assert bundles == ["type=bind", f"source={base}", f"target={inner_base}", "readonly"]
    assert [monitoring[2].removeprefix("target=")] == values(flags, "monitoring_config_file")
    assert "authentication" not in done.stderr
    printed = serve(base, "--engine", "docker", "--dry-run").stdout
    assert shlex.split(printed) == ["docker", *arguments[1:]]


def test_another_host_draws_a_warning(serve, install, base, ports):
    install("docker")
    done = serve(base, "--engine", "docker", "--host", "0.0.0.0")
    assert f"--publish=0.0.0.0:{ports[0]}:{ports[0]}" in json.loads(done.stdout)["arguments"]
    assert "no authentication" in done.stderr
    assert (
        "--publish=[::]:" in serve(base, "--engine", "docker", "--host", "::", "--dry-run").stdout
    )


def test_without_a_base_it_serves_the_built_in_model(serve, bundle):
    assert str(bundle.parent.resolve()) in shlex.split(serve("--dry-run").stdout)


def test_a_model_is_named_as_for_any_other_verb(serve, bundle, base):
    assert str(bundle.parent.resolve()) in shlex.split(serve("built-in", "--dry-run").stdout)
    assert_refused(serve(base, "--target", "es", "--dry-run"), "de to ja, not de to es")


def assert_refused(done, *causes):
    assert done.returncode in (1, 2)
    assert (done.stdout, done.stderr.count("\n")) == ("", 1)
    assert all(cause in done.stderr for cause in causes), done.stderr


@pytest.mark.parametrize("engine", ["docker", "binary"])
def test_a_missing_program_is_named_with_a_way_out(serve, base, engine):
    assert_refused(serve(base, "--engine", engine), " (https://", "--engine built-in")


@pytest.mark.parametrize(("engine", "taken"), [("binary", 0), ("docker", 1), ("built-in", 1)])
def test_a_taken_port_starts_nothing(serve, install, base, ports, engine, taken):
    install("docker", "tensorflow_model_server")
    with socket.create_server(("127.0.0.1", ports[taken]), reuse_port=True):
        assert_refused(serve(base, "--engine", engine), f"{ports[taken]}: Address already in use")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--rest-port", 9, "--grpc-port", 9], "different ports"),
        (["--grpc-port", 70000], "from 1 to 65535"),
        (["--name", "en/es"], "cannot name a model"),
        (["--host", "everywhere"], "--host"),
    ],
)
def test_bad_options_start_nothing(serve, install, base, options, cause):
    install("docker")
    assert_refused(serve(base, *options), cause)


def test_a_base_that_cannot_be_served_starts_nothing(serve, install, base):
    install("docker")
    assert_refused(serve(base / "absent"), "no numbered version", "nmt export")
    assert_refused(serve(base / "1"), "is one version")
    (base / "1" / "saved_model.pb").write_bytes(b"half")
    assert_refused(serve(base), "damaged")
    (base / "2").mkdir()
    assert_refused(serve(base), "is not a bundle")


def test_an_int8_bundle_is_refused_where_it_would_crawl(serve, install, base, monkeypatch):
    install("docker")
    monkeypatch.setenv("ONEDNN_MAX_CPU_ISA", "AVX2")
    manifest = base / "1" / bundle_files.MANIFEST
    manifest.write_text(manifest.read_text().replace("float32", "int8"))
    assert_refused(serve(base), "int8 needs")

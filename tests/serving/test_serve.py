"""`nmt serve`, with programs that only report how they were started."""

import csv
import json
import shlex
import sys
from pathlib import Path

import pytest

from nmt_export import bundle_files
from nmt_export.server_settings import INTRA_OP_THREADS, inter_op_threads
from nmt_model.storage.folders import write_manifest
from nmt_serving.server_command import IMAGE

FAKE_PROGRAM = """
import json, os, sys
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
def base(tmp_path):
    folder = tmp_path.resolve() / 'my "bundles", a:b $(x) é'
    (folder / "1" / bundle_files.MANIFEST).parent.mkdir(parents=True)
    (folder / "1" / "saved_model.pb").touch()
    write_manifest(folder / "1" / bundle_files.MANIFEST, bundle_files.FORMAT_VERSION, {})
    return folder


def values(arguments, flag):
    return [each.partition("=")[2] for each in arguments if each.startswith(f"--{flag}=")]


def test_the_server_itself_is_preferred_and_gets_our_settings(nmt, install, base, monkeypatch):
    install("docker", "tensorflow_model_server")
    monkeypatch.chdir(base.parent)
    done = nmt("serve", base.name, "--name", 'a "b"; c', "--rest-port", 9001, "--cores", 6)
    program, *flags = json.loads(done.stdout)["arguments"]
    assert Path(program).name == "tensorflow_model_server"
    assert {
        "--port=8500",
        "--rest_api_port=9001",
        '--model_name=a "b"; c',
        f"--model_base_path={base}",
        "--enable_batching=true",
        "--enable_per_model_batching_parameters=true",
        f"--tensorflow_intra_op_parallelism={INTRA_OP_THREADS}",
        f"--tensorflow_inter_op_parallelism={inter_op_threads(6)}",
    } < set(flags)
    assert "enable: true" in Path(*values(flags, "monitoring_config_file")).read_text()
    assert "http://127.0.0.1:9001/v1/models/a%20%22b%22%3B%20c" in done.stderr
    assert "every network interface and has no authentication" in done.stderr


def test_the_servers_log_and_exit_status_come_through(nmt, install, base):
    install("tensorflow_model_server")
    done = nmt("serve", base)
    assert (done.returncode, json.loads(done.stdout)["log_level"]) == (7, None)
    assert done.stderr.endswith("the server's own log\n")


def test_docker_mounts_what_the_flags_name_and_stays_on_this_host(nmt, install, base):
    install("docker")
    done = nmt("serve", base, "--grpc-port", 9000)
    arguments = json.loads(done.stdout)["arguments"]
    docker, flags = arguments[: arguments.index(IMAGE)], arguments[arguments.index(IMAGE) :]
    assert values(docker, "publish") == ["127.0.0.1:8501:8501", "127.0.0.1:9000:9000"]
    assert values(flags, "port") == ["9000"]
    bundles, monitoring = csv.reader(values(docker, "mount"))
    (inner_base,) = values(flags, "model_base_path")
    assert bundles == ["type=bind", f"source={base}", f"target={inner_base}", "readonly"]
    assert [monitoring[2].removeprefix("target=")] == values(flags, "monitoring_config_file")
    assert "authentication" not in done.stderr


@pytest.mark.parametrize(("host", "published"), [("0.0.0.0", "0.0.0.0"), ("::", "[::]")])
def test_another_host_draws_a_warning(nmt, install, base, host, published):
    install("docker")
    done = nmt("serve", base, "--host", host)
    assert f"--publish={published}:8501:8501" in json.loads(done.stdout)["arguments"]
    assert "no authentication" in done.stderr


def test_a_dry_run_prints_the_command_for_a_shell(nmt, install, base):
    install("docker")
    started = json.loads(nmt("serve", base).stdout)["arguments"]
    assert shlex.split(nmt("serve", base, "--dry-run").stdout) == ["docker", *started[1:]]


def assert_refused(done, *causes):
    assert done.returncode in (1, 2)
    assert (done.stdout, done.stderr.count("\n")) == ("", 1)
    assert all(cause in done.stderr for cause in causes), done.stderr


def test_with_neither_program_one_line_says_how_to_get_them(nmt, base):
    assert_refused(nmt("serve", base), "tensorflow_model_server (https://", "Docker (https://")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--rest-port", 8500], "different ports"),
        (["--grpc-port", 70000], "from 1 to 65535"),
        (["--name", "en/es"], "cannot name a model"),
        (["--host", "everywhere"], "--host"),
    ],
)
def test_bad_options_start_nothing(nmt, install, base, options, cause):
    install("docker")
    assert_refused(nmt("serve", base, *options), cause)


def test_a_base_that_cannot_be_served_starts_nothing(nmt, install, base):
    install("docker")
    assert_refused(nmt("serve", base / "absent"), "no numbered version", "nmt export")
    assert_refused(nmt("serve", base / "1"), "is one version")
    (base / "2").mkdir()
    assert_refused(nmt("serve", base), "is not a bundle")

"""The programs in serving/examples print what Python prints."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from nmt_model.translation.contract import MAX_ROW_BYTES
from support import tools

pytestmark = pytest.mark.slow

EXAMPLES = tools.SERVING / "examples"
# Enough for more than one batch.
VALID_LINES = [
    b"Good night. See you tomorrow.",
    b"",
    'She said "caf\u00e9" \\ %s $HOME \U0001f389'.encode(),
    b"  THE BOY IS <b>HERE</b>.",
    *(b"Room %d." % number for number in range(260)),
    b"a" * (MAX_ROW_BYTES + 1),
    b"The last line has no line break.",
]
ANY_LINES = [b"caf\xe9", b"nul\0byte", *VALID_LINES]


def run(command, stdin=b"", **options):
    return subprocess.run(command, input=stdin, capture_output=True, timeout=240, **options)


def assert_prints_what_python_does(command, translator, lines, **options):
    done = run(command, b"\n".join(lines).replace(b"\n", b"\r\n", 1), **options)
    assert done.returncode == 0, done.stderr.decode()
    expected = translator.beam(lines)
    assert done.stdout.decode().split("\n") == [*(result.text for result in expected), ""]
    reports = [line for line in done.stderr.decode().splitlines() if line.startswith("line ")]
    statuses = enumerate((result.status for result in expected), 1)
    assert reports == [f"line {number}: {status}" for number, status in statuses if status != "ok"]


def build(command, program, **options):
    done = run([*command, "-o", program], **options)
    assert done.returncode == 0, done.stderr.decode()
    assert b"libpython" not in run([tools.program("ldd"), program]).stdout
    return program


def build_c(folder, include, libraries, *names):
    strict = ["-std=c11", "-Wall", "-Wextra", "-Werror", "-isystem", include]
    linking = [f"-L{libraries}", f"-Wl,-rpath,{libraries}", *names]
    command = [tools.program("cc"), EXAMPLES / "c/translate.c", *strict, *linking]
    return build(command, folder / "translate")


@pytest.fixture(scope="module")
def c_program(tmp_path_factory):
    prefix, folder = tools.libtensorflow(), tmp_path_factory.mktemp("c")
    names = "-ltensorflow", "-ltensorflow_framework"
    return build_c(folder, prefix / "include", prefix / "lib", *names)


@pytest.fixture(scope="module")
def go_program(tmp_path_factory):
    prefix = tools.libtensorflow()
    settings = {
        "CC": str(tools.program("cc")),
        "CGO_ENABLED": "1",
        "CGO_CFLAGS": f"-I{prefix}/include",
        "CGO_LDFLAGS": f"-L{prefix}/lib -Wl,-rpath,{prefix}/lib",
        "GOPROXY": "off",
    }
    command = [tools.program("go"), "build", "-buildvcs=false"]
    program = tmp_path_factory.mktemp("go") / "translate"
    return build(command, program, cwd=EXAMPLES / "go", env=os.environ | settings)


@pytest.fixture(params=["c_program", "go_program"])
def program(request):
    return request.getfixturevalue(request.param)


def test_plain_libtensorflow_runs_the_portable_bundle(program, portable_bundle, translator):
    assert_prints_what_python_does([program, portable_bundle], translator, ANY_LINES)


def test_a_missing_bundle_is_reported(program, tmp_path):
    done = run([program, tmp_path / "absent"])
    assert (done.returncode, done.stdout) == (1, b"")
    assert b"absent" in done.stderr.splitlines()[-1]


def test_plain_libtensorflow_names_the_op_that_the_default_bundle_needs(c_program, bundle):
    done = run([c_program, bundle], b"Yes.\n")
    assert (done.returncode, done.stdout) == (1, b"")
    assert b"Sentencepiece" in done.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="the wheels' libraries are named for Linux")
@pytest.mark.parametrize("release", ["ours", "the server's"])
def test_c_runs_the_default_bundle_with_the_wheels_libraries(release, bundle, translator, tmp_path):
    python = sys.executable if release == "ours" else tools.server_python()
    found = run([python, "-c", "import sysconfig; print(sysconfig.get_path('platlib'))"])
    packages = Path(os.fsdecode(found.stdout.strip()))
    names = "-l:libtensorflow_cc.so.2", "-l:libtensorflow_framework.so.2"
    program = build_c(tmp_path, packages / "tensorflow/include", packages / "tensorflow", *names)
    ops = packages / "tensorflow_text/python/ops/_sentencepiece_tokenizer.so"
    assert_prints_what_python_does([program, bundle, ops], translator, ANY_LINES)


@pytest.fixture
def models_url(server):
    return f"{server.urls['http']}/v1/models"


@pytest.fixture(params=["curl", "javascript"])
def rest_client(request):
    if request.param == "javascript":
        return [tools.program("node"), EXAMPLES / "javascript/translate.mjs"]
    for name in ("curl", "jq"):
        tools.program(name)
    return [EXAMPLES / "curl/translate.sh"]


def test_rest_clients_print_what_python_does(rest_client, models_url, translator):
    assert_prints_what_python_does([*rest_client, f"{models_url}/nmt"], translator, VALID_LINES)


def test_rest_clients_pass_on_the_servers_error(rest_client, models_url):
    done = run([*rest_client, f"{models_url}/other"], b"Yes.\n")
    assert (done.returncode, done.stdout) == (1, b"")
    assert b"Servable not found" in done.stderr

import json
import subprocess
from pathlib import Path

import pytest

from support import checkpoints, tools


@pytest.fixture(scope="package")
def oracle():
    """Calls a function of support/oracle.py, in one process for all tests."""
    command = [tools.oracle_python(), "-I", Path(checkpoints.__file__).with_name("oracle.py")]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, text=True, **pipes) as process:

        def call(job, *arguments, **options):
            print(
                json.dumps([job, arguments, options], default=str), file=process.stdin, flush=True
            )
            reply = process.stdout.readline()
            assert reply, "the oracle has failed; see its standard error"
            return json.loads(reply)

        yield call


@pytest.fixture
def marian(tmp_path):
    return checkpoints.write_random_marian(tmp_path / "opus-mt-en-eo")

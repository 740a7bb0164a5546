"""Windows has TensorFlow, but no tensorflow-text."""

import subprocess
import sysconfig
import tomllib
import venv
from pathlib import Path

import pytest
from packaging.requirements import Requirement


def test_it_is_not_required_on_windows():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    (needed,) = [
        r for r in map(Requirement, project["dependencies"]) if r.name == "tensorflow-text"
    ]
    assert needed.marker.evaluate({"sys_platform": "linux"})
    assert not needed.marker.evaluate({"sys_platform": "win32"})


@pytest.mark.slow
def test_an_environment_without_it_translates(tmp_path, translator, bundle):
    venv.create(tmp_path / "bare", symlinks=True)
    (packages,) = tmp_path.glob("bare/lib/*/site-packages")
    for entry in Path(sysconfig.get_path("purelib")).iterdir():
        if not entry.name.startswith("tensorflow_text"):
            (packages / entry.name).symlink_to(entry)

    def nmt(*arguments):
        command = [tmp_path / "bare/bin/python", "-m", "nmt_model", *arguments]
        return subprocess.run(command, capture_output=True, text=True, timeout=600)

    text = "We missed the <b>last</b> train."
    assert nmt("translate", text).stdout == f"{translator.beam([text])[0].text}\n"
    assert "needs tensorflow-text" in nmt("translate", "-m", bundle, text).stderr

import signal
import subprocess
import sys

import pytest

from nmt_model.runtime.process import has_int8_instructions


def run(code):
    command = [sys.executable, "-c", f"from nmt_model.runtime.process import *\n{code}"]
    return subprocess.run(command, capture_output=True, text=True, timeout=60)


@pytest.mark.parametrize("name", ["ONEDNN_MAX_CPU_ISA", "DNNL_MAX_CPU_ISA"])
@pytest.mark.parametrize("limit", ["AVX2", "avx2", "SSE41", "AVX512_CORE"])
def test_a_limit_on_onednn_rules_out_int8(monkeypatch, name, limit):
    monkeypatch.setenv(name, limit)
    assert not has_int8_instructions()


def test_native_logs_are_dropped_but_a_native_crash_is_reported():
    result = run("silence_native_logs(); os.write(2, b'chatter'); os.abort()")
    assert result.returncode == -signal.SIGABRT
    assert "chatter" not in result.stderr
    assert "Fatal Python error: Aborted" in result.stderr


def test_termination_runs_the_clean_up():
    code = "try: signal.raise_signal(signal.SIGTERM)\nfinally: print('cleaned')"
    result = run(f"unwind_on_termination()\n{code}")
    assert (result.returncode, result.stdout) == (143, "cleaned\n")


@pytest.mark.slow
def test_tensorflow_comes_without_keras_which_can_follow():
    code = "import_tensorflow_alone(); print('keras' in sys.modules)"
    result = run(f"{code}\nfrom tensorflow.keras.optimizers import SGD; print(SGD.__name__)")
    assert result.stdout == "False\nSGD\n", result.stderr

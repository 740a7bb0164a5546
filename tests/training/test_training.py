import errno
import json
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
from filelock import FileLock

from nmt_model.config import TrainConfig
from nmt_model.data.preparation import prepare
from nmt_model.data.sources import Sources
from nmt_model.errors import ModelError, TrainingError
from nmt_model.model import Model
from nmt_model.training.backends.on_tensorflow import TensorFlowStepper as Stepper
from nmt_model.training.checkpoint import Progress
from nmt_model.training.evaluation import DevEvaluator
from nmt_model.training.optimizers import learning_rate
from nmt_model.training.run import train
from support import training_process
from support.toy_language import write_corpus
from support.training_process import SETTINGS
from support.untrained import untrained_model

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    return prepare(
        Sources([write_corpus(folder / "toy.tsv", 500)]), folder / "out", SETTINGS
    ).folder


def start(data, output, scenario="plain", **environment):
    command = [sys.executable, Path(training_process.__file__), data, output, scenario]
    return subprocess.Popen(command, env=os.environ | environment)


def finish(*processes):
    try:
        return [process.wait(timeout=300) for process in processes]
    finally:
        for process in processes:
            process.kill()


def weights(folder):
    return np.concatenate([array.ravel() for array in Model.load(folder).network.get_weights()])


@pytest.fixture(scope="module")
def unbroken(data, tmp_path_factory):
    output = tmp_path_factory.mktemp("unbroken")
    assert finish(start(data, output)) == [0]
    return output


def test_a_run_leaves_a_model_its_metrics_and_its_curves(unbroken):
    (metrics,) = map(json.loads, (unbroken / "metrics.jsonl").read_text().splitlines())
    assert metrics["step"] == 20
    assert {"loss", "dev_loss", "bleu", "chrf"} < metrics.keys()
    assert (unbroken / "curves.png").read_bytes().startswith(b"\x89PNG")
    assert list((unbroken / "tensorboard").glob("events.*"))
    assert not (unbroken / "training").exists()


def test_a_killed_run_ends_with_the_weights_of_an_unbroken_one(data, unbroken, tmp_path):
    for scenario, step in (("kill", 5), ("kill-while-saving", 8)):
        assert finish(start(data, tmp_path, scenario)) == [-signal.SIGKILL]
        assert saved_step(tmp_path) == step
    assert finish(start(data, tmp_path)) == [0]
    np.testing.assert_array_equal(weights(tmp_path), weights(unbroken))


def test_two_devices_make_the_same_updates_as_one(data, unbroken, tmp_path):
    assert finish(start(data, tmp_path, "two-devices")) == [0]
    np.testing.assert_allclose(weights(tmp_path), weights(unbroken), atol=2e-4)


def test_two_workers_make_the_same_updates_and_only_the_chief_writes(data, unbroken, tmp_path):
    with (
        socket.create_server(("127.0.0.1", 0)) as one,
        socket.create_server(("127.0.0.1", 0)) as two,
    ):
        cluster = {"worker": [f"127.0.0.1:{server.getsockname()[1]}" for server in (one, two)]}
    workers = [
        start(
            data,
            tmp_path,
            scenario,
            TF_CONFIG=json.dumps({"cluster": cluster, "task": {"type": "worker", "index": index}}),
        )
        for index, scenario in enumerate(["plain", "read-only-worker"])
    ]
    assert finish(*workers) == [0, 0]
    np.testing.assert_allclose(weights(tmp_path), weights(unbroken), atol=2e-4)


def saved_step(folder):
    with np.load(folder / "training" / "checkpoint.npz") as checkpoint:
        return json.loads(str(checkpoint["progress"]))["step"]


def test_faults_leave_the_last_good_checkpoint(data, tmp_path, monkeypatch):
    """Ctrl-C, then a changed setting, a second run, a full disk and a NaN, all on one folder."""
    settings = SETTINGS.override({"train": {"checkpoint_seconds": 1000}})
    checkpoint, step = tmp_path / "training" / "checkpoint.npz", Stepper.__call__
    monkeypatch.setattr(Stepper, "__call__", step)  # restored afterwards
    training_process.signal_before_step(signal.SIGINT, at=3)
    with pytest.raises(KeyboardInterrupt, match="saved at step 5"):
        train(data, tmp_path, settings)
    good = checkpoint.read_bytes()

    with pytest.raises(TrainingError, match=r"train\.steps was 20 and is now 30"):
        train(data, tmp_path, settings.override({"train": {"steps": 30}}))
    other = write_corpus(tmp_path.parent / "toy.tsv", 500, seed=1)
    with pytest.raises(TrainingError, match=r"corpora\.toy was \w+ and is now \w+"):
        train(Sources([other]), tmp_path, settings)
    with FileLock(tmp_path / "training" / "lock"), pytest.raises(ModelError, match="in use"):
        train(data, tmp_path, settings)

    def fill_disk(file, *_, **__):
        file.write(b"half")
        raise OSError(errno.ENOSPC, "No space left on device")

    training_process.signal_before_step(signal.SIGINT, at=6)
    monkeypatch.setattr(np, "savez", fill_disk)
    with pytest.raises(TrainingError, match="No space left"):
        train(data, tmp_path, settings)

    monkeypatch.setattr(Stepper, "__call__", step)
    monkeypatch.setattr("nmt_model.training.loop.learning_rate", lambda *_: float("nan"))
    with pytest.raises(TrainingError, match="not finite"):
        train(data, tmp_path, settings)
    assert checkpoint.read_bytes() == good


def test_the_best_model_is_kept_and_stale_scores_stop_the_run(tmp_path, monkeypatch):
    model, progress = untrained_model(), Progress(step=1)
    evaluate = DevEvaluator(model, None, TrainConfig(patience=2), Mock(), tmp_path)
    stops = []
    for number, chrf in enumerate([10, 30, 20, 25]):
        scores = {"dev_loss": 100 - chrf, "bleu": 0, "chrf": chrf}
        monkeypatch.setattr(evaluate, "_measure", scores.copy)
        stops.append(evaluate([0 * w + number for w in model.network.get_weights()], progress))
    assert stops == [False, False, False, True]
    assert set(weights(tmp_path)) == {1}


def test_the_schedule_fits_any_budget():
    config = TrainConfig(learning_rate=1.0, warmup_steps=4000)
    rates = [learning_rate(config, step, step / 100) for step in range(101)]
    assert np.argmax(rates) == 10
    assert (rates[0] < 0.01, rates[10], rates[100]) == (True, pytest.approx(0.9), 0)

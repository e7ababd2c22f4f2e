"""Processes that torchrun or srun starts, given the variables that those set."""

import json
import socket

import pandas as pd
import pytest
from typer.testing import CliRunner

import bcus_zoo as bz
from bcus_zoo.cli.app import app
from bcus_zoo.workflows.launch import Layout, find_layout
from tests.processes import TINY, start, statuses


def srun(rank, nodes=1, tasks=2):
    step = {"STEP_NUM_TASKS": tasks, "STEP_NUM_NODES": nodes, "STEP_NODELIST": "127.0.0.1", "JOB_ID": 7}
    own = {"NTASKS": tasks, "PROCID": rank, "LOCALID": rank % (tasks // nodes)}
    return {f"SLURM_{name}": str(value) for name, value in (step | own).items()}


def torchrun(rank, nodes=1, tasks=2):
    own = {
        "WORLD_SIZE": tasks,
        "GROUP_WORLD_SIZE": nodes,
        "RANK": rank,
        "LOCAL_RANK": rank % (tasks // nodes),
    }
    return {"TORCHELASTIC_RUN_ID": "none"} | {name: str(value) for name, value in own.items()}


@pytest.mark.parametrize(
    ("environment", "asked", "expected"),
    [
        ({}, {"devices": 4}, Layout(4)),
        ({"SLURM_NTASKS": "4", "SLURM_PROCID": "0"}, {"devices": 4}, Layout(4)),  # a batch script
        (srun(0, tasks=1), {"devices": 4}, Layout(4)),
        (srun(3, tasks=5), {}, Layout()),  # a task for each fold
        (srun(6, 2, 8), {"devices": 4, "num_nodes": 2}, Layout(4, 2, "srun", 6, 2)),
        (srun(1, 2, 2) | torchrun(6, 2, 8), {}, Layout(4, 2, "torchrun", 6, 2)),
    ],
)
def test_layouts(environment, asked, expected, monkeypatch):
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    assert find_layout(**asked) == expected


@pytest.mark.parametrize(
    ("environment", "asked", "message"),
    [
        ({}, {"devices": 0}, "1 or more"),
        ({}, {"devices": [0, 1]}, "CUDA_VISIBLE_DEVICES"),
        ({}, {"num_nodes": 2}, "torchrun or srun"),
        (torchrun(0), {"devices": 4}, "Give --devices 2 --num-nodes 1"),
        (srun(0, 2, 5), {"devices": 2}, "as many on each"),
    ],
)
def test_impossible_layouts(environment, asked, message, monkeypatch):
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(bz.InputError, match=message):
        find_layout(**asked)


def test_an_svm_trains_in_one_process(phantom, tmp_path):
    with pytest.raises(bz.InputError, match="Leave out --devices"):
        bz.train("shape-svm", phantom, tmp_path, devices=2, device="cpu")


@pytest.fixture(scope="module")
def scans(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scans")
    CliRunner().invoke(app, ["phantom", "--out", str(folder), "--patients", "20", "--size", "96"])
    return folder


def launched(launcher, arguments, log, **layout):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    loopback = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": port, "GLOO_SOCKET_IFNAME": "lo"}
    ended = statuses(*(start(arguments, log, launcher(rank, **layout) | loopback) for rank in range(2)))
    return ended, log.read_text()


def test_two_nodes_cross_validate_a_distillation_and_say_everything_once(scans, tmp_path):
    out = tmp_path / "run"
    command = ["crossval", scans, "--model", "rpf-eld", "--out", out, "--folds", 2, "--epochs", 1, *TINY]
    ended, printed = launched(srun, [*command, "--num-nodes", 2], tmp_path / "log", nodes=2)
    assert ended == [0, 0], printed
    assert [printed.count(words) for words in ("Read ", "Report:", "teacher, epoch 1")] == [1, 1, 2]
    assert printed.count("in 2 processes") == 4
    assert json.loads((out / "plan.json").read_text())["processes"] == 2
    tested = pd.read_csv(out / "predictions.csv")
    cohort = bz.read_cohort(scans)
    assert sorted(tested["image"]) == sorted(case.name for case in cohort)
    fold_of = dict(zip(tested["image"], tested["fold"], strict=True))
    seen = bz.load(out / "folds" / "1").predict(cohort).seen
    assert seen.tolist() == [fold_of[case.name] != 1 for case in cohort]


def test_bad_input_is_told_once(tmp_path):
    command = ["train", tmp_path / "nowhere", "--model", "backbone", "--out", tmp_path / "run", *TINY]
    ended, printed = launched(torchrun, command, tmp_path / "log")
    assert ended == [1, 0], printed
    assert (printed.count("Error"), printed.count("Traceback")) == (1, 0)


def test_a_run_killed_within_a_checkpoint_goes_on_when_the_command_is_repeated(scans, tmp_path):
    out, log = tmp_path / "run", tmp_path / "log"
    command = ["crossval", scans, "--model", "backbone", "--out", out, "--epochs", 3, "--fold", 1, *TINY]
    assert statuses(start(command, log, srun(1), killed_writing=("latest.ckpt", 2))) == [-9]
    assert statuses(start([*command, "--resume"], log, srun(1))) == [0], log.read_text()
    assert [log.read_text().count(f"epoch {epoch} of 3") for epoch in (1, 2, 3)] == [1, 2, 1]
    assert sorted(file.name for file in (out / "folds" / "1").iterdir()) == ["history.csv", "model"]

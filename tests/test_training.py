import errno
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import ROOT, SAMPLES, lowest, python, state_of
from runs import read_config
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from test_cuda import RUNS as GPU_RUNS
from test_cuda import check_it_moves, start_run

from sevens_env import SevensError, evaluate, load_agent
from sevens_env._agents.formats.exporting import stored_network
from sevens_env._agents.networks.network import has_sound_weights
from sevens_env.training import exploit, train
from sevens_env.training._league import LEARNER, League
from sevens_env.training._methods.rollouts import deal
from sevens_env.training._runs.folder import RunFolder
from sevens_env.training._settings.layers import shipped_configs

LEAGUE = SAMPLES / "config-v1.toml"
TINY = {"steps": 2048, "batch": 1024, "evaluations": 1, "evaluation_games": 8, "widths": [8]}


class Stop(Exception):
    pass


def stop_at(steps):
    def progress(done, total, win_rates):
        if done >= steps:
            raise Stop

    return progress


@pytest.fixture(scope="module")
def whole_run(tmp_path_factory):
    return train(LEAGUE, out=tmp_path_factory.mktemp("whole")).parent


def test_a_run_folder_holds_its_config_logs_curve_and_agents(whole_run):
    assert read_config(whole_run / "config.toml") == read_config(LEAGUE)
    assert json.loads((whole_run / "versions.json").read_text())["torch"] == torch.__version__
    assert (whole_run / "learning-curve.png").read_bytes().startswith(b"\x89PNG")
    logged = EventAccumulator(str(whole_run / "tensorboard")).Reload().Scalars("win_rate/random")
    evaluations = json.loads((whole_run / "evaluations.json").read_text())
    assert [event.value for event in logged] == pytest.approx([each["win_rate"] for each in evaluations])
    best = max(evaluations, key=lambda each: each["reward"])["steps"]
    assert stored_network(whole_run / "best.safetensors")[1].origin["steps"] == best
    assert [result.steps for result in evaluate(whole_run, "random", games=4, history=True)] == [4096, 8000]


def test_another_seed_gives_other_weights(whole_run, tmp_path):
    assert state_of(train(LEAGUE, out=tmp_path, seed=9).parent) != state_of(whole_run)


@pytest.mark.slow
def test_the_best_agent_is_the_checkpoint_with_the_highest_reward(tmp_path):
    train(
        out=tmp_path,
        steps=40_960,
        batch=2048,
        evaluations=5,
        evaluation_games=2000,
        evaluate_against="random",
    )
    rewards = {
        each["steps"]: each["reward"] for each in json.loads((tmp_path / "evaluations.json").read_text())
    }
    assert len(set(rewards.values())) == 5
    assert stored_network(tmp_path / "best.safetensors")[1].origin["steps"] == max(rewards, key=rewards.get)


def test_a_resumed_run_ends_with_the_same_weights_optimiser_and_league(whole_run, tmp_path):
    with pytest.raises(Stop):
        train(LEAGUE, out=tmp_path, progress=stop_at(5000))
    train(out=tmp_path, resume=True)
    assert state_of(tmp_path) == state_of(whole_run)
    assert {name.split("/")[0] for name in state_of(tmp_path)} == {"network", "optimizer", "snapshot"}


@pytest.mark.slow
@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_killed_run_resumes_to_the_same_weights(stop, whole_run, tmp_path):
    command = [sys.executable, "-m", "sevens_env", "train", LEAGUE, "--out", tmp_path]
    restore_interrupts = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, preexec_fn=restore_interrupts
    ) as process:
        while not (tmp_path / "checkpoints").exists() and process.poll() is None:
            time.sleep(0.005)
        process.send_signal(stop)
        assert "Traceback" not in process.stderr.read()
    assert process.returncode in (-signal.SIGKILL, 130)
    train(LEAGUE, out=tmp_path, resume=True)
    assert state_of(tmp_path) == state_of(whole_run)


@pytest.mark.parametrize("writes", [2, 3, 10, 11, 14])
def test_a_full_disk_leaves_a_run_that_resumes(writes, whole_run, tmp_path, monkeypatch):
    write_bytes, left = Path.write_bytes, iter(range(writes))

    def fill_up(path, content):
        if next(left, None) is None:
            write_bytes(path, content[:100])
            raise OSError(errno.ENOSPC, "No space left on device")
        write_bytes(path, content)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", fill_up)
        with pytest.raises(SevensError, match="No space left"):
            train(LEAGUE, out=tmp_path)
    train(out=tmp_path, resume=True)
    assert state_of(tmp_path) == state_of(whole_run)


def test_a_run_is_never_overwritten_by_accident(whole_run, tmp_path):
    before = state_of(whole_run)
    for options, message in [
        ({}, "already holds a run"),
        ({"resume": True, "seed": 5}, "another seed"),
        ({"resume": True, "players": 7}, "another tables"),
        ({"resume": True, "steps": 10}, "already taken"),
    ]:
        with pytest.raises(SevensError, match=message):
            train(out=whole_run, **options)
    with RunFolder(whole_run).claimed(), pytest.raises(SevensError, match="another process"):
        train(out=whole_run, resume=True)
    assert state_of(whole_run) == before
    with pytest.raises(SevensError, match="no run to resume"):
        train(out=tmp_path, resume=True)
    (tmp_path / "agent.safetensors").touch()
    with pytest.raises(SevensError, match="could overwrite"):
        train(out=tmp_path)


def test_divergence_stops_the_run_with_the_last_good_state(tmp_path):
    with pytest.raises(SevensError, match="non-finite"):
        train(out=tmp_path, learning_rate=1e30, **TINY)
    assert all(map(has_sound_weights, stored_network(tmp_path)[0].tensors.values()))
    assert stored_network(train(out=tmp_path, resume=True, learning_rate=0.001))[1].origin["steps"] == 2048


def test_a_run_can_start_from_an_exported_agent(tmp_path):
    agent = train(
        out=tmp_path,
        start_from="champion",
        learning_rate=0,
        final_learning_rate=0,
        **TINY | {"reading_share": 0, "widths": [128, 32, 32]},
    )
    for name, weights in stored_network("champion")[0].tensors.items():
        assert np.array_equal(stored_network(agent)[0].tensors[name], weights)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"learning_rat": 1}, "did you mean 'learning_rate'"),
        ({"opponents": {"heuristc": 1}}, "did you mean 'heuristic'"),
        ({"opponents": {"self": 0}}, "above zero"),
        ({"players": 9}, "2 to 8"),
        ({"device": "cuda:99"}, "CUDA devices"),
        ({"start_from": "random"}, "holds no network"),
    ],
)
def test_a_bad_config_is_refused_before_anything_is_saved(options, message, tmp_path):
    with pytest.raises(SevensError, match=message):
        train(out=tmp_path, **options)
    assert not (tmp_path / "config.toml").exists()


def test_tables_and_opponents_are_drawn_in_the_configs_shares():
    mixes = [{"players": [3, 8], "weight": 3}, {"rules": "points"}]
    config = read_config(tables=mixes, opponents={"self": 1, "greedy": 1})
    random = np.random.default_rng(0)
    tables = deal(config.tables, 50_000, random)
    assert np.bincount(tables["players"], tables["rounds"])[[3, 4, 8]] / tables[
        "rounds"
    ].sum() == pytest.approx([3 / 8, 1 / 4, 3 / 8], abs=0.01)
    seats = (League(config, {}).lineups(np.full(50_000, 4), random)[:, :4] == LEARNER).sum(axis=1)
    assert set(seats) == {1, 4}
    assert seats[seats == 4].sum() / seats.sum() == pytest.approx(0.5, abs=0.01)


@pytest.mark.slow
@pytest.mark.parametrize("name", GPU_RUNS)
def test_the_runs_of_the_gpu_tests_hold_on_the_cpu(name, tmp_path):
    check_it_moves(start_run(name, tmp_path, "cpu"), tmp_path, "cpu")


def test_every_shipped_config_reads():
    assert {"quick", "champion", "exploit"} <= {name for name in shipped_configs() if read_config(name).steps}


@pytest.mark.slow
@pytest.mark.parametrize(("network", "loss"), [("moves", ""), ("networks:Small", "test_own_loss:cautious")])
def test_two_ranks_share_weights_but_not_deals_and_one_writes(network, loss, tmp_path):
    # Started with torchrun's variables. The store is ours, since torchrun's listens on every interface.
    listener = socket.create_server(("127.0.0.1", 0))
    port = listener.getsockname()[1]
    store = torch.distributed.TCPStore("127.0.0.1", port, is_master=True, master_listen_fd=listener.detach())
    shared = {
        "MASTER_ADDR": "127.0.0.1",
        "MASTER_PORT": str(store.port),
        "WORLD_SIZE": "2",
        "TORCHELASTIC_USE_AGENT_STORE": "True",
        "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
    }

    def run(rank):
        return python(
            Path(__file__).with_name("rank_probe.py"),
            LEAGUE,
            tmp_path,
            network,
            loss,
            env=shared | {"RANK": str(rank)},
        )

    for done in ThreadPoolExecutor(2).map(run, range(2)):
        assert done.returncode == 0, done.stderr
    first, second = (json.loads((tmp_path / f"rank{rank}.json").read_text()) for rank in range(2))
    assert first["weights"] == second["weights"]
    assert len(set(first["weights"])) == len(first["weights"]) == 8
    assert not set(first["deals"]) & set(second["deals"])
    assert (first["writes"] > 0, second["writes"]) == (True, 0)


# torchrun listens on every interface, so it gets a network of its own that has only the loopback.
ALONE = ["unshare", "--map-root-user", "--net", "sh", "-c"]


@pytest.mark.slow
@pytest.mark.skipif(
    not (shutil.which("unshare") and shutil.which("ip"))
    or subprocess.run([*ALONE, "ip link set lo up"]).returncode,
    reason="needs unshare and ip, to make a private network",
)
def test_the_manuals_command_for_two_machines_works_from_separate_folders(tmp_path):
    manual = (ROOT / "docs/training.md").read_text().replace("\\\n", "")
    (command,) = re.findall(r"(?m)^torchrun (--nnodes.*) --set threads=16$", manual)
    command = (
        command.replace("FIRST_MACHINE", "127.0.0.1")
        + " --steps 4096 --set batch=2048 --set evaluation_games=8"
    )
    script = "ip link set lo up; "
    for rank in range(2):
        (tmp_path / str(rank)).mkdir()
        launch = f"{sys.executable} -m torch.distributed.run " + command.replace(
            "--node-rank 0", f"--node-rank {rank}"
        )
        script += f"(cd {rank} && timeout 240 {launch}; echo $? > code) & "
    done = subprocess.run(
        [*ALONE, script + "wait"],
        cwd=tmp_path,
        env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"},
        capture_output=True,
        text=True,
    )
    assert [(tmp_path / rank / "code").read_text() for rank in "01"] == ["0\n", "0\n"], done.stderr
    assert stored_network(tmp_path / "0/runs/wide")[1].origin["steps"] == 4096
    assert [path.name for path in (tmp_path / "1").iterdir()] == ["code"]


@pytest.mark.parametrize("field", ["opponents", "evaluate_against", "start_from"])
def test_an_agent_object_in_a_config_is_told_to_be_exported(field, tmp_path):
    agent = load_agent("champion")
    with pytest.raises(SevensError, match=f"{field} cannot hold <Agent champion>.*export_agent"):
        train(out=tmp_path, **{field: {agent: 1} if field == "opponents" else agent})


@pytest.mark.slow
def test_exploit_finds_a_large_gain_against_greedy_from_nothing():
    result = exploit("greedy", steps=600_000, games=8000, start_from="")
    assert result.win_rate_interval[0] - result.win_rate_par > 0.15


def test_exploit_takes_a_callable(tmp_path):
    assert exploit(lowest, steps=64, games=8, players=3, out=tmp_path).opponent == "lowest"
    assert stored_network(tmp_path)[1].origin["steps"] == 64


@pytest.mark.slow
def test_exploit_reports_the_best_of_its_start_and_checkpoints(tmp_path):
    poor = train(out=tmp_path, **TINY | {"learning_rate": 0, "final_learning_rate": 0})
    assert evaluate(poor, "random", games=4000, deterministic=True)[0].win_rate < 0.35
    assert exploit("random", steps=200_000, games=4000, start_from=poor).win_rate > 0.42

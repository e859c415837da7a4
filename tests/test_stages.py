"""A run is its stages, and goes on only as it began."""

import hashlib
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import onnx
import pytest
import safetensors
import safetensors.numpy
import torch
from helpers import SAMPLES, positions, state_of
from runs import BRIEF, plan_of
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from torch import nn

import sevens_env
from sevens_env import SevensError, evaluate, export_agent, load_agent
from sevens_env._agents.formats.loading import load_player
from sevens_env._agents.formats.specs import shipped_agents
from sevens_env.training import train
from sevens_env.training._learner import Learner

TINY = BRIEF | {"steps": 512, "batch": 128, "minibatches": 2, "widths": [4], "evaluations": 4}
STAGED = """
batch = 128
[stages.Teacher]
steps = 256
network = "networks:Transposed"
method = "critic"
[stages.student]
steps = 256
network = "moves"
start_from = ""
method = "distillation"
teacher = "stage:Teacher"
[stages.polish]
steps = 256
network = "moves"
opponents = { "stage:teacher" = 1 }
"""


def until(steps):
    return lambda figures: figures["steps"] < steps


def contents(folder):
    return {
        path: (path.read_bytes(), path.stat().st_mtime_ns)
        for path in folder.rglob("*.*")
        if path.name != ".lock"
    }


@pytest.fixture(scope="module")
def stopped(tmp_path_factory):
    """The default run, by the steps after which it stopped."""
    folder = tmp_path_factory.mktemp("stopped")
    return {
        steps: train(out=folder / str(steps), callback=until(steps), **TINY).parent
        for steps in (128, 384, 512)
    }


@pytest.fixture
def copy_of(stopped, tmp_path):
    return lambda steps: shutil.copytree(stopped[steps], tmp_path / str(steps))


def test_the_folder_the_logs_and_the_origin_show_what_each_stage_did(stopped):
    run, origin = stopped[512], load_player(stopped[512]).origin
    assert [origin["config"][key] for key in ("network", "method", "observation")] == [
        "reading",
        "ranking",
        "history",
    ]
    assert [(each["name"], each["steps"], each["config"]["method"]) for each in origin["stages"]] == [
        ("moves", 256, "playouts"),
        ("reading", 256, "ranking"),
    ]
    assert "entropy" in origin["stages"][0]["config"].keys() - origin["stages"][1]["config"].keys()
    assert origin["stages"][1]["parents"] == {"stage:moves": load_player(run / "stages/moves").sha256}
    assert [each["steps"] for each in load_player(stopped[384]).origin["stages"]] == [256, 128]
    evaluations = json.loads((run / "evaluations.json").read_text())
    assert [each["stage"] for each in evaluations] == ["moves", "moves", "reading", "reading"]
    logs = EventAccumulator(str(run / "tensorboard")).Reload()
    assert [each.value for each in logs.Scalars("stage")] == [1, 1, 2, 2]
    assert [each.value for each in logs.Scalars("train/learning_rate")] == pytest.approx([0.004, 0.00205] * 2)
    assert [plan_of(run / "config.toml").label_at(at) for at in (256, 257)] == [
        "moves, by playouts",
        "reading, by ranking",
    ]
    with pytest.raises(SevensError, match="belongs to the run"):
        export_agent("champion", run / "stages/moves/agent.safetensors")


def test_a_stage_is_the_ordinary_run_of_its_config_and_a_runs_config_gives_the_run_again(stopped, tmp_path):
    run = stopped[512]
    for name, config in (("stage", run / "stages/reading/config.toml"), ("whole", run / "config.toml")):
        assert state_of(train(config, out=tmp_path / name).parent) == state_of(run)
    assert plan_of(run / "stages/reading/config.toml").first.seed != 0
    assert list(plan_of(run / "config.toml", reading_share=0).stages) == ["moves"]
    assert list(plan_of(run / "config.toml", start_from="master").stages) == ["reading"]


@pytest.mark.parametrize("stop", [256, 384])
def test_a_stage_can_be_taught_by_an_earlier_one_and_meet_it(stop, tmp_path):
    (config := tmp_path / "staged.toml").write_text(STAGED)
    settings = BRIEF | {"evaluations": 3}
    whole = train(config, out=tmp_path / "whole", **settings)
    early = train(config, out=tmp_path / "cut", callback=until(stop), **settings)
    assert load_player(early.parent).origin["steps"] == load_player(early).origin["steps"] == stop
    moved = shutil.move(tmp_path / "cut", tmp_path / "moved")
    assert state_of(train(out=moved, resume=True).parent) == state_of(whole.parent)
    assert [path.name for path in moved.glob("[aw]*")] == ["agent.safetensors"]
    assert len(list(moved.glob("best.*"))) == 1
    assert [each.steps for each in evaluate(moved, "random", games=4, history=True)] == [256, 512, 768]
    assert load_player(moved / "stages/student").temperature == load_player(moved).temperature == 0.02


def test_the_second_stage_keeps_the_teacher(tmp_path):
    figures = []
    train("distil", out=tmp_path, teacher="greedy", callback=figures.append, **TINY)
    assert {(each["stage"], "train/kl_from_teacher" in each) for each in figures} == {(1, True), (2, True)}


def test_a_reading_stage_starts_with_the_play_of_a_base_that_has_a_temperature(tmp_path):
    train("distil", out=tmp_path, teacher="greedy", stages={"reading": {"learning_rate": 0}}, **TINY)
    rows = positions(6, 4, "history")
    base, built = (load_agent(each).probabilities(*rows) for each in (tmp_path / "stages/moves", tmp_path))
    assert built == pytest.approx(base, abs=1e-4)


@pytest.mark.parametrize(
    ("steps", "settings", "message"),
    [
        (128, {"reading_share": 0}, "another reading_share"),
        (384, {"reading_share": 0.25}, "another reading_share"),
        (128, {"config": "quick", **TINY, "reading_share": 0.25}, "another reading_share"),
        (128, {"method": "playouts"}, "another method"),
        (128, {"temperature": 1}, "another temperature"),
        (128, {"playout_agent": "greedy"}, "another playout_agent"),
        (128, {"widths": [5]}, "another widths"),
        (128, {"stages.reading.steps": 0}, "other stages"),
        (128, {"gae_lambda": 0.1}, "gae_lambda would have no effect"),
        (384, {"entropy": 0.5}, "entropy would have no effect.*moves is finished"),
        (384, {"stages.moves.batch": 64}, "batch would have no effect"),
        (384, {"stages.moves.steps": 300}, "moves has already taken 256"),
        (512, {"learning_rate": 0.001}, "learning_rate would have no effect.*reading is finished"),
    ],
    ids=str,
)
def test_a_resume_refuses_what_it_cannot_honour(steps, settings, message, stopped):
    before = contents(stopped[steps])
    with pytest.raises(SevensError, match=message):
        train(out=stopped[steps], resume=True, **settings)
    assert contents(stopped[steps]) == before


@pytest.mark.parametrize(
    ("stop", "steps", "lengths"), [(128, 1024, [512, 512]), (128, 192, [128, 64]), (384, 640, [256, 384])]
)
def test_more_or_fewer_steps_go_to_the_stages_that_are_not_over(stop, steps, lengths, copy_of):
    run = train(out=copy_of(stop), resume=True, steps=steps).parent
    assert [each["steps"] for each in load_player(run).origin["stages"]] == lengths
    assert [each.steps for each in plan_of(run / "config.toml").stages.values()] == lengths


def test_a_change_on_resuming_is_recorded_for_the_stages_that_it_reached_and_can_be_given_again(copy_of):
    run = copy_of(384)
    for _ in range(2):
        origin = load_player(train(out=run, resume=True, learning_rate=1e-5, **TINY)).origin
        assert [each["config"]["learning_rate"] for each in origin["stages"]] == [0.004, 1e-5]
        assert [each.final_learning_rate for each in plan_of(run / "config.toml").stages.values()] == [
            1e-4,
            2.5e-7,
        ]
        assert origin["changes"][0] == "reading: learning_rate = 1e-05, not 0.004, from step 384 on"


@pytest.mark.parametrize(
    "role",
    [
        lambda path: {"opponents": {path: 1}},
        lambda path: {"stages": {"reading": {"opponents": {f"{path}@2": 1}}}},
        lambda path: {"method": "distillation", "teacher": path},
        lambda path: {"evaluate_against": path},
        lambda path: {"playout_agent": path},
    ],
)
def test_a_file_that_was_replaced_is_refused_until_it_is_put_back(role, tmp_path):
    path, run = tmp_path / "rival.safetensors", tmp_path / "run"
    shutil.copy(SAMPLES / "agent-v1.safetensors", path)
    train(out=run, callback=until(0), **TINY | role(path))
    export_agent(f"{path}@3", path)
    with pytest.raises(SevensError, match=r"another file at .*rival\.safetensors"):
        train(out=run, resume=True)
    shutil.copy(SAMPLES / "agent-v1.safetensors", path)
    assert load_player(train(out=run, resume=True, callback=until(0))).origin["steps"] == 256


def test_an_onnx_opponents_weights_count_toward_its_hash_and_a_start_may_go(tmp_path):
    def save(name):
        export_agent(nn.Linear(266, 53), path := tmp_path / name / "a.onnx")
        onnx.save(onnx.load(path), path, save_as_external_data=True, location="a.data")
        return path

    start = shutil.copy(SAMPLES / "agent-v1.safetensors", tmp_path)
    settings = BRIEF | {"opponents": {save("ours"): 1}, "start_from": start, "steps": 512, "batch": 128}
    train(out=tmp_path / "run", callback=until(0), **settings)
    os.remove(start)
    train(out=tmp_path / "run", resume="auto", callback=until(0), **settings)
    shutil.copy(save("theirs").with_suffix(".data"), tmp_path / "ours")
    with pytest.raises(SevensError, match="another file"):
        train(out=tmp_path / "run", resume=True)


def test_a_run_goes_on_when_a_shipped_network_gets_better_and_its_best_is_chosen_anew(tmp_path, monkeypatch):
    settings = TINY | {"evaluate_against": "champion", "reading_share": 0, "evaluation_games": 400}
    shipped = shipped_agents()
    with monkeypatch.context() as patch:  # a weak one, against which the early checkpoints look good
        weak = train(out=tmp_path / "weak", **TINY | {"reading_share": 0})
        patch.setattr(
            "sevens_env._agents.formats.specs.shipped_files", lambda *_: shipped | {"champion": weak}
        )
        train(out=tmp_path / "run", callback=until(384), **settings)
    best = load_player(train(out=tmp_path / "run", resume=True).with_stem("best")).origin
    assert (best["steps"], best["changes"]) == (512, ["champion has new weights from step 384 on"])


def test_the_best_agent_is_chosen_among_evaluations_under_the_same_rules(tmp_path):
    settings = {"players": 3, "stages.reading.players": 8, "scoring": "chips", "reward": "score"}
    settings |= {"stages.moves.opponents": {"greedy": 1}, "evaluation_games": 400, "start_from": "champion"}
    train(out=tmp_path, **{key: each for key, each in TINY.items() if key != "widths"} | settings)
    rewards = [each["reward"] for each in json.loads((tmp_path / "evaluations.json").read_text())]
    assert max(rewards[:2]) > max(rewards[2:])
    assert load_player(tmp_path / "best.safetensors").origin["steps"] > 256


class Remembering(nn.Module):
    def forward(self, observations, masks, state):
        return observations[:, :53] + state, state + 1


remembering = sevens_env.recurrent_agent(Remembering(), lambda rows: torch.zeros(rows, 1))


@pytest.mark.parametrize(
    "settings",
    [
        {"opponents": {"test_stages:remembering": 1e-6, "self": 1}},
        {"opponents": {"test_stages:remembering": 1}, "stages.moves.method": "critic"},
        {"opponents": {"search@16:test_stages:remembering": 1e-6, "self": 1}, "method": "critic"},
        {"method": "distillation", "teacher": "test_stages:remembering"},
        {"evaluate_against": "search@16:test_stages:remembering"},
    ],
    ids=str,
)
def test_an_agent_with_memory_is_refused_at_once_where_it_would_meet_a_later_round(settings, tmp_path):
    with pytest.raises(SevensError, match="has memory"):
        train(out=tmp_path / "run", rounds=2, **TINY | settings)
    assert not (tmp_path / "run").exists()


def test_an_opponent_with_memory_plays_long_matches_under_the_critic(tmp_path):
    settings = {"opponents": {"test_stages:remembering": 1}, "method": "critic", "rounds": 2}
    assert load_player(train(out=tmp_path, **TINY | settings)).origin["steps"] == 512


def test_resume_auto_starts_a_run_goes_on_with_it_and_leaves_a_finished_one_alone(stopped, sevens, tmp_path):
    flags = [f"--set={name}={value}" for name, value in (TINY | {"reading_share": 0.5}).items()]
    assert "no run to resume" in sevens("train", "--out", tmp_path, "--resume", *flags).err
    train(out=tmp_path, resume="auto", callback=until(384), **TINY)
    done = sevens("train", "quick", "--out", tmp_path, "--resume", "auto", *flags)
    assert (done.code, "stage 2 of 2, reading" in done.err, state_of(tmp_path)) == (
        0,
        True,
        state_of(stopped[512]),
    )
    before = contents(tmp_path)
    again = sevens("train", "--out", tmp_path, "--resume", "AUTO", *flags, "--set=threads=2")
    assert (again.code, again.out, contents(tmp_path)) == (0, done.out, before)
    assert sevens("train", "--out", tmp_path, "--resume", "quick", *flags).code == 0
    assert load_player(train(out=tmp_path, resume="auto", deterministic=True)).deterministic


def test_progress_in_a_log_shows_the_stage_and_the_time_left(sevens, tmp_path, monkeypatch):
    monkeypatch.setattr("sevens_env._cli.output._LOG_SECONDS", 0)
    lines = sevens("train", "--out", tmp_path, *(f"--set={name}={value}" for name, value in TINY.items())).err
    assert any(
        line.startswith("training: 75%, 0:00:") and "left  stage 2" in line for line in lines.splitlines()
    )


@pytest.mark.parametrize("has_handler", [False, True])
def test_sigterm_saves_the_update_under_way_and_then_exits(has_handler, stopped, tmp_path):
    def terminate(figures):
        if figures["steps"] == 128:
            signal.raise_signal(signal.SIGTERM)

    caught, settings = [], TINY | {"evaluations": 1, "save_every_seconds": 1e9}
    handler = (
        (lambda *_: caught.append(load_player(tmp_path).origin["steps"])) if has_handler else signal.SIG_DFL
    )
    usual = signal.signal(signal.SIGTERM, handler)
    try:
        train(out=tmp_path, callback=terminate, **settings)
    except SystemExit as stop:
        caught.append(stop.code)
    finally:
        assert signal.signal(signal.SIGTERM, usual) is handler
    assert (caught, load_player(tmp_path).origin["steps"]) == ([128 if has_handler else 143], 128)
    assert state_of(train(out=tmp_path, resume="auto", **settings).parent) == state_of(stopped[512])


@pytest.mark.slow
def test_a_terminated_command_exits_with_143_and_no_traceback(tmp_path):
    command = [sys.executable, "-m", "sevens_env", "train", "--out", tmp_path, "--set=save_every_seconds=1e9"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        while not (tmp_path / "tensorboard").exists() and process.poll() is None:
            time.sleep(0.01)
        process.terminate()
        assert process.stderr.read().endswith("stopped by SIGTERM, and saved; --resume goes on\n")
    assert (process.returncode, load_player(tmp_path).origin["steps"] > 0) == (143, True)


@pytest.mark.parametrize("config", [None, "quick"])
@pytest.mark.parametrize(
    ("sample", "done"), [("moves-stage", 256), ("between-stages", 512), ("reading-stage", 768)]
)
def test_a_version_6_default_run_resumes_in_either_stage(sample, done, config, tmp_path):
    run, figures = shutil.copytree(SAMPLES / f"run-v6-{sample}", tmp_path / "run"), []
    flags = BRIEF | {"steps": 1024, "batch": 256, "widths": [1], "evaluations": 4, "evaluation_games": 8}
    train(config, out=run, resume=True, callback=figures.append, **flags if config else {})
    expected = [(512, 1, 0.00205), (768, 2, 0.004), (1024, 2, 0.00205)][done // 256 - 1 :]
    assert [
        (each["steps"], each["stage"], round(each["train/learning_rate"], 6)) for each in figures
    ] == expected
    assert ("train/ranking_loss" in figures[-1], load_player(run).temperature) == (True, 0.02)
    bases = [
        safetensors.numpy.load_file(each / "state.safetensors")
        for each in (run, SAMPLES / "run-v6-reading-stage")
    ]
    assert np.allclose(*(each["network/base.layers.0.weight"] for each in bases), atol=1e-3)


def test_a_version_6_run_that_skipped_its_first_stage_goes_on_by_the_method_that_it_really_used(tmp_path):
    run = shutil.copytree(SAMPLES / "run-v6-reading-stage", tmp_path / "run")
    with safetensors.safe_open(run / "state.safetensors", "numpy") as file:
        header = json.loads(file.metadata()["sevens_env_run"])
    tensors = safetensors.numpy.load_file(run / "state.safetensors")
    del tensors["second_stage_start"]
    header["settings"] |= {"start_from": "master", "method": "critic"}
    safetensors.numpy.save_file(tensors, run / "state.safetensors", {"sevens_env_run": json.dumps(header)})
    written = (run / "config.toml").read_text().replace('"playouts"', '"critic"')
    (run / "config.toml").write_text(written.replace('start_from = ""', 'start_from = "master"'))
    with pytest.raises(SevensError, match="another method"):
        train(out=run, resume=True, method="critic")
    (stage,) = load_player(train(out=run, resume=True)).origin["stages"]
    assert (stage["name"], stage["steps"], stage["config"]["method"]) == ("reading", 1024, "ranking")


def test_a_run_whose_config_was_upgraded_just_before_a_crash_still_resumes(tmp_path):
    run = shutil.copytree(SAMPLES / "run-v6-reading-stage", tmp_path / "run")
    whole = state_of(train(out=run, resume=True).parent)
    shutil.copy(SAMPLES / "run-v6-reading-stage/state.safetensors", run)
    assert state_of(train(out=run, resume=True).parent) == whole


def test_a_version_4_agent_and_a_version_7_run_open_whole(tmp_path):
    for name, stored in np.load(SAMPLES / "agent-v4-probabilities.npz").items():
        assert load_agent(SAMPLES / name).probabilities(*positions(each=1)) == pytest.approx(stored, abs=1e-4)
    for config in (None, SAMPLES / "config-v7.toml"):
        run, figures = shutil.copytree(SAMPLES / "run-v7", tmp_path / str(bool(config))), []
        train(config, out=run, resume=True, callback=figures.append)
        assert [(each["steps"], each["stage"], each["train/learning_rate"]) for each in figures] == [
            (512, 2, pytest.approx(0.01025))
        ]
        assert [each["steps"] for each in json.loads((run / "evaluations.json").read_text())] == [
            128,
            256,
            384,
            512,
        ]


def test_a_card_says_how_the_agent_was_made(sevens, tmp_path):
    rival = shutil.copy(SAMPLES / "agent-v1.safetensors", tmp_path / "a|b.safetensors")
    settings = BRIEF | {
        "steps": 512,
        "batch": 128,
        "seed": 7,
        "threads": 3,
        "opponents": {"self": 3, rival: 1},
    }
    agent = train(out=tmp_path / "run", **settings)
    assert sevens("card", tmp_path / "run", "--out", tmp_path / "my agent.md").code == 0
    card = (tmp_path / "my agent.md").read_text()
    for path in (agent, rival, tmp_path / "run/stages/moves/agent.safetensors"):
        assert f"| {hashlib.sha256(path.read_bytes()).hexdigest()} |" in card
    assert ("| seed | 7 |" in card, f"| sevens-env | {sevens_env.__version__} |" in card) == (True, True)
    assert "| device and threads | cpu, 3 |" in card
    met = re.escape("indian, 4 players | self 75%, a\\|b.safetensors 25%")
    first = re.search(rf"\| moves \| moves \| playouts \| {met} \| 256 \| (.*) \|", card)
    second = re.search(rf"\| reading \| ranking; starts from stage:moves \| {met} \| 256 \| (.*) \|", card)
    hours = json.loads((tmp_path / "run/evaluations.json").read_text())[-1]["cpu_seconds"] / 3600
    assert float(first[1]) + float(second[1]) == pytest.approx(hours, rel=0.02)
    assert float(re.search(r"CPU hours \| (.*), in", card)[1]) == pytest.approx(hours, rel=0.02)
    assert card.endswith("(my%20agent.png)\n")
    assert (tmp_path / "my agent.png").read_bytes() == (tmp_path / "run/learning-curve.png").read_bytes()
    assert sevens("card", tmp_path / "run").out.splitlines()[1:] == card.splitlines()[1:-2]
    (tmp_path / "run/learning-curve.png").unlink()
    assert "curve.png: cannot be read" in sevens("card", tmp_path / "run", "--out", tmp_path / "a.md").err


def test_a_card_adds_up_the_cpu_time_of_every_update_and_none_between_runs(sevens, tmp_path, monkeypatch):
    hours = [0]
    monkeypatch.setattr(time, "process_time", lambda: 3600.0 * sum(hours))
    usual = Learner.update
    monkeypatch.setattr(Learner, "update", lambda learner: hours.append(1) or usual(learner))
    train(out=tmp_path, callback=lambda _: False, **BRIEF | {"steps": 512, "batch": 128})
    hours.append(100)
    train(out=tmp_path, resume=True)
    card = sevens("card", tmp_path).out
    assert (card.count("| 256 | 2 |"), "| CPU hours | 4, " in card) == (2, True)


def test_a_card_lists_a_file_that_only_an_earlier_stage_read(sevens, tmp_path):
    rival = shutil.copy(SAMPLES / "agent-v1.safetensors", tmp_path / "rival.safetensors")
    stages = {"moves": {"opponents": {str(rival): 1}}}
    train(out=tmp_path / "run", **BRIEF | {"steps": 256, "batch": 128, "stages": stages})
    assert hashlib.sha256(rival.read_bytes()).hexdigest() in sevens("card", tmp_path / "run").out


def test_a_card_says_from_which_step_other_versions_trained(sevens, tmp_path):
    train(out=tmp_path, callback=lambda _: False, **BRIEF | {"steps": 512, "batch": 128})
    versions = json.loads((tmp_path / "versions.json").read_text())
    (tmp_path / "versions.json").write_text(json.dumps(versions | {"torch": "1.0", "commit": ""}))
    train(out=tmp_path, resume=True)
    change = f"torch = {versions['torch']}, not 1.0, from step 128 on"
    assert f"| changes on resuming | {change} |" in sevens("card", tmp_path).out
    (tmp_path / "versions.json").write_text("[1")
    assert load_player(train(out=tmp_path, resume=True, steps=640)).origin["changes"].count(change) == 1


def test_a_card_never_guesses_at_an_older_runs_facts(sevens, tmp_path):
    run = shutil.copytree(SAMPLES / "run-v6", tmp_path / "run")
    assert "was trained before version 0.4" in sevens("card", run).err
    assert "has no run's state.safetensors" in sevens("card", tmp_path).err
    assert "must end in .md" in sevens("card", run, "--out", tmp_path / "card.png").err
    train(out=run, resume=True, steps=2304)
    assert "an earlier release took the first 2,048 steps" in sevens("card", run).out

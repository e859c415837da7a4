"""What a user made survives mistakes, closed pipes and moved folders."""

import json
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import safetensors.torch
import torch
from helpers import SAMPLES, broken

from sevens_env import Game, SevensError, evaluate, export_agent
from sevens_env.training import train

TINY = {"steps": 256, "batch": 128, "evaluations": 1, "evaluation_games": 4, "widths": [4]}


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and path.name != ".lock"}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    return train(out=tmp_path_factory.mktemp("run"), rules="points", **TINY).parent


@pytest.fixture
def run(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "run")


def assert_refused(run, message):
    before = contents(run)
    with pytest.raises(SevensError, match=message):
        train(out=run, resume=True, steps=9000)
    assert contents(run) == before


@pytest.mark.parametrize("also", [[], ["checkpoints", "tensorboard", "best.safetensors"]])
def test_a_run_without_its_state_is_not_started_again(run, also):
    for name in ("state.safetensors", *also):
        (run / name).rename(run.parent / name)
    assert_refused(run, "state.safetensors is gone.*start_from")


@pytest.mark.parametrize(
    ("pattern", "replacement", "message"),
    [
        (r"(?s)\[\[tables\]\].*?(?=\[opponents\]|\Z)", "", "has lost tables"),
        (r"(?s)scoring = \[.*?\]", "", r"has lost scoring in \[\[tables\]\]"),
        (r"\nentropy = .*", "", "has lost entropy"),
        (r'"pips"', '"chips"', "another tables: its config.toml has been changed"),
        (r"seed = 0", "seed = 1", "another seed: its config.toml has been changed"),
    ],
)
def test_a_run_never_resumes_under_other_settings(run, pattern, replacement, message):
    config = run / "config.toml"
    config.write_text(re.sub(pattern, replacement, config.read_text()))
    assert_refused(run, message)


def test_a_state_that_numpy_cannot_hold_is_named(run):
    safetensors.torch.save_file(
        {"network/a": torch.zeros(1, dtype=torch.bfloat16)}, run / "state.safetensors"
    )
    assert_refused(run, "network/a is BF16")


@pytest.mark.parametrize("with_config", [False, True])
def test_a_moved_project_resumes_with_its_own_opponent(with_config, tmp_path):
    old, new = tmp_path / "old", tmp_path / "elsewhere" / "new"
    (old / "rivals").mkdir(parents=True)
    shutil.copy(SAMPLES / "agent-v1.safetensors", old / "rivals/a.safetensors")
    (old / "my.toml").write_text(
        'evaluate_against = "rivals/a.safetensors"\nopponents = {"rivals/a.safetensors" = 1}'
    )
    train(old / "my.toml", out=old / "runs/first", **TINY)
    shutil.move(old, new)
    export_agent("champion", new / "runs/rivals/a.safetensors")  # a namesake, nearer to the run
    config = new / "my.toml" if with_config else None
    train(config, out=new / "runs/first", resume=True, **TINY | {"steps": 512, "evaluations": 2})
    evaluations = json.loads((new / "runs/first/evaluations.json").read_text())
    assert [each["opponent"] for each in evaluations] == [str(new / "rivals/a.safetensors")] * 2


@pytest.mark.parametrize("name", ["state", "agent", "best", "checkpoints/step-256"])
def test_no_export_or_report_replaces_a_runs_own_file(run, name):
    before = contents(run)
    with pytest.raises(SevensError, match="belongs to the run"):
        export_agent("champion", run / f"{name}.safetensors")
    with pytest.raises(SevensError, match="belongs to the run"):
        Game().save(run / "evaluations.json")
    assert contents(run) == before
    export_agent(run, run / "agent.onnx")


def test_a_report_is_written_though_nobody_reads_the_output(tmp_path):
    command = [
        sys.executable,
        "-m",
        "sevens_env",
        "evaluate",
        "greedy",
        "--games",
        "4",
        "--report",
        tmp_path / "a.json",
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        process.stdout.close()
    assert len(json.loads((tmp_path / "a.json").read_text())) == 3


def test_a_bad_folder_for_records_is_refused_before_any_game(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(SevensError, match="cannot write"):
        evaluate(broken, "random", records=tmp_path / "file")


def test_saving_writes_through_a_link_keeps_the_mode_and_respects_read_only(tmp_path):
    target, link = tmp_path / "game.json", tmp_path / "link.json"
    target.touch(0o600)
    link.symlink_to(target)
    Game(players=5).save(link)
    assert (link.is_symlink(), target.stat().st_mode & 0o777, Game.load(target).rules.players) == (
        True,
        0o600,
        5,
    )
    target.chmod(0o400)
    with pytest.raises(SevensError, match="read-only"):
        Game().save(link)
    assert Game.load(target).rules.players == 5


def test_threads_can_save_to_one_path(tmp_path):
    list(ThreadPoolExecutor(4).map(lambda seed: Game(seed=seed).save(tmp_path / "game.json"), range(80)))
    assert [Game.load(path).round for path in tmp_path.iterdir()] == [0]


def test_a_save_waits_for_a_reader_that_blocks_it(tmp_path, monkeypatch):
    refusals, replace = [PermissionError(13, "in use")] * 2, Path.replace

    def blocked_at_first(draft, target):
        if refusals:
            raise refusals.pop()
        return replace(draft, target)

    monkeypatch.setattr(Path, "replace", blocked_at_first)
    Game(seed=0).save(tmp_path / "game.json")
    assert Game.load(tmp_path / "game.json").hand(0) == Game(seed=0).hand(0)

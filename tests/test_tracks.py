"""The benchmark's tracks, their baselines, and comparisons with them."""

import json
import re
import shutil
import warnings
from statistics import fmean

import pytest
import torch
from helpers import SAMPLES
from runs import BRIEF

from benchmarks import baselines, results
from sevens_env import SevensError, Tables, compare, evaluate, export_agent, write_report
from sevens_env._agents.formats.loading import load_player
from sevens_env._evaluation.tracks import TRACKS
from sevens_env._game.chance import Purpose
from sevens_env.training import train

LEARNERS = ["default run", "PPO, playouts", "PPO, critic", "PPO, LSTM", "MMD", "MaskablePPO"]
ALONE = BRIEF | {"steps": 256, "opponents": {"self": 1}, "rules": "small", "reading_share": 0}


def test_a_version_of_a_track_is_fixed():
    assert [(each.rules.players, *each[:2], *each[3:]) for each in TRACKS.values()] == [
        (4, "strength", 1, 2_000_000, "heuristic", "win_rate", 1001, 40_000, 8000),
        (3, "equilibrium", 1, 1_000_000, "random", "nash_conv", 1002, 9000, 1800),
    ]


@pytest.mark.parametrize("track", TRACKS.values(), ids=TRACKS)
def test_the_baselines_are_the_best_of_one_search_on_other_seeds(track):
    data, found = track.stored(), compare(track=track.name)
    assert len(json.dumps(data)) < 500_000
    assert [group.name for group in found.groups] == LEARNERS + ["CFR"] * (track.measure == "nash_conv")
    for group in found.groups[: len(LEARNERS)]:
        entry, best_of = data["baselines"][group.name], min if track.measure == "nash_conv" else max
        seeds = {run["seed"] for run in entry["runs"]}
        assert (len(seeds), seeds & set(data["search_seeds"])) == (5, set())
        assert [row | {"figures": 0} for row in entry["search"]] == [
            each | {"figures": 0} for each in baselines.SEARCH
        ]
        best = best_of(entry["search"], key=lambda row: fmean(row["figures"]))
        settings = {name: best[name] for name in baselines.SEARCH[0]}
        assert group.config == baselines.Job(None, track, group.name, settings, 0).config
        assert 0.99 * track.steps < group.curve[-1].steps <= track.steps
        assert group.cpu_seconds == pytest.approx(fmean(run["cpu_seconds"] for run in entry["runs"]))
        for metric in ("win_rate", "reward"):  # as they were measured, and from the digits for each deal
            assert getattr(group, metric) == pytest.approx(fmean(getattr(run, metric) for run in group.runs))


@pytest.mark.parametrize("name", TRACKS)
def test_the_results_page_has_the_shipped_baselines_figures(name, tmp_path):
    page, first = results.PAGE.read_text(), compare(track=name).groups[0]
    assert results.track_section(name, tmp_path) in page
    figure = f"{first.win_rate:.2%}" if name == "strength" else f"{first.nash_conv:.3g}"
    assert f"| {first.name} | {figure} [" in page


def test_a_run_is_drawn_among_the_baselines_with_a_verdict_against_each(sevens, tmp_path):
    for seed in range(3):
        train(out=tmp_path / f"mine-{seed}", seed=seed, **ALONE | {"evaluations": 2, "batch": 128})
    reports = [f"--report={tmp_path}/figure.{kind}" for kind in ("pdf", "svg", "csv", "html")]
    done = sevens("compare", f"lr=0.001={tmp_path}/mine-*", "--track", "equilibrium", "--json", *reports)
    found = json.loads(done.out)
    assert (done.code, found["notes"], found["track"]) == (0, [], "equilibrium, version 1")
    assert [(each["group"], each["versus"]) for each in found["pairs"]] == [
        ("lr=0.001", name) for name in [*LEARNERS, "CFR"]
    ]
    assert all(f"is worse than {each['versus']}" in each["verdict"] for each in found["pairs"])

    svg, pdf = (tmp_path / "figure.svg").read_text(), (tmp_path / "figure.pdf").read_bytes()
    assert all(f">{name}<" in svg for name in ("lr=0.001 (3 runs)", *LEARNERS, "CFR"))
    assert float(re.search(r'width="([\d.]+)pt"', svg)[1]) == pytest.approx(3.3 * 72)
    assert min(map(float, re.findall(r"font(?:-size)?: ([\d.]+)px", svg))) >= 7
    assert ">0.10<" in svg, "the axis is linear, so that CFR's line leaves room for the curves"
    assert (pdf[:5], b"/Type3" in pdf) == (b"%PDF-", False)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("changes", "note"),
    [
        ({"opponents": {"self": 1, "heuristic": 1}}, "it met or started from heuristic"),
        ({"playout_agent": "greedy"}, "it met or started from greedy"),
        ({"start_from": "champion"}, "it met or started from champion"),
        ({"method": "distillation", "teacher": "easy"}, "it met or started from easy"),
        ({"players": [2, 3]}, "it trained under other rules than small"),
        ({"steps": 512}, "it learned from 512 decisions, and the budget is 256"),
    ],
)
def test_a_broken_term_is_named(changes, note, tmp_path, monkeypatch):
    monkeypatch.setitem(TRACKS, "equilibrium", TRACKS["equilibrium"]._replace(steps=256))
    train(out=tmp_path, **ALONE | changes)
    with pytest.warns(UserWarning, match=f"breaks the track's terms: {note}"):
        compare({"mine": [tmp_path]}, track="equilibrium")


def test_a_term_that_an_earlier_stage_broke_is_named(tmp_path):
    stages = "[stages.first]\nsteps = 128\nopponents = { random = 1 }\n[stages.second]\nsteps = 128\n"
    (tmp_path / "two.toml").write_text("opponents = { self = 1 }\n" + stages)
    train(tmp_path / "two.toml", out=tmp_path / "run", rules="small", **BRIEF)
    assert TRACKS["equilibrium"].broken_by(load_player(tmp_path / "run"), None) == [
        "it met or started from random, and may learn only from itself"
    ]


def test_other_rules_in_an_earlier_stage_are_named(tmp_path):
    stages = '[stages.first]\nsteps = 128\n[[stages.first.tables]]\nrules = "tiny"\n'
    stages += '[stages.second]\nsteps = 128\n[[stages.second.tables]]\nrules = "small"\n'
    (tmp_path / "two.toml").write_text("opponents = { self = 1 }\n" + stages)
    train(tmp_path / "two.toml", out=tmp_path / "run", **BRIEF)
    (note,) = TRACKS["equilibrium"].broken_by(load_player(tmp_path / "run"), None)
    assert note.startswith("it trained under other rules than small")


def test_a_run_plays_the_deals_that_the_baselines_played():
    track = TRACKS["strength"]
    expected, _ = baselines._judge(track, Purpose.BENCHMARK).figures(load_player("easy"), track.games)
    with warnings.catch_warnings(action="ignore"):
        assert compare({"mine": ["easy"]}, track="strength").groups[0].runs[0].score == expected.score


def test_a_groups_name_and_its_folder_may_both_hold_an_equals_sign(sevens, tmp_path):
    agent = shutil.copy(SAMPLES / "agent-v1.safetensors", tmp_path / "seed=1.safetensors")
    done = sevens("compare", f"lr=0.1={agent}", "--games", 100, "--json")
    assert json.loads(done.out)["groups"][0]["name"] == "lr=0.1"


def test_a_folder_from_the_users_own_loop_gets_a_curve(tmp_path):
    width = Tables(1, "small").observations.shape[1]
    for name in ("checkpoints/step-1000", "checkpoints/step-1200000"):
        export_agent(torch.nn.Linear(width, 53), tmp_path / f"{name}.onnx", "compact", rules="small")
    shutil.copy(tmp_path / f"{name}.onnx", tmp_path / "agent.onnx")
    with warnings.catch_warnings(action="ignore"):
        found = compare({"mine": [tmp_path]}, track="equilibrium")
    assert [point.steps for point in found.groups[0].curve] == [1000, 1_200_000]
    assert "1,200,000 decisions" in found.notes[0]
    assert "are not checked" in found.notes[1]


@pytest.mark.parametrize(
    "argument",
    [
        {"games": 400},
        {"seed": 1},
        {"against": "easy"},
        {"rules": "tiny"},
        {"players": 3},
        {"measure": "reward"},
    ],
)
def test_a_track_refuses_what_would_change_its_task(argument):
    with pytest.raises(SevensError, match=f"a fixed task, so it takes no {next(iter(argument))}"):
        compare({"mine": ["random"]}, track="strength", **argument)


def test_a_group_cannot_pass_for_a_baseline():
    with pytest.raises(SevensError, match="MMD is the name of one of the track's baselines"):
        compare({"MMD": ["random"]}, track="strength")


def test_groups_can_meet_a_pool(sevens, tmp_path):
    pool = {"greedy": 3, "heuristic": 1}
    found = compare({"easy": ["easy"]}, opponent_pool=pool, games=400)
    assert found.groups[0].win_rate == evaluate("easy", opponent_pool=pool, games=400)[0].win_rate
    write_report(found, tmp_path / "pool.svg")
    done = sevens(
        "compare", "easy=easy", "--opponent-pool", "greedy=3", "heuristic", "--games", 400, "--json"
    )
    assert json.loads(done.out)["groups"][0]["win_rate"] == found.groups[0].win_rate
    with pytest.raises(SevensError, match="not both"):
        compare({"easy": ["easy"]}, "random", opponent_pool=pool)


@pytest.mark.slow
def test_the_baselines_are_remade_and_resumed(tmp_path, monkeypatch):
    search = [{"learning_rate": rate, "entropy": 0.01} for rate in (1e-9, 0.004)]
    for name, value in {"SEEDS": [0, 1], "SEARCH_SEEDS": [100], "SEARCH": search, "POINTS": 2}.items():
        monkeypatch.setattr(baselines, name, value)
    every = baselines.methods
    monkeypatch.setattr(baselines, "methods", lambda track: dict(list(every(track).items())[::5]))
    track = TRACKS["strength"]._replace(steps=16384, games=2000, curve_games=120)
    made = baselines.remade(track, tmp_path)
    for name in ("default run", "MaskablePPO"):
        best = max(made["baselines"][name]["search"], key=lambda row: row["figures"])
        group = track._measured(name, made["baselines"][name]).group
        assert group.config["learning_rate"] == best["learning_rate"]
        assert ([point.steps for point in group.curve], len(group.runs)) == ([8192, 16384], 2)
    assert track.broken_by(load_player(next(tmp_path.glob("*/default-run-*-0"))), None) == []
    monkeypatch.setattr(baselines, "train", None)
    monkeypatch.setattr(baselines, "MaskablePPO", None)
    assert baselines.remade(track, tmp_path) == made

"""A setting takes effect, or is refused before any file is written."""

import json
import logging
import tomllib
from functools import cache

import pytest
import tomli_w
from helpers import SAMPLES, state_of
from runs import BRIEF, logged_figures, plan_of, read_config, shrunken

from sevens_env import SevensError
from sevens_env._agents.formats.loading import load_player
from sevens_env.training import ppo_loss, train
from sevens_env.training._config import Config
from sevens_env.training._runs.checkpointer import Checkpointer
from sevens_env.training._settings.layers import shipped_configs

TINY = BRIEF | {"steps": 256, "batch": 64, "minibatches": 2}
CHANGE_NO_WEIGHTS = {"deterministic", "evaluate_against", "evaluations", "evaluation_games"}
CHANGE_NO_WEIGHTS |= {"format_version", "save_every_seconds"}
# The first of each that a config does not have already.
OTHER_VALUES = {
    "steps": [640],
    "seed": [1],
    "start_from": [str(SAMPLES / "agent-v1.safetensors")],
    "network": ["networks:Transposed"],
    "network_options": [{"width": 4}],
    "observation": ["features", "history"],
    "widths": [(3, 3)],
    "tables": [[{"rules": "tiny"}]],
    "opponents": [{"greedy": 1}],
    "mixed_tables": [True],
    "snapshot_every": [384],
    "snapshots_kept": [1],
    "method": ["critic", "ranking"],
    "playout_agent": ["greedy"],
    "behaviour_agent": ["greedy"],
    "teacher": ["greedy"],
    "loss": ["test_own_loss:cautious"],
    "batch": [256],
    "minibatches": [3],
    "epochs": [3],
    "optimizer": ["muon", "adam"],
    "learning_rate": [0.01],
    "final_learning_rate": [0.01],
    "entropy": [0.5],
    "final_entropy": [0.5],
    "clip_range": [1e-7],
    "max_gradient_norm": [1e-6],
    "gae_lambda": [0.1],
    "temperature": [0.5],
    "device": ["cuda:99"],
    "threads": [2],
    "reading_share": [0.25],
}


def test_every_setting_is_tried_or_is_meant_to_change_no_weights():
    assert OTHER_VALUES.keys() | CHANGE_NO_WEIGHTS == {*Config.model_fields, "reading_share"}


@pytest.fixture(scope="module")
def weights_of(tmp_path_factory):
    @cache
    def weights(config, key=None):
        out, settings = tmp_path_factory.mktemp("tried") / "run", shrunken(config)
        usual = dict(read_config(config, **settings))
        if key in ("steps", "reading_share", "start_from", "network"):  # these may change the stages
            del settings["stages"]
        if key:
            settings[key] = next(value for value in OTHER_VALUES[key] if value != usual.get(key))
        try:
            train(config, out=out, **settings)
        except SevensError:
            assert key
            assert not out.exists()
            return None
        return {name: each for name, each in state_of(out).items() if name.startswith("network/")}

    return weights


@pytest.mark.slow
@pytest.mark.parametrize("config", shipped_configs())
def test_each_setting_changes_each_shipped_configs_weights_or_is_refused(config, weights_of, monkeypatch):
    monkeypatch.setattr(Checkpointer, "_write_agent", lambda *_: None)  # which is most of so short a run
    monkeypatch.setattr(Checkpointer, "_evaluate", lambda _: {})
    # With a torch module, they are torch's threads: they change the speed, and at most the rounding.
    keys = OTHER_VALUES.keys() - ({"threads"} if read_config(config).kind == "own" else set())
    assert [key for key in sorted(keys) if weights_of(config, key) == weights_of(config)] == []


@pytest.mark.parametrize("config", shipped_configs())
def test_a_tiny_seeded_run_logs_its_pinned_figures(config, tmp_path):
    pinned = json.loads((SAMPLES.parent / "logged-figures.json").read_text())[config]
    assert logged_figures(config, tmp_path) == [pytest.approx(each, rel=0.01, abs=2e-4) for each in pinned]


@pytest.mark.parametrize("config", shipped_configs())
def test_a_shipped_config_sets_nothing_in_vain_and_its_stored_form_means_the_same(config, tmp_path):
    (copy := tmp_path / "copy.toml").write_bytes(shipped_configs()[config].read_bytes())
    (stored := tmp_path / "stored.toml").write_text(tomli_w.dumps(plan_of(config).as_stored()))
    assert plan_of(copy) == plan_of(stored) == plan_of(config)


def test_the_manuals_fine_tuning_trains_by_the_method_that_it_names(sevens, tmp_path):
    brief = [f"--set={name}={value}" for name, value in TINY.items()]
    done = sevens("train", "--set", "start_from=master", "--set", "method=critic", "--out", tmp_path, *brief)
    written = tomllib.loads((tmp_path / "config.toml").read_text())
    for config in (written, load_player(tmp_path).origin["config"]):
        assert (config["network"], config["method"], config["steps"]) == ("reading", "critic", 256)
    assert "stage 1 of 1, reading: the network reading learns by critic" in done.err
    assert any(name.startswith("method/") for name in state_of(tmp_path))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"start_from": "master", "entropy": 0.5}, "entropy would have no effect: the method ranking"),
        ({"start_from": "master", "reading_share": 0.3}, "reading_share would have no effect"),
        (
            {"start_from": "champion", "widths": [8]},
            "widths would have no effect: champion has widths of its",
        ),
        ({"gae_lambda": 0.1}, "gae_lambda would have no effect: the method playouts"),
        ({"reading_share": 0, "temperature": 1}, "temperature would have no effect"),
        ({"method": "critic", "playout_agent": "greedy"}, "playout_agent would have no effect"),
        ({"snapshot_every": 64}, "snapshots no share"),
        ({"opponents": {"self": 1}, "mixed_tables": True}, "only one kind"),
        ({"minibatches": 1, "clip_range": 0.1}, "no ratio is ever clipped"),
        ({"network": "networks:Small", "reading_share": 0.3}, "reading_share would have no effect"),
        ({"network": "networks:Small", "widths": [8]}, "your own network takes network_options"),
        ({"network": "networks:Small", "optimizer": "muon", "method": "playouts"}, "over 8 wide"),
        ({"network_options": {"width": 3}}, "for your own network"),
        ({"observation": "history"}, "moves takes the observation compact"),
        ({"stages.reading.entropy": 0.5}, "stages.reading.entropy would have no effect"),
        ({"stages.reading.batch": 128, "reading_share": 0}, "the stage reading is left out"),
        ({"epochs": 2, "stages": {"moves": {"epochs": 3}, "reading": {"epochs": 3}}}, "a value of its own"),
        ({"stages.readng.batch": 128}, "did you mean 'reading'"),
        ({"stages.reading.seed": 1}, "seed is for the whole run"),
        ({"stages.moves.teacher": "stage:reading", "method": "distillation"}, "names no earlier stage"),
        ({"stages.moves.steps": 256}, "does not fit the stages"),
        ({"stages": ["moves"]}, "must map a stage's name"),
        ({"stages.reading.opponents": {"nobody": 1}}, "unknown agent 'nobody'"),
        ({"stages.reading.rules": "tiny", "evaluate_against": SAMPLES / "agent-v1.onnx"}, "cannot play"),
        ({"steps": 0}, "at least 1"),
        ({"resume": "maybe"}, "resume must be one of"),
        ({"network": "networks:Small", "start_from": "master"}, "holds a reading network.*teacher"),
    ],
    ids=str,
)
def test_what_could_not_take_effect_is_refused_with_the_reason(settings, message, tmp_path):
    with pytest.raises(SevensError, match=message):
        train(out=tmp_path / "run", **TINY | settings)
    assert list(tmp_path.iterdir()) == []


def in_stages(key, source=None, **settings):
    return [getattr(each, key) for each in plan_of(source, **settings).stages.values()]


def test_a_setting_holds_in_every_stage_that_can_use_it_and_one_stage_can_be_set_alone():
    assert in_stages("method") == ["playouts", "ranking"]
    assert in_stages("method", method="playouts") == in_stages("method", loss=ppo_loss) == ["playouts"] * 2
    assert in_stages("teacher", "distil", teacher="greedy") == ["greedy", "greedy"]
    assert in_stages("entropy", entropy=0.5) == [0.5, 0.008]
    assert in_stages("widths", widths=[128, 32]) == [(128, 32), (32, 32)]
    assert in_stages("start_from", start_from="champion") == ["champion", "stage:moves"]
    assert in_stages("batch", batch=128, stages={"Reading": {"batch": 256}}) == [128, 256]
    assert in_stages("steps", **{"stages.reading.steps": 7}) == [1_600_000, 7]
    assert in_stages("steps", steps=100, **{"stages.reading.steps": 7}) == [93, 7]
    assert [each.players for each in in_stages("main_rules", **{"stages.moves.players": 3})] == [3, 3]
    assert [each.players for each in in_stages("main_rules", **{"stages.reading.players": 3})] == [4, 3]


@pytest.mark.parametrize(
    ("written", "settings", "final"),
    [
        ("", {"learning_rate": 1e-5}, 2.5e-7),
        ("", {"learning_rate": 0.04}, 0.001),
        ("", {"learning_rate": 1e-5, "final_learning_rate": 0.1}, 0.1),
        ("learning_rate = 0.04", {}, 0.001),
        ("final_learning_rate = 0.0004", {"learning_rate": 0.04}, 0.0004),
        ("final_learning_rate = 0.0004", {"learning_rate": 1e-5}, 1e-6),
        ("format_version = 6\nlearning_rate = 0.04", {}, 0.0001),
        ("format_version = 6\nlearning_rate = 1e-5", {}, 2.5e-7),
    ],
)
def test_a_final_rate_that_was_not_given_follows_the_first(written, settings, final, tmp_path):
    (path := tmp_path / "a.toml").write_text(f"steps = 64\n{written}")
    assert read_config(path, **settings).final_learning_rate == final


def test_a_low_rate_or_no_entropy_never_rises_even_after_a_resume(tmp_path):
    assert read_config(
        "champion", learning_rate=read_config("champion").learning_rate / 2
    ).final_learning_rate == (read_config("champion").final_learning_rate / 2)
    figures = []
    train(out=tmp_path, entropy=0, callback=lambda each: bool(figures.append(each)), **TINY)
    train(out=tmp_path, resume=True, learning_rate=1e-5, callback=figures.append)
    assert [each.get("train/entropy_bonus") for each in figures] == [0, 0, None, None]
    assert max(each["train/learning_rate"] for each in figures[1:]) == pytest.approx(1e-5)


def test_a_files_vain_setting_is_refused_unless_the_file_is_of_an_older_format(tmp_path, caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("sevens_env"), "propagate", True)
    (path := tmp_path / "a.toml").write_text('method = "ranking"\nentropy = 0.5\nclip_range = 0.2')
    with pytest.raises(SevensError, match=r"a\.toml: entropy would have no effect"):
        plan_of(path)
    assert read_config(path, method="critic").entropy == 0.5
    path.write_text("format_version = 6\n" + path.read_text())
    assert read_config(path).entropy == 0.008
    assert "entropy would have no effect" in caplog.text


@pytest.mark.parametrize(
    ("written", "methods"),
    [
        ('format_version = 6\nmethod = "playouts"', ["playouts", "ranking"]),
        ('format_version = 6\nmethod = "critic"', ["critic", "ranking"]),
        ('format_version = 6\nmethod = "critic"\nloss = "a:b"', ["critic", "critic"]),
        ('method = "critic"', ["critic", "critic"]),
    ],
)
def test_an_older_config_keeps_the_stages_that_it_meant(written, methods, tmp_path):
    (path := tmp_path / "a.toml").write_text(f"reading_share = 0.5\n{written}")
    assert in_stages("method", path) == methods


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ("[stages.a]\nsteps = 5\n[stages.b]\nbatch = 64", "stages.b needs steps"),
        ("[stages.a]\nbatch = 64", "stages.a needs steps"),
        ("steps = 9\n[stages.a]\nsteps = 5\n[stages.b]\nsteps = 5", "sum of the stages' steps, 10"),
        ('[stages."../a"]\nsteps = 5', "a stage's name"),
        ("reading_share = 0.5\n[stages.a]\nsteps = 5", "reading_share would have no effect"),
    ],
)
def test_stages_that_are_written_wrongly_are_refused(written, message, tmp_path):
    (path := tmp_path / "a.toml").write_text(written)
    with pytest.raises(SevensError, match=message):
        plan_of(path)

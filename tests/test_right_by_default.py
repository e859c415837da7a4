"""Under default settings, nothing is misread, overwritten, or left out unsaid."""

import inspect
import json
import logging
import shutil

import gymnasium
import numpy as np
import pytest
import torch
from helpers import SAMPLES, python
from torch import nn

import sevens_env
from sevens_env import Game, Rules, SevensError, advise, evaluate, export_agent
from sevens_env._envs.single import SingleSeatEnv
from sevens_env._evaluation import charts, drawing
from sevens_env._evaluation.groups import curve_through
from sevens_env._evaluation.summaries import summaries

NAME = "sevens_env:Sevens-v0"


@pytest.mark.parametrize(
    ("source", "suffix"),
    [
        (lambda: nn.Linear(266, 53), ".onnx"),
        (lambda: "champion", ".onnx"),
        (lambda: "champion", ".safetensors"),
        (lambda: SAMPLES / "agent-v1.onnx", ".onnx"),
        (lambda: SAMPLES / "int8-policy-v1.zip", ".safetensors"),
    ],
)
def test_an_export_stores_the_rules_that_are_given(source, suffix, tmp_path):
    export_agent(source(), path := tmp_path / f"a{suffix}", rules=Rules(players=3))
    assert evaluate(path, "random", games=3)[0].rules == Rules(players=3)


def test_an_exports_rule_flags_change_the_learned_rules_and_must_be_playable(sevens, tmp_path):
    sevens("export", SAMPLES / "run-v6", "--out", tmp_path / "a.safetensors", "--players", 3)
    rules = evaluate(tmp_path / "a.safetensors", "random", games=3)[0].rules
    assert (rules.players, rules.knockout) == (3, True)
    with pytest.raises(SevensError, match="cannot play under"):
        export_agent(SAMPLES / "agent-v1.onnx", tmp_path / "b.onnx", rules="tiny")


class Lstm(nn.LSTM):
    def forward(self, observations, masks, state):
        outputs, after = super().forward(observations[None], tuple(part[None] for part in state))
        return outputs.view(len(observations), -1), tuple(part[0] for part in after)


def test_a_failed_export_blames_the_users_line_and_not_torchs_layer(tmp_path):
    agent = sevens_env.recurrent_agent(Lstm(410, 53), lambda rows: (torch.zeros(rows, 53),) * 2)
    with pytest.raises(SevensError, match=r"len\(x\) fixes the number of rows"):
        export_agent(agent, tmp_path / "a.onnx")


WEIGHTS = np.random.default_rng(0).normal(size=(410, 53))


def remembering(forced_moves):
    def step(observations, masks, state):
        state = np.sin(3 * state + observations[:, :410] @ WEIGHTS)
        return 50 * state, state

    return sevens_env.recurrent_agent(
        step, lambda rows: np.zeros((rows, 53)), deterministic=True, forced_moves=forced_moves
    )


class ByOrder(sevens_env.Agent):
    observation, deterministic = "history", True

    def act(self, observations, masks):
        return np.where(masks, np.sin(observations[:, 266:318] @ WEIGHTS[:52]), -9).argmax(axis=1)


def first_choice(game):
    while len(game.legal_actions()) < 2:
        game.play(game.legal_actions()[0])
    return game


@pytest.mark.parametrize(
    "model", [remembering(False), remembering(True), ByOrder()], ids=["memory", "forced", "order"]
)
def test_with_nothing_hidden_advice_is_what_a_model_that_heeds_the_past_really_gets(model):
    for seed in range(4):
        game, truth = first_choice(Game("casual", seed, players=2, ranks="4-10")), {}
        for action in game.legal_actions():
            (after := game.copy()).play(action)
            tables = sevens_env.Tables.from_games([after], observation="history")
            truth[action] = tables.play_out(model, deterministic=True)[0, game.seat]
        assert {each.action: each.value for each in advise(game, model=model, deals=64)} == truth


def test_advice_from_a_model_that_sees_forced_moves_ends():
    assert advise(first_choice(Game("stops", seed=2)), model=remembering(True), deals=384)


def paid(env):
    return sevens_env.with_rewards(env, places=[3, 2, 1, 0])


FORMS = {
    "aec": sevens_env.env,
    "parallel": sevens_env.parallel_env,
    "single": lambda: gymnasium.make(NAME).unwrapped,
    "vector": lambda: gymnasium.make_vec(NAME, 2),
    "sb3": lambda: sevens_env.sb3_vec_env(2),
    "tables": lambda: sevens_env.Tables(2),
}
TAKE_EFFECT = {"opponents", "opponent_pool", "max_cycles"}
# The frameworks' own: what a step returns, and what toolkits note on any environment.
OF_THE_FRAMEWORKS = {"agents", "rewards", "terminations", "truncations", "infos", "agent_selection"}
OF_THE_FRAMEWORKS |= {"spec", "metadata", "reset_infos"}


@pytest.mark.parametrize("wrap", [lambda env: env, paid], ids=["bare", "with_rewards"])
@pytest.mark.parametrize("form", FORMS)
def test_every_argument_and_attribute_of_an_environment_takes_effect_or_is_refused(form, wrap):
    env = wrap(bare := FORMS[form]())
    env.reset()
    names = {*vars(Rules()), "rules", "observation", "on_illegal", "illegal_penalty", "max_episode_steps"}
    names |= {*inspect.signature(type(bare)).parameters} - {"options", "rule_fields", "seed", "count"}
    if env is bare:
        names |= {name for name in vars(bare) if not name.startswith("_")} - OF_THE_FRAMEWORKS
    names -= {"render_mode"} if form in ("vector", "sb3") else set()  # which each render reads
    for name in names - (TAKE_EFFECT if form != "aec" else set()):
        with pytest.raises(AttributeError):
            setattr(env, name, Rules(players=3))
    assert bare.rules == Rules()


def test_set_attr_on_gymnasiums_own_vector_environment_is_refused_or_takes_effect():
    envs = gymnasium.make_vec(NAME, 2, vectorization_mode="sync")
    for name in set(inspect.signature(SingleSeatEnv).parameters) - TAKE_EFFECT - {"rule_fields"} | {
        "players"
    }:
        with pytest.raises((SevensError, AttributeError)):
            envs.set_attr(name, 3)
    envs.set_attr("opponents", "greedy")
    assert envs.envs[1].unwrapped.opponents == "greedy"


def test_max_cycles_can_be_set_as_pettingzoos_tests_do():
    (env := sevens_env.parallel_env()).max_cycles = 1
    seen = env.reset(seed=0)[0]
    assert all(env.step({name: each["action_mask"].argmax() for name, each in seen.items()})[3].values())


def test_each_agent_has_its_own_par_where_they_differ():
    results = evaluate(["easy", "heuristic"], "heuristic", "badam-satti", games=200)
    pars = summaries(results)[0].rows[2:]
    assert [(row[0], float(row[3])) for row in pars] == [
        (f"par for {each.agent}", pytest.approx(each.score_par, abs=1e-3)) for each in results
    ]


def test_a_curve_has_every_runs_checkpoints_within_the_range_that_they_share():
    runs = [{steps: (np.full((2, 9), steps / 100), 0) for steps in run} for run in ([10, 90], [20, 40])]
    assert [(each.steps, each.win_rate) for each in curve_through(runs, Rules())] == [
        (20, pytest.approx(0.2)),
        (40, pytest.approx(0.4)),
    ]


def test_runs_that_share_no_range_say_so_and_single_checkpoints_are_drawn_with_intervals(tmp_path):
    for steps, name in ((10, "champion"), (20, "master")):
        (tmp_path / name / "checkpoints").mkdir(parents=True)
        for path in ("agent", f"checkpoints/step-{steps}"):
            export_agent(name, tmp_path / name / f"{path}.safetensors")
    with pytest.warns(UserWarning, match="one run ends before another's first checkpoint"):
        sevens_env.compare({"a": list(tmp_path.iterdir())}, games=100)
    results = evaluate(sorted(tmp_path.iterdir()), "random", games=40, history=True)
    figure = drawing._figure(charts.charts(results)[0]["Strength"], str)
    (axes,) = figure.axes
    bars = [each.get_segments()[0][:, 1] for each in axes.collections if hasattr(each, "get_segments")]
    assert np.allclose(bars, [each.win_rate_interval for each in results])
    figure.draw_without_rendering()
    assert not axes.get_legend().get_window_extent().overlaps(axes.get_window_extent())


def test_a_tournaments_table_and_picture_show_one_measure_and_the_picture_has_the_ratings():
    found = sevens_env.tournament(["easy", "random"], "fan-tan", games=40)
    assert summaries(found)[1].title.startswith("Reward")
    assert [b"rating" in drawing.svg(each) for each in charts.picture_panels(found)] == [False, True]


def test_the_benchmark_names_the_tables_that_it_leaves_out(caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("sevens_env"), "propagate", True)
    results = sevens_env.benchmark(SAMPLES / "agent-v1.safetensors", games=4)
    assert (
        "cannot play 5 of the 18 tables, so it is left out of: shichinarabe, 4 players; tiny" in caplog.text
    )
    assert "Left out, as no agent here played them: shichinarabe, 4 players" in summaries(results)[0].note
    results = sevens_env.benchmark([SAMPLES / "agent-v3.onnx", "random"], games=4)
    assert len(summaries(results)[0].headings) == 4


@pytest.mark.slow
def test_an_agents_review_says_how_many_suspects_it_left_unchecked(sevens, tmp_path):
    done = sevens(
        "review", "--agent", "random", "--games", 20, "--model", "easy", "--report", tmp_path / "a.json"
    )
    unchecked = json.loads((tmp_path / "a.json").read_text())["unchecked"]
    assert (unchecked > 0, f"12 likeliest mistakes were checked; {unchecked} were not" in done.out) == (
        True,
        True,
    )


WRITERS = {
    "review": lambda path: ["review", SAMPLES / "record-v3.json", "--model", "easy", "--report", path],
    "evaluate": lambda path: ["evaluate", "easy", "--games", 4, "--report", path],
    "deal values": lambda path: ["evaluate", "easy", "--games", 4, "--deal-values", path],
    "puzzles": lambda path: ["puzzles", "--count", 1, "--out", path],
}


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize(
    ("sample", "kind"), [("record-v1.json", "a game record"), ("transcript-v2.jsonl", "a transcript")]
)
def test_no_output_replaces_a_record_or_a_transcript(writer, sample, kind, sevens, tmp_path):
    content = b"\xef\xbb\xbf\r\n" + (SAMPLES / sample).read_bytes().replace(b"hands", b"Hands")[:-3]
    (path := tmp_path / "b.json").write_bytes(content)
    assert f"it holds {kind}" in sevens(*WRITERS[writer](path)).err
    assert path.read_bytes() == content


def test_only_its_own_kind_replaces_a_file(sevens, tmp_path):
    agent = shutil.copy(SAMPLES / "agent-v1.safetensors", tmp_path)
    with pytest.raises(SevensError, match="it holds an agent"):
        Game().save(agent)
    for _ in range(2):
        export_agent("champion", agent)
        Game().save(tmp_path / "game.json")
        assert [sevens(*write(tmp_path / "a.json")).code for write in WRITERS.values()] == [0] * 4


def test_compiled_code_is_cached_under_the_processors_name():
    script = "from sevens_env._engine import kernels; print(kernels.observe.py_func.__qualname__)"
    names = {python("-c", script, env={"NUMBA_CPU_NAME": name}).stdout for name in ("haswell", "generic")}
    assert len(names - {""}) == 2

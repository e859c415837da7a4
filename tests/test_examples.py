"""Short versions of the examples that need no other toolkit."""

import json
import runpy

import numpy as np
import onnxruntime
import pytest
from helpers import ROOT

from sevens_env import export_agent, load_agent
from sevens_env.training import train

pytestmark = pytest.mark.slow


def run(example, *arguments):
    return runpy.run_path(str(ROOT / f"examples/{example}.py"))["main"](*arguments)


def test_the_monte_carlo_player_beats_random():
    assert run("monte_carlo", "200").win_rate_interval[0] > 0.33


def test_the_gru_beats_the_even_guess():
    losses = run("who_holds_it", "2500")
    assert losses["gru"] < losses["even"] - 0.005


def test_an_imitation_comes_close_to_the_champion():
    assert run("imitation", "2000").win_rate > 0.23


def test_the_heuristic_beats_both_other_styles_of_passing():
    assert min(result.win_rate_interval[0] for result in run("passing_styles", "heuristic", "60000")) > 0.25


def test_magnetic_mirror_descent_is_far_less_exploitable_than_even_play(tmp_path):
    assert run("magnetic_mirror_descent", tmp_path, "100000") < 0.12  # even play has 0.27


def test_a_gru_over_the_moves_trains_and_exports(tmp_path):
    network = runpy.run_path(str(ROOT / "examples/gru_policy.py"))["Recurrent"]
    agent = train(network=network, out=tmp_path, steps=500, evaluations=1, evaluation_games=8)
    assert load_agent(agent).observation == "history"


@pytest.mark.parametrize(("name", "width"), [("champion", 266), ("master", 318)])
def test_the_code_for_apps_gives_the_test_vectors(name, width, tmp_path):
    model_input = runpy.run_path(str(ROOT / "examples/model_input.py"))["model_input"]
    export_agent(name, tmp_path / "model.onnx")
    model = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    for case in json.loads((ROOT / "docs/test-vectors.json").read_text()):
        x, legal = model_input(case["hand"], case["moves"], case["players"], case["dealer"])
        assert (x, legal) == (case["input"], case["legal"])
        logits = model.run(["logits"], {"observation": np.float32([x[:width]])})[0][0]
        assert logits[legal] == pytest.approx(case["logits"][name], abs=0.01)

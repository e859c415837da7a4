"""Exact values and best responses, against a separate program's figures and a plain walk of `Game`."""

import json
from collections import defaultdict
from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest
import safetensors.numpy
import torch
from helpers import lowest

import sevens_env
from sevens_env import Game, Rules, SevensError, evaluate, exploitability, load_agent, solve
from sevens_env._evaluation.exact import tree
from sevens_env._game.rules import deck_in

EIGHT = replace(Rules.load("tiny"), ranks="5-8")


@pytest.mark.parametrize(
    ("rules", "histories", "views", "nash_conv"),
    [(EIGHT, 6530, 473, 0.0477678571), ("tiny", 117_044, 10_033, 0.0660416667)],
)
def test_even_play_has_the_figures_that_a_separate_program_found(rules, histories, views, nash_conv):
    found = exploitability("random", rules)
    assert (found.histories, found.views) == (histories, views)
    assert found.nash_conv == pytest.approx(nash_conv, abs=1e-9) == sum(found.gains)


def plain_values(agents, rules, responder=None):
    """Each seat's expected reward over every deal and dealer."""
    cards = [card for card in range(52) if deck_in(rules) >> card & 1]

    def value(games):
        """Of (game, weight) pairs, which are split wherever the responder can tell them apart."""
        total, views = np.zeros(rules.players), defaultdict(list)
        while games:
            game, weight = games.pop()
            if game.seat == responder:
                views[game.observe(responder, "history")["observation"].tobytes()].append((game, weight))
                continue
            agent = agents[game.seat]
            seen = game.observe(game.seat, agent.observation)
            chances = agent.probabilities(seen["observation"][None], seen["action_mask"][None])[0]
            for action in np.flatnonzero(chances):
                total += played(game, action, weight * chances[action], games)
        for alike in views.values():
            outcomes = []
            for action in alike[0][0].legal_actions():
                after = []
                outcomes.append(
                    sum(played(game, action, weight, after) for game, weight in alike) + value(after)
                )
            total += max(outcomes, key=lambda outcome: outcome[responder])
        return total

    def played(game, action, weight, unfinished):
        rewards = np.array((game := game.copy()).play(action))
        unfinished += [] if game.over else [(game, weight)]
        return weight * rewards

    hands = {
        tuple(frozenset(deck[seat :: rules.players]) for seat in range(rules.players)): deck
        for deck in permutations(cards)
    }
    games = [
        Game(rules, deck=deck, dealer=dealer) for deck in hands.values() for dealer in range(rules.players)
    ]
    return value([(game, 1 / len(games)) for game in games])


@pytest.mark.parametrize(
    "fields",
    [
        {"players": 2, "passes": 1, "scoring": "chips", "reward": "score"},
        {
            "players": 3,
            "passes": 1,
            "opening": "laid",
            "suits": "D",
            "ranks": "4-9",
            "scoring": "order",
            "knockout": True,
            "reward": "rank",
        },
        {"players": 3, "opening": "any", "sevens_first": False, "scoring": "pips"},
    ],
    ids=str,
)
def test_values_and_gains_are_those_of_a_plain_walk_under_house_rules(fields):
    rules = Rules(**{"suits": "HS", "ranks": "6-8"} | fields)
    agents = [load_agent(spec) for spec in ("random", "heuristic", "random")[: rules.players]]
    found, values = exploitability(agents, rules), plain_values(agents, rules)
    assert found.values == pytest.approx(values, abs=1e-6)
    assert found.gains[0] == pytest.approx(plain_values(agents, rules, 0)[0] - values[0], abs=1e-6)
    assert found.gains[0] > 0.001
    responded = exploitability([found.best_responses[0], *agents[1:]], rules)
    assert (responded.values[0], responded.gains[0]) == pytest.approx(
        (values[0] + found.gains[0], 0), abs=1e-6
    )


def test_the_best_response_earns_its_gain_in_an_evaluation():
    found = exploitability("random", "tiny")
    low, high = evaluate(found.best_response, "random", "tiny", games=300_000)[0].reward_interval
    assert 0 < low < found.gains[0] < high


def test_a_module_and_its_export_have_one_figure_and_are_asked_in_batches(tmp_path):
    torch.manual_seed(0)
    module, sizes = torch.nn.Linear(279, 53), []
    sevens_env.export_agent(module, tmp_path / "net.onnx")
    module.register_forward_hook(lambda _, given, __: sizes.append(len(given[0])))
    found = exploitability(sevens_env.policy_agent(module), "tiny")
    assert found.nash_conv == pytest.approx(exploitability(tmp_path / "net.onnx", "tiny").nash_conv, abs=1e-5)
    assert len(sizes) < 20
    assert sum(sizes) < found.views + 500
    assert exploitability(tmp_path / "net.onnx", "tiny", deterministic=True).nash_conv != found.nash_conv


@pytest.mark.parametrize("luck", [1, 0.002])
def test_a_function_that_draws_at_random_gets_no_figure(luck):
    random = np.random.default_rng(0)

    def drawing(seen):
        return (
            int(random.choice(np.flatnonzero(seen["action_mask"])))
            if random.random() < luck
            else lowest(seen)
        )

    with pytest.raises(SevensError, match="true probabilities are unknown"):
        exploitability(drawing, EIGHT)
    assert exploitability(lowest, EIGHT).nash_conv > 0


def test_a_search_gets_no_figure():
    with pytest.raises(SevensError, match="true probabilities are unknown"):
        exploitability("search@16:random", "tiny")


@pytest.mark.parametrize("preset", ["indian", "shichinarabe", "stops"])
def test_a_large_game_is_refused_with_its_size_and_a_deck_that_fits(preset):
    with pytest.raises(SevensError, match=r"e\+\d\d histories") as refusal:
        solve(preset)
    advice = str(refusal.value).rpartition("; ")[2].removesuffix(" fits")
    assert 1000 < tree.estimated_histories(replace(Rules.load(preset), **eval(f"dict({advice})"))) < 5e7


def test_the_walk_refuses_what_the_estimate_let_through_and_so_are_matches(monkeypatch):
    with pytest.raises(SevensError, match="rounds=1"):
        exploitability("random", "tiny", rounds=2)
    monkeypatch.setattr(tree, "MAX_HISTORIES", 1000)
    with pytest.raises(SevensError, match="histories"):
        exploitability("random", "tiny")


def test_a_solution_is_near_equilibrium_and_keeps_its_play_in_a_file(tmp_path):
    solution, path = solve("tiny", iterations=300), tmp_path / "tiny.safetensors"
    sevens_env.export_agent(solution, path)
    assert solution.nash_conv < 2e-4
    assert exploitability(path, "tiny").nash_conv == pytest.approx(solution.nash_conv, abs=1e-6)
    assert evaluate(path, "random", "tiny", games=60_000)[0].reward_interval[0] > 0
    with pytest.raises(SevensError, match="only the rules that it was made for"):
        evaluate(path, "random", "small", games=30)


def test_cfr_does_not_stall_on_seats_that_have_already_lost():
    assert solve("small", iterations=60).nash_conv < 1e-3


def test_ctrl_c_keeps_the_best_policy_so_far():
    seen = []

    def progress(done, total, nash_conv):
        seen.append(nash_conv)
        if done == 20:
            raise KeyboardInterrupt

    solution = solve("tiny", progress=progress)
    assert (solution.iterations, solution.nash_conv) == (20, min(seen))
    assert exploitability(solution, "tiny").nash_conv == pytest.approx(min(seen), abs=1e-6)


@pytest.mark.parametrize(
    "damage",
    [{"keys": np.arange(3)}, {"keys": np.zeros(473, np.int64)}, {"probabilities": np.ones((473, 9), "f")}],
)
def test_a_damaged_solution_is_refused(damage, tmp_path):
    sevens_env.export_agent(solve(EIGHT, 1), path := tmp_path / "eight.safetensors")
    with safetensors.safe_open(path, "np") as stored:
        header = stored.metadata()
    safetensors.numpy.save_file(
        safetensors.numpy.load_file(path) | damage, tmp_path / "bad.safetensors", header
    )
    with pytest.raises(SevensError, match="is damaged"):
        load_agent(tmp_path / "bad.safetensors")


def test_the_commands_solve_measure_and_seat_a_best_response(sevens, tmp_path):
    solved, response = tmp_path / "solved.safetensors", tmp_path / "response.safetensors"
    reached = json.loads(
        sevens("solve", "--rules", "tiny", "--iterations", 10, "--out", solved, "--json").out
    )
    found = json.loads(
        sevens("exploit", solved, "--rules", "tiny", "--exact", "--json", "--out", response).out
    )
    assert found["nash_conv"] == pytest.approx(reached["nash_conv"], abs=1e-6)
    assert "is 0.066042" in sevens("exploit", "random", "--rules", "tiny", "--exact").out
    assert sevens("play", "--humans", 0, "--rules", "tiny", "--opponents", response).code == 0
    assert "does not go with --exact" in sevens("exploit", "random", "--exact", "--games", 5).err
    assert "histories" in sevens("solve", "--out", tmp_path / "full.safetensors").err

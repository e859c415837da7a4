"""A verdict judges what the game pays, and exact figures rest on how an agent truly plays."""

import random

import gymnasium
import numpy as np
import pytest
from helpers import house_rules, python

import sevens_env
from sevens_env import Agent, Rules, SevensError, compare, evaluate, exploitability, gate, load_agent
from sevens_env._agents.formats import agent_file, exporting
from sevens_env._agents.formats.loading import load_player
from sevens_env._evaluation import luck
from sevens_env._evaluation.matches import Deals
from sevens_env._evaluation.measures import bounds_of
from sevens_env._game.chance import Purpose

SHORT = {"rules": "tiny", "ranks": "5-8"}


def test_the_gate_judges_the_reward_that_the_rules_pay_unless_told_otherwise():
    paid = gate("random", "greedy", rules="badam-satti")
    assert (paid.outcome, paid.measure, "in reward" in paid.verdict) == ("fail", "reward", True)
    wins = gate("random", "greedy", rules="badam-satti", measure="Win rate", games=2000)
    assert (wins.measure, wins.margin, "points of win rate" in wins.verdict) == ("win_rate", 0.003, True)
    assert gate("greedy", "random", rules="badam-satti")
    assert gate("easy", "easy", rules="shichinarabe").margin == 0.006


def test_nash_conv_can_decide_a_gate_and_a_comparison(sevens):
    solution = sevens_env.solve(**SHORT)
    assert gate(solution, "random", measure="nash_conv", **SHORT).outcome == "pass"
    assert "its NashConv is 0.0478" in str(failed := gate("random", solution, measure="NashConv", **SHORT))
    assert not failed
    found = compare({"noise": ["random"], "CFR": [solution]}, measure="nash_conv", games=100, **SHORT)
    assert found.pairs[0].nash_conv == pytest.approx(0.0478, abs=1e-4)
    assert found.pairs[0].verdict.startswith("noise is worse than CFR, by 0.0478 in NashConv")
    assert "nash_conv is for short decks" in sevens("gate", "easy", "random", "--measure", "nash_conv").err


def test_a_comparison_judges_the_chosen_measure():
    groups, options = {"a": ["heuristic"], "b": ["random"]}, {"rules": "fan-tan", "games": 400}
    assert "in reward" in compare(groups, **options).pairs[0].verdict
    assert "points of win rate" in compare(groups, measure="win_rate", **options).pairs[0].verdict


def test_no_interval_reaches_past_what_is_possible():
    assert "[-100, 100]" in gate("random", "heuristic", games=8).verdict
    result = evaluate(["random", "heuristic"], "greedy", games=8)[1]
    assert (result.reward_interval, result.difference.place_interval) == ((-1 / 3, 1), (-3, 3))


@pytest.mark.parametrize("seed", range(10))
def test_every_match_lies_within_the_bounds_that_the_gate_bets_on(seed):
    rules = house_rules(random.Random(seed))
    rules = Rules(**vars(rules) | {"reward": "score"})
    returns = sevens_env.collect("random", rules, games=300).returns
    assert (
        bounds_of("reward", rules)[0]
        <= returns.min(initial=0)
        <= returns.max(initial=0)
        <= bounds_of("reward", rules)[1]
    )


class Claims(Agent):
    """It says that it plays at random."""

    def __init__(self, pick):
        self.pick, self.random = pick, np.random.default_rng(0)

    def act(self, observations, masks):
        return self.pick(masks * (1 + self.random.random(masks.shape)))

    def probabilities(self, observations, masks):
        return masks / masks.sum(axis=1, keepdims=True)


def test_exact_figures_are_refused_for_an_agent_that_does_not_act_as_it_says():
    honest, first = Claims(lambda odds: odds.argmax(axis=1)), Claims(lambda odds: (odds > 0).argmax(axis=1))
    assert exploitability(honest, **SHORT).nash_conv == pytest.approx(0.0478, abs=1e-4)
    with pytest.raises(SevensError, match="does not act as its probabilities say"):
        exploitability(first, **SHORT)
    with pytest.raises(SevensError, match="does not act as its probabilities say"):
        evaluate("easy", first, games=4, reduce_luck=True)


def test_a_mixture_draws_one_agent_for_each_seat_and_match(sevens):
    rules, mixture = (
        {"rules": "tiny", "players": 2, "passes": 1, "ranks": "5-8"},
        {"heuristic": 3, "greedy": 1},
    )
    value = exploitability(["random", mixture], **rules).values[0]
    apart = [exploitability(["random", name], **rules).values[0] for name in mixture]
    assert value == pytest.approx(0.75 * apart[0] + 0.25 * apart[1])
    found = exploitability(mixture, **rules)
    against = [exploitability([found.best_response, name], **rules).values[0] for name in mixture]
    assert found.gains[0] == pytest.approx(0.75 * against[0] + 0.25 * against[1])
    assert (
        "75% easy + 25% random"
        in sevens("exploit", "--exact", "--rules", "tiny", "--opponent-pool", "easy=3", "random").out
    )


def test_a_response_that_is_not_told_its_seat_does_best_on_average_over_the_seats():
    agents, rules = ["greedy", "random", "heuristic"], {"rules": "tiny", "passes": 1, "ranks": "5-8"}
    found = exploitability(agents, **rules)

    def mean_value(response):
        lineups = ([*agents[:seat], response, *agents[seat + 1 :]] for seat in range(3))
        return np.mean([exploitability(each, **rules).values[seat] for seat, each in enumerate(lineups)])

    assert mean_value(found.best_response) > max(map(mean_value, found.best_responses)) + 1e-4


def test_a_response_that_gains_nothing_gives_a_lower_bound_of_zero(sevens):
    shown = sevens(
        "exploit", "heuristic", "--start-from", "", "--steps", 64, "--games", 2000, "--threads", 1
    ).out
    assert "Lower bound on exploitability: 0. No response" in shown


def test_a_pool_is_the_same_as_a_list_and_as_a_dict():
    pools = (["random", "heuristic", "random"], {"random": 2, "heuristic": 1}, {"random": 1, "heuristic": 2})

    def first_steps(pool):
        return gymnasium.make_vec("Sevens-v0", 64, opponent_pool=pool).reset(seed=0)[0].tolist()

    for played in (first_steps, lambda pool: evaluate("easy", opponent_pool=pool, games=400)):
        assert played(pools[0]) == played(pools[1]) != played(pools[2])


@pytest.mark.parametrize("text", ["", " \r\n", "\ufeff# players = 5\n"])
def test_an_empty_rules_file_or_config_is_said_to_be_empty(text, sevens, tmp_path):
    (path := tmp_path / "a.toml").write_text(text)
    for command in (["evaluate", "easy", "--rules", path], ["train", path, "--out", tmp_path / "run"]):
        assert "a.toml: is empty" in sevens(*command).err


def test_a_solution_may_be_larger_than_any_other_agent(tmp_path, monkeypatch):
    for module in (agent_file, exporting):
        monkeypatch.setattr(module, "MAX_AGENT_BYTES", 1000)
    sevens_env.export_agent(sevens_env.solve(**SHORT), tmp_path / "a.safetensors")
    assert exploitability(tmp_path / "a.safetensors").nash_conv < 1e-3
    with pytest.raises(SevensError, match="larger than the limit"):
        load_agent("champion")


def test_reducing_luck_plays_out_no_more_for_a_choice_in_a_longer_match(monkeypatch):
    rounds_played, play_out = set(), luck.play_out

    def watched(tables, *arguments, one_round):
        rounds_played.update(np.where(one_round, 1, tables["rounds"] - tables["round"]).tolist())
        return play_out(tables, *arguments, one_round=one_round)

    monkeypatch.setattr(luck, "play_out", watched)
    evaluate("random", "easy", "tiny", rounds=6, games=6, reduce_luck=True)
    assert rounds_played == {1}


def spiteful(observations, masks):
    """Once it is ahead in the match, it throws its rounds away by passing."""
    totals = observations[:, sevens_env.OBSERVATION_PARTS["totals"]]
    return np.outer(np.where(totals[:, 0] < totals[:, 2], 9.0, -9.0), np.arange(53) == 52)


@pytest.mark.slow
@pytest.mark.parametrize("reward", ["win", "score"])
def test_reduced_luck_is_exact_over_rounds_against_an_opponent_who_reads_the_totals(reward):
    rules = {"rules": "tiny", "players": 2, "passes": 2, "rounds": 3, "reward": reward, "scoring": "pips"}
    opponent = sevens_env.policy_agent(spiteful)
    plain, reduced = (
        evaluate("greedy", opponent, games=games, reduce_luck=games < 2000, **rules)[0]
        for games in (60_000, 256)
    )
    for metric in ("win_rate", "score", "reward"):
        low, high = getattr(reduced, f"{metric}_interval")
        assert getattr(plain, metric) == pytest.approx(getattr(reduced, metric), abs=0.75 * (high - low))


def test_reduced_luck_is_exact_against_a_network_that_takes_its_likeliest_move():
    def leaning(observations, masks):
        return np.tile(np.arange(53) * 7 % 53 * 0.001, (len(masks), 1))

    def as_a_rule(observations, masks):
        return leaning(observations, masks) * 1e5

    soft, hard = sevens_env.policy_agent(leaning, deterministic=True), sevens_env.policy_agent(as_a_rule)
    options = {"suits": "H", "players": 3, "passes": 1, "games": 48, "reduce_luck": True}
    found = evaluate("random", [soft, hard], **options)
    assert found[0].reward == pytest.approx(found[1].reward, abs=1e-9)


@pytest.mark.slow
def test_a_damaged_cache_or_a_full_disk_costs_only_a_compilation(tmp_path):
    script = """
import resource, signal, sys
from sevens_env._agents.networks.slots import actions_by_slot
import numpy
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_FSIZE, (int(sys.argv[1]), -1))
print(actions_by_slot(numpy.eye(53, dtype="int8")[7:8])[0, 0])
"""
    cache = {"NUMBA_CACHE_DIR": str(tmp_path)}
    assert [python("-c", script, limit, env=cache).stdout for limit in (100, -1)] == ["7\n"] * 2
    (index,) = tmp_path.rglob("*.nbi")
    index.write_bytes(b"")
    assert (python("-c", script, -1, env=cache).stdout, index.stat().st_size > 0) == ("7\n", True)


def test_a_deals_games_and_seating_depend_on_its_number_and_purpose_alone():
    deals, agents = Deals(Rules(), 0, Purpose.EVALUATION), [load_player("greedy")]
    chairs = np.zeros(4, np.int64)
    kept = deals.play_and_keep(range(3), agents, chairs, 12)[1]
    assert [each.moves for each in deals.games(2, agents, chairs)] == [each.moves for each in kept[8:]]
    assert kept[0].moves != kept[8].moves
    chances = [Deals(Rules(), 0, each).seating_chances(range(4), 3).tolist() for each in Purpose]
    assert len(set(map(tuple, chances))) == len(Purpose)


def test_a_gate_fits_its_pool_to_house_rules():
    found = gate("random", "heuristic", rules="shichinarabe", opponent_pool=["champion", "easy"])
    assert found.outcome == "fail"

"""The statistics themselves."""

import json
import re

import numpy as np
import pytest
from helpers import always_pass, broken, lowest

import sevens_env
from sevens_env import (
    AgentError,
    Game,
    Rules,
    SevensError,
    benchmark,
    evaluate,
    load_agent,
    policy_agent,
    tournament,
)
from sevens_env._agents.formats.loading import load_player
from sevens_env._evaluation import matches
from sevens_env._evaluation.ratings import fit_with_margins
from sevens_env._evaluation.results import METRICS
from sevens_env._game.chance import Purpose


def covers(interval, value):
    return interval[0] <= value <= interval[1]


@pytest.mark.parametrize("rules", [Rules(), Rules(players=7, rounds=2), "fan-tan", "points"])
def test_a_fixed_rule_against_its_copies_scores_exactly_par_with_an_interval(rules):
    (result,) = evaluate("heuristic", "heuristic", rules, games=100)
    for metric in METRICS:
        low, high = getattr(result, f"{metric}_interval")
        assert getattr(result, metric) == pytest.approx(getattr(result, f"{metric}_par"))
        assert low < getattr(result, metric) < high


@pytest.mark.parametrize("spec", ["random", "champion"])
def test_a_sampling_agent_against_its_copies_scores_par(spec):
    assert evaluate(spec, spec, games=20_000)[0].win_rate == pytest.approx(0.25, abs=0.01)


@pytest.mark.slow
def test_intervals_cover_the_truth_about_95_times_in_100():
    agents = [load_agent(name) for name in ("greedy", "heuristic")]
    truth = evaluate(agents, "random", games=400_000, seed=10**6)[1]
    small = [evaluate(agents, "random", games=300, seed=seed, threads=1)[1] for seed in range(400)]
    for metric in METRICS:
        for part in (lambda result: result, lambda result: result.difference):
            hits = [
                covers(getattr(part(each), f"{metric}_interval"), getattr(part(truth), metric))
                for each in small
            ]
            assert 0.915 < np.mean(hits) < 0.985


@pytest.mark.parametrize("games", [1, 5, 12])
def test_a_small_sample_has_a_wide_interval(games):
    for seed in range(30):
        (result,) = evaluate("heuristic", "random", games=games, seed=seed)
        assert result.games == -(-games // 4) * 4
        assert result.win_rate_interval[1] - result.win_rate_interval[0] > 0.5


def test_results_do_not_depend_on_the_batch_size_or_threads(monkeypatch):
    def played(threads):
        return tournament(["champion", "random"], "points", players=3, games=300, threads=threads)

    whole = played(1)
    monkeypatch.setattr(matches, "LARGEST_BLOCK", 8)
    assert whole == played(1) == played(3)


def test_pairing_narrows_the_interval_of_a_difference():
    first, second = evaluate(["heuristic", "champion"], "heuristic", games=8000)
    assert first.difference is None
    assert second.difference.win_rate == pytest.approx(second.win_rate - first.win_rate)
    first, second = evaluate(["heuristic", "champion"], "greedy", games=8000)
    assert np.ptp(second.difference.win_rate_interval) < np.hypot(
        *(np.ptp(r.win_rate_interval) for r in (first, second))
    )


def test_play_stops_at_the_requested_precision():
    (result,) = evaluate("heuristic", "random", precision=0.005)
    assert 0.0045 < np.ptp(result.win_rate_interval) / 2 <= 0.005
    assert evaluate("heuristic", "random", precision=0.001, games=400)[0].games == 400


@pytest.mark.parametrize("is_unseeded", [False, True])
def test_saved_games_are_the_games_that_were_counted(is_unseeded, tmp_path):
    calls, chance = [], np.random.default_rng(0)

    def own_luck(observation):
        calls.append(1)
        return chance.choice(np.flatnonzero(observation["action_mask"]))

    rules, agent = Rules(players=3, rounds=2), own_luck if is_unseeded else "champion"
    (result,) = evaluate(agent, "random", rules, games=120, records=tmp_path, record_games=120)
    wins, scores, choices = [], [], 0
    for path in tmp_path.iterdir():
        game, seat = Game.load(path), json.loads(path.read_text())["names"].index(result.agent)
        wins.append((game.places[seat] == 1) / game.places.count(1))
        scores.append(game.scores[seat])
        choices += sum(each.seat == seat and len(each.legal_actions()) > 1 for each, _ in game.positions())
    assert 0.5 in wins
    assert (len(wins), np.mean(wins), np.mean(scores)) == pytest.approx((120, result.win_rate, result.score))
    assert len(calls) == choices * is_unseeded


def test_each_purpose_has_its_own_deals():
    agents, chairs = [load_player("greedy")], np.zeros(4, int)
    scores = [matches.Deals(Rules(), 0, purpose).play(range(9), agents, chairs).scores for purpose in Purpose]
    assert len({each.tobytes() for each in scores}) == len(Purpose)


@pytest.mark.parametrize(
    ("agent", "fault"), [(broken, "raised KeyError: 'my bug'"), (always_pass, "chose the illegal")]
)
def test_a_faulty_agent_is_reported_with_its_seed_and_position(agent, fault):
    with pytest.raises(
        AgentError, match=f"agent {agent.__name__} {fault}.*Hand: .*Layout: .*Seed 12, deal 0"
    ):
        evaluate(agent, "random", seed=12)


def test_the_reported_deal_is_the_one_that_failed():
    def picky(observation):
        return 52 if observation["action_mask"].sum() == 6 else lowest(observation)

    with pytest.raises(AgentError) as caught:
        evaluate(picky, "greedy", seed=1)
    deal = int(re.search(r"deal (\d+)", str(caught.value))[1])
    deals = matches.Deals(Rules(), 1, Purpose.EVALUATION)
    with pytest.raises(AgentError) as again:
        deals.games(deal, [load_player(picky), load_player("greedy")], np.array([0, 1, 1, 1]))
    assert deal > 0
    assert str(again.value) == str(caught.value)


def test_a_batched_agents_exception_names_the_deal_that_raised_it_or_none():
    def picky(masks):
        if (masks.sum(axis=-1) == 6).any():
            raise KeyError("six")
        return masks

    class Subclass(sevens_env.Agent):
        def act(self, observations, masks):
            return picky(masks).argmax(axis=1)

    deals = matches.Deals(Rules(), 1, Purpose.EVALUATION)
    for agent in (Subclass(), policy_agent(lambda rows, masks: picky(masks), deterministic=True)):
        with pytest.raises(
            AgentError, match=r"KeyError.*Legal: (\w+, ){5}\w+\. Seed 1, deal [1-9]"
        ) as caught:
            evaluate(agent, "greedy", seed=1)
        deal = int(re.search(r"deal (\d+)", str(caught.value))[1])
        with pytest.raises(AgentError, match="KeyError"):
            deals.games(deal, [load_player(agent), load_player("greedy")], np.array([0, 1, 1, 1]))
    with pytest.raises(AgentError, match="among deals 0 to 99"):
        evaluate(policy_agent(lambda rows, masks: {1: masks}[len(rows)]), "greedy", games=400)


def test_ratings_recover_a_known_order():
    found = tournament(["greedy", "heuristic", "random", "random"], games=10_000)
    best, middle, twin, worst = found.ratings
    assert (best.agent, {middle.agent, twin.agent}, worst.agent) == (
        "heuristic",
        {"random", "random #2"},
        "greedy",
    )
    assert (
        best.rating_interval[0]
        > middle.rating_interval[1]
        > twin.rating_interval[0]
        > worst.rating_interval[1]
    )
    assert len(found.results) == 16


def test_rating_intervals_cover_known_strengths():
    chance, truth, hits = np.random.default_rng(0), np.array([-100, 20, 80]), []
    for _ in range(100):
        chairs = chance.integers(3, size=(2000, 4))
        winners = (truth[chairs] * np.log(10) / 400 + chance.gumbel(size=chairs.shape)).argmax(axis=1)
        wins, games = np.zeros((16, 3, 3)), np.arange(2000)[:, None]
        np.add.at(wins, (games % 16, chairs[games, winners[:, None]], chairs), 1)
        ratings, margins, _ = fit_with_margins(wins)
        hits.extend(np.abs(ratings - truth) <= margins)
    assert 0.9 < np.mean(hits) < 0.99


def test_the_benchmark_covers_every_table_size_and_preset_on_fixed_deals():
    results = benchmark("greedy", games=840)
    assert {result.rules.players for result in results} == set(range(3, 9))
    assert {Rules.load(name) for name in ("fan-tan", "casual", "points", "stops")} < {
        r.rules for r in results
    }
    assert [round(result.score * 840) for result in results] == [
        *(1183, 2447, 1959, 1800, 1605, 1692, 1595, -3773, 2167),
        *(54341, 2098, 2094, 83632, 2447, 787, 777, 2050, 3171),
    ]


@pytest.mark.parametrize("options", [{"games": 0}, {"games": 10**11}, {"precision": 0}, {"threads": 0}])
def test_bad_options_are_named(options):
    with pytest.raises(SevensError, match=next(iter(options))):
        evaluate("random", **options)


def test_ratings_do_not_depend_on_the_order_of_the_agents():
    agents = ["greedy", "heuristic", "random"]
    assert tournament(agents, games=200).ratings == tournament(agents[::-1], games=200).ratings

import json
import re

import numpy as np
import pytest

from sevens_env import (
    Agent,
    AgentError,
    Game,
    SevensError,
    compare,
    evaluate,
    gate,
    load_agent,
    tournament,
    training,
    write_report,
)
from sevens_env._agents.agent import player_of
from sevens_env._engine.records import from_python_tables, python_table
from sevens_env._evaluation import luck, tallies
from sevens_env._evaluation.gating import SequentialTest
from sevens_env._game.game import game_of, match_of
from sevens_env._game.match import Match

MARGIN = 0.01


def outcomes(lead, steps, runs=400):
    """Leads as neighbouring checkpoints give them: mostly none, now and then a game in four."""
    random, found = np.random.default_rng(0), []
    up = 0.08 + lead / steps / 2
    for _ in range(runs):
        test, blocks = SequentialTest(MARGIN), 1
        while not test.add(random.choice([steps, -steps, 0], 256, p=[up, 0.16 - up, 0.84])):
            blocks += 1
        found.append((test.outcome, blocks))
    return [outcome for outcome, _ in found], np.mean([blocks for _, blocks in found])


@pytest.mark.parametrize("steps", [0.25, 0.5])
def test_the_gate_errs_at_most_one_time_in_twenty_either_way(steps):
    (equal, blocks), (worse, _) = outcomes(0, steps), outcomes(-MARGIN, steps)
    assert 0 < equal.count("fail") <= 0.05 * len(equal)
    assert 0 < worse.count("pass") <= 0.05 * len(worse)
    assert outcomes(-3 * MARGIN, steps, 50)[1] < blocks / 3


def test_the_gate_says_what_it_found_in_a_sentence_and_its_exit_code(sevens):
    passed, failed = sevens("gate", "heuristic", "medium"), sevens("gate", "medium", "heuristic", "--json")
    undecided = sevens("gate", "random", "random", "--games", 40, "--opponent-pool", "easy=2", "greedy")
    assert (passed.code, failed.code, undecided.code) == (0, 3, 4)
    assert passed.out.startswith("Pass: heuristic is no worse than medium")
    assert "66.7% easy + 33.3% greedy" in undecided.out
    assert json.loads(failed.out)["games"] <= 8192
    assert (
        sevens("gate", "heuristic", "nobody").code == sevens("gate", "easy", "easy", "--margin", 0).code == 1
    )
    assert gate("heuristic", "heuristic", rules="shichinarabe")
    assert not gate("random", "heuristic", ["self", "greedy", "easy"])


def test_a_verdict_names_the_better_agent_or_the_games_that_would_tell():
    _, clear = evaluate(["heuristic", "easy"], "greedy", games=2000)
    assert clear.difference.verdict.startswith("easy is worse than heuristic, by")
    assert clear.verdict.startswith("easy is better than par")
    _, close = evaluate(["medium", "heuristic"], "heuristic", games=60, seed=1)
    needed = re.fullmatch(r"Too few games .* About ([\d,]+) games would settle .*", close.difference.verdict)
    _, settled = evaluate(["medium", "heuristic"], "heuristic", games=3 * int(needed[1].replace(",", "")))
    assert settled.difference.verdict.startswith("heuristic is better than medium")


def test_reports_and_the_terminal_give_the_verdict_and_which_way_is_better(sevens, tmp_path):
    paths = [tmp_path / f"out.{suffix}" for suffix in ("md", "html", "csv", "json")]
    reports = [part for path in paths for part in ("--report", path)]
    shown = sevens("evaluate", "random", "heuristic", "--against", "easy", "--games", 400, *reports).out
    for text in (shown, *(path.read_text() for path in paths)):
        assert "heuristic is better than random" in text
    assert "score (lower is better)" in paths[0].read_text()
    assert "Differences, on the same deals" in paths[1].read_text()
    write_report(evaluate("easy", "easy", "fan-tan", games=8), paths[0])
    assert "score (higher is better)" in paths[0].read_text()
    ratings = tournament(["random", "heuristic"], games=400).ratings
    assert ratings[0].verdict.startswith("heuristic is better than random")


def test_two_seeds_settle_little(sevens):
    shown = sevens("compare", "a=random,easy", "b=random,easy", "--games", 400).out
    assert all(text in shown for text in ("Two seeds settle little", "too few runs", "Too few runs to tell"))
    found = compare({"a": ["heuristic"] * 3, "b": ["random"] * 3}, games=400)
    assert (found.notes, found.pairs[0].verdict[:18]) == ((), "a is better than b")


class Counted(Agent):
    """Mostly `heuristic`, and like none of the references."""

    def __init__(self):
        self.rows, self.inner = 0, load_agent("heuristic")

    def act(self, observations, masks):
        self.rows += len(masks)
        return np.where(masks.sum(axis=1) == 3, masks.argmax(axis=1), self.inner.act(observations, masks))


@pytest.fixture
def few_draws(monkeypatch):
    """Quicker, and stricter: a chain has no time to forget a wrong start."""
    monkeypatch.setattr(luck, "_DRAWS", 4)
    monkeypatch.setattr(tallies, "SCALE", 4 * luck._PARTS)


def test_reduce_luck_tries_only_deals_on_which_fixed_opponents_would_have_played_the_same():
    agents, game = [load_agent(name) for name in ("easy", "greedy", "heuristic", "medium")], Game(seed=3)
    for _ in range(24):
        game.play(agents[game.seat](game.observe(game.seat)))
    tables, players = from_python_tables([match_of(game).table]), list(map(player_of, agents))
    chain = luck._TruePosterior(game.rules, tables, np.array([1]), players, np.arange(8)[np.newaxis] % 4)
    dealt = chain.tables(np.array([0]), 40)
    assert len(np.unique(dealt["hands"], axis=0)) > 20
    for row in range(len(dealt)):
        for before, action in game_of(Match(game.rules, python_table(dealt, row, game.rules))).positions():
            assert agents[before.seat](before.observe(before.seat)) == action


@pytest.mark.slow
@pytest.mark.parametrize(
    ("against", "rules"),
    [
        ("random", {"rules": "small"}),
        ("heuristic", {"suits": "DHS", "ranks": "4-10", "opening": "any", "rounds": 2, "reward": "score"}),
        ([["greedy", "random"]], {"rules": "shichinarabe", "players": 3, "suits": "DH", "ranks": "3-J"}),
    ],
)
def test_reduce_luck_has_no_bias_and_its_intervals_cover(against, rules, few_draws):
    (truth,) = evaluate("random", against, games=400_000, seed=99, **rules)
    runs = [
        evaluate("random", against, games=120, seed=seed, reduce_luck=True, **rules)[0] for seed in range(20)
    ]
    for metric in ("win_rate", "place", "score", "reward"):
        found, wanted = np.array([getattr(run, metric) for run in runs]), getattr(truth, metric)
        assert abs(found.mean() - wanted) < 3.5 * found.std() / np.sqrt(len(runs))
        intervals = [getattr(run, f"{metric}_interval") for run in runs]
        assert sum(low <= wanted <= high for low, high in intervals) >= 16


@pytest.mark.slow
def test_reduce_luck_needs_fewer_games_and_no_more_calls():
    agents = Counted(), Counted()
    plain, reduced = (
        evaluate([agent, "medium"], "heuristic", games=128, reduce_luck=flag, deal_values=True)
        for agent, flag in zip(agents, (False, True), strict=True)
    )
    assert agents[0].rows == agents[1].rows
    assert plain[0].places == reduced[0].places
    for before, after, saving in zip(plain, reduced, (1.5, 4), strict=True):
        assert np.var(before.deal_values["win_rate"]) > saving * np.var(after.deal_values["win_rate"])


def test_reduce_luck_is_refused_where_it_cannot_be_exact():
    class Liar(Agent):
        def act(self, observations, masks):
            return masks.argmax(axis=1)

        def probabilities(self, observations, masks):
            return np.eye(53)[52 - masks[:, ::-1].argmax(axis=1)]

    for against, name in ((Counted(), "Counted"), ("search@16", "search"), ([["self"] * 3], "Counted")):
        with pytest.raises(SevensError, match=f"exact probabilities, which {name}"):
            evaluate(Counted(), against, games=4, reduce_luck=True)
    with pytest.raises(AgentError, match="Liar made a move that it gives no probability"):
        evaluate("random", Liar(), games=4, reduce_luck=True)


def test_a_pool_is_drawn_for_each_seat_and_match_by_its_weights(tmp_path):
    pool = {"heuristic": 3, "random": 1, "greedy": 0}
    (found,) = evaluate("easy", opponent_pool=pool, games=400, records=tmp_path, record_games=400)
    tables = [json.loads(path.read_text())["names"] for path in tmp_path.iterdir()]
    counts = np.bincount([names.count("random") for names in tables], minlength=4) / len(tables)
    assert counts == pytest.approx([27 / 64, 27 / 64, 9 / 64, 1 / 64], abs=0.06)
    assert found.opponent == "75% heuristic + 25% random"
    assert evaluate("easy", opponent_pool=pool, games=9000, threads=1) == evaluate(
        "easy", opponent_pool=pool, games=9000, threads=2
    )


@pytest.mark.parametrize("pool", [{}, [], {"easy": -1}, {"easy": 0}, {"easy": float("nan")}, {"who": 1}])
def test_a_bad_pool_is_refused(pool):
    with pytest.raises(SevensError):
        evaluate("easy", opponent_pool=pool, games=4)


def test_a_response_is_trained_against_a_pool(tmp_path):
    pool = {"random": 1, "greedy": 1}
    found = training.exploit(opponent_pool=pool, steps=20_000, start_from="", games=2000, out=tmp_path)
    assert found.opponent == "50% random + 50% greedy"
    assert found.win_rate_interval[0] > found.win_rate_par
    assert "mixed_tables = true" in (tmp_path / "config.toml").read_text()

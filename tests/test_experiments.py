"""Mixed tables, results by position, and comparisons across seeds."""

import csv
import json
import re

import numpy as np
import pytest
from scipy.special import ndtr

from sevens_env import Game, Rules, SevensError, Tables, compare, evaluate, load_agent
from sevens_env._evaluation.groups import curve_through
from sevens_env._evaluation.seeds import contrast, mean_with_interval
from sevens_env.training import train


def test_a_mixed_table_sits_clockwise_from_the_agent(tmp_path):
    names = ["easy", "greedy", "self", "heuristic"]
    (result,) = evaluate("easy", [names[1:]], games=8, records=tmp_path)
    assert result.opponent == "greedy + self + heuristic"
    seats = set()
    for path in tmp_path.glob("*.json"):
        seat = next(
            seat
            for seat in range(4)
            if _is_played_by(path, np.roll(["easy", "greedy", "easy", "heuristic"], seat))
        )
        seats.add(seat)
    assert seats == {0, 1, 2, 3}


def _is_played_by(path, specs):
    agents = [load_agent(str(spec)) for spec in specs]
    return all(
        agents[game.seat](game.observe(game.seat)) == action for game, action in Game.load(path).positions()
    )


def test_a_table_of_one_kind_is_the_same_however_it_is_written():
    plain, listed = evaluate("random", ["champion", ["champion"] * 3], games=400)
    assert (plain.win_rate, plain.reward_interval) == (listed.win_rate, listed.reward_interval)
    with pytest.raises(SevensError, match="needs 3 opponents, not 2"):
        evaluate("random", [["greedy", "greedy"]])


def test_positions_places_and_deals_each_add_up_to_the_result():
    (result,) = evaluate("heuristic", "heuristic", games=80_000)
    by_position = [each.win_rate for each in result.positions]
    assert np.mean(by_position) == pytest.approx(result.win_rate)
    tables = Tables(40_000, seed=0)
    winners = (tables.play_out("heuristic").argmax(axis=1) - tables.seats) % 4
    assert by_position == pytest.approx(np.bincount(winners) / 40_000, abs=0.012)
    assert [each.share for each in result.places] == pytest.approx([0.25] * 4)
    (result,) = evaluate("heuristic", "random", games=400, deal_values=True)
    assert (len(result.deal_values["reward"]), np.mean(result.deal_values["reward"])) == pytest.approx(
        (100, result.reward)
    )
    assert result.places[0].share == pytest.approx(result.win_rate)


def test_the_command_line_takes_tables_and_writes_each_deal(sevens, tmp_path):
    table = ["--table", "greedy", "self", "random"]
    done = sevens(
        "evaluate", "heuristic", *table, "--games", 40, "--details", "--deal-values", tmp_path / "d.csv"
    )
    assert (done.code, "greedy + self + random" in done.out, "position" in done.out) == (0, True, True)
    assert [int(row["deal"]) for row in csv.DictReader((tmp_path / "d.csv").open())] == list(range(10))


@pytest.mark.parametrize(("seeds", "spread", "luck"), [(3, 1.0, 1.0), (3, 0.05, 8.0), (8, 0.3, 3.0)])
def test_intervals_across_seeds_cover_the_truth(seeds, spread, luck, monkeypatch):
    monkeypatch.setattr("sevens_env._evaluation.seeds._DRAWS", 2000)
    random, lead, covered = np.random.default_rng(1), spread, []
    for _ in range(400):
        shared = luck * random.standard_normal(200)
        first, second = (
            mean + spread * random.standard_normal((seeds, 1)) + shared + random.standard_normal((seeds, 200))
            for mean in (lead, 0)
        )
        _, gaps, _, chances = contrast(first, second)
        found = [(mean_with_interval(first)[1], lead), (gaps, lead), (chances, ndtr(0.5**0.5))]
        covered.append([low <= truth <= high for (low, high), truth in found])
    assert np.mean(covered, axis=0).min() > 0.91
    assert np.mean(covered, axis=0)[0] < 0.99


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    settings = {"steps": 16_384, "batch": 4096, "widths": [8], "evaluations": 2, "evaluation_games": 4}
    for name, rate in (("quick", 0.03), ("still", 0)):
        for seed in range(3):
            train(
                out=folder / f"{name}-{seed}",
                seed=seed,
                learning_rate=rate,
                final_learning_rate=rate,
                **settings,
            )
    return folder


@pytest.mark.slow
def test_groups_of_runs_are_compared_with_curves_and_a_probability(sevens, runs):
    reports = [each for suffix in ("html", "png", "md", "csv") for each in ("--report", runs / f"r.{suffix}")]
    groups = [f"quick={runs}/quick-*", f"<i>still={runs}/still-0, {runs}/still-1,{runs}/still-2"]
    done = sevens("compare", *groups, "--against", "random", "--games", 2000, "--json", *reports)
    (quick, still), (pair,) = (json.loads(done.out)[key] for key in ("groups", "pairs"))
    assert [point["steps"] for point in quick["curve"]] == [8192, 16_384]
    assert quick["win_rate"] == pytest.approx(np.mean([run["win_rate"] for run in quick["runs"]]))
    assert pair["win_rate"] == pytest.approx(quick["win_rate"] - still["win_rate"])
    assert pair["probability"] > 0.8
    rows = list(csv.DictReader((runs / "r.csv").read_text().splitlines()))
    assert [row["row"] for row in rows] == ["final"] * 2 + ["pair"] + ["curve"] * 4
    assert [float(rows[2][f"win_rate_{end}"]) for end in ("low", "high")] == pair["win_rate_interval"]
    for group, name in ((quick, "quick"), (still, "still")):
        for point in group["curve"]:
            files = [
                runs / f"{name}-{seed}/checkpoints/step-{point['steps']}.safetensors" for seed in range(3)
            ]
            results = evaluate(files, "random", games=400)
            for metric in ("win_rate", "reward"):
                assert point[metric] == pytest.approx(np.mean([getattr(each, metric) for each in results]))
    assert "&lt;i&gt;still" in (runs / "r.html").read_text()
    assert (runs / "r.png").read_bytes().startswith(b"\x89PNG")


def test_one_run_cannot_pass_for_two_seeds(runs):
    with pytest.raises(SevensError, match=r"group a: .* are the same agent"):
        compare({"a": [runs / "quick-0", runs / "quick-0/agent.safetensors"]})


def test_a_curve_interpolates_a_run_whose_checkpoints_lie_elsewhere():
    first, second = (
        {steps: (np.full((2, 9), value), value) for steps, value in run}
        for run in ([(30, 0.2)], [(0, 0.0), (40, 0.8)])
    )
    assert [(point.steps, point.win_rate) for point in curve_through([first, second], Rules())] == [
        (30, pytest.approx(0.4))
    ]


def test_an_unfinished_run_is_no_seed_and_the_comparison_says_so(sevens, runs, tmp_path):
    train(out=tmp_path, seed=9, steps=16_384, batch=4096, widths=[8], evaluations=2, callback=lambda _: False)
    finished, said = [runs / "quick-0", runs / "quick-1"], "unfinished: .* has taken 4,096 of 16,384 steps"
    with pytest.warns(UserWarning, match=said):
        found = compare({"a": [tmp_path, *finished]}, games=100)
    assert found.groups == compare({"a": finished}, games=100).groups
    assert re.search(said, sevens("compare", f"a={tmp_path},{finished[0]}", "--games", 100).out)
    assert "no run is finished" in sevens("compare", f"a={tmp_path}", "--games", 100, "--json").err
    assert "no learning curve" in sevens("compare", f"a=easy,{finished[0]}", "--games", 100).out


def test_the_histories_of_two_runs_are_two_labelled_curves(sevens, runs, monkeypatch):
    labels = []
    monkeypatch.setattr(
        "matplotlib.axes.Axes.plot", lambda *given, gid=None, **_: labels.append((gid, len(given[1])))
    )
    arguments = ["--against", "random", "--history", "--games", 40, "--report", runs / "h.png"]
    assert sevens("evaluate", runs / "quick-0", runs / "still-0", *arguments).code == 0
    curves = [(label.rpartition("/")[2], points) for label, points in labels]
    assert curves == [("quick-0", 2), ("still-0", 2)] * 2  # a PNG is drawn twice

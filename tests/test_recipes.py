"""The recipes of the shipped agents."""

from itertools import islice

import numpy as np
import pytest
from runs import BRIEF, plan_of, shrunken

from benchmarks.screen import random_rules, screened
from sevens_env import evaluate
from sevens_env._agents.formats.exporting import stored_network
from sevens_env.training import train


def test_both_recipes_run_from_nothing_and_masters_base_is_champion(tmp_path):
    made = {}
    for name in ("champion", "master"):
        assert not {"champion", "master"} & {
            each for stage in plan_of(name).stages.values() for each in stage.files
        }
        made[name], header = stored_network(train(name, out=tmp_path / name, **shrunken(name)))
        assert made[name].shape == stored_network(name)[0].shape
        assert header.temperature == 0.02
    base = stored_network(tmp_path / "master/stages/base")[0].tensors
    assert all(np.array_equal(base[name], each) for name, each in made["champion"].tensors.items())
    assert plan_of("master").first == plan_of("champion", evaluations=31).first


@pytest.mark.parametrize(
    ("start", "arguments"), [("master", {}), ("champion", {"stages": {"base": {"steps": 0}}})]
)
def test_a_start_stands_in_for_the_stage_that_it_replaces(start, arguments, tmp_path):
    settings = BRIEF | arguments | {"start_from": start, "steps": 256, "batch": 64}
    stages = plan_of("master", **settings).stages
    assert (list(stages), stages["inference"].playout_agent) == (["inference", "planning"], start)
    assert stages["planning"].opponents[start] == 0.3
    train("master", out=tmp_path, callback=lambda _: False, **settings)
    train("master", out=tmp_path, resume=True, callback=lambda _: False, **settings)
    assert evaluate(train(out=tmp_path, resume=True), "random", games=400)[0].win_rate > 0.3


def test_the_screen_draws_short_decks_with_every_scoring_and_finds_a_weak_agent():
    drawn = list(islice(random_rules(0), 400))
    assert drawn[:5] == list(islice(random_rules(0), 5))
    assert len({(each.scoring, each.reward) for each in drawn if each.ranks != "all"}) == 12
    ahead, behind = screened("random", 4)
    assert (ahead, len(behind) >= 3, screened("heuristic", 4)) == (0, True, (0, []))

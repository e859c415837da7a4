"""The recipes of the shipped agents."""

from collections import Counter
from itertools import islice
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import ROOT
from runs import BRIEF, plan_of, shrunken

from benchmarks.screen import random_rules, screened
from sevens_env import Rules, SevensError, evaluate
from sevens_env._agents.formats.exporting import stored_network
from sevens_env._agents.formats.loading import load_player
from sevens_env._game.observations.encodings import requirements_of
from sevens_env._game.rules import RULE_FIELDS, rules_from_codes
from sevens_env.training import train
from sevens_env.training._methods.rollouts import deal
from sevens_env.training._rule_mix import RuleMix
from sevens_env.training._settings.plan import used_by

OUTPUTS = {
    "champion": ROOT / "checkpoints/champion.safetensors",
    "master": ROOT / "checkpoints/recipe/master.safetensors",
}


def check_base_is(champion, master):
    for name, each in champion.tensors.items():
        temperature = 0.02 if name.startswith("layers.2.") else 1  # a base holds it in its last layer
        assert np.array_equal(master.tensors[f"base.{name}"], each / temperature)


def test_both_recipes_run_from_nothing_and_masters_base_is_champion(tmp_path):
    made = {}
    for name in ("champion", "master"):
        assert not {"champion", "master"} & {
            each for stage in plan_of(name).stages.values() for each in stage.files
        }
        made[name], header = stored_network(train(name, out=tmp_path / name, **shrunken(name)))
        assert made[name].shape == stored_network(name)[0].shape
        assert header.temperature == 0.02
    check_base_is(made["champion"], made["master"])
    assert plan_of("master").first == plan_of("champion", evaluations=33).first


@pytest.mark.parametrize(("name", "changes"), [("champion", []), ("master", ["commit"])])
def test_a_kept_agent_is_the_output_of_todays_recipe_and_the_agent_of_its_card(name, changes):
    file = OUTPUTS[name]
    player, recipes = load_player(file), list(map(used_by, plan_of(name).stages.values()))
    for stage, recipe in zip(player.origin["stages"], recipes, strict=True):
        assert stage["config"] | {"tables": recipe["tables"]} == recipe
        assert stage["steps"] == recipe["steps"]
        assert all(parent.startswith("stage:") for parent in stage["parents"])
    assert stored_network(file)[1].rules == recipes[-1]["tables"]
    assert player.origin["stages"][0]["parents"] == {}
    assert [each.split(" = ")[0] for each in player.origin["changes"]] == changes
    assert f"| SHA-256 | {player.sha256} |" in file.with_suffix(".md").read_text()


def test_the_recipes_master_stands_on_the_shipped_champion():
    check_base_is(stored_network("champion")[0], stored_network(OUTPUTS["master"])[0])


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


def test_the_screen_counts_only_clear_losses_and_puts_the_worst_first(monkeypatch):
    second_looks = iter([-0.015, -0.02, 0.005, -0.5])

    def measure(*_, games, seed=0):
        reward = next(second_looks) if seed else -0.001
        return [SimpleNamespace(reward=reward, reward_interval=(reward - 0.01, reward + 0.01))]

    monkeypatch.setattr("sevens_env.evaluate", measure)
    assert [each.reward for each in screened("champion", 4)[1]] == [-0.5, -0.02]


@pytest.mark.parametrize("table", [{"players": 3}, {"players": 2, "sevens_first": False}])
@pytest.mark.parametrize("name", OUTPUTS)
def test_a_recipes_agent_keeps_up_with_heuristic_for_pips_on_a_short_deck(name, table):
    rules = Rules(scoring="pips", reward="score", ranks="6-8", **table)
    trained, careless = evaluate([OUTPUTS[name], "random"], "heuristic", rules, games=12_000)
    assert trained.reward > 0.03 * careless.reward


def drawn_rules(config, count):
    tables = deal(config.tables, count, np.random.default_rng(0))
    return [rules_from_codes({name: int(table[name]) for name in RULE_FIELDS}) for table in tables]


def test_a_table_that_cannot_be_played_draws_again():
    config = plan_of("quick", tables=[{"players": [4, 8], "ranks": ["all", "6-8"]}]).first
    counts = Counter((rules.players, rules.ranks) for rules in drawn_rules(config, 3000))
    assert counts.keys() == {(4, "all"), (4, "6-8"), (8, "all")}
    assert all(900 < count < 1100 for count in counts.values())


@pytest.mark.parametrize(
    ("field", "value"),
    {
        "passes": 3,
        "courts": "rank",
        "opening": "laid",
        "scoring": "order",
        "suits": "DH",
        "ranks": "4-9",
    }.items(),
)
def test_a_table_asks_of_a_network_what_any_of_its_values_does(field, value):
    asked = RuleMix(**{field: [getattr(Rules, field), value]}).requirements
    assert asked.is_wide
    assert asked[:3] == requirements_of(Rules(**{field: value}))[:3]


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ({"players": [4, 8], "ranks": "6-8"}, "players=8 can be played with none .* fewer than two"),
        ({"knockout": [False, True], "scoring": ["cards", "pips"]}, "knockout=True .* needs scoring"),
        ({"players": [8, 4], "ranks": ["6-8", "all"]}, "a deck of 12 cards"),
    ],
)
def test_a_value_that_no_table_could_draw_is_refused(table, cause):
    with pytest.raises(SevensError, match=cause):
        plan_of("quick", tables=[table])


@pytest.mark.parametrize("stage", ["base", "inference", "planning"])
def test_the_recipes_can_draw_any_rules_of_the_screen_but_for_the_names_of_the_suits(stage):
    mixes = plan_of("master").stages[stage].tables
    for rules in islice(random_rules(0), 400):
        fields = vars(rules) | {"suits": ["H", "DH", "DHS", "CDHS"][len(rules.suits) - 1]}
        fields["opening"] = "7H" if rules.opening[0] == "7" else rules.opening
        assert any(all(value in mix.choices(name) for name, value in fields.items()) for mix in mixes)

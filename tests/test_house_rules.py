"""House rules, and each feature under them. test_agreement.py compares their play with the naive rules."""

import json
import random
import re
from functools import partial

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from helpers import SAMPLES, house_rules, ids, lowest, mid_game, play_randomly, positions
from pettingzoo.test import api_test, parallel_api_test

import sevens_env
from sevens_env import (
    PASS,
    Game,
    IllegalMoveError,
    Rules,
    SevensError,
    Tables,
    card_name,
    evaluate,
    load_agent,
)

LATER_PRESETS = ["classic", "badam-satti", "shichinarabe", "tiny", "small"]
KINDS = ["compact", "history", "features"]


def dealt(*hands, **fields):
    """A game with just these hands, on the smallest deck that holds them; seat 0 gets the first card."""
    deck = [card for cards in zip(*map(ids, hands), strict=True) for card in cards]
    return Game(deck=deck, dealer=len(hands) - 1, players=len(hands), **fields)


def played(game, moves):
    for action in ids(moves):
        game.play(action)
    return game


def test_a_seat_may_pass_by_choice_once_a_card_is_down_until_its_passes_are_used():
    game = dealt("7H 6H 4H", "8H 9H 5H", suits="H", ranks="4-9", passes=1)
    assert game.legal_actions() == ids("7H")
    assert played(game, "7H").legal_actions() == ids("8H pass")
    assert sevens_env.decode_observation(played(game, "pass").observe(0)).lacks == [[], []]
    with pytest.raises(
        IllegalMoveError, match="cannot pass with no passes left while holding a card that fits: 5H"
    ):
        played(game, "6H pass")


def test_a_knocked_out_seats_cards_lie_apart_until_the_row_reaches_them():
    game = dealt("7H 8H 10H", "9H 5H 2H", "6H 4H 3H", suits="H", ranks="2-10", knockout=True, scoring="order")
    seen = sevens_env.decode_observation(played(game, "7H pass").observe(0))
    assert (seen.layout, seen.fitting, seen.finish) == (ids("2H 5H 7H 9H"), ids("6H 8H"), [0, 3, 0])
    assert sevens_env.decode_observation(played(game, "6H 8H").observe(0)).fitting == ids("4H 10H")
    assert (game.seat, played(game, "4H 10H").over, game.scores) == (2, True, [1, 3, 2])


def test_laid_sevens_are_no_move_and_the_seven_of_diamonds_leads():
    game = dealt("7H 6H 6D", "7D 8H 8D", suits="DH", ranks="6-8", opening="laid")
    assert (game.seat, game.moves, game.hand(0)) == (1, [], ids("6D 6H"))
    assert sevens_env.decode_observation(game.observe(0)).played_by == {ids("7D")[0]: 1, ids("7H")[0]: 0}


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"knockout": True}, 'needs scoring="order"'),
        ({"suits": "CD"}, 'needs 7H, which suits="CD" leaves out'),
        ({"suits": "HS", "opening": "laid"}, "needs 7D"),
        ({"suits": "H", "ranks": "5-9"}, "fewer than two"),
        ({"ranks": "6-9", "opening": "laid"}, "could be all sevens"),
        ({"ranks": "5-9", "build": "up"}, 'needs build="both"'),
        ({"ranks": "8-K"}, "holds the seven"),
        ({"ranks": "2-A"}, "within 2 to K"),
        ({"suits": "HH"}, "each once"),
        ({"suits": ""}, "some of the letters"),
        ({"passes": 8}, "from 0 to 7"),
    ],
)
def test_rules_that_cannot_be_played_are_refused_with_the_cause(fields, cause):
    with pytest.raises(SevensError, match=cause):
        Rules(**fields)


def test_house_rules_are_taken_as_people_type_them(tmp_path, monkeypatch):
    assert Rules(3, "7♠", suits="♠ h", ranks="5 to t", courts="Rank") == Rules(
        3, "7S", suits="HS", ranks="5-10", courts="rank"
    )
    monkeypatch.chdir(tmp_path)
    (tmp_path / "small").write_text("players = 7")
    assert (Rules.load("small").players, Rules.load("./small").players) == (3, 7)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("rules", [*LATER_PRESETS, Rules(2, "7C", passes=7, rounds=2)], ids=str)
def test_every_form_passes_its_conformance_test(rules):
    for kind in KINDS:
        api_test(sevens_env.env(rules, observation=kind, compiled=kind == "history"), num_cycles=60)
        parallel_api_test(sevens_env.parallel_env(rules, observation=kind), num_cycles=60)
        check_env(gymnasium.make("sevens_env:Sevens-v0", rules=rules, observation=kind).unwrapped)


@pytest.mark.parametrize("seed", range(30))
def test_the_vector_forms_stay_in_their_spaces_and_pay_as_the_places_say(seed):
    rules = Rules(**vars(house_rules(random.Random(seed))) | {"reward": "rank"})
    envs = gymnasium.make_vec(
        "sevens_env:Sevens-v0",
        16,
        rules=rules,
        observation=KINDS[seed % 3],
        opponent_pool=["random", "heuristic"],
    )
    (seen, infos), chance, ended = envs.reset(seed=seed), np.random.default_rng(seed), 0
    while ended < 32:
        assert envs.observation_space.contains(seen)
        assert envs.state_space.contains(envs.state())
        seen, paid, terminated, _, infos = envs.step(
            (infos["action_mask"] * chance.random(53)).argmax(axis=1)
        )
        places = envs.final_places[terminated]
        ahead, behind = (places < places[:, :1]).sum(axis=1), (places > places[:, :1]).sum(axis=1)
        assert paid[terminated] == pytest.approx((behind - ahead) / (rules.players - 1))
        ended += terminated.sum()


@pytest.mark.parametrize("seed", range(60))
def test_a_redeal_shows_a_seat_the_same_and_its_game_can_be_saved(seed, tmp_path):
    game = mid_game(seed, house_rules)
    for seat in range(game.rules.players):
        other = game.resample(seat, seed)
        for kind in KINDS:
            np.testing.assert_equal(other.observe(seat, kind), game.observe(seat, kind))
    other.save(tmp_path / "game.json")
    np.testing.assert_equal(
        Game.load(tmp_path / "game.json").observe(0, "history"), other.observe(0, "history")
    )

    tables = Tables.from_games([game] * 3, observation="history")
    tables.redeal(seed, model="heuristic")
    assert tables.game(2).moves == game.moves
    np.testing.assert_equal(
        tables.observe(game.seat)[0][1], game.observe(game.seat, "history")["observation"]
    )


@pytest.mark.parametrize("seed", range(80))
def test_a_retold_position_is_the_one_that_its_seat_saw(seed):
    game = mid_game(seed, house_rules)
    seen, moves = sevens_env.decode_observation(game.observe(game.seat)), [action for _, action in game.moves]
    face_up = {
        seat: [card for card, by in seen.played_by.items() if by == seat and card not in moves]
        for seat in range(game.rules.players)
    }
    setting = {"dealer": seen.dealer, "totals": seen.totals, "round": game.round, "face_up": face_up}
    told = Game.from_moves(game.hand(game.seat), moves, game.rules, seed, **setting)
    np.testing.assert_equal(told.observe(0, "history"), game.observe(game.seat, "history"))


def test_a_typed_position_asks_for_the_cards_that_went_down_face_up():
    with pytest.raises(SevensError, match=r"say who held 7C, 7D, 7H, 7S.*face_up"):
        Game.from_moves("2C 3C 4C 5C 6C 8C 9C 10C JC QC KC AC 2D", "", "shichinarabe")
    with pytest.raises(SevensError, match="move 2 knocks seat 1 out, so give its 3 cards"):
        Game.from_moves(
            "7H 8H 10H", "7H pass 6H", players=3, suits="H", ranks="2-10", knockout=True, scoring="order"
        )


@pytest.mark.parametrize(
    "spec",
    [
        "random",
        "greedy",
        "medium",
        "heuristic",
        "champion",
        "master",
        "search@16",
        "reader@16",
        "reader@16:heuristic",
        lowest,
    ],
)
def test_an_agent_plays_any_house_rules_alike_singly_and_in_a_batch(spec):
    observations, masks = positions(
        12, 2, "history", lambda chance: Rules(**vars(house_rules(chance)) | {"passes": 2})
    )
    agent, twin = load_agent(spec, 0), load_agent(spec, 0)
    actions = agent.act(observations, masks)
    assert masks[range(len(masks)), actions].all()
    assert actions.tolist() == [
        twin({"observation": row, "action_mask": mask}) for row, mask in zip(observations, masks, strict=True)
    ]


@pytest.mark.parametrize("spec", ["random", "greedy", "heuristic", "easy", "medium"])
def test_a_rule_plays_inside_the_engine_as_it_does_from_observations(spec):
    for seed in range(30):
        rules = house_rules(random.Random(seed))
        data = sevens_env.collect(spec, rules, games=20, seed=seed)
        if len(data.games):
            firsts = np.unique(data.games, return_index=True)[1]
            assert (data.holders >= 0).sum(axis=1).tolist() == data.observations[:, 220:228].sum(
                axis=1
            ).tolist()
            paid = Tables(20, rules, seed).play_out(spec)[data.games[firsts], data.seats[firsts]]
            assert spec == "random" or rules.rounds > 1 or data.returns[firsts] == pytest.approx(paid)


def test_random_passes_as_often_as_it_plays_any_card():
    data = sevens_env.collect("random", "shichinarabe", games=1000)
    may_pass = data.masks[:, PASS] == 1
    assert (data.actions[may_pass] == PASS).mean() == pytest.approx(
        (1 / data.masks[may_pass].sum(axis=1)).mean(), abs=0.015
    )


NARROW = SAMPLES / "agent-v1.safetensors"


class NeverPassing(sevens_env.Agent):
    def act(self, observations, masks):
        return load_agent("heuristic").act(observations, masks * (np.arange(53) != PASS))


def test_the_heuristic_beats_copies_of_itself_that_never_pass_by_choice():
    assert evaluate("heuristic", NeverPassing(), "shichinarabe", games=4000)[0].win_rate_interval[0] > 0.6


@pytest.mark.parametrize(
    "spec",
    [NARROW, SAMPLES / "agent-v2.safetensors", SAMPLES / "run-v2", f"{NARROW}@2", f"search@16:{NARROW}"],
)
def test_a_must_play_network_plays_where_it_is_shown_the_truth_and_elsewhere_names_one_that_can(spec):
    agent, game = load_agent(spec, 0), Game(seed=0, opening="7S", courts="rank")
    while not game.over:
        game.play(agent(game.observe(game.seat, agent.observation)))
    assert evaluate(spec, "random", opening="7C", courts="rank", games=8)[0].games == 8
    for rules in ("shichinarabe", "tiny", Rules(2), Rules(passes=1)):
        seen = Game(rules, 0).observe(Game(rules, 0).seat, agent.observation)
        for attempt in (partial(evaluate, spec, "random", rules), partial(agent, seen)):
            with pytest.raises(SevensError, match=r"cannot play under .* champion and master"):
                attempt()


def test_a_released_network_is_as_strong_under_another_opening():
    assert evaluate("master", "champion", opening="7S", games=12_000)[0].win_rate_interval[0] > 0.26
    assert evaluate("champion", "random", opening="laid", games=2000)[0].win_rate > 0.45
    with pytest.raises(SevensError, match="opening=laid"):
        evaluate(SAMPLES / "agent-v2.safetensors", "random", opening="laid")


def test_beliefs_weigh_a_pass_as_the_choice_that_it_was():
    """The heuristic passes while holding 8H only if it lacks the 9H behind it; a random seat may anyway."""
    game = played(dealt("7H 6H", "8H 4H", "9H 5H", suits="H", ranks="4-9", passes=1), "7H pass pass")
    seen, eight, nine = [game.observe(0, "history")["observation"]], *ids("8H 9H")
    tables = Tables.from_games([game]).select([0] * 3000)
    together = {}
    for model in (None, "heuristic"):
        tables.redeal(0, model=model, noise=1e-4)
        together[model] = (tables.states[:, 266 + eight] == tables.states[:, 266 + nine]).mean()
    assert together == pytest.approx({None: 1 / 3, "heuristic": 0}, abs=0.03)
    assert sevens_env.beliefs(seen, "random", seed=0)[0, eight] == pytest.approx([0, 0.5, 0.5], abs=0.1)


def test_advice_prices_the_pass_beside_the_cards():
    game = next(
        game
        for seed in range(99)
        if load_agent("heuristic")((game := play_randomly(Game("shichinarabe", seed), 6)).observe(game.seat))
        == PASS
        and len(game.legal_actions()) > 1
    )
    advice = sevens_env.advise(game, model="heuristic", deals=2048)
    assert sorted(each.action for each in advice) == game.legal_actions()
    tables = Tables.from_games([game]).select([0] * 3000)
    tables.redeal(0, model="heuristic")
    for move in advice:
        assert move.value == pytest.approx(
            tables.play_out("heuristic", np.full(3000, move.action))[:, game.seat].mean(), abs=0.06
        )


@pytest.mark.slow
@pytest.mark.parametrize(
    "rules", [["--rules", "shichinarabe"], ["--rules", "tiny", "--players", 2, "--passes", 1]]
)
def test_every_command_works_with_no_extra_option(rules, sevens, tmp_path):
    record = tmp_path / "game.json"
    for command in (
        ["play", "--humans", 0, "--seed", 3, "--record", record, *rules],
        ["replay", record, "--agent", "heuristic", "--out", tmp_path / "game.gif"],
        ["review", record, "--seat", 0, "--model", "heuristic", "--report", tmp_path / "review.html"],
        ["evaluate", "master", "--games", 8, "--report", tmp_path / "a.html", *rules],
        ["tournament", "easy", "heuristic", "--games", 8, *rules],
        ["compare", "a=easy,medium", "b=heuristic", "--games", 100, *rules],
        ["exploit", "heuristic", "--steps", 64, "--games", 8, *rules],
    ):
        done = sevens(*command)
        assert done.code == 0, done.err
    assert json.loads(record.read_text())["format_version"] == 3
    assert "champion would play" in sevens("play", "--seed", 3, *rules, typed="hint\nquit\n").out


def test_a_real_game_with_knockouts_is_followed_to_its_end(sevens):
    game = next(
        game
        for seed in range(99)
        if (game := play_randomly(Game("shichinarabe", seed), seed=seed)).scores[0] == 1
        and game.moves[-1][1] != PASS
        and game.hand(game.scores.index(4)) == []
    )
    start, typed = next(game.positions())[0], []
    for before, action in game.positions():
        is_out = action == PASS and sevens_env.decode_observation(before.observe(0)).passes[before.seat] == 3
        typed.append(
            f"{before.seat}: {' '.join(map(card_name, before.hand(before.seat)))}"
            if is_out
            else card_name(action)
        )
    sevens_held = [
        f"{seat}:{card_name(card)}"
        for card, seat in sevens_env.decode_observation(start.observe(0)).played_by.items()
    ]
    options = [
        "--hand",
        *map(card_name, start.hand(0)),
        "--face-up",
        *sevens_held,
        "--deals",
        64,
        "--model",
        "heuristic",
    ]
    knockout = next(at for at, line in enumerate(typed) if ":" in line)
    lines = [*typed[: knockout + 1], "undo", *typed[knockout:]]
    done = sevens("advise", "--follow", "--rules", "shichinarabe", *options, typed="\n".join(lines) + "\n")
    assert (done.code, re.findall("cannot be.*|face_up.*", done.out), "round is over" in done.out) == (
        0,
        [],
        True,
    )


def test_the_benchmark_has_every_preset_and_skips_who_cannot_play_one(sevens):
    narrow = SAMPLES / "agent-v1.safetensors"
    results = sevens_env.benchmark(["champion", narrow], games=24)
    assert {Rules.load(name) for name in LATER_PRESETS} < {each.rules for each in results}
    assert [each.agent for each in results if each.rules == Rules.load("tiny")] == ["champion"]
    assert "cannot play" in sevens("benchmark", "champion", narrow, "--games", 8).out

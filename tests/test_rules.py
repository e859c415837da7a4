import dataclasses
import pickle
from collections import Counter

import numpy as np
import pytest
from helpers import deck_with, ids, play_randomly
from scipy.stats import chisquare

import sevens_env
from sevens_env import PASS, Game, IllegalMoveError, Rules, SevensError, Tables, card_id, card_name


def game_with(*hands, moves="", **rules):
    game = Game(deck=deck_with(*hands), dealer=3, **rules)
    for action in ids(moves):
        game.play(action)
    return game


def test_cards_have_fixed_ids_and_many_spellings():
    assert ids("2C 7D 7H AS") == [0, 18, 31, 51]
    assert {card_id(name) for name in ("7H", "7h", "7♥", " 7 h\r\n", "7♥\ufe0f")} == {31}
    assert card_id("10S") == card_id("ts") == 47
    assert [card_id(card_name(action)) for action in range(53)] == list(range(53))


@pytest.mark.parametrize("name", ["1H", "7", "", "7X", "11S", 31, None])
def test_a_misspelt_card_is_refused(name):
    with pytest.raises(SevensError, match="not a card"):
        card_id(name)


def test_the_opening_seven_is_the_only_first_move():
    game = game_with("2C", "7H 7S 7C")
    assert (game.seat, game.legal_actions()) == (1, ids("7H"))
    with pytest.raises(IllegalMoveError, match="must open with 7H"):
        game.play(card_id("7S"))


def test_with_any_opening_seats_pass_until_one_has_a_seven():
    game = game_with("2C", "7C 7D 7H 7S", opening="any")
    assert (game.seat, game.legal_actions()) == (0, [PASS])
    game.play(PASS)
    assert game.legal_actions() == ids("7C 7D 7H 7S")


def test_a_seven_must_be_played_before_any_other_card():
    hands = ("7H 7C 7D 8H", "6H 7S")
    assert game_with(*hands, moves="7H").legal_actions() == ids("7S")
    assert game_with(*hands, moves="7H", sevens_first=False).legal_actions() == ids("6H 7S")


@pytest.mark.parametrize(
    ("action", "reason"),
    [
        (PASS, "player_1 cannot pass while holding a card that fits: 7S"),
        (card_id("6H"), "while holding a seven"),
        (card_id("8H"), "without holding it"),
        (card_id("KS"), "does not fit"),
        *((action, "is not an action") for action in (53, -1, 44.0, "7S", None, True, 2**80, [44])),
    ],
)
def test_an_illegal_move_names_its_rule_and_changes_nothing(action, reason):
    game = game_with("7H 7C 7D 8H", "6H 7S KS", moves="7H")
    before = pickle.dumps(game)
    with pytest.raises(IllegalMoveError, match=reason):
        game.play(action)
    assert pickle.dumps(game) == before


def test_a_finished_match_has_no_moves():
    game = play_randomly(Game(seed=0))
    assert game.legal_actions() == []
    with pytest.raises(IllegalMoveError, match="over"):
        game.play(PASS)


@pytest.mark.parametrize("kind", [np.int8, np.uint8, np.int16, np.int32, np.uint32, np.int64, np.uint64])
def test_numpy_integers_of_any_width_are_actions(kind):
    game, twin, tables = Game(seed=1), Game(seed=1), Tables(1, seed=1)
    while legal := game.legal_actions():
        game.play(kind(legal[-1]))
        twin.play(legal[-1])
        tables.step(np.array(legal[-1:], kind))
    assert game.scores == twin.scores == tables.final_scores[0].tolist()


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"players": 9}, "players must be a whole number from 2 to 8, not 9"),
        ({"players": 4.5}, "players"),
        ({"rounds": True}, "rounds"),
        ({"rounds": 101}, "1 to 100"),
        ({"opening": "8S"}, "opening must be one of 7H, 7D, any"),
        ({"ace_points": 10}, "1, 11, 15"),
        ({"sevens_first": "maybe"}, "sevens_first must be one of true, false"),
        ({"plyers": 4}, "'plyers' .did you mean 'players'"),
    ],
)
def test_a_bad_field_is_named_with_its_choices(fields, message):
    for make in (Rules, Game):
        with pytest.raises(ValueError, match=message):
            make(**fields)


def test_presets_are_as_documented_and_keywords_override_them():
    assert Rules.load("indian") == Rules()
    assert Rules.load(" Fan-Tan") == Rules(opening="7D", sevens_first=False, scoring="chips", reward="score")
    assert Rules.load("casual") == Rules(opening="any", sevens_first=False)
    assert Rules.load("points") == Rules(scoring="pips", rounds=5, reward="score")
    assert Game("stops", players=6).rules == Rules(build="up", players=6)
    with pytest.raises(SevensError, match="did you mean 'fan-tan'"):
        Rules.load("fantan")
    with pytest.raises(dataclasses.FrozenInstanceError):
        Rules().players = 5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"deck": [0, 0, *range(2, 52)]}, "has 2C twice and lacks 3C"),
        ({"deck": range(51)}, "52 cards, not 51"),
        ({"deck": range(1, 53)}, "0 to 51"),
        ({"deck": 7}, "a deck is a list"),
        ({"dealer": 4}, "dealer must be a whole number from 0 to 3"),
        ({"seed": -1}, "seed"),
    ],
)
def test_a_bad_deal_is_refused(options, message):
    with pytest.raises(SevensError, match=message):
        Game(**options)


def test_deals_favour_no_seat_and_no_card():
    states = Tables(60_000, players=5, seed=0).states
    holders = states[:, -52:] - 1
    counts = np.stack([(holders == seat).sum(axis=0) for seat in range(5)])
    assert chisquare(counts.ravel(), ddof=51).pvalue > 1e-3
    assert chisquare(list(Counter(states[:, 255].tolist()).values())).pvalue > 1e-3
    together = (2 * 11 * 10 + 3 * 10 * 9) / (52 * 51)
    assert (holders[:, 1:] == holders[:, :-1]).mean(axis=0) == pytest.approx(together, abs=0.007)
    assert len({row.tobytes() for row in holders}) == len(holders)


def test_the_opening_card_may_be_spelt_as_any_card_is():
    assert Rules(opening="7♦") == Rules(opening=" 7 d") == Rules(opening="7D")


@pytest.mark.parametrize(
    ("field", "answer"),
    [("must_play", "must-play"), ("target", "no target score"), ("weather", "choose from")],
)
def test_a_rule_that_we_lack_is_not_mistaken_for_another(field, answer):
    for make in (Rules, sevens_env.env):
        with pytest.raises(SevensError, match=answer) as refusal:
            make(**{field: 100})
        assert "did you mean" not in str(refusal.value)

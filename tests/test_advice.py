"""Positions from one seat's view, advice, review and levels."""

import json
import re
from unittest.mock import patch

import gymnasium
import numpy as np
import pytest
from helpers import choice_in, deck_with, ids, mid_game, play_randomly

import sevens_env
from sevens_env import Game, SevensError, Tables, advise, card_name, evaluate, load_agent
from sevens_env._agents.formats.loading import load_player
from sevens_env._game.cards import cards_in
from sevens_env._game.game import match_of
from sevens_env._play.move_values import MoveEvaluator, MoveValues
from sevens_env._play.reviewing import real_turns, review_turns

HAND = "6H 9C KS 2C 3C 4C QD KD AD 2S 3S 9H 7S"
MOVES = "7H 8H 7C"


def names(actions):
    return " ".join(map(card_name, actions))


@pytest.mark.parametrize("seed", range(60))
def test_a_retold_position_is_the_one_that_its_seat_saw(seed):
    game = mid_game(seed)
    seat, players = game.seat, game.rules.players
    seen = sevens_env.decode_observation(game.observe(seat))
    hand = game.hand(seat) + [action for by, action in game.moves if seed % 2 and by == seat and action < 52]
    told = Game.from_moves(
        names(hand),
        names(action for _, action in game.moves),
        game.rules,
        seed,
        dealer=seen.dealer,
        totals=seen.totals,
        round=game.round,
    )
    assert np.array_equal(
        told.observe(0, "history")["observation"], game.observe(seat, "history")["observation"]
    )
    assert told.moves == [((by - seat) % players, action) for by, action in game.moves]
    assert play_randomly(told).over


def test_cards_are_taken_as_people_type_them():
    clean = Game.from_moves(HAND.replace("QD", "10D"), "7H 8H 7C 7S 7D 8C pass", seed=0)
    typed = Game.from_moves("♥6,9♣ ks;2c 3C  4c\r\ntd K♦️ ad, 2s 3s 9h", " 7h,8h, 7c 7♠ 7d 8c P", seed=0)
    assert np.array_equal(*(game.observe(0, "history")["observation"] for game in (clean, typed)))


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        ("7 of hearts", "7H"),
        ("Queen of Spades", "QS"),
        ("9❤️", "9H"),
        ("S13", "KS"),
        ("H1", "AH"),
        ("d11", "JD"),
        ("C10", "10C"),
    ],
)
def test_a_card_has_many_spellings_alone_or_in_a_hand(typed, name):
    assert card_name(sevens_env.card_id(typed)) == name
    hand = f"2C 3C {typed}, 4C 5C 2D 3D 4D 5D 2S 3S 4S 7S"
    assert sevens_env.card_id(name) in Game.from_moves(hand, opening="any").hand(0)


@pytest.mark.slow
def test_a_hand_can_be_pasted_as_advise_prints_it(sevens):
    options = ["--moves", MOVES, "--deals", 64, "--model", "heuristic"]
    shown = sevens("advise", "--hand", HAND, *options).out
    (line,) = [line for line in shown.splitlines() if "[7S]" in line]
    assert sevens("advise", "--hand", line, *options).out == shown


@pytest.mark.parametrize(
    ("hand", "moves", "options", "message"),
    [
        (HAND, "8H 7H 7C", {}, r"move 1 \(8H, by seat 1\) cannot be: the round opens with 7H"),
        (HAND, "7H 8H 10H", {}, "move 3 .* did not fit"),
        (HAND, "7H 6H 7C", {}, "move 2 .* it is in your hand"),
        (HAND, "7H 8H 7H", {}, "move 3 .* played at move 1"),
        (HAND, "7H 8H 7C pass 7D 8C 8D", {}, "move 4 .* you held 7S, which fitted"),
        (HAND, "7H pass 7C 7S 7D 8H 8C", {}, "move 6 .* passed at move 2"),
        (HAND, "7H 8H 7C 7D", {}, "no pass is left out"),
        (HAND + " 6H", MOVES, {}, "6H twice"),
        (HAND, "7H 8X 7C", {}, "move 2.*8X"),
        (" ", MOVES, {}, "no cards in it"),
        (HAND, "", {}, "its holder moves first"),
        ("7H 2C 3C 4C 5C 6C 2D 3D 4D 5D", "", {"players": 5}, "give dealer as"),
        (HAND, MOVES, {"rules": "points", "totals": [5, 0, 9, 9]}, "give round too"),
    ],
)
def test_an_impossible_position_names_its_first_fault(hand, moves, options, message):
    with pytest.raises(SevensError, match=message):
        Game.from_moves(hand, moves, **options)


def test_every_form_starts_from_a_game_and_leaves_it_as_it_was():
    game = Game.from_moves(HAND.replace("7S", "4S"), MOVES, seed=0)
    expected, options = game.observe(0)["observation"], {"game": game}
    turns, sb3 = sevens_env.env(), sevens_env.sb3_vec_env(2)
    turns.reset(options=options)
    sb3.set_options(options)
    shown = [
        turns.last()[0]["observation"],
        sevens_env.parallel_env().reset(options=options)[0]["player_0"]["observation"],
        gymnasium.make("sevens_env:Sevens-v0").reset(options=options)[0],
        *gymnasium.make_vec("sevens_env:Sevens-v0", 2).reset(options=options)[0],
        *sb3.reset(),
        *Tables.from_games([game]).observations,
    ]
    turns.step(game.legal_actions()[0])
    assert (np.array(shown) == expected).all()
    assert len(game.moves) == 3
    with pytest.raises(SevensError, match="are not the environment's"):
        sevens_env.env("points").reset(options=options)


@pytest.mark.slow
def test_advice_is_sorted_and_uses_only_what_the_mover_knows():
    game = choice_in(0)
    advice = advise(game, deals=256)
    assert advice == advise(game.resample(game.seat, 1), deals=256)
    assert sorted(each.action for each in advice) == game.legal_actions()
    assert [each.loss for each in advice] == pytest.approx([advice[0].value - each.value for each in advice])
    assert [each.loss for each in advice] == sorted(each.loss for each in advice)
    assert all(each.loss_interval[0] <= each.loss <= each.loss_interval[1] for each in advice)


def test_values_are_the_mean_playouts_on_deals_drawn_by_belief():
    game = choice_in(3, 28)
    tables = Tables.from_games([game]).select([0] * 3000)
    tables.redeal(0, model="heuristic")
    for move in advise(game, model="heuristic"):
        returns = tables.play_out("heuristic", np.full(3000, move.action))
        assert move.value == pytest.approx(returns[:, game.seat].mean(), abs=0.05)


def test_loss_intervals_cover_the_long_run_loss():
    game = choice_in(5)
    truth = {move.action: move.value for move in advise(game, 99, model="heuristic", deals=100_000)}
    covered = [
        move.loss_interval[0] <= max(truth.values()) - truth[move.action] <= move.loss_interval[1]
        for seed in range(25)
        for move in advise(game, seed, model="heuristic", deals=512)
    ]
    assert np.mean(covered) > 0.88


def test_advice_says_which_seat_holds_each_card(sevens):
    game = choice_in(0, 30)
    believed = sevens_env.beliefs(
        [game.observe(game.seat, "history")["observation"]], "heuristic", draws=8000, seed=0
    )[0]
    opened = {
        card: chances for move in advise(game, model="heuristic") for card, chances in move.opens.items()
    }
    for card, chances in opened.items():
        assert chances == pytest.approx(believed[sevens_env.card_id(card)], abs=0.05)
    assert max(abs(chances[1] - chances[3]) for chances in opened.values()) > 0.1

    # Seats 1 and 2 passed while 8H fitted.
    shown = sevens(
        "advise",
        "--hand",
        "7H 6H 7S 9H 2C 3C 4C QD KD AD 2S 3S 4S",
        "--moves",
        "7H pass pass 7C",
        "--deals",
        64,
    ).out
    assert re.search(r"card +seat 1 +seat 2 +seat 3", shown)
    assert re.search(r"8H +0% +0% +100% +holds up 9H", shown)
    assert "From 64 deals" in shown


def test_printed_advice_is_in_chances_to_win(sevens):
    arguments = [
        "advise",
        "--hand",
        HAND.replace("7S", "2H"),
        "--moves",
        MOVES,
        "--deals",
        256,
        "--model",
        "heuristic",
    ]
    chances = {
        move["card"]: 100 * (3 * move["value"] + 1) / 4
        for move in json.loads(sevens(*arguments, "--json").out)
    }
    rows = re.findall(r"(?m)^(\w+) +([\d.]+)% \[.*?\] +([\d.]+) \[", sevens(*arguments).out)
    assert [card for card, *_ in rows] == list(chances)
    for card, chance, loss in rows:
        assert (float(chance), float(loss)) == pytest.approx(
            (chances[card], max(chances.values()) - chances[card]), abs=0.051
        )
    assert float(loss) > 0.3


@pytest.mark.slow
@pytest.mark.parametrize("rounds", [2, 30])
def test_in_a_long_match_values_have_honest_intervals_from_all_their_deals(rounds):
    game = choice_in(5, rounds=rounds, scoring="pips")
    tables = Tables.from_games([game]).select([0] * 20_000)
    tables.redeal(0, model="heuristic")
    truth = {
        action: tables.play_out("heuristic", np.full(20_000, action))[:, game.seat].mean()
        for action in game.legal_actions()
    }
    found = [move for seed in range(12) for move in advise(game, seed, model="heuristic", deals=1024)]
    assert {move.deals for move in found} == {1024}
    assert (
        np.mean(
            [
                low - 0.008 <= truth[move.action] <= high + 0.008
                for move in found
                for low, high in [move.value_interval]
            ]
        )
        > 0.85
    )
    assert max(np.ptp(move.value_interval) for move in found) < 0.08
    assert sum(move.loss_interval[1] == 0 for move in found) <= 12  # only a move that is clearly best


def test_the_command_advises_in_words_and_in_json(sevens):
    arguments = ["advise", "--hand", HAND.replace("7S", "4S"), "--moves", MOVES, "--deals", 128]
    listed = json.loads(sevens(*arguments, "--json").out)
    assert ({move["card"] for move in listed}, listed[0]["loss"]) == ({"6H", "9H"}, 0)
    assert "10H" in sevens(*arguments).out  # who holds the card beyond our nine
    failed = sevens("advise", "--hand", HAND, "--moves", "7H 9S 7C")
    assert (failed.code, failed.err.count("\n"), "move 2" in failed.err) == (1, 1, True)


def test_a_real_game_is_followed_to_its_end(sevens):
    game = play_randomly(Game(seed=4))
    start, moves = next(game.positions())[0], [card_name(action) for _, action in game.moves]
    typed = "\n".join([moves[0], "undo", "nonsense", *moves]) + "\n"
    options = ["--hand", names(start.hand(0)), "--first", start.seat, "--deals", 64, "--model", "heuristic"]
    done = sevens("advise", "--follow", *options, typed=typed)
    assert (done.code, "Taken back: 7H" in done.out, "not a card" in done.out) == (0, True, True)
    assert "The round is over" in done.out


def test_undo_takes_back_a_choice_and_play_goes_on_from_a_record(sevens, tmp_path):
    game = Game(deck=deck_with("7H 7S 7D 7C"), dealer=3)
    for action in ids("7H"):
        game.play(action)
    while game.seat:
        game.play(game.legal_actions()[0])
    game.save(tmp_path / "a.json")
    done = sevens(
        "play", "--from", tmp_path / "a.json", "--record", tmp_path / "b.json", typed="7s\nundo\n7d\nquit\n"
    )
    assert "took back 7S" in done.out
    assert Game.load(tmp_path / "b.json").moves[:5] == [*game.moves, (0, *ids("7D"))]


def record_of(specs, seed, path):
    game, agents = Game(seed=seed), [load_agent(spec, seed, deterministic=True) for spec in specs]
    while not game.over:
        game.play(agents[game.seat](game.observe(game.seat, "history")))
    game.save(path, ["<script>", "b", "c", "d"])
    return game


@pytest.mark.slow
def test_a_review_finds_a_weak_seats_mistakes_and_leaves_a_strong_one_nearly_clean(sevens, tmp_path):
    mistakes = np.zeros(4)
    for seed in range(3):
        game = record_of(["greedy", "master", "master", "master"], seed, tmp_path / "a.json")
        found = json.loads(
            sevens("review", tmp_path / "a.json", "--json", "--report", tmp_path / "a.html").out
        )
        assert len(found["decisions"]) == sum(len(each.legal_actions()) > 1 for each, _ in game.positions())
        mistakes += [seat["mistakes"] for seat in found["seats"]]
    assert mistakes[0] >= 3 > mistakes[1:].sum()
    page = (tmp_path / "a.html").read_text()
    assert (page.count("<script"), "://" in page) == (
        page.count("</script>"),
        False,
    )


def test_an_agents_review_shows_where_it_loses(sevens):
    found = json.loads(
        sevens("review", "--agent", "random", "--games", 8, "--model", "heuristic", "--json").out
    )
    assert found["total"]["loss"] > 0.05
    for split in ("by_stage", "by_kind"):
        assert sum(each["loss"] for each in found[split]) == pytest.approx(found["total"]["loss"])


def test_a_reviews_mean_loss_is_not_inflated_by_noise():
    turns = real_turns(match_of(play_randomly(Game(seed=0))), None) * 40
    noise = np.random.default_rng(0)

    def worth_the_same(self, matches, streams, chains, draws):
        for match in matches:
            actions = np.array(cards_in(match.legal))
            returns = noise.normal(0, 3 / np.sqrt(draws), (chains, len(actions)))
            yield MoveValues(actions, returns, None, chains * draws, 1.0, None)

    with patch.object(MoveEvaluator, "evaluate", worth_the_same):
        decisions = review_turns(turns, load_player("greedy"), 0, lambda *_: None)
    plain_loss = np.mean([each.loss()[0] for each in decisions])
    assert abs(np.mean([each.fair_loss for each in decisions])) < plain_loss / 3
    assert np.mean([each.is_mistake for each in decisions]) < 0.005


def test_the_levels_lie_between_the_baselines():
    easy, medium = evaluate(["easy", "medium"], "heuristic", games=20_000)
    assert (easy.win_rate, medium.win_rate) == pytest.approx((0.15, 0.20), abs=0.015)


def test_a_temperature_divides_the_logits():
    game = choice_in(6)
    seen = [[part] for part in game.observe(game.seat).values()]
    usual, warm = (load_agent("champion", temperature=each).probabilities(*seen) for each in (None, 4))
    assert warm == pytest.approx(usual**0.25 / (usual**0.25).sum(), abs=1e-6)
    assert load_agent("champion@4").probabilities(*seen) == pytest.approx(warm)
    assert load_agent("champion@0").probabilities(*seen).max() == 1
    with pytest.raises(SevensError, match="has no logits"):
        load_agent("heuristic@2")

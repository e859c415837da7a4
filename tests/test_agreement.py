"""The naive rules, `Game`, the AEC environment and `Tables` all play the same game."""

import itertools
import random

import numpy as np
import pytest
from helpers import house_rules, ids, random_rules
from naive import CARDS, NaiveMatch, deck_for

import sevens_env
from sevens_env import Game, Rules, Tables, decode_observation


def hands_of(game):
    return [game.hand(seat) for seat in range(game.rules.players)]


def check_knowledge(observation, naive, observer):
    seen, players = decode_observation(observation), naive.players
    order = [(observer + step) % players for step in range(players)]
    assert seen.rules == naive.rules
    assert seen.hand_sizes == [len(naive.hands[seat]) for seat in order]
    assert seen.passes == [naive.passes[seat] for seat in order]
    assert seen.finish == [naive.finish[seat] for seat in order]
    assert seen.totals == [naive.totals[seat] for seat in order]
    assert seen.lacks == [naive.known_lacks(seat) for seat in order]
    assert seen.played_by == {card: order.index(seat) for card, seat in naive.played_by.items()}
    assert seen.pot == (players + sum(naive.passes) if naive.rules.scoring == "chips" else 0)
    assert (order[seen.to_move], order[seen.dealer], seen.round) == (
        naive.seat,
        naive.dealer,
        naive.rounds_played,
    )


def check_kinds(game, tables, observer, naive):
    seen = {kind: game.observe(observer, kind)["observation"] for kind in ("compact", "history", "features")}
    for kind, observation in seen.items():
        assert observation.tobytes() == tables.observe(observer, kind)[0].tobytes()
    order = [naive.plays.index(card) + 1 if card in naive.plays else 0 for card in CARDS]
    assert seen["history"][: len(seen["compact"]) + 52].tolist() == [
        *seen["compact"][:266],
        *order,
        *seen["compact"][266:],
    ]
    recalled = zip(*(part[0].tolist() for part in sevens_env.decode_moves([seen["history"]])), strict=True)
    assert [((seat + observer) % naive.players, action) for seat, action in recalled] == game.moves
    again = Game.from_observation(seen["history"], seed=0)
    assert again.observe(0, "history")["observation"].tolist() == seen["history"].tolist()
    assert np.array_equal(sevens_env.features([seen["history"]])[0], seen["features"])
    assert 0 <= seen["features"].min() <= seen["features"].max() <= 1
    legal = seen["features"][sevens_env.observation_parts("features")["legal"]]
    assert np.flatnonzero(legal).tolist() == (naive.legal() if observer == naive.seat else [52])


def check_match(rules, seed):
    chance, players = random.Random(seed), rules.players
    cards = deck_for(rules.suits, rules.ranks)
    deck, dealer = chance.sample(cards, len(cards)), chance.randrange(players)
    game, naive = Game(rules, seed, deck=deck, dealer=dealer), NaiveMatch(rules)
    kind, moves = ("compact", "history", "history", "features")[seed % 4], []
    env, tables = sevens_env.env(rules, observation=kind), Tables(1, rules, observation=kind)
    env.reset(seed=seed, options={"deck": deck, "dealer": dealer})
    tables.reset(seed=seed, decks=[deck], dealers=[dealer])
    naive.deal([deck[(seat - dealer - 1) % players :: players] for seat in range(players)], dealer)

    while not naive.over:
        seen = env.last()[0]
        assert game.seat == tables.seats[0] == naive.seat
        assert env.agent_selection == f"player_{naive.seat}"
        assert game.legal_actions() == np.flatnonzero(seen["action_mask"]).tolist() == naive.legal()
        assert seen["observation"].tobytes() == tables.observations[0].tobytes()
        assert seen["action_mask"].tobytes() == tables.masks[0].tobytes()
        if chance.random() < 0.1:
            observer = chance.randrange(players)
            check_knowledge(game.observe(observer), naive, observer)
            check_kinds(game, tables, observer, naive)
            assert game.moves == moves
            assert env.state().tobytes() == tables.states[0].tobytes()

        action = chance.choice(naive.legal())
        moves.append((naive.seat, action))
        due, round_ended = naive.play(action)
        env.step(action)
        paid, done = tables.step([action])
        for rewards in (game.play(action), list(env.rewards.values()), paid[0]):
            assert max(abs(got - want) for got, want in zip(rewards, due, strict=True)) < 1e-9
        assert game.over == done[0] == env.terminations["player_0"] == naive.over
        assert game.scores == naive.totals
        if round_ended and not naive.over:
            moves.clear()
            laid = decode_observation(game.observe(0)).played_by
            hands = [
                hand + [card for card in laid if laid[card] == seat]
                for seat, hand in enumerate(hands_of(game))
            ]
            naive.deal(hands, (naive.dealer + 1) % players)
            assert sorted(sum(hands, [])) == cards  # noqa: RUF017
            sizes = [len(deck[(seat - naive.dealer - 1) % players :: players]) for seat in range(players)]
            assert list(map(len, hands)) == sizes

    assert game.places == tables.final_places[0].tolist() == naive.places()
    assert tables.final_scores[0].tolist() == naive.totals
    assert list(env.infos.values()) == [
        {"score": s, "place": p} for s, p in zip(naive.totals, naive.places(), strict=True)
    ]


@pytest.mark.slow
@pytest.mark.parametrize("players", range(3, 9))
def test_every_combination_of_rules_agrees_with_the_naive_rules(players):
    fields = [["7H", "7D", "any"], [True, False], ["high", "low"], ["both", "up"], ["cards", "pips", "chips"]]
    for seed, (*values, reward) in enumerate(itertools.product(*fields, ["win", "rank", "score"])):
        drawn = random_rules(random.Random(1000 * players + seed))
        check_match(Rules(players, *values, drawn.ace_points, drawn.rounds, reward), seed)


@pytest.mark.slow
@pytest.mark.parametrize("part", range(4))
def test_random_combinations_of_house_rules_agree_with_the_naive_rules(part):
    for seed in range(part, 600, 4):
        check_match(house_rules(random.Random(seed)), seed // 4)


@pytest.mark.parametrize("preset", ["classic", "badam-satti", "shichinarabe", "tiny", "small"])
def test_each_later_preset_agrees_with_the_naive_rules(preset):
    for seed in range(8):
        check_match(Rules.load(preset), seed)


@pytest.mark.parametrize("scoring", ["pips", "chips"])
def test_the_longest_match_keeps_its_totals(scoring):
    check_match(Rules(players=3, scoring=scoring, ace_points=15, rounds=100), 0)


def test_the_published_count_of_games_is_reproduced():
    """The deal and its counts are from github.com/andywarduk/sevens."""
    deck = ids(
        "7D AS AH 6S 9S 3C QC 3S 8H 6H 7S 10S KS 6D 10D 5C 10C QD 5D 5S 4C 9H 7C QH KH 5H "
        "KC AC 4D 3H 2C 9C 2S 8C AD 8D 6C JD 8S JS 2D JH QS 2H 9D 10H KD 4S 3D JC 4H 7H"
    )
    row = ["A", "2", "3", "4", "5", "6", "7", "8", "9", "10", "J", "Q", "K"]
    order = ids(" ".join(rank + suit for suit in "HCDS" for rank in row))
    outward = {}
    for index, card in enumerate(order):
        steps = [] if index % 13 in (0, 12) else [-1, 1] if index % 13 == 6 else [-1 if index % 13 < 6 else 1]
        outward[card] = {order[index + step] for step in steps}
    known = {}

    def wins_from(game):
        if game.over:
            return np.equal(game.places, 1).astype(int)
        hands = hands_of(game)
        position = (game.seat, *map(tuple, hands))
        if position not in known:
            legal, hand = game.legal_actions(), set(hands[game.seat])
            harmless = [card for card in order if card in legal and outward[card] <= hand]
            known[position] = 0
            for action in harmless[:1] or legal:
                following = game.copy()
                following.play(action)
                known[position] = known[position] + wins_from(following)
        return known[position]

    wins = wins_from(Game(players=5, sevens_first=False, ace="low", deck=deck, dealer=4))
    assert wins.tolist() == [153_591, 1_580, 586, 182_302, 1_368]
    assert wins.sum() == 339_427

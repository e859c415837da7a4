"""Copying, redealing and playing out tables, and collecting data."""

import random

import numpy as np
import pytest
from helpers import mid_game, random_rules

from sevens_env import Game, SevensError, Tables, collect, load_agent
from sevens_env._agents.formats.loading import load_player
from sevens_env._agents.player import NO_RULE


def mid_tables(seed, count=6, **options):
    tables, agent = (
        Tables(count, random_rules(random.Random(seed)), seed, **options),
        load_agent("random", seed),
    )
    for _ in range(7 * seed):
        tables.step(agent.act(tables.observe(tables.seats, "compact")[0], tables.masks))
    return tables


def finished(game, names):
    agents, paid = [load_agent(name) for name in names], np.zeros(game.rules.players)
    while not game.over:
        paid += game.play(agents[game.seat](game.observe(game.seat)))
    return paid


def test_selected_tables_are_independent_copies():
    tables = mid_tables(3, observation="history")
    before, some = tables.states, tables.select([4, 1, 4])
    assert np.array_equal(some.states, before[[4, 1, 4]])
    some.step(some.masks.argmax(axis=1))
    assert np.array_equal(tables.states, before)
    tables.step(tables.masks.argmax(axis=1))
    for rows in ([1, 4], slice(1, 5, 3), np.isin(range(6), [1, 4])):
        assert np.array_equal(tables.select(rows).observations, some.observations[1:])


@pytest.mark.parametrize("seed", range(12))
def test_tables_and_games_turn_into_each_other(seed):
    game = mid_game(seed)
    tables = Tables.from_games([game, game], observation="history")
    for seat in range(game.rules.players):
        for kind in ("compact", "history", "features"):
            assert all(
                map(
                    np.array_equal,
                    (part[1] for part in tables.observe(seat, kind)),
                    game.observe(seat, kind).values(),
                )
            )
    twin, greedy = tables.game(1), ["greedy"] * game.rules.players
    assert (twin.moves, twin.scores, twin.round) == (game.moves, game.scores, game.round)
    assert np.array_equal(finished(twin, greedy), finished(game, greedy))


@pytest.mark.parametrize("seed", range(10))
def test_a_playout_pays_what_the_game_would(seed):
    tables = mid_tables(seed)
    before, firsts = tables.states, 52 - tables.masks[:, ::-1].argmax(axis=1)
    lineup = [("greedy", "heuristic")[seat % 2] for seat in range(tables.rules.players)]
    for row, (plain, forced) in enumerate(
        zip(tables.play_out(lineup), tables.play_out(lineup, firsts), strict=True)
    ):
        game = tables.game(row)
        assert plain == pytest.approx(finished(game.copy(), lineup))
        assert forced == pytest.approx(game.play(firsts[row]) + finished(game, lineup))
    assert np.array_equal(tables.states, before)


def test_copies_of_one_table_have_luck_of_their_own_that_repeats():
    copies = Tables(1, "fan-tan", seed=0).select([0] * 40)
    rewards = copies.play_out("random")
    assert len(np.unique(rewards, axis=0)) > 10
    assert np.array_equal(rewards, copies.play_out("random"))
    assert not np.array_equal(rewards, copies.play_out("random", seed=1))


@pytest.mark.parametrize("model", [None, "champion"])
def test_a_redeal_keeps_what_the_mover_knows_and_ignores_the_true_hands(model, tmp_path):
    for seed in range(1, 9):
        tables = mid_tables(seed, observation="history")
        some, before = tables.select(range(6)), tables.states
        some.redeal(seed=1)
        tables.redeal(seed=0, model=model)
        some.redeal(seed=0, model=model)
        assert np.array_equal(tables.states, some.states)
        assert not np.array_equal(tables.states, before)
        assert all(map(np.array_equal, tables.observe(tables.seats), (tables.observations, tables.masks)))
        if (game := tables.game(0)).round == 0:
            game.save(tmp_path / "game.json")
            assert Game.load(tmp_path / "game.json").moves == game.moves


def test_bad_arguments_are_named_and_no_table_moves():
    tables, over = Tables(3, seed=0), Game(seed=0)
    finished(over, ["greedy"] * 4)
    for attempt, message in [
        (lambda: tables.select([3]), "rows must be from 0 to 2, not 3"),
        (lambda: tables.select([-1]), "rows must be from 0 to 2, not -1"),
        (lambda: tables.select([]), "rows must be one or more integers"),
        (lambda: tables.select([0.5]), "rows must be one or more integers"),
        (lambda: tables.game(3), "row must be"),
        (lambda: tables.observe(4), "seat must be from 0 to 3"),
        (lambda: tables.observe([0, 1]), "seat must be one seat, or one for each"),
        (
            lambda: tables.play_out(["greedy"] * 3),
            "agents must be one spec, or a list with one for each of the 4",
        ),
        (lambda: tables.play_out("greedy", [31, 31, 0]), "first_actions: table 2"),
        (lambda: tables.play_out("greedy", [31]), "first_actions must be 3 integers"),
        (lambda: Tables.from_games([]), "number of games"),
        (lambda: Tables.from_games([Game(), 7]), r"games\[1\] must be a Game"),
        (lambda: Tables.from_games([Game(), Game("stops")]), r"games\[1\] has other rules"),
        (lambda: Tables.from_games([over]), r"games\[0\] is over"),
        (lambda: collect("greedy", games=10**9), "in pieces"),
        (lambda: collect("greedy", games=5 * 10**6, observation="features"), "16 GiB"),
    ]:
        with pytest.raises(SevensError, match=message):
            attempt()
    assert np.array_equal(tables.states, Tables(3, seed=0).states)


@pytest.mark.parametrize(("seed", "kind"), list(enumerate(["compact", "history", "features"] * 2)))
def test_collected_rows_are_the_games_real_decisions(seed, kind):
    rules = random_rules(random.Random(seed))
    data = collect(["random", *["greedy"] * (rules.players - 1)], rules, games=3, seed=seed, observation=kind)
    for number in range(3):
        game, rows, paid, earlier = (
            Tables(3, rules, seed).game(number),
            iter(np.flatnonzero(data.games == number)),
            np.zeros(rules.players),
            {},
        )
        while legal := game.legal_actions():
            if len(legal) > 1:
                row, seat = next(rows), game.seat
                assert all(
                    map(
                        np.array_equal,
                        (data.observations[row], data.masks[row]),
                        game.observe(seat, kind).values(),
                    )
                )
                holders = {
                    card: (each - seat) % rules.players
                    for each in range(rules.players)
                    for card in game.hand(each)
                }
                assert (data.seats[row], data.holders[row].tolist()) == (
                    seat,
                    [holders.get(card, -1) for card in range(52)],
                )
                legal, earlier[row] = [data.actions[row]], paid[seat]
            paid += game.play(legal[0])
        assert next(rows, None) is None
        assert data.returns[list(earlier)] == pytest.approx(
            [paid[data.seats[row]] - before for row, before in earlier.items()]
        )


def test_pieces_join_up_into_the_whole_set():
    whole, pieces = (
        collect("random", games=2500),
        [collect("random", games=n, first_game=at) for at, n in ((0, 7), (7, 2493))],
    )
    for name, values in whole.items():
        assert np.array_equal(values, np.concatenate([piece[name] for piece in pieces]))


@pytest.mark.parametrize("spec", ["random", "greedy", "heuristic", "easy", "medium"])
def test_a_rule_plays_inside_the_engine_as_it_does_from_observations(spec):
    asked = load_player("random")
    asked.rule, asked.choose = NO_RULE, load_player(spec).choose
    for seed in range(20):
        tables = Tables(50, random_rules(random.Random(seed)), seed)
        assert np.array_equal(tables.play_out(spec), tables.play_out(asked))

import pickle

import numpy as np
import pytest
from helpers import deck_with

from sevens_env import Game, IllegalMoveError, SevensError, Tables


def history(tables, steps=150, rows=slice(None)):
    seen = []
    for _ in range(steps):
        rewards, done = tables.step(tables.masks.argmax(axis=1))
        arrays = (rewards, done, tables.seats, tables.observations, tables.final_scores, tables.final_places)
        seen.append([array[rows].tobytes() for array in arrays])
    return seen


@pytest.mark.parametrize("count", [128, 1000, 4096])
def test_threads_that_share_a_step_move_each_table_once(count):
    assert history(Tables(count, seed=1, threads=3)) == history(Tables(count, seed=1))


def test_a_table_does_not_depend_on_the_batch_size_or_threads():
    assert history(Tables(5, seed=1)) == history(Tables(40, seed=1, threads=7), rows=slice(5))
    assert (
        history(Tables(40, seed=1)) == history(Tables(40, seed=1, threads=3)) != history(Tables(40, seed=2))
    )


def test_a_pickled_batch_continues_identically():
    tables = Tables(8, "points", seed=0, threads=2)
    history(tables, 30)
    assert history(pickle.loads(pickle.dumps(tables))) == history(tables)


def test_arrays_once_returned_never_change():
    tables = Tables(8, seed=0)
    kept = [*tables.step(tables.masks.argmax(axis=1)), tables.observations, tables.masks, tables.seats]
    before = [array.copy() for array in kept]
    history(tables)
    assert all(map(np.array_equal, kept, before))


@pytest.mark.parametrize(
    ("action", "reason"), [(52, "cannot pass"), (53, "not an action"), (-1, "not an action")]
)
def test_an_illegal_action_names_its_table_and_no_table_moves(action, reason):
    tables = Tables(4, seed=0, threads=2)
    with pytest.raises(IllegalMoveError, match=f"table 3: .*{reason}"):
        tables.step([31, 31, 31, action])
    assert history(tables) == history(Tables(4, seed=0))


@pytest.mark.parametrize("actions", [[31], [31.0, 31.0], [[31, 31]], None, [[31], [31, 31]]])
def test_actions_of_the_wrong_shape_or_type_are_refused(actions):
    with pytest.raises(IllegalMoveError, match="2 integers"):
        Tables(2).step(actions)


def test_a_bad_reset_changes_nothing():
    tables = Tables(2, seed=0)
    for options, message in [
        ({"decks": [range(52), [0] * 52]}, "table 1: the deck has 2C twice"),
        ({"decks": [list(range(52)), [0]]}, "table 1: a deck needs 52"),
        ({"dealers": [0, 1, 2]}, "each of the 2 tables"),
        ({"dealers": [0, 4]}, "0 to 3"),
    ]:
        with pytest.raises(SevensError, match=message):
            tables.reset(**options)
    assert history(tables) == history(Tables(2, seed=0))


@pytest.mark.parametrize("count", [0, 10**9, "many"])
def test_the_number_of_tables_has_limits(count):
    with pytest.raises(SevensError, match="1 to 2,000,000"):
        Tables(count)


@pytest.mark.parametrize("seed", range(10))
def test_skipping_forced_turns_shows_only_choices_and_loses_no_reward(seed):
    tables, game = Tables(1, "points", seed, players=8, skip_forced=True), Game("points", seed, players=8)
    paid, due = np.zeros(8), np.zeros(8)
    while not game.over:
        legal = game.legal_actions()
        if len(legal) > 1:
            assert np.flatnonzero(tables.masks[0]).tolist() == legal
            rewards, done = tables.step(legal[:1])
            paid += rewards[0]
        due += game.play(legal[0])
    assert done[0]
    assert paid == pytest.approx(due)
    assert tables.masks[0].sum() > 1


def test_one_deck_and_dealer_serve_every_table():
    tables = Tables(3)
    tables.reset(decks=deck_with("2C", "7H"), dealers=3)
    assert tables.seats.tolist() == [1, 1, 1]

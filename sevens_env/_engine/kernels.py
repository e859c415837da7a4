"""The compiled loops over tables. Each takes the rows to work on, and arrays to fill."""

from typing import Any

import numpy as np

from sevens_env._engine import intrinsics
from sevens_env._engine.compiling import inlined, kernel
from sevens_env._engine.observe import read_mask, show, write_state
from sevens_env._game.cards import ACTIONS, PASS, lowest_card
from sevens_env._game.chance import advanced, branch, fraction
from sevens_env._game.dealing import fix_dealer, fix_deck, redeal, seed_table, start_match
from sevens_env._game.legality import is_forced, legal_actions
from sevens_env._game.observations.features import write_features
from sevens_env._game.observations.layout import observers_actions, read_observation, seen_from
from sevens_env._game.rules import SCORE
from sevens_env._game.scoring import place_reward, score_reward, standing
from sevens_env._game.turns import take_turn, would_end_round
from sevens_env._util.arrays import Array

_FLAGS = np.arange(2, dtype=np.int8).repeat(ACTIONS).reshape(2, ACTIONS)  # a mask's bounds
PORTION = 128  # tables that a thread takes at a time
_TAKEN, _FRONT, _BACK, _FINISHED = 0, 1, 2, 8  # a step's counters; the last has its own cache line


@inlined
def draw_chance(table: Any) -> float:
    table.move_chance = advanced(table.move_chance)
    return fraction(table.move_chance)


@inlined
def play_forced(table: Any, rewards: Any) -> int:
    """Play on until a seat has a choice, and return the number of turns."""
    turns = 0
    while not table.over and is_forced(legal_actions(table)):
        take_turn(table, lowest_card(legal_actions(table)), rewards)
        turns += 1
    return turns


@inlined
def _play_forced_opening(table: Any, rewards: Any) -> None:
    """Play on to a fresh deal's first choice. The round's last move waits, or its reward would be lost."""
    legal = legal_actions(table)
    while is_forced(legal) and not would_end_round(table, lowest_card(legal)):
        take_turn(table, lowest_card(legal), rewards)
        legal = legal_actions(table)


@kernel
def seed_tables(tables: Array, stream: int, numbers: Array) -> None:
    for row in range(len(tables)):
        seed_table(tables[row], branch(stream, numbers[row]))


@kernel
def start_matches(tables: Array, rows: Array) -> None:
    for row in rows:
        start_match(tables[row])


@kernel
def fix_deals(tables: Array, dealers: Array, decks: Array) -> None:
    """Either array may be empty, to leave that part to chance."""
    for row in range(len(dealers)):
        fix_dealer(tables[row], dealers[row])
    for row in range(len(decks)):
        fix_deck(tables[row], decks[row])


@kernel
def observe(tables: Array, rows: Array, seats: Array, observations: Array, masks: Array, plan: Any) -> None:
    """A finished table has only the pass, so that no mask is empty."""
    for index, row in enumerate(rows):
        show(tables[row], seats[index], observations[index], masks[index], plan)
        masks[index, PASS] |= tables[row].over


@kernel
def widen(values: Array, floats: Array) -> None:
    """numpy's own cast is slower."""
    for index in range(len(values)):
        floats[index] = values[index]


@kernel
def pay_learners(
    tables: Array,
    rows: Array,
    seats: Array,
    owed: Array,
    rewards: Array,
    steps: Array,
    most_steps: int,
    ended: Array,
) -> None:
    """Close a step at the tables of a vector environment."""
    for row in rows:
        rewards[row] += owed[row, seats[row]]
        owed[row, seats[row]] = 0
        steps[row] += 1
        ended[row] = tables[row].over or steps[row] >= most_steps


@kernel
def list_endings(
    tables: Array, rows: Array, seats: Array, is_over: Array, scores: Array, places: Array
) -> None:
    for index, row in enumerate(rows):
        table = tables[row]
        is_over[index], scores[index] = table.over, table.totals[seats[row]]
        for seat in range(table.players):
            places[index, seen_from(seats[row], seat, table.players)] = standing(table, seat)[0]


@kernel
def observe_states(tables: Array, seats: Array, states: Array, house: int) -> None:
    for row in range(len(tables)):
        write_state(states[row], tables[row], seats[row], house)


@kernel
def derive_features(histories: Array, features: Array, house: int) -> None:
    for row in range(len(histories)):
        write_features(features[row], histories[row], house)


@kernel
def draw_chances(tables: Array, rows: Array, chances: Array) -> None:
    for index, row in enumerate(rows):
        for draw in range(chances.shape[1]):
            chances[index, draw] = draw_chance(tables[row])


@kernel
def list_legal(tables: Array, rows: Array, legal: Array) -> None:
    for index, row in enumerate(rows):
        legal[index] = legal_actions(tables[row])


@kernel
def list_observers_actions(observations: Array, house: int, legal: Array) -> None:
    for row in range(len(legal)):
        legal[row] = observers_actions(observations[row], house)


@kernel
def first_refused(legal: Array, actions: Array) -> int:
    for row in range(len(legal)):
        if not (0 <= actions[row] <= PASS and legal[row] >> actions[row] & 1):
            return row
    return -1


@kernel
def are_sound(observations: Array, masks: Array, lowest: Array, highest: Array, house: int) -> bool:
    """Whether every value is in bounds, and every mask is exactly its observation's."""
    for row in range(len(masks)):
        seen, mask = observations[row], masks[row]
        if _strays(seen, lowest, highest) | _strays(mask, _FLAGS[0], _FLAGS[1]):
            return False
        if read_mask(mask) != observers_actions(seen, house):
            return False
    return True


@inlined
def _strays(values: Any, lowest: Any, highest: Any) -> int:
    last = len(values) - intrinsics.SPAN
    found: int = intrinsics.bytes_outside(values, last, lowest, highest)
    for part in range(len(values) // intrinsics.SPAN):
        found |= intrinsics.bytes_outside(values, part * intrinsics.SPAN, lowest, highest)
    return found


@kernel
def take_turns(tables: Array, rows: Array, actions: Array, rewards: Array) -> None:
    for index, row in enumerate(rows):
        take_turn(tables[row], actions[index], rewards[row])


@kernel
def skip_openings(tables: Array, rewards: Array) -> None:
    for row in range(len(tables)):
        _play_forced_opening(tables[row], rewards[row])


@inlined
def _next_portion(counters: Any, count: int, from_the_front: bool) -> int:
    """Helpers work from the back, so that from step to step a table stays in one core's cache."""
    if intrinsics.add_atomically(counters, _TAKEN, PORTION) >= count:
        return count
    if from_the_front:
        return intrinsics.add_atomically(counters, _FRONT, PORTION)
    return (count - 1) // PORTION * PORTION - intrinsics.add_atomically(counters, _BACK, PORTION)


@kernel
def step_tables(
    actions: Array,
    rewards: Array,
    done: Array,
    tables: Array,
    legal: Array,
    final_scores: Array,
    final_places: Array,
    seats: Array,
    observations: Array,
    masks: Array,
    plan: Any,
    skip_forced: bool,
    counters: Array,
    waits: bool,
) -> None:
    """Step the tables that no call with these counters has taken; if it `waits`, until all are finished.

    So threads share a step without being waited for, and one that Ctrl-C cut short can be run again.
    """
    first = _next_portion(counters, len(tables), waits)
    while first < len(tables):
        for row in range(first, min(first + PORTION, len(tables))):
            table = tables[row]
            take_turn(table, actions[row], rewards[row])
            if skip_forced:
                play_forced(table, rewards[row])
            done[row] = table.over
            if table.over:
                for seat in range(table.players):
                    final_scores[row, seat] = table.totals[seat]
                    final_places[row, seat] = standing(table, seat)[0]
                start_match(table)
                if skip_forced:
                    _play_forced_opening(table, rewards[row])
            seats[row], legal[row] = table.seat, legal_actions(table)
            show(table, table.seat, observations[row], masks[row], plan)
        intrinsics.add_atomically(counters, _FINISHED, PORTION)
        first = _next_portion(counters, len(tables), waits)
    while waits and intrinsics.add_atomically(counters, _FINISHED, 0) < len(tables):
        pass


@kernel
def match_rewards(tables: Array, seats: Array, rewards: Array) -> None:
    """What a whole match that ends on each table's totals pays to one seat."""
    for row in range(len(tables)):
        table, all_totals = tables[row], 0
        for seat in range(table.players):
            all_totals += table.totals[seat]
        by_score = score_reward(table, table.totals[seats[row]], all_totals)
        rewards[row] = by_score if table.reward == SCORE else place_reward(table, seats[row])


@kernel
def standings(tables: Array, places: Array, sharing: Array) -> None:
    for row in range(len(tables)):
        for seat in range(tables[row].players):
            places[row, seat], sharing[row, seat] = standing(tables[row], seat)


@kernel
def read_tables(tables: Array, observations: Array, plan: Any) -> None:
    for row in range(len(tables)):
        read_observation(tables[row], observations[row], *plan)


@kernel
def redeal_tables(tables: Array, streams: Array, numbers: Array, observers: Array) -> bool:
    """Redeal as far as each observer knows; False if a table has no such deal."""
    for row in range(len(tables)):
        table = tables[row]
        seed_table(table, branch(streams[row], numbers[row]))
        if not redeal(table, observers[row]):
            return False
    return True

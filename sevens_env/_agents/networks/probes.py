"""The features of the `moves` network, as tables that numpy, numba and ONNX all evaluate alike.

A probe takes a weighted sum of an observation's values, clips it, and looks up a few rows of the embedding.
Some probes describe the position, and the others describe one card as a move. Suits share all rows.
Stored agents depend on every number here: new features need a new kind of network.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np

from sevens_env._game.arms import ROW_ENDS
from sevens_env._game.cards import ACE, DECK_SIZE, SEVEN
from sevens_env._game.legality import row_ranks
from sevens_env._game.observations import layout
from sevens_env._game.observations.layout import OBSERVATION_SIZE
from sevens_env._game.rules import MAX_PLAYERS, NARROW_MIN_PLAYERS, PIPS, SCORE
from sevens_env._util.arrays import Array

ROWS_PER_PROBE = 3  # padded with row 0, which is all zeros
PROBES_PER_MOVE = 3
OFF = -1

_SHAPES = [(ace, build) for build in range(2) for ace in range(2)]
_MODES = [
    (n, scoring, reward) for reward, scoring, n in product(range(3), range(3), range(NARROW_MIN_PLAYERS, 9))
]
# An observation's indices into those two lists, as weighted sums.
SHAPE_TERMS = {layout.ACE_RULE: 1, layout.BUILD: 2}
MODE_TERMS, MODE_BIAS = {layout.PLAYERS: 1, layout.SCORING: 6, layout.REWARD: 18}, -NARROW_MIN_PLAYERS


class Probes(NamedTuple):
    """The position's probes come first, then `PROBES_PER_MOVE` for each card."""

    weights: Array  # [shape, probe, observation value]
    biases: Array  # [shape, probe]
    highest: Array  # [shape, probe]: sums are clipped to 0..highest
    starts: Array  # [shape, mode, probe]: where the probe's entries begin in `rows`, or OFF
    rows: Array  # [entry, ROWS_PER_PROBE]
    position_probes: int
    embedding_rows: int


@dataclass
class _Probe:
    terms: dict[int, int] = field(default_factory=dict)
    bias: int = 0
    size: int = 1
    start: Callable[[int, int, int], int] = lambda players, scoring, reward: OFF


class _Entries:
    """Gives each distinct value of a named feature its own row of the embedding."""

    def __init__(self) -> None:
        self.rows = [np.zeros((1, ROWS_PER_PROBE), np.int32)]
        self.numbers: dict[tuple[str, int], int] = {}
        self._starts: dict[object, int] = {}

    def start(self, key: object, describe: Callable[[], dict[str, Array]]) -> int:
        """Where `key`'s entries begin. `describe` gives each feature's value for each sum, or OFF."""
        if key not in self._starts:
            self._starts[key] = sum(map(len, self.rows))
            columns = [self._numbered(name, values) for name, values in describe().items()]
            columns += [0 * columns[0]] * (ROWS_PER_PROBE - len(columns))
            self.rows.append(np.stack(columns, axis=1))
        return self._starts[key]

    def _numbered(self, name: str, values: Array) -> Array:
        distinct, places = np.unique(values, return_inverse=True)
        numbers = [
            0 if value == OFF else self.numbers.setdefault((name, value), len(self.numbers) + 1)
            for value in distinct.tolist()
        ]
        return np.array(numbers, np.int32)[places]


def _joined(*values: Array | int) -> Array:
    """Several numbers below 1,024 as one."""
    return np.asarray(sum(value << 10 * place for place, value in enumerate(values)))


@cache
def _arm_features(ranks: tuple[int, ...]) -> tuple[Array, Array, Array]:
    """Describe each state of an arm: one side of a row, from its seven outward.

    A state is a 1, then a bit for each unplayed card, nearest first, set where the card is ours.
    """
    states = np.arange(2 << len(ranks)).clip(1)
    left = np.log2(states).astype(np.int64)
    held = states - (1 << left)
    from_far_end = np.arange(len(ranks))
    ours = held[:, np.newaxis] >> from_far_end & 1
    behind_us = (ours.cumsum(axis=1) == 0) & (from_far_end < left[:, np.newaxis])
    count, released = ours.sum(axis=1), behind_us.sum(axis=1)
    unopened, next_is_ours = left == len(ranks), held >> (left - 1).clip(0)
    pips = np.array([0 if rank == ACE else min(rank + 2, 10) for rank in reversed(ranks)])
    has_ace = ours @ np.equal(ranks[::-1], ACE)

    pattern = np.where(left <= 8, states, 512 + (held >> (left - 5).clip(0)))
    needed = left - count - released
    return (
        _joined(unopened, pattern),
        _joined(unopened, next_is_ours, count.clip(0, 5), needed, released),
        _joined(next_is_ours, (ours @ pips + 3).clip(0, 40) // 4, (behind_us @ pips + 11) // 12, has_ace),
    )


def _arm(entries: _Entries, role: str, suit: int, ranks: tuple[int, ...]) -> _Probe:
    terms = {}
    for from_far_end, rank in enumerate(reversed(ranks)):
        # Subtracting the played cards moves the leading 1 down to the first unplayed one.
        terms[layout.HAND + 13 * suit + rank] = 1 << from_far_end
        terms[layout.LAYOUT + 13 * suit + rank] = -1 << from_far_end

    def start(players: int, scoring: int, reward: int) -> int:
        names = [f"{role} pattern", f"{role} counts", f"{role} pips"][: 3 if scoring == PIPS else 2]
        return entries.start((*names, ranks), lambda: dict(zip(names, _arm_features(ranks), strict=False)))

    return _Probe(terms, 1 << len(ranks), 2 << len(ranks), start)


def _opponent(entries: _Entries, seat: int) -> _Probe:
    """How many more cards a seat holds than we do, and how many row ends it is known to lack."""
    terms = {layout.HAND_SIZES + seat: 9, layout.HAND_SIZES: -9}
    terms |= {layout.LACKS + ROW_ENDS * seat + end: 1 for end in range(ROW_ENDS)}

    def start(players: int, scoring: int, reward: int) -> int:
        def describe() -> dict[str, Array]:
            lead, lacking = np.divmod(np.arange(37 * 9), 9)
            lead, lacking = (lead - 14).clip(0, 8), lacking.clip(0, 5)
            return {
                "lead": _joined(players, seat, lead),
                "lacking": np.where(lacking, _joined(players, seat, lacking), OFF),
                "lead and lacking": _joined(lead, lacking),
            }

        return entries.start(("opponent", players, seat), describe) if seat < players else OFF

    return _Probe(terms, 18 * 9, 37 * 9, start)


def _standing(entries: _Entries, seat: int) -> _Probe:
    """How a seat's match total compares with ours, where places are what is paid."""
    ours, theirs = layout.TOTALS, layout.TOTALS + 2 * seat

    def start(players: int, scoring: int, reward: int) -> int:
        def describe() -> dict[str, Array]:
            gap = np.arange(-64, 65)
            rough = np.sign(gap) * np.sqrt(2 * np.abs(gap)).round().astype(np.int64)
            return {"standing": np.where(gap, _joined(scoring, rough + 16), OFF)}

        return entries.start(("standing", scoring), describe) if seat < players and reward != SCORE else OFF

    return _Probe({theirs: 1, theirs + 1: 256, ours: -1, ours + 1: -256}, 64, 129, start)


def _simple(
    entries: _Entries,
    name: str,
    terms: dict[int, int],
    size: int,
    describe: Callable[[Array, int, int, int], dict[str, Array]],
) -> _Probe:
    def start(*mode: int) -> int:
        return entries.start((name, mode), lambda: describe(np.arange(size), *mode))

    return _Probe(terms, 0, size, start)


def _own_size(size: Array, players: int, scoring: int, reward: int) -> dict[str, Array]:
    return {"size": _joined(players, size), "mode": _joined(players, scoring, reward) + 0 * size}


def _house_rules(value: Array, players: int, scoring: int, reward: int) -> dict[str, Array]:
    sevens_first, build, ace_points = value & 1, value >> 1 & 1, value >> 2
    return {
        "house rules": _joined(sevens_first, build),
        "ace points": ace_points if scoring == PIPS else OFF + 0 * value,
    }


def _goal(rounds_left: Array, players: int, scoring: int, reward: int) -> dict[str, Array]:
    return {"goal": _joined(scoring, reward, rounds_left * (reward != SCORE))}


def _row_history(value: Array, players: int, scoring: int, reward: int) -> dict[str, Array]:
    """Who laid the card that ours goes beside, and who opened its row."""
    beside, opener = np.divmod(value, 9)
    return {"beside": _joined(players, beside), "opener": _joined(players, opener)}


def _probes_for(entries: _Entries, ace: int, build: int) -> list[_Probe]:
    row = row_ranks(ace, build)
    sides = (tuple(row[row.index(SEVEN) :]), tuple(row[row.index(SEVEN) :: -1]))
    arms = [ranks for ranks in sides if len(ranks) > 1]

    probes = [_arm(entries, "position", suit, ranks) for suit in range(4) for ranks in arms]
    probes += [_Probe()] * (ROW_ENDS - len(probes))
    probes += [
        describe(entries, seat) for seat in range(1, MAX_PLAYERS) for describe in (_opponent, _standing)
    ]
    house_terms = {layout.SEVENS_FIRST: 1, layout.BUILD: 2, layout.ACE_POINTS: 4}
    probes += [
        _simple(entries, "size", {layout.HAND_SIZES: 1}, 19, _own_size),
        _simple(entries, "house rules", house_terms, 64, _house_rules),
        _simple(entries, "goal", {layout.ROUNDS: 1, layout.ROUND: -1}, 4, _goal),
    ]
    for suit, rank in product(range(4), range(13)):
        move = [_arm(entries, "move", suit, ranks) for ranks in arms if rank in ranks]
        if rank != SEVEN:
            inner = next(ranks[ranks.index(rank) - 1] for ranks in arms if rank in ranks)
            terms = {layout.PLAYED_BY + 13 * suit + inner: 9}
            opener = layout.PLAYED_BY + 13 * suit + SEVEN
            move.append(_simple(entries, "row", terms | {opener: terms.get(opener, 0) + 1}, 81, _row_history))
            move += [_arm(entries, "other side", suit, ranks) for ranks in arms if rank not in ranks]
        probes += move + [_Probe()] * (PROBES_PER_MOVE - len(move))
    return probes


@cache
def probes() -> Probes:
    entries = _Entries()
    by_shape = [_probes_for(entries, ace, build) for ace, build in _SHAPES]
    weights = np.zeros((len(_SHAPES), len(by_shape[0]), OBSERVATION_SIZE), np.int32)
    for shape, listed in enumerate(by_shape):
        for index, probe in enumerate(listed):
            weights[shape, index, list(probe.terms)] = list(probe.terms.values())
    starts = [[[probe.start(*mode) for probe in listed] for mode in _MODES] for listed in by_shape]
    return Probes(
        weights=weights,
        biases=np.array([[probe.bias for probe in listed] for listed in by_shape], np.int32),
        highest=np.array([[probe.size - 1 for probe in listed] for listed in by_shape], np.int32),
        starts=np.array(starts, np.int32),
        rows=np.concatenate(entries.rows),
        position_probes=weights.shape[1] - PROBES_PER_MOVE * DECK_SIZE,
        embedding_rows=len(entries.numbers) + 1,
    )


def dense_terms(terms: dict[int, int]) -> Array:
    weights = np.zeros(OBSERVATION_SIZE, np.int64)
    weights[list(terms)] = list(terms.values())
    return weights


@lru_cache(16)
def _probes_in(shape: int, mode: int) -> tuple[Array, ...]:
    """Weights, and each probe's first and last entry with its bias, in floats. Sums stay exact."""
    table = probes()
    starts = table.starts[shape, mode]
    first, last = np.where(starts == OFF, 0, [starts, starts + table.highest[shape]])
    return tuple(
        part.astype(np.float32) for part in (table.weights[shape], first + table.biases[shape], first, last)
    )


@lru_cache(4096)
def _probes_of(cards: tuple[int, ...]) -> Array:
    first = probes().position_probes
    of_moves = [first + PROBES_PER_MOVE * card + each for card in cards for each in range(PROBES_PER_MOVE)]
    return np.array([*range(first), *of_moves])


def embedding_rows(observation: Array, cards: list[int]) -> Array:
    """The rows for one position, then those for each of `cards`, in numpy alone."""
    seen, shape, mode = observation.tobytes(), 0, MODE_BIAS
    for place, weight in SHAPE_TERMS.items():
        shape += weight * seen[place]
    for place, weight in MODE_TERMS.items():
        mode += weight * seen[place]
    weights, offsets, first, last = _probes_in(shape, mode)
    entries = np.minimum(np.maximum(weights.dot(observation.astype(np.float32)) + offsets, first), last)
    return probes().rows.take(entries.take(_probes_of(tuple(cards))).astype(np.intp), 0).ravel()


@cache
def row_sums(cards: int) -> Array:
    """[card, row]: which of `embedding_rows` add up to each card's first layer."""
    of_moves = np.eye(cards).repeat(PROBES_PER_MOVE * ROWS_PER_PROBE, axis=1)
    return np.hstack(
        [np.ones((cards, probes().position_probes * ROWS_PER_PROBE)), of_moves], dtype=np.float32
    )

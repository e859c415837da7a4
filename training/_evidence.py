"""What `BeliefNetwork` reads: wide `history`, rearranged by move, by arm and by rival, in torch operations.

Rivals are counted clockwise among the seats that still hold cards. So an ending with three seats left looks
the same at any table, whoever has gone out. A time is 8 * lap + the seat's place in the order of turns.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from sevens_env._game.arms import ARMS, BEYOND, INWARD, LINES, NO_CARD, ROW_ENDS
from sevens_env._game.cards import DECK_SIZE, SEVENS
from sevens_env._game.observations.encodings import WIDE_HISTORY
from sevens_env._game.observations.layout import MAX_LAPS
from sevens_env._game.rules import DECKS, MAX_PLAYERS, PIPS, SCORE
from sevens_env._game.scoring import card_pips
from sevens_env._util.arrays import Array
from sevens_env.training._tensors import first_movers_tensor

AHEAD, RIVALS, _OUTWARD = 7, MAX_PLAYERS - 1, 6
MOVE_SIZE, ARM_SIZE, TABLE_SIZE = 8 + 3 * _OUTWARD, 2 * AHEAD + 10 + 5 * RIVALS, 9 * MAX_PLAYERS + 18
_LAPS = MAX_LAPS + 1
_Seen = dict[str, Tensor]  # the observation's parts, and "deck" and "hidden" as cards


class Evidence(NamedTuple):
    moves: Tensor  # [row, card, MOVE_SIZE]: how each card came to be played
    movers: Tensor  # [row, card, rival]: who played it
    bears_on: Tensor  # [row, 2 * arm, card]: played since an arm's hidden next card has fitted; played to it
    arms: Tensor  # [row, arm, ARM_SIZE], which starts with whether we hold each card ahead, and then `hidden`
    table: Tensor  # [row, TABLE_SIZE]
    ahead: Tensor  # [row, arm, AHEAD]: the cards still to be laid, nearest first, then NO_CARD
    hidden: Tensor  # [row, arm, AHEAD]: whether a rival holds each of those
    seats: Tensor  # [row, seat, rival]: which rival each seat is


class _Timeline(NamedTuple):
    offsets: Tensor  # [row, seat]: its place in the order of turns
    turns: Tensor  # [row, seat]: so far
    passes_in: Tensor  # [row, seat, count]: how many of its first so many turns were passes
    owners: Tensor  # [row, card]: the seat that a face-up card came from
    down_at: Tensor  # [row, card]: a time; later than any while the card is held
    fits_at: Tensor  # [row, card]: when the last card between it and its seven went down


class EvidenceReader(nn.Module):
    """It has no weights, only tables. Most of them start with the layout's shape."""

    def __init__(self) -> None:
        super().__init__()
        is_beyond = _flags(BEYOND).bool()
        depths = _flags(INWARD).sum(2)[:, None].masked_fill(~is_beyond, DECK_SIZE)
        nearest = depths.argsort(dim=2, stable=True)[..., :_OUTWARD]
        self.outward = nn.Buffer(nearest.masked_fill(~is_beyond.gather(2, nearest), NO_CARD))
        self.inward = nn.Buffer((_flags(INWARD) - torch.eye(DECK_SIZE))[:, :13, :13].clone())
        self.lines, self.on_arm = nn.Buffer(torch.tensor(LINES[..., :13])), nn.Buffer(_flags(ARMS))
        self.suits, self.ranks = nn.Buffer(_flags(DECKS[:, 0])), nn.Buffer(_flags(DECKS[0]))
        self.sevens = nn.Buffer(_flags(np.array(SEVENS)))
        pips = [[card_pips(card, 0, courts) for card in range(DECK_SIZE)] for courts in (0, 1)]
        self.pips = nn.Buffer(torch.tensor(pips, dtype=torch.float32))

    def forward(self, observations: Tensor) -> Evidence:
        seen = {name: observations[:, part] for name, part in WIDE_HISTORY.parts.items()}
        seen["deck"] = self.suits[seen["suits"][:, 0].long()] * self.ranks[seen["ranks"][:, 0].long()]
        seen["hidden"] = seen["deck"] - seen["layout"] - seen["hand"]
        shape = (seen["ace"] + 2 * seen["build"])[:, 0].long()
        times = self._timeline(seen, shape, first_movers_tensor(observations))

        in_play = seen["hand_sizes"].clamp(max=1)
        places = _one_hot(in_play.cumsum(1) - 1, MAX_PLAYERS) * in_play[:, :, None]  # ours is the first
        seats = places[:, :, 1:]
        movers = _one_hot(seen["played_by"] * seen["order"].clamp(max=1) - 1, MAX_PLAYERS) @ seats

        ahead, sums = self._outlook(seen, shape)
        hidden, since = _at(seen["hidden"], ahead), _at(times.fits_at, ahead[:, :, :1])
        waiting = (seats.transpose(1, 2) @ _waiting(seen, times, since)).reshape(-1, 5 * RIVALS, ROW_ENDS)
        arms = [_at(seen["hand"], ahead), hidden, sums, waiting.transpose(1, 2) * hidden[:, :, :1]]
        bears_on = torch.cat([(times.down_at[:, None] > since) * hidden[:, :, :1], self.on_arm[shape]], 1)
        moves, table = self._moves(seen, shape, times), _table(seen, places)
        return Evidence(moves, movers, bears_on, torch.cat(arms, 2), table, ahead, hidden, seats)

    def _timeline(self, seen: _Seen, shape: Tensor, first_movers: Tensor) -> _Timeline:
        played, laps, players = seen["order"].clamp(max=1), seen["laps"], seen["players"]
        owners = (seen["played_by"] - 1).clamp(min=0).long()
        offsets = _counting(MAX_PLAYERS, laps) - first_movers
        offsets = offsets + players * (offsets < 0)
        cards_in = torch.zeros_like(players).repeat(1, MAX_PLAYERS * _LAPS)
        cards_in = cards_in.scatter_add(1, owners * _LAPS + laps.long(), played)
        cards_in = cards_in.reshape(-1, MAX_PLAYERS, _LAPS).cumsum(2)
        turns = seen["passes"] + cards_in[:, :, -1]
        # A knocked-out seat's cards went down at its last turn, and laid sevens before any.
        laps = laps + (1 - played) * (1 - self.sevens) * turns.gather(1, owners)
        down_at = (MAX_PLAYERS * laps + offsets.gather(1, owners)) * seen["layout"]
        down_at = down_at + MAX_PLAYERS * _LAPS * (seen["deck"] - seen["layout"])
        fits_at = (self.inward[shape][:, None] * down_at.reshape(-1, 4, 1, 13)).amax(3).flatten(1)
        return _Timeline(offsets, turns, _counting(_LAPS, laps) - cards_in, owners, down_at, fits_at)

    def _moves(self, seen: _Seen, shape: Tensor, times: _Timeline) -> Tensor:
        """Its player's state then and since the card began to fit, and who held the cards beyond it."""
        turns = (seen["laps"] - 1).clamp(min=0)
        turns_then = _turns_by(times.fits_at, times.offsets.gather(1, times.owners))
        passes, passes_then = (
            times.passes_in.flatten(1).gather(1, times.owners * _LAPS + each.long())
            for each in (turns, turns_then)
        )
        facts = [
            (passes < seen["passes_allowed"]).float(),
            (turns - turns_then).clamp(0, 6) / 2,
            (turns > turns_then).float(),
            (passes - passes_then).clamp(0, 2),
            (seen["passes_allowed"] - passes).clamp(0, 4) / 2,
            seen["laps"] / 8,
            (seen["order"].amax(1, keepdim=True) - seen["order"]) / 16,
            self.sevens * seen["layout"],
        ]
        outward = self.outward[shape]
        was_held = (_at(times.down_at, outward) > times.down_at[:, :, None]).float()
        was_own = was_held * (_at(seen["played_by"], outward) == seen["played_by"][:, :, None])
        is_hidden = _at(seen["hidden"], outward)
        return torch.cat([torch.stack(facts, 2), was_own, is_hidden, was_held - is_hidden], 2)

    def _outlook(self, seen: _Seen, shape: Tensor) -> tuple[Tensor, Tensor]:
        """Each arm's cards ahead, and counts and pips along its whole length."""
        lines = self.lines[shape]
        ours, theirs = _at(seen["hand"], lines), _at(seen["hidden"], lines)
        held = ours + theirs
        steps = held.cumsum(2)
        ahead = torch.zeros_like(held).scatter_add(
            2, (steps - 1).clamp(min=0).long(), (lines - NO_CARD) * held
        )
        pips = self.pips[seen["courts"][:, 0].long()]
        pips = _at((pips + (pips == 0) * seen["ace_points"]) * (seen["scoring"] == PIPS) / 16, lines)
        released, is_next = theirs * (ours.cumsum(2) == ours.sum(2, keepdim=True)), held * (steps == 1)
        counted = [
            *(each / 2 for each in (ours, theirs - released, released)),
            ours * (theirs.cumsum(2) == 0) / 2,  # ours to play, whatever the others do
            _at(seen["layout"], lines) * (steps > 0) / 2,  # face up, and not yet reached
            *(each * pips for each in (ours, released, theirs, is_next)),
            is_next * (_counting(13, held) == 0),  # the row is not open
        ]
        return ahead[:, :, :AHEAD].long() + NO_CARD, torch.stack(counted, 2).sum(3)


def _waiting(seen: _Seen, times: _Timeline, since: Tensor) -> Tensor:
    """[row, seat, 5 * arm]: what a seat has done since each arm's next card began to fit."""
    turns = times.turns[:, :, None]
    turns_then = torch.minimum(_turns_by(since.transpose(1, 2), times.offsets[:, :, None]), turns)
    chosen = torch.minimum(seen["passes"], seen["passes_allowed"])[:, :, None]
    declined = (chosen - times.passes_in.gather(2, turns_then.long())).clamp(0, 3)
    lacks, waits = seen["lacks"].reshape(-1, MAX_PLAYERS, ROW_ENDS), (turns - turns_then).clamp(max=8)
    return torch.cat([lacks, declined.clamp(max=1), declined / 2, waits.clamp(max=1), waits / 4], 2)


def _table(seen: _Seen, places: Tensor) -> Tensor:
    sizes, left = seen["hand_sizes"], (seen["passes_allowed"] - seen["passes"]).clamp(min=0)
    by_seat = [
        *((sizes > count).float() for count in range(4)),
        *((left > count).float() for count in range(3)),
        sizes / 4,
        left / 4,
    ]
    is_out = seen["finish"].clamp(max=1)
    knocked_out = is_out * seen["knockout"] * (seen["passes"] > seen["passes_allowed"])
    whole = [
        _one_hot(seen["scoring"][:, 0], 4),
        # The totals are not read, so each round of a longer match is played for its score.
        _one_hot(seen["reward"].masked_fill(seen["rounds"] > 1, SCORE)[:, 0], 3),
        *(seen[name] for name in ("sevens_first", "ace", "build", "knockout")),
        *(seen[name] / 4 for name in ("players", "passes_allowed")),
        (seen["pot"][:, :1] + 256 * seen["pot"][:, 1:]) / 16,
        *(each.sum(1, keepdim=True) / 2 for each in (knocked_out, is_out - knocked_out)),
        *(seen[name].mean(1, keepdim=True) for name in ("deck", "layout")),
    ]
    return torch.cat([(torch.stack(by_seat, 1) @ places).flatten(1), *whole], 1)


def _turns_by(time: Tensor, offset: Tensor) -> Tensor:
    return ((time - offset) / MAX_PLAYERS).floor().clamp(0, MAX_LAPS)


def _flags(sets: Array) -> Tensor:
    return torch.tensor(sets[..., None] >> np.arange(DECK_SIZE) & 1, dtype=torch.float32)


def _at(values: Tensor, cards: Tensor) -> Tensor:
    """`values` [row, card] at `cards` [row, any, any]; zero at NO_CARD."""
    return functional.pad(values, (0, 1)).gather(1, cards.flatten(1)).reshape(-1, *cards.shape[1:])


def _counting(count: int, like: Tensor) -> Tensor:
    return torch.arange(count, device=like.device, dtype=torch.float32)


def _one_hot(values: Tensor, count: int) -> Tensor:
    return (values[..., None] == _counting(count, values)).float()

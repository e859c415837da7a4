"""`reduce_luck`: an agent's result as a quick reference player's, plus what each of its own choices gains.

A choice's gain is its value less that of the reference's move, with the reference playing on. Both are
played out on many deals that the mover cannot tell from the true one. Those come from a chain that starts at
the true deal, under the opponents' exact probabilities. The true deal is itself a draw from the posterior, so
every later state is one too: slow mixing costs variance, and never adds bias.
"""

from collections.abc import Sequence

import numpy as np

from sevens_env._agents.agent import SubclassPlayer
from sevens_env._agents.player import Player, encoded
from sevens_env._agents.rollout import Choices
from sevens_env._base.arrays import Array, Bytes
from sevens_env._base.errors import SevensError, rows_of
from sevens_env._core.chance import Purpose, branch, stream
from sevens_env._core.rules import Rules
from sevens_env._engine import batch
from sevens_env._engine.records import join, put, take
from sevens_env._evaluation.matches import Deals
from sevens_env._evaluation.results import METRICS
from sevens_env._evaluation.sheets import in_units
from sevens_env._formats.loading import load_player
from sevens_env._formats.specs import BuiltIn
from sevens_env._observations.encodings import Encoding, encoding_named
from sevens_env._search.playouts import play_out
from sevens_env._search.posterior import Posterior

DRAWS = 128  # deals for each choice, and reference games for each game; more gain little
_THINNING, _POSITIONS_AT_ONCE = 32, 512
_NO_NOISE = 1e-300  # zero, but with a logarithm


def check_is_exact(opponents: Sequence[Player]) -> None:
    for opponent in opponents:
        if not opponent.states_its_policy:
            raise SevensError(
                f"reduce_luck needs each opponent's exact probabilities, which {opponent.name} does not "
                "give. Rule players and networks do, as does an Agent that defines probabilities()"
            )


class Estimate:
    """For one block of games, in which the agent has seat r in rotation r."""

    def __init__(self, deals: Deals, numbers: range, seated: list[Player], lineups: Array) -> None:
        self._rules, self._reference = deals.rules, load_player(BuiltIn("heuristic"), rules=deals.rules)
        games = np.arange(numbers.start * deals.rules.players, numbers.stop * deals.rules.players)
        self._seats, self._players, self._lineups = (
            games % deals.rules.players,
            [*seated, self._reference],
            lineups.copy(),
        )
        self._lineups[np.arange(len(games)), self._seats] = len(seated)
        self._games, self._stream = games, stream(deals.seed, Purpose.REFERENCE)
        self._departures: list[tuple[Array, Array, Array]] = []  # rows, tables, and both moves

    def watch(self, choices: Choices) -> None:
        """Keeps the agent's choices that differ from the reference's."""
        is_own, mover = (
            choices.tables["seat"][choices.rows] == self._seats[choices.rows],
            self._players[choices.agent],
        )
        if isinstance(mover, SubclassPlayer) and not is_own.all():
            _check_plays_as_stated(mover, choices.observations, choices.masks, choices.actions)
        rows, actions = choices.rows[is_own], choices.actions[is_own]
        usual = self._reference.choose(*batch.observe(choices.tables, rows, self._reference.encoding), rows)
        differs = actions != usual
        moves = np.stack([actions, usual], axis=1)[differs]
        self._departures.append((rows[differs], take(choices.tables, rows[differs]), moves))

    def by_deal(self) -> dict[str, Array]:
        """Each metric, in its units, summed over the rotations and the `DRAWS`."""
        totals = self._reference_results()
        if self._departures:
            rows, tables, moves = zip(*self._departures, strict=True)
            departures = np.concatenate(rows), join(list(tables)), np.concatenate(moves)
            for start in range(0, len(departures[0]), _POSITIONS_AT_ONCE):
                part = np.arange(start, min(start + _POSITIONS_AT_ONCE, len(departures[0])))
                gains = self._gains(departures[0][part], take(departures[1], part), departures[2][part])
                np.add.at(totals, departures[0][part], gains)
        return dict(
            zip(METRICS, totals.reshape(-1, self._rules.players, len(METRICS)).sum(axis=1).T, strict=True)
        )

    def _reference_results(self) -> Array:
        """[game, metric], on fresh deals. Each is played from every seat, as the counted ones are."""
        rows = np.arange(len(self._games)).repeat(DRAWS)
        numbers = self._games[rows] // self._rules.players * DRAWS + np.arange(len(rows)) % DRAWS
        tables = batch.deal_tables(self._rules, self._stream, numbers)
        return self._played_out(tables, None, rows).reshape(-1, DRAWS, len(METRICS)).sum(axis=1)

    def _gains(self, rows: Array, tables: Array, moves: Array) -> Array:
        """[position, metric]."""
        streams = branch(tables["move_chance"].astype(np.int64), self._games[rows])  # type: ignore[arg-type]
        with rows_of(rows):
            posterior = _TruePosterior(self._rules, tables, streams, self._players, self._lineups[rows])
            dealt = posterior.tables(np.arange(len(rows)), DRAWS)
        # Before the first card, chains stand still. No seat has had a choice yet, so uniform deals are exact.
        early = np.flatnonzero(dealt["layout"] == 0)
        batch.redeal(redealt := take(dealt, early), np.repeat(streams, DRAWS)[early], early % DRAWS)
        put(dealt, early, redealt)
        own, usual = (self._played_out(dealt, each.repeat(DRAWS), rows.repeat(DRAWS)) for each in moves.T)
        return (own - usual).reshape(-1, DRAWS, len(METRICS)).sum(axis=1)

    def _played_out(self, tables: Array, actions: Array | None, rows: Array) -> Array:
        """[table, metric] for the agent's seat, at the end of each match. `rows` are the tables' games."""
        every = np.arange(len(tables))
        with rows_of(rows):
            rewards, totals = play_out(
                tables,
                every,
                actions,
                self._players,
                self._lineups[rows],
                one_round=np.zeros(len(rows), bool),
            )
        ended = take(tables, every)
        ended["totals"] = totals
        by_seat = (totals, *batch.standings(ended, self._rules.players), rewards)
        found = in_units(self._rules, *(each[every, self._seats[rows]] for each in by_seat))
        return np.stack(list(found.values()), axis=1)


class _TruePosterior(Posterior):
    """One chain from each true deal, in which every seat's moves are weighed by the player who sat there."""

    thinning = _THINNING

    def __init__(
        self, rules: Rules, tables: Array, streams: Array, players: list[Player], lineups: Array
    ) -> None:
        self._players, self._lineups, self._seen_as = players, lineups, encoding_named("history", rules)
        movers = tables["seat"].astype(np.int64)
        super().__init__(tables, movers, streams, players[-1], each=1, burn_in=1, noise=_NO_NOISE)

    @property
    def encoding(self) -> Encoding:
        return self._seen_as

    def _hide(self, starts: Array, streams: Array, observers: Array) -> None:
        starts["move_chance"] = streams

    def _chances(self, waiting: Array, written: Bytes, masks: Bytes, actions: Array) -> Array:
        seats = self._past[1]["seat"][waiting, self._chains["cursor"][waiting]]
        movers, chances = self._lineups[waiting, seats], np.empty(len(waiting))
        for index, player in enumerate(self._players):
            if len(rows := np.flatnonzero(movers == index)):
                with rows_of(rows):
                    seen = encoded(written[rows], self.encoding, player.encoding)
                    chances[rows] = _exact_chances(player, seen, masks[rows], actions[rows])
        return chances


def _exact_chances(player: Player, observations: Array, masks: Bytes, actions: Array) -> Array:
    """A network that takes its likeliest move still states the probabilities that it would sample from."""
    if player.deterministic:
        return player.choose(observations, masks, np.zeros(len(masks))) == actions
    return player.chances_of(observations, masks, actions)


def _check_plays_as_stated(player: Player, observations: Array, masks: Bytes, actions: Array) -> None:
    if not (chances := _exact_chances(player, observations, masks, actions)).all():
        what = "made a move that it gives no probability, so reduce_luck would be biased"
        raise player.fault(what, observations, masks, int(chances.argmin()))

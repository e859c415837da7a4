"""`reduce_luck`: an agent's result as a quick reference player's, plus what each of its own choices gains.

A choice's gain is its value less that of the reference's move, with the reference playing on. Both are
played out on many deals that the mover cannot tell from the true one. Those come from a chain that starts at
the true deal, under the opponents' exact probabilities. The true deal is itself a draw from the posterior, so
every later state is one too: slow mixing costs variance, and never adds bias.

The nearer a reference is to the agent, the less luck is left. So there are several, and their estimates are
blended.
"""

from collections.abc import Sequence
from itertools import product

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
from sevens_env._evaluation.units import in_units
from sevens_env._evaluation.verdicts import deciding_metric
from sevens_env._formats.loading import load_player
from sevens_env._formats.specs import BuiltIn
from sevens_env._observations.encodings import Encoding, encoding_named
from sevens_env._search.playouts import play_out
from sevens_env._search.posterior import Posterior

_REFERENCES = ("heuristic", "medium", "easy", "greedy")  # rule players, which leave nothing to chance
_DRAWS = 192  # deals for each choice, and reference games for each game; more gain little
_PARTS = 8  # that the references' weights add up to
SCALE = _DRAWS * _PARTS
_THINNING, _POSITIONS_AT_ONCE = 8, 256
_NO_NOISE = 1e-300  # zero, but with a logarithm


def check_is_exact(opponents: Sequence[Player]) -> None:
    for opponent in opponents:
        if not opponent.states_its_policy:
            raise SevensError(
                f"reduce_luck needs each opponent's exact probabilities, which {opponent.name} does not "
                "give. Rule players and networks do, as does an Agent that defines probabilities()"
            )


class Blend:
    """Weighs the references' estimates for one agent.

    A deal's weights are those that would have varied least on the earlier deals, so they add no bias.
    """

    def __init__(self, rules: Rules) -> None:
        every = np.array(list(product(range(_PARTS, -1, -1), repeat=len(_REFERENCES))))
        self._weights = every[every.sum(axis=1) == _PARTS]
        self._metric = METRICS.index(deciding_metric(rules))
        self._games, (self._sums, self._squares) = 0, np.zeros((2, len(self._weights)))

    def by_deal(self, estimates: Array) -> dict[str, Array]:
        """From `Estimate.by_game`: each metric in its units, times `SCALE`, summed over the rotations."""
        blended = []
        for games in estimates:
            best = (self._squares * self._games - self._sums**2).argmin()
            blended.append(self._weights[best] @ games.sum(axis=0))
            tried = (games[..., self._metric] @ self._weights.T).astype(np.float64)
            self._games += len(games)
            self._sums += tried.sum(axis=0)
            self._squares += (tried**2).sum(axis=0)
        return dict(zip(METRICS, np.transpose(blended), strict=True))


class Estimate:
    """For one block of games, in which the agent has seat r in rotation r."""

    def __init__(self, deals: Deals, numbers: range, seated: list[Player], lineups: Array) -> None:
        self._rules, self._stream = deals.rules, stream(deals.seed, Purpose.REFERENCE)
        self._references = [load_player(BuiltIn(name), rules=deals.rules) for name in _REFERENCES]
        self._players, self._lineups = [*seated, *self._references], lineups
        self._games = np.arange(numbers.start * deals.rules.players, numbers.stop * deals.rules.players)
        self._seats = self._games % deals.rules.players
        self._choices = list[tuple[Array, Array, Array]]()  # rows, tables, and its move and each reference's

    def watch(self, choices: Choices) -> None:
        """Keeps the agent's choices that differ from some reference's."""
        is_own = choices.tables["seat"][choices.rows] == self._seats[choices.rows]
        if isinstance(mover := self._players[choices.agent], SubclassPlayer) and not is_own.all():
            _check_plays_as_stated(mover, choices.observations, choices.masks, choices.actions)
        rows = choices.rows[is_own]
        seen = batch.observe(choices.tables, rows, self._references[0].encoding)
        moves = np.stack(
            [choices.actions[is_own], *(each.choose(*seen, rows) for each in self._references)], 1
        )
        differs = (moves != moves[:, :1]).any(axis=1)
        self._choices.append((rows[differs], take(choices.tables, rows[differs]), moves[differs]))

    def by_game(self) -> Array:
        """[deal, rotation, reference, metric], in units, summed over the draws."""
        rows = np.arange(len(self._games)).repeat(_DRAWS)
        # The references play fresh deals, each from every seat, as the agent's are played.
        numbers = self._games[rows] // self._rules.players * _DRAWS + np.arange(len(rows)) % _DRAWS
        fresh = batch.deal_tables(self._rules, self._stream, numbers)
        totals = np.stack([self._results(fresh, None, rows, each) for each in self._references], axis=1)
        if self._choices:
            games, tables, moves = zip(*self._choices, strict=True)
            kept = np.concatenate(games), join(list(tables)), np.concatenate(moves)
            for start in range(0, len(kept[0]), _POSITIONS_AT_ONCE):
                part = np.arange(start, min(start + _POSITIONS_AT_ONCE, len(kept[0])))
                np.add.at(
                    totals, kept[0][part], self._gains(kept[0][part], take(kept[1], part), kept[2][part])
                )
        return totals.reshape(-1, self._rules.players, *totals.shape[1:])

    def _gains(self, rows: Array, tables: Array, moves: Array) -> Array:
        """[position, reference, metric]."""
        streams = np.asarray(branch(tables["move_chance"], self._games[rows]))  # type: ignore[arg-type]
        with rows_of(rows):
            posterior = _TruePosterior(self._rules, tables, streams, self._players, self._lineups[rows])
            dealt = posterior.tables(np.arange(len(rows)), _DRAWS)
        # Before the first card, chains stand still. No seat has had a choice yet, so uniform deals are exact.
        early = np.flatnonzero(dealt["layout"] == 0)
        batch.redeal(redealt := take(dealt, early), np.repeat(streams, _DRAWS)[early], early % _DRAWS)
        put(dealt, early, redealt)
        gains = np.zeros((len(rows), len(self._references), len(METRICS)), np.int64)
        for index, reference in enumerate(self._references):
            differs = moves[:, 0] != moves[:, index + 1]
            draws = np.flatnonzero(differs.repeat(_DRAWS))
            own, usual = (
                self._results(take(dealt, draws), each[draws // _DRAWS], rows[draws // _DRAWS], reference)
                for each in (moves[:, 0], moves[:, index + 1])
            )
            gains[differs, index] = own - usual
        return gains

    def _results(self, tables: Array, actions: Array | None, rows: Array, reference: Player) -> Array:
        """The agent's seat's metrics, summed over each run of draws. `rows` are the tables' games."""
        every, seats, lineups = np.arange(len(tables)), self._seats[rows], self._lineups[rows]
        lineups[every, seats] = self._players.index(reference)
        with rows_of(rows):
            rewards, totals = play_out(
                tables, every, actions, self._players, lineups, one_round=np.zeros(len(rows), bool)
            )
        ended = take(tables, every)
        ended["totals"] = totals
        by_seat = (totals, *batch.standings(ended, self._rules.players), rewards)
        found = in_units(self._rules, *(each[every, seats] for each in by_seat))
        return np.stack(list(found.values()), axis=1).reshape(-1, _DRAWS, len(METRICS)).sum(axis=1)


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

"""`reduce_luck`: an agent's result as a quick reference player's, plus what each of its own choices gains.

A choice's gain is its value less that of the reference's move, with the reference playing on. Both are
played out on many deals that the mover cannot tell from the true one. Those come from a chain that starts at
the true deal, under the opponents' exact probabilities. The true deal is itself a draw from the posterior, so
every later state is one too: slow mixing costs variance, and never adds bias.

A playout stops with its round, and takes the later rounds' scores from rounds that the reference has played
from level totals. Opponents who read the totals would have played those otherwise. So each is also played
from the true totals, and the difference is added: the sum is then exact.

The nearer a reference is to the agent, the less luck is left. So there are several, and their estimates are
blended.
"""

from collections.abc import Sequence
from itertools import product

import numpy as np

from sevens_env._agents import stated
from sevens_env._agents.formats.loading import load_player
from sevens_env._agents.formats.specs import BuiltIn
from sevens_env._agents.player import NO_RULE, Player, encoded
from sevens_env._agents.rollout import Choices, play_on
from sevens_env._agents.search.playouts import play_out
from sevens_env._agents.search.posterior import Posterior
from sevens_env._engine import batch, kernels
from sevens_env._engine.records import copied, join, put, take
from sevens_env._evaluation.matches import Deals
from sevens_env._evaluation.measures import chosen_measure
from sevens_env._evaluation.results import METRICS
from sevens_env._evaluation.units import in_units
from sevens_env._game.chance import Purpose, branch, stream
from sevens_env._game.observations.encodings import Encoding, encoding_named
from sevens_env._game.rules import MAX_PLAYERS, Rules
from sevens_env._util.arrays import Array, Bytes
from sevens_env._util.errors import SevensError, rows_of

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
        self._metric = METRICS.index(chosen_measure(None, rules))
        self._games, (self._sums, self._squares) = 0, np.zeros((2, len(self._weights)))

    def by_deal(self, estimates: Array) -> dict[str, Array]:
        """From `LuckEstimator.by_game`: each metric in its units, times `SCALE`, summed by deal."""
        blended = []
        for games in estimates:
            best = (self._squares * self._games - self._sums**2).argmin()
            blended.append(self._weights[best] @ games.sum(axis=0))
            tried = (games[..., self._metric] @ self._weights.T).astype(np.float64)
            self._games += len(games)
            self._sums += tried.sum(axis=0)
            self._squares += (tried**2).sum(axis=0)
        return dict(zip(METRICS, np.transpose(blended), strict=True))


class LuckEstimator:
    """For one block of games, in which the agent has seat r in rotation r."""

    def __init__(self, deals: Deals, numbers: range, seated: list[Player], lineups: Array) -> None:
        self._rules, self._stream = deals.rules, stream(deals.seed, Purpose.REFERENCE)
        self._references = [load_player(BuiltIn(name), rules=deals.rules) for name in _REFERENCES]
        self._players, self._lineups = [*seated, *self._references], lineups
        self._games = np.arange(numbers.start * deals.rules.players, numbers.stop * deals.rules.players)
        self._seats = self._games % deals.rules.players
        self._choices = list[tuple[Array, Array, Array]]()  # rows, tables, and its move and each reference's
        self._starts = list[tuple[Array, Array]]()  # each round's dealers and totals
        self._unchecked = set(filter(stated.may_misstate, seated))

    def note_round(self, tables: Array) -> None:
        self._starts.append((tables["dealer"].astype(np.int64), tables["totals"].copy()))

    def watch(self, choices: Choices) -> None:
        """Keeps the agent's choices that differ from some reference's."""
        is_own = choices.tables["seat"][choices.rows] == self._seats[choices.rows]
        if stated.may_misstate(mover := self._players[choices.agent]) and not is_own.all():
            stated.check_moves(mover, choices.observations, choices.masks, choices.actions)
            if mover in self._unchecked:
                stated.check_frequencies(mover, choices.observations, choices.masks)
                self._unchecked.remove(mover)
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
        if self._rules.rounds > 1:
            kernels.fix_deals(fresh, self._starts[0][0][rows], np.empty((0, 0), np.int64))
        played, later = zip(
            *(self._own_matches(copied(fresh), rows, each) for each in self._references), strict=True
        )
        totals = np.stack(played, axis=1)
        if self._choices:
            games, tables, moves = zip(*self._choices, strict=True)
            kept = np.concatenate(games), join(list(tables)), np.concatenate(moves)
            for start in range(0, len(kept[0]), _POSITIONS_AT_ONCE):
                part = np.arange(start, min(start + _POSITIONS_AT_ONCE, len(kept[0])))
                owners = kept[0][part]
                np.add.at(totals, owners, self._gains(owners, take(kept[1], part), kept[2][part], later))
        return totals.reshape(-1, self._rules.players, *totals.shape[1:])

    def _own_matches(self, tables: Array, rows: Array, reference: Player) -> tuple[Array, Array]:
        """A reference's metrics by game, and [round, table, seat]: what it scored after each round."""
        every, lineups, rounds = np.arange(len(tables)), self._seated(rows, reference), self._rules.rounds
        seated = np.unique(lineups[:, : self._rules.players])
        reads_totals = any(self._players[index].rule == NO_RULE for index in seated)
        scores = np.zeros((rounds, len(tables), self._rules.players), np.int16)
        retold = {}  # by round: the totals after it, had it started from the true ones
        for number in range(rounds):
            if number and reads_totals:
                (twins := copied(tables))["totals"] = self._starts[number][1][rows]
                retold[number] = self._totals_after(twins, None, rows, reference).astype(np.int16)
            with rows_of(rows):
                paid, last = np.zeros((len(tables), MAX_PLAYERS)), np.full(len(tables), number)
                play_on(tables, every, paid, self._players, lineups, last_rounds=last)
            scores[number], tables["totals"] = tables["totals"][:, : self._rules.players], 0
        after = scores.cumsum(axis=0, dtype=np.int16)
        found, later = self._metrics(tables, after[-1], rows), after[-1] - after
        for number, totals in retold.items():
            true = self._starts[number][1][rows, : self._rules.players]
            found += self._metrics(tables, totals + later[number], rows)
            found -= self._metrics(tables, true + later[number - 1], rows)
        return found, later

    def _gains(self, rows: Array, tables: Array, moves: Array, later: Sequence[Array]) -> Array:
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
            games, some = rows[draws // _DRAWS], take(dealt, draws)
            to_come = later[index][some["round"], games * _DRAWS + draws % _DRAWS]
            tried = (moves[draws // _DRAWS, column] for column in (0, index + 1))
            totals = (self._totals_after(some, actions, games, reference) + to_come for actions in tried)
            own, usual = (self._metrics(some, each, games) for each in totals)
            gains[differs, index] = own - usual
        return gains

    def _seated(self, rows: Array, reference: Player) -> Array:
        """Those games' lineups, with a reference in the agent's seat."""
        lineups = self._lineups[rows]
        lineups[np.arange(len(rows)), self._seats[rows]] = self._players.index(reference)
        return lineups

    def _totals_after(self, tables: Array, actions: Array | None, rows: Array, reference: Player) -> Array:
        """[table, seat], at the end of the round. `rows` are the tables' games."""
        every, lineups = np.arange(len(tables)), self._seated(rows, reference)
        with rows_of(rows):
            played = play_out(
                tables, every, actions, self._players, lineups, one_round=np.ones(len(rows), bool)
            )
        return played.totals[:, : self._rules.players]

    def _metrics(self, tables: Array, totals: Array, rows: Array) -> Array:
        """The agent's seat's, had the matches ended on these totals; summed over each run of draws."""
        ended, rewards, at = copied(tables), np.empty(len(rows)), (np.arange(len(rows)), self._seats[rows])
        ended["totals"][:, : self._rules.players] = totals
        kernels.match_rewards(ended, at[1], rewards)
        places, sharing = (each[at] for each in batch.standings(ended, self._rules.players))
        scores = totals[at].astype(np.int64)
        found = in_units(self._rules, scores, places, sharing, rewards)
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

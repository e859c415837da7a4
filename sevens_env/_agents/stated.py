"""Whether a user's agent acts as its own `probabilities` say, for figures that rest on those alone."""

import numpy as np

from sevens_env._agents.agent import SubclassPlayer
from sevens_env._agents.player import Player
from sevens_env._game.cards import ACTIONS
from sevens_env._util.arrays import Array, Bytes
from sevens_env._util.errors import SevensError

_POSITIONS, _DRAWS = 128, 128
_FALSE_ALARM = 1e-9
_STANDARD_ERRORS = 7


def exact_probabilities(player: Player, observations: Array, masks: Bytes, chances: Array) -> Array:
    """A network that takes its likeliest move still states the probabilities that it would sample from."""
    ask = Player.probabilities if player.deterministic else type(player).probabilities
    found = ask(player, observations, masks, chances)
    return found / found.sum(axis=1, keepdims=True)


def may_misstate(player: Player) -> bool:
    return isinstance(player, SubclassPlayer) and player.states_its_policy


def check_moves(player: Player, observations: Array, masks: Bytes, actions: Array) -> None:
    """One move in each of many positions: none may be impossible, nor all too likely or unlikely."""
    stated = exact_probabilities(player, observations, masks, np.zeros(len(masks)))
    chances, expected = stated[np.arange(len(masks)), actions], (stated**2).sum(axis=1)
    if not chances.all():
        what = "made a move that it gives no probability, so figures from its probabilities would be wrong"
        raise player.fault(what, observations, masks, int(chances.argmin()))
    variance = ((stated**3).sum(axis=1) - expected**2).sum()
    if abs((chances - expected).sum()) > _STANDARD_ERRORS * (np.sqrt(max(variance, 0)) + 1):
        raise _disagreement(player)


def check_frequencies(player: Player, observations: Array, masks: Bytes) -> None:
    """Many moves in each of a few of the positions."""
    from scipy.special import bdtr

    random = np.random.default_rng(0)
    rows = random.permutation(len(masks))[:_POSITIONS]
    stated = exact_probabilities(player, observations[rows], masks[rows], np.zeros(len(rows))).clip(0, 1)
    again = np.tile(rows, _DRAWS)
    actions = player.choose(observations[again], masks[again], random.random(len(again)))
    check_moves(player, observations[again], masks[again], actions)
    counts = (actions.reshape(_DRAWS, -1, 1) == np.arange(ACTIONS)).sum(axis=0)
    tails = bdtr(counts, _DRAWS, stated), bdtr(_DRAWS - counts, _DRAWS, 1 - stated)
    if np.min(tails) < _FALSE_ALARM / len(rows):
        raise _disagreement(player)


def _disagreement(player: Player) -> SevensError:
    return SevensError(
        f"{player.name} does not act as its probabilities say, so figures from those would be wrong. Make "
        "act sample from them, or set deterministic = True if it always takes the same move"
    )

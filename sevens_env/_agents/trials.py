"""A few varied positions, on which a policy from elsewhere is tried before it is trusted."""

from functools import cache

import numpy as np

from sevens_env._base.arrays import Array, Bytes
from sevens_env._core.cards import cards_in
from sevens_env._core.rules import PRESETS, Rules
from sevens_env._game.match import Match
from sevens_env._observations.encodings import HISTORY, Encoding

_EACH = 8  # positions from a match


@cache
def _histories() -> tuple[Bytes, Bytes]:
    seen = []
    for seed, preset in enumerate([*PRESETS, "points"]):
        match, choices = Match.dealt(Rules(**PRESETS[preset], players=3 + (seed + 1) % 6), seed), []
        while legal := cards_in(match.legal):
            if len(legal) > 1:
                choices.append(match.observe(match.table.seat, HISTORY))
            match.play(legal[len(match.moves) % len(legal)])
        seen += choices[:: max(len(choices) // _EACH, 1)][:_EACH]
    return np.stack([each["observation"] for each in seen]), np.stack([each["action_mask"] for each in seen])


def trial_positions(encoding: Encoding) -> tuple[Array, Bytes]:
    histories, masks = _histories()
    return encoding.from_bytes(histories.copy()), masks.copy()

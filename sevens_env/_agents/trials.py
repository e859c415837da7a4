"""A few varied positions, on which a policy from elsewhere is tried before it is trusted."""

from functools import cache

import numpy as np

from sevens_env._game.cards import cards_in
from sevens_env._game.match import Match
from sevens_env._game.observations.encodings import HISTORY, WIDE_HISTORY, Encoding, converted
from sevens_env._game.rules import PRESETS, Rules
from sevens_env._util.arrays import Array, Bytes

_EACH = 8  # positions from a match
_PRESETS = {
    HISTORY: ("indian", "fan-tan", "casual", "points", "stops", "points"),
    WIDE_HISTORY: ("shichinarabe", "indian", "badam-satti", "shichinarabe", "stops", "fan-tan"),
}


@cache
def _histories(encoding: Encoding, are_first: bool) -> tuple[Bytes, Bytes]:
    seen = []
    for seed, preset in enumerate(_PRESETS[encoding]):
        match, choices = Match.dealt(Rules(**PRESETS[preset], players=3 + (seed + 1) % 6), seed), []
        while (legal := cards_in(match.legal)) and not (are_first and match.table.turns[match.table.seat]):
            if len(legal) > 1:
                choices.append(match.observe(match.table.seat, encoding))
            match.play(legal[len(match.moves) % len(legal)])
        seen += choices[:: max(len(choices) // _EACH, 1)][:_EACH]
    return np.stack([each["observation"] for each in seen]), np.stack([each["action_mask"] for each in seen])


def trial_positions(encoding: Encoding) -> tuple[Array, Bytes]:
    return _encoded(encoding, are_first=False)


def first_turns(encoding: Encoding) -> tuple[Array, Bytes]:
    """Choices at a seat's first turn of a match, where a recurrent policy has its initial state."""
    return _encoded(encoding, are_first=True)


def _encoded(encoding: Encoding, are_first: bool) -> tuple[Array, Bytes]:
    given = HISTORY.in_width(encoding.is_wide)
    histories, masks = _histories(given, are_first)
    return encoding.from_source(converted(histories.copy(), given, encoding)), masks.copy()

"""`decode_moves` in torch operations, for use inside a network."""

import torch
from torch import Tensor

from sevens_env._core.cards import DECK_SIZE, PASS
from sevens_env._core.rules import MAX_PLAYERS, OPEN_ANY
from sevens_env._observations.encodings import HISTORY


def decode_moves_tensor(observations: Tensor, turns: int) -> tuple[Tensor, Tensor]:
    """`decode_moves` for a module's `forward`: it stays on the rows' device, and exports to ONNX.

    Args:
        observations: `history` rows, [row, width], which are not checked.
        turns: The width of the result, which keeps each row's latest turns.

    Returns:
        `seats` and `actions`, int64 [row, turn], as `decode_moves` gives them.
    """
    rows, steps = observations.long(), torch.arange(turns, device=observations.device)
    order, movers = rows[:, HISTORY.parts["order"]], rows[:, HISTORY.parts["played_by"]] - 1
    players, to_move, dealer, opening = (
        rows[:, HISTORY.parts[name]] for name in ("players", "to_move", "dealer", "opening")
    )
    is_laid, seats = (order > 0).long(), torch.arange(MAX_PLAYERS, device=observations.device)
    opener = (movers * (order == 1)).sum(1, keepdim=True) + to_move * (order.amax(1, keepdim=True) == 0)
    first = torch.where(opening == OPEN_ANY, dealer + 1, opener)
    # A card starts a new lap of the table unless its player sits after the last card's.
    offsets, is_before = (
        (movers - first) % players,
        (order[:, :, None] == order[:, None] + 1) * is_laid[:, None],
    )
    starts_lap = is_laid * (order > 1) * (offsets <= (is_before * offsets[:, None]).sum(2))
    laps = ((order[:, :, None] >= order[:, None]) * starts_lap[:, None]).sum(2)
    length = is_laid.sum(1, keepdim=True) + (rows[:, HISTORY.parts["passes"]] * (seats < players)).sum(
        1, keepdim=True
    )
    turn = (length - turns).clamp(min=0) + steps
    is_played = (turn[:, :, None] == (laps * players + offsets)[:, None]) * is_laid[:, None]
    actions = PASS + (is_played * (torch.arange(DECK_SIZE, device=observations.device) - PASS)).sum(2)
    return torch.where(turn < length, (first + turn) % players, -1), torch.where(turn < length, actions, -1)

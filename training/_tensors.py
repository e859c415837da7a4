"""`decode_moves` in torch operations, for use inside a network."""

import torch
from torch import Tensor
from torch.nn import functional

from sevens_env._game.cards import DECK_SIZE, PASS, card_id
from sevens_env._game.observations.encodings import WIDE_HISTORY
from sevens_env._game.observations.layout import MAX_LAPS
from sevens_env._game.rules import MAX_PLAYERS, OPEN_ANY, OPEN_LAID

_LAID_FIRST = card_id("7D")


def first_movers_tensor(rows: Tensor) -> Tensor:
    """[row, 1], from `history` rows. It may equal the number of players, which stands for seat 0."""
    order, played_by, dealer, opening = (
        rows[:, WIDE_HISTORY.parts[name]] for name in ("order", "played_by", "dealer", "opening")
    )
    first_player = (played_by * (order == 1)).sum(1, keepdim=True)
    opener = torch.where(opening == OPEN_LAID, played_by[:, _LAID_FIRST, None], first_player) - 1
    return torch.where(opening == OPEN_ANY, dealer + 1, opener)


def decode_moves_tensor(observations: Tensor, turns: int) -> tuple[Tensor, Tensor]:
    """`decode_moves` for a module's `forward`: it stays on the rows' device, and exports to ONNX.

    Args:
        observations: `history` rows, [row, width], which are not checked.
        turns: The width of the result, which keeps each row's latest turns.

    Returns:
        `seats` and `actions`, int64 [row, turn], as `decode_moves` gives them.
    """

    def counting(count: int) -> Tensor:
        return torch.arange(count, device=observations.device)

    rows = functional.pad(observations, (0, WIDE_HISTORY.size))[:, : WIDE_HISTORY.size].long()
    order, played_by, passes, laps, players = (
        rows[:, WIDE_HISTORY.parts[name]] for name in ("order", "played_by", "passes", "laps", "players")
    )
    is_played, seats, first = (order > 0).long(), counting(MAX_PLAYERS), first_movers_tensor(rows)
    offsets = (played_by - 1 - first + players) % players
    # Narrow rows have no laps. There, a card starts one unless its player sits after the last card's.
    last_offsets = ((order[:, :, None] == order[:, None] + 1) * (is_played * (offsets + 1))[:, None]).sum(2)
    starts_lap = is_played * ((order == 1) | (offsets < last_offsets))
    laps = torch.where(laps > 0, laps, ((order[:, :, None] >= order[:, None]) * starts_lap[:, None]).sum(2))
    # By seat from the first mover: its turns so far. It has one in each lap until it is out.
    taken = passes.gather(1, (first + players + seats) % players) * (seats < players)
    taken = taken + ((offsets[:, None] == seats[:, None]) * is_played[:, None]).sum(2)
    ends = (taken[:, None] > counting(MAX_LAPS)[:, None]).flatten(1).long().cumsum(1)
    turn = (ends[:, -1:] - turns).clamp(min=0) + counting(turns)
    cell, is_real = (ends[:, None] <= turn[:, :, None]).sum(2), turn < ends[:, -1:]
    is_card = (cell[:, :, None] == ((laps - 1) * MAX_PLAYERS + offsets)[:, None]) * is_played[:, None]
    actions = PASS + (is_card * (counting(DECK_SIZE) - PASS)).sum(2)
    movers = (first + players + cell % MAX_PLAYERS) % players
    return torch.where(is_real, movers, -1), torch.where(is_real, actions, -1)

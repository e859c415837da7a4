"""`move_rewards`: what a language model's replies earn."""

from collections.abc import Mapping, Sequence
from typing import Any

from sevens_env._agents.text.replies import read_move
from sevens_env._game.cards import card_id
from sevens_env._util.errors import SevensError, blaming, shown
from sevens_env._util.values import real_number

_LARGEST_VALUE = 1e9


def move_rewards(
    completions: Sequence[Any], moves: Sequence[Any], values: Sequence[Any], **ignored: Any
) -> list[float]:
    """A reward function for the rows of `puzzles`, as TRL's `GRPOTrainer` calls it.

    A reply that states a legal move, by the rule of `read_move`, earns `1 / (1 + value lost)`. The value lost
    is how far that move's value lies below the best move's. Any other reply earns 0.

    Args:
        completions: Replies: each a string, or a list of chat messages that ends with the reply.
        moves: For each reply, its row's "moves".
        values: For each reply, its row's "values".
        **ignored: The dataset's other columns, and whatever else the trainer passes.

    Raises:
        SevensError: The three lists do not belong together.
    """
    if isinstance(completions, str) or not len(completions) == len(moves) == len(values):
        raise SevensError("completions, moves and values must be lists with one entry for each reply")
    rewards = []
    for number, (completion, names, worths) in enumerate(zip(completions, moves, values, strict=True)):
        with blaming(f"row {number}"):
            value_of, action = _by_action(names, worths), read_move(_reply_in(completion))
        is_legal = action is not None and action in value_of
        rewards.append(1 / (1 + max(value_of.values()) - value_of[action]) if is_legal else 0.0)
    return rewards


def _by_action(names: Any, values: Any) -> dict[int | None, float]:
    if isinstance(names, str) or not hasattr(values, "__len__") or len(names) != len(values):
        raise SevensError(
            f"it needs a list of moves and a value for each, not {shown(names)} and {shown(values)}"
        )
    return {
        card_id(name): real_number("a value", value, -_LARGEST_VALUE, _LARGEST_VALUE)
        for name, value in zip(names, values, strict=True)
    }


def _reply_in(completion: Any) -> str | None:
    last = completion[-1] if isinstance(completion, list | tuple) and completion else completion
    content = last.get("content") if isinstance(last, Mapping) else last
    if isinstance(content, list) and all(isinstance(part, Mapping) for part in content):  # typed parts
        return "".join(part.get("text") or "" for part in content)
    if not isinstance(content, str | None):
        raise SevensError(f"a completion is a string or a list of chat messages, not {shown(completion)}")
    return content

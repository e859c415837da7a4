"""`recurrent_agent`: a user's function or torch module that takes a state, and gives the next."""

from collections.abc import Callable
from typing import Any

import numpy as np

from sevens_env._agents.agent import Agent, agent_for
from sevens_env._agents.batched import AT_A_MODULE, FunctionPlayer, ModulePlayer, is_module, usual_name
from sevens_env._agents.modules import evaluating, module_inputs
from sevens_env._agents.policies import State
from sevens_env._agents.recurrent.player import RecurrentPlayer, rows_in
from sevens_env._game.observations.encodings import Encoding, ObservationName, encoding_named
from sevens_env._util.arrays import Array, Bytes, as_array
from sevens_env._util.errors import BatchError, SevensError, shown
from sevens_env._util.values import true_or_false

MAX_STATE_BYTES = 2**20  # for one seat


def recurrent_agent(
    step: Callable[..., Any],
    initial_state: Callable[[int], Any],
    observation: ObservationName = "features",
    deterministic: bool = False,
    name: str | None = None,
    seed: int | None = None,
    *,
    forced_moves: bool = False,
) -> Agent:
    """An agent with memory, such as an LSTM. Each seat of each match has a state of its own.

    Args:
        step: Takes `(observations, masks, state)`, and returns logits [row, 53] and the next state. It gets
            a seat's decisions in order, over the whole match. A function gets numpy arrays, and a torch
            module gets tensors, as in `policy_agent`.
        initial_state: Takes a number of rows, and gives the state of that many new matches: an array or a
            tuple of arrays, each with one row for a match.
        observation: The encoding that it takes: "compact", "history" or "features".
        deterministic: Take the most likely move, and do not sample.
        name: What results and errors call it; by default, the function's or the class's name.
        seed: Fixes its random choices when you call it; random if None.
        forced_moves: It also gets the seat's forced turns, as the PettingZoo environment shows them.

    Raises:
        SevensError: An argument is not valid. A bad answer later raises an `AgentError`.
    """
    if not callable(step) or isinstance(step, type):
        raise SevensError(f"step must be a function or a torch module's instance, not {shown(step)}")
    if not callable(initial_state):
        raise SevensError(f"initial_state must be a function of a number of rows, not {shown(initial_state)}")
    kind = ModuleCell if is_module(step) else FunctionCell
    cell = kind(step, initial_state, encoding_named(observation), name or usual_name(step))
    cell.deterministic = true_or_false("deterministic", deterministic)
    cell.forced_moves = true_or_false("forced_moves", forced_moves)
    return agent_for(RecurrentPlayer(cell), seed)


class FunctionCell(FunctionPlayer):
    has_state = True

    def __init__(self, step: Any, initial_state: Callable[[int], Any], encoding: Encoding, name: str) -> None:
        super().__init__(step, encoding, name)
        self._initial_state, self.takes_masks = initial_state, True
        self._is_tuple = isinstance(self._asked_for(1), tuple | list)
        if sum(part.nbytes for part in self.initial_state(1)) > MAX_STATE_BYTES:
            raise SevensError(f"{name}'s state is larger than the limit of 1 MiB for a seat")

    def _asked_for(self, rows: int) -> Any:
        try:
            return self._initial_state(rows)
        except Exception as error:
            what = f"raised {type(error).__name__}: {error}"
            raise BatchError(f"agent {self.name}'s initial_state({rows}) {what}.") from error

    def initial_state(self, rows: int) -> State:
        state = _copied(self._asked_for(rows))
        if not state or any(part.shape[:1] != (rows,) or part.dtype.kind not in "biuf" for part in state):
            raise BatchError(
                f"agent {self.name}'s initial_state({rows}) must give an array of numbers, or a tuple of "
                f"them, whose first axis has length {rows}; not {_described(state)}."
            )
        return state

    def step(self, observations: Array, masks: Bytes, state: State) -> tuple[Array, State]:
        def ask(rows: slice) -> Any:
            return self._stepped(observations[rows], masks[rows], rows_in(state, rows))

        answer = self.answer_of(ask, observations, masks)
        if not isinstance(answer, tuple | list) or len(answer) != 2:
            raise BatchError(f"agent {self.name} must return two things: the logits and the next state.")
        after = _copied(answer[1])
        if _forms(after) != _forms(state):
            raise BatchError(
                f"agent {self.name} must return a state like the one that it was given, {_described(state)}; "
                f"not {_described(after)}."
            )
        return self.checked_outputs(answer[0], masks), after

    def in_users_form(self, parts: Any) -> Any:
        return tuple(parts) if self._is_tuple else parts[0]

    def _call(self, observations: Array, masks: Bytes) -> Any:
        return self._stepped(observations, masks, self.initial_state(len(masks)))[0]

    def _stepped(self, observations: Array, masks: Bytes, state: State) -> Any:
        return self.policy(observations.copy(), masks.copy(), self.in_users_form(_copied(state)))


class ModuleCell(FunctionCell, ModulePlayer):
    thread_safe = True

    def step(self, observations: Array, masks: Bytes, state: State) -> tuple[Array, State]:
        with AT_A_MODULE:  # until the answer is copied, since the module may use its tensors again
            outputs, state = super().step(observations, masks, state)
            return outputs.copy(), state

    def _stepped(self, observations: Array, masks: Bytes, state: State) -> Any:
        import torch

        observed, legal, *parts = module_inputs(self.policy, observations, masks, state)
        with AT_A_MODULE, evaluating(self.policy), torch.no_grad():
            return self.policy(observed, legal, self.in_users_form(parts))


def _copied(state: Any) -> State:
    return tuple(np.array(as_array(part)) for part in (state if isinstance(state, tuple | list) else [state]))


def _forms(state: State) -> list[tuple[tuple[int, ...], str]]:
    return [(part.shape, part.dtype.kind) for part in state]


def _described(state: State) -> str:
    return " and ".join(f"{part.dtype} of shape {part.shape}" for part in state) or "nothing"

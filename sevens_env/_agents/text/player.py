"""`text_agent`: any function from a prompt to a reply, as a player."""

import threading
from collections import Counter
from collections.abc import Awaitable, Callable

import numpy as np

from sevens_env._agents.agent import Agent, agent_for
from sevens_env._agents.player import SLOW_BLOCK, Player
from sevens_env._agents.text.calls import Calls, resolved
from sevens_env._agents.text.describing import WORDING_VERSION, describe
from sevens_env._agents.text.replies import read_move
from sevens_env._agents.text.transcript import Transcript
from sevens_env._game.cards import card_name, card_names
from sevens_env._game.observations.decoding import table_seen_in
from sevens_env._game.observations.encodings import HISTORY
from sevens_env._game.refusals import broken_rule
from sevens_env._util.arrays import Array, Bytes
from sevens_env._util.errors import SevensError, shown
from sevens_env._util.files import PathLike
from sevens_env._util.values import whole_number

Ask = Callable[[str], str | Awaitable[str | None] | None]
Prompt = Callable[[dict[str, Array]], str]

_REQUEST = 'Choose one of the legal moves. End your reply with "Move:" and that move.'
_QUOTED = 300  # letters of a bad reply, from its end
_LOCK = threading.Lock()


def text_agent(
    ask: Ask,
    *,
    prompt: Prompt | None = None,
    concurrency: int = 8,
    retries: int = 1,
    transcript: PathLike | None = None,
    name: str | None = None,
    seed: int | None = None,
) -> Agent:
    """An agent that plays through text, as a language model does. It works wherever a spec does.

    It is not asked about forced moves. After its retries, it plays a random legal move; results give the
    `illegal_reply_rate` and the `fallback_rate`.

    Args:
        ask: A plain or async function from a prompt to the reply. None counts as an empty reply.
        prompt: A function from a `history` observation to the prompt. By default, `describe` and a request
            for the move.
        concurrency: The most calls of `ask` at once, each from a thread of its own; 1 uses your thread.
        retries: How often to ask again, with the reason, after a reply that states no legal move.
        transcript: A JSON Lines file that keeps each prompt and reply. The same evaluation, run again, takes
            its replies from there, and asks only what is left.
        name: What results and the transcript call it; by default, the function's name. A transcript needs
            one, since it keeps replies by name: give each model and each setting its own.
        seed: Fixes its random choices when you call it; random if None.

    Raises:
        SevensError: An argument is not valid. An error in `ask` is later raised as an `AgentError`.
    """
    if not callable(ask):
        raise SevensError(f"ask must be a function from a prompt to the reply, not {shown(ask)}")
    if prompt is not None and not callable(prompt):
        raise SevensError(
            f'prompt must be a function such as lambda seen: describe(seen) + "Move?", not {shown(prompt)}'
        )
    if transcript is not None and not name:
        raise SevensError('a transcript keeps replies by name, so give each model its own: name="my-model"')
    player = TextPlayer(
        str(name or getattr(ask, "__name__", type(ask).__name__)),
        ask,
        prompt or usual_prompt,
        whole_number("concurrency", concurrency, 1, 256),
        whole_number("retries", retries, 0, 10),
        None if transcript is None else Transcript(transcript),
    )
    return agent_for(player, seed)


def usual_prompt(observation: dict[str, Array]) -> str:
    return f"{describe(observation)}\n\n{_REQUEST}"


class TextPlayer(Player):
    encoding, thread_safe, is_slow = HISTORY, False, True
    versions = (("describe", str(WORDING_VERSION)),)
    replies: Counter[str]

    def __init__(
        self,
        name: str,
        ask: Ask,
        prompt: Prompt,
        concurrency: int,
        retries: int,
        transcript: Transcript | None,
    ) -> None:
        super().__init__(name, deterministic=False)
        self._ask, self._prompt, self._concurrency, self._retries = ask, prompt, concurrency, retries
        self._transcript, self.replies = transcript, Counter()
        # Enough games to keep every call busy, and few enough that some finish soon.
        self.block = min(1 << (concurrency - 1).bit_length(), SLOW_BLOCK)

    def choose(self, observations: Array, masks: Bytes, chances: Array) -> Array:
        calls = Calls()

        def move(row: int) -> int:
            try:
                return self._move(observations[row], masks[row], float(chances[row]), calls)
            except Exception as error:
                kept = f" (replies so far are in {self._transcript.path})" if self._transcript else ""
                what = f"raised {type(error).__name__}: {error}{kept}"
                raise self.fault(what, observations, masks, row) from error

        return np.array(calls.map(move, len(masks), self._concurrency), np.int64)

    def _move(self, observation: Array, mask: Bytes, luck: float, calls: Calls) -> int:
        legal = np.flatnonzero(mask).tolist()
        if len(legal) == 1:
            return int(legal[0])
        prompt = self._prompt({"observation": observation.copy(), "action_mask": mask.copy()})
        for attempt in range(self._retries + 1):
            if calls.is_stopping:
                break
            reply, action = self._reply(prompt, luck, calls)
            with _LOCK:
                self.replies.update(replies=1, illegal=action not in legal, choices=attempt == 0)
                self.replies["fallbacks"] += action not in legal and attempt == self._retries
            if action is not None and action in legal:
                return action
            reason = "That names no single move"
            if action is not None:
                reason = f"You {broken_rule(table_seen_in(observation)[1], action)}"
            prompt += (
                f"\n\nYou replied: {reply[-_QUOTED:]}\n{reason}. Reply with one of: {card_names(legal)}."
            )
        return int(legal[int(luck * len(legal))])

    def _reply(self, prompt: str, luck: float, calls: Calls) -> tuple[str, int | None]:
        if not isinstance(prompt, str):
            raise TypeError(f"the prompt must be a str, not {shown(prompt)}")
        if self._transcript and (kept := self._transcript.reply_to(self.name, luck, prompt)):
            return kept
        reply = resolved(self._ask(prompt))
        if not isinstance(reply, str | None):
            raise TypeError(f"ask must return the reply as a str, not {shown(reply)}")
        action = read_move(reply := reply or "")
        with calls.still_wanted() as is_wanted:
            if self._transcript and is_wanted:
                move = None if action is None else card_name(action)
                self._transcript.add(self.name, luck, prompt, reply, move)
        return reply, action

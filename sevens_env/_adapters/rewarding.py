"""`with_rewards`, and its wrapper for each form."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv, VectorWrapper
from pettingzoo import AECEnv, ParallelEnv
from pettingzoo.utils import BaseParallelWrapper, BaseWrapper

from sevens_env._adapters.payoffs import Payoffs, Potential
from sevens_env._adapters.tables import Tables
from sevens_env._base.arrays import Array
from sevens_env._base.errors import SevensError, shown
from sevens_env._core.game import Game
from sevens_env._core.rules import Rules


def with_rewards(
    env: Any,
    *,
    places: Sequence[float] | None = None,
    potential: Potential | None = None,
    discount: float = 1.0,
) -> Any:
    """Wrap any form of the environment, or `Tables`, so that it pays your own rewards.

    Args:
        env: A PettingZoo or Gymnasium form, one of the two vector forms, or `Tables`.
        places: The payoff for each place, first to last, instead of the rules' "win" or "rank" reward. Seats
            that tie share the mean of their places. Penalties for illegal moves stay.
        potential: A function from observations [row, width] to a number for each. Every step adds
            `discount * potential(after) - potential(before)`, which guides learning and leaves the best
            play as it was.
        discount: Your learner's.

    Raises:
        SevensError: An argument is not valid. A potential's bad answer raises one at that step.
    """
    rules = getattr(getattr(env, "unwrapped", env), "rules", None)
    if not isinstance(rules, Rules):
        raise SevensError(
            f"with_rewards takes one of our environments, or Tables, not {shown(env)}. "
            "Under another library's vector environment, wrap each single one"
        )
    payoffs = Payoffs(rules, places, potential, discount)
    forms = {
        Tables: _Tables,
        AECEnv: _Turns,
        ParallelEnv: _Parallel,
        gymnasium.Env: _Single,
        VectorEnv: _Vector,
    }
    for form, wrapper in forms.items():
        if isinstance(env, form):
            return wrapper(env, payoffs)
    from sevens_env._adapters.sb3 import RewardedVecEnv

    return RewardedVecEnv(env, payoffs)


def _final_places(game: Game) -> Array:
    return np.array([game.places]) * game.over


class _Tables:
    """`select` and `play_out` would lose these rewards, so only `unwrapped` has them."""

    def __init__(self, tables: Tables, payoffs: Payoffs) -> None:
        self.unwrapped, self._payoffs = tables, payoffs

    def __len__(self) -> int:
        return len(self.unwrapped)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name in ("select", "play_out"):
            raise AttributeError(
                f"tables with your own rewards have no {name}; their `unwrapped` pay the rules' own"
            )
        return getattr(self.unwrapped, name)

    def step(self, actions: Any) -> tuple[Array, Array]:
        before = self._potentials()
        rewards, done = self.unwrapped.step(actions)
        shaping = self._payoffs.shaping(before, self._potentials(), done[:, np.newaxis])
        return rewards + shaping + self._payoffs.for_places(self.final_places), done

    def _potentials(self) -> Array:
        if not self._payoffs.is_shaped:
            return np.zeros((len(self), 1))
        seen = (self.observe(seat)[0] for seat in range(self.rules.players))
        return np.stack([self._payoffs.potentials(rows) for rows in seen], axis=1)


class _AllSeats:
    """What to add for each seat, at one table."""

    def __init__(self, payoffs: Payoffs, seen: list[Any]) -> None:
        self._payoffs = payoffs
        self._before = self._potentials(seen)

    def added(self, game: Game, seen: list[Any]) -> list[float]:
        before, self._before = self._before, self._potentials(seen)
        shaping = self._payoffs.shaping(before, self._before, game.over)
        return (shaping + self._payoffs.for_places(_final_places(game))[0]).tolist()

    def _potentials(self, seen: list[Any]) -> Array:
        rows = [each["observation"] if isinstance(each, dict) else each for each in seen]
        return self._payoffs.potentials(np.stack(rows))


class _Turns(BaseWrapper):  # type: ignore[misc]
    def __init__(self, env: Any, payoffs: Payoffs) -> None:
        super().__init__(env)
        self._payoffs = payoffs

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        self.env.reset(seed=seed, options=options)
        self._seats = _AllSeats(self._payoffs, self._seen())
        self.rewards, self._cumulative_rewards = (dict.fromkeys(self.agents, 0.0) for _ in range(2))

    def step(self, action: Any) -> None:
        mover, seats = self.env.agent_selection, len(self.env.agents)
        self.env.step(action)
        is_leaving = len(self.env.agents) < seats
        added = [0.0] * seats if is_leaving else self._seats.added(self.unwrapped.game, self._seen())
        self.rewards = {
            name: self.env.rewards[name] + more for name, more in zip(self.agents, added, strict=False)
        }
        self._cumulative_rewards = {
            name: paid + (name != mover) * self._cumulative_rewards[name]
            for name, paid in self.rewards.items()
        }

    def _seen(self) -> list[Any]:
        return [self.env.observe(agent) for agent in self.possible_agents]


class _Parallel(BaseParallelWrapper):  # type: ignore[misc]
    def __init__(self, env: Any, payoffs: Payoffs) -> None:
        super().__init__(env)
        self._payoffs = payoffs

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        seen, infos = self.env.reset(seed=seed, options=options)
        self._seats = _AllSeats(self._payoffs, list(seen.values()))
        return seen, infos

    def step(self, actions: dict[str, Any]) -> Any:
        seen, rewards, *rest = self.env.step(actions)
        added = self._seats.added(self.unwrapped.game, list(seen.values()))
        return seen, {name: rewards[name] + more for name, more in zip(seen, added, strict=True)}, *rest


class _Single(gymnasium.Wrapper[Any, Any, Any, Any]):
    def __init__(self, env: Any, payoffs: Payoffs) -> None:
        super().__init__(env)
        self._payoffs = payoffs

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        seen, info = self.env.reset(seed=seed, options=options)
        self._seats = _AllSeats(self._payoffs, [seen])
        return seen, info

    def step(self, action: Any) -> Any:
        seen, reward, *rest = self.env.step(action)
        table: Any = self.unwrapped
        return seen, float(reward) + self._seats.added(table.game, [seen])[table.seat], *rest


class _Vector(VectorWrapper):
    def __init__(self, envs: Any, payoffs: Payoffs) -> None:
        super().__init__(envs)
        self._payoffs, self._tables = payoffs, envs.unwrapped
        self._resting = np.zeros(self.num_envs, np.bool_)  # the next step only resets these

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> Any:
        seen, infos = self.env.reset(seed=seed, options=options)
        self._before = self._payoffs.potentials(seen)
        self._resting = self._resting & ~np.asarray((options or {}).get("reset_mask", True))
        return seen, infos

    def step(self, actions: Any) -> Any:
        seen, rewards, terminated, truncated, infos = self.env.step(actions)
        before, self._before = self._before, self._payoffs.potentials(seen)
        after = self._before.copy()
        if "final_obs" in infos and truncated.any():
            after[truncated] = self._payoffs.potentials(np.stack(infos["final_obs"][truncated]))
        shaping = self._payoffs.shaping(before, after, terminated) * ~self._resting
        self._resting = (terminated | truncated) & (self._tables.autoreset_mode is AutoresetMode.NEXT_STEP)
        added = shaping + self._payoffs.for_places(self._tables.final_places)[:, 0]
        return seen, rewards + added, terminated, truncated, infos

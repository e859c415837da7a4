"""`with_rewards`, and its wrapper for each form."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.utils import RecordConstructorArgs
from gymnasium.vector import VectorEnv, VectorWrapper
from pettingzoo import AECEnv, ParallelEnv
from pettingzoo.utils import BaseParallelWrapper, BaseWrapper

from sevens_env._envs.aec import SevensEnv
from sevens_env._envs.parallel import turns_of
from sevens_env._envs.payoffs import Potential, Rewarded, RewardedBatch
from sevens_env._envs.single import learners_view
from sevens_env._envs.tables import Tables
from sevens_env._game.rules import Rules
from sevens_env._util.arrays import Array, as_array
from sevens_env._util.errors import SevensError, shown


def with_rewards(
    env: Any,
    *,
    places: Sequence[float] | None = None,
    potential: Potential | None = None,
    discount: float = 1.0,
) -> Any:
    """Wrap any of the environments, or `Tables`, so that it gives your own rewards.

    Args:
        env: A PettingZoo, Gymnasium or Stable-Baselines3 environment, or `Tables`.
        places: The payoff for each place, first to last, instead of the rules' "win" or "rank" reward. Seats
            that tie share the mean of their places. Penalties for illegal moves stay. Over an earlier
            `with_rewards`, these places replace its places, and the two potentials add up.
        potential: A function from the bare environment's observations [row, width] to a number for each.
            Every step adds `discount * potential(after) - potential(before)`, which guides learning and
            leaves the best play as it was.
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
    payoffs: dict[str, Any] = {"places": places, "potential": potential, "discount": discount}
    forms = {
        Tables: _RewardedTables,
        _RewardedTables: _RewardedTables,
        AECEnv: _RewardedAec,
        ParallelEnv: _RewardedParallel,
        gymnasium.Env: RewardedEnv,
        VectorEnv: _RewardedVector,
    }
    for form, wrapper in forms.items():
        if isinstance(env, form):
            return wrapper(env, **payoffs)
    from sevens_env._envs.sb3 import RewardedVecEnv

    return RewardedVecEnv(env, **payoffs)


class _RewardedTables(Rewarded):
    """`select` and `play_out` would lose these rewards, so only `unwrapped` has them."""

    def __init__(self, env: "Tables | _RewardedTables", **payoffs: Any) -> None:
        self.env, self.unwrapped = env, getattr(env, "unwrapped", env)
        self._pay(env, **payoffs)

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
        rewards, done = vars(self).get("env", self.unwrapped).step(actions)
        shaping = self._payoffs.shaping(before, self._potentials(), done[:, np.newaxis])
        return self._topped_up(rewards, shaping + self._payoffs.for_places(self.final_places), None), done

    def _potentials(self) -> Array:
        if not self._payoffs.is_shaped:
            return np.zeros((len(self), 1))
        seen = np.concatenate([self.observe(seat)[0] for seat in range(self.rules.players)])
        return self._payoffs.potentials(seen).reshape(-1, len(self)).T


class _AllSeats(Rewarded):
    """For both PettingZoo forms, which have the same turns inside."""

    def _potentials(self, turns: SevensEnv) -> Array:
        if not self._payoffs.is_shaped:
            return np.zeros(turns.rules.players)
        seen = map(turns.observe, turns.possible_agents)
        return self._payoffs.potentials(
            np.stack([each["observation"] if isinstance(each, dict) else each for each in seen])
        )

    def _with_payoffs(self, rewards: dict[str, float], before: Array, turns: SevensEnv) -> dict[str, float]:
        places = np.array([[info.get("place", 0) for info in turns.infos.values()]])
        added = (
            self._payoffs.shaping(before, self._potentials(turns), places.any())
            + self._payoffs.for_places(places)[0]
        )
        paid = self._topped_up(list(rewards.values()), added, list(turns.rewards.values()))
        return dict(zip(rewards, paid.tolist(), strict=True))


class _RewardedAec(_AllSeats, BaseWrapper):  # type: ignore[misc]
    def __init__(self, env: Any, **payoffs: Any) -> None:
        super().__init__(env)
        self._pay(env, **payoffs)
        if self.unwrapped.agents:
            self._take_over()

    def _take_over(self) -> None:
        self.rewards, self._cumulative_rewards = dict(self.env.rewards), dict(self.env._cumulative_rewards)  # noqa: SLF001

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        self.env.reset(seed=seed, options=options)
        self._take_over()

    def step(self, action: Any) -> None:
        turns = self.unwrapped
        is_leaving = any(turns.last(observe=False)[2:4])
        mover = turns.agent_selection
        before = self._potentials(turns)
        self.env.step(action)
        self.rewards = (
            dict(self.env.rewards) if is_leaving else self._with_payoffs(self.env.rewards, before, turns)
        )
        self._cumulative_rewards = {
            name: paid + (name != mover) * self._cumulative_rewards[name]
            for name, paid in self.rewards.items()
        }


class _RewardedParallel(_AllSeats, BaseParallelWrapper):  # type: ignore[misc]
    def __init__(self, env: Any, **payoffs: Any) -> None:
        super().__init__(env)
        self._pay(env, **payoffs)

    def step(self, actions: dict[str, Any]) -> Any:
        turns = turns_of(self.unwrapped)
        before = self._potentials(turns)
        seen, rewards, *rest = self.env.step(actions)
        return seen, self._with_payoffs(rewards, before, turns), *rest


class _Gymnasium(Rewarded):
    """Gymnasium's wrappers hide all that the environment adds, such as `action_masks`."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or "env" not in vars(self):
            raise AttributeError(name)
        return getattr(self.unwrapped, name)


class RewardedEnv(_Gymnasium, gymnasium.Wrapper[Any, Any, Any, Any], RecordConstructorArgs):
    __module__ = "sevens_env"  # which an environment's spec stores

    def __init__(self, env: Any, places: Any, potential: Potential | None, discount: float) -> None:
        super().__init__(env)
        self._pay(env, places, potential, discount)
        plain = None if places is None else as_array(places).tolist()
        RecordConstructorArgs.__init__(
            self, places=plain, potential=potential, discount=discount, _disable_deepcopy=True
        )

    def step(self, action: Any) -> Any:
        table: Any = self.unwrapped
        before = self._payoffs.potentials(learners_view(table)[0][np.newaxis])
        seen, reward, *rest = self.env.step(action)
        (observation, paid), game = learners_view(table), table.game
        shaping = self._payoffs.shaping(before, self._payoffs.potentials(observation[np.newaxis]), game.over)
        added = shaping[0] + self._payoffs.for_places(np.array([game.places]) * game.over)[0, table.seat]
        return seen, float(self._topped_up(reward, added, paid)), *rest


class _RewardedVector(_Gymnasium, RewardedBatch, VectorWrapper):
    def __init__(self, env: Any, **payoffs: Any) -> None:
        super().__init__(env)
        self._pay(env, **payoffs)

    def step(self, actions: Any) -> Any:
        before = self._position()
        seen, rewards, *rest = self.env.step(actions)
        return seen, self._with_payoffs(rewards, *before), *rest

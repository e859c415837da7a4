"""Parts for Stable-Baselines3's own MaskablePPO: a policy, and a callback for self-play."""

from collections import deque
from collections.abc import Sequence
from typing import Any

import torch
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch import Tensor, nn

from sevens_env._agents.agent import Agent, agent_for
from sevens_env._agents.formats.loading import load_agent
from sevens_env._agents.formats.sb3 import snapshot_of
from sevens_env._agents.formats.specs import AgentSpec, listed_specs
from sevens_env._game.cards import ACTIONS
from sevens_env._game.observations.encodings import FEATURES, WIDE_FEATURES
from sevens_env._util.errors import SevensError
from sevens_env._util.values import whole_number
from sevens_env.training._networks import SuitNetwork


class SuitPolicy(MaskableActorCriticPolicy):
    """A MaskablePPO policy on `features`, made of a `SuitNetwork` and a small value head.

    Args:
        *arguments: The spaces and schedule, which MaskablePPO passes.
        width: The network's; set it through `policy_kwargs`.
        **options: Other `policy_kwargs`, such as the optimizer's.

    Raises:
        SevensError: The environment gives another observation.
    """

    def __init__(self, *arguments: Any, width: int = 64, **options: Any) -> None:
        parts: dict[str, Any] = {
            "features_extractor_class": _SuitReader,
            "features_extractor_kwargs": {"width": width},
            "net_arch": {"pi": [], "vf": [width]},
            "ortho_init": False,
        }
        super().__init__(*arguments, **parts | options)
        self.action_net = _LogitsFirst()
        rate = self.optimizer.defaults["lr"]
        self.optimizer = self.optimizer_class(self.parameters(), **{"lr": rate, **self.optimizer_kwargs})


class _SuitReader(BaseFeaturesExtractor):
    """Gives the logits, then the summary."""

    def __init__(self, observation_space: Any, width: int) -> None:
        if observation_space.shape not in ((FEATURES.size,), (WIDE_FEATURES.size,)):
            raise SevensError('SuitPolicy needs an environment with observation="features"')
        super().__init__(observation_space, ACTIONS + width)
        self.network = SuitNetwork(width)

    def forward(self, observations: Tensor) -> Tensor:
        return torch.cat(self.network.read(observations), dim=1)


class _LogitsFirst(nn.Module):
    def forward(self, values: Tensor) -> Tensor:
        return values[:, :ACTIONS]


class SelfPlay(BaseCallback):
    """A Stable-Baselines3 callback that fills the opponents' seats from a pool of the policy's past selves.

    It works on `sb3_vec_env`, and on single environments under Stable-Baselines3's own vector environments,
    with or without `VecNormalize`.

    Args:
        every: Decisions between snapshots, which are taken between updates.
        keep: How many of the latest snapshots stay in the pool.
        others: Agent specs that are always in it. Repeat one to meet it more often.

    Attributes:
        pool: The snapshots now in play, oldest first.

    Raises:
        SevensError: An argument is not valid; or, when learning starts, another wrapper changes observations.
    """

    def __init__(
        self, every: int = 20_000, keep: int = 3, others: AgentSpec | Sequence[AgentSpec] = ()
    ) -> None:
        super().__init__()
        self.pool: deque[Agent] = deque(maxlen=whole_number("keep", keep, 1, 1000))
        self._every, self._taken_at = whole_number("every", every, 1, 10**12), 0
        self._others = [load_agent(spec) for spec in listed_specs(others)]

    def _on_rollout_start(self) -> None:
        now = self.model.num_timesteps
        if not self.pool or not 0 <= now - self._taken_at < self._every:
            player = snapshot_of(self.model, f"self at {now:,}")
            self.pool.append(agent_for(player, None))
            self.training_env.env_method("set_opponents", opponent_pool=[*self.pool, *self._others])
            self._taken_at = now

    def _on_step(self) -> bool:
        return True

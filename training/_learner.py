"""One PPO update after another, and the state that lies between them."""

import math
import time
from dataclasses import dataclass, field, replace

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import LinearSchedule

from sevens_env._adapters.spaces import action_space, observation_box
from sevens_env._agents.player import Player
from sevens_env._base.arrays import Array
from sevens_env._base.errors import SevensError
from sevens_env._core.encodings import COMPACT
from sevens_env._formats.exporting import stored_network
from sevens_env._networks.network import Network
from sevens_env.training._buffer import ComparisonBuffer
from sevens_env.training._config import Config
from sevens_env.training._league import League
from sevens_env.training._policy import MovesPolicy
from sevens_env.training._ranks import Ranks
from sevens_env.training._rollouts import collect

_LOGGED = ("loss", "policy_gradient_loss", "approx_kl", "clip_fraction", "learning_rate")


@dataclass
class LearnerState:
    steps: int = 0
    updates: int = 0
    tensors: dict[str, Array] = field(default_factory=dict)


class Learner:
    """MaskablePPO's clipped update, fed by our own rollouts."""

    def __init__(self, config: Config, ranks: Ranks, state: LearnerState, unnamed: dict[str, Player]) -> None:
        self._config, self._ranks = config, ranks
        self.steps, self.updates = state.steps, state.updates
        self._league = League(config, unnamed)
        self._ppo = _new_ppo(config, ranks.device)
        assert isinstance(self._ppo.policy, MovesPolicy)
        self._policy = self._ppo.policy
        ranks.average_gradients(self._policy.network)
        if state.tensors:
            self._restore(state.tensors)
        self.network = self._policy.network.to_numpy()

    def update(self) -> dict[str, float]:
        """Learn from one batch of decisions, and return figures for the logs."""
        config, ranks, ppo = self._config, self._ranks, self._ppo
        random = np.random.default_rng([config.seed, self.updates, ranks.rank])
        decisions = min(config.batch, config.steps - self.steps)
        started = time.perf_counter()
        comparisons = collect(config, self.network, self._league, -(-decisions // ranks.count), random)
        collected = time.perf_counter()

        remaining = 1 - self.steps / config.steps
        ppo._current_progress_remaining = remaining
        ppo.ent_coef = config.final_entropy + remaining * (config.entropy - config.final_entropy)
        assert isinstance(ppo.rollout_buffer, ComparisonBuffer)
        ppo.rollout_buffer.fill(comparisons, config.minibatches, random)
        ppo.train()
        figures = {f"train/{name}": float(ppo.logger.name_to_value[f"train/{name}"]) for name in _LOGGED}
        network = self._policy.network.to_numpy()
        if not math.isfinite(figures["train/loss"]) or not network.is_sound:
            raise SevensError(
                f"training diverged after {self.steps:,} steps: the loss or the weights became "
                "non-finite or huge. The last good state is saved; resume with a lower learning_rate"
            )

        self.network, self.steps, self.updates = network, self.steps + decisions, self.updates + 1
        if self.steps // config.snapshot_every > (self.steps - decisions) // config.snapshot_every:
            self._league.remember(network)
        return figures | {
            "train/entropy": -ppo.logger.name_to_value["train/entropy_loss"] / comparisons.weights.mean(),
            "time/collecting": collected - started,
            "time/learning": time.perf_counter() - collected,
            "time/decisions_per_second": decisions / (time.perf_counter() - started),
        }

    def state(self) -> LearnerState:
        tensors = {f"network/{name}": values for name, values in self.network.tensors.items()}
        for name, parameter in self._policy.network.named_parameters():
            for moment, values in self._policy.optimizer.state.get(parameter, {}).items():
                tensors[f"optimizer/{name}/{moment}"] = values.cpu().numpy().copy()
        for index, snapshot in enumerate(self._league.snapshots):
            tensors |= {f"snapshot/{index}/{name}": values for name, values in snapshot.tensors.items()}
        return LearnerState(self.steps, self.updates, tensors)

    def _restore(self, tensors: dict[str, Array]) -> None:
        def under(prefix: str) -> dict[str, Array]:
            return {
                name.removeprefix(prefix): values
                for name, values in tensors.items()
                if name.startswith(prefix)
            }

        module, optimizer = self._policy.network, self._policy.optimizer
        module.load(under("network/"))
        moments = {
            index: {moment: torch.tensor(values) for moment, values in stored.items()}
            for index, (name, _) in enumerate(module.named_parameters())
            if (stored := under(f"optimizer/{name}/"))
        }
        optimizer.load_state_dict(optimizer.state_dict() | {"state": moments})
        while snapshot := under(f"snapshot/{len(self._league.snapshots)}/"):
            self._league.snapshots.append(replace(module.to_numpy(), tensors=snapshot))


def starting_point(config: Config) -> tuple[Config, LearnerState]:
    """A new run's state. A run that starts from an agent takes its widths too."""
    if not config.start_from:
        return config, LearnerState()
    network: Network = stored_network(config.start_from)[0]
    if network.shape.kind != "moves":
        raise SevensError(f"cannot start from {config.start_from}: it was not made by sevens train")
    tensors = {f"network/{name}": values for name, values in network.tensors.items()}
    return config.model_copy(update={"widths": network.shape.widths}), LearnerState(tensors=tensors)


def _new_ppo(config: Config, device: torch.device) -> MaskablePPO:
    ppo = MaskablePPO(
        MovesPolicy,
        env=None,  # type: ignore[arg-type]
        learning_rate=LinearSchedule(config.learning_rate, config.final_learning_rate, 1.0),
        n_steps=1,
        n_epochs=config.epochs,
        gamma=1.0,
        clip_range=config.clip_range,
        normalize_advantage=False,
        vf_coef=0.0,
        rollout_buffer_class=ComparisonBuffer,
        policy_kwargs={"widths": config.widths},
        device=device,
        _init_setup_model=False,
    )
    ppo.observation_space, ppo.action_space, ppo.n_envs = observation_box(COMPACT), action_space(), 1
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(config.seed)
        ppo._setup_model()
    ppo.set_logger(Logger(None, []))
    return ppo

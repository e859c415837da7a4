"""PPO in TorchRL, through its wrapper for our vector form: python examples/torchrl_ppo.py [STEPS]"""

import sys

import gymnasium
import torch
from tensordict.nn import TensorDictModule
from torch import nn
from torchrl.collectors import Collector
from torchrl.data import Binary
from torchrl.envs import GymWrapper, default_info_dict_reader
from torchrl.modules import MaskedCategorical, ProbabilisticActor
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value import GAE

import sevens_env
from sevens_env.training import SuitNetwork

TABLES, HORIZON = 1024, 12


class Masked(nn.Module):
    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, observations: torch.Tensor, masks: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        return self.network(observations, masks), masks != 0


def make_env() -> GymWrapper:
    # TorchRL's own partial resets are its quick route; it reads same-step resets a table at a time.
    envs = gymnasium.make_vec(
        "sevens_env:Sevens-v0", TABLES, opponents="random", observation="features", autoreset_mode="Disabled"
    )
    env = GymWrapper(envs, categorical_action_encoding=True)
    masks = {"action_mask": Binary(53, (TABLES, 53), dtype=torch.int8)}
    return env.set_info_dict_reader(default_info_dict_reader(["action_mask"], spec=masks))


def main(steps: str = "400000") -> sevens_env.Result:
    torch.manual_seed(0)
    env, network = make_env(), SuitNetwork()
    env.set_seed(0)
    actor = ProbabilisticActor(
        TensorDictModule(Masked(network), ["observation", "action_mask"], ["logits", "mask"]),
        in_keys=["logits", "mask"],
        distribution_class=MaskedCategorical,
        return_log_prob=True,
        default_interaction_type="random",
    )
    values = nn.Sequential(
        nn.Linear(env.observation_spec["observation"].shape[-1], 32), nn.ReLU(), nn.Linear(32, 1)
    )
    critic = TensorDictModule(values, ["observation"], ["state_value"])
    advantages = GAE(gamma=1.0, lmbda=0.8, value_network=critic, vectorized=False)
    ppo = ClipPPOLoss(actor, critic, entropy_coeff=0.003, normalize_advantage=True)
    optimizer = torch.optim.Adam(ppo.parameters(), 3e-3)

    size = TABLES * HORIZON
    for batch in Collector(env, actor, frames_per_batch=size, total_frames=int(steps) // size * size):
        with torch.no_grad():
            rows = advantages(batch).reshape(-1)
        for some in torch.randperm(size).split(1024):
            losses = ppo(rows[some])
            optimizer.zero_grad()
            (losses["loss_objective"] + losses["loss_entropy"] + losses["loss_critic"]).backward()
            optimizer.step()

    return sevens_env.evaluate(sevens_env.policy_agent(network, "features"), "random", deterministic=True)[0]


if __name__ == "__main__":
    print(main(*sys.argv[1:]))

"""Multi-agent PPO in TorchRL, one network for all seats: python examples/torchrl_ppo.py [TURNS]"""

import sys

import torch
from tensordict.nn import TensorDictModule
from torch import Tensor, nn
from torchrl.envs import PettingZooWrapper
from torchrl.modules import MaskedCategorical, ProbabilisticActor
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value import GAE

import sevens_env

OBSERVATION, MASK = ("player", "observation", "observation"), ("player", "action_mask")
TURNS_AN_UPDATE = 2048


class BySuit(nn.Module):
    """Suits are interchangeable, so one small network reads each suit's hand and layout."""

    def __init__(self, outputs: int) -> None:
        super().__init__()
        self.suit = nn.Sequential(nn.Linear(26, 64), nn.ReLU(), nn.Linear(64, outputs))

    def forward(self, observations: Tensor) -> Tensor:
        scores = self.suit(
            observations[..., :104].float().unflatten(-1, (2, 4, 13)).transpose(-3, -2).flatten(-2)
        )
        return scores.mean(-2) if scores.shape[-1] == 1 else nn.functional.pad(scores.flatten(-2), (0, 1))


def main(turns: str = "50000") -> sevens_env.Result:
    torch.manual_seed(0)
    # Paying for cards left, and not for wins alone, gives a signal that short runs can learn from.
    game = sevens_env.env(reward="score")
    env = PettingZooWrapper(game, use_mask=True, group_map={"player": game.possible_agents}, seed=0)
    network = BySuit(13)
    actor = ProbabilisticActor(
        TensorDictModule(network, [OBSERVATION], [("player", "logits")]),
        in_keys={"logits": ("player", "logits"), "mask": MASK},
        out_keys=[env.action_key],
        distribution_class=MaskedCategorical,
        return_log_prob=True,
        default_interaction_type="random",
    )
    critic = TensorDictModule(BySuit(1), [OBSERVATION], [("player", "state_value")])
    keys = {
        "reward": env.reward_key,
        "value": ("player", "state_value"),
        "done": ("player", "done"),
        "terminated": ("player", "terminated"),
    }
    advantages = GAE(gamma=1.0, lmbda=0.9, value_network=critic, vectorized=False)
    advantages.set_keys(**keys)
    ppo = ClipPPOLoss(actor, critic, entropy_coeff=0.003, reduction="none")
    ppo.set_keys(action=env.action_key, **keys)
    optimizer = torch.optim.Adam(ppo.parameters(), 3e-3)

    for _ in range(0, int(turns), TURNS_AN_UPDATE):
        with torch.no_grad():
            batch = advantages(env.rollout(TURNS_AN_UPDATE, actor, break_when_any_done=False))
        for rows in torch.cat([torch.randperm(TURNS_AN_UPDATE) for _ in range(4)]).split(512):
            losses = ppo(batch[rows])
            # TorchRL counts waiting seats as active, so only the mover's choice may enter the policy's loss.
            moving = batch[rows]["player", "mask"]
            loss = (losses["loss_objective"] + losses["loss_entropy"])[moving].mean() + losses[
                "loss_critic"
            ].mean()
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()

    @torch.no_grad()
    def torchrl_ppo(seen: dict) -> int:
        logits = network(torch.tensor(seen["observation"]))
        return int(logits.masked_fill(torch.tensor(seen["action_mask"] == 0), -torch.inf).argmax())

    return sevens_env.evaluate(torchrl_ppo, "random", games=4000)[0]


if __name__ == "__main__":
    print(main(*sys.argv[1:]))

"""Self-play PPO in one file, on the batch engine: python examples/tables_ppo.py [STEPS]"""

import sys
from collections.abc import Iterator

import torch
from torch import Tensor, nn
from torch.distributions import Categorical

import sevens_env

TABLES, HORIZON, PLAYERS, LAMBDA = 512, 32, 4, 0.7
CARDS = slice(0, sevens_env.OBSERVATION_PARTS["layout"].stop)  # the hand and the layout


class Policy(nn.Module):
    """Suits are interchangeable, so one small network reads each suit's 13 cards."""

    def __init__(self) -> None:
        super().__init__()
        self.suit = nn.Sequential(nn.Linear(26, 64), nn.ReLU(), nn.Linear(64, 13 + 1))

    def forward(self, observations: Tensor, masks: Tensor) -> tuple[Categorical, Tensor]:
        by_suit = observations[:, CARDS].float().view(-1, 2, 4, 13).transpose(1, 2).flatten(2)
        logits, values = self.suit(by_suit).split([13, 1], dim=2)
        logits = nn.functional.pad(logits.flatten(1), (0, 1)).masked_fill(masks == 0, -1e9)
        return Categorical(logits=logits, validate_args=False), values.mean(dim=(1, 2))


@torch.no_grad()
def collect(policy: Policy, tables: sevens_env.Tables) -> list[Tensor]:
    steps = []
    for _ in range(HORIZON):
        observations, masks, seats = map(torch.from_numpy, (tables.observations, tables.masks, tables.seats))
        choices, values = policy(observations, masks)
        actions = choices.sample()
        rewards, done = map(torch.from_numpy, tables.step(actions.numpy()))
        steps.append((observations, masks, actions, choices.log_prob(actions), values, seats, rewards, done))

    # Seats take turns in one stream, so each seat's return is chained to its own next decision.
    ahead, known = torch.zeros(TABLES, PLAYERS), torch.zeros(TABLES, PLAYERS, dtype=torch.bool)
    samples, rows = [], torch.arange(TABLES)
    for *sample, values, seats, rewards, done in reversed(steps):
        ahead = ahead * ~done[:, None] + rewards.float()
        known |= done[:, None]
        usable = known[rows, seats]
        returns = torch.where(usable, ahead[rows, seats], values)
        samples.append([part[usable] for part in (*sample, returns - values, returns)])
        ahead[rows, seats], known[rows, seats] = LAMBDA * returns + (1 - LAMBDA) * values, True
    return [torch.cat(parts) for parts in zip(*samples, strict=True)]


def updates(steps: int, seed: int = 0) -> Iterator[sevens_env.Agent]:
    """Trains, and yields the player after each update."""
    torch.manual_seed(seed)
    policy, tables = Policy(), sevens_env.Tables(TABLES, players=PLAYERS, seed=seed, skip_forced=True)
    optimizer = torch.optim.Adam(policy.parameters(), 3e-3)

    def logits(observations, masks) -> Tensor:
        return policy(torch.tensor(observations), torch.tensor(masks))[0].logits

    for _ in range(0, steps, TABLES * HORIZON):
        batch = collect(policy, tables)
        for rows in torch.randperm(len(batch[0])).chunk(8):
            observations, masks, actions, old_log_probs, advantages, returns = (part[rows] for part in batch)
            choices, values = policy(observations, masks)
            ratio = (choices.log_prob(actions) - old_log_probs).exp()
            advantages = advantages / advantages.std()
            gain = torch.min(ratio * advantages, ratio.clamp(0.8, 1.2) * advantages).mean()
            optimizer.zero_grad()
            (-gain + (values - returns).square().mean() - 0.01 * choices.entropy().mean()).backward()
            optimizer.step()
        yield sevens_env.policy_agent(logits, name="tables_ppo", deterministic=True)


def main(steps: str = "2000000") -> sevens_env.Result:
    *_, agent = updates(int(steps))
    return sevens_env.evaluate(agent, "random")[0]


if __name__ == "__main__":
    print(main(*sys.argv[1:]))

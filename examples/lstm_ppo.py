"""PPO for an LSTM with action masks, exported and evaluated: python examples/lstm_ppo.py [STEPS] [FILE]"""

import sys

import gymnasium
import torch
from torch import Tensor, nn
from torch.distributions import Categorical

import sevens_env

ENVS, HORIZON, WIDTH, LAMBDA = 512, 16, 64, 0.8
PARTS = sevens_env.observation_parts("features")
BY_CARD = ("freed", "needed", "released")  # what playing each card would do

State = tuple[Tensor, Tensor]


class Policy(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.encoder = nn.Sequential(nn.Linear(410, WIDTH), nn.ReLU())
        self.memory = nn.LSTMCell(WIDTH, WIDTH)
        self.weights, self.value = nn.Linear(WIDTH, len(BY_CARD)), nn.Linear(WIDTH, 1)

    def initial_state(self, rows: int) -> State:
        return torch.zeros(rows, WIDTH), torch.zeros(rows, WIDTH)

    def forward(self, observations: Tensor, masks: Tensor, state: State) -> tuple[Tensor, State]:
        """The memory says how much each of a card's features counts now."""
        state = self.memory(self.encoder(observations), state)
        cards = torch.stack([observations[:, PARTS[name]] for name in BY_CARD], dim=2)
        logits = 20 * (cards * self.weights(state[0])[:, None]).sum(dim=2)
        return nn.functional.pad(logits, (0, 1)).masked_fill(~masks, -1e9), state

    def step(self, observations: Tensor, masks: Tensor, is_new: Tensor, state: State):
        """For training: a new match forgets the last, and the critic shares the memory."""
        logits, state = self(observations, masks, tuple(part * ~is_new[:, None] for part in state))
        return Categorical(logits=logits, validate_args=False), self.value(state[0])[:, 0], state


def train(steps: int) -> Policy:
    torch.manual_seed(0)
    options = {"observation": "features", "reward": "rank", "autoreset_mode": "SameStep"}
    envs, policy = gymnasium.make_vec("sevens_env:Sevens-v0", ENVS, opponents="greedy", **options), Policy()
    optimizer, (seen, info) = torch.optim.Adam(policy.parameters(), 1e-3), envs.reset(seed=0)
    state, is_new = policy.initial_state(ENVS), torch.ones(ENVS, dtype=torch.bool)
    for _ in range(0, steps, ENVS * HORIZON):
        first_state, rollout = state, []
        with torch.no_grad():
            for _ in range(HORIZON):
                inputs = torch.tensor(seen), torch.tensor(info["action_mask"] != 0), is_new
                choices, values, state = policy.step(*inputs, state)
                actions = choices.sample()
                seen, rewards, ended, _, info = envs.step(actions.numpy())
                is_new = torch.tensor(ended)
                outcome = torch.tensor(rewards).float(), is_new
                rollout.append((*inputs, actions, choices.log_prob(actions), values, *outcome))
            ahead = policy.step(torch.tensor(seen), torch.tensor(info["action_mask"] != 0), is_new, state)[1]
        *batch, values, rewards, ended = map(torch.stack, zip(*rollout, strict=True))
        returns = torch.empty_like(values)
        for time in reversed(range(HORIZON)):
            returns[time] = rewards[time] + ahead * ~ended[time]
            ahead = LAMBDA * returns[time] + (1 - LAMBDA) * values[time]
        for columns in torch.randperm(ENVS).chunk(4):  # whole sequences, so that the memory can be replayed
            parts = (each[:, columns] for each in (*batch, returns - values, returns))
            optimizer.zero_grad()
            loss(policy, tuple(part[columns] for part in first_state), *parts).backward()
            nn.utils.clip_grad_norm_(policy.parameters(), 0.5)
            optimizer.step()
    return policy


def loss(policy: Policy, state: State, *sequences: Tensor) -> Tensor:
    total = 0
    for *inputs, actions, old_log_probs, advantages, returns in zip(*sequences, strict=True):
        choices, values, state = policy.step(*inputs, state)
        ratio = (choices.log_prob(actions) - old_log_probs).exp()
        gain = torch.min(ratio * advantages, ratio.clamp(0.8, 1.2) * advantages)
        total += (-gain + 0.5 * (values - returns).square() - 0.003 * choices.entropy()).mean()
    return total / HORIZON


def main(steps: str = "2000000", out: str = "lstm.onnx") -> sevens_env.Result:
    policy = train(int(steps))
    sevens_env.export_agent(sevens_env.recurrent_agent(policy, policy.initial_state, "features"), out)
    return sevens_env.evaluate(out, "greedy")[0]


if __name__ == "__main__":
    print(main(*sys.argv[1:]))

"""Self-play PPO on the AEC environment. docs/self-play.md explains it, and is its source."""

import torch
from torch import nn
from torch.distributions import Categorical

import sevens_env
from sevens_env.training import SuitNetwork


def choices(policy, observations, masks):
    return Categorical(logits=policy(observations, masks).masked_fill(~masks, -1e9))


@torch.no_grad()
def play(env, policy, opponent=None):
    """A match's decisions, as [observation, mask, action, return]. Against an opponent, one seat learns."""
    env.reset()
    decisions = {seat: [] for seat in env.agents}
    for seat in env.agent_iter():
        seen, reward, terminated, truncated, _ = env.last()
        for decision in decisions[seat]:
            decision[3] += reward
        if terminated or truncated:
            env.step(None)
        elif seen["action_mask"].sum() == 1:
            env.step(seen["action_mask"].argmax())
        elif opponent and seat != "player_0":  # the dealer is drawn, so one seat is as good as another
            env.step(opponent(seen))
        else:
            observation, mask = torch.tensor(seen["observation"]), torch.tensor(seen["action_mask"] == 1)
            action = choices(policy, observation[None], mask[None]).sample()[0]
            decisions[seat].append([observation, mask, action, torch.tensor(0.0)])
            env.step(action.item())
    return [decision for own in decisions.values() for decision in own]


def train(folder, policy, opponent=None, updates=40, batch=2000):
    env = sevens_env.env(observation="features")
    env.reset(seed=0)
    critic = nn.Sequential(nn.Linear(410, 64), nn.ReLU(), nn.Linear(64, 1), nn.Flatten(0))
    optimizer = torch.optim.Adam([*policy.parameters(), *critic.parameters()], 3e-3)
    for update in range(1, updates + 1):
        rows = []
        while len(rows) < batch:
            rows += play(env, policy, opponent)
        observations, masks, actions, returns = map(torch.stack, zip(*rows[:batch], strict=True))
        with torch.no_grad():
            before = choices(policy, observations, masks).log_prob(actions)
            advantages = returns - critic(observations)
        for some in torch.randperm(batch).repeat(2).chunk(8):
            now = choices(policy, observations[some], masks[some])
            ratio = (now.log_prob(actions[some]) - before[some]).exp()
            gain = torch.min(ratio * advantages[some], ratio.clamp(0.8, 1.2) * advantages[some])
            error = (critic(observations[some]) - returns[some]).square()
            optimizer.zero_grad()
            (error - gain - 0.005 * now.entropy()).mean().backward()
            optimizer.step()
        if update % (updates // 4) == 0:
            sevens_env.export_agent(policy, f"{folder}/checkpoints/step-{update * batch}.onnx", "features")
    sevens_env.export_agent(policy, f"{folder}/agent.onnx", "features")


torch.manual_seed(0)
torch.set_num_threads(1)
policy = SuitNetwork()
train("runs/own-first", policy)


train("runs/own-second", policy, opponent=sevens_env.load_agent("runs/own-first", seed=0), updates=8)


agents = ["runs/own-first", "runs/own-second", "heuristic"]
results = sevens_env.evaluate(agents, against=["random", "heuristic"])
for result in results:
    print(result)
    if result.difference:
        print("   ", result.difference.verdict)

found = sevens_env.compare({"mine": ["runs/own-first"]}, track="strength")
sevens_env.write_report(found, "runs/own-first/curves.png")

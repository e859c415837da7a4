"""The training loop: collect a batch of decisions, learn from it, and again."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch

from sevens_env._engine.threads import in_order, slices
from sevens_env._util.errors import SevensError
from sevens_env.training._config import OWN, Config
from sevens_env.training._distributed import Ranks
from sevens_env.training._league import League
from sevens_env.training._methods import METHODS
from sevens_env.training._methods.own_loss import own_loss
from sevens_env.training._methods.rollouts import Rollout
from sevens_env.training._models.making import make_model
from sevens_env.training._models.model import NAN_GRADIENT
from sevens_env.training._optimizers import Optimizers
from sevens_env.training._runs.state import LearnerState, named


class Learner:
    def __init__(self, config: Config, ranks: Ranks, state: LearnerState, supplied: dict[str, Any]) -> None:
        """`supplied` holds the networks, losses and agents that their names alone would not load."""
        self.config, self.ranks, self.steps, self.updates = config, ranks, state.steps, state.updates
        with seeded_torch(config.seed, ranks.device):
            self.model = make_model(config, state.under("network"), state.temperature, supplied, ranks.device)
            self.method = METHODS[config.method](config, own_loss(config, supplied)).to(ranks.device)
        trained = (*self.model.named_parameters(), *self.method.named_parameters("method"))
        self.parameters = {name: parameter for name, parameter in trained if parameter.requires_grad}
        self.optimizer = Optimizers(config.optimizer, self.parameters, [self.model, self.method])
        self.league, self.weights = League(config, supplied), self.model.tensors()
        if state.updates:
            self.method.load(state.under("method"))
            self.optimizer.load(state.under("optimizer"))
            self.league.load(state, self.weights)

    def update(self) -> dict[str, float]:
        """One turn of the loop. It returns figures for the logs."""
        config, ranks = self.config, self.ranks
        decisions = min(config.batch, config.steps - self.steps)
        # All luck comes from these three numbers, so a resumed run goes on exactly.
        luck, started = (config.seed, self.updates, ranks.rank), time.perf_counter()
        random = np.random.default_rng(luck)
        with seeded_torch(hash(luck), ranks.device):
            batch = self.collect(math.ceil(decisions / ranks.count), random)
            collected = time.perf_counter()
            figures = self.learn(batch, random)

        ranks.share_buffers(self.model)
        weights = self.model.tensors()
        if not math.isfinite(figures["train/loss"]) or not self.model.are_sound(weights):
            raise SevensError(
                f"training diverged after {self.steps:,} steps: the loss or the weights became "
                "non-finite or huge. The last good state is saved; resume with a lower learning_rate"
            )
        if (self.steps + decisions) // config.snapshot_every > self.steps // config.snapshot_every:
            self.league.remember(weights)
        self.weights, self.steps, self.updates = weights, self.steps + decisions, self.updates + 1
        return figures | {
            "time/collecting": collected - started,
            "time/learning": time.perf_counter() - collected,
            "time/decisions_per_second": decisions / (time.perf_counter() - started),
        }

    def collect(self, decisions: int, random: np.random.Generator) -> Any:
        """Play new matches with the latest weights. The method turns them into rows to learn from."""
        learner = self.model.player(self.weights, "the learner")
        opponents = self.league.opponents(self.weights, self.model.player, random)
        # A torch module on the CPU has the threads to itself.
        is_shared = self.config.kind != OWN or self.ranks.device.type == "cuda"
        shares = slices(decisions, self.config.threads if is_shared and self.league.is_thread_safe else 1)
        rollouts = [
            Rollout(self.config, self.league, learner, opponents, share.stop - share.start, own_random)
            for share, own_random in zip(shares, random.spawn(len(shares)), strict=True)
        ]
        torch_threads = torch.get_num_threads()

        def gather(rollout: Rollout) -> Any:
            torch.set_num_threads(torch_threads)  # or a thread keeps an old count, and rounds otherwise
            return self.method.gather(rollout)

        with in_order(gather, rollouts, len(rollouts)) as gathered:
            parts = list(gathered)
        return parts[0]._make(map(np.concatenate, zip(*parts, strict=True)))

    def learn(self, batch: Any, random: np.random.Generator) -> dict[str, float]:
        """Take gradient steps on the method's loss, a minibatch at a time."""
        config, progress, logged = self.config, self.steps / self.config.steps, []
        learning_rate = config.scheduled("learning_rate", progress)
        for _ in range(config.epochs):
            for minibatch in self.method.minibatches(batch, random, config.minibatches):
                loss = self.method.loss(self.model, minibatch, progress)
                self.optimizer.zero_grad()
                loss.total.backward()
                self.ranks.average_gradients(self.parameters.values())
                norm = torch.nn.utils.clip_grad_norm_(self.parameters.values(), config.max_gradient_norm)
                if norm.isnan() and loss.total.isfinite() and (config.loss or config.kind == OWN):
                    raise SevensError(
                        f"the network {config.network} cannot go on after {self.steps:,} steps: "
                        f"{NAN_GRADIENT}. The last good state is saved"
                    )
                self.optimizer.step(learning_rate)
                figures = loss.figures | {"loss": loss.total, "gradient_norm": norm}
                logged.append({f"train/{name}": value.item() for name, value in figures.items()})
        means = {name: sum(each[name] for each in logged) / len(logged) for name in logged[0]}
        if "entropy" in self.method.reads:
            means["train/entropy_bonus"] = config.scheduled("entropy", progress)
        return means | {"train/learning_rate": learning_rate}

    def state(self) -> LearnerState:
        tensors = named("network", self.weights) | named("method", self.method.tensors())
        tensors |= named("optimizer", self.optimizer.tensors()) | self.league.tensors()
        return LearnerState(self.steps, self.updates, tensors, self.model.temperature)


@contextmanager
def seeded_torch(seed: int, device: torch.device) -> Iterator[None]:
    """For new weights and dropout. The user's own generator is left as it was."""
    with torch.random.fork_rng(devices=[device] if device.type == "cuda" else []):
        torch.default_generator.manual_seed(seed)
        if device.type == "cuda":
            torch.cuda.default_generators[device.index].manual_seed(seed)
        yield

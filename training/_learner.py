"""One update after another, and the state that lies between them."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch

from sevens_env._agents.formats.specs import imported
from sevens_env._agents.networks.network import has_sound_weights
from sevens_env._agents.networks.reading_layers import BASE
from sevens_env._agents.player import Player
from sevens_env._agents.policies import PolicyPlayer
from sevens_env._engine.threads import in_order, slices
from sevens_env._util.errors import SevensError
from sevens_env.training._config import CRITIC, DISTILLATION, MOVES, PLAYOUTS, RANKING, Config
from sevens_env.training._distributed import Ranks
from sevens_env.training._league import League
from sevens_env.training._methods.critic import Critic
from sevens_env.training._methods.distillation import Distillation
from sevens_env.training._methods.method import Method
from sevens_env.training._methods.own_loss import OwnLoss
from sevens_env.training._methods.playouts import Playouts
from sevens_env.training._methods.ranking import Ranking
from sevens_env.training._methods.rollouts import Rollout
from sevens_env.training._models.making import make_model
from sevens_env.training._models.model import NAN_GRADIENT, StoredModel, Tensors
from sevens_env.training._models.own import OwnModel
from sevens_env.training._optimizers import Optimizers
from sevens_env.training._start import LOGIT_SCALE, Start

_METHODS: dict[str, type[Method]] = {
    PLAYOUTS: Playouts,
    CRITIC: Critic,
    RANKING: Ranking,
    DISTILLATION: Distillation,
}


_TRIAL_DECISIONS = 64
_STAGE_START = "second_stage_start"


class UserCode(NamedTuple):
    """A network or a loss that was given as an object, which its name may not be able to import."""

    network: Callable[..., Any] | None = None
    loss: Callable[..., Any] | None = None


@dataclass
class LearnerState:
    steps: int = 0
    updates: int = 0
    tensors: Tensors = field(default_factory=dict)

    @classmethod
    def starting_with(cls, start: Start) -> "LearnerState":
        return cls(tensors=_named("network", start.weights) | _stored_scale(start.scale))

    def under(self, prefix: str) -> Tensors:
        start = f"{prefix}/"
        return {
            name.removeprefix(start): values
            for name, values in self.tensors.items()
            if name.startswith(start)
        }


def _stored_scale(scale: float) -> Tensors:
    return {} if scale == 1 else {LOGIT_SCALE: np.array(scale)}


def _named(prefix: str, tensors: Tensors) -> Tensors:
    return {f"{prefix}/{name}": values for name, values in tensors.items()}


class Learner:
    def __init__(
        self,
        config: Config,
        ranks: Ranks,
        state: LearnerState,
        unnamed: dict[str, Player],
        code: UserCode,
    ) -> None:
        self._whole_run, self._ranks, self._code = config, ranks, code
        self.steps, self.updates = state.steps, state.updates
        self._league = League(config, unnamed)
        weights, self._stage_start = state.under("network"), int(state.tensors.get(_STAGE_START, 0))
        if config.network == MOVES and "trust" in weights:
            config = config.second_stage(
                tuple(weights[name].shape[-1] for name in ("cells.weight", "others.weight"))
            )
        self._begin_stage(config, state, code)

    @property
    def sharpness(self) -> float:
        return self._config.sharpness

    def _begin_second_stage(self) -> None:
        assert isinstance(self.model, StoredModel)
        base = self.model.network(self.weights, self.sharpness).tensors
        self._stage_start, self._league.snapshots = self.steps, []
        start = LearnerState.starting_with(Start({BASE + name: values for name, values in base.items()}))
        self._begin_stage(self._whole_run.second_stage(), start, self._code)

    @property
    def _stage_end(self) -> int:
        return self._config.first_stage_steps

    def _begin_stage(self, config: Config, state: LearnerState, code: UserCode) -> None:
        self._config, ranks = config, self._ranks
        with _seeded_torch(config.seed, ranks.device):
            self.model = make_model(
                config,
                state.under("network"),
                float(state.tensors.get(LOGIT_SCALE, 1)),
                code.network,
                ranks.device,
            )
            own_loss = (
                OwnLoss(code.loss or imported(config.loss, "the loss"), config.loss) if config.loss else None
            )
            self._method = _METHODS[config.method](config, own_loss).to(ranks.device)
        named = (*self.model.named_parameters(), *self._method.named_parameters("method"))
        self._parameters = {name: parameter for name, parameter in named if parameter.requires_grad}
        self._optimizer = Optimizers(config.optimizer, self._parameters, [self.model, self._method])
        self._restore(state)
        self.weights = self.model.tensors()
        self.code_marks = {
            f"{name} arguments": found
            for name, given in code._asdict().items()
            if (found := _arguments_of(given))
        }
        if own_loss:
            self._try_the_loss()
            self.code_marks |= self._marks_of(own_loss)

    def _try_the_loss(self) -> None:
        """Before anything is written, and leaving all as it was."""
        with _seeded_torch(0, self._ranks.device):
            self._method.loss(
                self.model, self._gather(_TRIAL_DECISIONS, np.random.default_rng(0)), 0.0
            ).total.backward()
        gradients = [each.grad for each in self.model.parameters() if each.grad is not None]
        if not gradients:
            raise SevensError(
                f"the loss {self._config.loss} has no gradient for the network; compute it from batch.logits"
            )
        if not all(each.isfinite().all() for each in gradients):
            raise SevensError(f"the loss {self._config.loss} cannot be learned from: {NAN_GRADIENT}")
        self.model.load(self.weights)  # batch norm has seen those rows

    def _marks_of(self, loss: OwnLoss) -> dict[str, Any]:
        """What it makes of a fixed batch, unless it has a state or luck of its own."""
        with _seeded_torch(0, self._ranks.device):
            first, again = (loss.on_trial(self.model) for _ in range(2))
        return {"loss": first} if first and first == again else {}

    def player(self, weights: Tensors, name: str = "the learner") -> PolicyPlayer:
        return self.model.player(weights, self._config.sharpness, name)

    def update(self) -> dict[str, float]:
        """Learn from one batch of decisions, and return figures for the logs."""
        if self.steps >= self._stage_end:
            self._begin_second_stage()
        config, ranks = self._config, self._ranks
        random = np.random.default_rng([config.seed, self.updates, ranks.rank])
        decisions = min(config.batch, self._stage_end - self.steps)
        started = time.perf_counter()
        with _seeded_torch(hash((config.seed, self.updates, ranks.rank)), ranks.device):
            batch = self._gather(-(-decisions // ranks.count), random)
            gathered = time.perf_counter()
            figures = self._learn(batch, random)
        ranks.share_buffers(self.model)
        weights = self.model.tensors()
        floats = (values for values in weights.values() if values.dtype.kind == "f")
        if not math.isfinite(figures["train/loss"]) or not all(map(self._is_sound, floats)):
            raise SevensError(
                f"training diverged after {self.steps:,} steps: the loss or the weights became "
                "non-finite or huge. The last good state is saved; resume with a lower learning_rate"
            )

        self.weights, self.steps, self.updates = weights, self.steps + decisions, self.updates + 1
        if self.steps // config.snapshot_every > (self.steps - decisions) // config.snapshot_every:
            self._league.remember(weights)
        return figures | {
            "time/collecting": gathered - started,
            "time/learning": time.perf_counter() - gathered,
            "time/decisions_per_second": decisions / (time.perf_counter() - started),
        }

    def _is_sound(self, values: Any) -> bool:
        """A user's module may keep a mask of infinities."""
        return (
            has_sound_weights(values) if isinstance(self.model, StoredModel) else not np.isnan(values).any()
        )

    def _gather(self, decisions: int, random: np.random.Generator) -> Any:
        opponents = self._league.opponents(self.weights, self.player, random)
        learner = self.player(self.weights)
        stand_ins = self._league.playout_player, self._league.behaviour_player, self._league.teacher
        # A torch module on the CPU has the threads to itself.
        is_shared = (isinstance(self.model, StoredModel) or self._ranks.device.type == "cuda") and all(
            each.thread_safe for each in (*opponents, *stand_ins) if each
        )
        shares = [
            part.stop - part.start for part in slices(decisions, self._config.threads if is_shared else 1)
        ]
        rollouts = [
            Rollout(self._config, self._league, learner, opponents, share, own_random)
            for share, own_random in zip(shares, random.spawn(len(shares)), strict=True)
        ]
        with in_order(self._method.gather, rollouts, len(rollouts)) as gathered:
            parts = list(gathered)
        return parts[0]._make(map(np.concatenate, zip(*parts, strict=True)))

    def _learn(self, batch: Any, random: np.random.Generator) -> dict[str, float]:
        config = self._config
        progress = (self.steps - self._stage_start) / (self._stage_end - self._stage_start)
        rate = config.scheduled("learning_rate", progress)
        logged, has_users_code = list[dict[str, float]](), config.loss or isinstance(self.model, OwnModel)
        for _ in range(config.epochs):
            order = random.permutation(len(batch.masks))
            order = np.resize(order, max(len(order), 2 * config.minibatches))  # batch norm needs two rows
            for rows in np.array_split(order, config.minibatches):  # a fixed number keeps ranks in step
                loss = self._method.loss(self.model, batch._make(part[rows] for part in batch), progress)
                self._optimizer.zero_grad()
                loss.total.backward()
                self._ranks.average_gradients(self._parameters.values())
                norm = torch.nn.utils.clip_grad_norm_(self._parameters.values(), config.max_gradient_norm)
                if has_users_code and norm.isnan() and loss.total.isfinite():
                    raise SevensError(
                        f"the network {config.network} cannot go on after {self.steps:,} steps: "
                        f"{NAN_GRADIENT}. The last good state is saved"
                    )
                self._optimizer.step(rate)
                figures = loss.figures | {"loss": loss.total, "gradient_norm": norm}
                logged.append({f"train/{name}": value.item() for name, value in figures.items()})
        means = {name: sum(each[name] for each in logged) / len(logged) for name in logged[0]}
        return means | {
            "train/learning_rate": rate,
            "train/entropy_bonus": config.scheduled("entropy", progress),
        }

    def state(self) -> LearnerState:
        tensors = _named("network", self.weights) | _named("method", self._method.tensors())
        tensors |= _named("optimizer", self._optimizer.tensors()) | _stored_scale(self.model.scale)
        tensors |= {_STAGE_START: np.array(self._stage_start)} if self._stage_start else {}
        for index, snapshot in enumerate(self._league.snapshots):
            tensors |= _named(f"snapshot/{index}", snapshot)
        return LearnerState(self.steps, self.updates, tensors)

    def _restore(self, state: LearnerState) -> None:
        if state.updates:
            self._method.load(state.under("method"))
        self._optimizer.load(state.under("optimizer"))
        sizes = {name: values.shape for name, values in self.model.tensors().items()}
        while snapshot := state.under(f"snapshot/{len(self._league.snapshots)}"):
            if {name: values.shape for name, values in snapshot.items()} != sizes:
                raise SevensError("a saved snapshot does not fit the network")
            self._league.snapshots.append(snapshot)


def _arguments_of(code: Any) -> str:
    """Those of a `partial`, as far as they are plain values."""
    given = [*enumerate(code.args), *code.keywords.items()] if isinstance(code, partial) else []
    plain = (f"{name}={value!r}" for name, value in given if isinstance(value, int | float | str | None))
    return ", ".join(sorted(plain))


@contextmanager
def _seeded_torch(seed: int, device: torch.device) -> Iterator[None]:
    """For new weights and dropout. The user's own generator is left as it was."""
    with torch.random.fork_rng(devices=[device] if device.type == "cuda" else []):
        torch.default_generator.manual_seed(seed)
        if device.type == "cuda":
            torch.cuda.default_generators[device.index].manual_seed(seed)
        yield

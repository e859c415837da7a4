"""A user's own loss, in place of PPO's."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import torch

from sevens_env._agents.trials import trial_positions
from sevens_env._util.errors import SevensError
from sevens_env.training._methods.ppo import Batch, Loss, batch_loss
from sevens_env.training._models.model import ABSENT, Model


class OwnLoss(NamedTuple):
    function: Callable[[Batch], Any]
    name: str

    def __call__(self, batch: Batch) -> Loss:
        try:
            total = self.function(batch)
        except Exception as error:
            raise SevensError(f"the loss {self.name} raised {type(error).__name__}: {error}") from error
        is_tensor = isinstance(total, torch.Tensor)
        if not (is_tensor and total.shape in ((), (1,)) and total.is_floating_point()):
            what = (
                f"{total.dtype} of shape {tuple(total.shape)}" if is_tensor else f"a {type(total).__name__}"
            )
            raise SevensError(
                f"the loss {self.name} must return a scalar tensor, such as a mean over the rows, not {what}"
            )
        if not total.requires_grad:
            raise SevensError(
                f"the loss {self.name} has no gradient; compute it from batch.logits, with torch operations"
            )
        if not total.isfinite() and batch.logits.isfinite().all():
            raise SevensError(
                f"the loss {self.name} is {total.item()}. Illegal actions have a probability of zero: take "
                "logarithms with log_softmax(), not softmax().log()"
            )
        with torch.no_grad():
            figures = batch_loss(batch).figures
        return Loss(total.squeeze(), figures)

    def on_trial(self, model: Model) -> list[float]:
        """Its value and two sums of its gradient on a fixed batch, which tell it from another loss."""
        (observations, masks), random = trial_positions(model.encoding), np.random.default_rng(0)
        logits, old, noise = (
            model.tensor(np.where(masks, random.normal(0, 0.3, masks.shape), ABSENT).astype(np.float32))
            for _ in range(3)
        )
        batch = Batch(
            logits=logits.requires_grad_(),
            old_logits=old.log_softmax(dim=1),
            masks=model.tensor(masks != 0),
            observations=model.tensor(observations).float(),
            actions=noise.argmax(dim=1),
            advantages=model.tensor(random.normal(size=len(masks)).astype(np.float32)),
            progress=0.25,
            clip_range=0.2,
            entropy_bonus=0.01,
        )
        with suppress(SevensError, RuntimeError):  # it may insist on real rows
            (gradient,) = torch.autograd.grad(total := self(batch).total, logits)
            found = [total.item(), gradient.abs().sum().item(), (gradient * noise)[batch.masks].sum().item()]
            return found if np.isfinite(found).all() else []
        return []

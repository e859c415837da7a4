"""A user's own loss, in place of PPO's."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch

from sevens_env._agents.formats.specs import imported
from sevens_env._util.errors import SevensError
from sevens_env.training._config import Config
from sevens_env.training._methods.ppo import Batch, Loss, batch_loss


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


def own_loss(config: Config, supplied: dict[str, Any]) -> OwnLoss | None:
    name = config.loss
    return OwnLoss(supplied.get(name) or imported(name, "the loss"), name) if name else None

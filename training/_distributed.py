"""Training on several processes, as torchrun starts them."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

import torch
import torch.distributed as dist

from sevens_env._util.errors import SevensError

Outcome = TypeVar("Outcome")


@dataclass(frozen=True)
class Ranks:
    """This process's place among those of a run. Rank 0 alone reads and writes the run folder."""

    device: torch.device = torch.device("cpu")  # noqa: RUF009 (it is immutable)
    rank: int = 0
    count: int = 1

    def from_first(self, work: Callable[[], Outcome]) -> Outcome:
        """Rank 0 does the work, and every rank gets its outcome, or its refusal."""
        box: list[Any] = [None]
        try:
            box = [work() if self.rank == 0 else None]
        except SevensError as error:
            box = [error]
        if self.count > 1:
            dist.broadcast_object_list(box, src=0)
        if isinstance(box[0], SevensError):
            raise box[0]
        return box[0]

    def in_any(self, is_so: bool) -> bool:
        flag = torch.tensor(int(is_so))
        if self.count > 1:
            dist.all_reduce(flag)
        return bool(flag)

    def average_gradients(self, parameters: Iterable[torch.Tensor]) -> None:
        if self.count > 1:
            gradients = []
            for parameter in parameters:
                if parameter.grad is None:  # unused in this rank's batch, but perhaps not in another's
                    parameter.grad = torch.zeros_like(parameter)
                gradients.append(parameter.grad)
            joined = torch.cat([each.flatten() for each in gradients])  # each exchange costs a round trip
            dist.all_reduce(joined)
            for gradient, total in zip(
                gradients, joined.split([each.numel() for each in gradients]), strict=True
            ):
                gradient.copy_(total.view_as(gradient) / self.count)

    def share_buffers(self, module: torch.nn.Module) -> None:
        """Such as batch norm's statistics, which follow each rank's own batches."""
        if self.count > 1:
            for buffer in module.buffers():
                dist.broadcast(buffer, src=0)


@contextmanager
def joined_ranks() -> Iterator[Ranks]:
    if int(os.environ.get("WORLD_SIZE", "1")) == 1:
        yield Ranks()
    elif dist.is_initialized():
        yield Ranks(rank=dist.get_rank(), count=dist.get_world_size())
    else:
        dist.init_process_group("cpu:gloo,cuda:nccl" if torch.cuda.is_available() else "gloo")
        try:
            yield Ranks(rank=dist.get_rank(), count=dist.get_world_size())
        finally:
            dist.destroy_process_group()


def checked_device(name: str) -> torch.device:
    kind, _, number = name.partition(":")
    if kind not in ("cpu", "cuda") or (number and not number.isdecimal()):
        raise SevensError(f"device must be cpu, cuda or cuda:N, not {name!r}")
    if kind == "cpu":
        return torch.device("cpu")
    index = int(number or os.environ.get("LOCAL_RANK", "0"))
    if index >= torch.cuda.device_count():
        raise SevensError(
            f"device is {name}, but torch finds {torch.cuda.device_count()} CUDA devices; use cpu"
        )
    if int(os.environ.get("WORLD_SIZE", "1")) > 1:
        torch.cuda.set_device(index)  # NCCL works on the current device
    return torch.device("cuda", index)

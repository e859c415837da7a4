"""Calling and copying a user's torch module. Torch is imported only once there is such a module."""

import copy
import inspect
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from typing import Any

from sevens_env._util.arrays import Array, Bytes


def unwrapped(policy: Any) -> Any:
    """Without `torch.compile` or `DataParallel`, which hide its signature and rename its weights."""
    kinds = {f"{kind.__module__.partition('.')[0]}.{kind.__name__}" for kind in type(policy).__mro__}
    if "torch.OptimizedModule" in kinds:
        return unwrapped(next(policy.children()))
    is_parallel = kinds & {"torch.DataParallel", "torch.DistributedDataParallel"}
    return unwrapped(policy.module) if is_parallel else policy


def declared_observation(policy: Any) -> str | None:
    declared = getattr(unwrapped(policy), "observation", None)
    return declared if isinstance(declared, str) else None


def inputs_taken(policy: Any) -> int:
    """2 for the observations and the masks, or 1 if it has no place for the masks."""
    call = getattr(unwrapped(policy), "forward", policy)
    if schema := getattr(call, "schema", None):  # TorchScript
        return min(sum(each.name != "self" for each in schema.arguments), 2)
    try:
        inspect.signature(call).bind(None, None)
    except TypeError:
        return 1
    except ValueError:  # compiled code has no signature
        pass
    return 2


def module_inputs(
    module: Any, observations: Array, masks: Bytes, state: Iterable[Array] = ()
) -> tuple[Any, ...]:
    """On the module's device, and in its precision."""
    import torch

    device = next((tensor.device for tensor in chain(module.parameters(), module.buffers())), "cpu")
    dtypes = {tensor.dtype for tensor in module.parameters() if tensor.is_floating_point()}
    dtype = dtypes.pop() if len(dtypes) == 1 else torch.float32
    inputs = torch.from_numpy(observations).to(device).to(dtype, copy=True)  # bytes travel, not floats
    parts = (
        torch.from_numpy(part.copy()).to(device, dtype if part.dtype.kind == "f" else None) for part in state
    )
    return inputs, torch.from_numpy(masks != 0).to(device), *parts


def plain_copy(module: Any) -> Any:
    """A deep copy with no wrappers, even of a module that keeps a result, which `deepcopy` alone refuses."""
    import torch

    class Detaching(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, call: Any, _: Any, arguments: Any = (), keywords: Any = None) -> Any:
            if call is torch.Tensor.__deepcopy__ and not arguments[0].is_leaf:
                return arguments[0].detach().clone()
            return call(*arguments, **keywords or {})

    with Detaching():
        return copy.deepcopy(unwrapped(module))


@contextmanager
def evaluating(module: Any) -> Iterator[None]:
    """Dropout would add luck, and batch norm would learn from these games."""
    training = [part for part in module.modules() if getattr(part, "training", False)]
    try:
        for part in training:
            part.training = False
        yield
    finally:
        for part in training:
            part.training = True

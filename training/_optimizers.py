"""Adam, and Muon for the weight matrices if the config asks for it, behind one state."""

from collections.abc import Iterable

import numpy as np
import torch
from torch import nn

from sevens_env._util.arrays import as_array
from sevens_env._util.errors import SevensError
from sevens_env.training._config import MUON
from sevens_env.training._models.model import Tensors

_NARROWEST = 9  # Muon suits hidden layers, and not a head with a few outputs
_MOMENTUM, _WEIGHT_DECAY, _ADAMS_STEP_SIZE = 0.95, 0.1, 0.2
_QUINTIC, _ITERATIONS = (3.4445, -4.775, 2.0315), 5  # from Jordan et al., "Muon" (2024)


class _Muon(torch.optim.Optimizer):
    """`torch.optim.Muon` in float32. Its bfloat16 is emulated on many CPUs, and then takes half of a run."""

    def __init__(self, matrices: Iterable[nn.Parameter]) -> None:
        super().__init__(matrices, {"lr": 0.0})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        rate = self.param_groups[0]["lr"]
        by_shape: dict[torch.Size, list[tuple[nn.Parameter, torch.Tensor]]] = {}
        for matrix in self.param_groups[0]["params"]:
            if matrix.grad is not None:
                if not self.state[matrix]:
                    self.state[matrix]["momentum_buffer"] = torch.zeros_like(matrix)
                momentum = self.state[matrix]["momentum_buffer"]
                ahead = matrix.grad.lerp(momentum.lerp_(matrix.grad, 1 - _MOMENTUM), _MOMENTUM)
                by_shape.setdefault(matrix.shape, []).append((matrix, ahead))
        for shape, alike in by_shape.items():
            matrices, directions = zip(*alike, strict=True)
            size = rate * _ADAMS_STEP_SIZE * max(shape) ** 0.5  # so that one learning rate serves both
            for matrix, direction in zip(matrices, _orthogonalised(torch.stack(directions)), strict=True):
                matrix.mul_(1 - rate * _WEIGHT_DECAY).sub_(direction, alpha=size)


def _orthogonalised(stack: torch.Tensor) -> torch.Tensor:
    """Newton-Schulz iteration, which brings each matrix's singular values near 1."""
    if stack.shape[1] > stack.shape[2]:
        return _orthogonalised(stack.mT).mT
    stack = stack / torch.linalg.matrix_norm(stack, keepdim=True).clamp(min=1e-7)
    first, third, fifth = _QUINTIC
    for _ in range(_ITERATIONS):
        square = stack @ stack.mT
        stack = first * stack + (third * square + fifth * square @ square) @ stack
    return stack


class Optimizers:
    def __init__(self, name: str, parameters: dict[str, nn.Parameter], modules: list[nn.Module]) -> None:
        linear = [each.weight for module in modules for each in module.modules() if type(each) is nn.Linear]
        suited = {id(each) for each in linear if name == MUON and min(each.shape) >= _NARROWEST}
        matrices = {name: each for name, each in parameters.items() if id(each) in suited}
        rest = {name: each for name, each in parameters.items() if name not in matrices}
        self._parts: list[tuple[torch.optim.Optimizer, dict[str, nn.Parameter]]] = []
        if rest:
            self._parts.append((torch.optim.Adam(rest.values(), fused=True), rest))
        self.has_muon = bool(matrices)
        if matrices:
            self._parts.append((_Muon(matrices.values()), matrices))

    def zero_grad(self) -> None:
        for optimizer, _ in self._parts:
            optimizer.zero_grad()

    def step(self, learning_rate: float) -> None:
        for optimizer, _ in self._parts:
            optimizer.param_groups[0]["lr"] = learning_rate
            optimizer.step()

    def tensors(self) -> Tensors:
        """Named "parameter/moment"."""
        return {
            f"{name}/{moment}": np.array(as_array(values))
            for optimizer, parameters in self._parts
            for name, parameter in parameters.items()
            for moment, values in optimizer.state.get(parameter, {}).items()
        }

    def load(self, tensors: Tensors) -> None:
        stored: dict[str, dict[str, torch.Tensor]] = {}
        for path, values in tensors.items():
            name, _, moment = path.rpartition("/")
            stored.setdefault(name, {})[moment] = torch.tensor(values)
        for optimizer, parameters in self._parts:
            state = {}
            for index, (name, parameter) in enumerate(parameters.items()):
                if moments := stored.get(name):
                    size = parameter.shape
                    is_adam = isinstance(optimizer, torch.optim.Adam)
                    shapes = (
                        {"step": (), "exp_avg": size, "exp_avg_sq": size}
                        if is_adam
                        else {"momentum_buffer": size}
                    )
                    if {moment: values.shape for moment, values in moments.items()} != shapes:
                        raise SevensError(f"the saved optimiser does not fit the network at {name}")
                    state[index] = moments
            optimizer.load_state_dict(optimizer.state_dict() | {"state": state})

"""Adam, and Muon for the weight matrices if the config asks for it, behind one state."""

import numpy as np
import torch
from torch import nn

from sevens_env._base.arrays import as_array
from sevens_env._base.errors import SevensError
from sevens_env.training._config import MUON
from sevens_env.training._models.model import Tensors

_NARROWEST = 9  # Muon suits hidden layers, and not a head with a few outputs


class Optimizers:
    def __init__(self, name: str, parameters: dict[str, nn.Parameter], modules: list[nn.Module]) -> None:
        if name == MUON and not hasattr(torch.optim, "Muon"):
            raise SevensError(f"the optimizer muon needs torch 2.9 or later, not {torch.__version__}")
        linear = [each.weight for module in modules for each in module.modules() if type(each) is nn.Linear]
        suited = {id(each) for each in linear if name == MUON and min(each.shape) >= _NARROWEST}
        matrices = {name: each for name, each in parameters.items() if id(each) in suited}
        rest = {name: each for name, each in parameters.items() if name not in matrices}
        self._parts: list[tuple[torch.optim.Optimizer, dict[str, nn.Parameter]]] = []
        if rest:
            self._parts.append((torch.optim.Adam(rest.values(), fused=True), rest))
        if matrices:  # scaled so that one learning rate serves both
            muon = torch.optim.Muon(matrices.values(), adjust_lr_fn="match_rms_adamw")
            self._parts.append((muon, matrices))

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

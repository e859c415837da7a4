"""Stable-Baselines3 `.zip` files as agents. Opening one runs its pickled code."""

import io
import zipfile
from typing import Any

import numpy as np

from sevens_env._agents.policies import NetworkAgent, PolicyAgent
from sevens_env._base.arrays import Array, Bytes
from sevens_env._base.errors import SevensError, blaming, needing_train_extra
from sevens_env._base.files import PathLike, read_bytes
from sevens_env._core.cards import ACTIONS
from sevens_env._core.observation import OBSERVATION_SIZE
from sevens_env._formats.agent_file import MAX_AGENT_BYTES
from sevens_env._networks.network import ACTIVATIONS, Network


class TorchPolicyAgent(PolicyAgent):
    """A policy with parts of its own, which only torch can run."""

    _thread_safe = False  # a policy keeps its last distribution

    def __init__(self, policy: Any, name: str, deterministic: bool) -> None:
        super().__init__(name, deterministic)
        self._policy = policy

    def _logits(self, observations: Bytes, masks: Bytes) -> Array:
        import torch

        with torch.no_grad():
            return self._policy.get_distribution(torch.tensor(observations)).distribution.logits.numpy()


def load_stock_agent(path: PathLike, deterministic: bool) -> PolicyAgent:
    with blaming(path):
        policy = _read_policy(read_bytes(path, MAX_AGENT_BYTES))
    network = _plain_mlp(policy)
    if network is None:
        return TorchPolicyAgent(policy, str(path), deterministic)
    return NetworkAgent(network, str(path), deterministic)


def _read_policy(content: bytes) -> Any:
    with needing_train_extra("a Stable-Baselines3 .zip"):
        import torch
        from stable_baselines3.common.save_util import load_from_zip_file
    try:
        if (
            sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(content)).infolist())
            > 4 * MAX_AGENT_BYTES
        ):
            raise SevensError("unpacks to more than the limit of 1 GiB")
        data: Any
        data, tensors, _ = load_from_zip_file(io.BytesIO(content), device="cpu")
        observations, actions = data["observation_space"], data["action_space"]
        if observations.shape != (OBSERVATION_SIZE,) or getattr(actions, "n", None) != ACTIONS:
            raise SevensError(
                f"was trained on observations of size {observations.shape} and actions {actions}; "
                f"Sevens has ({OBSERVATION_SIZE},) and Discrete({ACTIONS})"
            )
        with torch.random.fork_rng(devices=[]):  # building a policy must not disturb the user's seed
            policy = data["policy_class"](observations, actions, lambda _: 0.0, **data["policy_kwargs"])
        policy.load_state_dict(tensors["policy"])
    except SevensError:
        raise
    except Exception as error:  # unpickling can raise anything
        raise SevensError(f"is cut off, or is not a Stable-Baselines3 model ({error!r})") from None
    if not hasattr(policy, "action_net") or hasattr(policy, "lstm_actor"):
        raise SevensError(f"holds a {type(policy).__name__}; only PPO, MaskablePPO and A2C policies can play")
    if not all(tensor.isfinite().all() for tensor in policy.parameters()):
        raise SevensError("has non-finite weights")
    policy.set_training_mode(False)
    return policy


def _plain_mlp(policy: Any) -> Network | None:
    """The actor of an MlpPolicy with tanh or ReLU, or None for anything else."""
    from stable_baselines3.common.torch_layers import FlattenExtractor, MlpExtractor

    activation = policy.activation_fn.__name__.lower()
    is_plain = (
        type(policy.pi_features_extractor) is FlattenExtractor and type(policy.mlp_extractor) is MlpExtractor
    )
    if not is_plain or activation not in ACTIVATIONS:
        return None
    layers = [*policy.mlp_extractor.policy_net[::2], policy.action_net]
    tensors = {
        f"layers.{index}.{name}": np.array(tensor.detach().numpy(), np.float32)
        for index, layer in enumerate(layers)
        for name, tensor in layer.named_parameters()
    }
    return Network("mlp", tuple(layer.out_features for layer in layers[:-1]), activation, tensors)

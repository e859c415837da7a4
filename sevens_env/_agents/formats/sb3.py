"""Stable-Baselines3 `.zip` files as players. Opening one runs its pickled code."""

import inspect
import io
import json
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from sevens_env._agents.batched import ModulePlayer
from sevens_env._agents.formats.agent_file import MAX_AGENT_BYTES, checked_network, sha256_of
from sevens_env._agents.formats.preprocessing import Preprocessing, preprocessing_for
from sevens_env._agents.formats.sb3_inputs import check_inputs
from sevens_env._agents.modules import evaluating
from sevens_env._agents.networks.mlp import Normalizer
from sevens_env._agents.networks.network import Network, Shape
from sevens_env._agents.policies import NetworkPlayer, PolicyPlayer
from sevens_env._agents.recurrent.player import RecurrentPlayer
from sevens_env._agents.trials import trial_positions
from sevens_env._game.cards import ACTIONS
from sevens_env._game.observations.checking import checked_observations, rules_in
from sevens_env._game.observations.encodings import SIZES_IN_WORDS, Encoding
from sevens_env._game.rules import Rules
from sevens_env._util.arrays import Array, Bytes, as_array
from sevens_env._util.errors import BatchError, SevensError, blaming, needing_train_extra
from sevens_env._util.files import read_bytes

_NEEDED = ("policy_class", "policy_kwargs", "observation_space", "action_space", "num_timesteps", "_last_")


class Sb3Player(PolicyPlayer):
    """A policy with parts of its own, which only torch can run."""

    adapts = False
    thread_safe = False  # a policy keeps its last distribution

    def __init__(self, policy: Any, name: str, encoding: Encoding, preprocessing: Preprocessing) -> None:
        super().__init__(name, deterministic=False)
        self.policy, self.encoding, self.preprocess = policy, encoding, preprocessing
        self.takes_masks = "action_masks" in inspect.signature(policy.get_distribution).parameters

    def logits(self, observations: Array, masks: Bytes) -> Array:
        import torch

        def ask(rows: slice) -> Any:
            inputs = self.policy.obs_to_tensor(given[rows])[0]
            return self.policy.get_distribution(inputs, **self._masking(masks[rows])).distribution.logits

        given = self.preprocess(observations)
        with torch.no_grad():
            return as_array(self.answer_of(ask, observations, masks))

    def check_agrees_with_its_owner(self) -> None:
        """A subclass may do in `predict` or `forward` what `get_distribution` does not."""
        import torch

        observations, masks = trial_positions(self.encoding)
        logits = self.logits(observations, masks)
        given = self.preprocess(observations)
        masking = self._masking(masks)
        try:
            predicted = self.policy.predict(given, deterministic=True, **masking)[0]
            with torch.no_grad():
                trained, _, log_chances = self.policy(self.policy.obs_to_tensor(given)[0], True, **masking)
        except Exception as error:
            raise BatchError(f"agent {self.name} raised {type(error).__name__}: {error}") from error
        rows, best = np.arange(len(masks)), logits.max(axis=1)
        found = {"predict": logits[rows, predicted], "forward": logits[rows, as_array(trained)]}
        for method, values in [*found.items(), ("forward", as_array(log_chances))]:
            if not np.allclose(values, best, atol=1e-3):
                raise SevensError(
                    f"holds a {type(self.policy).__name__} whose {method} disagrees with its "
                    "get_distribution, so its probabilities are unknown; make them agree, "
                    "or wrap its predict in a sevens_env.Agent"
                )

    def as_module(self) -> ModulePlayer:
        """The actor as a plain torch module, for export."""
        from sevens_env._agents.formats.sb3_actor import Actor

        normalizer = self.preprocess.function
        if not isinstance(normalizer, Normalizer | None):
            raise SevensError(f"{self.name} cannot be exported with a function as its preprocess")
        player = ModulePlayer(Actor(self.policy, normalizer), self.encoding, self.name)
        player.adapts, player.sha256, trials = False, self.sha256, trial_positions(self.encoding)
        player.learned, player.deterministic = self.learned, self.deterministic
        player.temperature = self.temperature
        if not np.allclose(player.probabilities(*trials), self.probabilities(*trials), atol=1e-4):
            raise SevensError(f"{self.name} cannot be exported: its policy does more than its layers show")
        return player

    def _masking(self, masks: Bytes) -> dict[str, Array]:
        return {"action_masks": masks != 0} if self.takes_masks else {}


def read_sb3_player(path: Path, preprocessing: Preprocessing | None) -> PolicyPlayer:
    with blaming(path):
        content = read_bytes(path, MAX_AGENT_BYTES)
        data, policy = _read_policy(content)
        given = preprocessing or Preprocessing()
        encoding = given.encoding_for(policy.observation_space.shape)
        check_inputs(data, encoding, preprocessing)
        make = _recurrent_player if hasattr(policy, "lstm_actor") else _stateless_player
        player = make(policy, str(path), encoding, given)
    player.sha256, player.learned = sha256_of(content, given.content), _rules_last_seen(data, encoding)
    return player


def _stateless_player(policy: Any, name: str, encoding: Encoding, given: Preprocessing) -> PolicyPlayer:
    source = Sb3Player(policy, name, encoding, given)
    source.check_agrees_with_its_owner()
    network = _plain_mlp(source)
    return source if network is None else NetworkPlayer(network, name)


def _recurrent_player(policy: Any, name: str, encoding: Encoding, given: Preprocessing) -> PolicyPlayer:
    from sevens_env._agents.formats.sb3_actor import recurrent_cell

    return RecurrentPlayer(recurrent_cell(policy, name, encoding, given))


def _rules_last_seen(data: dict[str, Any], encoding: Encoding) -> Rules | None:
    """A model keeps the last rows that it was given, and bytes state their rules. Features do not."""
    last = data.get("_last_obs") if data.get("_last_original_obs") is None else data["_last_original_obs"]
    with suppress(SevensError, ValueError):
        if last is not None and encoding.derive is None:
            (rules,) = rules_in(*checked_observations(last, encoding))
            return rules
    return None


def snapshot_of(model: Any, name: str) -> PolicyPlayer:
    """A frozen copy of the actor of a model in training, with its `VecNormalize` statistics, if any."""
    wrapper = model.get_vec_normalize_env()
    given = Preprocessing() if wrapper is None else preprocessing_for(wrapper)
    with blaming("the model"):
        encoding = given.encoding_for(model.observation_space.shape)
        try:
            check_inputs(
                vars(model) | {"_last_original_obs": wrapper and wrapper.get_original_obs()}, encoding, given
            )
        except SevensError:
            raise SevensError(
                "is under a wrapper that changes its observations, so its copies would play wrongly"
            ) from None
    with evaluating(model.policy):
        if hasattr(model.policy, "lstm_actor"):
            return _recurrent_player(model.policy, name, encoding, given)
        return Sb3Player(model.policy, name, encoding, given).as_module()


def _read_policy(content: bytes) -> tuple[dict[str, Any], Any]:
    with needing_train_extra("a Stable-Baselines3 .zip"):
        import torch
        from stable_baselines3.common.save_util import load_from_zip_file
    try:
        archive = zipfile.ZipFile(io.BytesIO(content))
        if sum(each.file_size for each in archive.infolist()) > 4 * MAX_AGENT_BYTES:
            raise SevensError("unpacks to more than the limit of 1 GiB")
        # Schedules and the like may need the owner's code, and play needs none of them.
        unneeded = {key: None for key in json.loads(archive.read("data")) if not key.startswith(_NEEDED)}
        data: Any
        data, tensors, _ = load_from_zip_file(io.BytesIO(content), custom_objects=unneeded, device="cpu")
        if not {"policy_class", "policy_kwargs"} <= data.keys():  # the library has warned of the cause
            raise ImportError("its policy's classes are not where they were when it was saved")
        observations, actions = data["observation_space"], data["action_space"]
        if observations.shape is None:
            raise SevensError(
                f"was trained on a {type(observations).__name__.lower()} of observations, and an agent takes "
                'the flat array: train "MlpPolicy" on sevens_env.sb3_vec_env or "sevens_env:Sevens-v0", '
                "or wrap the model's predict in a sevens_env.Agent"
            )
        if getattr(actions, "n", None) != ACTIONS:
            raise SevensError(
                f"was trained on observations of size {observations.shape} and actions {actions}; "
                f"Sevens has {SIZES_IN_WORDS}, and Discrete({ACTIONS})"
            )
        with torch.random.fork_rng(devices=[]):  # building a policy must not disturb the user's seed
            policy = data["policy_class"](observations, actions, lambda _: 0.0, **data["policy_kwargs"])
        policy.load_state_dict(tensors["policy"])
    except SevensError:
        raise
    except ImportError as error:
        raise SevensError(f"needs code that cannot be imported here: {error}") from None
    except Exception as error:  # unpickling can raise anything
        raise SevensError(f"is cut off, or is not a Stable-Baselines3 model ({error!r})") from None
    if not hasattr(policy, "action_net"):
        raise SevensError(
            f"holds a {type(policy).__name__}; only PPO, MaskablePPO, RecurrentPPO and A2C policies can play"
        )
    if not all(tensor.isfinite().all() for tensor in policy.parameters()):
        raise SevensError("has non-finite weights")
    policy.set_training_mode(False)
    return data, policy


def _plain_mlp(source: Sb3Player) -> Network | None:
    """The actor as a stored network, if it is built like one, and gives the same probabilities."""
    from torch import nn

    policy, normalizer = source.policy, source.preprocess.function
    body = getattr(policy.mlp_extractor, "policy_net", None)
    if (
        source.encoding.is_wide
        or not isinstance(body, nn.Sequential)
        or not isinstance(normalizer, Normalizer | None)
    ):
        return None
    layers = [*list(body)[::2], policy.action_net]
    activations = {type(layer) for layer in list(body)[1::2]} or {nn.Tanh}
    if activations not in ({nn.Tanh}, {nn.ReLU}) or any(type(layer) is not nn.Linear for layer in layers):
        return None
    if [type(part) for part in policy.pi_features_extractor.children()] != [nn.Flatten]:
        return None
    tensors = {
        f"layers.{index}.{name}": np.array(as_array(tensor), np.float32)
        for index, layer in enumerate(layers)
        for name, tensor in layer.named_parameters()
    }
    shape = {
        "kind": "mlp",
        "widths": [layer.out_features for layer in layers[:-1]],
        "activation": activations.pop().__name__,
        "observation": source.encoding.name,
        "normalized": normalizer is not None,
    }
    try:
        network = checked_network(Shape.parse(shape), tensors | (normalizer.tensors if normalizer else {}))
    except SevensError:  # beyond what an agent file holds
        return None
    observations, masks = trial_positions(source.encoding)
    gaps = np.where(masks, network.logits(observations, masks) - source.logits(observations, masks), np.nan)
    spreads = np.nanmax(gaps, axis=1) - np.nanmin(gaps, axis=1)
    return network if (spreads < 1e-4 * max(np.nanmax(abs(gaps)), 1)).all() else None

"""Agent files: ours, ONNX and stock Stable-Baselines3."""

import json
import pickle

import gymnasium
import numpy as np
import onnx
import onnxruntime
import pytest
import safetensors
import safetensors.numpy
import torch
from helpers import SAMPLES, positions, python
from sb3_contrib import MaskablePPO
from stable_baselines3 import PPO

from sevens_env import SevensError, evaluate, export_agent, load_agent
from sevens_env._agents.formats.exporting import stored_network
from sevens_env._agents.networks.compiled_moves import features
from sevens_env.training._models.moves import MovesModel

SAMPLE = SAMPLES / "agent-v1.safetensors"


@pytest.fixture(scope="module")
def batch():
    return positions()


def altered(folder, tensors=None, **header):
    with safetensors.safe_open(SAMPLE, "numpy") as file:
        stored = json.loads(file.metadata()["sevens_env"])
    weights = {
        name: w
        for name, w in (safetensors.numpy.load_file(SAMPLE) | (tensors or {})).items()
        if w is not None
    }
    safetensors.numpy.save_file(
        weights, folder / "bad.safetensors", {"sevens_env": json.dumps(stored | header)}
    )
    return folder / "bad.safetensors"


@pytest.mark.parametrize("source", ["champion", SAMPLE])
def test_an_exported_agent_gives_the_torch_networks_probabilities(source, batch, tmp_path):
    network, header = stored_network(source)
    module, found = MovesModel(network.shape.widths, network.shape.house_rules), features(*batch, 0)
    module.encoding = network.encoding
    module.load(network.tensors)
    by_slot = (module(*batch).logits / header.temperature).softmax(1).detach().numpy()
    export_agent(source, tmp_path / "agent.safetensors")
    exported = np.take_along_axis(
        load_agent(tmp_path / "agent.safetensors").probabilities(*batch), found.cards, 1
    )
    has_card = (found.cards >= 0) & (found.cards < 52)
    assert exported[has_card] == pytest.approx(by_slot[has_card], abs=1e-4)


def test_an_exported_agent_plays_on_numpy_alone():
    script = (
        "import sys; sys.modules.update(torch=None, numba=None)\n"
        "import sevens_env; game = sevens_env.Game(seed=0); agent = sevens_env.load_agent('champion')\n"
        "while not game.over: game.play(agent(game.observe(game.seat)))\n"
        "print(min(game.scores))"
    )
    assert python("-c", script).stdout == "0\n"


@pytest.mark.parametrize("rows", [1, 7, 192])
def test_onnx_gives_the_same_logits_at_any_batch_size(rows, batch, tmp_path):
    export_agent("champion", tmp_path / "agent.onnx")
    onnx.checker.check_model(tmp_path / "agent.onnx", full_check=True)
    observations, masks = (part[np.argsort(batch[1].sum(axis=1))[-rows:]] for part in batch)
    session = onnxruntime.InferenceSession(tmp_path / "agent.onnx")
    logits = session.run(None, {"observation": observations.astype(np.float32)})[0]
    network, header = stored_network("champion")
    expected = network.logits(observations, masks) / header.temperature
    chosen_among = (masks == 1) & (masks.sum(axis=1, keepdims=True) > 1)
    assert logits[chosen_among] == pytest.approx(expected[chosen_among], abs=1e-3)
    agent = pickle.loads(pickle.dumps(load_agent(tmp_path / "agent.onnx")))
    assert agent.probabilities(*batch) == pytest.approx(
        load_agent("champion").probabilities(*batch), abs=1e-4
    )


@pytest.mark.parametrize(
    ("algorithm", "shape"),
    [
        (MaskablePPO, {}),
        (PPO, {"net_arch": [32], "activation_fn": torch.nn.ReLU}),
        (PPO, {"net_arch": []}),
        (MaskablePPO, {"activation_fn": torch.nn.ELU}),
    ],
)
def test_a_stock_model_plays_and_exports_with_its_own_probabilities(algorithm, shape, batch, tmp_path):
    model = algorithm("MlpPolicy", gymnasium.make("sevens_env:Sevens-v0"), policy_kwargs=shape, seed=0)
    torch.nn.init.normal_(model.policy.action_net.weight, std=0.1)
    model.save(tmp_path / "model.zip")
    logits = model.policy.get_distribution(torch.tensor(batch[0])).distribution.logits
    expected = logits.masked_fill(torch.tensor(batch[1] == 0), -torch.inf).softmax(1).detach().numpy()
    files = ["model.zip"]
    if shape.get("activation_fn") is torch.nn.ELU:
        files += ["model.onnx"]
        with pytest.raises(SevensError, match="tanh or ReLU"):
            export_agent(tmp_path / "model.zip", tmp_path / "model.safetensors")
    else:
        files += ["model.safetensors", "model.onnx"]
    for name in files:
        if name != "model.zip":
            export_agent(tmp_path / "model.zip", tmp_path / name)
        assert load_agent(tmp_path / name).probabilities(*batch) == pytest.approx(expected, abs=1e-4)
        assert evaluate(tmp_path / name, tmp_path / name, games=8)[0].agent_sha256


def test_a_policy_with_the_wrong_observation_size_is_named(tmp_path):
    PPO("MlpPolicy", "CartPole-v1").save(tmp_path / "pole.zip")
    export_agent(SAMPLE, tmp_path / "pole.onnx")
    model = onnx.load(tmp_path / "pole.onnx")
    del model.graph.node[:], model.graph.initializer[:]
    model.graph.node.append(onnx.helper.make_node("Identity", ["observation"], ["logits"]))
    model.graph.input[0].type.tensor_type.shape.dim[1].dim_value = 53
    onnx.save(model, tmp_path / "pole.onnx")
    for name in ("pole.zip", "pole.onnx"):
        with pytest.raises(SevensError, match=f"{name}.*size.*266"):
            load_agent(tmp_path / name)


@pytest.mark.parametrize("suffix", [".safetensors", ".onnx", ".zip"])
def test_a_cut_off_file_is_named(suffix, tmp_path):
    path = tmp_path / f"agent{suffix}"
    if suffix == ".zip":
        PPO("MlpPolicy", gymnasium.make("sevens_env:Sevens-v0")).save(path)
    else:
        export_agent(SAMPLE, path)
    path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(SevensError, match=f"agent{suffix}: is cut off"):
        load_agent(path)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 5, "novelty": 1}, "format version 5, newer"),
        ({"observation_version": 2}, "observation version 2"),
        ({"network": {"kind": "moves", "widths": [10**9], "activation": "relu"}}, "widths.1: .* 2,048"),
        ({"network": {"kind": "moves", "widths": [4] * 99, "activation": "relu"}}, "at most 8"),
        ({"network": {"kind": "moves", "widths": [], "activation": "relu"}}, "at least one width"),
        ({"tensors": {"layers.0.bias": None}}, "lacks the weights layers.0.bias"),
        ({"tensors": {"spare": np.zeros(1, np.float32)}}, "does not use: 'spare'"),
        ({"tensors": {"layers.1.bias": np.zeros(2, np.float32)}}, "layers.1.bias is F32 of shape"),
        ({"tensors": {"layers.1.bias": np.full(1, np.nan, np.float32)}}, "layers.1.bias has .* non-finite"),
    ],
)
def test_a_faulty_agent_file_is_refused_by_name(change, message, tmp_path):
    with pytest.raises(SevensError, match=f"bad.safetensors: .*{message}"):
        load_agent(altered(tmp_path, **change))

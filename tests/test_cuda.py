"""Training and playing on a GPU. Without one, these are skipped."""

import networks
import numpy as np
import pytest
import safetensors.torch
import torch
from helpers import positions
from runs import shrunken

from sevens_env import evaluate, export_agent, load_agent, policy_agent
from sevens_env.training import BeliefNetwork, ppo_loss, train
from sevens_env.training._settings.layers import shipped_configs

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")

BASE = {"steps": 2048, "batch": 1024, "evaluations": 1, "evaluation_games": 8, "evaluate_against": "random"}
BELIEFS = {"network": BeliefNetwork, "network_options": {"width": 16, "layers": 1}, "observation": "history"}
BELIEFS |= {"method": "ranking", "optimizer": "muon", "rules": "shichinarabe"}
RUNS = {
    "moves": ("quick", {}),
    "moves with a critic": ("quick", {"method": "critic"}),
    "reading": ("quick", {"network": "reading", "widths": [4, 4], "start_from": "champion"}),
    "memory": ("lstm", {}),
    "batch norm and dropout": (
        "own",
        {"network": "networks:Small", "opponents": {"self": 1, "snapshots": 1}},
    ),
    "own loss": ("suits", {"loss": ppo_loss}),
    "transformer": ("transformer", {}),
    "house rules": ("quick", {"rules": "shichinarabe", "method": "critic"}),
    "distillation": ("distil", {"teacher": "heuristic", "reading_share": 0}),
    "exact figures": ("small-deck", {"rules": "tiny", "network_options": {"rules": "tiny"}}),
    "beliefs": ("own", BELIEFS | {"opponents": {"self": 1, "heuristic": 1, "random": 1}}),
}


def start_run(name, out, device):
    config, settings = RUNS[name]
    figures = []
    train(config, out=out, device=device, callback=figures.append, **BASE | settings | {"threads": 3})
    return figures


def check_it_moves(figures, out, device):
    """From the device to the CPU, and back."""
    for steps, where in ((3072, "cpu"), (4096, device)):
        train(out=out, resume=True, steps=steps, device=where, callback=figures.append)
    assert [each["steps"] for each in figures] == [1024, 2048, 3072, 4096]
    assert all(0 < each["train/gradient_norm"] < np.inf for each in figures)


@pytest.mark.parametrize("name", RUNS)
def test_a_run_moves_between_the_gpu_and_the_cpu(name, tmp_path):
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    figures = start_run(name, tmp_path, "cuda")
    assert torch.cuda.max_memory_allocated() > before
    check_it_moves(figures, tmp_path, "cuda")


@pytest.mark.parametrize("config", shipped_configs())
def test_each_shipped_config_runs_all_its_stages_on_the_gpu(config, tmp_path):
    figures, settings = [], shrunken(config)
    train(config, out=tmp_path, device="cuda", callback=figures.append, **settings)
    assert figures[-1]["steps"] >= settings["steps"]
    assert all(np.isfinite(each["train/gradient_norm"]) for each in figures)


def test_a_network_learns_on_the_gpu(tmp_path):
    settings = BASE | {"steps": 400_000, "batch": 20_000, "threads": 4}
    agent = train("suits", out=tmp_path, device="cuda", **settings)
    assert evaluate(agent, "random", games=4000)[0].win_rate_interval[0] > 0.35


def test_what_was_trained_on_the_gpu_plays_as_its_export(tmp_path):
    train(out=tmp_path, device="cuda", temperature=1, **BASE | BELIEFS)
    module = BeliefNetwork(16, 1).cuda()
    module.load_state_dict(safetensors.torch.load_file(tmp_path / "weights.safetensors"))
    rows = positions(12, 4, "history", lambda _: "shichinarabe")
    found = policy_agent(module, "history").probabilities(*rows)
    assert found == pytest.approx(load_agent(tmp_path).probabilities(*rows), abs=1e-3)


@pytest.mark.parametrize("precision", [torch.float32, torch.bfloat16])
def test_a_module_on_the_gpu_is_evaluated_and_exported_and_stays_there(precision, tmp_path):
    module = networks.Small().to("cuda", precision)
    assert evaluate(policy_agent(module), "random", games=64)[0].games == 64
    export_agent(policy_agent(module), tmp_path / "a.onnx")
    rows = positions(8, 2)
    found = load_agent(tmp_path / "a.onnx").probabilities(*rows)
    assert found == pytest.approx(policy_agent(module).probabilities(*rows), abs=0.05)
    assert all(each.is_cuda and each.dtype == precision for each in module.parameters())

"""Any ordinary torch module plays, exports and trains; any other is refused in one line."""

import shutil
import sys

import numpy as np
import pytest
import torch
from helpers import house_rules, positions, random_rules, state_of
from scipy.special import softmax
from torch import nn
from torch.nn.utils import parametrizations

from sevens_env import Rules, SevensError, decode_moves, evaluate, export_agent, load_agent, policy_agent
from sevens_env.training import decode_moves_tensor, train

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::DeprecationWarning")
BRIEF = {"steps": 1030, "batch": 512, "evaluations": 1, "evaluation_games": 4, "evaluate_against": "random"}


def plain(*between, wrap=lambda layer: layer):
    return nn.Sequential(wrap(nn.Linear(266, 8)), *between, nn.Tanh(), nn.Linear(8, 53))


class Remembering(nn.Linear):
    def forward(self, observations):
        self.last = {"logits": super().forward(observations)}
        return self.last["logits"]


class Casting(nn.Linear):
    def forward(self, observations):
        return super().forward(observations.double())


ORDINARY = {
    "compiled": lambda: torch.compile(plain(), backend="eager"),
    "compiled inside": lambda: plain(wrap=lambda layer: torch.compile(layer, backend="eager")),
    "data parallel": lambda: nn.DataParallel(plain()),
    "script": lambda: torch.jit.script(plain(nn.Dropout(0.5))),
    "trace": lambda: torch.jit.trace(plain(), torch.zeros(2, 266)),
    "half": lambda: plain().half(),
    "bfloat16": lambda: plain().bfloat16(),
    "double": lambda: plain(nn.GELU()).double(),
    "casting": lambda: Casting(266, 53).double(),
    "rms norm": lambda: plain(nn.RMSNorm(8)),
    "weight norm": lambda: plain(wrap=parametrizations.weight_norm),
    "older weight norm": lambda: plain(wrap=nn.utils.weight_norm),
    "spectral norm": lambda: plain(wrap=parametrizations.spectral_norm),
    "older spectral norm": lambda: plain(wrap=nn.utils.spectral_norm),
    "remembering": lambda: Remembering(266, 53),
    "batch norm": lambda: plain(nn.BatchNorm1d(8)),
}


@pytest.fixture(scope="module")
def batch():
    return positions(12, 4)


def masked(logits, masks):
    return softmax(np.where(masks, logits, -np.inf), axis=1)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ORDINARY)
def test_an_ordinary_module_plays_exports_and_trains(kind, batch, tmp_path, capfd):
    torch.manual_seed(0)
    module = ORDINARY[kind]()
    rows = torch.tensor(batch[0]).to(next(module.parameters()).dtype)
    expected = masked(module.eval()(rows).detach().double().numpy(), batch[1])
    export_agent(module.train(), tmp_path / "a.onnx")
    for agent in (policy_agent(module), load_agent(tmp_path / "a.onnx")):
        assert agent.probabilities(*batch) == pytest.approx(
            expected, abs=0.02 if rows.element_size() < 4 else 1e-4
        )
    assert __file__.encode() not in (tmp_path / "a.onnx").read_bytes()

    run, options = tmp_path / "run", {"network": ORDINARY[kind], **BRIEF}
    train(out=run, callback=lambda _: False, **options)
    early = load_agent(run).probabilities(*batch)
    train(out=run, resume=True, **options)
    assert np.abs(load_agent(run).probabilities(*batch) - early).max() > 1e-3
    assert capfd.readouterr().out == ""


def test_a_softmax_is_read_as_probabilities_by_every_route(batch, tmp_path):
    torch.manual_seed(0)
    module = nn.Sequential(nn.Linear(266, 53), nn.Softmax(1))
    logits = module[0](torch.tensor(batch[0]).float()).detach().numpy()
    export_agent(module, tmp_path / "a.onnx")
    functions = [
        lambda rows: module(torch.tensor(rows).float()),
        lambda rows, masks: module(torch.tensor(rows).float()).detach().numpy() * masks,
    ]
    for agent in (*map(policy_agent, [module, *functions]), load_agent(tmp_path / "a.onnx")):
        assert agent.probabilities(*batch) == pytest.approx(masked(logits, batch[1]), abs=1e-4)
    assert policy_agent(lambda rows: np.abs(logits)).probabilities(*batch) == pytest.approx(
        masked(np.abs(logits), batch[1]), abs=1e-6
    )

    trained = [
        load_agent(
            train(
                out=tmp_path / str(len(end)), network=lambda end=end: nn.Sequential(*plain(), *end), **BRIEF
            )
        )
        for end in ([], [nn.Softmax(1)])
    ]
    assert trained[1].probabilities(*batch) == pytest.approx(trained[0].probabilities(*batch), abs=5e-3)


class Viewing(nn.Linear):
    def forward(self, observations):
        return super().forward(observations.view(len(observations), -1))


class Decoding(nn.Linear):
    observation = "history"

    def forward(self, observations):
        return super().forward(torch.as_tensor(decode_moves(observations, 8)[1]) / 52)


class DecodingTensors(nn.Linear):
    def forward(self, observations):
        return super().forward(torch.cat(decode_moves_tensor(observations, 4), dim=1) / 52)


class Branching(nn.Linear):
    def forward(self, observations):
        logits = super().forward(observations)
        return logits if observations[:, 52:104].mean() > 0.3 else -logits


@pytest.mark.slow
@pytest.mark.parametrize(
    ("make", "kind", "cause"),
    [
        (
            lambda: Viewing(266, 53),
            "compact",
            r"len\(x\) fixes the number of rows \(test_modules.py, line \d+\); write x.shape",
        ),
        (lambda: Decoding(8, 53), "history", "calls decode_moves.*decode_moves_tensor"),
        (lambda: Branching(266, 53), "compact", "converting a tensor to a python boolean"),
    ],
)
def test_what_cannot_be_exported_is_refused_in_one_line_before_any_file(make, kind, cause, tmp_path, capfd):
    for attempt in (
        lambda: export_agent(make(), tmp_path / "a.onnx", kind),
        lambda: train(out=tmp_path / "run", network=make, **BRIEF),
    ):
        with pytest.raises(SevensError, match=cause) as refusal:
            attempt()
        assert "\n" not in str(refusal.value)
    assert [path.name for path in tmp_path.rglob("*") if path.is_file() and path.name != ".lock"] == []
    assert tuple(capfd.readouterr()) == ("", "")


@pytest.mark.parametrize("turns", [5, 120])
@pytest.mark.parametrize(
    "drawn", [random_rules, lambda chance: Rules(**vars(house_rules(chance)) | {"courts": "rank"})]
)
def test_the_tensor_form_of_decode_moves_gives_the_same(turns, drawn):
    observations = positions(40, 4, "history", drawn)[0]
    found = decode_moves_tensor(torch.tensor(observations).float(), turns)
    np.testing.assert_equal([part.numpy() for part in found], list(decode_moves(observations, turns)))


def test_a_module_that_decodes_tensors_exports(tmp_path):
    module, rows = DecodingTensors(8, 53), positions(30, 2, "history")
    export_agent(module, tmp_path / "a.onnx", "history")
    assert load_agent(tmp_path / "a.onnx").probabilities(*rows) == pytest.approx(
        policy_agent(module, "history").probabilities(*rows), abs=1e-5
    )


class MaskedLog(nn.Linear):
    def forward(self, observations, masks):
        return super().forward(observations).masked_fill(~masks, -1e9).softmax(1).log()


class LateLog(nn.Linear):
    """Its probabilities reach zero only as it learns."""

    def forward(self, observations):
        return (super().forward(observations) * self.bias.abs().max().exp() ** 3).softmax(1).log()


@pytest.mark.parametrize("network", [MaskedLog, LateLog])
def test_a_nan_gradient_is_named_as_that(network, tmp_path):
    with pytest.raises(SevensError, match=r"gradient is NaN.*softmax\(\).log\(\)"):
        train(out=tmp_path, network=lambda: network(266, 53), learning_rate=0.1, **BRIEF)


def test_a_nan_gradient_in_torchscript_is_refused_before_anything_is_written(tmp_path):
    def traced():
        return torch.jit.trace(MaskedLog(266, 53), (torch.zeros(2, 266), torch.ones(2, 53, dtype=torch.bool)))

    with pytest.raises(SevensError, match="cannot learn: its gradient is NaN"):
        train(out=tmp_path / "run", network=traced, **BRIEF)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("state_is_older", [False, True])
def test_a_run_resumes_only_with_the_code_that_its_agent_had(state_is_older, sevens, tmp_path, monkeypatch):
    def write(activation):
        sys.modules.pop("my_nets", None)
        layers = f"nn.Linear(410, 8), nn.{activation}(), nn.Linear(8, 53)"
        (tmp_path / "my_nets.py").write_text(
            f"from torch import nn\ndef Net(): return nn.Sequential({layers})"
        )

    monkeypatch.syspath_prepend(tmp_path)
    run = tmp_path / "run"
    write("ReLU")
    train(out=run, network="my_nets:Net", callback=lambda _: False, **BRIEF)
    shutil.copy(run / "state.safetensors", tmp_path)
    train(out=run, resume=True)
    if state_is_older:
        shutil.copy(tmp_path / "state.safetensors", run)
    before = (run / "agent.onnx").read_bytes(), state_of(run)
    write("Sigmoid")
    refused = sevens("train", "--out", run, "--resume")
    assert (refused.code, "no longer plays as agent.onnx" in refused.err) == (1, True)
    assert ((run / "agent.onnx").read_bytes(), state_of(run)) == before
    write("ReLU")
    assert sevens("train", "--out", run, "--resume").code == 0
    assert load_agent(run).observation == "features"


@pytest.mark.slow
def test_naming_a_network_is_all_that_it_takes_to_train_it(sevens, tmp_path):
    done = sevens(
        "train",
        "--network",
        "networks:Convolutional",
        "--out",
        tmp_path,
        "--steps",
        200_000,
        "--set",
        "evaluations=1",
    )
    assert done.code == 0
    assert evaluate(tmp_path, "random", games=8000)[0].win_rate > 0.38

"""A policy from elsewhere plays as its owner's code would, or is refused with the cause."""

import sys
from functools import partial

import gymnasium
import numpy as np
import onnx
import pytest
import torch
from gymnasium.wrappers import DtypeObservation, FrameStackObservation, TransformObservation
from helpers import positions, python
from onnx import TensorProto, helper, numpy_helper
from sb3_contrib import MaskablePPO
from scipy.special import softmax
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import CheckpointCallback
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.vec_env import DummyVecEnv, VecFrameStack, VecNormalize

from sevens_env import SevensError, evaluate, export_agent, load_agent, sb3_vec_env
from sevens_env._agents.formats import onnx_file
from sevens_env.training import SelfPlay

NAME = "sevens_env:Sevens-v0"


@pytest.fixture(scope="module")
def batch():
    return positions(12, 4)


def linear_model(path, seed=0, ending="Identity", rows="batch", width=53, size=266, **saving):
    """Saves it, and returns its weights."""
    weights = np.random.default_rng(seed).normal(0, 0.1, (size, 53)).astype(np.float32)
    graph = helper.make_graph(
        [helper.make_node("MatMul", ["x", "w"], ["raw"]), helper.make_node(ending, ["raw"], ["y"])],
        "actor",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, [rows, size])],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, [rows, width])],
        [numpy_helper.from_array(weights, "w")],
    )
    path.parent.mkdir(exist_ok=True)
    onnx.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8), path, **saving
    )
    return weights


def masked(logits, masks):
    return pytest.approx(softmax(np.where(masks, logits, -np.inf), axis=1), abs=1e-4)


def owners(model, inputs, masks):
    return masked(
        model.policy.get_distribution(torch.tensor(inputs)).distribution.logits.detach().numpy(), masks
    )


def trained(env, algorithm=MaskablePPO, policy="MlpPolicy", **options):
    model = algorithm(policy, env, n_steps=8, batch_size=8, n_epochs=1, seed=0, **options).learn(16)
    torch.nn.init.normal_(model.policy.action_net.weight, std=0.3)
    return model


APART = {"save_as_external_data": True, "location": "model.onnx.data"}


@pytest.mark.parametrize("working", [".", "a"])
def test_weights_in_a_second_file_are_each_models_own(working, batch, tmp_path, monkeypatch):
    paths = [tmp_path / name / "model.onnx" for name in "ab"]
    weights = [linear_model(path, seed, **APART) for seed, path in enumerate(paths)]
    monkeypatch.chdir(tmp_path / working)
    for path, own in zip(paths, weights, strict=True):
        assert load_agent(path).probabilities(*batch) == masked(batch[0] @ own, batch[1])
    assert paths[0].read_bytes() == paths[1].read_bytes()
    assert len({result.agent_sha256 for result in evaluate(paths, "random", games=4)}) == 2


def test_weights_that_are_too_large_cut_off_or_gone_are_named(tmp_path, monkeypatch):
    path, data = tmp_path / "model.onnx", tmp_path / "model.onnx.data"
    linear_model(path, **APART)
    with monkeypatch.context() as patch:
        patch.setattr(onnx_file, "MAX_AGENT_BYTES", data.stat().st_size + 1)
        with pytest.raises(SevensError, match="with its weights, than the limit"):
            load_agent(path)
    data.write_bytes(data.read_bytes()[:-4])
    with pytest.raises(SevensError, match=r"model.onnx.data, are cut off"):
        load_agent(path)
    data.unlink()
    with pytest.raises(SevensError, match=r"model.onnx.data: cannot be read"):
        load_agent(path)


@pytest.mark.parametrize("location", ["D:w.data", "\\w.data", "/w.data", "..\\w.data", "a/../../w.data"])
def test_weights_outside_the_models_folder_are_refused_on_any_system(location, tmp_path):
    linear_model(tmp_path / "model.onnx", **APART)
    model = onnx.load(tmp_path / "model.onnx", load_external_data=False)
    model.graph.initializer[0].external_data[0].value = location
    (tmp_path / "model.onnx").write_bytes(model.SerializeToString())
    with pytest.raises(SevensError, match="outside its own folder"):
        load_agent(tmp_path / "model.onnx")


@pytest.mark.parametrize(
    "form", [{"ending": "Softmax"}, {"ending": "LogSoftmax"}, {"width": "actions"}, {"rows": 1}, {"rows": 7}]
)
def test_an_onnx_actor_plays_alike_in_any_form(form, batch, tmp_path):
    weights = linear_model(tmp_path / "a.onnx", **form)
    assert load_agent(tmp_path / "a.onnx").probabilities(*batch) == masked(batch[0] @ weights, batch[1])


def test_a_foreign_models_width_tells_its_observation(tmp_path):
    linear_model(tmp_path / "a.onnx", size=318)
    assert load_agent(tmp_path / "a.onnx").observation == "history"
    linear_model(tmp_path / "a.onnx", size=4 * 266)
    with pytest.raises(SevensError, match="4 stacked frames"):
        load_agent(tmp_path / "a.onnx")


@pytest.mark.parametrize(("setting", "expected"), [({}, "1"), ({"ORT_DISABLE_TELEMETRY": "0"}, "0")])
def test_telemetry_is_off_before_onnxruntime_loads_unless_the_user_has_chosen(setting, expected, tmp_path):
    linear_model(tmp_path / "a.onnx")
    script = (
        f"import os, sys, sevens_env; os.environ.pop('ORT_DISABLE_TELEMETRY'); os.environ.update({setting})\n"
        "class Spy:\n"
        "    def find_spec(name, *_):\n"  # it stops there, so the library never starts
        "        if name == 'onnxruntime': sys.exit(print(os.environ.get('ORT_DISABLE_TELEMETRY')))\n"
        f"sys.meta_path.insert(0, Spy); sevens_env.load_agent(r'{tmp_path / 'a.onnx'}')"
    )
    assert python("-c", script).stdout == f"{expected}\n"


@pytest.mark.parametrize("activation", [torch.nn.Tanh, torch.nn.ELU])
def test_a_normalised_model_needs_its_statistics_and_exports_with_them(activation, batch, tmp_path):
    envs = VecNormalize(sb3_vec_env(4, seed=0), clip_obs=3)
    model, path = trained(envs, policy_kwargs={"activation_fn": activation}), tmp_path / "model.zip"
    model.save(path)
    envs.save(tmp_path / "stats.pkl")
    for attempt in (load_agent, partial(export_agent, out=tmp_path / "a.onnx")):
        with pytest.raises(SevensError, match=r"under VecNormalize.*MODEL\+STATISTICS.pkl"):
            attempt(path)
    spec, expected = f"{path}+{tmp_path / 'stats.pkl'}", owners(model, envs.normalize_obs(batch[0]), batch[1])
    exports = [tmp_path / "a.onnx", tmp_path / "a.safetensors"][: 2 if activation is torch.nn.Tanh else 1]
    for out in exports:
        export_agent(spec, out)
    for agent in (load_agent(path, preprocess=envs), *map(load_agent, [spec, *exports])):
        assert agent.probabilities(*batch) == expected


def test_wrappers_that_leave_observations_alone_need_nothing(batch, tmp_path):
    for env in (
        VecNormalize(sb3_vec_env(2), norm_obs=False),
        DtypeObservation(gymnasium.make(NAME), np.float32),
    ):
        model = trained(env)
        model.save(tmp_path / "model.zip")
        assert load_agent(tmp_path / "model.zip").probabilities(*batch) == owners(model, *batch)
    with pytest.raises(SevensError, match="takes no VecNormalize statistics"):
        load_agent(tmp_path / "model.zip", preprocess=VecNormalize(sb3_vec_env(1)))


def halved(observations):
    return observations // 2


def test_another_wrapper_is_noticed_and_can_be_given(batch, tmp_path):
    model = trained(TransformObservation(gymnasium.make(NAME), halved, None))
    model.save(tmp_path / "model.zip")
    with pytest.raises(SevensError, match="a wrapper that changed its observations"):
        load_agent(tmp_path / "model.zip")
    agent = load_agent(f"{tmp_path / 'model.zip'}+{__name__}:halved")
    assert agent.probabilities(*batch) == owners(model, halved(batch[0]), batch[1])


class Scaling(ActorCriticPolicy):
    def forward(self, obs, deterministic=False):
        return super().forward(obs / 8, deterministic)


class ScalingEverywhere(Scaling):
    def get_distribution(self, obs):
        return super().get_distribution(obs / 8)


@pytest.mark.filterwarnings("ignore:.*Illegal moves cost")
def test_a_policy_subclass_plays_by_its_own_code_or_is_refused(batch, tmp_path):
    model = trained(sb3_vec_env(2), PPO, ScalingEverywhere)
    model.save(tmp_path / "model.zip")
    assert load_agent(tmp_path / "model.zip").probabilities(*batch) == owners(model, *batch)
    with pytest.raises(SevensError, match="does more than its layers show"):
        export_agent(tmp_path / "model.zip", tmp_path / "a.onnx")
    trained(sb3_vec_env(2), PPO, Scaling).save(tmp_path / "model.zip")
    with pytest.raises(SevensError, match="Scaling whose forward disagrees"):
        load_agent(tmp_path / "model.zip")


@pytest.mark.parametrize(
    "activation", [partial(torch.nn.LeakyReLU, 0.3), partial(torch.nn.ReLU, inplace=True)]
)
def test_a_partial_as_activation_plays(activation, batch, tmp_path):
    model = trained(sb3_vec_env(2), policy_kwargs={"activation_fn": activation})
    model.save(tmp_path / "model.zip")
    assert load_agent(tmp_path / "model.zip").probabilities(*batch) == owners(model, *batch)


def test_models_that_cannot_play_say_what_to_do(tmp_path):
    env = gymnasium.make(NAME)
    as_dict = TransformObservation(
        env, lambda seen: {"a": seen}, gymnasium.spaces.Dict(a=env.observation_space)
    )
    for model, message in [
        (PPO("MultiInputPolicy", as_dict), "trained on a dict.*flat array"),
        (PPO("MlpPolicy", VecFrameStack(sb3_vec_env(1), 3)), '3 stacked frames.*observation="history"'),
        (PPO("MlpPolicy", FrameStackObservation(env, 2)), "2 stacked frames"),
    ]:
        model.save(tmp_path / "first.zip")
        with pytest.raises(SevensError, match=message):
            load_agent(tmp_path / "first.zip")
    for given in (model, model.policy):
        with pytest.raises(SevensError, match=r"is not an agent.*model.save"):
            evaluate(given)
    for _ in range(2):
        with pytest.raises(SevensError, match=r"did you mean .*first.zip"):
            load_agent(tmp_path / "first")
        (tmp_path / "first").mkdir(exist_ok=True)


def signed(observations):
    return 2 * observations - 1


def wrapped(change, **options):
    env = gymnasium.make(NAME, **options)
    return TransformObservation(
        env, change, gymnasium.spaces.Box(-np.inf, np.inf, env.observation_space.shape)
    )


def test_a_wrapper_beneath_vecnormalize_is_noticed_and_a_function_for_both_is_checked(batch, tmp_path):
    envs = VecNormalize(DummyVecEnv([lambda: wrapped(signed)]))
    (model := trained(envs)).save(path := tmp_path / "model.zip")
    for given, message in [(envs, "statistics do not undo"), (signed, "other values than this preprocess")]:
        with pytest.raises(SevensError, match=message):
            load_agent(path, preprocess=given)
    agent = load_agent(path, preprocess=(both := lambda rows: envs.normalize_obs(signed(rows.astype("f4")))))
    assert agent.probabilities(*batch) == owners(model, both(batch[0]), batch[1])
    with pytest.raises(SevensError, match="under a wrapper that changes"):
        model.learn(8, callback=SelfPlay())


@pytest.mark.parametrize("change", [np.sqrt, np.square, np.ceil, lambda rows: rows / 2])
def test_a_wrapper_that_keeps_the_space_of_features_is_noticed(change, tmp_path):
    model = trained(TransformObservation(gymnasium.make(NAME, observation="features"), change, None))
    model.save(path := tmp_path / "model.zip")
    with pytest.raises(SevensError, match="a wrapper that changed"):
        load_agent(path)
    with pytest.raises(SevensError, match="under a wrapper that changes"):
        model.learn(8, callback=SelfPlay())
    assert load_agent(path, preprocess=change).observation == "features"
    with pytest.raises(SevensError, match="other values"):
        load_agent(path, preprocess=signed)


@pytest.mark.slow
@pytest.mark.parametrize("observation", ["compact", "features"])
def test_statistics_must_be_those_of_the_models_own_run_from_any_later_moment(observation, tmp_path):
    def run(seed, **rules):
        envs = VecNormalize(sb3_vec_env(4, seed=seed, observation=observation, **rules))
        model = MaskablePPO("MlpPolicy", envs, n_steps=128, batch_size=512, n_epochs=1)
        return model.learn(
            512, callback=CheckpointCallback(32, tmp_path / str(seed), save_vecnormalize=True)
        ), envs

    model, envs = run(0)
    model.save(path := tmp_path / "model.zip")
    for other in (run(1)[1], run(2, players=3)[0].learn(4096).get_env()):
        with pytest.raises(SevensError, match="not trained with these VecNormalize statistics"):
            load_agent(path, preprocess=other)
    early = tmp_path / "0/rl_model_128_steps.zip"
    assert load_agent(f"{early}+{tmp_path}/0/rl_model_vecnormalize_128_steps.pkl")
    for more in (0, 4096):
        model.learn(more, reset_num_timesteps=False)
        assert all(load_agent(each, preprocess=envs) for each in (path, early))


def test_a_function_is_refused_for_a_model_that_was_trained_without_one(tmp_path):
    trained(sb3_vec_env(2)).save(path := tmp_path / "model.zip")
    assert load_agent(path, preprocess=lambda rows: rows.astype(np.float32))
    with pytest.raises(SevensError, match="other values"):
        load_agent(path, preprocess=halved)


def test_a_schedule_that_cannot_be_imported_does_not_matter_and_a_policy_is_named(
    batch, tmp_path, monkeypatch
):
    code = "from stable_baselines3.ppo import *\ndef rate(_): return 0.1\nclass Own(MlpPolicy): ..."
    (tmp_path / "theirs.py").write_text(code)
    with monkeypatch.context() as patch:
        patch.syspath_prepend(tmp_path)
        theirs = __import__("theirs")
        (model := trained(sb3_vec_env(2), learning_rate=theirs.rate, clip_range=theirs.rate)).save(
            tmp_path / "a.zip"
        )
        PPO(theirs.Own, sb3_vec_env(1)).save(tmp_path / "b.zip")
    del sys.modules["theirs"]
    assert load_agent(tmp_path / "a.zip").probabilities(*batch) == owners(model, *batch)
    with pytest.raises(SevensError, match=r"cannot be imported here.*theirs"):
        load_agent(tmp_path / "b.zip")

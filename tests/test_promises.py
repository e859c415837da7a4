"""What users have written against, or stored, keeps working. The samples may be added to, never changed."""

import ast
import dataclasses
import hashlib
import inspect
import json
import pickle
import shutil

import numpy as np
import pickles
import pytest
from helpers import SAMPLES, positions, python
from runs import read_config

import sevens_env
from sevens_env import Game, Rules, load_agent, training
from sevens_env._agents.formats.exporting import stored_network
from sevens_env._agents.networks.probes import probes
from sevens_env._cli.parser import build_parser
from sevens_env._envs.seating import SeatOptions
from sevens_env._envs.single import SingleSeatEnv
from sevens_env._envs.vector import SevensVectorEnv


def playthrough(rules, seed, observation="compact"):
    env, agent = sevens_env.env(Rules(**rules), observation=observation), load_agent("heuristic")
    env.reset(seed=seed)
    hands = [env.game.hand(seat) for seat in range(env.num_agents)]
    digest, moves, rewards = hashlib.sha256(), [], dict.fromkeys(env.agents, 0.0)
    for name in env.agent_iter():
        seen, reward, terminated, _, _ = env.last()
        digest.update(seen["observation"].tobytes() + seen["action_mask"].tobytes() + env.state().tobytes())
        rewards[name] += reward
        moves += [] if terminated else [agent(env.game.observe(env.game.seat))]
        env.step(None if terminated else moves[-1])
    paid = [round(reward, 9) for reward in rewards.values()]
    return {
        "rules": rules,
        "seed": seed,
        "hands": hands,
        "moves": moves,
        "rewards": paid,
        "sha256": digest.hexdigest(),
    }


def signature(function):
    parameters = inspect.signature(function).parameters.values()
    return str(inspect.Signature([each.replace(annotation=each.empty) for each in parameters]))


def public_interface():
    for module in (sevens_env, training):
        for name in module.__all__:
            value, path = getattr(module, name), f"{module.__name__}.{name}"
            is_error = inspect.isclass(value) and issubclass(value, Exception)
            yield path + (signature(value) if callable(value) and not is_error else "")
            for member, inner in sorted(vars(value).items()) if inspect.isclass(value) else []:
                method = getattr(value, member)
                if (member == "__call__" or not member.startswith("_")) and (
                    inspect.isroutine(method) or isinstance(inner, property)
                ):
                    yield f"{path}.{member}" + (signature(method) if callable(method) else "")
    for form in (SingleSeatEnv, SevensVectorEnv):
        yield f"gymnasium.{form.__name__}{signature(form)}"
        for method in ("action_masks", "set_opponents", "state"):
            yield f"gymnasium.{form.__name__}.{method}{signature(getattr(form, method))}"
    yield from (f"gymnasium.make_vec keyword {name}" for name in SeatOptions.__annotations__)
    for name, command in build_parser()._subparsers._group_actions[0].choices.items():
        yield " ".join(
            ["sevens", name, *(flag for action in command._actions[1:] for flag in action.option_strings)]
        )


def is_plain_record(value):
    return inspect.isclass(value) and (issubclass(value, Exception) or dataclasses.is_dataclass(value))


def public_callables():
    for module in (sevens_env, training):
        for name in module.__all__:
            if callable(value := getattr(module, name)):
                yield name, value
            for member, inner in vars(value).items() if inspect.isclass(value) else []:
                if not member.startswith("_") and (inspect.isroutine(inner) or isinstance(inner, property)):
                    yield f"{name}.{member}", getattr(value, member)


def parameters(line):
    tree = ast.parse(f"def f({line.partition('(')[2]}: ...").body[0].args
    defaults = [None] * (len(tree.args) - len(tree.defaults)) + tree.defaults + tree.kw_defaults
    named = {
        arg.arg: value and ast.dump(value)
        for arg, value in zip(tree.args + tree.kwonlyargs, defaults, strict=True)
    }
    return [arg.arg for arg in tree.args], named, bool(tree.kwarg)


def keeps(promised, now):
    """Whether every call that `promised` allows means the same under `now`."""
    if promised.startswith("sevens "):
        return promised.split()[:2] == now.split()[:2] and set(promised.split()) <= set(now.split())
    if "(" not in promised or promised.partition("(")[0] != now.partition("(")[0]:
        return promised == now
    (old_order, old, took_any), (new_order, new, takes_any) = parameters(promised), parameters(now)
    return (
        new_order[: len(old_order)] == old_order
        and all(name in new and default in (None, new[name]) for name, default in old.items())
        and all(default for name, default in new.items() if name not in old)
        and takes_any >= took_any
    )


def test_a_broken_signature_is_noticed():
    assert keeps("f(a, b=1, *, c=2)", "f(a=0, b=1, d=3, *, c=2, e=4)")
    for now in (
        "f(b=1, a=0, *, c=2)",
        "f(a, b=2, *, c=2)",
        "f(a, b=1)",
        "f(a, b=1, *, c=2, d)",
        "g(a, b=1, *, c=2)",
    ):
        assert not keeps("f(a, b=1, *, c=2)", now)


def test_the_public_names_and_signatures_are_as_promised():
    promised, found = (SAMPLES / "public-interface.txt").read_text().splitlines(), list(public_interface())
    # This default may now switch engines, which changes no game.
    promised = [line.replace("compiled=False", "compiled=None") for line in promised]
    assert [line for line in found if line not in promised] == [], "add these lines to the end of the sample"
    assert [line for line in promised if not any(keeps(line, now) for now in found)] == []
    assert {name for name in vars(sevens_env) if name[0] != "_"} <= {
        *sevens_env.__all__,
        "training",
        "configs",
        "checkpoints",
        "open_spiel",
        *("RewardedEnv", "SevensVectorEnv", "SingleSeatEnv"),  # Gymnasium's entry points, once used
    }


@pytest.mark.parametrize("line", (SAMPLES / "playthroughs-v1.jsonl").read_text().splitlines(), ids=range(8))
def test_a_seed_gives_the_stored_deals_observations_and_rewards(line):
    stored = json.loads(line)
    assert playthrough(stored["rules"], stored["seed"]) == stored


@pytest.mark.parametrize("kind", ["history", "features"])
def test_a_seed_gives_the_stored_observations_of_the_later_kinds(kind):
    for line in (SAMPLES / f"playthroughs-{kind}-v1.jsonl").read_text().splitlines():
        stored = json.loads(line)
        assert playthrough(stored["rules"], stored["seed"], kind) == stored


def test_a_seed_gives_the_stored_deals_and_wide_observations_under_house_rules():
    for line in (SAMPLES / "playthroughs-wide-v2.jsonl").read_text().splitlines():
        stored = json.loads(line)
        kind = stored.pop("observation")
        assert playthrough(stored["rules"], stored["seed"], kind) == stored


def test_version_2_rules_and_records_and_a_version_3_config_open():
    game, config = Game.load(SAMPLES / "record-v2.json"), read_config(SAMPLES / "config-v3.toml")
    rules = Rules(
        3,
        "laid",
        False,
        scoring="order",
        rounds=2,
        courts="rank",
        passes=1,
        knockout=True,
        suits="DHS",
        ranks="3-Q",
    )
    assert Rules.load(SAMPLES / "rules-v2.toml") == game.rules == rules
    assert (game.over, game.scores) == (True, [5, 5, 2])
    assert (config.playout_agent, config.tables[0].passes, config.tables[1].knockout) == (
        "heuristic",
        [0, 1],
        [True],
    )


def choices_of(spec):
    spec, _, preset = spec.partition(" in ")
    observations, masks = positions(40, 8, "history", *[lambda _: preset] * bool(preset))
    rows = np.flatnonzero(masks.sum(axis=1) > 1)[:: 2 if "reader" in spec else 8 if "@" in spec else 1]
    return load_agent(spec, seed=0).act(observations[rows], masks[rows]).tolist()


CHOICES = {
    spec: made
    for path in sorted(SAMPLES.glob("choices*.json"))
    for spec, made in json.loads(path.read_text()).items()
}


@pytest.mark.parametrize("spec", CHOICES)
def test_a_named_agent_makes_its_stored_choices(spec):
    assert choices_of(spec) == CHOICES[spec]


def test_a_pickled_copy_goes_on_as_its_original():
    for name, thing in pickles.started().items():
        pickles.go_on(name, thing, 10)
        twin = pickle.loads(pickle.dumps(thing))
        assert pickles.go_on(name, twin, 30) == pickles.go_on(name, thing, 30), name


def test_a_released_suit_policy_gives_its_stored_probabilities():
    found = load_agent(SAMPLES / "suit-policy-v1.zip").probabilities(
        *positions(each=1, observation="history")
    )
    assert found == pytest.approx(np.load(SAMPLES / "suit-policy-v1-probabilities.npy"), abs=1e-5)


@pytest.mark.parametrize("name", ["agent-v2.safetensors", "agent-v2-mlp.safetensors", "agent-v2.onnx"])
def test_a_version_2_agent_gives_its_stored_probabilities(name):
    found = load_agent(SAMPLES / name).probabilities(*positions(each=2, observation="history"))
    assert found == pytest.approx(np.load(SAMPLES / "agent-v2-probabilities.npz")[name], abs=1e-3)


def test_a_version_2_config_opens():
    config = read_config(SAMPLES / "config-v2.toml")
    assert (config.observation, config.method, config.network_options) == ("features", "critic", {"width": 2})


def test_every_public_name_is_listed_and_explained():
    for module in (sevens_env, training):
        assert set(module.__all__) <= set(dir(module))
    for path, value in public_callables():
        text = inspect.getdoc(value) or ""
        names = (
            []
            if isinstance(value, property) or is_plain_record(value)
            else inspect.signature(value).parameters
        )
        assert text, path
        assert [name for name in names if name not in ("self", "cls") and name not in text] == [], path


def test_the_moves_networks_features_are_unchanged():
    digest = hashlib.sha256(b"".join(np.asarray(part, "<i4").tobytes() for part in probes())).hexdigest()
    assert digest == "c77a7d756d2400b3c5aa7f1dcdd5a49833b1fdde39de4c875462104c9c6c717a"


@pytest.mark.parametrize("name", ["agent-v1.safetensors", "agent-v1.onnx"])
def test_a_version_1_agent_gives_its_stored_probabilities(name):
    stored = np.load(SAMPLES / "agent-v1-probabilities.npy")
    assert load_agent(SAMPLES / name).probabilities(*positions(each=2)) == pytest.approx(stored, abs=1e-5)


def test_version_1_rules_configs_and_records_open():
    rules = Rules(5, "7D", False, "low", "both", "pips", 15, 2, "rank")
    game, config = Game.load(SAMPLES / "record-v1.json"), read_config(SAMPLES / "config-v1.toml")
    assert Rules.load(SAMPLES / "rules-v1.toml") == game.rules == rules
    assert (game.over, game.scores) == (True, [48, 20, 56, 65, 35])
    assert (config.steps, config.widths, config.tables[1].rounds) == (8000, (4, 3), [5])


def test_a_version_1_run_resumes(tmp_path):
    run = shutil.copytree(SAMPLES / "run-v1", tmp_path / "run")
    started = []
    agent = training.train(out=run, resume=True, progress=lambda done, *_: started.append(done))
    assert (started[0], stored_network(agent)[1].origin["steps"]) == (5120, 8000)
    assert [each["steps"] for each in json.loads((run / "evaluations.json").read_text())] == [4096, 8000]


def test_a_version_1_solution_keeps_its_nash_conv():
    found = sevens_env.exploitability(SAMPLES / "solution-v1.safetensors", "tiny", ranks="5-8")
    assert found.nash_conv == pytest.approx(0.00000000, abs=1e-7)


def test_a_version_3_run_resumes_with_its_loss_and_exact_figures(tmp_path):
    run, started = shutil.copytree(SAMPLES / "run-v3", tmp_path / "run"), []
    training.train(out=run, resume=True, progress=lambda done, *_: started.append(done))
    evaluations = json.loads((run / "evaluations.json").read_text())
    assert (started[0], [each["steps"] for each in evaluations]) == (2048, [2048, 4096])
    assert evaluations[0]["nash_conv"] == pytest.approx(0.0626789, abs=1e-6)


def test_a_version_5_config_opens_and_its_run_goes_on(tmp_path):
    run, started = shutil.copytree(SAMPLES / "run-v5", tmp_path / "run"), []
    training.train(out=run, resume=True, steps=4096, progress=lambda done, *_: started.append(done))
    for config in map(read_config, (SAMPLES / "config-v5.toml", run / "config.toml")):
        assert (config.optimizer, config.behaviour_agent) == ("muon", "heuristic")
    assert started[0] == 2048


def test_a_version_4_config_opens_and_its_run_goes_on(tmp_path):
    run, started = shutil.copytree(SAMPLES / "run-v4", tmp_path / "run"), []
    training.train(out=run, resume=True, steps=4096, progress=lambda done, *_: started.append(done))
    assert read_config(SAMPLES / "config-v4.toml").mixed_tables
    assert (read_config(run / "config.toml").mixed_tables, started[0]) == (True, 2048)


@pytest.mark.slow
def test_a_run_that_names_a_private_module_resumes_and_nothing_new_names_one(tmp_path):
    run = shutil.copytree(SAMPLES / "run-v5-private-name", tmp_path / "run")
    training.train(out=run, resume=True, steps=192, network=training.BeliefNetwork)
    assert read_config(run / "config.toml").network == "sevens_env.training:BeliefNetwork"
    written = [path.read_bytes() for path in run.glob("*.*")] + [pickle.dumps(training.SuitPolicy)]
    assert not any(b"sevens_env.training._" in content for content in written)


@pytest.mark.slow
def test_a_best_response_starts_from_an_agent_that_names_a_private_module(tmp_path):
    start = SAMPLES / "run-v5-private-name/agent.onnx"
    training.exploit("greedy", "tiny", steps=64, games=6, start_from=start, out=tmp_path)
    assert read_config(tmp_path / "config.toml").network == "sevens_env.training:BeliefNetwork"


@pytest.mark.parametrize(("sample", "players"), [("v1", 5), ("v1-rewards", 3)])
def test_a_stored_gymnasium_spec_makes_its_environment_and_a_new_one_names_nothing_private(sample, players):
    script = (
        "import sys, gymnasium; from gymnasium.envs.registration import EnvSpec\n"
        "env = gymnasium.make(EnvSpec.from_json(open(sys.argv[1]).read()))\n"
        "import sevens_env; new = sevens_env.with_rewards(gymnasium.make('Sevens-v0'), places=[3, 2, 1, 0])\n"
        "is_made_again = type(gymnasium.make(new.spec)) is type(new)\n"
        "print(env.reset(seed=0)[0][257], '._' in new.spec.to_json(), is_made_again)"
    )
    assert (
        python("-c", script, SAMPLES / f"gymnasium-spec-{sample}.json").stdout == f"{players}.0 False True\n"
    )

"""RLlib's wrappers and pre-check, in this process. Ray itself is never started."""

import pytest
import ray
from ray.rllib.env.wrappers.pettingzoo_env import ParallelPettingZooEnv, PettingZooEnv
from ray.rllib.utils.pre_checks.env import check_multiagent_environments

import sevens_env

pytestmark = pytest.mark.filterwarnings("ignore:.*Illegal moves cost")
FORMS = [(PettingZooEnv, sevens_env.env), (ParallelPettingZooEnv, sevens_env.parallel_env)]


@pytest.mark.parametrize(("wrapper", "make"), FORMS)
def test_the_pre_check_passes(wrapper, make):
    check_multiagent_environments(wrapper(make(on_illegal="penalize")))
    assert not ray.is_initialized()


@pytest.mark.parametrize(("wrapper", "make"), FORMS)
def test_every_seat_is_paid_over_whole_matches(wrapper, make):
    inner = make("points")
    env = wrapper(inner)
    for seed in range(3):
        seen, _ = env.reset(seed=seed)
        paid, terminated = dict.fromkeys(inner.possible_agents, 0.0), {"__all__": False}
        while not terminated["__all__"]:
            actions = {agent: each["action_mask"].argmax() for agent, each in seen.items()}
            seen, rewards, terminated, _, _ = env.step(actions)
            for agent, reward in rewards.items():
                paid[agent] += reward
        scores = inner.game.scores
        assert list(paid.values()) == pytest.approx([sum(scores) / 4 - score for score in scores])

import numpy as np
import pytest
import supersuit

import sevens_env


@pytest.mark.parametrize("processes", [0, 2])
def test_vector_wrappers_play_whole_matches_with_masks(processes):
    table = supersuit.pettingzoo_env_to_vec_env_v1(sevens_env.parallel_env())
    envs = supersuit.concat_vec_envs_v1(table, 2, num_cpus=processes, base_class="gymnasium")
    seen, _ = envs.reset(seed=0)
    assert not np.array_equal(seen["observation"][:4], seen["observation"][4:])
    wins = 0
    for _ in range(120):
        seen, rewards, terminated, _, _ = envs.step(seen["action_mask"].argmax(axis=1))
        assert rewards.sum() == pytest.approx(0, abs=1e-6)
        assert np.array_equal(rewards != 0, terminated != 0)
        wins += (rewards > 0).sum()
    envs.close()
    assert wins >= 3


def test_clones_of_an_unseeded_environment_get_their_own_deals():
    table = supersuit.pettingzoo_env_to_vec_env_v1(sevens_env.parallel_env())
    seen, _ = supersuit.concat_vec_envs_v1(table, 2, base_class="gymnasium").reset()
    assert not np.array_equal(seen["observation"][:4], seen["observation"][4:])


@pytest.mark.parametrize("make", [sevens_env.env, sevens_env.parallel_env])
def test_box_wrappers_take_the_flat_forms(make):
    env = supersuit.frame_stack_v1(
        supersuit.normalize_obs_v0(supersuit.dtype_v0(make(flat=True), np.float32)), 2
    )
    if make is sevens_env.env:
        env.reset(seed=0)
        for _ in env.agent_iter():
            seen, _, ended, _, info = env.last()
            env.step(None if ended else info["action_mask"].argmax())
    else:
        _, infos = env.reset(seed=0)
        while env.agents:
            all_seen, *_, infos = env.step(
                {name: info["action_mask"].argmax() for name, info in infos.items()}
            )
        seen = all_seen["player_0"]
    assert (env.unwrapped.game.over, seen.shape, seen.max()) == (True, (532,), 1)

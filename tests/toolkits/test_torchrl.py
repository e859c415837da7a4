import gymnasium
import pytest
import torch
from torchrl.data import Binary
from torchrl.envs import ActionMask, GymEnv, GymWrapper, PettingZooWrapper, default_info_dict_reader

import sevens_env

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
NAME = "sevens_env:Sevens-v0"
STRICT = {"on_illegal": "raise", "observation": "features"}


def vector(mode):
    # TorchRL takes one step without masks when it wraps same-step resets, so that cannot be strict.
    options = STRICT if mode == "Disabled" else {"observation": "features"}
    envs = gymnasium.make_vec(NAME, 4, autoreset_mode=mode, **options)
    return GymWrapper(envs, categorical_action_encoding=True)


@pytest.mark.parametrize(
    "make",
    [
        lambda: GymEnv(NAME, categorical_action_encoding=True, **STRICT),
        lambda: GymWrapper(gymnasium.make(NAME, **STRICT), categorical_action_encoding=True),
        lambda: vector("Disabled"),
        lambda: vector("SameStep"),
    ],
    ids=["GymEnv", "GymWrapper", "disabled", "same step"],
)
def test_the_gymnasium_entry_points_play_whole_matches_with_masks(make):
    env = make()
    masks = {"action_mask": Binary(53, (*env.batch_size, 53), dtype=torch.bool)}
    env.set_info_dict_reader(default_info_dict_reader(["action_mask"], spec=masks))
    env.set_seed(0)
    rollout = env.append_transform(ActionMask()).rollout(40, break_when_any_done=False)
    assert rollout["next", "done"].sum() >= 3
    assert torch.equal(rollout["next", "reward"] != 0, rollout["next", "done"])
    legal = rollout["observation"][..., sevens_env.observation_parts("features")["legal"]]
    assert torch.equal(legal != 0, rollout["action_mask"])


@pytest.mark.parametrize("flat", [False, True])
def test_the_pettingzoo_wrapper_plays_a_match_with_masks(flat):
    table = sevens_env.env(flat=flat)
    env = PettingZooWrapper(table, use_mask=True, group_map={"player": table.possible_agents}, seed=0)
    assert env.rollout(300)["next", "player", "reward"][-1].max() == 1

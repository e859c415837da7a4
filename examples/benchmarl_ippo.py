"""BenchMARL's IPPO, with one network for all seats: python examples/benchmarl_ippo.py [TURNS]"""

import sys
import tempfile

import torch
from benchmarl.algorithms import IppoConfig
from benchmarl.environments.pettingzoo.common import PettingZooClass
from benchmarl.experiment import Experiment, ExperimentConfig
from benchmarl.models import MlpConfig
from tensordict import TensorDict
from torchrl.envs import PettingZooWrapper

import sevens_env

PLAYERS = 4


class SevensTask(PettingZooClass):
    def get_env_fun(self, num_envs, continuous_actions, seed, device):
        def make() -> PettingZooWrapper:
            table = sevens_env.parallel_env(
                players=PLAYERS, observation="features", flat=True, reward="score"
            )
            groups = {"player": table.possible_agents}
            return PettingZooWrapper(
                table, group_map=groups, categorical_actions=True, seed=seed, device=device
            )

        return make

    def supports_discrete_actions(self) -> bool:
        return True

    def has_render(self, env) -> bool:
        return False

    def info_spec(self, env) -> None:
        return None


def main(turns: str = "40000") -> sevens_env.Result:
    config = ExperimentConfig.get_from_yaml()
    config.loggers, config.create_json, config.evaluation = [], False, False
    config.max_n_frames, config.gamma, config.lr = int(turns), 1.0, 2e-3
    config.on_policy_collected_frames_per_batch, config.on_policy_n_envs_per_worker = 2000, 1
    config.on_policy_minibatch_size, config.on_policy_n_minibatch_iters = 500, 3
    model = MlpConfig(num_cells=[64], layer_class=torch.nn.Linear, activation_class=torch.nn.Tanh)
    with tempfile.TemporaryDirectory() as config.save_folder:
        task = SevensTask("sevens", {"max_cycles": 52 * PLAYERS})
        experiment = Experiment(task, IppoConfig.get_from_yaml(), model, seed=0, config=config)
        experiment.run()

    @torch.no_grad()
    def benchmarl_ippo(observations, masks):
        in_every_seat = {
            name: torch.as_tensor(rows)[:, None].expand(-1, PLAYERS, -1)
            for name, rows in (("observation", observations), ("action_mask", masks != 0))
        }
        seen = TensorDict({"player": TensorDict(in_every_seat, [len(masks), PLAYERS])}, len(masks))
        return experiment.policy(seen)["player", "logits"][:, 0]

    agent = sevens_env.policy_agent(benchmarl_ippo, "features")
    return sevens_env.evaluate(agent, "random", deterministic=True)[0]


if __name__ == "__main__":
    print(main(*sys.argv[1:]))

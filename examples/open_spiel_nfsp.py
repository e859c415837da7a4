"""OpenSpiel's NFSP, with a learner in each seat: python examples/open_spiel_nfsp.py [GAMES]"""

import sys

import numpy as np
from open_spiel.python import rl_environment
from open_spiel.python.pytorch import nfsp

import sevens_env
from sevens_env import open_spiel


def main(games: str = "3000") -> sevens_env.Result:
    game = open_spiel.load_game(reward="rank")
    env = rl_environment.Environment(
        game,
        observation_type=rl_environment.ObservationType.OBSERVATION,
        chance_event_sampler=rl_environment.ChanceEventSampler(0),
    )
    learners = [
        nfsp.NFSP(
            seat,
            game.observation_tensor_size(),
            game.num_distinct_actions(),
            hidden_layers_sizes=[64],
            reservoir_buffer_capacity=20_000,
            anticipatory_param=0.5,
            rl_learning_rate=1e-3,
            sl_learning_rate=3e-3,
            optimizer_str="adam",
            learn_every=16,
            update_target_network_every=200,
            epsilon_start=0.2,
            epsilon_end=0.05,
            epsilon_decay_duration=20_000,
            seed=seat,
        )
        for seat in range(game.num_players())
    ]
    for _ in range(int(games)):
        step = env.reset()
        while not step.last():
            step = env.step([learners[step.current_player()].step(step).action])
        for learner in learners:
            learner.step(step)

    def average_policy(state) -> int:
        env.set_state(state)
        with learners[0].temp_mode_as(nfsp.MODE.AVERAGE_POLICY):
            return int(np.argmax(learners[0].step(env.get_time_step(), is_evaluation=True).probs))

    return sevens_env.evaluate(
        open_spiel.as_agent(average_policy, seed=0), "random", games=2000, reward="rank"
    )[0]


if __name__ == "__main__":
    print(main(*sys.argv[1:]))

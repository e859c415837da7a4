"""A flat Monte Carlo player on the batch engine: python examples/monte_carlo.py [GAMES]"""

import sys

import numpy as np

import sevens_env


class MonteCarlo(sevens_env.Agent):
    """Tries each legal move on many deals of the hidden cards, and takes the best on average."""

    observation = "history"

    def __init__(self, playing_out: str = "random", deals: int = 64) -> None:
        self.playing_out, self.deals = playing_out, deals

    def act(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        games = [sevens_env.Game.from_observation(row, seed=0) for row in observations]  # we are seat 0
        dealt = sevens_env.Tables.from_games(games).select(np.arange(len(games)).repeat(self.deals))
        dealt.redeal(seed=0)

        # Every move meets the same deals, so that their luck cancels.
        rows, actions = np.nonzero(masks)
        tried = dealt.select((rows[:, None] * self.deals + np.arange(self.deals)).ravel())
        rewards = tried.play_out(self.playing_out, first_actions=actions.repeat(self.deals))
        values = np.full(masks.shape, -np.inf)
        values[rows, actions] = rewards[:, 0].reshape(-1, self.deals).mean(axis=1)
        return values.argmax(axis=1)


def main(games: str = "4000") -> sevens_env.Result:
    return sevens_env.evaluate(MonteCarlo(), "random", games=int(games))[0]


if __name__ == "__main__":
    print(main(*sys.argv[1:]))

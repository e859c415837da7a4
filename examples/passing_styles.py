"""Two rule players that pass in other ways than `heuristic`, and an agent's results against them."""

import sys
from typing import Any

import numpy as np

import sevens_env

PARTS = sevens_env.observation_parts("features", "shichinarabe")


def _best(values: Any, masks: Any, value_of_passing: Any) -> Any:
    return np.where(masks, np.column_stack([values, value_of_passing]), -np.inf).argmax(axis=1)


class Saver(sevens_env.Agent):
    """Passes rather than play a card that helps only others, but keeps its last pass for when it is stuck."""

    observation, deterministic = "features", True

    def act(self, observations: Any, masks: Any) -> Any:
        freed, needed, released = (observations[:, PARTS[name]] for name in ("freed", "needed", "released"))
        has_spare = observations[:, PARTS["passes_left"].start] * 7 > 1.5
        return _best(needed + 2 * (freed > 0) - released, masks, np.where(has_spare, -0.01, -9))


class Blocker(sevens_env.Agent):
    """Lets out as few cards as it can, and passes unless a card costs little or serves its far cards."""

    observation, deterministic = "features", True

    def act(self, observations: Any, masks: Any) -> Any:
        freed, needed, released = (observations[:, PARTS[name]] for name in ("freed", "needed", "released"))
        return _best(2 * (needed > 0) + freed - 1.9 * released, masks, np.full(len(masks), -0.01))


def main(agent: str = "master", games: str = "100000") -> list[sevens_env.Result]:
    return sevens_env.evaluate(agent, [Saver(), Blocker()], "shichinarabe", games=int(games), seed=2)


if __name__ == "__main__":
    print(*main(*sys.argv[1:]), sep="\n")

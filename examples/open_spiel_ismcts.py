"""OpenSpiel's ISMCTS, scored by our evaluator: python examples/open_spiel_ismcts.py [GAMES] [SIMULATIONS]"""

import sys

import numpy as np
from open_spiel.python.algorithms import ismcts, mcts

import sevens_env
from sevens_env import open_spiel


def main(games: str = "200", simulations: str = "40") -> sevens_env.Result:
    chance = np.random.RandomState(0)
    bot = ismcts.ISMCTSBot(
        open_spiel.load_game(),
        mcts.RandomRolloutEvaluator(random_state=chance),
        uct_c=1.5,
        max_simulations=int(simulations),
        random_state=chance,
    )
    bot.set_resampler(lambda state, player: state.resample_from_infostate(player, chance.uniform))  # seeded
    return sevens_env.evaluate(open_spiel.as_agent(bot, seed=0), "random", games=int(games))[0]


if __name__ == "__main__":
    print(main(*sys.argv[1:]))

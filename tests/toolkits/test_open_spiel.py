import pickle
import random
from dataclasses import asdict

import numpy as np
import pyspiel
import pytest
from open_spiel.python.algorithms.cfr import CFRPlusSolver
from open_spiel.python.algorithms.exploitability import nash_conv
from open_spiel.python.policy import Policy

import sevens_env
from sevens_env import Game, Rules, SevensError, open_spiel


def played(game, decisions, seed):
    state, chance = game.new_initial_state(), random.Random(seed)
    while not state.is_terminal() and (decisions or state.is_chance_node()):
        decisions -= not state.is_chance_node()
        state.apply_action(chance.choice(state.legal_actions()))
    return state


@pytest.mark.parametrize("preset", ["indian", "fan-tan", "casual", "points", "stops"])
@pytest.mark.parametrize("players", [3, 4, 8])
def test_the_random_simulation_test_passes(preset, players):
    pyspiel.random_sim_test(open_spiel.load_game(preset, players=players), 2, serialize=True, verbose=False)


@pytest.mark.parametrize(
    ("preset", "fields"),
    [
        ("classic", {}),
        ("badam-satti", {"rounds": 2}),
        ("shichinarabe", {"rounds": 2}),
        ("tiny", {}),
        ("small", {"players": 2, "passes": 2}),
    ],
)
def test_house_rules_pass_the_simulation_test_and_resample_truly(preset, fields):
    game = open_spiel.load_game(preset, **fields)
    pyspiel.random_sim_test(game, 3, serialize=True, verbose=False)
    for decisions in range(0, 60, 4):
        if not (state := played(game, decisions, decisions)).is_terminal():
            twin = state.resample_from_infostate(1, pyspiel.UniformProbabilitySampler(0, 0.0, 1.0))
            assert twin.information_state_string(1) == state.information_state_string(1)
            assert twin.information_state_tensor(1) == state.information_state_tensor(1)
    bots = [
        open_spiel.as_bot(spec, 0)
        for spec in ("champion", "heuristic", "random", "easy")[: game.num_players()]
    ]
    assert sum(pyspiel.evaluate_bots(game.new_initial_state(), bots, 0)) == pytest.approx(0)


def test_the_parameters_are_the_rule_fields():
    game = pyspiel.load_game("python_sevens(players=5,opening=7D,sevens_first=False)")
    assert game.get_parameters() == asdict(Rules(5, "7D", False))
    assert pyspiel.load_game(str(game)).num_players() == 5
    with pytest.raises(SevensError, match="players"):
        pyspiel.load_game("python_sevens", {"players": 1})


@pytest.mark.parametrize("preset", ["indian", "fan-tan", "casual"])
def test_a_history_is_the_same_game_as_ours(preset):
    state = played(open_spiel.load_game(preset), 10**6, 0)
    dealer, *rest = state.history()
    game = Game(preset, deck=rest[:52], dealer=dealer)
    assert np.sum([game.play(action) for action in rest[52:]], axis=0) == pytest.approx(state.returns())
    assert game.over


@pytest.mark.parametrize(("preset", "decisions"), [("indian", 0), ("casual", 25), ("points", 90)])
def test_resampling_keeps_what_one_seat_knows_and_nothing_else(preset, decisions):
    state = played(open_spiel.load_game(preset), decisions, 1)
    for seat in range(4):
        twin = state.resample_from_infostate(seat, pyspiel.UniformProbabilitySampler(seat, 0.0, 1.0))
        for view in ("information_state_string", "information_state_tensor", "observation_string"):
            assert getattr(twin, view)(seat) == getattr(state, view)(seat)
            assert getattr(twin, view)((seat + 1) % 4) != getattr(state, view)((seat + 1) % 4)
        assert (len(twin.history()), twin.current_player()) == (len(state.history()), state.current_player())


def test_an_information_state_recalls_earlier_rounds():
    game = open_spiel.load_game("points")
    early, late = (played(game, decisions, 2).information_state_string(0) for decisions in (20, 120))
    assert late.startswith(early)
    assert "\n" in late


def test_our_agents_play_as_bots_and_bots_as_our_agents():
    game = open_spiel.load_game(rounds=2)
    bots = [open_spiel.as_bot(spec, 0) for spec in ("master", "champion", "heuristic", "reader@16:greedy")]
    assert sum(pyspiel.evaluate_bots(game.new_initial_state(), bots, 0)) == pytest.approx(0)
    there_and_back = open_spiel.as_agent(open_spiel.as_bot("heuristic"))
    results = [
        sevens_env.evaluate(agent, "greedy", "points", games=8)[0] for agent in (there_and_back, "heuristic")
    ]
    assert results[0].reward == results[1].reward


def test_a_cpp_bot_plays_or_is_refused_without_a_crash():
    rollouts = pyspiel.RandomRolloutEvaluator(1, 0)
    bot = pyspiel.MCTSBot(open_spiel.load_game(), rollouts, 2.0, 4, 100, False, 0, False)
    for given in (bot, bot.step):
        assert sevens_env.evaluate(open_spiel.as_agent(given), "random", games=4)[0].games == 4
    with pytest.raises(sevens_env.AgentError, match="ResampleFromInfostate"):
        sevens_env.evaluate(open_spiel.as_agent(pyspiel.ISMCTSBot(0, rollouts, 2.0, 4)), "random", games=4)


def test_a_bot_can_be_pickled_and_provides_its_policy():
    bot, state = (
        pickle.loads(pickle.dumps(open_spiel.as_bot("random", 0))),
        played(open_spiel.load_game(), 20, 0),
    )
    legal = state.legal_actions()
    assert bot.provides_policy()
    assert bot.get_policy(state) == [(action, 1 / len(legal)) for action in legal]


class Asked(Policy):
    """Each seat's agent's probabilities, as OpenSpiel asks for them."""

    def __init__(self, game, agents):
        super().__init__(game, list(range(game.num_players())))
        self.agents = agents

    def action_probabilities(self, state, player_id=None):
        dealer, *rest = state.history()
        game = Game("tiny", ranks="5-8", deck=rest[:8], dealer=dealer)
        for action in rest[8:]:
            game.play(action)
        agent = self.agents[game.seat]
        seen = game.observe(game.seat, agent.observation)
        chances = agent.probabilities(seen["observation"][None], seen["action_mask"][None])[0]
        return {action: float(chances[action]) for action in state.legal_actions()}


def uneven(observations, masks):
    weights = np.random.default_rng(0).normal(size=(observations.shape[1], 53))
    return observations @ weights / 3


@pytest.mark.parametrize("specs", [["random"] * 3, [uneven] * 3, [uneven, "heuristic", "random"]])
def test_nash_conv_is_openspiels_own(specs):
    game = open_spiel.load_game("tiny", ranks="5-8")
    agents = [
        sevens_env.policy_agent(spec) if callable(spec) else sevens_env.load_agent(spec) for spec in specs
    ]
    theirs = nash_conv(game, Asked(game, agents), return_only_nash_conv=False)
    ours = sevens_env.exploitability(agents, "tiny", ranks="5-8")
    assert ours.gains == pytest.approx(theirs.player_improvements, abs=1e-6)
    assert ours.nash_conv == pytest.approx(theirs.nash_conv, abs=1e-6)
    assert ours.nash_conv > 0.01


def test_openspiels_cfr_runs_on_eight_cards():
    solver = CFRPlusSolver(game := open_spiel.load_game("tiny", ranks="5-8"))
    for _ in range(2):
        solver.evaluate_and_update_policy()
    assert nash_conv(game, solver.average_policy()) < 0.03  # even play has 0.048

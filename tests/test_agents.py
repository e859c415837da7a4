import pickle

import numpy as np
import pytest
from helpers import PRESETS, deck_with, ids, lowest, mid_game, positions
from scipy.stats import chisquare

from sevens_env import Game, Rules, SevensError, card_name, evaluate, load_agent
from sevens_env._agents.formats.loading import load_player

SPECS = [
    "random",
    "greedy",
    "heuristic",
    "champion",
    "search@32",
    "search@16:random",
    "helpers:lowest",
    lowest,
]


@pytest.fixture(scope="module")
def batch():
    return positions()


def choice_of(agent, *hands, moves, **rules):
    game = Game(deck=deck_with(*hands), dealer=3, sevens_first=False, **rules)
    for action in ids(moves):
        game.play(action)
    return card_name(load_agent(agent)(game.observe(game.seat)))


@pytest.mark.slow
@pytest.mark.parametrize("spec", SPECS)
def test_every_agent_plays_legally_and_repeats_for_a_seed(spec, batch):
    observations, masks = batch
    agent = load_agent(spec, seed=3)
    twin = pickle.loads(pickle.dumps(agent))
    actions, probabilities = agent.act(observations, masks), agent.probabilities(observations, masks)
    assert masks[np.arange(len(masks)), actions].all()
    assert probabilities.sum(axis=1) == pytest.approx(1)
    assert not probabilities[masks == 0].any()
    assert actions.tolist() == load_agent(spec, seed=3).act(observations.astype(float), masks == 1).tolist()
    assert actions.tolist() == [
        twin({"observation": o, "action_mask": m}) for o, m in zip(*batch, strict=True)
    ]


def test_greedy_sheds_its_highest_pips():
    assert choice_of("greedy", "7H", "6H 8H 7S", moves="7H") == "8H"


def test_the_heuristic_works_toward_its_far_cards():
    others = "7H 7C 7D 7S 9H 10H JH QH KH AH"
    assert choice_of("heuristic", others, "6H 8H 2H", moves="7H") == "6H"


def test_the_heuristic_wins_half_its_games_against_random():
    assert evaluate("heuristic", "random", games=100_000)[0].win_rate_interval[0] > 0.5


def test_the_compiled_network_equals_the_numpy_one(batch):
    champion = load_agent("champion")
    singly = np.concatenate([champion.probabilities([o], [m]) for o, m in zip(*batch, strict=True)])
    assert champion.probabilities(*batch) == pytest.approx(singly, abs=1e-4)


def test_a_network_samples_by_its_probabilities_unless_deterministic(batch):
    champion = load_agent("champion", seed=0)
    probabilities = champion.probabilities(*batch)
    assert (
        load_agent("champion", deterministic=True).act(*batch).tolist()
        == probabilities.argmax(axis=1).tolist()
    )
    row = probabilities.max(axis=1).argmin()
    many, likely = [part[[row] * 5000] for part in batch], probabilities[row] > 0.01
    for actions in (
        champion.act(*many),
        load_player("champion").choose(*many, np.random.default_rng(0).random(5000)),
    ):
        counts, expected = np.bincount(actions, minlength=53)[likely], probabilities[row, likely]
        assert chisquare(counts, counts.sum() * expected / expected.sum()).pvalue > 1e-3


def test_search_lifts_a_weak_player_above_par():
    assert evaluate("search@64:greedy", "greedy", games=1200)[0].win_rate_interval[0] > 0.25


def test_search_takes_any_callable_as_its_base():
    game = mid_game(2)
    assert load_agent("search", base=lowest, rollouts=16)(game.observe(game.seat)) in game.legal_actions()


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("heuristc", "did you mean 'heuristic'"),
        ("missing.safetensors", "missing.safetensors: cannot be read"),
        ("helpers:nothing", "cannot import the agent helpers:nothing"),
        ("helpers:ROOT", "must be a function"),
        ("search@1", "rollouts must be"),
        ("search:search", "base of another search"),
        (7, "a name, a path or a callable"),
        ("", "unknown agent"),
    ],
)
def test_a_bad_spec_is_named(spec, message):
    with pytest.raises(SevensError, match=message):
        load_agent(spec)


@pytest.mark.parametrize("spec", ["heuristic", "champion", "search@16"])
def test_bad_observations_and_masks_are_refused(spec, batch):
    agent, (observations, masks) = load_agent(spec), batch
    spoiled = observations.copy()
    spoiled[-1, -1] = 100
    for given, message in [
        ((observations[:, :100], masks), "rows of 266"),
        ((observations / 8, masks), "unscaled"),
        ((spoiled, masks), "cannot hold 100"),
        ((observations, masks[:3]), "masks must have the shape"),
        ((observations, 0 * masks), "0 legal actions"),
        ((observations, 1 + masks), "53 legal actions"),
    ]:
        with pytest.raises(SevensError, match=message):
            agent.act(*given)


@pytest.mark.parametrize(
    ("agent", "rules"),
    [
        *(("champion", Rules(players=players)) for players in range(3, 6)),
        *(("champion", preset) for preset in PRESETS[1:]),
    ],
)
def test_a_shipped_network_beats_the_heuristic(agent, rules):
    assert evaluate(agent, "heuristic", rules, games=16_000)[0].reward_interval[0] > 0


@pytest.mark.parametrize("players", [6, 7, 8])
def test_the_champion_holds_its_own_at_large_tables(players):
    """Its edge there takes too many games for a test; docs/results.md measures it."""
    result = evaluate("champion", "heuristic", players=players, games=40_000)[0]
    assert result.win_rate_interval[0] > result.win_rate_par - 0.003


@pytest.mark.parametrize("spec", ["random", "heuristic", "champion", "search@16", lowest])
@pytest.mark.parametrize("rows", [2, 100])
def test_another_rows_mask_is_refused(spec, rows, batch):
    observations, masks = (part[-rows:] for part in batch)
    with pytest.raises(SevensError, match="not its observation's"):
        load_agent(spec).act(observations, masks[::-1].copy())


def test_a_narrowed_mask_and_a_waiting_seats_pass_are_still_taken(batch):
    observations, masks = batch
    only_the_first = np.eye(53)[masks.argmax(axis=1)]
    assert np.array_equal(load_agent("champion").act(observations, only_the_first), masks.argmax(axis=1))
    for rows in (1, 9):
        waiting = [Game(seed=0).observe((Game(seed=0).seat + 1) % 4)["observation"]] * rows
        assert load_agent("champion").act(waiting, np.eye(53)[[52] * rows]).tolist() == [52] * rows


def test_tensors_of_any_type_are_taken(batch):
    import torch

    given = [torch.tensor(part[:24], dtype=torch.bfloat16, requires_grad=True) for part in batch]
    agent = load_agent("heuristic")
    assert np.array_equal(agent.act(*given), agent.act(*batch)[:24])
    assert agent({"observation": given[0][0], "action_mask": given[1][0]}) == agent.act(*batch)[0]

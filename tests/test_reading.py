"""Beliefs, `reader` and the `reading` network."""

import sys
from itertools import combinations

import numpy as np
import pytest
from helpers import SAMPLES, choice_in, positions

import sevens_env
from sevens_env import Game, SevensError, beliefs, collect, evaluate, export_agent, load_agent
from sevens_env._agents.formats.exporting import stored_network
from sevens_env._agents.formats.loading import load_player
from sevens_env._agents.player import NO_RULE
from sevens_env._agents.search import chains
from sevens_env._agents.search import shared_playouts as playouts
from sevens_env._agents.search.playouts import play_out
from sevens_env._engine import batch as engine
from sevens_env.training._models.reading import ReadingModel


def splits(cards, sizes):
    if not sizes:
        yield []
    for hand in combinations(cards, sizes[0]) if sizes else ():
        for rest in splits([card for card in cards if card not in hand], sizes[1:]):
            yield [hand, *rest]


def exact_beliefs(observation, model, noise):
    """By replaying the round on every deal of the hidden cards."""
    seen = sevens_env.decode_observation(observation)
    moves = list(zip(*(part[0].tolist() for part in sevens_env.decode_moves([observation])), strict=True))
    hidden, players = sorted(set(range(52)) - {*seen.hand, *seen.layout}), seen.rules.players
    totals = np.zeros((52, players))
    for hands in splits(hidden, seen.hand_sizes[1:]):
        dealt = [
            [*hand, *(card for card, by in seen.played_by.items() if by == seat)]
            for seat, hand in enumerate([seen.hand, *hands])
        ]
        deck = [dealt[(seen.dealer + 1 + at) % players].pop() for at in range(52)]
        game, views, actions = Game(seen.rules, deck=deck, dealer=seen.dealer), [], []
        for seat, action in moves:
            if action not in game.legal_actions():
                break
            if seat:
                views.append(list(game.observe(seat, "history").values()))
                actions.append(action)
            game.play(action)
        else:
            rows, masks = map(np.array, zip(*views, strict=True))
            chances = model.probabilities(rows, masks)[range(len(rows)), actions]
            for seat, hand in enumerate([seen.hand, *hands]):
                totals[list(hand), seat] += np.prod((1 - noise) * chances + noise / masks.sum(axis=1))
    return totals / totals[seen.hand[0], 0]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "rules"), [("champion", "indian"), ("heuristic", "casual"), ("random", "stops")]
)
def test_beliefs_match_exact_enumeration_in_endgames(model, rules):
    data, agent = collect(model, rules, games=400, observation="history"), load_agent(model)
    small = np.flatnonzero((data.holders > 0).sum(axis=1) == 6)[:4]
    exact = np.array([exact_beliefs(row, agent, 0.05) for row in data.observations[small]])
    assert beliefs(data.observations[small], model, draws=8000, noise=0.05, seed=0) == pytest.approx(
        exact, abs=0.04
    )
    assert (
        np.abs(exact - beliefs(data.observations[small], model, noise=1, seed=0)).max() > 0.15
        or model == "random"
    )


def hidden_chances(players, model, **options):
    data = collect(players, games=300, observation="history", seed=4)
    rows = np.arange(0, len(data.games), 40)
    holders, found = data.holders[rows], beliefs(data.observations[rows], model, seed=0, **options)
    assert found.sum(axis=2) == pytest.approx(1.0 * (holders >= 0))
    return found[holders > 0][:, 1:], holders[holders > 0][:, np.newaxis] == [1, 2, 3]


@pytest.mark.slow
def test_beliefs_are_calibrated_on_real_games_and_sharper_than_an_even_guess():
    (chances, held), even = (
        hidden_chances("champion", "champion"),
        hidden_chances("champion", "random", noise=1)[0],
    )
    for low in np.arange(0, 1, 0.2):
        near = (chances >= low) & (chances <= low + 0.2)
        assert held[near].mean() == pytest.approx(chances[near].mean(), abs=0.06)
    assert ((chances - held) ** 2).mean() < 0.93 * ((even - held) ** 2).mean()


def test_beliefs_stay_sane_when_seats_play_as_the_model_never_would():
    chances, held = hidden_chances("greedy", "heuristic")
    assert (chances[held] == 0).mean() < 0.05
    assert ((chances - held) ** 2).mean() < 0.3


@pytest.mark.parametrize("spec", ["reader@64:champion", "reader@64", "reader@64:heuristic"])
def test_the_reader_plays_every_variant_whatever_the_batch(spec):
    observations, masks = positions(24, 1, "history")
    actions, twin = load_agent(spec, seed=1).act(observations, masks), load_agent(spec, seed=1)
    assert masks[range(len(masks)), actions].all()
    assert actions.tolist() == [
        twin({"observation": o, "action_mask": m}) for o, m in zip(observations, masks, strict=True)
    ]


def test_the_reader_lifts_a_weak_player_above_par():
    assert evaluate("reader@96:greedy", "greedy", games=240)[0].win_rate_interval[0] > 0.3


def test_beliefs_reach_deals_that_no_swap_of_two_cards_leads_to():
    """Three seats hold a card each, and each is known to lack one: the two deals differ by a cycle."""
    tables = engine.deal_tables(sevens_env.Rules(), 0, np.arange(1))
    chain, found = np.zeros(1, chains.CHAIN), np.zeros((1, 400, 8), np.int64)
    tables["layout"], tables["lacks"][0, 1:4], chain["hands"][0, :4] = 2**52 - 16, [2, 4, 1], [8, 1, 2, 4]
    past = tables, np.zeros((1, 52), chains.PLAY), np.zeros(1, np.int64)
    questions = *engine.blank_views(1, load_player("greedy").encoding), np.zeros(1, np.int64)
    chains.run_chains(past, (10, 40, 0.02), chain, np.zeros(1, np.int64), np.empty(0), questions, found)
    deals, counts = np.unique(found[0, :, 1:4], axis=0, return_counts=True)
    assert deals.tolist() == [[1, 2, 4], [4, 1, 2]]
    assert counts.min() > 140


def playouts_by(spec, game, monkeypatch):
    """How many a move takes, and the most rounds that one of them plays."""
    counts, rounds, play_out = [], [], playouts.play_out

    def counting(tables, rows, actions, *others, one_round, **options):
        counts.append(len(rows) * (actions is not None))
        rounds.append(np.where(one_round, 1, tables["rounds"] - tables["round"]).max())
        return play_out(tables, rows, actions, *others, one_round=one_round, **options)

    monkeypatch.setattr(playouts, "play_out", counting)
    load_agent(spec, seed=0)(game.observe(game.seat, "history"))
    return sum(counts), max(rounds)


@pytest.mark.parametrize("budget", [16, 50, 300])
def test_the_reader_keeps_a_small_budget_and_plays_one_round_of_a_long_match(budget, monkeypatch):
    game = choice_in(0, rounds=100)
    count, rounds = playouts_by(f"reader@{budget}:greedy", game, monkeypatch)
    assert rounds == 1
    assert min(budget / 2, 100) < count <= budget


@pytest.mark.slow
def test_the_reader_still_gains_in_a_long_match():
    assert (
        evaluate("reader@64:greedy", "greedy", games=32, rounds=8, reward="rank")[0].reward_interval[0] > 0.2
    )


@pytest.mark.parametrize("theirs", ["play", "champion"])
def test_naming_a_search_runs_no_module(theirs, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "reader", raising=False)
    (tmp_path / "reader.py").write_text(f"def {theirs}(seen): return 0")
    assert load_agent("reader:champion").observation == "history"
    assert "reader" not in sys.modules


def test_playouts_that_meet_share_the_ending_that_each_would_have_had():
    tables = engine.deal_tables(sevens_env.Rules.load("fan-tan"), 0, np.arange(300))
    greedy, lineups = [load_player("greedy")], np.zeros((300, 8), np.int64)
    for _ in range(14):
        every = np.arange(300)
        engine.kernels.take_turns(
            tables, every, engine.observe(tables, every, greedy[0].encoding)[1].argmax(1), np.zeros((300, 8))
        )
    rows, actions = map(
        np.ascontiguousarray, np.nonzero(engine.observe(tables, every, greedy[0].encoding)[1])
    )
    asked, choose = [], load_player("greedy").choose
    greedy[0].rule = NO_RULE
    greedy[0].choose = lambda *given: asked.append(len(given[1])) or choose(*given)
    apart, cost = play_out(tables, rows, actions, greedy, lineups).rewards, sum(asked)
    assert np.array_equal(play_out(tables, rows, actions, greedy, lineups, merging=True).rewards, apart)
    assert sum(asked) - cost < 0.9 * cost

    # Beside a network with costly calls, rule players move inside the engine, so it is called fewer times.
    greedy.append(load_player("heuristic"))
    lineups[:, 1:], calls = 1, {}
    apart = play_out(tables, rows, actions, greedy, lineups).rewards
    for greedy[0].has_costly_calls in (False, True):
        asked.clear()
        assert np.array_equal(play_out(tables, rows, actions, greedy, lineups, merging=True).rewards, apart)
        calls[greedy[0].has_costly_calls] = len(asked)
    assert calls[True] < calls[False] / 2


@pytest.mark.parametrize("source", ["master", SAMPLES / "agent-v2.safetensors"])
def test_the_reading_network_is_the_same_in_numpy_compiled_torch_and_onnx(source, tmp_path):
    observations, masks = positions(40, 3, "history")
    network, header = stored_network(source)
    expected = load_agent(source).probabilities(observations, masks)
    singly = np.concatenate(
        [
            load_agent(source).probabilities(observations[rows], masks[rows])
            for rows in np.split(np.arange(120), 3)
        ]
    )
    export_agent(source, tmp_path / "a.onnx")
    for found in (singly, load_agent(tmp_path / "a.onnx").probabilities(observations, masks)):
        assert found == pytest.approx(expected, abs=2e-3)
    model = ReadingModel(network.shape.widths, network.base)
    model.load(network.tensors)
    model.encoding, model.temperature = network.encoding, header.temperature
    choosing = masks.sum(axis=1) > 1
    by_slot = model(observations[choosing], masks[choosing]).logits.softmax(1).detach().numpy()
    legal = np.arange(9) < masks[choosing].sum(axis=1, keepdims=True)
    assert by_slot[legal] == pytest.approx(expected[choosing][masks[choosing] == 1], abs=2e-3)


def test_master_beats_a_table_of_champions_and_is_small():
    assert evaluate("master", "champion", games=20_000)[0].win_rate_interval[0] > 0.26
    assert sum(tensor.nbytes for tensor in stored_network("master")[0].tensors.values()) < 8_500_000


def test_a_built_in_name_is_ours_and_says_so_and_a_path_is_the_users(tmp_path, monkeypatch, sevens):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "reader", raising=False)
    (tmp_path / "reader.py").write_text("def play(seen): return 'theirs'")
    for name in ("master", "easy", "reader"):
        assert load_agent(name).name == name
        export_agent(SAMPLES / "agent-v1.safetensors", tmp_path / name / "agent.safetensors")
        assert (
            load_player(f"./{name}").sha256 == load_player(tmp_path / name).sha256 != load_player(name).sha256
        )
    export_agent(SAMPLES / "agent-v1.safetensors", tmp_path / "greedy/agent.safetensors")
    said = sevens("evaluate", "greedy", "--against", "greedy", "--games", 4).err
    assert said.count("sevens: greedy means the built-in one. For your own, write ./greedy\n") == 1
    with pytest.raises(SevensError, match="theirs"):
        load_agent("reader:play")(Game(seed=0).observe(Game(seed=0).seat))
    assert load_agent("reader:greedy").observation == "history"
    del sys.modules["reader"]

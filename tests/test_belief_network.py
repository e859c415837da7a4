"""`BeliefNetwork`: what it reads, held against a replay of the moves, and what it learns."""

import random

import numpy as np
import pytest
import safetensors.torch
import torch
from helpers import house_rules, positions, state_of
from runs import read_config

from sevens_env import Game, SevensError, evaluate, load_agent, observation_parts
from sevens_env._game.legality import row_end, row_ranks
from sevens_env._game.observations.encodings import BY_SIZE, WIDE_HISTORY, converted
from sevens_env.training import BeliefNetwork, exploit, train
from sevens_env.training._evidence import EvidenceReader

SMALL = {"network": BeliefNetwork, "network_options": {"width": 16, "layers": 1}, "observation": "history"}
SMALL |= {"method": "ranking", "playout_agent": "heuristic", "opponents": {"heuristic": 1}, "threads": 1}
SMALL |= {"rules": "shichinarabe", "evaluations": 1, "evaluation_games": 4, "evaluate_against": "heuristic"}


def wide(rows):
    return torch.tensor(converted(rows, BY_SIZE[rows.shape[1]], WIDE_HISTORY)).float()


def replayed(rules, seed):
    """A game at some seat's turn, and each move before as (seat, action, cards that fitted, passes left)."""
    chance, game, log = random.Random(seed), Game(rules, seed), []
    for _ in range(chance.randrange(50)):
        row = row_ranks(rules.ace == "low", rules.build == "up")
        seven, down = row.index(5), set(np.flatnonzero(game.observe(0)["observation"][52:104]))
        fitting = {
            13 * suit + rank
            for suit in range(4)
            for at, rank in enumerate(row)
            if all(13 * suit + each in down for each in (row[at + 1 : seven + 1] + row[seven:at]))
        } - down
        left = rules.passes - sum(move[:2] == (game.seat, 52) for move in log)
        following, action = game.copy(), chance.choice(game.legal_actions())
        following.play(action)
        if following.over or following.round:
            break
        log.append((game.seat, action, fitting, left))
        game = following
    return game, log


@pytest.mark.parametrize("seed", range(120))
def test_the_evidence_is_what_a_replay_of_the_moves_shows(seed):
    rules = (
        Game("shichinarabe", players=3 + seed % 4).rules if seed < 40 else house_rules(random.Random(seed))
    )
    game, log = replayed(rules, seed)
    found = EvidenceReader()(wide(game.observe(game.seat, "history")["observation"][None]))
    moves, movers, bears_on, arms, _, ahead, _, _ = (each[0] for each in found)
    others = [(game.seat + step) % rules.players for step in range(1, rules.players)]
    rivals = [seat for seat in others if game.hand(seat)]

    played = {card: at for at, (seat, card, *_) in enumerate(log) if card < 52 and seat in rivals}
    assert movers.nonzero().tolist() == [
        [card, rivals.index(log[at][0])] for card, at in sorted(played.items())
    ]
    for card, at in played.items():
        seat, left = log[at][0], log[at][3]
        waits = [action for mover, action, fitting, _ in log[:at] if mover == seat and card in fitting]
        expected = [left > 0, min(len(waits), 6) / 2, bool(waits), min(waits.count(52), 2)]
        assert moves[card, :4].tolist() == expected

    held = {card for seat in range(rules.players) for card in game.hand(seat)}
    assert set(game.legal_actions()) - {52} <= set(ahead[:, 0].tolist()) <= held | {52}
    for arm, card in enumerate(ahead[:, 0].tolist()):
        if card == 52 or card in game.hand(game.seat):
            assert not arms[arm, 24:].any()
            continue
        assert card % 13 == 5 or row_end(card, rules.ace == "low", rules.build == "up") == arm
        for rival, seat in enumerate(rivals):
            since = [
                (action, left) for mover, action, fitting, left in log if mover == seat and card in fitting
            ]
            declined = sum(action == 52 and left > 0 for action, left in since)
            told = arms[arm, 24:].reshape(7, 5)[rival].tolist()
            assert (told[2], told[4]) == (min(declined, 3) / 2, min(len(since), 8) / 4)
            bearing = (bears_on[arm] * movers[:, rival]).nonzero()[:, 0].tolist()
            assert bearing == sorted(action for action, _ in since if action < 52)


def test_only_a_seat_with_cards_is_thought_to_hold_one():
    rows = wide(positions(24, 4, "history", lambda _: "shichinarabe")[0])
    parts = observation_parts("history", "shichinarabe")
    beliefs = BeliefNetwork(16, 1).logits_and_holders(rows)[1].softmax(2)
    is_hidden = rows[:, parts["hand"]] + rows[:, parts["layout"]] == 0
    is_rival = (rows[:, parts["hand_sizes"]] > 0) & (torch.arange(8) > 0)
    assert not is_rival[:, 1:4].all()
    assert (beliefs * is_rival[:, None]).sum(2)[is_hidden].min() > 0.9999


@pytest.mark.slow
def test_ranking_teaches_it_where_the_hidden_cards_lie(tmp_path):
    settings = {"steps": 163_840, "batch": 32_768, "minibatches": 48, "learning_rate": 0.02}
    settings |= {"behaviour_agent": "heuristic", "opponents": {"self": 1}}
    figures = []
    train(out=tmp_path, optimizer="muon", callback=figures.append, **SMALL | settings)
    # Measured apart from the trainer's own labels, which might be counted from the wrong seat.
    network = BeliefNetwork(16, 1)
    network.load_state_dict(safetensors.torch.load_file(tmp_path / "weights.safetensors"))
    agent, surprises, even = load_agent("heuristic"), [], []
    for seed in range(100):
        game = Game("shichinarabe", seed)
        for _ in range(16):
            game.play(agent(game.observe(game.seat)))
        rows = wide(game.observe(game.seat, "history")["observation"][None])
        beliefs = network.logits_and_holders(rows)[1][0].log_softmax(1).detach()
        sizes = [len(game.hand((game.seat + step) % 4)) for step in range(4)]
        for step in range(1, 4):
            for card in game.hand((game.seat + step) % 4):
                surprises.append(-beliefs[card, step])
                even.append(-np.log(sizes[step] / sum(sizes[1:])))
    assert np.mean(surprises) < np.mean(even) - 0.05
    assert figures[-1]["train/holder_loss"] < figures[0]["train/holder_loss"]


@pytest.mark.slow
@pytest.mark.parametrize("method", ["playouts", "critic"])
def test_it_trains_under_narrow_rules_too_and_then_plays_all(method, tmp_path):
    agent = train(
        out=tmp_path, **SMALL | {"rules": "points", "steps": 64, "method": method, "playout_agent": ""}
    )
    assert evaluate(agent, "random", "shichinarabe", games=4)[0].games == 4


@pytest.mark.slow
def test_a_best_response_can_start_from_one(tmp_path):
    start = train(out=tmp_path / "start", steps=64, **SMALL)
    exploit("greedy", "tiny", steps=64, games=6, start_from=start, out=tmp_path / "response")
    assert read_config(tmp_path / "response/config.toml").network == "sevens_env.training:BeliefNetwork"


@pytest.mark.slow
def test_a_run_with_muon_resumes_exactly_and_keeps_its_optimizer(tmp_path):
    settings = SMALL | {"steps": 1024, "batch": 512, "optimizer": " Muon"}
    whole = state_of(train(out=tmp_path / "whole", **settings).parent)
    train(out=tmp_path / "cut", callback=lambda _: False, **settings)
    with pytest.raises(SevensError, match="another optimizer"):
        train(out=tmp_path / "cut", resume=True, optimizer="adam")
    train(out=tmp_path / "cut", resume=True)
    assert state_of(tmp_path / "cut") == whole
    assert {
        "optimizer/module.row.weight/momentum_buffer",
        "optimizer/module.row.bias/exp_avg",
    } <= whole.keys()

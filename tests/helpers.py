"""Positions, processes and opponents that several test files use."""

import os
import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import safetensors.numpy

from sevens_env import Game, Rules, SevensError, Tables, card_id, load_agent

ROOT = Path(__file__).parents[1]
SAMPLES = Path(__file__).parent / "samples"
PRESETS = ["indian", "fan-tan", "casual", "points", "stops"]
TOKENS = {}  # of the tables that tests serve, by port


def ids(names):
    return [card_id(name) for name in names.split()]


def deck_with(*hands, players=4):
    """A deck that, dealt by the last seat, gives the first seats these cards among others."""
    wanted = [ids(hand) for hand in hands] + [[] for _ in range(players - len(hands))]
    rest = [card for card in range(52) if not any(card in hand for hand in wanted)]
    return [(wanted[position % players] or rest).pop() for position in range(52)]


def random_rules(chance):
    return Rules(
        players=chance.randint(3, 8),
        opening=chance.choice(["7H", "7D", "any"]),
        sevens_first=chance.choice([True, False]),
        ace=chance.choice(["high", "low"]),
        build=chance.choice(["both", "up"]),
        scoring=chance.choice(["cards", "pips", "chips"]),
        ace_points=chance.choice([1, 11, 15]),
        rounds=chance.choice([1, 1, 2, 3]),
        reward=chance.choice(["win", "rank", "score"]),
    )


def house_rules(chance):
    """Any playable combination of all the fields."""
    fields = vars(random_rules(chance)) | {
        "players": chance.randint(2, 8),
        "opening": chance.choice(["7H", "7D", "any", "7C", "7S", "laid"]),
        "courts": chance.choice(["ten", "rank"]),
        "passes": chance.choice([0, 0, 1, 2, 3, 7]),
        "suits": "".join(chance.sample("CDHS", chance.choice([1, 2, 3, 4, 4, 4]))),
        "ranks": chance.choice(["all", f"{chance.choice('234567')}-{chance.choice([*'789JQK', '10'])}"]),
    }
    if chance.random() < 0.5:
        fields |= {"scoring": "order", "knockout": chance.random() < 0.7}
    try:
        return Rules(**fields)
    except SevensError:
        return house_rules(chance)


def play_randomly(game, turns=10**6, seed=0):
    chance = random.Random(seed)
    while turns and not game.over:
        game.play(chance.choice(game.legal_actions()))
        turns -= 1
    return game


def mid_game(seed, drawn=random_rules):
    chance = random.Random(seed)
    rules = drawn(chance)
    game = play_randomly(Game(rules, seed), chance.randrange(45 * rules.rounds), seed)
    return mid_game(seed + 10_000, drawn) if game.over else game


def choice_in(seed, turns=20, **rules):
    game = play_randomly(Game(seed=seed, **rules), turns, seed)
    return game if len(game.legal_actions()) > 2 else choice_in(seed + 1000, turns, **rules)


def positions(variants=24, each=8, observation="compact", drawn=random_rules):
    """Observations and masks from all stages of many variants."""
    observations, masks = [], []
    for seed in range(variants):
        tables, agent = Tables(each, drawn(random.Random(seed)), seed), load_agent("random", seed)
        for _ in range(3 * seed):
            tables.step(agent.act(tables.observations, tables.masks))
        observations.append(tables.observe(tables.seats, observation)[0])
        masks.append(tables.masks)
    return np.concatenate(observations), np.concatenate(masks)


def python(*arguments, env=None, **options):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(
        command, capture_output=True, text=True, timeout=300, env=os.environ | (env or {}), **options
    )


def state_of(folder):
    stored = safetensors.numpy.load_file(folder / "state.safetensors")
    return {name: values.tobytes() for name, values in stored.items()}


def lowest(observation):
    return int(np.flatnonzero(observation["action_mask"])[0])


def always_pass(observation):
    return 52


def broken(observation):
    raise KeyError("my bug")

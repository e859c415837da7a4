"""Objects that users pickle, and what each then goes on to show."""

import gymnasium
import numpy as np

import sevens_env
from sevens_env import Game, Tables, load_agent, with_rewards

NAME = "sevens_env:Sevens-v0"


def started():
    """Each kind of object, made afresh."""
    options = {"rules": "fan-tan", "rounds": 2, "observation": "history"}
    made = {
        "aec": sevens_env.env(**options),
        "compiled": sevens_env.env(compiled=True, **options),
        "parallel": sevens_env.parallel_env(**options),
        "single": gymnasium.make(NAME, opponents=["random", "easy", "search@16:greedy"], **options),
        "vector": gymnasium.make_vec(NAME, 3, opponent_pool=["greedy", "heuristic"], **options),
        "rewarded": with_rewards(gymnasium.make_vec(NAME, 3), places=[3, 1, 0, -4]),
    }
    for env in made.values():
        env.reset(seed=0)
    made["sb3"] = sevens_env.sb3_vec_env(3, seed=0, **options)
    made["sb3"].reset()
    return made | {
        "tables": Tables(3, seed=0, **options),
        "game": Game("points", seed=0),
        "rules": sevens_env.Rules.load("stops"),
        "agent": load_agent("reader@400:heuristic", seed=0),
    }


def go_on(name, thing, steps):
    """Play the lowest legal actions, and return a number from each step."""
    shown = []
    for step in range(steps):
        if name in ("aec", "compiled"):
            seen = thing.last()[0]
            thing.step(seen["action_mask"].argmax())
            values = [seen["observation"]]
        elif name == "parallel":
            values = [each["observation"] for each in thing.step(_lowest_of_each(thing))[0].values()]
        elif name == "single":
            values = thing.step(thing.unwrapped.action_masks().argmax())[:3]
            if values[2]:
                thing.reset()
        elif name in ("vector", "rewarded", "sb3"):
            values = thing.step(thing.unwrapped.action_masks().argmax(axis=1))[:2]
        elif name == "tables":
            values = [*thing.step(thing.masks.argmax(axis=1)), thing.observations]
        elif name == "game":
            values = [thing.play(thing.legal_actions()[0]), thing.observe(0, "history")["observation"]]
        elif name == "rules":
            values = [Game(thing, step).hand(0), thing == sevens_env.Rules(build="up")]
        else:
            tables = Tables(1, seed=step, skip_forced=True, observation="history")
            values = [thing.act(tables.observations, tables.masks)]
        flat = np.concatenate([np.ravel(each) for each in values]).astype(float)
        shown.append(round(float(flat @ np.arange(1, len(flat) + 1)), 3))
    return shown


def _lowest_of_each(env):
    return dict.fromkeys(env.agents, env.game.legal_actions()[0])

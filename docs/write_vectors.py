"""Prints the test vectors for ports to other languages: make generated"""

import json
import random
import tempfile
from pathlib import Path

import numpy as np
import onnxruntime

import sevens_env

CASES = [(4, 4), (4, 18), (4, 33), (4, 44), (3, 25), (5, 30), (6, 41), (8, 50)]  # players, and turns played


def position(players: int, turns: int, seed: int = 0) -> sevens_env.Game:
    game, chance = sevens_env.Game(players=players, seed=seed), random.Random(seed)
    while not game.over and len(game.moves) < turns:
        game.play(chance.choice(game.legal_actions()))
    return game if len(game.legal_actions()) > 1 else position(players, turns, seed + 1)


def logits(agent: str, game: sevens_env.Game) -> list[float]:
    seen = game.observe(game.seat, sevens_env.load_agent(agent).observation)["observation"]
    with tempfile.TemporaryDirectory() as folder:
        sevens_env.export_agent(agent, Path(folder, "agent.onnx"))
        model = onnxruntime.InferenceSession(Path(folder, "agent.onnx"))
    found = model.run(["logits"], {"observation": np.float32([seen])})[0][0]
    return [round(float(found[action]), 3) for action in game.legal_actions()]


def vector(game: sevens_env.Game) -> dict[str, object]:
    seen = game.observe(game.seat, "history")["observation"]
    return {
        "players": game.rules.players,
        "dealer": sevens_env.decode_observation(seen).dealer,
        "hand": game.hand(game.seat),
        "moves": [action for _, action in game.moves],
        "legal": game.legal_actions(),
        "logits": {agent: logits(agent, game) for agent in ("champion", "master")},
        "input": seen.tolist(),
    }


if __name__ == "__main__":
    print("[\n" + ",\n".join(json.dumps(vector(position(*case))) for case in CASES) + "\n]")

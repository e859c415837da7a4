"""Fills numba's cache, or each of pytest's workers would compile the same kernels."""

import tempfile

import sevens_env
from sevens_env.training import train

sevens_env.evaluate("master", "heuristic", games=400)
sevens_env.Tables(1, observation="features").step([31])
sevens_env.exploitability("heuristic", "tiny")
with tempfile.TemporaryDirectory() as folder:
    train(out=folder, steps=128, evaluations=1, evaluation_games=4)

"""Where some of users' Stable-Baselines3 files look for their policy, as they do in _sb3.py."""

from sevens_env.training._sb3 import SuitPolicy as SuitPolicy

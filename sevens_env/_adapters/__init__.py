"""The game as PettingZoo, Gymnasium and Stable-Baselines3 expect it."""

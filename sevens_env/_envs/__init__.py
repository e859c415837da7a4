"""The game for toolkits: PettingZoo, Gymnasium, Stable-Baselines3, OpenSpiel, and `Tables`."""

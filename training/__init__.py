"""Self-play PPO and best responses. Needs the `train` extra."""

from sevens_env._util.errors import needing_train_extra as _needing_train_extra

with _needing_train_extra("training"):
    from sevens_env.training._belief_network import BeliefNetwork
    from sevens_env.training._exploit import exploit
    from sevens_env.training._methods.ppo import Batch, ppo_loss
    from sevens_env.training._networks import (
        ArmNetwork,
        DeckNetwork,
        LstmNetwork,
        MoveTransformer,
        SuitNetwork,
    )
    from sevens_env.training._run import train
    from sevens_env.training._sb3 import SelfPlay, SuitPolicy
    from sevens_env.training._tensors import decode_moves_tensor

__all__ = [
    "ArmNetwork",
    "Batch",
    "BeliefNetwork",
    "DeckNetwork",
    "LstmNetwork",
    "MoveTransformer",
    "SelfPlay",
    "SuitNetwork",
    "SuitPolicy",
    "decode_moves_tensor",
    "exploit",
    "ppo_loss",
    "train",
]

# Runs and Stable-Baselines3 files store a class by its module's name, which must outlive any move.
for _name in {*__all__} - {"Batch", "SelfPlay", "decode_moves_tensor", "exploit", "train"}:
    globals()[_name].__module__ = __name__

"""Self-play on stock MaskablePPO, to copy: python -m sevens_env.training.self_play [--steps N] [--out DIR]"""

import argparse
from pathlib import Path

from sb3_contrib import MaskablePPO
from stable_baselines3.common.utils import LinearSchedule

import sevens_env
from sevens_env.training import SelfPlay, SuitPolicy

__all__: list[str] = []  # a script, with nothing to import


def main(arguments: list[str] | None = None) -> sevens_env.Result:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=1_000_000, help="decisions to train on")
    parser.add_argument("--out", type=Path, default=Path("runs/self-play"), help="a new folder")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args(arguments)
    if options.out.exists():
        parser.error(f"{options.out} exists; give another --out")

    # Every place says more about a game than the first alone, so `rank` teaches sooner.
    envs = sevens_env.sb3_vec_env(512, observation="features", reward="rank", seed=options.seed)
    model = MaskablePPO(
        SuitPolicy,
        envs,
        learning_rate=LinearSchedule(2e-3, 1e-4, 1),
        n_steps=16,
        batch_size=1024,
        n_epochs=1,
        gamma=1.0,
        gae_lambda=0.8,
        seed=options.seed,
    )
    model.learn(options.steps, callback=SelfPlay(every=20_000, keep=3))
    options.out.mkdir(parents=True)
    model.save(options.out / "model.zip")
    sevens_env.export_agent(options.out / "model.zip", options.out / "agent.onnx")
    return sevens_env.evaluate(options.out / "agent.onnx", "random", games=100_000, deterministic=True)[0]


if __name__ == "__main__":
    print(main())

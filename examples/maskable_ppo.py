"""Stock MaskablePPO at one seat: python examples/maskable_ppo.py [native|normalized|dummy|subproc] [STEPS]"""

import sys
from pathlib import Path

from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.callbacks import MaskableEvalCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecEnv, VecMonitor, VecNormalize

import sevens_env

OPTIONS = {"opponents": "random", "observation": "features"}


def make_envs(kind: str, seed: int) -> VecEnv:
    if kind in ("native", "normalized"):
        envs = VecMonitor(sevens_env.sb3_vec_env(256, seed=seed, **OPTIONS))
        return envs if kind == "native" else VecNormalize(envs, norm_reward=False)
    count, vec_env = {"dummy": (32, DummyVecEnv), "subproc": (4, SubprocVecEnv)}[kind]
    return make_vec_env("sevens_env:Sevens-v0", count, seed, env_kwargs=OPTIONS, vec_env_cls=vec_env)


def main(kind: str = "native", steps: str = "400000") -> sevens_env.Result:
    envs, check_envs, out = make_envs(kind, seed=0), make_envs(kind, seed=1000), Path("runs/maskable-ppo")
    checks = MaskableEvalCallback(
        check_envs, n_eval_episodes=256, eval_freq=max(int(steps) // 4 // envs.num_envs, 1)
    )
    model = MaskablePPO(
        "MlpPolicy",
        envs,
        1e-3,
        n_steps=8192 // envs.num_envs,
        batch_size=1024,
        n_epochs=3,
        gamma=1.0,
        gae_lambda=0.8,
        seed=0,
    )
    model.learn(int(steps), callback=checks).save(out / "model.zip")
    agent = sevens_env.load_agent(out / "model.zip", preprocess=model.get_vec_normalize_env())
    envs.close()
    check_envs.close()
    return sevens_env.evaluate(agent, "random", deterministic=True)[0]


if __name__ == "__main__":
    print(main(*sys.argv[1:]))

"""python -m benchmarks.baselines [FOLDER] remakes the tracks' baselines. Run it again to resume."""

import json
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict
from itertools import product
from multiprocessing import get_context
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.utils import LinearSchedule

import sevens_env
from sevens_env._agents.formats.loading import load_player
from sevens_env._engine.threads import usable_cores
from sevens_env._evaluation import tracks
from sevens_env._evaluation.checkpoints import checkpoints_of
from sevens_env._evaluation.comparing import Judge
from sevens_env._evaluation.matches import Deals
from sevens_env._evaluation.opponents import load_table
from sevens_env._game.chance import Purpose
from sevens_env._util.files import write_file
from sevens_env.training import SelfPlay, train

SEEDS, SEARCH_SEEDS, POINTS = range(5), (100, 101), 8
SEARCH = [{"learning_rate": rate, "entropy": bonus} for rate, bonus in product((0.001, 0.004), (0.01, 0.1))]
STOCK, CFR = "MaskablePPO", "CFR"
_MMD = "examples.magnetic_mirror_descent:loss"


def methods(track: tracks.Track) -> dict[str, dict[str, Any]]:
    """Each one's arguments for `train`, but for those of the search."""
    shared = "suits" if track.name == "strength" else "small-deck"
    return {
        "default run": {"config": "quick"},
        "PPO, playouts": {"config": shared, "method": "playouts"},
        "PPO, critic": {"config": shared, "method": "critic"},
        "PPO, LSTM": {"config": "lstm"},
        "MMD": {"config": shared, "method": "critic", "loss": _MMD},
        STOCK: {"n_steps": 16, "batch_size": 1024, "n_epochs": 2, "gamma": 1.0, "gae_lambda": 0.8},
    }


class Job(NamedTuple):
    root: Path
    track: tracks.Track
    method: str
    settings: dict[str, Any]
    seed: int

    @property
    def folder(self) -> Path:
        name = "-".join(map(str, [*self.method.replace(",", "").split(), *self.settings.values(), self.seed]))
        return self.root / f"{self.track.name}-{self.track.version}" / name

    @property
    def config(self) -> dict[str, Any]:
        if self.method == CFR:
            return {"iterations": 300}
        terms = {} if self.method == STOCK else {"opponents": {"self": 1}, "threads": 1}
        return methods(self.track)[self.method] | self.settings | terms | {"steps": self.track.steps}


def trained(job: Job) -> dict[str, float]:
    """Its CPU time, and its figure on deals that only the search uses."""
    if (done := job.folder / "finished.json").exists():
        return json.loads(done.read_text())
    torch.set_num_threads(1)
    started, track, points = time.process_time(), job.track, POINTS if job.seed in SEEDS else 1
    if job.method == CFR:
        sevens_env.export_agent(sevens_env.solve(track.rules, **job.config), job.folder / "agent.safetensors")
    elif job.method == STOCK:
        _train_stock(job, points)
    else:
        brief = {"evaluations": points, "evaluation_games": 1, "evaluate_against": "random"}
        train(out=job.folder, resume="auto", rules=track.rules, seed=job.seed, **job.config, **brief)
    seconds = time.process_time() - started
    if (history := job.folder / "evaluations.json").exists():  # which counts all its starts
        seconds = json.loads(history.read_text())[-1]["cpu_seconds"]
    player = load_player(job.folder, rules=track.rules)
    result, nash_conv = _judge(track, Purpose.SELECTION).figures(player, track.games)
    found = {
        "cpu_seconds": round(seconds, 1),
        "figure": nash_conv if track.measure == "nash_conv" else result.win_rate,
    }
    write_file(done, json.dumps(found))
    print(job.folder, found, flush=True)
    return found


def _train_stock(job: Job, points: int) -> None:
    """With its own MlpPolicy. It leaves the folder that `compare` reads from anyone's own loop."""
    config, rules = job.config, job.track.rules
    steps, rate, bonus = (config.pop(name) for name in ("steps", "learning_rate", "entropy"))
    envs = sevens_env.sb3_vec_env(512, rules, observation="features", seed=job.seed)
    model = MaskablePPO(
        "MlpPolicy", envs, LinearSchedule(rate, rate / 40, 1), ent_coef=bonus, seed=job.seed, **config
    )
    rollout = envs.num_envs * config["n_steps"]
    marks = {steps * point // points // rollout * rollout for point in range(1, points + 1)}

    def save(name: str) -> None:
        model.save(job.folder / "model.zip")
        sevens_env.export_agent(job.folder / "model.zip", job.folder / f"{name}.onnx", rules=rules)

    class Saving(SelfPlay):
        def _on_rollout_start(self) -> None:
            super()._on_rollout_start()
            if model.num_timesteps in marks:
                save(f"checkpoints/step-{model.num_timesteps}")

    job.folder.mkdir(parents=True, exist_ok=True)
    model.learn(max(marks), callback=Saving(every=rollout, keep=1))
    save(f"checkpoints/step-{model.num_timesteps}")
    save("agent")


def _judge(track: tracks.Track, purpose: Purpose) -> Judge:
    return Judge(
        Deals(track.rules, track.seed, purpose),
        load_table(track.against).under(track.rules),
        track.measure,
        1,
    )


def measured(jobs: list[Job]) -> dict[str, Any]:
    """One baseline's seeds, as `Track.baselines` reads them."""
    track, histories = jobs[0].track, list(filter(None, (checkpoints_of(job.folder) for job in jobs)))
    players = [load_player(job.folder, rules=track.rules).with_changes(name=job.folder.name) for job in jobs]
    found = _judge(track, Purpose.BENCHMARK).group("", players, histories, track.games, track.curve_games)
    runs = [
        {
            "seed": job.seed,
            "cpu_seconds": trained(job)["cpu_seconds"],
            "nash_conv": nash_conv if track.measure == "nash_conv" else None,
            "result": {
                key: each
                for key, each in vars(result).items()
                if key not in ("rules", "positions", "places", "deal_values")
            },
            "wins": "".join(str(round(share * track.rules.players)) for share in values[0]),
        }
        for job, result, values, nash_conv in zip(
            jobs, found.group.runs, found.values, found.nash_convs, strict=True
        )
    ]
    return {"config": jobs[0].config, "curve": list(map(asdict, found.group.curve)), "runs": runs}


def remade(track: tracks.Track, root: Path, run_all: Any = map) -> dict[str, Any]:
    """The best of the search trains again, on other seeds."""
    tried = [
        Job(root, track, name, each, seed)
        for name in methods(track)
        for each in SEARCH
        for seed in SEARCH_SEEDS
    ]
    figures = iter([each["figure"] for each in run_all(trained, tried)])
    search = {
        name: [each | {"figures": [next(figures) for _ in SEARCH_SEEDS]} for each in SEARCH]
        for name in methods(track)
    }
    groups, best_of = {}, min if track.measure == "nash_conv" else max
    for name, rows in search.items():
        best = SEARCH[rows.index(best_of(rows, key=lambda row: fmean(row["figures"])))]
        groups[name] = [Job(root, track, name, best, seed) for seed in SEEDS]
    groups |= {CFR: [Job(root, track, CFR, {}, 0)]} if track.measure == "nash_conv" else {}
    list(run_all(trained, [job for jobs in groups.values() for job in jobs]))
    found = zip(groups, run_all(measured, groups.values()), strict=True)
    baselines = {name: each | {"search": search.get(name, [])} for name, each in found}
    return {"version": track.version, "search_seeds": SEARCH_SEEDS, "baselines": baselines}


def main(root: str = "runs/baselines") -> None:
    with ProcessPoolExecutor(usable_cores(), get_context("spawn")) as pool:
        for track in tracks.TRACKS.values():
            stored = json.dumps(remade(track, Path(root), pool.map), separators=(",", ":"))
            write_file(Path(tracks.__file__).with_name(f"{track.name}.json"), stored + "\n")


if __name__ == "__main__":
    main(*sys.argv[1:])

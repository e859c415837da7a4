"""The commands solve and exploit --exact."""

import json
from argparse import Namespace

import sevens_env
from sevens_env._base.errors import SevensError
from sevens_env._base.outputs import check_output
from sevens_env._base.text import printable
from sevens_env._cli.output import plain_console, print_summary, progress_bar, remark
from sevens_env._cli.parser import given, given_pool, given_rules
from sevens_env._core.rules import describe_rules
from sevens_env._evaluation.summaries import Summary


def solve(options: Namespace) -> None:
    _check_out(options.out)
    chosen, is_finished = given(options, "iterations") | given_rules(options), False
    with progress_bar("solving") as advance:

        def progress(done: int, iterations: int, nash_conv: float) -> None:
            nonlocal is_finished
            is_finished = done == iterations
            advance(done, iterations, note=f"  NashConv {nash_conv:.2g}")

        solution = sevens_env.solve(progress=progress, **chosen)
    sevens_env.export_agent(solution, options.out)
    found = {"out": options.out, "iterations": solution.iterations, "nash_conv": solution.nash_conv}
    sentence = "{out}: NashConv {nash_conv:.3g} after {iterations:,} iterations".format_map(found)
    print(json.dumps(found) if options.json else printable(sentence))
    if not is_finished:
        raise KeyboardInterrupt


def exploit_exactly(options: Namespace) -> None:
    stray = [*given(options, "steps", "start_from", "games", "seed", "threads")]
    if stray := stray + ["report"] * bool(options.report):
        raise SevensError(
            f"--{stray[0].replace('_', '-')} is for a trained response, and does not go with --exact"
        )
    if options.out is not None:
        _check_out(options.out)
    agents = given_pool(options).get("opponent_pool") or (
        options.agents if options.agents[1:] else options.agents[0]
    )
    found = sevens_env.exploitability(agents, deterministic=options.deterministic, **given_rules(options))
    if options.out is not None:
        sevens_env.export_agent(found.best_response, options.out)
        remark(f"wrote {options.out}")
    if options.json:
        print(json.dumps(found.to_dict(), indent=1))
        return
    rows = [
        [str(seat), name, f"{value:+z.6f}", f"{gain:.6f}"]
        for seat, (name, value, gain) in enumerate(zip(found.agents, found.values, found.gains, strict=True))
    ]
    title = f"Exact, over every deal: {describe_rules(found.rules)}; {found.histories:,} histories"
    note = f"NashConv, the sum of the gains, is {found.nash_conv:.6f}. It is 0 at an equilibrium."
    print_summary(
        plain_console(),
        Summary(title, ["seat", "agent", "expected reward", "a best response gains"], rows, note),
    )


def _check_out(path: str) -> None:
    if not path.lower().endswith(".safetensors"):
        raise SevensError(f"cannot write {path}: the name must end in .safetensors")
    check_output(path)

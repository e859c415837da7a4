"""One exact NashConv of even play, beside OpenSpiel's C++ on a poker of about the same size."""

import pyspiel

import sevens_env
from benchmarks.timing import peak_megabytes, print_table, timed

LEDUC = "leduc_poker(players=3)"


def histories_after(state: pyspiel.State) -> int:
    """Counted as ours are, without the chance nodes."""
    below = sum(histories_after(state.child(action)) for action in state.legal_actions())
    return below + (not state.is_chance_node())


def run() -> None:
    leduc = pyspiel.load_game(LEDUC)
    size = histories_after(leduc.new_initial_state())

    def theirs() -> int:
        pyspiel.nash_conv(leduc, pyspiel.UniformPolicy(), True)
        return size

    sevens_env.exploitability("random", "tiny")  # compiles
    ours = timed(lambda: sevens_env.exploitability("random", "small").histories)
    before, peer, after = ours(), timed(theirs)(), ours()
    figures = {
        "`exploitability` on `small`": max(before, after),
        "OpenSpiel's `nash_conv` on 3-player Leduc": peer,
    }
    peaks = [
        peak_megabytes("import sevens_env; sevens_env.exploitability('random', 'small')"),
        peak_megabytes(f"import pyspiel as s; s.nash_conv(s.load_game({LEDUC!r}), s.UniformPolicy(), True)"),
    ]
    rows = [
        [name, f"{count:,}", f"{seconds:.1f}", f"{count / seconds / (peer[0] / peer[1]):.3g}", f"{peak:.0f}"]
        for (name, (count, seconds)), peak in zip(figures.items(), peaks, strict=True)
    ]
    print_table("Exact NashConv", ["program", "histories", "seconds", "ratio of speeds", "peak MiB"], rows)

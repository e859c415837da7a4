"""Batched steps beside pgx, on one core. Both sides choose random legal moves, observe, and deal anew."""

from benchmarks.timing import Work, in_new_process, print_races, timed

_GAMES = 4096


def pgx_step(name: str) -> Work:
    import jax
    import pgx
    from pgx.experimental import act_randomly, auto_reset

    env = pgx.make(name)  # type: ignore[arg-type]

    @jax.jit
    def step(state: pgx.State, key: jax.Array) -> tuple[pgx.State, jax.Array]:
        key, choosing, dealing = jax.random.split(key, 3)
        actions = act_randomly(choosing, state.legal_action_mask)
        return jax.vmap(auto_reset(env.step, env.init))(
            state, actions, jax.random.split(dealing, _GAMES)
        ), key

    now = [jax.vmap(env.init)(jax.random.split(jax.random.PRNGKey(0), _GAMES)), jax.random.PRNGKey(1)]

    def play() -> int:
        now[:] = jax.block_until_ready(step(*now))
        return _GAMES

    return timed(play)


def race() -> None:
    from benchmarks.stepping import tables_step

    name, ours = f"`act` and `Tables.step`, {_GAMES:,} tables", tables_step(_GAMES, choosing=True)
    house = tables_step(_GAMES, choosing=True, rules="shichinarabe")
    races = [
        (name, ours, "pgx Leduc hold'em (34 values)", pgx_step("leduc_holdem")),
        (name, ours, "pgx Kuhn poker (7 values)", pgx_step("kuhn_poker")),
        ("the same under `shichinarabe`", house, "the default rules", ours),
    ]
    print_races("Batches", "steps/s", races)


def run() -> None:
    """JAX counts the cores once, so a new process is held to one before JAX loads."""
    one_core = "import os; os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])"
    print(in_new_process(f"{one_core}; from benchmarks.batches import race; race()"), end="")

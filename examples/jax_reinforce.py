"""Self-play REINFORCE in JAX, on the batch engine: python examples/jax_reinforce.py [STEPS]"""

import sys

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax.experimental import io_callback

import sevens_env

TABLES, HORIZON, PLAYERS = 256, 64, 4
CARDS = slice(0, sevens_env.OBSERVATION_PARTS["layout"].stop)  # the hand and the layout


def logits(weights, observations, masks):
    """Suits are interchangeable, so one small network reads each suit's 13 cards."""
    by_suit = observations[:, CARDS].reshape(-1, 2, 4, 13).swapaxes(1, 2).reshape(-1, 4, 26)
    cards = (jax.nn.relu(by_suit @ weights[0]) @ weights[1]).reshape(-1, 52)
    return jnp.where(masks, jnp.pad(cards, ((0, 0), (0, 1))), -1e9)


def loss(weights, observations, masks, seats, actions, rewards, done):
    def look_back(ahead, step):
        ahead = step[0] + ahead * ~step[1][:, None]
        return ahead, ahead

    # A match that the rollout cuts short has a return of zero, and so no gradient.
    _, returns = jax.lax.scan(look_back, jnp.zeros((TABLES, PLAYERS)), (rewards, done), reverse=True)
    movers_returns = jnp.take_along_axis(returns, seats[..., None], axis=2).ravel()
    scores = logits(weights, observations.reshape(TABLES * HORIZON, -1), masks.reshape(-1, 53))
    return (optax.softmax_cross_entropy_with_integer_labels(scores, actions.ravel()) * movers_returns).mean()


def main(steps: str = "2000000") -> sevens_env.Result:
    tables = sevens_env.Tables(TABLES, players=PLAYERS, seed=0, skip_forced=True)

    def look():
        return tables.observations, tables.masks, tables.seats.astype(np.int32)

    def step_tables(actions):  # ordinary Python
        rewards, done = tables.step(np.asarray(actions))
        return rewards.astype(np.float32), done, look()

    shapes = np.zeros((TABLES, PLAYERS), np.float32), np.zeros(TABLES, bool), look()
    optimizer = optax.adam(0.01)

    @jax.jit
    def update(weights, state, view, key):
        def step(view, key):
            actions = jax.random.categorical(key, logits(weights, *view[:2]))
            rewards, done, following = io_callback(step_tables, shapes, actions, ordered=True)
            return following, (*view, actions, rewards, done)

        view, rollout = jax.lax.scan(step, view, jax.random.split(key, HORIZON))
        changes, state = optimizer.update(jax.grad(loss)(weights, *rollout), state)
        return optax.apply_updates(weights, changes), state, view

    weights = jax.random.normal(jax.random.key(0), (26, 64)) / 5, jnp.zeros((64, 13))
    state, view = optimizer.init(weights), look()
    for key in jax.random.split(jax.random.key(1), int(steps) // (TABLES * HORIZON)):
        weights, state, view = update(weights, state, view, key)

    def policy(observations, masks):  # padded to a power of two, since JAX compiles for each batch size
        rows = np.resize(np.arange(len(masks)), 1 << len(masks).bit_length())
        return np.asarray(jax.jit(logits)(weights, observations[rows], masks[rows]))[: len(masks)]

    agent = sevens_env.policy_agent(policy, name="jax_reinforce", deterministic=True)
    return sevens_env.evaluate(agent, "random")[0]


if __name__ == "__main__":
    print(main(*sys.argv[1:]))

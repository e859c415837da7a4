"""Agents with a state, each against a plain loop over one game."""

import copy
import pickle
import zlib
from functools import cache

import gymnasium
import numpy as np
import onnxruntime
import pytest
import torch
from helpers import play_randomly, python
from sb3_contrib import RecurrentPPO
from stable_baselines3.common.vec_env import VecNormalize
from torch import nn

import sevens_env
from sevens_env import (
    AgentError,
    Game,
    SevensError,
    Tables,
    collect,
    evaluate,
    export_agent,
    load_agent,
    recurrent_agent,
)
from sevens_env._engine.records import python_table
from sevens_env._game.dealing import start_round
from sevens_env._game.game import game_of, match_of
from sevens_env._game.match import Match
from sevens_env._play.live_game import LiveGame
from sevens_env.training import SelfPlay, train

RULES = [
    {},
    {"rules": "points", "rounds": 3, "players": 5},
    {"rules": "shichinarabe", "rounds": 2},
]


def hashing_step(observations, masks, state):
    """Its move depends on every row that the seat has been shown, and on their order."""
    digests = [
        zlib.crc32(row.tobytes(), before) for row, before in zip(observations, state.tolist(), strict=True)
    ]
    state[:] = digests  # in place, as a user's step may
    return (state[:, np.newaxis] % 1009 * np.arange(1, 54) ** 2 % 1013).astype(float), state


def hashing_state(rows):
    return np.full(rows, 7)


def hashing(forced_moves=False, observation="compact"):
    return recurrent_agent(hashing_step, hashing_state, observation, True, forced_moves=forced_moves)


class PlainLoop:
    """Follows one game, with a state for each seat."""

    def __init__(self, forced_moves=False, observation="compact"):
        self.forced_moves, self.observation, self.states = forced_moves, observation, {}

    def move(self, game):
        legal = game.legal_actions()
        if len(legal) == 1 and not self.forced_moves:
            return legal[0]
        seen, state = game.observe(game.seat, self.observation), self.states.get(game.seat, hashing_state(1))
        logits, self.states[game.seat] = hashing_step(seen["observation"][None], None, state)
        return max(legal, key=lambda action: logits[0, action])


def check_followed(game, seats, *options):
    loop = PlainLoop(*options)
    for before, action in match_of(game).positions():
        if before.table.seat in seats:
            assert loop.move(game_of(before)) == action


@pytest.mark.parametrize("forced_moves", [False, True])
@pytest.mark.parametrize("rules", RULES)
def test_an_evaluation_keeps_a_state_for_each_seat(rules, forced_moves, tmp_path):
    agent, players = hashing(forced_moves), rules.get("players", 4)
    table = [["self", "heuristic", *["random"] * (players - 3)]]
    evaluate(agent, table, games=40, records=tmp_path, record_games=12, **rules)
    records = list(tmp_path.glob("*.json"))
    for record in records:
        seat = int(record.stem[-1])
        check_followed(Game.load(record), {seat, (seat + 1) % players}, forced_moves)
    assert len(records) == 12


def test_reducing_luck_changes_none_of_its_moves_across_rounds(tmp_path):
    evaluate(hashing(), "heuristic", games=4, rounds=3, records=tmp_path, reduce_luck=True)
    for seat in range(4):
        check_followed(Game.load(next(tmp_path.glob(f"*seat{seat}.json"))), {seat})


@pytest.mark.parametrize("forced_moves", [False, True])
@pytest.mark.parametrize("rules", RULES)
def test_collected_games_and_playouts_are_those_of_a_plain_loop(rules, forced_moves):
    agent, tables = hashing(forced_moves, "features"), Tables(6, seed=3, **rules)
    data, rewards = collect(agent, games=6, seed=3, **rules), tables.play_out(agent)
    for row in range(6):
        game, loop, choices, paid = tables.game(row), PlainLoop(forced_moves, "features"), [], 0
        while not game.over:
            action = loop.move(game)
            choices += [action] * (len(game.legal_actions()) > 1)
            paid += np.array(game.play(action))
        assert data.actions[data.games == row].tolist() == choices
        assert rewards[row] == pytest.approx(paid)


@pytest.mark.parametrize("forced_moves", [False, True])
@pytest.mark.parametrize("rules", RULES)
def test_an_opponent_keeps_its_state_in_the_single_environment(rules, forced_moves):
    env = gymnasium.make("sevens_env:Sevens-v0", opponents=hashing(forced_moves), **rules).unwrapped
    for seed in range(3):
        env.reset(seed=seed)
        while not env.game.over:
            env = copy.deepcopy(env) if seed == 1 else env
            env.step(env.action_masks().argmax())
        check_followed(env.game, set(range(env.rules.players)) - {env.seat}, forced_moves)


@pytest.mark.parametrize("forced_moves", [False, True])
@pytest.mark.parametrize("rules", RULES)
def test_an_opponent_keeps_its_state_in_the_vector_environment(rules, forced_moves):
    envs = sevens_env.sb3_vec_env(5, opponents=hashing(forced_moves), seat=0, seed=0, **rules)
    envs.reset()

    def expected_score(row):
        """From the deal on, with the lowest action in the learner's seat."""
        table = python_table(envs._now.tables, row, envs.rules)
        assert table.round == 0
        start_round(table)
        game, loop = game_of(Match(envs.rules, table)), PlainLoop(forced_moves)
        while not game.over:
            game.play(loop.move(game) if game.seat else game.legal_actions()[0])
        return game.scores[0]

    expected, checked = list(map(expected_score, range(5))), 0
    while checked < 15:
        if checked == 5:
            envs = pickle.loads(pickle.dumps(envs))
            envs.set_opponents(hashing(forced_moves))
        _, _, ended, infos = envs.step(envs.action_masks().argmax(axis=1))
        for row in np.flatnonzero(ended):
            assert infos[row]["score"] == expected[row]
            expected[row], checked = expected_score(row), checked + 1


def test_a_failed_step_leaves_an_environments_states_as_they_were():
    calls = []

    def failing_once(observations, masks, state):
        if calls and calls.pop():
            raise KeyboardInterrupt
        return hashing_step(observations, masks, state)

    def seen(make, fails_at=None):
        env, found = make(recurrent_agent(failing_once, hashing_state, "compact", True)), []
        env.reset(seed=1)
        calls[:] = [call == fails_at for call in reversed(range(4))]
        while len(found) < 5:
            try:
                found.append(env.step(env.action_masks().argmax(axis=-1))[0].tolist())
            except KeyboardInterrupt:
                continue
        assert not calls
        return found

    for make in (
        lambda agent: gymnasium.make("sevens_env:Sevens-v0", opponents=agent).unwrapped,
        lambda agent: gymnasium.make_vec("sevens_env:Sevens-v0", 3, opponents=agent),
    ):
        assert [seen(make, call) for call in range(4)] == [seen(make)] * 4


@pytest.mark.parametrize("forced_moves", [False, True])
def test_at_the_table_it_follows_undo_and_takes_up_a_game_in_a_later_round(forced_moves):
    agent, chance = hashing(forced_moves), np.random.default_rng(0)
    live = LiveGame(match_of(Game(seed=0, rounds=2)), ["You"], [agent], agent, 0, None)
    while not live.match.table.over:
        if len(live.turns) == 80:
            live = LiveGame(live.match.copy(), ["You"], [agent], agent, 1, None)
        if live.last_choice is not None and chance.random() < 0.03:
            live.undo()
        live.play(None if live.is_agents_turn else live.advisers_choices()[0][0])
    check_followed(game_of(live.match), {0, 1, 2, 3}, forced_moves)


@pytest.mark.parametrize("forced_moves", [False, True])
@pytest.mark.parametrize("rules", ["indian", "fan-tan", "shichinarabe"])
def test_a_single_position_of_the_first_round_gets_the_state_that_led_to_it(rules, forced_moves):
    agent, game, loop = hashing(forced_moves), Game(rules, 5), PlainLoop(forced_moves)
    while not game.over:
        action = loop.move(game)
        assert agent(game.observe(game.seat, "history")) == action
        game.play(action)


def test_it_refuses_a_position_whose_past_is_unknown():
    agent, late = hashing(), play_randomly(Game(seed=0, rounds=3), 90)
    with pytest.raises(SevensError, match=r"rebuild its state.*needs the observation 'history'"):
        agent(Game(seed=0).observe(Game(seed=0).seat))
    for attempt in (
        lambda: agent(late.observe(late.seat, "history")),
        lambda: Tables.from_games([late]).play_out(agent),
        lambda: sevens_env.advise(late, model=agent, deals=64),
        lambda: gymnasium.make_vec("sevens_env:Sevens-v0", rounds=3, opponents=agent).reset(
            options={"game": late}
        ),
    ):
        with pytest.raises(SevensError, match="keeps a state over the whole match"):
            attempt()


@pytest.mark.slow
def test_exact_values_are_those_of_a_plain_loop():
    @cache
    def move(history):
        game, loop = Game.from_observation(np.frombuffer(history, np.int8), 0), PlainLoop(forced_moves=True)
        for before, _ in match_of(game).positions():
            loop.move(game_of(before))
        return loop.move(game)

    class Replaying(sevens_env.Agent):
        observation = "history"

        def act(self, observations, masks):
            return np.array([move(row.tobytes()) for row in observations])

    ours, plain = (sevens_env.exploitability(each, "tiny") for each in (hashing(True), Replaying()))
    assert ours.gains == pytest.approx(plain.gains)
    assert ours.nash_conv != pytest.approx(sevens_env.exploitability(hashing(), "tiny").nash_conv)


class Lstm(nn.Module):
    def __init__(self, inputs=410, width=8):
        super().__init__()
        torch.manual_seed(0)
        self.cell, self.head = nn.LSTMCell(inputs, width), nn.Linear(width, 53)
        self.first = nn.Parameter(torch.randn(width))

    def initial_state(self, rows):
        return self.first.expand(rows, -1), np.zeros((rows, len(self.first)))

    def forward(self, observations, masks, state):
        state = self.cell(observations, state)
        return 20 * self.head(state[0]), state


class Counting(nn.Module):
    """One array of whole numbers is its state, and only the newer exporter knows its norm."""

    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(nn.Embedding(200, 53), nn.RMSNorm(53))

    def initial_state(self, rows):
        return torch.zeros(rows, dtype=torch.int64)

    def forward(self, observations, masks, state):
        return 5 * self.layers(state) + observations[:, :53], state + 1


def test_batching_and_threads_change_no_result():
    agent = recurrent_agent(module := Lstm(), module.initial_state)
    one, two = (
        evaluate(agent, [["self", agent, "greedy"]], games=9000, threads=count)[0] for count in (1, 2)
    )
    assert one == two
    whole, piece = collect(agent, games=50, rounds=2), collect(agent, games=1, first_game=49, rounds=2)
    assert whole.actions[whole.games == 49].tolist() == piece.actions.tolist()


@pytest.mark.parametrize(
    ("module", "rules", "forced_moves"),
    [(Lstm(), {"rounds": 2}, False), (Counting(), {"rules": "shichinarabe"}, True)],
)
def test_an_export_has_its_state_as_inputs_and_outputs_and_plays_alike(module, rules, forced_moves, tmp_path):
    agent = recurrent_agent(module, module.initial_state, deterministic=True, forced_moves=forced_moves)
    export_agent(agent, path := tmp_path / "a.onnx", rules=rules.get("rules"))
    session = onnxruntime.InferenceSession(path)
    assert "state_0" in [each.name for each in session.get_inputs()]
    assert [each.name for each in session.get_outputs()][:2] == ["logits", "next_state_0"]
    export_agent(path, tmp_path / "b.onnx")
    original, exported = (collect(each, games=20, **rules) for each in (agent, tmp_path / "b.onnx"))
    assert exported.actions.tolist() == original.actions.tolist()


@pytest.mark.slow
def test_an_export_plays_without_torch_and_from_every_command(tmp_path, sevens):
    export_agent(recurrent_agent(module := Lstm(), module.initial_state), path := tmp_path / "a.onnx")
    script = (
        f"import sys, sevens_env; sevens_env.evaluate({str(path)!r}, games=4); print('torch' in sys.modules)"
    )
    assert python("-c", script).stdout.strip() == "False"
    assert sevens("tournament", path, f"{path}@0", "random", "--games", 8, "--rounds", 2).code == 0
    assert sevens("gate", path, "random", "--games", 8).code == 4
    assert sevens("review", "--agent", path, "--games", 2, "--model", "heuristic").code == 0
    record = tmp_path / "game.json"
    assert (
        sevens("play", "--humans", 0, "--opponents", f"{path}@0", "--rounds", 2, "--record", record).code == 0
    )
    replayed = sevens("replay", record, "--agent", path)
    assert (replayed.code, "would have played" in replayed.out) == (0, False)
    assert "exports only to .onnx" in sevens("export", path, "--out", tmp_path / "a.safetensors").err


def test_the_trainer_takes_it_as_an_opponent(tmp_path):
    export_agent(recurrent_agent(module := Lstm(), module.initial_state), path := tmp_path / "a.onnx")
    settings = {"steps": 200, "evaluations": 1, "evaluation_games": 4, "reading_share": 0}
    assert train(out=tmp_path / "run", opponents={path: 1}, evaluate_against=[path], **settings).exists()


def test_an_export_refuses_a_state_that_a_file_cannot_keep(tmp_path):
    drawn = recurrent_agent(Lstm(), lambda rows: tuple(torch.randn(2, rows, 8)))
    with pytest.raises(SevensError, match="one initial state for all matches"):
        export_agent(drawn, tmp_path / "a.onnx")
    with pytest.raises(SevensError, match="from a torch module"):
        export_agent(hashing(), tmp_path / "a.onnx")


@pytest.mark.parametrize("is_normalized", [False, True])
def test_a_recurrent_ppo_file_plays_as_its_predict_does(is_normalized, tmp_path):
    envs = sevens_env.sb3_vec_env(4, rounds=2, seed=0)
    envs = VecNormalize(envs) if is_normalized else envs
    sizes = {"lstm_hidden_size": 8, "n_lstm_layers": 2}
    model = RecurrentPPO("MlpLstmPolicy", envs, n_steps=8, batch_size=32, policy_kwargs=sizes, seed=0)
    with pytest.warns(UserWarning, match="Illegal moves"):
        model.learn(64, callback=SelfPlay(every=32))
    with torch.no_grad():
        model.policy.action_net.weight.mul_(1000)
    model.save(spec := tmp_path / "model.zip")
    if is_normalized:
        envs.save(tmp_path / "statistics.pkl")
        spec = f"{spec}+{tmp_path / 'statistics.pkl'}"
    export_agent(spec, tmp_path / "model.onnx")
    game, states, choices = Tables(1, seed=0, rounds=2).game(0), {}, []
    while not game.over:
        legal, seen = game.legal_actions(), game.observe(game.seat)["observation"][None].astype(np.float32)
        if len(legal) > 1:
            given = torch.tensor(envs.normalize_obs(seen) if is_normalized else seen)
            before = states.get(game.seat, tuple(torch.zeros(2, 2, 1, 8)))
            found, states[game.seat] = model.policy.get_distribution(given, before, torch.zeros(1))
            choices.append(max(legal, key=lambda action: found.distribution.logits[0, action]))
        game.play(choices[-1] if len(legal) > 1 else legal[0])
    for each in (spec, tmp_path / "model.onnx"):  # with no rules given, as it carries them
        assert collect(each, games=1, seed=0, deterministic=True).actions.tolist() == choices


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (lambda rows, masks, state: masks, "the logits and the next state"),
        (lambda rows, masks, state: (masks, state[1:]), "a state like the one"),
        (lambda rows, masks, state: (masks, state + 0.5), "a state like the one"),
        (lambda rows, masks, state: (masks, (state, state)), "a state like the one"),
        (lambda rows, masks, state: (masks[:, 1:], state), "logits of shape"),
        (lambda rows, masks, state: (masks * np.nan, state), "not finite"),
        (lambda rows, masks, state: 1 / 0, "raised ZeroDivisionError.*Hand: "),
    ],
)
def test_every_answer_is_checked(step, message):
    with pytest.raises(AgentError, match=f"agent bad .*{message}"):
        evaluate(recurrent_agent(step, hashing_state, name="bad"), "random", games=12)


@pytest.mark.parametrize(
    ("initial_state", "message"),
    [
        (np.zeros(3), "must be a function"),
        (lambda rows: np.zeros((2, rows, 8)), "first axis has length 1"),
        (lambda rows: None, "an array of numbers"),
        (lambda: 0, "raised TypeError"),
        (lambda rows: np.zeros((rows, 2**20)), "limit of 1 MiB"),
    ],
)
def test_a_bad_initial_state_is_refused_at_once(initial_state, message):
    with pytest.raises(SevensError, match=message):
        recurrent_agent(hashing_step, initial_state)


def test_a_temperature_keeps_the_state():
    sampling = recurrent_agent(hashing_step, hashing_state, "compact")
    coldest, likeliest = (
        collect(each, games=4, rounds=2) for each in (load_agent(sampling, temperature=0), hashing())
    )
    assert coldest.actions.tolist() == likeliest.actions.tolist()

import http.client
import json
import random
import re
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from helpers import SAMPLES, house_rules

from sevens_env import Game
from sevens_env._game.game import game_of, match_of

COMMAND_IN = {"agent": "step", "curtain": "reveal", "round": "next", "turn": "move"}


def call(port, path, body=None, **headers):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
    text = body if isinstance(body, str | None) else json.dumps(body)
    named = {name.replace("_", "-"): value for name, value in headers.items()}
    connection.request(
        "GET" if body is None else "POST", path, text, {"Content-Type": "application/json"} | named
    )
    response = connection.getresponse()
    return response.status, json.loads(response.read())


def command_for(state):
    playable = [card for seat in state["board"]["seats"] for card in seat["playable"]]
    return COMMAND_IN[state["phase"]], {"version": state["version"], "action": (playable or [0])[0]}


def go_on(port, until):
    state = call(port, "/state")[1]
    while state["phase"] != until:
        command, body = command_for(state)
        state = call(port, f"/{command}", body)[1]
    return state


@pytest.mark.parametrize("seed", range(16))
def test_what_is_sent_does_not_depend_on_cards_that_the_viewer_may_not_see(seed, serve):
    rules, people = house_rules(random.Random(seed)), ["Asha", "Ben"][: 1 + seed % 2]
    table = serve(rules, people, seed=seed).table
    while (state := table.state())["phase"] != "over":
        shown = [seat for seat, each in enumerate(state["board"]["seats"]) if each["hand"] is not None]
        mover = table.sitting.match.table.seat
        assert shown == ([0] if len(people) == 1 else [mover] * (state["phase"] == "turn"))
        if state["phase"] != "round":
            true, viewer = table.sitting.match, (shown or [mover])[0]
            table.sitting.match = match_of(game_of(true).resample(viewer, seed))
            assert table.state() == state
            table.sitting.match = true
        table.obey(*command_for(state))
    scores = [sum(column) for column in zip(*state["sheet"], strict=True)]
    assert (len(state["sheet"]), scores) == (rules.rounds, game_of(table.sitting.match).scores)


def test_the_record_and_the_review_wait_for_the_end(serve):
    port = serve("tiny").server_port
    version = call(port, "/state")[1]["version"]
    assert [
        call(port, *each)[0] for each in (["/record"], ["/review"], ["/review", {"version": version}])
    ] == [400] * 3
    go_on(port, "over")
    assert call(port, "/record")[1]["names"] == ["You", "heuristic 1", "heuristic 2"]


def test_one_command_sent_many_times_at_once_counts_once(serve):
    port = serve().server_port
    command, body = command_for(state := go_on(port, "turn"))
    with ThreadPoolExecutor(8) as pool:
        statuses = sorted(pool.map(lambda _: call(port, f"/{command}", body)[0], range(8)))
    assert (statuses, call(port, "/state")[1]["moves"]) == ([200] + [409] * 7, state["moves"] + 1)


def test_foreign_bad_and_oversized_requests_are_refused_and_the_game_goes_on(serve):
    port = serve().server_port
    state = go_on(port, "turn")
    good, now = command_for(state)[1], {"version": state["version"]}
    for status, words, path, body, headers in [
        (403, "answers only at", "/state", None, {"Host": f"other.example:{port}"}),
        (403, "other sites", "/move", good, {"Origin": "http://other.example"}),
        (403, "other sites", "/move", good, {"Origin": "http://127.0.0.1:1"}),
        (403, "other sites", "/state", None, {"Sec_Fetch_Site": "cross-site"}),
        (415, "application/json", "/move", good, {"Content_Type": "text/plain"}),
        (413, "limited to", "/move", good | {"more": "x" * 5000}, {}),
        (411, "Content-Length", "/move", good, {"Content_Length": "-1"}),
        (400, "JSON object", "/move", "[" * 4000, {}),
        (400, "not an action", "/move", now | {"action": "7H"}, {}),
        (400, "You cannot pass", "/move", now | {"action": 52}, {}),
        (400, "not the moment", "/step", now, {}),
        (400, "level must be one of", "/rematch", now | {"level": "helpers:lowest"}, {}),
        (400, "preset must be one of", "/rematch", now | {"preset": "rules.toml"}, {}),
        (404, "no such", "/../pyproject.toml", None, {}),
    ]:
        answer = call(port, path, body, **headers)
        assert (answer[0], words in answer[1]["error"]) == (status, True), answer
    assert call(port, "/state")[1] == state
    assert call(port, "/move", good, Origin=f"http://127.0.0.1:{port}")[0] == 200


def test_a_rematch_keeps_the_earlier_record_and_a_refused_one_changes_nothing(serve, tmp_path):
    server = serve(opponents=[SAMPLES / "agent-v1.safetensors"], record=str(tmp_path / "game.json"))
    port = server.server_port
    now = {"version": go_on(port, "over")["version"]}
    assert "cannot play" in call(port, "/rematch", now | {"preset": "shichinarabe"})[1]["error"]
    state = call(port, "/rematch", now | {"preset": "shichinarabe", "level": "champion"})[1]
    assert (state["names"][1], state["title"]) == ("champion 1", "shichinarabe, 4 players")
    assert [Game.load(tmp_path / name).over for name in ("game.json", "game-2.json")] == [True, False]


def test_the_command_prints_its_address_and_its_record_survives_a_kill(tmp_path, sevens):
    arguments = [
        "play",
        "--web",
        "--opponents",
        "easy",
        "--rules",
        "points",
        "--record",
        tmp_path / "game.json",
    ]
    with subprocess.Popen(
        [sys.executable, "-m", "sevens_env", *arguments], stdout=subprocess.PIPE
    ) as process:
        try:
            port = int(re.search(rb"http://127\.0\.0\.1:(\d+)/", process.stdout.readline())[1])
            state, taken = go_on(port, "round"), sevens("play", "--web", "--port", port)
        finally:
            process.send_signal(signal.SIGKILL)
    assert Game.load(tmp_path / "game.json").scores == state["sheet"][0]
    assert (taken.code, "choose another --port" in taken.err) == (1, True)

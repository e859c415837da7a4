import http.client
import json
import logging
import random
import re
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from helpers import SAMPLES, TOKENS, house_rules, play_randomly

from sevens_env import Game, SevensError
from sevens_env._game.cards import card_symbol
from sevens_env._game.game import game_of, match_of
from sevens_env._game.rules import PRESETS
from sevens_env._play.web.table import OutOfDateError
from sevens_env._render.narration import told

COMMAND_IN = {"agent": "step", "curtain": "reveal", "round": "next", "turn": "move"}


def call(port, path, body=None, **headers):
    """With the token, unless the headers say otherwise."""
    headers = {"X_Sevens_Token": TOKENS[port]} | headers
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
        mover = table.live.match.table.seat
        assert shown == ([0] if len(people) == 1 else [mover] * (state["phase"] == "turn"))
        if state["phase"] != "round":
            true, viewer = table.live.match, (shown or [mover])[0]
            table.live.match = match_of(game_of(true).resample(viewer, seed))
            assert table.state() == state
            table.live.match = true
        table.obey(*command_for(state))
    scores = [sum(column) for column in zip(*state["sheet"], strict=True)]
    assert (len(state["sheet"]), scores) == (rules.rounds, game_of(table.live.match).scores)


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
        *(
            (403, "needs its token", path, None, {"X_Sevens_Token": ""})
            for path in ("/", "/state", "/record")
        ),
        (403, "needs its token", "/move", good, {"X_Sevens_Token": "", "Origin": f"http://127.0.0.1:{port}"}),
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


def test_the_token_opens_the_table_under_any_name_and_prefix_but_not_to_other_sites(serve):
    server = serve()
    port, proxy = server.server_port, {"Host": "hub.example", "Origin": "https://hub.example"}
    good, token = command_for(go_on(port, "turn"))[1], {"X_Sevens_Token": server.token}
    link = {"Sec_Fetch_Site": "cross-site", "Sec_Fetch_Mode": "navigate"}
    for status, path, body, headers in [
        (403, "/state", None, {"Host": "localhost:9000"}),
        (200, "/state", None, {"Host": "localhost:9000"} | token),
        (200, f"/state?token={server.token}", None, link),
        (200, "/proxy/8000/state", None, proxy | token),
        (403, "/state", None, link),
        (403, "/state", None, {"Host": "localhost.example"}),
        (403, "/state?token=wrong%C3%A9", None, proxy),
        (403, f"/state?token={server.token}", None, link | {"Sec_Fetch_Mode": "no-cors"}),
        (403, f"/move?token={server.token}", good, proxy),
        (403, "/move", good, link | token),
        (200, "/move", good, {"Origin": "https://hub.example"} | token),
    ]:
        assert call(port, path, body, **{"X_Sevens_Token": ""} | headers)[0] == status, (path, headers)
    assert (server.server_address[0], server.address.endswith(server.token)) == ("127.0.0.1", True)


def test_the_seed_of_the_deal_is_sent_only_when_the_game_is_over(serve):
    table = serve("tiny", seed=987654321).table
    while (state := table.state())["phase"] != "over":
        assert "987654321" not in json.dumps(state)
        table.obey(*command_for(state))
    assert state["seed"] == "987654321"


def test_an_agents_failure_shows_its_hand_in_the_terminal_alone(serve, caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("sevens_env"), "propagate", True)
    port = serve(opponents=["helpers:broken"]).server_port
    state = call(port, "/state")[1]
    while "error" not in state:
        command, body = command_for(state)
        state = call(port, f"/{command}", body)[1]
    assert re.fullmatch(r"helpers:broken \d failed\. The terminal has the details\.", state["error"])
    assert "Hand: " in caplog.text


def test_undo_counts_across_the_agents_moves_but_only_once(serve):
    table = serve(seed=8).table
    while not (pressed := table.state())["undo"]:
        table.obey(*command_for(pressed))
    table.obey(*command_for(pressed))
    table.obey("undo", {"version": pressed["version"]})
    assert table.state()["event"] == f"Took back {pressed['undo']}, and 1 later move."
    for command in ("undo", "move"):
        with pytest.raises(OutOfDateError):
            table.obey(command, {"version": pressed["version"]})


def test_among_friends_undo_takes_back_one_persons_move_and_names_it(serve):
    table = serve(people=["Asha", "Ben"], players=2).table
    while (state := table.state())["moves"] < 12:
        table.obey(*command_for(state))
    for moves in range(11, -1, -1):
        before, action = table.live.turns[-1]
        assert state["undo"] == f"{state['names'][before.table.seat]}'s {card_symbol(action)}"
        table.obey("undo", state)
        state = table.state()
        assert (state["moves"], state["phase"]) == (moves, "curtain")


def test_a_pass_is_told_as_chosen_or_forced_only_to_those_who_can_know():
    told_to = {}
    for seed in range(6):
        for before, action in match_of(play_randomly(Game("shichinarabe", seed), seed=seed)).positions():
            seat = before.table.seat
            if action == 52:
                case = before.table.pass_counts[seat] < 3, before.legal == 1 << 52
                viewers = (seat, None, (seat + 1) % 4)
                told_to.setdefault(case, set()).add(
                    tuple(told(before, 52, "AAAA", str, each)[0] for each in viewers)
                )
    assert told_to == {
        (True, False): {("A chose to pass", "A chose to pass", "A used a pass")},
        (True, True): {("A had to pass", "A had to pass", "A used a pass")},
        (False, True): {("A had to pass",) * 3},
    }


def test_a_rematch_under_any_preset_keeps_every_seat_and_says_what_the_preset_is(serve):
    table = serve(people=["Asha", "Ben"], opponents=["easy", "greedy"]).table
    names, notes = table.state()["names"], table.state()["choices"]["preset"]
    assert list(notes) == list(PRESETS)
    for preset, note in notes.items():
        table.obey("rematch", table.state() | {"preset": preset})
        assert [table.state()[key] for key in ("names", "title", "about")] == [
            names,
            f"{preset}, 4 players",
            note,
        ]


def test_a_rematch_keeps_the_earlier_record_and_a_refused_one_changes_nothing(serve, tmp_path):
    server = serve(opponents=[SAMPLES / "agent-v1.safetensors"], record=str(tmp_path / "game.json"))
    port = server.server_port
    now = {"version": go_on(port, "over")["version"]}
    refusal = call(port, "/rematch", now | {"preset": "shichinarabe"})[1]["error"]
    assert "cannot play shichinarabe, as it never learned such rules" in refusal
    state = call(port, "/rematch", now | {"preset": "shichinarabe", "level": "champion"})[1]
    assert (state["names"][1], state["title"]) == ("champion 1", "shichinarabe, 4 players")
    assert [Game.load(tmp_path / name).over for name in ("game.json", "game-2.json")] == [True, False]


def test_a_browser_that_asks_for_a_review_that_is_gone_is_led_to_the_table(serve):
    server = serve()
    connection = http.client.HTTPConnection("127.0.0.1", server.server_port, timeout=60)
    connection.request("GET", f"/review?token={server.token}", headers={"Accept": "text/html"})
    response = connection.getresponse()
    assert (response.status, response.getheader("Location")) == (303, f"./?token={server.token}")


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
            address = re.search(
                r"http://127\.0\.0\.1:(\d+)/\?token=(\S+)", process.stdout.readline().decode()
            )
            port, TOKENS[port] = int(address[1]), address[2]
            in_use = sevens("play", "--from", tmp_path / "game.json")
            state, taken = go_on(port, "round"), sevens("play", "--web", "--port", port)
        finally:
            process.send_signal(signal.SIGKILL)
    assert Game.load(tmp_path / "game.json").scores == state["sheet"][0]
    assert (taken.code, "choose another --port" in taken.err) == (1, True)
    assert (in_use.code, "is in use at another table" in in_use.err) == (1, True)
    assert sevens("play", "--from", tmp_path / "game.json").code == 0
    assert [path.name for path in tmp_path.iterdir()] == ["game.json"]


@pytest.mark.parametrize("people", [["You"], ["Asha", "Ben"]])
def test_the_record_is_refused_in_every_phase_before_the_end(people, serve):
    table, phases = serve("tiny", people, rounds=2).table, set()
    while (state := table.state())["phase"] != "over":
        with pytest.raises(SevensError, match="shows every hand"):
            table.record()
        phases.add(state["phase"])
        table.obey(*command_for(state))
    assert (phases >= {"agent", "turn", "round"}, "curtain" in phases) == (True, len(people) > 1)


def test_a_table_holds_only_the_record_that_it_is_writing(serve, tmp_path):
    table = serve("casual", record=str(tmp_path / "game.json"), players=2).table
    table.obey("rematch", table.state())
    serve("tiny", record=str(tmp_path / "game.json"))
    while (state := table.state())["phase"] != "over":
        table.obey(*command_for(state))
    with pytest.raises(SevensError, match="in use"):
        serve(record=str(tmp_path / "game-2.json"))
    table.live.undo()
    serve(record=str(tmp_path / "game-2.json"))
    with pytest.raises(SevensError, match="in use"):
        serve(record=str(tmp_path / "game-3.json"))


@pytest.mark.parametrize("names", [["Asha", "asha "], ["Asha", " "]])
def test_people_need_names_that_tell_them_apart(names, sevens):
    assert "a different name for each person" in sevens("play", "--names", *names).err

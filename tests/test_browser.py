"""In real Chromium. SEVENS_SCREENSHOTS=FOLDER keeps a picture of each layout that is checked."""

import json
import os
import shutil
import threading
from functools import partial
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import pairwise, product
from pathlib import Path

import pytest
from helpers import play_randomly
from playwright.sync_api import expect, sync_playwright
from test_server import command_for

from sevens_env import Game, load_agent, tournament, write_report

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not CHROMIUM, reason="the browser's tests need chromium on the PATH"),
]

WIDE, NARROW = {"width": 1280, "height": 800}, {"width": 390, "height": 844}
SIDEWAYS, SMALL = {"width": 844, "height": 390}, {"width": 360, "height": 640}
LONG_NAMES = [f"Wolfeschlegelsteinhausen the {number} of Bergerdorff" for number in ("1st", "2nd", "3rd")]
LONG_NAMES += [
    "runs/experiments/a_very_long_folder_name/agent.safetensors",
    "आशा देवी शर्मा",
    "<img src=x> 王小明",
]
# Text that reaches past the window, or past any box around it that does not scroll that way.
CLIPPED = """() => {
  const found = [], walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) {
    const node = walker.currentNode, range = document.createRange();
    if (!node.data.trim() || !node.parentElement.checkVisibility()) continue;
    range.selectNode(node);
    const text = range.getBoundingClientRect();
    for (let box = node.parentElement; box; box = box.parentElement) {
      const edge = box.getBoundingClientRect(), style = getComputedStyle(box);
      if (!edge.width || style.display == "inline") continue;
      if (text.left < edge.left - 2 || text.right > edge.right + 2) found.push(node.data);
    }
  }
  return document.documentElement.scrollWidth > innerWidth ? [...found, "the page"] : found;
}"""
expect.set_options(timeout=90_000)  # a first hint or review may compile


@pytest.fixture(scope="module")
def browser():
    quiet = [
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--disable-quic",
    ]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=quiet)


@pytest.fixture
def visit(browser):
    context, faults = browser.new_context(viewport=WIDE, reduced_motion="reduce", has_touch=True), []
    context.set_default_timeout(90_000)
    context.add_init_script("try { localStorage.pace = '\"150\"' } catch {}")
    context.on("weberror", lambda error: faults.append(str(error.error)))
    local = ("http://127.0.0.1:", "file:", "data:")
    context.on("request", lambda request: request.url.startswith(local) or faults.append(request.url))

    def open_page(address, size=WIDE):
        page = context.new_page()
        page.set_viewport_size(size)
        page.goto(address)
        return page

    yield open_page
    context.close()
    assert faults == []


def check_layout(page, name, in_view=""):
    """At both widths. At 1280 × 800, all that `in_view` selects must be seen whole, together."""
    before = page.viewport_size
    for size in (NARROW, WIDE):
        page.set_viewport_size(size)
        if folder := os.environ.get("SEVENS_SCREENSHOTS"):
            page.screenshot(path=Path(folder, f"{name}-{size['width']}.png"))
        assert page.evaluate(CLIPPED) == []
    for element in page.locator(in_view).all() if in_view else ():
        expect(element).to_be_in_viewport(ratio=0.99, timeout=2000)
    page.set_viewport_size(before)


def next_phase(page):
    page.wait_for_selector("body[data-phase]:not([data-phase=agent])")
    return page.get_attribute("body", "data-phase")


def act(page, action):
    """Waits until the page has drawn the server's answer."""
    drawn = page.query_selector("#front > *")
    action()
    drawn.wait_for_element_state("hidden")


def click_on(page, until="over"):
    while next_phase(page) != until:
        act(page, page.locator("#front .playable, #felt .primary").first.click)


def test_a_newcomer_plays_a_whole_game_by_clicks_and_reviews_it(serve, visit):
    server = serve(opponents=["champion"], seed=8)
    page, match = visit(server.address), server.table.live.match
    expect(page.locator("#goal")).to_contain_text("Be the first to get rid of all your cards")
    expect(page.get_by_text("Whoever holds 7♥ opens")).to_be_visible()
    while (
        next_phase(page) != "turn"
        or len(match.moves) < 16
        or page.get_attribute("#hint", "aria-disabled") == "true"
    ):
        act(page, page.locator(".playable").first.click)
    page.locator(".hand .idle").last.click(force=True)
    expect(page.locator("#status")).to_contain_text("must be played first")
    check_layout(page, "table", "#layout, .hand, #hint, .seat")
    page.click("#hint")
    expect(page.locator(".hand .better")).to_have_count(1)
    check_layout(page, "hint", "#layout, .hand, #values")
    hand = page.inner_text(".hand")
    act(page, page.locator(".hand .better").click)
    next_phase(page)
    act(page, page.locator("#undo").click)
    assert page.inner_text(".hand") == hand
    click_on(page)
    check_layout(page, "end", "#layout, .notice")
    with page.expect_download() as download:
        page.get_by_text("Download record").click()
    assert Game.load(download.value.path()).over
    page.get_by_text("Review the game").click()
    expect(page.locator("#headline")).to_contain_text("won")
    check_layout(page, "review", "#layout, #stepper, #values table, .plot, .seat")
    page.get_by_text("Back to the table").click()
    page.get_by_text("Review the game").click()
    page.get_by_text("Back to the table").click()
    page.get_by_text("Rematch").click()
    page.select_option("#level", "easy")
    page.select_option("#preset", "shichinarabe")
    expect(page.locator("#preset-note")).to_contain_text("The Japanese game")
    page.get_by_role("button", name="Deal").click()
    expect(page.locator("#seats")).to_contain_text("easy 1")
    expect(page.locator("#front")).to_contain_text("3 passes left")


def test_friends_play_a_match_by_keyboard_and_see_only_their_own_hands(serve, visit):
    server = serve("shichinarabe", LONG_NAMES[:2], players=3, rounds=2, suits="DS", ranks="3-J")
    page, phases = visit(server.address, NARROW), []
    next_phase(page)
    page.keyboard.press("ArrowRight")
    while (phase := next_phase(page)) != "over":
        assert (page.locator(".hand").count(), page.locator(".small-hand").count()) == (phase == "turn", 0)
        if phase not in phases:
            check_layout(page, f"friends-{phase}")
        phases.append(phase)
        key = "p" if page.locator(".pass.playable").count() else "Enter"
        key = str(server.table.live.match.table.seat + 1) if phase == "curtain" else key
        act(page, partial(page.keyboard.press, key))
    assert phases.count("round") == 1
    assert phases.count("curtain") == phases.count("turn")
    assert "knocked out" in page.inner_text("#news")
    assert page.locator("#sheet tbody tr").count() == 3


def test_a_reload_a_second_tab_and_a_double_click_play_nothing_twice(serve, visit, tmp_path):
    server = serve(people=["Asha", "Ben"], players=2, record=str(tmp_path / "game.json"))
    first, second, live = visit(server.address), visit(server.address), server.table.live
    second.route("**/state?*", lambda route: route.continue_() if not live.turns else None)
    first.locator(".reveal").dblclick(delay=60)
    for page in (first, second):
        expect(page.locator(".playable")).to_have_count(1)
    first.locator(".playable").dblclick(delay=60, force=True)
    with second.expect_response("**/move?*") as late:
        second.locator(".playable").click()
    first.reload()
    expect(first.locator("#layout .newest")).to_have_text("7♥")
    assert (late.value.status, len(live.turns), next_phase(first)) == (409, 1, "curtain")
    server.shutdown()
    server.server_close()
    expect(first.locator("#trouble")).to_contain_text("If the server was stopped, the game so far is in")
    assert len(Game.load(tmp_path / "game.json").moves) == 1


def test_forced_turns_are_played_on_request_and_eight_seats_fit(serve, visit):
    server = serve("fan-tan", LONG_NAMES[3:4], players=8, seed=1)
    page, live = visit(server.address), server.table.live
    next_phase(page)
    check_layout(page, "eight", "#layout, .hand, .seat")
    page.check("#forced")
    page.wait_for_selector("#hint[aria-disabled=false], [data-phase=over]")
    assert any(before.table.seat == 0 for before, _ in live.turns)
    assert live.last_choice is None


def centre(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def check_no_hand_appears(page):
    page.wait_for_timeout(150)
    assert (next_phase(page), page.locator(".hand").count()) == ("curtain", 0)


@pytest.mark.parametrize("size", [NARROW, SIDEWAYS, WIDE], ids=["phone", "sideways", "desktop"])
def test_no_repeated_tap_or_key_shows_the_next_friends_hand(size, serve, visit):
    server = serve(people=["Asha", "Ben"], players=2, seed=3)
    page, live = visit(server.address, size), server.table.live
    next_phase(page)
    undo = page.locator("#undo").bounding_box()
    for _ in range(3):
        act(page, page.locator(".reveal").tap)
        spots = [centre(each) for each in page.locator(".hand .card").all()[::6]]
        act(page, page.locator(".playable").first.tap)
        for spot in spots:
            page.touchscreen.tap(*spot)
        check_no_hand_appears(page)
        assert page.locator("#undo").bounding_box() == undo
    own_key = str(live.match.table.seat + 1)
    act(page, partial(page.keyboard.press, own_key))
    act(page, partial(page.keyboard.down, "Enter"))
    for press in (page.keyboard.down, page.keyboard.press, page.keyboard.press):
        for key in ("Enter", "Space", own_key):
            press(key)
    check_no_hand_appears(page)
    for hide in (page.locator("#hide").tap, partial(page.keyboard.press, "Escape")):
        page.locator(".reveal").tap()
        page.wait_for_selector(".hand")  # the answer to the last hiding is drawn too, and may come late
        act(page, hide)
        check_no_hand_appears(page)


def test_a_run_of_forced_moves_leaves_no_friends_button_under_the_others_finger(serve, visit):
    page = visit(serve(people=["Asha", "Ben"], players=2).address, NARROW)
    next_phase(page)
    page.check("#forced")
    page.evaluate("scrollTo(0, 0)")
    page.touchscreen.tap(*(spot := centre(page.locator(".reveal"))))
    expect(page.locator("#layout .newest")).to_have_text("7♥")
    page.wait_for_timeout(600)  # or it would count as a double tap
    page.touchscreen.tap(*spot)
    check_no_hand_appears(page)


def test_a_press_while_the_agents_move_is_obeyed_or_answered(serve, visit):
    server = serve(seed=8)
    page, live, held = visit(server.address, NARROW), server.table.live, []
    while next_phase(page) != "turn" or page.locator(".playable").count() < 2:
        act(page, page.locator(".playable").first.tap)
    moves = len(live.turns)
    page.route("**/step?*", lambda route: held.append(route))
    with page.expect_request("**/step?*"):
        page.locator(".playable").first.tap()
    page.locator(".hand .card").first.tap(force=True)
    expect(page.locator("#toast")).to_have_text("It is not your turn yet.")
    page.locator("#hint").tap(force=True)
    expect(page.locator("#toast")).to_contain_text("A hint is for")
    page.wait_for_timeout(600)
    page.locator("#undo").tap()
    held[0].continue_()
    expect(page.locator("#event")).to_contain_text("Took back your")
    assert len(live.turns) == moves


@pytest.mark.parametrize("players", [2, 4, 8])
def test_the_hand_the_layout_and_the_controls_fit_on_any_phone(players, serve, visit):
    page = visit(serve("shichinarabe", players=players, seed=1).address)
    next_phase(page)
    for size in (NARROW, SIDEWAYS, SMALL):
        page.set_viewport_size(size)
        if folder := os.environ.get("SEVENS_SCREENSHOTS"):
            page.screenshot(path=Path(folder, f"fit-{players}-{size['width']}.png"))
        for part in (".hand", "#layout", "#controls", "#status"):
            expect(page.locator(part)).to_be_in_viewport(ratio=0.99, timeout=2000)
        assert page.evaluate(CLIPPED) == []


def test_a_knockout_is_warned_of_never_played_unasked_and_captioned(serve, visit):
    server = serve("shichinarabe", ["Asha", "Ben"], players=5, passes=0, seed=0, opponents=["greedy"])
    table = server.table
    while not (state := table.state())["warning"]:
        table.obey(*command_for(state))
    page, mover = visit(server.address, NARROW), table.live.match.table.seat
    page.check("#forced")
    page.wait_for_timeout(600)
    expect(page.locator("#status")).to_contain_text("This pass knocks you out")
    act(page, page.locator(".pass").tap)
    expect(page.locator("#event")).to_contain_text(f"{state['names'][mover]} got knocked out, in ")
    next_phase(page)
    check_layout(page, "knockout")
    for size in (NARROW, WIDE):
        page.set_viewport_size(size)
        name = page.locator(f'[data-seat="{mover}"] .name').bounding_box()
        assert name["width"] > 1.5 * name["height"]


@pytest.mark.parametrize("keeps_prefix", [False, True])
def test_a_link_in_a_notebook_leads_through_a_proxy_to_a_game_and_its_record(keeps_prefix, serve, visit):
    server = serve("tiny")

    class Proxy(BaseHTTPRequestHandler):
        def do_GET(self):
            status, kind, content = 200, "text/html", f'<a href="{link}">table</a>'.encode()
            if self.path.startswith("/proxy/8000/"):
                body, onward = (
                    self.rfile.read(int(self.headers["Content-Length"] or 0)),
                    HTTPConnection("127.0.0.1", server.server_port),
                )
                path = self.path if keeps_prefix else self.path.removeprefix("/proxy/8000")
                onward.request(self.command, path, body or None, dict(self.headers) | {"Host": "hub.example"})
                status, kind, content = (
                    (answer := onward.getresponse()).status,
                    answer.headers["Content-Type"],
                    answer.read(),
                )
            self.send_response(status)
            self.send_header("Content-Type", kind)
            self.end_headers()
            self.wfile.write(content)

        do_POST = do_GET

    with (
        ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as notebook,
        ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as proxy,
    ):
        link = f"http://127.0.0.1:{proxy.server_port}/proxy/8000/?token={server.token}"
        for each in (notebook, proxy):
            threading.Thread(target=each.serve_forever, args=[0.02], daemon=True).start()
        page = visit(f"http://127.0.0.1:{notebook.server_port}/")
        page.get_by_text("table").click()
        click_on(page)
        with page.expect_download() as download:
            page.get_by_text("Download record").click()
        assert Game.load(download.value.path()).over
        page.get_by_text("Review the game").click()
        page.get_by_text("Back to the table").click()
        assert (next_phase(page), page.url) == ("over", link)
        for each in (notebook, proxy):
            each.shutdown()


def test_a_review_file_tells_a_match_with_six_long_names(sevens, visit, tmp_path):
    play_randomly(Game("points", 2, players=6, rounds=2)).save(tmp_path / "game.json", LONG_NAMES)
    shown = sevens(
        "review", tmp_path / "game.json", "--model", "heuristic", "--report", tmp_path / "a.html", "--json"
    )
    page = visit((tmp_path / "a.html").as_uri())
    assert page.locator("#seats .name").all_inner_texts() == LONG_NAMES
    assert (page.locator("polyline").count(), page.locator("img").count()) == (6, 0)
    check_layout(page, "six", "#layout, #stepper, #values table, .plot")
    page.locator("#tab .event").first.click()
    expect(page.locator("#caption")).to_contain_text("and won round 1")
    page.get_by_role("tab", name="Mistakes").click()
    assert page.locator("#tab .jump").count() == shown.out.count('"mistake": true') > 5
    page.locator("#tab .jump").last.click()
    played, better = (
        page.locator(f"#layout .{mark}").get_attribute("data-card") for mark in ("played", "better")
    )
    assert f"played {played}." in page.inner_text("#caption")
    assert f"{better} was better" in page.inner_text("#caption")
    for tab in ("Mistakes", "Results", "Rules", "Guesses"):
        page.get_by_role("tab", name=tab).click()
        check_layout(page, f"six-{tab}")
    for _ in range(20):
        page.keyboard.press("c")
        assert "0%" not in page.locator(".holder").all_inner_texts()
    assert "assuming that everyone plays like heuristic" in page.inner_text("#tab")

    page.get_by_role("tab", name="Mistakes").click()
    boxes = [each.bounding_box() for each in page.locator("#tab .jump, #tab .jump > :last-child").all()]
    assert all(text["y"] + text["height"] <= below["y"] + 1 for text, below in pairwise(boxes[1::2]))
    mistakes = [each for each in json.loads(shown.out)["decisions"] if each["mistake"]]
    assert page.locator("#tab .costliest").count() == len({each["seat"] for each in mistakes})
    own = [each for each in mistakes if each["seat"] == mistakes[-1]["seat"]]
    page.select_option("#seat", str(own[0]["seat"]))
    assert page.locator("#tab .jump").count() == len(own)
    expect(page.locator(".legend")).to_contain_text(f"Only {LONG_NAMES[own[0]['seat']]}'s choices")
    expect(page.locator("#caption")).to_contain_text(f"{max(own, key=lambda each: each['loss'])['move']}. ")
    expect(page.locator("#caption .costliest")).to_be_visible()
    page.focus("#seat")
    page.keyboard.press("Home")
    expect(page.locator("#caption")).to_contain_text("1. ")
    for size, control in product((NARROW, SIDEWAYS), ("#tab .jump", "#mistake")):
        page.set_viewport_size(size)
        page.evaluate("scrollTo(0, 1e5)")
        page.locator(control).last.tap()
        expect(page.locator("#layout")).to_be_in_viewport(ratio=0.99, timeout=2000)
    page.reload()
    expect(page.locator("#caption")).to_contain_text(
        f"{max(mistakes, key=lambda each: each['loss'])['move']}. "
    )
    expect(page.locator("#caption .costliest")).to_have_text("costliest for this seat")
    page.set_viewport_size({"width": 1280, "height": 620})
    stepper = page.locator("#stepper").bounding_box()["y"]
    assert all(
        (box := each.bounding_box())["y"] + box["height"] <= stepper for each in page.locator(".seat").all()
    )


def test_an_agents_review_and_a_seats_review_open(sevens, visit, tmp_path):
    options = ["--model", "heuristic", "--report", tmp_path / "a.html"]
    sevens("review", "--agent", "random", "--against", "easy", "--games", 3, *options)
    page = visit((tmp_path / "a.html").as_uri())
    expect(page.locator("#headline")).to_have_text("Where random loses, in 3 games (indian, 4 players)")
    assert ("[object" in page.inner_text("body"), page.locator("#tab tbody tr").count() > 3) == (False, True)
    check_layout(page, "agent")
    play_randomly(Game(seed=1), 30).save(tmp_path / "game.json")
    sevens("review", tmp_path / "game.json", "--seat", 2, *options)
    page.reload()
    expect(page.locator("#headline")).to_have_text("The game stopped after 30 moves")
    assert page.evaluate("steps.every(step => step.board.seats.filter(seat => seat.hand).length == 1)")


def test_a_tournaments_charts_keep_names_as_text_and_are_legible_on_a_phone(visit, tmp_path):
    agents = [load_agent(name) for name in ("random", "easy", "greedy", "medium")]
    for agent, name in zip(agents, LONG_NAMES[2:], strict=True):
        agent.name = name
    write_report(tournament(agents, games=200), tmp_path / "a.html")
    page = visit((tmp_path / "a.html").as_uri(), NARROW)
    if folder := os.environ.get("SEVENS_SCREENSHOTS"):
        page.screenshot(path=Path(folder, "tournament.png"), full_page=True)
    assert (
        min(page.eval_on_selector_all("img", "all => all.map(each => each.width / each.naturalWidth)")) > 0.8
    )
    page.goto(page.locator("img").first.get_attribute("src"))
    assert "आशा देवी शर्मा" in "".join(page.locator("text").all_text_contents())


def at_a_turn(server, moves=0):
    table = server.table
    while (state := table.state())["phase"] != "turn" or state["moves"] < moves:
        table.obey(*command_for(state))
    return server


def test_a_second_tap_never_shows_the_next_hand_even_where_the_button_comes_under_the_finger(serve, visit):
    server = at_a_turn(serve("badam-satti", ["A", "B"], players=2, seed=3), 3)
    page = visit(server.address, {"width": 740, "height": 280})
    page.add_style_tag(content=".reveal { position: fixed; inset: 0; z-index: 9 }")
    page.touchscreen.tap(*(spot := centre(page.locator(".playable").first)))
    for pause in (450, 1200, 1200):
        page.wait_for_timeout(pause)
        page.touchscreen.tap(*spot)
        check_no_hand_appears(page)
    act(page, page.locator(".reveal").tap)
    assert next_phase(page) == "turn"


def test_a_hand_is_hidden_at_once_whatever_the_server_does_and_a_hung_request_is_noticed(serve, visit):
    server = at_a_turn(serve(people=["Asha", "Ben"], players=2))
    page = visit(server.address)
    hand = page.inner_text(".hand")
    with server.table.lock:  # as during a hint
        page.click("#hide")
        assert (page.locator(".hand").count(), next_phase(page)) == (0, "curtain")
        expect(page.locator("#trouble")).to_contain_text("Waiting for the table")
    expect(page.locator("#trouble")).to_be_hidden()
    page.click(".reveal")
    assert page.inner_text(".hand") == hand
    page.route("**/*", lambda route: route.abort())
    page.keyboard.press("Escape")
    expect(page.locator("#trouble")).to_contain_text("If the connection has dropped")
    page.unroute("**/*")
    expect(page.locator("#trouble")).to_be_hidden()
    check_no_hand_appears(page)
    page.click(".reveal")
    assert page.inner_text(".hand") == hand


def test_the_page_does_not_send_anyone_to_a_record_that_was_not_saved(serve, visit, tmp_path):
    server = at_a_turn(serve(record=str(tmp_path / "game.json")))
    (tmp_path / "game.json").chmod(0o400)
    page = visit(server.address)
    page.locator(".playable").first.click()
    expect(page.locator("#trouble")).to_contain_text("not saved")
    page.route("**/*", lambda route: route.abort())
    expect(page.locator("#trouble")).to_contain_text("game.json lacks the latest moves")


def test_a_new_game_warns_of_the_one_that_it_ends_and_gives_a_refusal_in_its_dialog(serve, visit):
    server = at_a_turn(serve(players=6), 3)
    page, live = visit(server.address), server.table.live
    next_phase(page)
    page.click("#again")
    expect(page.locator("#rematch-note")).to_have_text(
        "This game is not over. It is not saved, and will be lost."
    )
    page.select_option("#preset", "tiny")
    page.get_by_text("Leave it and deal").click()
    expect(page.locator("#rematch-note")).to_contain_text("has too few cards for 6 players")
    assert server.table.live is live
    page.goto(server.address.replace("?", "review?"))
    assert (next_phase(page), page.url) == ("turn", server.address)
    page.goto(server.address.partition("?")[0])
    assert page.inner_text("body").startswith("this table needs its token")


def test_a_phone_shows_a_new_round_from_its_top_and_leads_to_the_rules(serve, visit):
    server = serve("points", players=8)
    while (state := server.table.state())["phase"] != "round":
        server.table.obey(*command_for(state))
    page = visit(server.address, SMALL)
    next_phase(page)
    page.evaluate("scrollTo(0, 200)")
    act(page, page.get_by_text("Next round").tap)
    assert page.evaluate("scrollY") == 0
    page.get_by_text("Rules ↓").tap()
    expect(page.locator("#goal")).to_be_in_viewport()


@pytest.mark.parametrize("size", [SMALL, SIDEWAYS, {"width": 740, "height": 280}], ids=str)
def test_the_last_of_eight_friends_sees_the_button_and_two_players_can_read_the_layout(size, serve, visit):
    server = serve(people=list("ABCDEFGH"), players=8)
    while server.table.live.match.table.seat != 7:
        server.table.obey(*command_for(server.table.state()))
    expect(visit(server.address, size).locator(".reveal")).to_be_in_viewport(ratio=0.99, timeout=2000)
    page = visit(at_a_turn(serve("shichinarabe", ["Alexandra"], players=2)).address, size)
    assert page.locator("#layout .card").first.bounding_box()["width"] > 18
    assert page.locator("#seats .name").bounding_box()["height"] < 20


def test_a_knocked_out_player_has_no_pass_to_play(serve, visit):
    server = serve("shichinarabe", passes=1, players=6, opponents=["greedy"], seed=1)
    while server.table.live.match.table.hands[0]:
        server.table.obey(*command_for(server.table.state()))
    state = server.table.state()
    assert state["phase"] == "agent"
    page = visit("about:blank")
    page.route("**/st*", lambda route: route.fulfill(json=state))
    page.goto(server.address)
    expect(page.locator("#front .out")).to_be_visible()
    assert page.locator(".hand .card").count() == 0

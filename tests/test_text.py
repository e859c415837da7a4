import asyncio
import json
import random
import re
import shutil
import signal
import threading
import time

import gymnasium
import pytest
from helpers import SAMPLES, house_rules, mid_game, play_randomly, python

from sevens_env import (
    AgentError,
    Game,
    SevensError,
    card_id,
    card_name,
    describe,
    evaluate,
    read_move,
    text_agent,
)


def legal_in(prompt):
    return re.search(r"Legal moves: (.*)\.", prompt)[1].split(", ")


def first_legal(prompt):
    return f"Let me see. I think I will play {legal_in(prompt)[0]}."


def seen(game, seat=None):
    return game.observe(game.seat if seat is None else seat, "history")


def stored_texts():
    games = [play_randomly(Game(rules, 1), 30) for rules in ("indian", "fan-tan", "shichinarabe", "tiny")]
    return "\n\n=====\n".join(
        describe(seen(game)) for game in games + [mid_game(n, house_rules) for n in range(8)]
    )


def test_the_wording_of_version_1_is_as_stored():
    assert stored_texts() == (SAMPLES / "describe-v1.txt").read_text()


@pytest.mark.parametrize("seed", range(12))
def test_a_description_has_the_legal_moves_and_does_not_depend_on_hidden_cards(seed):
    game = mid_game(seed, house_rules)
    assert legal_in(describe(seen(game))) == list(map(card_name, game.legal_actions()))
    for seat in range(game.rules.players):
        assert describe(seen(game, seat)) == describe(seen(game.resample(seat, seed), seat))
    assert "The match is over" in describe(seen(play_randomly(game), 0))


def test_a_description_needs_the_history():
    with pytest.raises(SevensError, match='observation="history"'):
        describe(Game(seed=0).observe(0))


@pytest.mark.parametrize(
    ("reply", "move"),
    [
        ("6H", "6H"),
        (" **10c**.\r\n", "10C"),
        ("as", "AS"),
        ("I think I will play the six of hearts", "6H"),
        ("Options are 6H and 10C. 10C helps others, so 6H is out... \nMove: 10♣️", "10C"),
        ("I want my final move to be 6S, so I play the other one now.\nMove: 9H", "9H"),
        ("Final answer: 6S\nWait, that helps Player 2.\nMove: 9H", "9H"),
        ("<think>Move: 6H? Move: AS?</think>**Move:** pass\n\n", "pass"),
        ("Move: 6H. Wait, no. move: as", "AS"),
        ("<thinking>Best move: 6S? no.</thinking>\nI play 9H.", "9H"),
        ("<think>6S or 9H</think>\nI will play 9H.", "9H"),
        ("6S or 9H?</think>9H", "9H"),
        ("<answer>Move: 9H</answer>", "9H"),
        ("6S is worse. <answer>\n9H\n</answer>", "9H"),
        ("Move: 9H\nGood luck!", "9H"),
        ("Move: 9H. That frees my queen.", "9H"),
        ("6S is worse.\nFinal Move: 9H", "9H"),
        ("### Move:\n(h9)", "9H"),
        ("$\\boxed{9H}$", "9H"),
        ("Ah, as I see it, that is easy. So I'll play my ♥6!", "6H"),
        ("I pass", "pass"),
        ("I am unable to play 7S", None),
        ("I'll play a heart.", None),
        ("I'll play two hearts.", None),
        ("I should play one of my 7s.", None),
        ("I'll play my 7s.", None),
        ("I will hold back 9H.", None),
        ("I'd rather play than pass.", None),
        ("Move: H9, keeping 6S", None),
        ("Move: 9H\nActually, no.", None),
        ("Move: 9H\nMove: 6S, I guess", None),
        ("Move: 9H is bad", None),
        ("If Ben opens it, I will play 9H.", None),
        ("Ah, as I see it, ♥6.", None),
        ("Player 4's last move: pass. I will play 9H.", None),
        ("9H would be good, but Player 4's last move: pass", None),
        ("Move: 9H\nWait, if I play 6S", None),
        ("6S would open the spades, which", None),
        ("I will play as", None),
        ("Shall I play 6S?", None),
        ("Move: 6H or 10C", None),
        ("Move: 6H, 10C, AS", None),
        ("Legal moves: 6H, 10C", None),
        ("I cannot play 6H.", None),
        ("<think>Hmm.\nMove: 6H", None),
        ("", None),
        (None, None),
    ],
)
def test_a_reply_states_its_move_in_one_of_a_few_forms(reply, move):
    assert read_move(reply) == (move and card_id(move))


def test_plain_async_and_direct_play_give_one_result_and_keep_to_the_limit():
    under_way, most, loops = [], [0], set()

    async def ask(prompt):
        loops.add(asyncio.get_running_loop())
        under_way.append(prompt)
        most[0] = max(most[0], len(under_way))
        await asyncio.sleep(0.02)
        return first_legal(under_way.pop(under_way.index(prompt)))

    def direct(observation):
        return int(observation["action_mask"].argmax())

    agents = [direct, text_agent(first_legal, concurrency=1), text_agent(ask, concurrency=5)]
    results = evaluate(agents, "heuristic", "shichinarabe", games=16, deal_values=True)
    assert results[0].deal_values == results[1].deal_values == results[2].deal_values
    assert [each.fallback_rate for each in results] == [None, 0, 0]
    assert 1 < most[0] <= 5
    assert (len(loops), results[1].versions["describe"]) == (1, "1")


def test_an_illegal_reply_is_asked_again_with_the_reason_and_then_replaced():
    prompts = []

    def stubborn(prompt):
        prompts.append(prompt)
        return "I pass"

    def corrected(prompt):
        return first_legal(prompt) if "names no single move" in prompt else "Hello!"

    bad, better = evaluate([text_agent(stubborn, retries=2), text_agent(corrected)], "greedy", games=8)
    assert (bad.illegal_reply_rate, bad.fallback_rate) == (1, 1)
    assert (better.illegal_reply_rate, better.fallback_rate) == (0.5, 0)
    reasons = [prompt.count("You cannot pass while holding a card that fits") for prompt in prompts]
    assert reasons.count(0) == reasons.count(1) == reasons.count(2) == len(prompts) / 3
    assert all(len(legal_in(prompt)) > 1 for prompt in prompts)
    assert evaluate("greedy", text_agent(stubborn), games=4)[0].opponent_fallback_rate == 1


def test_the_prompt_can_be_replaced_and_the_agent_can_be_an_environments_opponent():
    agent = text_agent(lambda prompt: prompt, prompt=lambda seen: card_name(seen["action_mask"].argmax()))
    assert evaluate(agent, "random", games=4)[0].illegal_reply_rate == 0
    env, over = gymnasium.make("Sevens-v0", opponents=agent), False
    env.reset(seed=0)
    while not over:
        over = env.step(env.unwrapped.action_masks().argmax())[2]
    assert env.unwrapped.game.over


@pytest.mark.parametrize("stop", ["error", "interrupt"])
def test_an_evaluation_goes_on_from_its_transcript_and_asks_nothing_twice(stop, tmp_path):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with it ignored
    answered, limit, lock = [], [25], threading.Lock()

    def ask(prompt):
        with lock:
            if len(answered) == limit[0]:
                limit[0] = None
                if stop == "error":
                    raise RuntimeError("rate limit")
                signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            answered.append(prompt)
        time.sleep(0.001)
        return random.choice([*legal_in(prompt), "no idea"])

    def run(progress=None):
        agent = text_agent(ask, transcript=tmp_path / "log.jsonl", name="model", concurrency=4)
        return evaluate(agent, "random", games=32, progress=progress)

    with pytest.raises(AgentError if stop == "error" else KeyboardInterrupt):
        run()
    assert 25 <= len(answered) < 40
    done = []
    assert run(lambda games, _: done.append(games)) == run()
    assert len(answered) == len(set(answered)) == len((tmp_path / "log.jsonl").read_text().splitlines())
    assert done == sorted(done)
    assert len(set(done)) > 6


def test_an_evaluation_goes_on_after_its_process_is_killed_in_the_middle_of_a_line(tmp_path):
    script = """
import os, re, sys, sevens_env
calls = []
def ask(prompt):
    if len(calls) == int(sys.argv[1]):
        open("log.jsonl", "a").write('{"format_version": 1, "agent": "as')
        os.kill(os.getpid(), 9)
    calls.append(prompt)
    return re.search("Legal moves: (\\\\w+)", prompt)[1]
agent = sevens_env.text_agent(ask, concurrency=1, transcript="log.jsonl", name="a")
sevens_env.evaluate(agent, "random", games=8)
print(len(calls))
"""
    assert python("-c", script, 10, cwd=tmp_path).returncode == -9
    rest = int(python("-c", script, -1, cwd=tmp_path).stdout)
    prompts = [json.loads(line)["prompt"] for line in (tmp_path / "log.jsonl").read_text().splitlines()]
    assert len(set(prompts)) == len(prompts) == 10 + rest


@pytest.mark.parametrize("line_end", [b" \r\n\r\n", b"\r"])
def test_a_version_1_transcript_answers_its_evaluation_however_it_was_saved(line_end, tmp_path):
    path = tmp_path / "log.jsonl"
    path.write_bytes(
        b"\xef\xbb\xbf" + (SAMPLES / "transcript-v1.jsonl").read_bytes().replace(b"\n", line_end)
    )
    agent = text_agent(pytest.fail, transcript=path, name="sample")
    assert evaluate(agent, "heuristic", "tiny", games=6)[0].illegal_reply_rate == 0


def test_a_file_that_is_no_transcript_is_refused_and_left_alone(tmp_path):
    for content in ("my notes", '{"format_version": 1}\n', '{"format_version": 3}\n'):
        (tmp_path / "file").write_text(content)
        with pytest.raises(SevensError, match=r"line 1 is not|newer than"):
            text_agent(first_legal, transcript=tmp_path / "file", name="a")
        assert (tmp_path / "file").read_text() == content
    with pytest.raises(SevensError, match="line 1 is not"):
        text_agent(first_legal, transcript=shutil.copy(SAMPLES / "record-v1.json", tmp_path), name="a")


def test_no_reply_is_an_empty_one_and_anything_else_but_text_is_an_error():
    assert evaluate(text_agent(lambda prompt: None), "random", games=4)[0].illegal_reply_rate == 1
    with pytest.raises(AgentError, match="must return the reply as a str, not 7"):
        evaluate(text_agent(lambda prompt: 7), "random", games=4)


def test_a_version_2_transcript_answers_its_evaluation(tmp_path):
    agent = text_agent(
        pytest.fail, transcript=shutil.copy(SAMPLES / "transcript-v2.jsonl", tmp_path), name="a"
    )
    assert evaluate(agent, "heuristic", "tiny", games=6)[0].illegal_reply_rate == 0.5


def test_a_wrong_guess_in_a_version_1_transcript_is_not_played_again(tmp_path):
    entries = [json.loads(line) for line in (SAMPLES / "transcript-v1.jsonl").read_text().splitlines()]
    entries[0]["reply"] = f"Player 3's last move: {entries[0]['move']}. I will play AC."
    (tmp_path / "log").write_text("".join(json.dumps(each) + "\n" for each in entries))
    agent = text_agent(first_legal, transcript=tmp_path / "log", name="sample")
    assert evaluate(agent, "heuristic", "tiny", games=6)[0].illegal_reply_rate == 1 / 5


def test_models_on_one_transcript_need_names_and_keep_their_own_replies(tmp_path):
    def result(choice, name):
        agent = text_agent(lambda prompt: legal_in(prompt)[choice], transcript=tmp_path / "log", name=name)
        return evaluate(agent, "greedy", games=16, deal_values=True)[0].deal_values

    with pytest.raises(SevensError, match="give each model its own"):
        result(0, None)
    first, last = result(0, "first"), result(-1, "last")
    assert first != last
    assert (result(-1, "first"), result(0, "last")) == (first, last)


def stored_turns(path):
    return [(each["agent"], each["luck"]) for each in map(json.loads, path.read_text().splitlines())]


def test_two_agents_that_open_a_torn_transcript_erase_none_of_each_others_replies(tmp_path):
    (path := tmp_path / "log").write_text('{"format_version": 2, "agent": "a", "lu')
    agents = [text_agent(first_legal, transcript=path, name=name) for name in "ab"]
    evaluate(agents, "greedy", games=4)
    assert [name for name, _ in stored_turns(path)].count("a") == len(stored_turns(path)) / 2 > 5


def test_a_transcript_stays_whole_when_the_disk_fills_and_the_same_agent_goes_on(tmp_path):
    script = """
import re, resource, signal, sevens_env
ask = lambda prompt: re.search("Legal moves: (\\\\w+)", prompt)[1]
agent = sevens_env.text_agent(ask, transcript="log", name="a")
sevens_env.evaluate(sevens_env.text_agent(ask), "easy", games=4)
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
for limit in (5000, -1):
    resource.setrlimit(resource.RLIMIT_FSIZE, (limit, -1))
    try:
        sevens_env.evaluate(agent, "easy", games=8)
    except sevens_env.AgentError as error:
        print(error)
"""
    assert python("-c", script, cwd=tmp_path).stdout.count("cannot write") == 1
    turns = stored_turns(tmp_path / "log")
    evaluate(text_agent(pytest.fail, transcript=tmp_path / "log", name="a"), "easy", games=8)
    assert len(set(turns)) == len(turns)


def test_a_line_that_was_written_after_a_torn_one_is_read(tmp_path):
    (tmp_path / "log").write_text('{"format_version": 1, "ag' + (SAMPLES / "transcript-v1.jsonl").read_text())
    agent = text_agent(pytest.fail, transcript=tmp_path / "log", name="sample")
    assert evaluate(agent, "heuristic", "tiny", games=6)[0].illegal_reply_rate == 0


def test_ctrl_c_waits_for_a_call_whose_thread_the_pool_has_not_yet_noted(tmp_path, monkeypatch):
    asked, start = threading.Event(), threading.Thread.start

    def ask(prompt):
        asked.set()
        time.sleep(0.2)
        return first_legal(prompt)

    def interrupted(thread):
        start(thread)
        asked.wait()
        raise KeyboardInterrupt

    agent = text_agent(ask, transcript=tmp_path / "log", name="a")
    monkeypatch.setattr(threading.Thread, "start", interrupted)
    with pytest.raises(KeyboardInterrupt):
        evaluate(agent, "greedy", games=32)
    assert len(stored_turns(tmp_path / "log")) == 1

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

from sevens_env import AgentError, Game, SevensError, card_id, card_name, describe, evaluate, text_agent
from sevens_env._text.replies import move_in


def legal_in(prompt):
    return re.search(r"Legal moves: (.*)\.", prompt)[1].split(", ")


def first_legal(prompt):
    return f"Let me see. I will play {legal_in(prompt)[0]}, I think."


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
        ("I'll play the six of hearts, as the next player could then play 5H.", "6H"),
        ("Options are 6H and 10C. 10C helps others, so 6H is out... \nMove: 10♣️", "10C"),
        ("I won't pass. 6H it is, since it follows the 7H.", "6H"),
        ("Instead of 6H, let's go with the Ace of Spades!", "AS"),
        ("<think>Move: 6H? Move: AS?</think>I choose to pass.", "pass"),
        ('{"reason": "6H blocks", "move": "AS"}', "AS"),
        ("- 6H: helps them\n- 10C: safe\n- AS: fine\nSo the best move is 10C.", "10C"),
        ("Comparing 6H with AS, the final answer is $\\boxed{\\text{6H}}$", "6H"),
        ("Move: 6H. Wait, no.\nMove: AS", "AS"),
        ("Ah, as I see it, ♥6.", "6H"),
        ("I play KD, and keep 6H", "KD"),
        ("Move: 6H or 10C", None),
        ("Move: 6H, 10C, AS", None),
        ("Legal moves: 6H, 10C", None),
        ("I cannot play 6H.", None),
        ("<think>6H", None),
        ("", None),
    ],
)
def test_the_move_is_found_in_a_chatty_reply(reply, move):
    assert move_in(reply, [card_id(name) for name in ("6H", "10C", "AS", "pass")]) == (move and card_id(move))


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
        agent = text_agent(ask, transcript=tmp_path / "log.jsonl", concurrency=4)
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
sevens_env.evaluate(sevens_env.text_agent(ask, concurrency=1, transcript="log.jsonl"), "random", games=8)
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
    for content in ("my notes", '{"format_version": 1}\n', '{"format_version": 2}\n'):
        (tmp_path / "file").write_text(content)
        with pytest.raises(SevensError, match=r"line 1 is not|newer than"):
            text_agent(first_legal, transcript=tmp_path / "file")
        assert (tmp_path / "file").read_text() == content
    with pytest.raises(SevensError, match="line 1 is not"):
        text_agent(first_legal, transcript=shutil.copy(SAMPLES / "record-v1.json", tmp_path))


def test_a_reply_that_is_not_text_is_an_error():
    with pytest.raises(AgentError, match="must return the reply as a str, not None"):
        evaluate(text_agent(lambda prompt: None), "random", games=4)

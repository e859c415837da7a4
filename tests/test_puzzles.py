"""Positions for language models, and the rewards for replies to them."""

import json

import numpy as np
import pytest

import sevens_env
from sevens_env import Game, SevensError, card_id, load_agent, move_rewards, puzzles


@pytest.fixture(scope="module")
def rows():
    return puzzles(count=600)


def seen_in(rows):
    masks = np.zeros((len(rows), 53), np.int8)
    for mask, row in zip(masks, rows, strict=True):
        mask[list(map(card_id, row["moves"]))] = 1
    return np.array([row["observation"] for row in rows], np.int8), masks


@pytest.mark.slow
@pytest.mark.parametrize("rules", ["indian", "shichinarabe", "badam-satti", "tiny"])
def test_a_row_is_plain_json_with_a_real_choice_and_the_prompt_of_a_text_agent(rules):
    rows, asked = puzzles(rules, 12, deals=48), []
    assert json.loads(json.dumps(rows)) == rows
    sevens_env.text_agent(asked.append, retries=0, concurrency=1).act(*seen_in(rows))
    assert asked == [row["prompt"] for row in rows]
    for row in rows:
        legal = Game.from_observation(row["observation"], 0).legal_actions()
        assert list(map(card_id, row["moves"])) == legal
        assert len(legal) == len(row["values"]) >= len(set(row["values"])) > 1


@pytest.mark.slow
def test_a_seed_repeats_whatever_the_count_and_threads_and_shares_no_deal_with_another(rows):
    assert puzzles(count=70, threads=1) == rows[:70]

    def hands_as_dealt(rows):
        seen = np.array([row["observation"] for row in rows])
        return {tuple(each) for each in seen[:, :52] + (seen[:, 104:156] == 1)}

    assert len(hands_as_dealt(rows)) == 600
    assert not hands_as_dealt(rows) & hands_as_dealt(puzzles(count=100, seed=1, deals=48))


@pytest.mark.slow
def test_values_are_what_advise_finds_from_the_seats_view_alone():
    for row in puzzles(count=3, deals=2048, ranks="4-10"):
        advice = sevens_env.advise(Game.from_observation(row["observation"], 1), deals=2048)
        assert dict(zip(row["moves"], row["values"], strict=True)) == pytest.approx(
            {each.card: each.value for each in advice}, abs=0.1
        )


def test_the_value_lost_ranks_agents_as_their_win_rates_do(rows):
    def value_lost(name):
        chances = load_agent(name).probabilities(*seen_in(rows))
        return sum(
            max(row["values"]) - own[list(map(card_id, row["moves"]))] @ row["values"]
            for own, row in zip(chances, rows, strict=True)
        )

    assert (np.diff(list(map(value_lost, ["master", "medium", "easy", "random"]))) > 0).all()


def test_rules_without_a_choice_and_bad_counts_are_refused():
    with pytest.raises(SevensError, match="no choice matters"):
        puzzles(players=2, suits="H", ranks="7-10")
    with pytest.raises(SevensError, match="count must be a whole number from 1 to 1,000,000"):
        puzzles(count=0)


def test_the_command_writes_json_lines(rows, sevens, tmp_path):
    assert sevens("puzzles", "--count", 5, "--out", tmp_path / "rows.jsonl").code == 0
    assert list(map(json.loads, (tmp_path / "rows.jsonl").read_text().splitlines())) == rows[:5]
    assert json.loads(sevens("puzzles", "--count", 1).out) == rows[0]
    assert "cannot write" in sevens("puzzles", "--out", tmp_path).err


@pytest.mark.parametrize(
    "in_form",
    [
        str,
        lambda text: [{"role": "assistant", "content": "Move: 6C"}, {"role": "assistant", "content": text}],
        lambda text: [{"role": "assistant", "content": [{"type": "text", "text": text}]}],
    ],
)
def test_a_better_move_earns_more_and_any_legal_move_more_than_none(in_form):
    replies = ["6C? No.\nMove: 9♥", "I pass", "Move: 6C", "Move: 7S", "9H or 6C", ""]
    found = move_rewards(
        completions=list(map(in_form, replies)),
        moves=[["6C", "9H", "pass"]] * 6,
        values=[[-101.0, -2.0, -3.0]] * 6,
        prompts=None,
        trainer_state=None,
    )
    assert found == pytest.approx([1, 0.5, 0.01, 0, 0, 0])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((["9H", "6C"], [["9H"]], [[0]]), "one entry for each reply"),
        ((["9H", "6C"], ["9H", "6C"], [0.1, 0.2]), "row 0: it needs a list of moves"),
        ((["9H"], [["9H", "6C"]], [[0, float("nan")]]), "a value must be a number"),
        (([7], [["9H"]], [[0]]), "a completion is a string"),
    ],
)
def test_lists_that_do_not_belong_together_are_refused(arguments, message):
    with pytest.raises(SevensError, match=message):
        move_rewards(*arguments)


def test_a_row_comes_from_any_choice_of_its_game(rows):
    laid = np.array([sum(row["observation"][52:104]) for row in rows])
    assert all(0.1 < share < 0.6 for share in np.histogram(laid, [0, 10, 20, 30, 52])[0] / len(rows))

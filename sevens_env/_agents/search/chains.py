"""Metropolis chains over the hidden hands. Each runs until it needs a model's chance for one past move.

A seat's moves depend only on its own hand and the public past, so a deal's likelihood is a product over
seats, and moving cards between two seats changes only their two factors.
"""

from typing import Any

import numpy as np

from sevens_env._engine import intrinsics
from sevens_env._engine.compiling import inlined, kernel
from sevens_env._engine.observe import show, write_mask
from sevens_env._game.cards import ACTIONS, PASS, count_cards, lowest_card, nth_card
from sevens_env._game.chance import advanced, below, branch, fraction
from sevens_env._game.dealing import seed_table, start_round
from sevens_env._game.legality import actions_from, is_forced, legal_actions, may_choose_to_pass
from sevens_env._game.observations.encodings import WIDE_HISTORY
from sevens_env._game.observations.layout import HAND, ROUNDS
from sevens_env._game.rules import MAX_PLAYERS
from sevens_env._game.turns import move_at, take_turn
from sevens_env._util.arrays import Array

# Another seat's move that may have been a choice, with all that the seat knew then but its hand.
PLAY = np.dtype(
    [(name, np.int64) for name in ("seat", "action", "fitting", "may_pass", "played_later")]
    + [("seen", np.int8, WIDE_HISTORY.size), ("mask", np.int8, ACTIONS)],
    align=True,
)
CHAIN = np.dtype(
    [
        (name, np.int64)
        for name in ("position", "observer", "chance", "steps", "drawn", "changed", "cursor", "choices")
    ]
    + [(name, np.int64, MAX_PLAYERS) for name in ("hands", "proposed")]
    + [(name, np.float64, MAX_PLAYERS) for name in ("fits", "proposed_fits")]  # log-likelihoods
    + [("slack", np.float64)],  # how much further the proposal's log-likelihood may fall
    align=True,
)
_FROM_THE_END = 2**15  # a cursor
_THREE_WAY = 0.15  # of proposals; swaps alone cannot reach every deal where much is known


@kernel
def list_plays(
    tables: Array, spares: Array, observers: Array, plays: Array, counts: Array, rewards: Any, plan: Any
) -> bool:
    """Replay each round on its spare copy; False if one cannot be. No hidden card affects what is kept."""
    for row in range(len(tables)):
        now, table, counts[row] = tables[row], spares[row], 0
        table.over, table.rounds = False, table.round + 1  # so that no later round is dealt
        start_round(table)
        while not table.over and table.turns[table.seat] < now.turns[table.seat]:
            seat = table.seat
            action = move_at(now, seat, table.turns[seat] + 1)
            may_pass = may_choose_to_pass(table.layout, table.pass_counts[seat], table.passes)
            if not legal_actions(table) >> action & 1:
                return False
            if seat != observers[row] and (action != PASS or may_pass):
                play = plays[row, counts[row]]
                play.seat, play.action, play.fitting, play.may_pass = seat, action, table.fitting, may_pass
                play.played_later = table.hands[seat] & now.layout
                show(table, seat, play.seen[:], play.mask[:], plan)
                play.seen[ROUNDS] = now.rounds
                counts[row] += 1
            take_turn(table, action, rewards)
        if table.layout != now.layout or table.seat != now.seat:
            return False
    return True


@kernel
def start_chains(chains: Array, dealt: Array) -> None:
    """From an even redeal each, whose likelihood is the first to be found."""
    for row in range(len(chains)):
        chain = chains[row]
        chain.chance = branch(dealt[row].move_chance, 0)
        chain.changed = -1
        chain.cursor = _FROM_THE_END
        chain.slack = np.inf
        for seat in range(MAX_PLAYERS):
            chain.hands[seat] = chain.proposed[seat] = dealt[row].hands[seat]


@inlined
def _random_card(chain: Any, cards: int) -> tuple[int, int]:
    """One of the cards, as a set, and its holder."""
    chain.chance = advanced(chain.chance)
    card, seat = 1 << nth_card(cards, below(chain.chance, count_cards(cards))), 0
    while not chain.hands[seat] & card:
        seat += 1
    return card, seat


@inlined
def _propose(chain: Any, table: Any, warmth: float) -> None:
    """Pass cards round two or three seats. Leaves nothing `changed` if that cannot be."""
    hidden = table.deck & ~table.layout & ~chain.hands[chain.observer]
    first, one = _random_card(chain, hidden)
    if hidden == chain.hands[one]:
        return
    chain.chance = advanced(chain.chance)
    if fraction(chain.chance) < _THREE_WAY and table.players > 3:
        (second, two), (third, three) = _random_card(chain, hidden), _random_card(chain, hidden)
        if one == two or two == three or three == one:
            return
    else:
        second, two = _random_card(chain, hidden & ~chain.hands[one])
        third, three = second, two
    if first & table.lacks[two] or third & table.lacks[one] or (two != three and second & table.lacks[three]):
        return
    chain.changed, chain.cursor = 1 << one | 1 << two | 1 << three, _FROM_THE_END
    chain.chance = advanced(chain.chance)
    # The threshold is drawn first, so that most refusals come before the whole likelihood is known.
    chain.slack = -np.log(1 - fraction(chain.chance)) / warmth
    for seat in range(table.players):
        chain.proposed[seat], chain.proposed_fits[seat] = chain.hands[seat], 0
        chain.slack -= chain.fits[seat] * (chain.changed >> seat & 1)
    chain.proposed[one] ^= first | third
    chain.proposed[two] ^= first | second
    chain.proposed[three] ^= second ^ third


@inlined
def _next_question(chain: Any, table: Any, plays: Any, count: int) -> int:
    """The legal actions at the next move that the model must weigh; none once the proposal is settled."""
    chain.cursor = min(chain.cursor, count)
    while chain.cursor and chain.slack >= 0:
        chain.cursor -= 1
        play = plays[chain.cursor]
        if chain.changed >> play.seat & 1:
            legal = actions_from(
                chain.proposed[play.seat] | play.played_later,
                play.fitting,
                table.sevens_first,
                play.may_pass != 0,
            )
            if not is_forced(legal):
                return legal
    for seat in range(table.players):
        if chain.slack >= 0 and chain.changed >> seat & 1:
            chain.hands[seat], chain.fits[seat] = chain.proposed[seat], chain.proposed_fits[seat]
    chain.changed = 0
    return 0


@kernel
def run_chains(
    past: Any, plan: Any, chains: Array, waiting: Array, answers: Array, questions: Any, draws: Array
) -> int:
    """Take the answers to the last questions, and ask the next; returns how many chains still wait."""
    tables, all_plays, counts = past
    burn_in, thinning, noise = plan
    observations, masks, cards = questions
    asking = 0
    for index, number in enumerate(waiting):
        chain = chains[number]
        table, plays, count = tables[chain.position], all_plays[chain.position], counts[chain.position]
        if len(answers):
            fit = np.log((1 - noise) * answers[index] + noise / chain.choices)
            chain.proposed_fits[plays[chain.cursor].seat] += fit
            chain.slack += fit
        while chain.drawn < draws.shape[1]:
            legal = _next_question(chain, table, plays, count) if chain.changed else 0
            if legal:
                play, seen = plays[chain.cursor], observations[asking]
                written = play.seen
                for at in range(len(seen)):
                    seen[at] = written[at]
                intrinsics.spread_deck(seen, HAND, chain.proposed[play.seat] | play.played_later)
                write_mask(masks[asking], legal)
                cards[asking], waiting[asking], chain.choices = play.action, number, count_cards(legal)
                asking += 1
                break
            chain.steps += 1
            if chain.steps > burn_in and (chain.steps - burn_in) % thinning == 0:
                for seat in range(MAX_PLAYERS):
                    draws[number, chain.drawn, seat] = chain.hands[seat]
                chain.drawn += 1
            if table.layout and table.layout | chain.hands[chain.observer] != table.deck:
                _propose(chain, table, min(2 * chain.steps / burn_in, 1.0))
    return asking


@kernel
def hand_out(tables: Array, hands: Array, streams: Array, numbers: Array) -> None:
    """Give each table these hands, and luck and later rounds of its own."""
    for row in range(len(tables)):
        table = tables[row]
        seed_table(table, branch(streams[row], numbers[row]))
        for seat in range(table.players):
            table.hands[seat] = cards = hands[row, seat]
            while cards:
                table.dealt_to[lowest_card(cards)] = seat
                cards &= cards - 1

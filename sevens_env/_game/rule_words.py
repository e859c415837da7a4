"""The goal and the rules in plain sentences. `describe` quotes them, so their wording has its version."""

from collections.abc import Callable

from sevens_env._game.cards import DECK_SIZE, RANKS, SUITS, card_id, card_name, count_cards
from sevens_env._game.legality import row_ranks
from sevens_env._game.rules import Rules, deck_in, rule_code

SUIT_NAMES = ("clubs", "diamonds", "hearts", "spades")


PRESET_NOTES = {
    "indian": "Satte Pe Satta: the seven of hearts opens, and sevens must be played first.",
    "fan-tan": "Played for chips: each pass pays into the pot.",
    "casual": "Any seven opens, and you may hold a seven back.",
    "points": "Five rounds, in which high cards left in your hand cost the most.",
    "stops": "Each row grows only upward, and turns the corner after the ace.",
    "classic": "The plain game: the seven of diamonds opens, and aces are low.",
    "badam-satti": "The Indian points game: seven rounds, with kings costing 13.",
    "shichinarabe": "The Japanese game: you may pass three times, even by choice. A fourth knocks you out.",
    "tiny": "A quick game with 10 cards.",
    "small": "A quick game with 12 cards.",
}


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 'es' if noun.endswith('s') else 's'}"


def goal_sentence(rules: Rules) -> str:
    best = {"chips": "the most chips", "pips": "the fewest points"}.get(rules.scoring, "the lowest score")
    if rules.rounds > 1:
        return f"Get rid of your cards before the others do. After {rules.rounds} rounds, {best} wins."
    if rules.scoring == "chips":
        return "Be the first to get rid of all your cards, and end with the most chips."
    return "Be the first to get rid of all your cards."


def rule_sentences(rules: Rules, spell: Callable[[int], str] = card_name) -> list[str]:
    return [_deck(rules), _rows(rules), _opening(rules, spell), *_turns(rules), *_scores(rules)]


def _deck(rules: Rules) -> str:
    suits = ", ".join(SUIT_NAMES[SUITS.index(suit)] for suit in rules.suits)
    ranks = "" if rules.ranks == "all" else f"{rules.ranks.replace('-', ' to ')} in "
    cards = count_cards(deck_in(rules))
    which = "" if cards == DECK_SIZE else f" ({ranks}{suits})"
    return f"All {cards} cards{which} are dealt to {rules.players} players."


def _rows(rules: Rules) -> str:
    first_suit = 13 * SUITS.index(rules.suits[0])
    in_order = row_ranks(rule_code("ace", rules.ace), rule_code("build", rules.build))
    row = " ".join(RANKS[rank] for rank in in_order if deck_in(rules) >> first_suit + rank & 1)
    way = "outward both ways" if rules.build == "both" else "one way"
    return (
        f"Each suit has a row, which starts with its seven and grows {way}, in this order: {row}. "
        "A card fits if it is a seven, or the next card at an end of its row."
    )


def _opening(rules: Rules, spell: Callable[[int], str]) -> str:
    if rules.opening == "laid":
        return (
            f"The sevens are laid down after the deal, and whoever held {spell(card_id('7D'))} moves first."
        )
    if rules.opening == "any":
        return "The player after the dealer moves first, and any seven opens the round."
    return f"Whoever holds {spell(card_id(rules.opening))} opens the round with it."


def _turns(rules: Rules) -> list[str]:
    sentences = ["On your turn, play one card that fits. If you have none, you pass."]
    if rules.passes:
        sentences.append(
            "Once a card is down, you may also pass by choice, until you have made "
            f"{counted(rules.passes, 'pass')} of any kind in the round."
        )
    else:
        sentences.append("You may not pass while you hold a card that fits.")
    if rules.sevens_first and rules.opening != "laid":
        sentences.append("If you hold a seven, you must play it before any other card.")
    if rules.knockout:
        sentences.append(
            f"If you must pass{' with no passes left' * bool(rules.passes)}, you are knocked out: you take "
            "the worst place still free, and your cards go face up. A row that reaches them runs on."
        )
    return sentences


def _scores(rules: Rules) -> list[str]:
    if rules.scoring == "order":
        return ["The round goes on until one player is left. Your score is the place in which you go out."]
    courts = "10 each" if rules.courts == "ten" else "11, 12 and 13"
    scoring = {
        "cards": "Each card left in your hand then counts 1 against you.",
        "pips": f"Cards left in your hand then count against you at face value: J, Q and K {courts}, "
        f"and an ace {rules.ace_points}.",
        "chips": "Everyone puts 1 chip in the pot, and 1 more for each pass. The round's winner takes the "
        "pot, and 1 chip for each card left in another hand.",
    }
    return [f"The round ends when a player has no cards left. {scoring[rules.scoring]}"]

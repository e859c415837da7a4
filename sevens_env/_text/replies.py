"""Finding the move in a chatty reply."""

import re
from collections.abc import Collection

from sevens_env._core.cards import RANK_WORDS, card_id

_RANK, _SYMBOL = "(?:10|[2-9TJQKA])", "[♣♦♥♠♧♢♡♤❤]"
_MOVE = (
    rf"(?<![\w'])((?:{_RANK}|{RANK_WORDS}) (?:of )?(?:club|diamond|heart|spade)s?|{_RANK} ?{_SYMBOL}"
    rf"|{_SYMBOL}{_RANK}|{_RANK}[CDHS]|pass)(?!\w)"
)
_FILLER = r"(?:[^\w♣♦♥♠]|\b(?:is|be|will|would|to|play|the|my|card)\b){0,40}?"
_CHOSEN = rf"{_FILLER}{_MOVE}(?! ?(?:or\b|/|, ?{_RANK}(?:[CDHS]|{_SYMBOL})(?:[,.]|$)))"  # and not a list
_VERB = "play|choose|pick|select|lay|put down|go with|go for"
_SELF = (
    r"\b(?:I|let's|let me)(?:'ll|'d|'m| am| will| would| should| shall| must| going| want| have| to| just)*"
)
# From the surest sign of a decision to the least.
_SIGNS = [
    re.compile(pattern, re.IGNORECASE | re.MULTILINE)
    for pattern in (
        rf"\b(?:final (?:answer|move)|boxed){_CHOSEN}",
        rf"(?<!legal )\b(?:move|answer|choice|decision|action)[\"']? ?[:=>]{_CHOSEN}",
        rf"(?:\A|\n)\W{{0,9}}?{_MOVE}\W*\Z",
        rf"{_SELF}(?: (?:{_VERB})(?:ing)?\b| (?=pass)){_CHOSEN}",
        rf"\b(?:my|best) (?:move|answer|choice|play) {_CHOSEN}",
    )
]
_LISTED = re.compile(rf"(?:^(?:[-•]|\d+[.)]) ?{_MOVE}.*(?:\n|\Z)){{2,}}", re.IGNORECASE | re.MULTILINE)
_REJECTED = re.compile(
    r"(?:\b(?:not|cannot|never|instead of|rather than|avoid|keep|save|hold back|if I)\b|n't\b)"
    r"(?:(?!\b(?:but|so|and)\b)[^.,;:\n])*",
    re.IGNORECASE,
)
_ALSO_WORDS = {"as", "ah", "ad", "As", "Ah", "Ad"}
_LONGEST = 20_000  # letters that are read, from the end


def move_in(reply: str, legal: Collection[int]) -> int | None:
    """The action that it settles on, which may be illegal; None if it names none, or several alike."""
    text = reply.rpartition("</think>")[2].partition("<think>")[0][-_LONGEST:]
    text = re.sub(r"[*_`\ufe0e\ufe0f]|\\text\w*", "", text.replace("\u2019", "'"))
    text = "\n".join(" ".join(line.split()) for line in text.splitlines() if line.strip())
    text = _REJECTED.sub("", _LISTED.sub("", text)).strip()
    for sign in _SIGNS:
        if found := sign.findall(text):
            return card_id(found[-1])
    named = {card_id(name) for name in re.findall(_MOVE, text, re.IGNORECASE) if name not in _ALSO_WORDS}
    candidates = named if len(named) == 1 else named & set(legal)
    return candidates.pop() if len(candidates) == 1 else None

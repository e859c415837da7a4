"""The move that a reply states, in one of a few forms. Anything else is no move."""

import re

from sevens_env._game.cards import RANK_WORDS, card_id

_RANK, _SYMBOL, _SUIT = "(?:10|[2-9TJQKA])", "[♣♦♥♠♧♢♡♤❤]", "(?:club|diamond|heart|spade)s?"
_PLAINLY = rf"(?:{_RANK}|{RANK_WORDS}) of {_SUIT}|{_RANK} ?{_SYMBOL}|{_SYMBOL}{_RANK}|pass"
# In a sentence, "a heart", "two hearts", "7s" and "as" are no cards.
_IN_PROSE = rf"{_PLAINLY}|(?-i:{_RANK}[CDHS])|(?:10|[2-9TJQK])[CDH]"
_ALONE = rf"{_PLAINLY}|(?:10|[2-9]|{RANK_WORDS}) {_SUIT}|{_RANK}[CDHS]|[CDHS](?:10|[2-9])"
_START, _OPENING = r"(?:^[#>\- ]*|(?<=[.!?]) )", r"(?:[\"'(\[$ ]|\\boxed\{)*(?:the )?"
_END = r"[\"')\]}$]*(?:[.!]+[\"')\]]*(?= |$)|$)"
_I_PLAY = (
    r"(?:(?:so|then|therefore|ok|okay),? )?(?:I think )?I(?:'ll| will|'m going to| am going to| choose to)?"
    r" (?:(?:play|lay|choose|pick) (?:my )?|(?=pass))|play |my move is "
)
_BARE = re.compile(rf"{_OPENING}({_ALONE}){_END}", re.I)
_LABELLED = re.compile(
    rf"{_START}(?:my )?(?:final )?(?:move|answer) ?:\s?{_OPENING}({_ALONE}){_END}", re.I | re.M
)
_SENTENCE = re.compile(rf"{_START}(?:{_I_PLAY}){_OPENING}({_IN_PROSE}){_END}", re.I | re.M)
_NAMED = re.compile(rf"(?<![\w'])({_IN_PROSE}|(?:10|[2-9TJQK])S)(?!\w)", re.I)
_DOUBT = re.compile(
    r"\?|n't\b|\b(?:wait|no|not|never|cannot|actually|but|instead|or|unless|if|sorry)\b", re.I
)
MAX_REPLY = 1_000_000  # letters


def read_move(reply: str | None) -> int | None:
    """The action that a language model's `reply` states, legal or not; or None.

    It is the move alone; or a last "Move: 9H", which starts a line or a sentence; or a sentence such as
    "I will play 9H", if the reply names no other move. What follows must name no move, and show no doubt.
    Text in `<think>` tags does not count.
    """
    text = re.split("(?i)</think[a-z]*>", _plain(reply))[-1]
    if "<think" in text.lower():
        return None
    text = re.split("(?i)<answer>", text)[-1]
    text = re.sub("(?i)</answer>", "\n", text).strip()
    if bare := _BARE.fullmatch(text):
        return card_id(bare[1])
    stated = list(_LABELLED.finditer(text)) or list(
        _SENTENCE.finditer(text) if only_move_in(text) is not None else ()
    )
    if not stated or _NAMED.search(text, stated[-1].end()) or _DOUBT.search(text, stated[-1].end()):
        return None
    return card_id(stated[-1][1])


def only_move_in(reply: str) -> int | None:
    """If it names just one, wherever that stands."""
    actions = set(map(card_id, set(_NAMED.findall(_plain(reply)))))
    return actions.pop() if len(actions) == 1 else None


def _plain(reply: str | None) -> str:
    """Without Markdown's emphasis, or spare spaces and lines."""
    if not reply or len(reply) > MAX_REPLY:
        return ""
    text = re.sub(r"[*_`\ufe0e\ufe0f]", "", reply.replace("\u2019", "'"))
    return "\n".join(" ".join(line.split()) for line in text.splitlines() if line.strip())

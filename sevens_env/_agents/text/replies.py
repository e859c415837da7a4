"""The move that a reply states. Anything less clear is no move, and the model is asked again."""

import re

from sevens_env._game.cards import RANK_WORDS, card_id

_RANK, _SYMBOL = "(?:10|[2-9TJQKA])", "[♣♦♥♠♧♢♡♤❤]"
_MOVE = (
    rf"(?<![\w'])((?:{_RANK}|{RANK_WORDS}) (?:of )?(?:club|diamond|heart|spade)s?|{_RANK} ?{_SYMBOL}"
    rf"|{_SYMBOL}{_RANK}|{_RANK}[CDHS]|pass)(?!\w)"
)
_CLOSING = r"[\s.!\"')\]}$]*"
# "Move:" starts its line or a sentence, unlike "their last move:".
_STATED = re.compile(rf"(?:^[#>\- ]*|[.!?>] ?)move ?: ?[\"'(\[]?(?:the )?{_MOVE}{_CLOSING}\Z", re.I | re.M)
_NAMED = re.compile(_MOVE, re.I)
_DENIED = re.compile(r"(?:\b(?:not|cannot|never)|n't)\b[^.,;:!?\n]*\Z", re.I)
_ALSO_WORDS = {"as", "ah", "ad", "As", "Ah", "Ad"}
MAX_REPLY = 1_000_000  # letters


def read_move(reply: str | None) -> int | None:
    """The action that a language model's `reply` states, legal or not; or None.

    Either its last line ends as the prompt asks, with "Move: 9H", or it names exactly one move and ends with
    it, as in "I think I will play 9H". A reply that stops inside `<think>` tags, or ends by denying its one
    move, states none.
    """
    text = _plain(reply)
    if text.lower().rfind("<think") > text.lower().rfind("</think"):
        return None
    if stated := _STATED.search(text):
        return card_id(stated[1])
    named = _named_in(text)
    if _only_move(named) is None or _DENIED.search(text[: named[-1].start()][-200:]):
        return None
    return _only_move(named) if re.fullmatch(_CLOSING, text[named[-1].end() :]) else None


def only_move_in(reply: str) -> int | None:
    """If it names just one, wherever that stands."""
    return _only_move(_named_in(_plain(reply)))


def _plain(reply: str | None) -> str:
    """Without Markdown's emphasis, or spare spaces and lines."""
    if not reply or len(reply) > MAX_REPLY:
        return ""
    text = re.sub(r"[*_`\ufe0e\ufe0f]", "", reply.replace("\u2019", "'"))
    return "\n".join(" ".join(line.split()) for line in text.splitlines() if line.strip())


def _named_in(text: str) -> list[re.Match[str]]:
    return [found for found in _NAMED.finditer(text) if found[1] not in _ALSO_WORDS or found[1] == text]


def _only_move(named: list[re.Match[str]]) -> int | None:
    actions = {card_id(name) for name in {found[1] for found in named}}
    return actions.pop() if len(actions) == 1 else None

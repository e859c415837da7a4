"""Users' text, made safe to show."""

import unicodedata

# These reorder the rest of a line. Other format characters, such as joiners, are part of many names.
_REORDERING = frozenset("\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069")
_OBEYED = frozenset(("Cc", "Cs", "Zl", "Zp"))


def printable(text: str) -> str:
    """A user's text without the control characters that a terminal would obey."""
    return "".join(
        "?" if char in _REORDERING or unicodedata.category(char) in _OBEYED else char for char in text
    )

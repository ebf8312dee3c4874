"""Showing users' text in a terminal without letting it act there."""

import re

# Control characters, and those that reverse the direction of what follows. Lines and tabs stay.
_ACTIVE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def plain(text: str) -> str:
    r"""Spell out the characters that a terminal would obey, as in `\x1b`.

    Print the result with `print`, or with Rich's markup off.
    """
    return _ACTIVE.sub(lambda found: ascii(found[0])[1:-1], text)

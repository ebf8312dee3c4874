"""The account of a reading: what was read, and what was dropped and why."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Summary:
    """What a corpus holds and how it came to. `print` it to read it.

    Attributes
    ----------
    documents, words, tokens, empty : int
        The size of the corpus, and how many of its documents have no token.
    notes : list of str
        What was read, the choices made for the user, and the files skipped.
    dropped : dict of str to int
        Tokens left out, by reason.
    copies : int
        The documents that repeat an earlier one.
    """

    documents: int
    words: int
    tokens: int
    empty: int
    notes: list[str] = field(default_factory=list)
    dropped: dict[str, int] = field(default_factory=dict)
    copies: int = 0

    def __str__(self) -> str:
        size = f"{self.documents:,} documents ({self.empty:,} empty), {self.words:,} words"
        dropped = [
            f"Dropped {n:,} token{'s' * (n != 1)}: {reason}." for reason, n in self.dropped.items()
        ]
        copies = [
            f"Copies of an earlier document, by their counted words: {self.copies:,}. All are "
            "kept; errors and held-out splits treat a text and its copies as one."
        ] * bool(self.copies)
        return "\n".join([*self.notes, *dropped, *copies, f"{size}, {self.tokens:,} tokens."])


class Account:
    """The notes and the dropped tokens of many pieces, gathered."""

    def __init__(self) -> None:
        self._notes: dict[str, None] = {}
        self._dropped: Counter[str] = Counter()

    def add(self, notes: Iterable[str], dropped: Iterable[tuple[str, int]]) -> None:
        """Take in those of one more piece."""
        self._notes |= dict.fromkeys(notes)
        self._dropped.update(dict(dropped))

    def parts(self) -> dict[str, Any]:
        """Return the `notes` and `dropped` of the whole."""
        dropped = sorted((+self._dropped).items(), key=lambda entry: (-entry[1], entry[0]))
        return {"notes": list(self._notes), "dropped": dropped}

"""How text becomes words, in a form that a model file can hold."""

from dataclasses import dataclass
from typing import Any, Self


@dataclass(frozen=True)
class Recipe:
    """The treatment of text that made a corpus."""

    def spans(self, text: str) -> list[tuple[int, int, str]]:
        """Return (start, end, word) for each word that counts in `text`."""
        return []

    def to_json(self) -> dict[str, Any]:
        """Return a plain dict that `from_json` turns back."""
        return {}

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> Self:
        """Rebuild a recipe from `to_json`."""
        return cls()

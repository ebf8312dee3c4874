"""Groups that are too small to name, and the stand-ins for their names."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from bayestopics.arrays import Array, Integers
from bayestopics.corpus.columns import cleaned, label_key
from bayestopics.corpus.privacy import FEWEST_SOURCES, STAND_IN

_VALUE = re.compile(r"""(?<!\w)(['"])((?:\\.|(?!\1).)*)\1|(?<=[=!]=)\s*[\d.]+""")
_DATE = re.compile(r"\d{4}(-\d\d){0,2}")


def counted_sources(corpus: Any) -> Integers:
    """Return each document's source, or -1 if it is empty, and so in no estimate."""
    return np.where(corpus.lengths > 0, corpus.sources, -1)


def in_small_groups(groups: Any, sources: Integers) -> Array:
    """Mask the documents whose group has too few `counted_sources`, or has lost its name."""
    codes, distinct = pd.factorize(groups)
    pairs = pd.DataFrame({"code": codes, "source": sources}).drop_duplicates()
    sizes = np.bincount(pairs["code"][(pairs >= 0).all(axis=1)], minlength=len(distinct))
    is_nameless = np.array([bool(STAND_IN.fullmatch(str(group))) for group in distinct], bool)
    return np.asarray(np.append((sizes < FEWEST_SOURCES) | is_nameless, False)[codes])


def stand_ins(values: pd.Series) -> dict[Any, str]:
    """Number these values as they come: their place in the alphabet would be a clue."""
    return {value: f"(hidden {n})" for n, value in enumerate(values.dropna().unique(), 1)}


def without_values(formula: str) -> str:
    """Blank out the labels that a formula quotes, for when no corpus tells which are rare."""
    return _VALUE.sub(
        lambda value: value[0] if _DATE.fullmatch(value[2] or "") else "'(hidden)'", formula
    )


class Aliases:
    """Put stand-ins for some columns' small groups in a formula, a term or "column = value"."""

    def __init__(self, corpus: Any, columns: Iterable[str]) -> None:
        self._aliases: dict[str, dict[str, str | None]] = {}
        for name in set(columns) & set(corpus.column_names):
            values = cleaned(corpus.metadata[name])
            hidden = stand_ins(values[in_small_groups(values, counted_sources(corpus))])
            self._aliases[name] = {label_key(v): hidden.get(v) for v in values.dropna().unique()}

    def __call__(self, text: str) -> str:
        """Return the text with the stand-ins."""
        keys = {key for own in self._aliases.values() for key in own if key in text.casefold()}
        keys |= {key for own in self._aliases.values() for key in own if key in text}
        level = "|".join(map(re.escape, sorted(keys, key=len, reverse=True)))
        places = (
            rf"(?<![=\s(,])\[(?:[A-Z]\.)?(?P<term>{level})\]",
            rf"(?:[=!]=|Treatment\((?:reference=)?)\s*(?P<number>{level})(?![\w.])",
            rf" = (?P<baseline>{level})$",
            r"""(?<!\w)(?P<quote>['"])(?P<text>(?:\\.|(?!(?P=quote)).)*)(?P=quote)""",
        )
        return re.sub("|".join(places), self._replaced, text, flags=re.IGNORECASE)

    def of(self, column: str, value: Any) -> Any:
        """Return a value of a column, or its stand-in."""
        return self._aliases.get(column, {}).get(label_key(value)) or value

    def _replaced(self, found: re.Match[str]) -> str:
        part, before = str(found.lastgroup), found.string[: found.start()]
        key = label_key(re.sub(r"\\(['\"])", r"\1", found[part]))
        owners = [name for name, own in self._aliases.items() if key in own]
        # Of two columns that have the value, it belongs to the one named last, or right after it.
        after = re.match(r"\s*[=!]=\s*(`[^`]*`|\w+)", found.string[found.end() :])
        before += after[1] if after else ""
        owner = max(owners, key=lambda name: (before.rfind(name), name), default="")
        start, end = (place - found.start() for place in found.span(part))
        alias = owner and self._aliases[owner][key]
        return found[0][:start] + (alias or found[part]) + found[0][end:]

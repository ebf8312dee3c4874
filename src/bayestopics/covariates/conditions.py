"""Choosing documents by their columns, with conditions such as "party = SPD" or "year >= 2010"."""

import operator
import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayestopics.arrays import Array
from bayestopics.corpus.columns import cleaned, label_key
from bayestopics.covariates.comparisons import commonest, compared, unknown
from bayestopics.covariates.design import variables
from bayestopics.covariates.functions import is_factor
from bayestopics.errors import InputError

_QUOTED = r"""(?<!\w)(?:"[^"]*"|'[^']*'|`[^`]*`)(?!\w)"""
_COMPARISON = r"[=!<>]=|[=<>]"
_CONDITION = re.compile(rf"\s*({_QUOTED}|[^=!<>]+?)\s*({_COMPARISON})(.*)", re.DOTALL)
_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


class Condition(NamedTuple):
    """A column, a comparison, and the values: of several, any may be equal."""

    column: str
    comparison: str
    values: list[str]

    def met_by(self, column: pd.Series) -> Array:
        """Mask the rows of a column that meet it. Only an empty value matches a missing one."""
        if self.comparison in _ORDERS:
            if column.isna().all():
                return np.zeros(len(column), bool)
            return np.asarray(compared(column, _ORDERS[self.comparison], self.values[0]), bool)
        met = np.any([_equal(column, value) for value in self.values], axis=0)
        return np.asarray(~met & column.notna() if self.comparison == "!=" else met, bool)


def _equal(column: pd.Series, value: str) -> pd.Series:
    """Mask the rows with a value. Refuse one that no row has, unless it is a declared level."""
    is_level = is_factor(column) and label_key(value) in map(label_key, column.cat.categories)
    if not is_level and cleaned(pd.Series([value])).isna()[0]:
        return column.isna()
    if column.isna().all():
        raise InputError(f"no document has {value!r} in {column.name!r}, which is empty")
    met = compared(column, operator.eq, value)
    if not (is_level or met.any()):
        raise unknown(column, value)
    return met


def conditions(where: str | Iterable[str]) -> list[Condition]:
    """Read conditions, which must all be met. One string may join several with "and"."""
    found = []
    for text in [where] if isinstance(where, str) else where:
        if not isinstance(text, str):
            raise InputError(f'a condition is text such as "year >= 2010"; got {text!r:.60}')
        for part in _split(text, rf"\s(?:and|AND|&)\s(?=(?:(?!\sand\s)[^=<>])+(?:{_COMPARISON}))"):
            parsed = _CONDITION.fullmatch(part)
            if not parsed or len(_split(parsed[3], _COMPARISON)) > 1:
                raise InputError(
                    f'cannot read the condition {part!r:.200}: write it as "year >= 2010", or as '
                    '"party = SPD, FDP" for either of two values'
                )
            values = [parsed[3]] if parsed[2] in _ORDERS else _split(parsed[3], ",")
            if len(values) > 1 and not all(map(str.strip, values)):
                raise InputError(f"the condition {part!r:.200} has a comma with no value beside it")
            found.append(Condition(_bare(parsed[1]), parsed[2], list(map(_bare, values))))
    return found


def _split(text: str, separator: str) -> list[str]:
    """Split text, but not inside quotes."""
    hidden = re.sub(_QUOTED, lambda quoted: "_" * len(quoted[0]), text)
    ends = [0, *(end for found in re.finditer(separator, hidden) for end in found.span()), None]
    return [text[start:stop] for start, stop in zip(ends[::2], ends[1::2], strict=True)]


def _bare(text: str) -> str:
    text = text.strip()
    return text[1:-1] if re.fullmatch(_QUOTED, text) else text


def selected(metadata: pd.DataFrame, where: str | Iterable[str] | None) -> Array:
    """Mask the rows that meet all the conditions, of which there must be some."""
    is_met = np.ones(len(metadata), bool)
    for condition in conditions(where or ()):
        column = variables(metadata, [condition.column])[condition.column]
        is_met &= condition.met_by(column)
        if not is_met.any():
            raise InputError(
                f"no document is left by {condition.column} {condition.comparison} "
                f"{', '.join(condition.values)}. {commonest(column)}"
            )
    return is_met

"""Choosing documents by their columns, with conditions such as "party = SPD" or "year >= 2010"."""

import operator
import re
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pandas.api import types

from bayestopics.arrays import Array
from bayestopics.corpus.columns import label_key
from bayestopics.covariates.design import variables
from bayestopics.covariates.functions import is_factor, label
from bayestopics.errors import InputError

_QUOTED = r"""(?<!\w)(?:"[^"]*"|'[^']*'|`[^`]*`)(?!\w)"""
_COMPARISON = r"[=!<>]=|[=<>]"
_CONDITION = re.compile(rf"\s*({_QUOTED}|[^=!<>]+?)\s*({_COMPARISON})(.*)", re.DOTALL)
_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_DATE = re.compile(r"\d{4}(Q[1-4]|-\d\d?(-\d\d?([ T][\d:]+)?)?)?")


class Condition(NamedTuple):
    """A column, a comparison, and the values: of several, any may be equal."""

    column: str
    comparison: str
    values: list[str]

    def met_by(self, column: pd.Series) -> Array:
        """Tell the rows of a column that meet it. A missing value only equals nothing at all."""
        if self.comparison in _ORDERS:
            met = self._compared(column, _ORDERS[self.comparison], self.values[0])
        else:
            met = np.any([self._compared(column, operator.eq, v) for v in self.values], axis=0)
        return np.asarray(~met & column.notna() if self.comparison == "!=" else met, bool)

    def _compared(self, column: pd.Series, compare: Any, value: str) -> Any:
        if not value or column.isna().all():
            return column.isna() & (not value)
        if types.is_datetime64_any_dtype(column):
            if not _DATE.fullmatch(value):
                raise InputError(f"{self.column!r} holds dates: write {value!r} as year-month-day")
            period = pd.Period(value)  # So that "date <= 2010" takes in all of 2010.
            return compare(column.dt.tz_localize(None).dt.to_period(period.freq), period)
        if is_factor(column):
            if compare is not operator.eq:
                example = column.dropna().iloc[0]
                raise InputError(
                    f"{self.comparison} needs numbers or dates, and {self.column!r} holds text "
                    f"such as {example!r}"
                )
            levels = [v for v in column.cat.categories if label_key(v) == label_key(value)]
            return column.isin(levels)
        number = pd.to_numeric({"true": 1, "false": 0}.get(value.lower(), value), errors="coerce")
        if np.isnan(number) and compare is not operator.eq:
            raise InputError(f"{self.column!r} holds numbers, and {value!r} is none")
        return compare(column.astype(float), number)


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
    """Tell the rows that meet all the conditions, of which there must be some."""
    is_met = np.ones(len(metadata), bool)
    for condition in conditions(where or ()):
        column = variables(metadata, [condition.column])[condition.column]
        is_met &= condition.met_by(column)
        if not is_met.any():
            examples = ", ".join(map(label, column.value_counts().index[:8]))
            raise InputError(
                f"no document is left by {condition.column} {condition.comparison} "
                f"{', '.join(condition.values)}; the column's commonest values are: {examples}"
            )
    return is_met

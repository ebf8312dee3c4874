"""Turning a column of metadata into groups: its values, periods of time, or ranges of numbers."""

import re
import warnings
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from bayestopics.analysis.inputs import in_order_of
from bayestopics.corpus import Corpus
from bayestopics.errors import InputError
from bayestopics.models import settings

_PERIODS = {"day": "D", "week": "W", "month": "M", "quarter": "Q", "year": "Y"}
_MOST_PERIODS = 40
MOST_GROUPS = 1000
_MOST_NUMBERS, _FEWEST_REPEATS, _DEFAULT_BINS = 100, 20, 10
_DATE = re.compile(
    r"\d{4}[-/.]\d\d?[-/.]\d|\d\d?[-/.]\d\d?[-/.]\d\d"
    r"|\d\d?[ -]\w{3,9}[ -]\d{4}|\w{3,9} \d\d?, \d{4}"
)
_ZONE = r"(?<=\d:\d\d)(:\d\d)?(\.\d+)?\s*(Z|UTC|GMT|[+-]\d\d(:?\d\d)?)$"


def column_of(corpus: Corpus | None, by: Any, n_documents: int) -> pd.Series:
    """Return the named column of the metadata, or the given values. Blank text is missing."""
    if isinstance(by, str):
        if corpus is None:
            raise InputError(f"the column {by!r} needs the corpus: a model holds no metadata")
        if by not in corpus.metadata.columns:
            known = ", ".join(map(repr, corpus.metadata.columns[:20])) or "none"
            raise InputError(f"the corpus has no column {by!r}; its columns are: {known}")
        by = corpus.metadata[by]
    elif corpus is not None:
        by = in_order_of(corpus, by, "the column given")
    if not types.is_list_like(by) or getattr(by, "ndim", 1) != 1 or len(by) != n_documents:
        raise InputError(
            f"give a column's name, or one value for each of {n_documents:,} documents"
        )
    values = pd.Series(by).reset_index(drop=True)
    if values.dtype == object:
        values = values.map(lambda cell: cell if types.is_hashable(cell) else str(cell))
    if values.dtype == object or types.is_string_dtype(values.dtype):
        values = values.mask(values.astype(str).str.strip() == "")
    return values


def groups_of(values: pd.Series, period: str | None, bins: int | None) -> pd.Categorical:
    """Return each document's group, with the groups in their natural order."""
    if period is not None and bins is not None:
        raise InputError("give a period for dates or bins for numbers, not both")
    if period is not None:
        settings.choice(period, "period", _PERIODS)
    dates = None if bins is not None else _as_dates(values, must=period is not None)
    if dates is not None:
        return _periods(dates, period)
    numbers = _as_numbers(values)
    if bins is not None or (numbers is not None and _are_measurements(numbers)):
        if numbers is None:
            raise InputError("bins need a column of numbers")
        return _ranges(
            numbers, settings.whole_number(_DEFAULT_BINS if bins is None else bins, "bins")
        )
    if isinstance(values.dtype, pd.CategoricalDtype):
        return pd.Categorical(values)
    keys = values.astype(str) if numbers is None else numbers
    present = values.notna()
    order = values[present].iloc[np.argsort(keys[present].to_numpy(), kind="stable")].unique()
    return pd.Categorical(values, categories=order)


def _as_numbers(values: pd.Series) -> pd.Series | None:
    if isinstance(values.dtype, pd.CategoricalDtype):
        return None
    numbers = pd.to_numeric(values, errors="coerce").astype(float)
    return numbers if numbers.count() == values.count() else None


def _are_measurements(numbers: pd.Series) -> bool:
    """Tell a quantity, to be cut into ranges, from numbers that name groups."""
    most = np.clip(numbers.count() / _FEWEST_REPEATS, _MOST_NUMBERS, MOST_GROUPS)
    return bool(numbers.nunique() > most)


def _ranges(numbers: pd.Series, bins: int) -> pd.Categorical:
    """Cut at quantiles, and name each range by the least and the greatest number in it."""
    ranks = numbers.rank(method="min")
    places = (ranks - 1) * bins // numbers.count()
    ends = numbers.groupby(places).agg(["min", "max"])
    for digits in (6, 17):
        names = [f"{low:.{digits}g} to {high:.{digits}g}" for low, high in ends.to_numpy()]
        if len(set(names)) == len(names):
            break
    return pd.Categorical.from_codes(ends.index.get_indexer(places), names)


def _periods(dates: pd.Series, period: str | None) -> pd.Categorical:
    """Use the given period, or the shortest of which there are not too many."""
    for code in _PERIODS.values() if period is None else [_PERIODS[period]]:
        periods = dates.dt.to_period(code)
        if periods.nunique() <= _MOST_PERIODS:
            break
    return pd.Categorical(periods).rename_categories(str)


def _as_dates(values: pd.Series, must: bool) -> pd.Series | None:
    """Read dates as their own clocks showed them, or return None if these are not dates."""
    if types.is_datetime64_any_dtype(values):
        return values.dt.tz_localize(None)
    text = values.dropna().astype(str).str.strip()
    if must or (len(text) and text.head(200).map(_DATE.search).notna().all()):
        text = text.str.replace(_ZONE, "", regex=True).str.replace(r"^(\d+)\.0$", r"\1", regex=True)
        readings = [dates for options in _FORMATS if (dates := _parsed(text, options)) is not None]
        if readings and (text.str.match(r"\d{4}").all() or readings[0].equals(readings[-1])):
            return readings[0].reindex(values.index)
        if readings:
            raise InputError(
                f"dates such as {text.iloc[0]!r} could have the day or the month first: "
                "write them as year-month-day"
            )
        if must:
            raise InputError(f"a period needs dates in one format, not {text.head(3).tolist()}")
    return None


_FORMATS: tuple[dict[str, Any], ...] = ({"format": "ISO8601"}, {}, {"dayfirst": True})


def _parsed(text: pd.Series, options: dict[str, Any]) -> pd.Series | None:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # pandas remarks on each guess that it makes.
        try:
            dates = pd.to_datetime(text, **options)
            return dates.dt.tz_localize(None) if dates.notna().all() else None
        except (ValueError, OverflowError, AttributeError):
            return None

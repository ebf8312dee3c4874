"""The functions that a formula may call. Each takes first a dict for what it learns from data."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pandas.api import types

from bayestopics.corpus.columns import label_key
from bayestopics.corpus.privacy import if_hidden
from bayestopics.errors import InputError
from bayestopics.lazy import Library

State = dict[str, Any]
_transforms = Library("formulaic.transforms")
_MOST_DF, _MOST_DEGREE = 100, 10
_MONTH_ON = r"-(0?[1-9]|1[0-2])(-\d\d?([ T]\d\d?(:\d\d){0,2}(\.\d+)?)?)?"
_DATE = re.compile(rf"\d{{4}}(-?[Qq][1-4]|{_MONTH_ON})?")


def in_years(dates: pd.Series) -> pd.Series:
    """Return dates as numbers, such as 2020.5 for the middle of 2020."""
    days = dates.dt.day_of_year - 1 + (dates - dates.dt.normalize()) / pd.Timedelta(days=1)
    return (dates.dt.year + days / (365 + dates.dt.is_leap_year)).astype(float)


def label(value: Any) -> str:
    """Return the name of a level."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def is_factor(values: Any) -> bool:
    """Detect a column of groups."""
    return isinstance(getattr(values, "dtype", None), pd.CategoricalDtype)


def period(text: str, column: Any) -> pd.Period:
    """Return the year, quarter, month, day or time that a text names."""
    with suppress(ValueError):
        if _DATE.fullmatch(text):
            return pd.Period(text)
    raise InputError(f"{text!r} is no date: write one for {column!r} as year-month-day")


def level_named(value: Any, levels: Iterable[str], column: Any) -> str:
    """Return the level that a value spells."""
    known = {label_key(level): level for level in levels}
    if label_key(value) not in known:
        names = [*known.values()]
        raise InputError(
            f"{value!r} is none of the levels of {column!r}: {names[:20]}.{if_hidden(names)}"
        )
    return known[label_key(value)]


def number(value: Any) -> Any:
    """Check that a value is a number, or a column of them. Dates count in years."""
    if isinstance(value, pd.Series) and types.is_datetime64_any_dtype(value):
        return in_years(value)
    if is_factor(value):
        levels = list(map(label, value.cat.categories))
        example = min(levels, key=lambda level: level.lstrip("-")[:1].isdigit())
        raise InputError(f"the column {value.name!r} must hold numbers or dates, not {example!r}")
    if not isinstance(value, pd.Series | int | float | np.floating):
        raise TypeError(f"expected a number or a column, not {value!r:.40}")
    return value if isinstance(value, pd.Series) else float(value)


def _limited(value: Any, name: str, most: int) -> Any:
    if value is not None and not (isinstance(value, int) and 0 <= value <= most):
        raise ValueError(f"{name} must be a whole number up to {most}")
    return value


def _knots(state: State, x: pd.Series, df: Any, knots: Any) -> list[float] | None:
    """Return the knots in order. They are checked once, against the data that `state` is of."""
    if df == 0 and not state:
        raise ValueError("df must be at least 1")
    if knots is None:
        return None
    given = knots if isinstance(knots, list) else [knots]
    places = sorted(_place(knot, x.name) for knot in given)
    if not state and len(set(places)) < len(places):
        raise ValueError("a knot is given twice")
    if not state and not all(x.min() < place < x.max() for place in places):
        raise ValueError(f"knots must lie within the data, between {x.min():g} and {x.max():g}")
    return places


def _place(knot: Any, column: Any) -> float:
    if isinstance(knot, str):
        return float(in_years(pd.Series([period(knot, column).start_time]))[0])
    return float(knot)


def _b_spline(state: State, x: Any, df: Any = None, knots: Any = None, degree: Any = 3) -> Any:
    df, degree = _limited(df, "df", _MOST_DF), _limited(degree, "degree", _MOST_DEGREE)
    knots = _knots(state, number(x), df, knots)
    # Beyond the data that placed its knots, a spline stays level.
    return _transforms.basis_spline(x, df, knots, degree, extrapolation="clip", _state=state)


def _natural_spline(
    state: State, x: Any, df: Any = None, knots: Any = None, constraints: Any = "center"
) -> Any:
    knots = _knots(state, number(x), _limited(df, "df", _MOST_DF), knots)
    options = {"df": df, "knots": knots, "constraints": constraints}
    if state.get("constraints") is not None:
        state["constraints"] = np.asarray(state["constraints"], np.float64)
    return _transforms.natural_cubic_spline(x.to_numpy(), **options, _state=state)


def _polynomial(state: State, x: Any, degree: Any = 1) -> Any:
    for name, by_degree in state.items():  # A stored model has text for keys.
        state[name] = {int(key): value for key, value in by_degree.items()}
    values, degree = number(x).to_numpy(), _limited(degree, "degree", _MOST_DEGREE)
    return _transforms.poly(values, degree, _state=state)


def _centre(state: State, x: Any) -> Any:
    return x - state.setdefault("mean", float(number(x).mean()))


def _scale(state: State, x: Any) -> Any:
    return _centre(state, x) / state.setdefault("deviation", float(x.std()))


class _Coding(NamedTuple):
    """How a factor's levels become columns: against one of them, or summing to zero."""

    sums_to_zero: bool
    reference: Any = None


def _treatment(_: State, base: Any = None, reference: Any = None) -> _Coding:
    return _Coding(False, reference if base is None else base)


def _categorical(state: State, x: Any, contrasts: Any = None, levels: Any = None) -> Any:
    if not isinstance(x, pd.Series) or not isinstance(contrasts, _Coding | None):
        raise TypeError("write C(column), or C(column, contr.treatment('reference'))")
    groups = x if is_factor(x) else x.astype("category").cat.rename_categories(label)
    spelled = {label_key(level): level for level in groups.cat.categories}
    found = groups.cat.categories if levels is None else map(label, levels)
    is_learning = not state
    known = state.setdefault("levels", [spelled.get(label_key(level), level) for level in found])
    sums_to_zero, reference = contrasts or _Coding(False)
    reference = known[0] if reference is None else level_named(reference, known, x.name)
    if is_learning and len(unknown := groups[~groups.isin(known)]):
        raise InputError(f"{unknown.iloc[0]!r} is none of the levels of {x.name!r}: {known[:20]}")
    codings = _transforms.ContrastsRegistry
    coding = codings.sum() if sums_to_zero else codings.treatment(reference)
    return _transforms.C(groups.cat.set_categories(known), coding)


def _elementwise(function: Callable[[Any], Any]) -> Callable[..., Any]:
    return lambda _, x: function(number(x))


_MATHEMATICS = ("log", "log2", "log10", "log1p", "exp", "sqrt", "abs", "floor")
CONTRASTS: dict[str, Callable[..., _Coding]] = {
    **dict.fromkeys(("contr.treatment", "Treatment"), _treatment),
    **dict.fromkeys(("contr.sum", "Sum"), lambda _: _Coding(True)),
}
_OWN: dict[str, Callable[..., Any]] = {
    "bs": _b_spline,
    "cr": _natural_spline,
    "poly": _polynomial,
    "center": _centre,
    "scale": _scale,
    "C": _categorical,
    "I": lambda _, x: x,
}
FUNCTIONS: dict[str, Callable[..., Any]] = {
    **_OWN,
    **CONTRASTS,
    **{at + name: _elementwise(getattr(np, name)) for name in _MATHEMATICS for at in ("", "np.")},
}
NAMES = ", ".join([*_OWN, *_MATHEMATICS])

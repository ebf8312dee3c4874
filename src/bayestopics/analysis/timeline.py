"""Telling groups that are periods of time, which pictures space along an axis."""

import re

import numpy as np
import pandas as pd

from bayestopics.arrays import Floats

# How pandas writes a year, a quarter, a month, a day and a week.
_PERIOD = re.compile(r"(1[5-9]|20)\d\d(Q[1-4]|-\d\d(-\d\d(/[-\d]{10})?)?)?")
_FEWEST_PERIODS = 3


def times_of(groups: list[str]) -> Floats | None:
    """Return the day on which each group starts, or None unless they are periods in order."""
    if len(groups) < _FEWEST_PERIODS or not all(map(_PERIOD.fullmatch, groups)):
        return None
    try:
        days = [pd.Period(group.partition("/")[0]).asfreq("D", "start").ordinal for group in groups]
    except ValueError:
        return None
    return np.array(days, np.float64) if (np.diff(days) > 0).all() else None

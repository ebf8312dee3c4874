"""The columns to show prevalence by. Their groups' names are all the metadata in the page."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from bayestopics.analysis.groups import column_of, groups_of
from bayestopics.analysis.shares import prevalence
from bayestopics.analysis.timeline import times_of
from bayestopics.corpus import Corpus
from bayestopics.errors import InputError
from bayestopics.models import TopicModel
from bayestopics.report.figures import figures

MOST_GROUPS = 60
_MOST_COLUMNS, _MOST_VALUES, _LONGEST_VALUE = 4, 25, 60
_SMALLEST_GROUP = 5  # A rarer value may well be somebody's name.
_MOST_WORK = 3_000_000  # Groups times topics squared, which is how the time grows.
_ALIKE = 0.95  # The share of documents for which each of two columns tells the other.
_HOLDS_A_PATH_OR_ADDRESS = r"^[/~]|^[A-Za-z]:[\\/]|^\\\\|://|@"


def check_columns(corpus: Corpus, columns: Sequence[str]) -> None:
    """Raise for a column that is missing, blank or unreadable, with no other one in memory."""
    for name in columns:
        values = pd.concat([column_of(chunk, name, len(chunk)) for chunk in corpus.chunks()])
        values = values[corpus.lengths > 0].reset_index(drop=True)
        if values.isna().all():
            raise InputError(f"the column {name!r} is blank for every document with words")
        groups_of(values, None, None)


def named_groups(corpus: Corpus, columns: Sequence[str]) -> dict[str, pd.Categorical]:
    """Return the groups of each of the columns, or raise if there is no such column."""
    return {name: groups_of(column_of(corpus, name, len(corpus)), None, None) for name in columns}


def obvious_groups(corpus: Corpus, n_topics: int) -> dict[str, pd.Categorical]:
    """Return the groups of the first few columns that hold dates or a few common values."""
    chosen: dict[str, pd.Categorical] = {}
    work = 0
    for name, groups in islice(_distinct(corpus), _MOST_COLUMNS):
        work += len(groups.categories) * n_topics**2
        if not chosen or work <= _MOST_WORK:
            chosen[name] = groups
    return chosen


def _distinct(corpus: Corpus) -> Iterator[tuple[str, pd.Categorical]]:
    """Of columns that cut the documents alike, such as a party and its code, yield the first."""
    earlier: list[pd.Categorical] = []
    for name, column in corpus.metadata.items():
        groups = _obvious(column_of(None, column, len(corpus)))
        if groups is not None and not any(_are_alike(groups, other) for other in earlier):
            earlier.append(groups)
            yield str(name), groups


def _are_alike(a: pd.Categorical, b: pd.Categorical) -> bool:
    table = pd.crosstab(a.codes, b.codes)
    return bool(min(table.max(axis=0).sum(), table.max(axis=1).sum()) >= _ALIKE * len(a))


def _obvious(values: pd.Series) -> pd.Categorical | None:
    texts = pd.Series(values.dropna().unique()[:1000], dtype=object).astype(str)
    if len(texts) < 2 or texts.str.len().max() > _LONGEST_VALUE:
        return None
    if texts.str.contains(_HOLDS_A_PATH_OR_ADDRESS).any():
        return None
    try:
        groups = groups_of(values, None, None)
    except InputError:  # Dates that could be read in two ways.
        return None
    is_dated = times_of([str(group) for group in groups.categories]) is not None
    if len(texts) > _MOST_VALUES and not is_dated:
        return None
    sizes = groups.value_counts()
    common = groups.remove_categories(sizes.index[sizes < _SMALLEST_GROUP])
    is_telling = len(common.categories) > 1 and common.notna().sum() >= sizes.sum() / 2
    return common if is_telling else None


def grouping(
    model: TopicModel, corpus: Corpus, column: str, groups: pd.Categorical, level: float
) -> dict[str, Any]:
    """Return one column's groups, and a row of prevalences and bounds for each topic."""
    sizes = groups.value_counts()
    largest = groups.remove_categories(sizes.index.difference(sizes.nlargest(MOST_GROUPS).index))
    table = prevalence(model, corpus, largest, level=level)
    first = table[table["topic"] == 0]
    names = [str(group) for group in first["group"]]
    times = times_of(names)
    left_out = np.count_nonzero(corpus.lengths) - first["documents"].sum()
    return {
        "column": column,
        "groups": names,
        "documents": first["documents"].tolist(),
        "times": None if times is None else times.tolist(),
        "note": f"Documents with no value or a rare one are left out: {left_out:,}."
        * bool(left_out),
    } | {
        name: [figures(row.round(5), 3) for row in table[name].to_numpy().reshape(len(names), -1).T]
        for name in ("prevalence", "lower", "upper")
    }

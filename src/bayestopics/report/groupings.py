"""The columns to show prevalence by. Their groups' names are all the metadata in the page."""

from collections.abc import Collection, Iterator, Sequence
from itertools import islice

import pandas as pd

from bayestopics.analysis.groups import column_of, grouping_column, groups_of
from bayestopics.analysis.timeline import times_of
from bayestopics.corpus import Corpus
from bayestopics.corpus.privacy import ADDRESS, FEWEST_SOURCES
from bayestopics.errors import InputError

_MOST_COLUMNS, _MOST_VALUES, _LONGEST_VALUE = 4, 25, 60
_ALIKE = 0.95  # The share of documents for which each of two columns tells the other.


def check_columns(corpus: Corpus, columns: Sequence[str]) -> None:
    """Raise for a column that is missing, blank or unreadable, with no other one in memory."""
    for name in columns:
        values = pd.concat([grouping_column(chunk, name) for chunk in corpus.chunks()])
        values = values[corpus.lengths > 0].reset_index(drop=True)
        if values.isna().all():
            raise InputError(f"the column {name!r} is blank for every document with words")
        groups_of(values, None, None)


def chosen_groups(
    corpus: Corpus, by: Sequence[str] | None, left_out: Collection[str]
) -> dict[str, pd.Categorical]:
    """Return the groups of the named columns, or else of the first few obvious ones."""
    if by is None:
        return dict(islice(_distinct(corpus.metadata.drop(columns=[*left_out])), _MOST_COLUMNS))
    return {name: groups_of(grouping_column(corpus, name), None, None) for name in by}


def _distinct(metadata: pd.DataFrame) -> Iterator[tuple[str, pd.Categorical]]:
    """Of columns that cut the documents alike, such as a party and its code, yield the first."""
    earlier: list[pd.Categorical] = []
    for name, column in metadata.items():
        groups = _obvious(column_of(None, column, len(metadata)))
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
    if texts.str.contains(ADDRESS).any():
        return None
    try:
        groups = groups_of(values, None, None)
    except InputError:  # Dates that could be read in two ways.
        return None
    is_dated = times_of([str(group) for group in groups.categories]) is not None
    if len(texts) > _MOST_VALUES and not is_dated:
        return None
    sizes = groups.value_counts()
    # A rare value may well be somebody's name. A period is not, though it may point to someone.
    common = groups.remove_categories(sizes.index[sizes < FEWEST_SOURCES])
    is_useful = len(common.categories) > 1 and common.notna().sum() >= sizes.sum() / 2
    return (groups if is_dated else common) if is_useful else None

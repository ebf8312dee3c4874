"""The columns to show prevalence by. Their groups' names are all the metadata in the page."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from bayestopics.analysis.groups import column_of, groups_of
from bayestopics.analysis.shares import prevalence
from bayestopics.analysis.timeline import times_of
from bayestopics.arrays import Floats, Integers
from bayestopics.corpus import Corpus
from bayestopics.corpus.privacy import FEWEST_DOCUMENTS
from bayestopics.errors import InputError
from bayestopics.models import TopicModel
from bayestopics.report.figures import percent

CONFIDENCE = 0.95
MOST_GROUPS, _MOST_PERIODS = 60, 300
_MOST_COLUMNS, _MOST_VALUES, _LONGEST_VALUE = 4, 25, 60
_MOST_WORK = 3_000_000  # Groups times topics squared, which is how the time grows.
_ROUGH = (
    "With this many topics, these are plain means of the documents’ proportions, which understate "
    "differences: the command prevalence corrects for that."
)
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


def groupings(
    model: TopicModel, corpus: Corpus, rows: Integers, by: Sequence[str] | None, quotes: bool
) -> list[dict[str, Any]]:
    """Return the prevalences by the named columns, or else by the first few obvious ones.

    The corpus holds these `rows` of the training documents.
    """
    if by is not None:
        named = {name: groups_of(column_of(corpus, name, len(corpus)), None, None) for name in by}
        return [_grouping(model, corpus, name, groups) for name, groups in named.items()]
    n_topics, work, found = int(np.sum(~model.empty_topics_)), 0, list[dict[str, Any]]()
    for name, groups in islice(_distinct(corpus, quotes), _MOST_COLUMNS if n_topics > 1 else 0):
        work += len(groups.categories) * n_topics**2
        if work <= _MOST_WORK or not found:
            found.append(
                _grouping(model, corpus, name, groups, rows if work > _MOST_WORK else None)
            )
    return found


def _distinct(corpus: Corpus, quotes: bool) -> Iterator[tuple[str, pd.Categorical]]:
    """Of columns that cut the documents alike, such as a party and its code, yield the first."""
    earlier: list[pd.Categorical] = []
    for name, column in corpus.metadata.items():
        groups = _obvious(column_of(None, column, len(corpus)), quotes)
        if groups is not None and not any(_are_alike(groups, other) for other in earlier):
            earlier.append(groups)
            yield str(name), groups


def _are_alike(a: pd.Categorical, b: pd.Categorical) -> bool:
    table = pd.crosstab(a.codes, b.codes)
    return bool(min(table.max(axis=0).sum(), table.max(axis=1).sum()) >= _ALIKE * len(a))


def _obvious(values: pd.Series, quotes: bool) -> pd.Categorical | None:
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
    # A rare value may well be somebody's name. A period is not, though it may point to someone.
    common = groups.remove_categories(sizes.index[sizes < FEWEST_DOCUMENTS])
    is_telling = len(common.categories) > 1 and common.notna().sum() >= sizes.sum() / 2
    return (groups if is_dated and quotes else common) if is_telling else None


def _plain_means(doc_topic: Floats, groups: pd.Categorical) -> pd.DataFrame:
    """Return the table of `prevalence` at a small part of its cost, and with the prior's pull."""
    rows = pd.DataFrame(doc_topic, copy=False).groupby(groups, observed=True)
    means, sizes = rows.mean(), rows.size().to_numpy()[:, None]
    reach = rows.sem() * stdtrit(np.maximum(sizes - 1, 1), (1 + CONFIDENCE) / 2)
    parts = {"prevalence": means, "lower": means - reach, "upper": means + reach}
    group, topic = np.indices(means.shape).reshape(2, -1)
    keys = {"group": means.index[group], "topic": topic, "documents": sizes[group, 0]}
    return pd.DataFrame(keys | {k: part.to_numpy().clip(0, 1).ravel() for k, part in parts.items()})


def _grouping(
    model: TopicModel,
    corpus: Corpus,
    column: str,
    groups: pd.Categorical,
    rough: Integers | None = None,
) -> dict[str, Any]:
    """Return one column's groups, and a row of prevalences and bounds for each topic in use."""
    sizes = groups.value_counts()
    most = MOST_GROUPS if times_of(list(map(str, groups.categories))) is None else _MOST_PERIODS
    largest = groups.remove_categories(sizes.index.difference(sizes.nlargest(most).index))
    if rough is None:
        table = prevalence(model, corpus, largest, level=CONFIDENCE)
    else:
        is_filled = corpus.lengths > 0
        table = _plain_means(model.doc_topic_[rough[is_filled]], largest[is_filled])
    first = table[table["topic"] == 0]
    names = [str(group) for group in first["group"]]
    times = times_of(names)
    left_out = np.count_nonzero(corpus.lengths) - first["documents"].sum()
    notes = [
        f"Documents with no value or a rare one are left out: {left_out:,}." * bool(left_out),
        _ROUGH * (rough is not None),
    ]
    return {
        "column": column,
        "groups": names,
        "documents": first["documents"].tolist(),
        "times": None if times is None else times.tolist(),
        "note": " ".join(filter(None, notes)),
    } | {
        name: [
            None if is_empty else list(map(percent, row.tolist()))
            for row, is_empty in zip(
                table[name].to_numpy().reshape(len(names), -1).T, model.empty_topics_, strict=True
            )
        ]
        for name in ("prevalence", "lower", "upper")
    }

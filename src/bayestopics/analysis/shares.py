"""Topic prevalence by group or period, and the differences between groups."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from bayestopics.analysis.groups import MOST_GROUPS, column_of, groups_of
from bayestopics.analysis.inputs import fitted, in_columns_of
from bayestopics.arrays import Floats, Integers
from bayestopics.corpus import Corpus
from bayestopics.errors import InputError
from bayestopics.models import TopicModel
from bayestopics.posterior.cores import one_core
from bayestopics.posterior.intervals import tail_of
from bayestopics.posterior.unmixing import share_intervals, unmix
from bayestopics.storage.memory import require_memory

_MOST_DIFFERENCES = 5_000_000


def prevalence(
    model: TopicModel,
    corpus: Any,
    by: Any,
    *,
    level: float = 0.95,
    period: str | None = None,
    bins: int | None = None,
) -> pd.DataFrame:
    """Estimate each group's mean topic proportions, with confidence intervals.

    Averaging `doc_topic_` would be wrong for short texts, since the shared prior pulls the groups
    together. This estimates each group's own mean with the topics fixed, and its error from the
    scatter between documents. Empty documents, and those with no value, are left out.

    Parameters
    ----------
    model : fitted model
    corpus : Corpus, or anything that `transform` takes
        The training documents, or others.
    by : str, or a value for each document
        A column of `corpus.metadata`.
    level : float, default 0.95
    period : {"day", "week", "month", "quarter", "year"}, optional
        For dates. By default, the shortest that gives at most 40 groups.
    bins : int, optional
        For numbers: cut them into this many ranges of equal size. By default, numbers with over
        100 distinct values are cut into 10, unless each has 20 documents on average.

    Returns
    -------
    DataFrame
        `group`, `topic`, `prevalence`, `lower`, `upper` and `documents`. `differences` takes it.
    """
    tail_of(level)
    corpus = in_columns_of(fitted(model), corpus)
    groups = groups_of(column_of(corpus, by, len(corpus)), period, bins)
    groups[corpus.lengths == 0] = np.nan
    groups = groups.remove_unused_categories()
    codes, n_groups = groups.codes.astype(np.int64), len(groups.categories)
    if not n_groups:
        raise InputError("no document has both words and a value to group it by")
    if n_groups > MOST_GROUPS:
        raise InputError(
            f"{n_groups:,} groups are too many: choose a column with {MOST_GROUPS:,} values or "
            "fewer, or a longer period"
        )
    in_use = ~model.empty_topics_
    require_memory(
        8 * n_groups * int(in_use.sum()) ** 2, f"unmixing {n_groups} groups", "use fewer"
    )

    sizes = np.bincount(codes[codes >= 0])
    out = np.zeros((3, n_groups, len(in_use)))
    with one_core():
        means, variances = _estimate(_Items(model, corpus), codes, sizes)
    for group, size in enumerate(sizes):
        clumping = _clumping(model, corpus.lengths[codes == group], means[group], variances[group])
        bounds = share_intervals(means[group], variances[group], size, clumping, level)
        out[0, group, in_use], out[1:, group, in_use] = means[group], bounds
    if in_use.sum() == 1:
        out[:, :, in_use] = 1
    row, topic = np.indices(out.shape[1:]).reshape(2, -1)
    values = dict(zip(("prevalence", "lower", "upper"), out.reshape(3, -1), strict=True))
    table = {"group": groups.categories[row], "topic": topic} | values
    return model.with_names(pd.DataFrame(table | {"documents": sizes[row]}))


class _Items:
    """Documents as shares of items with one topic each: words, or in the mixture themselves."""

    def __init__(self, model: TopicModel, corpus: Corpus) -> None:
        self._corpus = corpus if model.mixes_topics else None
        if model.mixes_topics:
            likelihoods = model.topic_word_.T
        else:
            classes = model.doc_topic_ if model.was_fitted_to(corpus) else model.transform(corpus)
            likelihoods = np.asarray(classes) / model.topic_sizes(None)["size"].to_numpy()
        self.likelihoods: Floats = np.ascontiguousarray(likelihoods[:, ~model.empty_topics_])
        self.likelihoods += 1e-300  # An item that no topic can give says nothing.
        self.likelihoods /= self.likelihoods.max(axis=1, keepdims=True)

    def documents(self, codes: Integers) -> Iterator[tuple[sparse.csr_matrix, Integers]]:
        """Yield, in pieces, the rows of shares of the documents that have a group, and its code."""
        if self._corpus is None:
            yield sparse.identity(len(codes), format="csr")[codes >= 0], codes[codes >= 0]
            return
        start = 0
        for chunk in self._corpus.chunks():
            own, start = codes[start : start + len(chunk)], start + len(chunk)
            shares = chunk.counts[own >= 0].astype(np.float64)
            shares.data /= np.repeat(chunk.lengths[own >= 0], np.diff(shares.indptr))
            yield shares, own[own >= 0]


def _estimate(items: _Items, codes: Integers, sizes: Integers) -> tuple[Floats, Floats]:
    """Return the groups' means and the variances of those, in two passes over the documents."""
    likelihoods = items.likelihoods
    pooled = sparse.csr_matrix((len(sizes), len(likelihoods)))
    for shares, own in items.documents(codes):
        members = (1 / sizes[own], (own, np.arange(len(own))))
        pooled += sparse.csr_matrix(members, (len(sizes), len(own))) @ shares
    pooled.sort_indices()

    fits = []
    for row in pooled:
        used = likelihoods[row.indices]
        mean, response = unmix(used, row.data)
        mixed = used @ mean
        fits.append((mean, response, row.indices, mixed, row.data / mixed @ used))
    squares = np.zeros((len(sizes), likelihoods.shape[1]))
    for shares, own in items.documents(codes):
        for group in np.unique(own):
            _, response, columns, mixed, mean_score = fits[group]
            ratios, scale = shares[own == group], np.ones(len(likelihoods))
            scale[columns] = mixed
            ratios.data /= scale[ratios.indices]
            squares[group] += np.square((ratios @ likelihoods - mean_score) @ response).sum(axis=0)
    variances = squares / np.maximum(sizes * (sizes - 1), 1)[:, None]
    return np.array([fit[0] for fit in fits]), variances


def _clumping(model: TopicModel, lengths: Integers, mean: Floats, variances: Floats) -> float:
    """Return the variance of a topic's share of a document's tokens, over that of one token.

    The prior's value includes the differences between groups, so a group may show a smaller one.
    """
    strength = model.doc_topic_prior_.sum() if model.mixes_topics else 0.0
    expected = np.mean((lengths + strength) / (lengths * (strength + 1)))
    scatter = len(lengths) * (len(lengths) - 1) * variances.sum()
    most_scatter = (len(lengths) - 1) * np.sum(mean * (1 - mean))
    return float(min(expected, (scatter + expected) / (most_scatter + 1)))


def differences(table: pd.DataFrame, reference: Any = None) -> pd.DataFrame:
    """Return the differences in prevalence between groups, with intervals at the table's level.

    Parameters
    ----------
    table : DataFrame
        What `prevalence` returned.
    reference : optional
        The group to set each other one against. By default, every group against each earlier one.

    Returns
    -------
    DataFrame
        `group`, `versus`, `topic`, `difference` (group minus versus), `lower` and `upper`. Each
        interval stands alone: of many at 95%, one in twenty excludes zero by chance.
    """
    if not {"group", "topic", "prevalence", "lower", "upper"} <= set(getattr(table, "columns", ())):
        raise InputError("differences takes the table that prevalence returns")
    codes, names = pd.factorize(table["group"])
    if len(names) < 2:
        raise InputError("a difference needs two groups, and there is one")
    rows = table.assign(order=codes)
    if reference is None:
        if len(rows) * len(names) > _MOST_DIFFERENCES:
            raise InputError(f"{len(names)} groups make too many pairs: name a reference group")
        pairs = rows.merge(rows, on="topic", suffixes=("", "_b")).query("order > order_b")
    else:
        is_reference = (rows["group"] == reference) | (rows["group"].map(str) == str(reference))
        if not is_reference.any():
            raise InputError(f"there is no group {reference!r}; the first are {names[:5].tolist()}")
        pairs = rows[~is_reference].merge(rows[is_reference], on="topic", suffixes=("", "_b"))
    pairs = pairs.sort_values(["order_b", "order", "topic"], ignore_index=True)
    # Newcombe's method: each bound of the difference takes the side of each interval that faces it.
    a, b = pairs["prevalence"], pairs["prevalence_b"]
    pairs = pairs.assign(
        versus=pairs["group_b"],
        difference=a - b,
        lower=a - b - np.hypot(a - pairs["lower"], pairs["upper_b"] - b),
        upper=a - b + np.hypot(pairs["upper"] - a, b - pairs["lower_b"]),
    )
    wanted = ("group", "versus", "topic", "name", "difference", "lower", "upper")
    return pairs[[name for name in wanted if name in pairs]]

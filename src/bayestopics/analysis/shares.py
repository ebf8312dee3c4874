"""Topic prevalence by group or period, and the differences between groups."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from bayestopics.analysis.findings import by_topic, keys_of, on_all_topics, with_runs
from bayestopics.analysis.groups import MOST_GROUPS, column_of, groups_of
from bayestopics.analysis.inputs import fitted, in_columns_of
from bayestopics.analysis.proportions import Proportions
from bayestopics.analysis.regression import Sample, freedom_of
from bayestopics.analysis.runs import excludes, holds
from bayestopics.arrays import Floats, Integers
from bayestopics.corpus import Corpus
from bayestopics.covariates import selected
from bayestopics.errors import InputError
from bayestopics.models import TopicModel
from bayestopics.posterior.cores import one_core
from bayestopics.posterior.intervals import tail_of
from bayestopics.posterior.unmixing import on_simplex, share_intervals

_MOST_DIFFERENCES = 5_000_000


def prevalence(
    model: TopicModel,
    corpus: Any,
    by: Any = None,
    *,
    level: float = 0.95,
    period: str | None = None,
    bins: int | None = None,
    cluster: Any = None,
    weights: Any = None,
    weighting: str = "documents",
    where: Any = None,
) -> pd.DataFrame:
    """Estimate each group's mean topic proportions, with confidence intervals.

    Averaging `doc_topic_` would be wrong for short texts, since the shared prior pulls the groups
    together. Empty documents, and those with no value, are left out.

    Parameters
    ----------
    model : fitted model
    corpus : Corpus, or anything that `transform` takes
        The training documents, or others.
    by : str, a list of two, or a value for each document, optional
        One or two columns of `corpus.metadata`. By default, all the documents are one group.
    level : float, default 0.95
    period : {"day", "week", "month", "quarter", "year"}, optional
        For dates. By default, the shortest that gives at most 40 groups.
    bins : int, optional
        For numbers: cut them into this many ranges of equal size. By default, numbers with over
        100 distinct values are cut into 10, unless each has 20 documents on average.
    cluster, weights, weighting, where
        As in `effects`.

    Returns
    -------
    DataFrame
        `group` (or the two columns' names), `topic`, `prevalence`, `lower`, `upper`, `documents`,
        `weighting`, `stability`; `holds`, whether the other runs show the same differences between
        the groups; and `run_1` and so on, the prevalence in each. `differences` takes it.
    """
    tail_of(level)
    corpus = in_columns_of(fitted(model), corpus)
    columns = _groups(corpus, by, period, bins)
    is_complete = columns.notna().all(axis=1).to_numpy()
    if where is not None:
        is_complete = is_complete & selected(corpus.metadata, where)
    sample = Sample.of(corpus, is_complete, cluster, weights)
    with one_core():
        return group_prevalence(Proportions(model, corpus, weighting), columns, sample, level)


def group_prevalence(
    proportions: Proportions,
    columns: pd.DataFrame,
    sample: Sample,
    level: float,
    in_runs: bool = True,
) -> pd.DataFrame:
    """Return the table of `prevalence` for columns of groups. The other runs may be left out."""
    grouped = columns.iloc[sample.rows].groupby(list(columns), observed=True)
    if grouped.ngroups > MOST_GROUPS:
        raise InputError(
            f"{grouped.ngroups:,} groups are too many: choose a column with {MOST_GROUPS:,} values "
            "or fewer, or a longer period"
        )
    sizes = grouped.size()
    keys = sizes.index.to_frame(index=False).apply(lambda key: key.astype(key.cat.categories.dtype))
    with one_core():
        means = GroupMeans(proportions, sample, grouped.ngroup().to_numpy())
        shares, lower, upper = means.intervals(level)
        found = proportions.in_other_runs(means.of) if in_runs else ()
        runs = [on_all_topics(proportions, run, 0) for run in found]
        offset = shares - on_all_topics(proportions, means.of(proportions.values), 0)
    values = {"prevalence": shares, "lower": lower, "upper": upper}
    table = by_topic(proportions, keys, values | {"documents": sizes.to_numpy()[:, None]})
    return with_runs(table, [(run + offset).clip(0, 1) for run in runs])


def _groups(corpus: Corpus, by: Any, period: str | None, bins: int | None) -> pd.DataFrame:
    """Return one or two columns of groups. Of two, `period` and `bins` go to those they suit."""
    is_names = isinstance(by, list | tuple) and all(isinstance(name, str) for name in by)
    if is_names and len(by) == len(corpus):
        is_names = set(by) <= set(corpus.metadata.columns)
    if is_names and len(by) > 2 and not set(by) <= set(corpus.metadata.columns):
        is_names = False
    if not is_names or len(set(by)) < 2:
        by = ["all"] * len(corpus) if by is None else by[0] if is_names and by else by
        return pd.DataFrame({"group": groups_of(column_of(corpus, by, len(corpus)), period, bins)})
    if len(by) > 2:
        raise InputError("prevalence takes one or two columns: for more, use effects")
    values = {name: column_of(corpus, name, len(corpus)) for name in by}
    groups = {}
    for options in [(period, None)] * (period is not None) + [(None, bins)] * (bins is not None):
        errors = []
        for name in [name for name in reversed(by) if name not in groups]:
            try:
                groups[name] = groups_of(values[name], *options)
                break
            except InputError as error:
                errors.append(error)
        else:
            raise errors[0]
    rest = {name: groups_of(values[name], None, None) for name in by if name not in groups}
    return pd.DataFrame(groups | rest)[list(by)]


class GroupMeans:
    """The weighted means of some documents' proportions, by the codes of their groups."""

    def __init__(self, proportions: Proportions, sample: Sample, codes: Integers) -> None:
        self._proportions, self._sample, self._codes = proportions, sample, codes
        weights = sample.weights * proportions.weights[sample.rows]
        self._pulls = weights / np.bincount(codes, weights)[codes]
        shape = (codes.max() + 1, len(proportions.values))
        self._averaging = sparse.csr_matrix((self._pulls, (codes, sample.rows)), shape)

    def of(self, values: Floats) -> Floats:
        """Return a row of means for each group, given a row of values for each document."""
        return np.asarray(self._averaging @ values)

    def intervals(self, level: float) -> tuple[Floats, Floats, Floats]:
        """Return the groups' prevalences and their lower and upper bounds, each groups × K."""
        proportions = self._proportions
        means = self.of(proportions.values)
        scatter, freedom = self._scatter(means)
        variances = scatter + proportions.topic_variances(self.of)
        shares = on_simplex(means, np.sqrt(variances))
        bounds = share_intervals(shares, variances, freedom, *self._trial(shares, scatter), level)
        found = np.ones((3, *means.shape)) if means.shape[1] == 1 else (shares, *bounds)
        shares, lower, upper = (on_all_topics(proportions, part, 0) for part in found)
        return shares, lower, upper

    def _scatter(self, means: Floats) -> tuple[Floats, Floats]:
        """Return what `Regression.errors` would, with no column for each of many groups."""
        sample, values = self._sample, self._proportions.values
        cells, places = np.unique(sample.clusters * len(means) + self._codes, return_inverse=True)
        groups, parts = cells % len(means), np.bincount(places, self._pulls)
        summing = sparse.csr_matrix((self._pulls, (places, sample.rows)), (len(cells), len(values)))
        sums = summing @ values - parts[:, None] * means[groups]
        rest = np.where(parts < 1 - 1e-9, 1 - parts, np.nan)  # A lone cluster shows no scatter.
        scatter = sparse.csr_matrix((1 / rest, (groups, np.arange(len(cells))))) @ sums**2
        sizes = np.bincount(places, self._pulls**2)
        freedom = freedom_of(np.bincount(groups, sizes), np.bincount(groups, sizes**2))
        return scatter, freedom[:, None]

    def _trial(self, shares: Floats, scatter: Floats) -> tuple[Floats, Floats]:
        """Return a mean's variance over a token's, pooled over topics, and its degrees of freedom.

        The prior's value includes the differences between groups, so a group may show less.
        """
        model = self._proportions.model
        lengths = self._proportions.corpus.lengths[self._sample.rows]
        strength = model.doc_topic_prior_.sum() if model.mixes_topics else 0.0
        clumping = (lengths + strength) / (lengths * (strength + 1))
        expected = np.bincount(self._codes, self._pulls**2 * clumping)
        n_others = 1 / np.bincount(self._codes, self._pulls**2) - 1
        most_scatter = n_others * np.sum(shares * (1 - shares), axis=1)
        seen = (n_others * np.nansum(scatter, axis=1) + expected) / (most_scatter + 1)
        return np.minimum(expected, seen)[:, None], np.maximum(n_others, 1)[:, None]


def differences(table: pd.DataFrame, reference: Any = None) -> pd.DataFrame:
    """Return the differences in prevalence between groups, with intervals at the table's level.

    Parameters
    ----------
    table : DataFrame
        What `prevalence` returned. Of two columns, the first is compared within the second.
    reference : optional
        The group to set each other one against. By default, every group against each earlier one.

    Returns
    -------
    DataFrame
        `group`, `versus`, `topic`, `difference` (group minus versus), `lower`, `upper`,
        `weighting`, `stability` and `holds`. Each interval stands alone: of many at 95%, one in
        twenty excludes zero by chance. `effects` adjusts for that.
    """
    if not {"topic", "prevalence", "lower", "upper"} <= set(getattr(table, "columns", ())):
        raise InputError("differences takes the table that prevalence returns")
    group, *within = keys_of(table)
    codes, names = pd.factorize(table[group])
    if len(names) < 2:
        raise InputError("a difference needs two groups, and there is one")
    rows, on = table.assign(_order=codes), [*within, "topic"]
    if reference is None:
        if len(rows) * len(names) > _MOST_DIFFERENCES:
            raise InputError(f"{len(names)} groups make too many pairs: name a reference group")
        pairs = rows.merge(rows, on=on, suffixes=("", "_b")).query("_order > _order_b")
    else:
        is_reference = (rows[group] == reference) | (rows[group].map(str) == str(reference))
        if not is_reference.any():
            raise InputError(f"there is no group {reference!r}; the first are {names[:5].tolist()}")
        pairs = rows[~is_reference].merge(rows[is_reference], on=on, suffixes=("", "_b"))
    pairs = pairs.sort_values(["_order_b", "_order"], kind="stable", ignore_index=True)
    # Newcombe's method: each bound of the difference takes the side of each interval that faces it.
    a, b = pairs["prevalence"], pairs["prevalence_b"]
    runs = table.filter(regex=r"^run_\d+$").columns
    in_runs = pairs[runs].to_numpy(float) - pairs[runs + "_b"].to_numpy(float)
    pairs = pairs.assign(
        versus=pairs[f"{group}_b"],
        difference=a - b,
        lower=a - b - np.hypot(a - pairs["lower"], pairs["upper_b"] - b),
        upper=a - b + np.hypot(pairs["upper"] - a, b - pairs["lower_b"]),
    )
    pairs["holds"] = holds((a - b).to_numpy(), in_runs).where(excludes(pairs, 0))
    wanted = (group, "versus", *within, "topic", "name", "difference", "lower", "upper")
    return pairs[[name for name in (*wanted, "weighting", "stability", "holds") if name in pairs]]

"""The effects of documents' columns on their topics, and the prevalence that they predict."""

from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from bayestopics.analysis.findings import against_the_rest, by_topic, on_all_topics, with_runs
from bayestopics.analysis.grids import Grid
from bayestopics.analysis.inputs import fitted
from bayestopics.analysis.proportions import Proportions
from bayestopics.analysis.regression import Regression
from bayestopics.analysis.runs import holds
from bayestopics.analysis.sample import FEWEST_CLUSTERS, Sample
from bayestopics.analysis.significance import Errors, significance
from bayestopics.arrays import Floats
from bayestopics.covariates import Design, Formula, selected, variables
from bayestopics.covariates.functions import label
from bayestopics.errors import InputError, warn
from bayestopics.models import TopicModel
from bayestopics.posterior.cores import one_core
from bayestopics.posterior.intervals import tail_of
from bayestopics.posterior.unmixing import share_intervals

_LEVEL = r"\[.*?\](?=:|$)"  # As in party[T.red], or bs(year, df=4)[2].


def effects(
    model: TopicModel,
    corpus: Any,
    formula: str,
    *,
    cluster: Any = None,
    weights: Any = None,
    level: float = 0.95,
    weighting: str = "documents",
    where: Any = None,
) -> pd.DataFrame:
    """Regress the documents' topic proportions on their columns, without the prior's shrinkage.

    Documents that are empty, or lack a value, are counted and left out.

    Parameters
    ----------
    model : fitted model
    corpus : Corpus, or a DataFrame of texts and columns
        The training documents, or others.
    formula : str
        Such as "party * bs(date, df=4) + age". Text is a factor, and dates count in years.
    cluster : str, or a value for each document, optional
        What makes documents alike, such as their speaker. By default passages go by their
        `parent`, and with "id" each stands alone. Copies of one text always go together.
    weights : str, or a number for each document, optional
        Survey weights.
    level : float, default 0.95
    weighting : {"documents", "tokens"}, default "documents"
        Whether each document counts once, or by its length as in a topic's size.
    where : str or list of str, optional
        Conditions on the documents to use, such as "year >= 2010".

    Returns
    -------
    DataFrame
        `topic`, `term`, `estimate`, `std_error`, `lower`, `upper`, `p_value`; `p_adjusted`, by
        Holm's method across the topics and a factor's levels; `documents` and `left_out`;
        `weighting`; the topic's `stability`; and `holds`, whether the fit's other runs show the
        effect too, if it is significant once adjusted.
    """
    study = _Study(model, corpus, formula, cluster, weights, level, weighting, where)
    terms = study.matrix.columns
    families = terms.str.replace(_LEVEL, "", regex=True).to_numpy()
    table = study.tests(pd.DataFrame({"term": terms}), np.eye(len(terms)), "estimate", families)
    table.insert(1 + ("name" in table), "term", table.pop("term"))
    return table.sort_values("topic", kind="stable", ignore_index=True)


def predictions(
    model: TopicModel, corpus: Any, formula: str, over: Any, **options: Any
) -> pd.DataFrame:
    """Return the prevalence that a formula predicts on a grid, with confidence bands.

    Parameters
    ----------
    model, corpus, formula, **options
        As in `effects`.
    over : str, list of str, or dict of columns to their values
        The grid. By default a factor takes each level, and a number or a date 40 even steps. The
        formula's other columns are averaged over the documents. A point is left out where its
        group has no data, such as a party in the years before its first document.

    Returns
    -------
    DataFrame
        The grid's columns, and then those of `prevalence`.
    """
    study = _Study(model, corpus, formula, **options)
    grid = study.grid.points(over)
    has_data, (rows,) = study.grid.mean_rows(grid)
    found, errors = study.estimates(rows)
    study.check(errors.variance)
    shares, trial = found.clip(0, 1), errors.over_one_token(study.proportions.overall)[:, None]
    bounds = share_intervals(shares, *errors[:2], trial, errors.freedom, study.level)
    parts = shares, *np.where(np.isnan(errors.variance), np.nan, bounds)
    names = "prevalence", "lower", "upper"
    shown = {n: on_all_topics(study.proportions, v) for n, v in zip(names, parts, strict=True)}
    table = by_topic(study.proportions, grid[has_data], shown | study.counts)
    differs = against_the_rest(*study.estimates(rows - rows.mean(axis=0)), study.level)
    runs = [run.clip(0, 1) for run in study.runs(rows)]
    return with_runs(table, runs, study.proportions.topics[differs])


def contrasts(
    model: TopicModel, corpus: Any, formula: str, over: Any, reference: Any = None, **options: Any
) -> pd.DataFrame:
    """Return differences between `predictions`, with their tests.

    Each value of the first column in `over` is set against `reference`, by default its first
    value, at each value of the other columns.

    Returns
    -------
    DataFrame
        The grid's columns, `versus`, `topic`, `difference`, and then the columns of `effects`.
        `p_adjusted` allows for the whole table.
    """
    study = _Study(model, corpus, formula, **options)
    grid = study.grid.points(over)
    first = grid.columns[0]
    if reference is None:
        reference = study.grid.reference(over, grid)
    else:
        reference = study.grid.values(first, [reference])[0]
    grid = grid[grid[first] != reference].reset_index(drop=True)
    if grid.empty:
        raise InputError(f"a contrast needs a value of {first!r} besides the reference")
    has_data, (rows, base) = study.grid.mean_rows(grid, grid.assign(**{first: reference}))
    grid.insert(1, "versus", reference)
    return study.tests(grid[has_data], rows - base, "difference")


class _Study:
    """One regression of all the topics, which answers for any combinations of its terms."""

    def __init__(
        self,
        model: TopicModel,
        corpus: Any,
        formula: str,
        cluster: Any = None,
        weights: Any = None,
        level: float = 0.95,
        weighting: str = "documents",
        where: Any = None,
        proportions: Proportions | None = None,
        in_runs: bool = True,
    ) -> None:
        """A caller with many questions may share the `proportions`, and spare the other runs."""
        tail_of(level)
        self.level, self._in_runs, names = level, in_runs, Formula(formula).columns
        corpus = fitted(model).match(corpus)
        columns, is_chosen = variables(corpus.metadata, names), selected(corpus.metadata, where)
        sample = Sample.of(corpus, columns.notna().all(axis=1) & is_chosen, cluster, weights)
        self._sample, self._columns = sample, columns.iloc[sample.rows]
        n_used = len(sample.rows)
        self.counts = {"documents": n_used, "left_out": is_chosen.sum() - n_used}
        with one_core():
            self._design, self.matrix = Design.learn(formula, self._columns)
            self.proportions = proportions or Proportions(model, corpus, weighting)
            weights = sample.weights * self.proportions.weights[sample.rows]
            self._regression = Regression(self.matrix.to_numpy(), weights)
        self.grid = Grid(self._design, self._columns, weights)

    def _estimator(self, contrasts: Floats) -> Callable[[Floats], Floats]:
        return lambda values: contrasts @ self._regression.coefficients(values[self._sample.rows])

    def estimates(self, contrasts: Floats) -> tuple[Floats, Errors]:
        """Return each contrast's estimates for the topics in use, and their errors."""
        proportions, estimate = self.proportions, self._estimator(contrasts)
        values, clusterings = proportions.values[self._sample.rows], self._sample.clusterings
        with one_core():
            each = (self._regression.errors(contrasts, values, own) for own in clusterings)
            found, errors = estimate(proportions.values), reduce(Errors.or_larger, each)
            return found, errors.with_topics(found, proportions.topic_variances(estimate))

    def runs(self, contrasts: Floats) -> list[Floats]:
        """Return the estimates by each of the fit's other runs."""
        with one_core():
            found = self.proportions.in_other_runs(self._estimator(contrasts))
            return [on_all_topics(self.proportions, run) for run in found] if self._in_runs else []

    def tests(
        self, keys: pd.DataFrame, contrasts: Floats, name: str, families: Any = 0
    ) -> pd.DataFrame:
        """Return the table of some contrasts, with their estimates under the given name."""
        found, errors = self.estimates(contrasts)
        values = {name: found} | significance(found, errors, self.level, families)
        self.check(values["lower"])
        values = {name: on_all_topics(self.proportions, value) for name, value in values.items()}
        table = by_topic(self.proportions, keys, values | self.counts)
        verdicts = holds(values[name].ravel(), np.reshape(self.runs(contrasts), (-1, len(table))).T)
        return table.assign(holds=verdicts.where(table["p_adjusted"] < 1 - self.level))

    def check(self, bounds: Floats) -> None:
        """Say why some estimates have no interval, and refuse if none has."""
        if not (is_lost := np.isnan(bounds).all(axis=1)).any():
            return
        clusters = pd.Series(self._sample.clusterings[0], self._columns.index)
        unit = "document" if clusters.is_unique else "cluster"
        lone = [
            f"{name} = {label(level)}"
            for name in self._design.levels
            for level, n in clusters.groupby(self._columns[name], observed=True).nunique().items()
            if n == 1
        ]
        cause = f"{', '.join(lone[:3]) or 'a term'}, which only one {unit} has"
        if not lone and clusters.nunique() < FEWEST_CLUSTERS:
            cause = f"{clusters.nunique()}, as copies and the passages of one text count once"
        if is_lost.all():
            raise InputError(f"too few {unit}s: every estimate rests on {cause}")
        warn(
            f"{is_lost.sum()} of {len(bounds)} estimates get no interval: they rest on {cause}. "
            "Merge such levels, or leave them out with a condition (where)"
        )

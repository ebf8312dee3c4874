"""The effects of documents' columns on their topics, and the prevalence that they predict."""

import math
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types
from scipy.special import stdtr, stdtrit

from bayestopics.analysis.findings import by_topic, on_all_topics, with_runs
from bayestopics.analysis.inputs import fitted, in_columns_of
from bayestopics.analysis.proportions import Proportions
from bayestopics.analysis.regression import Regression, Sample
from bayestopics.analysis.runs import excludes, holds
from bayestopics.arrays import Floats
from bayestopics.covariates import Design, Formula, selected, variables
from bayestopics.covariates.functions import is_factor, label, level_named
from bayestopics.errors import InputError
from bayestopics.models import TopicModel
from bayestopics.posterior.cores import one_core
from bayestopics.posterior.intervals import tail_of

_GRID_STEPS, _MOST_POINTS = 40, 2000
_ROWS_AVERAGED = 200_000  # Points of a grid times the documents that stand in at each.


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
        What makes documents alike, such as their speaker.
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
        Holm's method across a term's topics; `documents` and `left_out`; `weighting`; the topic's
        `stability`; and `holds`, whether the fit's other runs show the effect too, if its
        interval excludes zero.
    """
    study = _Study(model, corpus, formula, cluster, weights, level, weighting, where)
    terms = study.matrix.columns
    table = study.tests(pd.DataFrame({"term": terms}), np.eye(len(terms)), "estimate")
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
        formula's other columns are averaged over the documents.

    Returns
    -------
    DataFrame
        The grid's columns, and then those of `prevalence`.
    """
    study = _Study(model, corpus, formula, **options)
    grid = study.grid(over)
    values, runs = study.estimates(study.mean_rows(grid))
    shown = {"prevalence": values["estimate"], "lower": values["lower"], "upper": values["upper"]}
    shown = {name: value.clip(0, 1) for name, value in shown.items()}
    table = by_topic(study.proportions, grid, shown | study.counts)
    return with_runs(table, [run.clip(0, 1) for run in runs])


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
    """
    study = _Study(model, corpus, formula, **options)
    grid = study.grid(over)
    first = grid.columns[0]
    reference = grid[first][0] if reference is None else study.values(first, [reference])[0]
    grid = grid[grid[first] != reference].reset_index(drop=True)
    if grid.empty:
        raise InputError(f"a contrast needs a value of {first!r} besides the reference")
    rows = study.mean_rows(grid) - study.mean_rows(grid.assign(**{first: reference}))
    grid.insert(1, "versus", reference)
    return study.tests(grid, rows, "difference")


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
        self._in_runs = in_runs
        self._tail, names = tail_of(level), Formula(formula).columns
        corpus = in_columns_of(fitted(model), corpus)
        columns, is_chosen = variables(corpus.metadata, names), selected(corpus.metadata, where)
        sample = Sample.of(corpus, columns.notna().all(axis=1) & is_chosen, cluster, weights)
        self._rows, self._columns = sample.rows, columns.iloc[sample.rows]
        self._clusters, self._unit = sample.clusters, "document" if cluster is None else "cluster"
        self.counts = {"documents": len(self._rows), "left_out": is_chosen.sum() - len(self._rows)}
        with one_core():
            self._design, self.matrix = Design.learn(formula, self._columns)
            self.proportions = proportions or Proportions(model, corpus, weighting)
            self._weights = sample.weights * self.proportions.weights[sample.rows]
            self._regression = Regression(self.matrix.to_numpy(), self._weights, sample.clusters)

    def estimates(self, contrasts: Floats) -> tuple[dict[str, Floats], list[Floats]]:
        """Return each contrast's estimate, error, bounds and p by topic, and each other run's."""
        proportions = self.proportions

        def estimate(values: Floats) -> Floats:
            return contrasts @ self._regression.coefficients(values[self._rows])

        with one_core():
            found = estimate(proportions.values)
            scatter, freedom = self._regression.errors(contrasts, proportions.values[self._rows])
            errors = np.sqrt(scatter + proportions.topic_variances(estimate))
            others = proportions.in_other_runs(estimate) if self._in_runs else ()
            runs = [on_all_topics(proportions, run) for run in others]
        if (is_lost := np.isnan(errors[:, 0])).any():
            self._report_lost(is_lost)
        errors = np.maximum(errors, 1e-9)  # So that rounding is never an effect.
        reach = errors * stdtrit(freedom[:, None], 1 - self._tail)
        values = {
            "estimate": found,
            "std_error": errors,
            "lower": found - reach,
            "upper": found + reach,
            "p_value": 2 * stdtr(freedom[:, None], -np.abs(found) / errors),
        }
        values["p_adjusted"] = holm(values["p_value"])
        return {name: on_all_topics(proportions, value) for name, value in values.items()}, runs

    def _report_lost(self, is_lost: Any) -> None:
        lone = [
            f"{name} = {label(level)}"
            for name in self._design.levels
            for level, number in pd.Series(self._clusters, self._columns.index)
            .groupby(self._columns[name], observed=True)
            .nunique()
            .items()
            if number == 1
        ]
        cause = f"{', '.join(lone[:3]) or 'a term'}, which only one {self._unit} has"
        if is_lost.all():
            raise InputError(f"too few {self._unit}s: every estimate rests on {cause}")
        warnings.warn(
            f"{is_lost.sum()} of {len(is_lost)} estimates get no interval: they rest on {cause}. "
            "Merge such levels, or leave them out with a condition (where)",
            stacklevel=5,
        )

    def tests(self, keys: pd.DataFrame, contrasts: Floats, name: str) -> pd.DataFrame:
        """Return the table of some contrasts, with their estimates under the given name."""
        values, runs = self.estimates(contrasts)
        found = values.pop("estimate")
        table = by_topic(self.proportions, keys, {name: found} | values | self.counts)
        verdicts = holds(found.ravel(), np.reshape(runs, (-1, found.size)).T)
        return table.assign(holds=verdicts.where(excludes(table, 0)))

    def grid(self, over: Any) -> pd.DataFrame:
        """Return every combination of some columns' values."""
        if not isinstance(over, Mapping):
            over = dict.fromkeys([over] if isinstance(over, str) else over)
        if not over or not set(over) <= set(self._columns):
            known = ", ".join(map(repr, self._columns))
            raise InputError(f"predict over columns of the formula ({known}), not {list(over)}")
        axes = [self.values(name, given) for name, given in over.items()]
        if math.prod(map(len, axes)) > _MOST_POINTS:
            raise InputError(f"the grid has over {_MOST_POINTS:,} points: give fewer values")
        return pd.MultiIndex.from_product(axes, names=list(over)).to_frame(index=False)

    def values(self, name: str, given: Any) -> pd.Index:
        """Return a column's values on a grid, as the column holds them."""
        column = self._columns[name]
        if given is not None:
            given = list(given) if types.is_list_like(given) else [given]
        if is_factor(column):
            levels = self._design.levels[name]
            return pd.Index([level_named(value, levels, name) for value in given or levels])
        is_dated = types.is_datetime64_any_dtype(column)
        low, high = column.min(), column.max()
        if not given:
            if column.nunique() <= _GRID_STEPS or f"C({name}" in self._design.formula.text:
                return pd.Index(column.unique()).sort_values()
            if is_dated:
                steps = pd.date_range(low, high, _GRID_STEPS)
                return steps.floor("D" if (high - low).days > _GRID_STEPS else "s")
            return pd.Index(np.linspace(low, high, _GRID_STEPS))
        try:
            dates = list(map(label, given))
            values = pd.to_datetime(dates, format="ISO8601") if is_dated else pd.Index(given, float)
        except (TypeError, ValueError):
            kind = "dates as year-month-day" if is_dated else "numbers"
            raise InputError(f"the values of {name!r} must be {kind}, not {given[:5]}") from None
        if values.min() < low or values.max() > high:
            ends = " to ".join(str(end.date()) if is_dated else label(end) for end in (low, high))
            raise InputError(f"the documents' {name!r} runs from {ends}: predict within that")
        return values

    def mean_rows(self, grid: pd.DataFrame) -> Floats:
        """Return the mean row of the matrix, were all the documents at each point of the grid.

        Evenly spaced documents stand in for many, which changes nothing unless terms interact.
        """
        others = self._columns.drop(columns=grid.columns).reset_index(drop=True)
        most = _ROWS_AVERAGED // max(len(grid), 100) if others.shape[1] else 1
        order = others.sort_values(list(others)).index.to_numpy()
        some, weights = order, self._weights[order]
        if len(order) > most:
            middles = (np.arange(most) + 0.5) / most * weights.sum()
            some, weights = order[np.searchsorted(weights.cumsum(), middles)], np.ones(most)
        point, row = np.indices((len(grid), len(some))).reshape(2, -1)
        parts = (grid.iloc[point], others.iloc[some[row]])
        frame = pd.concat([part.reset_index(drop=True) for part in parts], axis=1)
        rows = self._design.matrix(frame).to_numpy().reshape(len(grid), len(some), -1)
        means, matrix = np.average(rows, 1, weights), self.matrix.to_numpy()
        # A term that the grid does not touch has its mean over all the documents.
        is_untouched = (rows == matrix[some]).all(axis=(0, 1)) & (len(some) > 1)
        return np.where(is_untouched, np.average(matrix, 0, self._weights), means)


def holm(p_values: Floats) -> Floats:
    """Adjust each row's p-values so that they bound the chance of any false finding among them."""
    order = np.argsort(p_values, axis=1)
    scaled = np.take_along_axis(p_values, order, 1) * np.arange(p_values.shape[1], 0, -1)
    adjusted = np.minimum(np.maximum.accumulate(scaled, axis=1), 1)
    return np.asarray(np.take_along_axis(adjusted, np.argsort(order, axis=1), 1))

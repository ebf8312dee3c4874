"""A fit's topics, proportions and sizes, with their credible intervals.

Intervals come from the kept draws and the scatter between the parts of the search. With no draws
they come from the Dirichlet posterior, or from q.
"""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from bayestopics.arrays import Array, Floats, Integers
from bayestopics.execution.threads import Threads
from bayestopics.models import settings
from bayestopics.models.result import Fit
from bayestopics.posterior.intervals import (
    Bounds,
    membership_intervals,
    pared,
    row_intervals,
    weighted_mean_intervals,
    widened,
)
from bayestopics.posterior.posterior import Posterior
from bayestopics.priors import DocumentPrior
from bayestopics.storage.scratch import rows_per_piece


def topics(
    fit: Fit,
    n_words: int,
    by: str = "probability",
    weight: float | None = None,
    unit: str = "probability",
    level: float | None = None,
    n_jobs: int | None = 1,
) -> pd.DataFrame:
    """Return the table of `TopicModel.topics`."""
    settings.choice(unit, "unit", ("probability", "shannons"))
    top, scores = fit.ranked_words(n_words, by, weight)
    values = {unit: np.take_along_axis(fit.posterior.topic_word, top, axis=1)}
    if level is not None:
        bounds = word_bounds(fit.posterior, level, top, n_jobs)
        values["lower"], values["upper"] = bounds[::-1] if unit == "shannons" else bounds
    if unit == "shannons":
        with np.errstate(divide="ignore"):
            values = {name: 0 - np.log2(value) for name, value in values.items()}
    if by != "probability":
        values[by] = scores
    topic, rank = np.indices(top.shape).reshape(2, -1)
    words = [fit.training.vocabulary[word] for word in top.flat]
    columns = {name: value.ravel() for name, value in values.items()}
    return fit.with_names(pd.DataFrame({"topic": topic, "rank": rank + 1, "word": words} | columns))


def word_bounds(
    posterior: Posterior, level: float, columns: Integers | None, n_jobs: int | None
) -> Bounds:
    """Bound the probabilities of the given columns of each topic, or of all."""
    if posterior.draws:
        tables, prior = [], np.append(posterior.priors.words.rows, [0] * (columns is not None))
        for counts in posterior.draws.word_tables():
            tables.append(counts.T.tocsr() if columns is None else pared(counts.T, columns))
    else:
        _own_up(posterior)
        tables, prior = [posterior.components], np.zeros(posterior.topic_word.shape[1])
    with Threads(n_jobs) as threads:
        bounds = row_intervals(tables, prior, level, threads, columns)

    def wanted(table: Array) -> Array:
        return table if columns is None else np.take_along_axis(table, columns, axis=1)

    n_halves = 0 if posterior.rival_sizes is None else len(posterior.rival_sizes)
    by_half = [wanted(rival) for rival in posterior.rivals[:n_halves]]
    return widened(bounds, wanted(posterior.topic_word), by_half, level) if by_half else bounds


def doc_bounds(posterior: Posterior, level: float, n_jobs: int | None) -> Bounds:
    """Bound the training documents' proportions."""
    if not posterior.mixes_topics:
        return membership_intervals(posterior.doc_topic, level)
    alpha = posterior.priors.docs.alpha
    with Threads(n_jobs) as threads:
        if posterior.draws:
            tables = [draw.doc_counts for draw in posterior.draws]
            if (prior := posterior.priors.docs).patterns is not None:
                tables, alpha = [_WithPrior(table, prior) for table in tables], 0 * alpha
            return row_intervals(tables, alpha, level, threads)
        return row_intervals([_doc_dirichlet(posterior)], 0 * alpha, level, threads)


def topic_sizes(fit: Fit, level: float | None) -> pd.DataFrame:
    """Return the table of `TopicModel.topic_sizes`."""
    sizes = fit.sizes
    table = pd.DataFrame({"topic": range(fit.n_topics), "size": sizes})
    if level is not None:
        bounds, by_half = _size_bounds(fit, level), fit.posterior.rival_sizes
        halves = [] if by_half is None else list(by_half)
        lower, upper = widened(bounds, sizes, halves, level) if halves else bounds
        if fit.kind == "optimiser":  # VB's own estimate may lie beside the sampler's interval.
            lower, upper = np.minimum(lower, sizes), np.maximum(upper, sizes)
        table["lower"], table["upper"] = lower, upper
    return fit.with_names(table)


def _size_bounds(fit: Fit, level: float) -> Bounds:
    posterior, weights = fit.posterior, fit.training.token_shares
    alpha, draws = posterior.priors.docs.alpha, posterior.draws
    if not draws:
        return weighted_mean_intervals([_doc_dirichlet(posterior)], 0 * alpha, weights, level)
    if (prior := posterior.priors.docs).patterns is not None:
        tables = (_WithPrior(draw.doc_counts, prior).runs() for draw in draws)
        return weighted_mean_intervals(tables, 0 * alpha, weights, level)
    if posterior.mixes_topics:
        return weighted_mean_intervals(draws.doc_tables(), alpha, weights, level)
    members = [np.asarray(draw.doc_counts.sum(axis=0)) for draw in draws]
    if (before := fit.unedited) and before.sizes is not None:
        # The draws lack the members of dropped classes.
        kept = np.mean(members, axis=0)[0] + alpha
        total = kept.sum() / np.asarray(before.posterior.class_weights)[before.groups >= 0].sum()
        alpha = alpha + np.maximum(total * before.sizes - kept, 0)
    lower, upper = row_intervals(members, alpha, level, Threads(1))
    return lower[0], upper[0]


class _WithPrior:
    """A draw's counts plus each document's own α, made dense only a run of rows at a time."""

    def __init__(self, counts: Any, prior: DocumentPrior) -> None:
        self._counts, self._prior, self.shape = counts, prior, counts.shape

    def __getitem__(self, docs: slice) -> Floats:
        return np.asarray(self._counts[docs].toarray() + self._prior.rows(docs))

    def runs(self) -> Iterator[Floats]:
        step = rows_per_piece(self.shape, np.dtype(np.float64))
        return (self[start : start + step] for start in range(0, self.shape[0], step))


def _doc_dirichlet(posterior: Posterior) -> Floats:
    """Return the parameters of q(θ). With the unigram's one topic, any will do."""
    _own_up(posterior)
    given = posterior.doc_dirichlet
    return posterior.doc_topic if given is None else np.asarray(given)


def _own_up(posterior: Posterior) -> None:
    if posterior.doc_dirichlet is not None:
        warnings.warn(
            "these intervals are VB's own, and too narrow: the model has no sampler's draws, as it "
            "is from a stream, from version 0.1.0, or from a corpus too large to sample",
            stacklevel=5,
        )

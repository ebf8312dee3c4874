"""A fit's topics, proportions and sizes, with their credible intervals.

Intervals come from the kept draws and the scatter between the parts of the search. With no draws
they come from the Dirichlet posterior, or from q.
"""

import numpy as np
import pandas as pd

from bayestopics import arguments
from bayestopics.arrays import Array, Integers
from bayestopics.execution.threads import Threads
from bayestopics.families.family import warn_of_variational_intervals
from bayestopics.posterior.intervals import Bounds, cells_and_rest, row_intervals, widened
from bayestopics.posterior.posterior import Posterior
from bayestopics.results.fit import Fit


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
    arguments.choice(unit, "unit", ("probability", "shannons"))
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
            tables.append(
                counts.T.tocsr() if columns is None else cells_and_rest(counts.T, columns)
            )
    else:
        warn_of_variational_intervals(posterior)
        tables, prior = [posterior.components], np.zeros(posterior.topic_word.shape[1])
    with Threads(n_jobs) as threads:
        bounds = row_intervals(tables, prior, level, threads, columns)

    def wanted(table: Array) -> Array:
        return table if columns is None else np.take_along_axis(table, columns, axis=1)

    by_half = [wanted(half) for half in posterior.replicates.halves]
    return widened(bounds, wanted(posterior.topic_word), by_half, level)


def topic_sizes(fit: Fit, level: float | None) -> pd.DataFrame:
    """Return the table of `TopicModel.topic_sizes`."""
    sizes = fit.sizes
    table = pd.DataFrame({"topic": range(fit.n_topics), "size": sizes})
    if level is not None:
        lengths = fit.training.doc_lengths
        bounds = fit.family.size_bounds(fit.posterior, lengths, level, fit.unedited)
        halves = fit.posterior.replicates.half_sizes
        lower, upper = bounds if halves is None else widened(bounds, sizes, list(halves), level)
        if fit.kind == "optimiser":  # VB's own estimate may lie beside the sampler's interval.
            lower, upper = np.minimum(lower, sizes), np.maximum(upper, sizes)
        table["lower"], table["upper"] = lower, upper
    return fit.with_names(table)

"""A row for each topic of a fit, in plain columns: printing them needs no pandas."""

import numpy as np

from bayestopics.arrays import Array
from bayestopics.results.fit import Fit


def overview_of(
    fit: Fit,
    n_words: int = 10,
    as_written: bool = False,
    by: str = "probability",
    weight: float | None = None,
) -> dict[str, Array]:
    """Return the columns of `TopicModel.overview`."""
    vocabulary, spelled = fit.training.vocabulary, fit.training.shown if as_written else str
    top, _ = fit.ranked_words(n_words, by, weight)
    words = np.array([", ".join(spelled(vocabulary[word]) for word in row) for row in top], object)
    words[fit.empty_topics] = "(empty)"
    columns = {"topic": np.arange(fit.n_topics)}
    if any(fit.names):
        columns["name"] = np.array([name or "" for name in fit.names], object)
    return columns | {"size": fit.sizes, "stability": fit.stability, "words": words}

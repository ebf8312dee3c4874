"""Whether a finding holds in a fit's other runs, and whether a reader may rely on it."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from bayestopics.arrays import Array, Floats
from bayestopics.models import TopicModel
from bayestopics.posterior.alignment import STABLE_FROM, best_matching, similarities

_FOUND_FROM = 0.5  # A match that is less alike is another topic.
_LEAST_PART = 0.5  # Of the effect, for a run to bear it out.
_LEAST_RUNS = 0.75


def other_runs(model: TopicModel) -> Iterator[tuple[Floats, Array]]:
    """Yield each other run's matches of the topics in use, and whether each is the same topic."""
    ours = model.topic_word_[~model.empty_topics_]
    for topics in model.result_.posterior.replicates.topics:
        matches, values = best_matching(similarities(ours, topics, model.word_frequencies_))
        yield np.asarray(topics[matches], np.float64), values >= _FOUND_FROM


def holds(effects: Array, in_runs: Array, together: Array | None = None) -> pd.Series:
    """Tell where three quarters of the runs show half the effect or more, in the same direction.

    `in_runs` has a column for each run. Rows with the same code in `together` are judged as one
    pattern, by the slope of a run's values on ours. With no other run the answer is missing.
    """
    products = pd.DataFrame((in_runs - _LEAST_PART * effects[:, None]) * effects[:, None])
    if together is not None:
        products = products.groupby(together).transform("sum")
    verdicts = ((products > 0).mean(axis=1) >= _LEAST_RUNS).astype("boolean")
    return verdicts.mask(np.full(len(effects), not in_runs.shape[1]))


def is_doubtful(table: pd.DataFrame) -> pd.Series:
    """Tell the rows whose topic is unstable, or whose effect the other runs do not bear out."""
    return (table["stability"] < STABLE_FROM) | ~table["holds"].astype("boolean").fillna(True)

"""The shape that the tables of prevalence and effects share: some keys, `topic`, and the values."""

from typing import Any

import numpy as np
import pandas as pd

from bayestopics.analysis.proportions import Proportions
from bayestopics.analysis.runs import holds
from bayestopics.analysis.significance import Errors, Tests
from bayestopics.arrays import Array, Floats

_OURS = {"topic", "name", "weighting", "stability", "holds", "difference"}


def keys_of(table: pd.DataFrame) -> list[str]:
    """Return the columns that tell a table's rows apart, besides the topic."""
    return [name for name in table.columns[: table.columns.get_loc("topic")] if name != "versus"]


def on_all_topics(proportions: Proportions, values: Floats, blank: float = np.nan) -> Floats:
    """Add the empty topics to columns for those in use."""
    full = np.full((len(values), len(proportions.model.topic_word_)), blank, np.float64)
    full[:, proportions.topics] = values
    return full


def by_topic(proportions: Proportions, keys: pd.DataFrame, values: dict[str, Any]) -> pd.DataFrame:
    """Return a row for each row of keys and each topic, from values of shape (keys, K)."""
    model = proportions.model
    shape = (len(keys), len(model.topic_word_))
    row, topic = np.indices(shape).reshape(2, -1)
    keys = keys.rename(columns={name: f"{name}_input" for name in {*_OURS, *values}})
    table = keys.iloc[row].reset_index(drop=True).assign(topic=topic)
    for name, value in values.items():
        table[name] = np.broadcast_to(value, shape).ravel()
    table["weighting"] = proportions.weighting
    table["stability"] = model.stability()["stability"].to_numpy()[topic]
    return model.with_names(table)


def against_the_rest(apart: Floats, errors: Errors, level: float) -> Array:
    """Tell the topics in which some group stands apart, allowing for all the groups and topics."""
    n_tests = apart.size - apart.shape[1]  # The last group follows from the others.
    is_apart = Tests(apart, errors).p_values() * n_tests < 1 - level
    return np.asarray(is_apart.any(axis=0) & (n_tests > 0))


def with_runs(table: pd.DataFrame, runs: list[Floats], differing: Array) -> pd.DataFrame:
    """Add the other runs' prevalences, and whether the differing topics' patterns hold in them."""
    columns = {f"run_{number}": run.ravel() for number, run in enumerate(runs, 1)}
    values, topics = table[["prevalence"]].assign(**columns), table["topic"]
    sizes = table["documents"] / table["documents"].groupby(topics).transform("sum")
    means = values.mul(sizes, axis=0).groupby(topics).transform("sum")
    apart = (values - means).mul(np.sqrt(sizes), axis=0).to_numpy()
    verdicts = holds(apart[:, 0], apart[:, 1:], topics.to_numpy())
    return table.assign(holds=verdicts.where(topics.isin(differing)), **columns)

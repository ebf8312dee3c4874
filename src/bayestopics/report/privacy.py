"""The page's groups and effects with --no-quotes: the same figures, and no small group's name."""

from collections.abc import Mapping
from itertools import compress
from typing import Any

import pandas as pd

from bayestopics.corpus import Corpus
from bayestopics.corpus.privacy import FEWEST_SOURCES
from bayestopics.corpus.small_groups import Aliases, counted_sources, in_small_groups
from bayestopics.corpus.withheld import Withheld
from bayestopics.covariates import Formula

_FIGURES = ("prevalence", "lower", "upper")


def private_columns(corpus: Corpus, cluster: str | None) -> set[str]:
    """Return the columns not to show unasked: those that a folder leaves out, and the clusters."""
    kept = set(Withheld(corpus, cluster=cluster).metadata) - {cluster}
    return set(corpus.column_names) - kept


def large_groups(
    groupings: list[dict[str, Any]], columns: Mapping[str, pd.Categorical], corpus: Corpus
) -> list[dict[str, Any]]:
    """Take the small groups out once all is worked out, so that no other figure changes."""
    sources, found = counted_sources(corpus), []
    for grouping in groupings:
        groups = columns[grouping["column"]]
        small = set(map(str, groups[in_small_groups(groups, sources)].unique()))
        if any(is_shown := [name not in small for name in grouping["groups"]]):
            found.append(grouping if all(is_shown) else _only(grouping, is_shown))
    return found


def _only(grouping: dict[str, Any], is_shown: list[bool]) -> dict[str, Any]:
    def cut(row: list[Any] | None) -> list[Any] | None:
        return row and list(compress(row, is_shown))

    def figures(table: dict[str, Any]) -> dict[str, Any]:
        return {name: list(map(cut, table[name])) for name in _FIGURES}

    note = f"{grouping['note']} Groups of under {FEWEST_SOURCES} sources are not shown."
    changes = {name: cut(grouping[name]) for name in ("groups", "documents", "times")}
    trend = grouping["trend"] and figures(grouping["trend"])
    return grouping | figures(grouping) | changes | {"trend": trend, "note": note.strip()}


def with_stand_ins(effects: dict[str, Any], corpus: Corpus) -> dict[str, Any]:
    """Return the effects with stand-ins for the names of small groups."""
    aliases = Aliases(corpus, Formula(effects["formula"]).columns)
    names = {part: list(map(aliases, effects[part])) for part in ("terms", "baselines")}
    return effects | names | {"formula": aliases(effects["formula"])}

"""The tables of `prevalence` and `effects` with --no-quotes, once their figures are worked out."""

import sys
from functools import partial

import numpy as np
import pandas as pd

from bayestopics.analysis.findings import keys_of
from bayestopics.arrays import Array
from bayestopics.corpus import Corpus
from bayestopics.corpus.privacy import FEWEST_SOURCES
from bayestopics.corpus.small_groups import Aliases, counted_sources, in_small_groups
from bayestopics.covariates.functions import label
from bayestopics.errors import InputError


def without_small_groups(
    table: pd.DataFrame, groups: pd.DataFrame, corpus: Corpus, is_used: Array
) -> pd.DataFrame:
    """Leave out the rows about a group, or a crossing of two, that has too few sources."""
    sources = np.where(is_used, counted_sources(corpus), -1)
    cells = pd.Series(_cells(groups), dtype=object)
    is_small = in_small_groups(cells, sources)
    for _, own in groups.items():
        is_small |= in_small_groups(own, sources)
    small, (first, *within) = set(cells[is_small]), keys_of(table)
    is_shown = np.ones(len(table), bool)
    for side in {first, "versus"} & set(table):
        is_shown &= [cell not in small for cell in _cells(table[[side, *within]])]
    note = f"groups of under {FEWEST_SOURCES} sources, and those with no name (--quotes shows them)"
    if not is_shown.any():
        raise InputError(f"nothing is left to show, as --no-quotes leaves out {note}")
    if not is_shown.all():
        print(f"Left out for --no-quotes: {note}.", file=sys.stderr)
    return table[is_shown].reset_index(drop=True)


def _cells(groups: pd.DataFrame) -> list[tuple[str, ...]]:
    return [tuple(map(label, row)) for row in groups.itertuples(index=False)]


def with_stand_ins(table: pd.DataFrame, aliases: Aliases) -> pd.DataFrame:
    """Put stand-ins for the names of small groups, in the terms or in the grid."""
    if "term" in table:
        return table.assign(term=table["term"].map({t: aliases(t) for t in table["term"].unique()}))
    keys = keys_of(table)
    columns = {key: key for key in keys} | ({"versus": keys[0]} if "versus" in table else {})
    labels = {key: name for key, name in columns.items() if table[key].dtype.kind == "O"}
    return table.assign(
        **{k: table[k].map(partial(aliases.of, name)) for k, name in labels.items()}
    )

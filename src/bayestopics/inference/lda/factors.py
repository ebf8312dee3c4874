"""The tables that VB and the blocked sampler share: each side's factors, and the entries."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from bayestopics.arrays import Floats
from bayestopics.execution.bands import Band
from bayestopics.execution.grid import Grid
from bayestopics.kernels.doubles import padded_doubles
from bayestopics.kernels.weighing import Entries, Factors


def create_factors(grid: Grid, n_topics: int) -> None:
    """Make room for the factors of both sides."""
    for side in (grid.docs, grid.words):
        side.create("logs", "row", np.float64, n_topics)
        side.create("scaled", "row", np.float64, padded_doubles(n_topics))
        side.create("peaks", "row", np.float64)


def factors_of(band: Band) -> Factors:
    """Return a band's factors."""
    return Factors(band["logs"], band["scaled"], band["peaks"])


def entries_of(docs: Band) -> Entries:
    """Return a band's non-zero counts."""
    return Entries(docs["docs"], docs["words"], docs["amounts"])


def add_pseudo(words: Band, name: str, pseudo: sparse.csr_matrix | None) -> None:
    """Add the prior's pseudo-counts, which have a row for each row of the grid, to a table."""
    if pseudo is not None:
        cells, table = pseudo[words.span("row")].tocoo(), words[name]
        table[cells.row, cells.col] += cells.data.astype(table.dtype)


def groups_of(band: Band) -> Iterator[Band]:
    """Yield the groups one by one. Sums taken group by group do not depend on the band."""
    return (band.part(group, group + 1) for group in range(band.n_groups))


def total(parts: list[Floats] | list[list[float]]) -> Floats:
    """Add up the results of all the groups of all the bands, in order."""
    result: Floats = np.array([value for band in parts for value in band]).sum(axis=0)
    return result

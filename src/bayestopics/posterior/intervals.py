"""Equal-tailed credible intervals, from a sampler's draws or from Dirichlet parameters.

Given one draw's counts, an entry of Θ or Φ is Beta-distributed, so its posterior is the mixture of
those Betas over the draws. A Dirichlet posterior is the case of one draw and no further prior.
"""

from collections.abc import Iterable, Iterator, Sequence
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse
from scipy.special import stdtrit

from bayestopics.arrays import Array, Floats, Integers
from bayestopics.errors import InputError
from bayestopics.execution.threads import Threads
from bayestopics.storage.scratch import with_weights

Bounds = tuple[Floats, Floats]
Table: TypeAlias = Array | sparse.csr_matrix

_COUNTS_AT_ONCE = 1_000_000
_MOST_CELLS_AT_ONCE = 100_000


def tail_of(level: Any) -> float:
    """Return the probability that lies beyond either bound of an interval."""
    if not isinstance(level, Real) or not 0 < float(level) < 1:
        raise InputError(f"level must lie between 0 and 1, such as 0.9; got {level!r}")
    return (1 - float(level)) / 2


def row_intervals(
    tables: Sequence[Table],
    prior: Floats,
    level: float,
    threads: Threads,
    columns: Integers | None = None,
) -> Bounds:
    """Bound the entries of rows that are Dirichlet(counts + prior), with a table for each draw.

    `columns` has the cells that are wanted from each row; by default all are.
    """
    tail, n_rows = tail_of(level), tables[0].shape[0]
    width = len(prior) if columns is None else columns.shape[1]
    step = max(1, min(_COUNTS_AT_ONCE // len(tables), _MOST_CELLS_AT_ONCE) // width)
    others = _sums_of_others(prior)
    out = np.empty((2, n_rows, width))

    def bound(start: int) -> None:
        rows = slice(start, start + step)
        cells = np.arange(width) if columns is None else columns[rows]
        parts = [table[rows] for table in tables]
        totals = np.stack([np.ravel(part.sum(axis=1, dtype=np.float64)) for part in parts], axis=1)
        counts = np.stack([_dense(part, None if columns is None else cells) for part in parts], 2)
        out[:, rows] = _bounds(counts, totals, prior[cells], others[cells], tail)

    threads.map(bound, range(0, n_rows, step))
    return out[0], out[1]


def cells_and_rest(table: sparse.spmatrix, columns: Integers) -> sparse.csr_matrix:
    """Keep only the given cells of each row, and the sum of the others in a new last column."""
    rows = np.arange(len(columns)).repeat(columns.shape[1])
    is_wanted = sparse.csr_matrix((np.ones(len(rows), bool), (rows, columns.ravel())), table.shape)
    kept = table.multiply(is_wanted)
    rest = table.sum(axis=1, dtype=np.int64) - kept.sum(axis=1, dtype=np.int64)
    return sparse.hstack([kept, sparse.csr_matrix(rest)], format="csr")


def _sums_of_others(prior: Floats) -> Floats:
    """Sum all but each entry. Subtracting a dominant one would lose the tiny ones beside it."""
    others, largest = prior.sum() - prior, prior.argmax()
    if prior[largest] > others[largest]:
        others[largest] = np.delete(prior, largest).sum()
    return np.asarray(others)


def _dense(table: Any, columns: Integers | None) -> Array:
    if columns is not None:
        table = table[np.arange(len(columns))[:, None], columns]
    return np.asarray(table.toarray() if sparse.issparse(table) else table)


def _bounds(counts: Array, totals: Array, prior: Any, others: Any, tail: float) -> Floats:
    from bayestopics.kernels.beta import ROOM_ROWS, beta_mixture_bounds  # Numba is slow to load.

    shape = counts.shape[:2]
    priors = np.broadcast_to(prior, shape), np.broadcast_to(others, shape)
    arrays = [np.array(array, np.float64, order="C") for array in (counts, totals, *priors)]
    room, out = np.empty((ROOM_ROWS, counts.shape[2])), np.empty((2, *shape))
    beta_mixture_bounds(arrays[0], arrays[1], arrays[2], arrays[3], tail, room, out)
    return out


def weighted_mean_intervals(
    tables: Iterable[Table | Iterator[Table]], prior: Floats, weights: Floats, level: float
) -> Bounds:
    """Bound a weighted mean of rows that are Dirichlet(counts + prior), with a table per draw.

    Given a draw, the mean is a sum of independent Betas; we take the Beta with its two moments.
    """
    tail, moments = tail_of(level), []
    for table in tables:
        by_run = [_moments(run, prior, own) for run, own in with_weights(table, weights)]
        moments.append(np.sum(by_run, axis=0))
    mean, variance = np.transpose(moments, (1, 2, 0))
    if len(prior) == 1:
        return np.ones(1), np.ones(1)
    strength = np.maximum(mean * (1 - mean) / np.maximum(variance, 1e-300) - 1, 1e-12)
    lower, upper = _bounds((mean * strength)[:, None], strength, 0, 0, tail)[:, :, 0]
    return lower, upper


def _moments(table: Any, prior: Floats, weights: Floats) -> tuple[Floats, Floats]:
    strength = np.ravel(table.sum(axis=1, dtype=np.float64)) + prior.sum()
    table = table.astype(np.float64, copy=False)
    squares = table.multiply(table) if sparse.issparse(table) else table**2

    def first(by_row: Floats) -> Floats:
        scaled = by_row / strength
        return np.asarray(scaled @ table + scaled.sum() * prior)

    spread = weights**2 / (strength + 1)
    scaled = spread / strength**2
    second = scaled @ squares + 2 * prior * (scaled @ table) + scaled.sum() * prior**2
    return first(weights), first(spread) - second


def membership_intervals(probabilities: Floats, level: float) -> Bounds:
    """Bound proportions that are either 0 or 1, widened to hold their probability of being 1."""
    tail = tail_of(level)
    return (
        np.where(probabilities >= 1 - tail, probabilities, 0.0),
        np.where(probabilities <= tail, probabilities, 1.0),
    )


def widened(bounds: Bounds, estimates: Floats, by_half: Sequence[Array], level: float) -> Bounds:
    """Add the doubt about which topics there are, which chains from one consensus do not show.

    Halves of a search, which come in pairs, scatter as much as whole searches would. That gives a
    t interval, which adds to each side in quadrature, on the scale of logarithms.
    """
    if not by_half:
        return bounds
    values = np.array(by_half, np.float64)
    scatter = values.std(axis=0) / np.maximum(values.mean(axis=0), 1e-300)
    reach = stdtrit(len(values) // 2, 1 - tail_of(level)) * scatter
    logs = np.log(np.maximum([*bounds, estimates], 1e-300))
    sides = np.abs(logs[:2] - logs[2])
    lower, upper = np.exp(np.hypot(sides, reach) - sides)
    return bounds[0] / lower, np.minimum(bounds[1] * upper, 1)

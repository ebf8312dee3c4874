"""Weighted least squares for many outcomes at once, with errors that are robust to clusters."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import linalg, sparse

from bayestopics.analysis.groups import column_of
from bayestopics.arrays import Array, Floats, Integers
from bayestopics.corpus import Corpus
from bayestopics.corpus.columns import as_numbers
from bayestopics.errors import InputError

FEWEST_CLUSTERS = 10
_ALL_LEVERAGE = 1 - 1e-9
_LOST_SHARE = 0.01


@dataclass(frozen=True)
class Sample:
    """The documents that an estimate rests on, with their weights and their clusters' codes."""

    rows: Integers
    weights: Floats
    clusters: Integers

    @classmethod
    def of(cls, corpus: Corpus, is_complete: Array, cluster: Any, weights: Any) -> Self:
        """Keep the documents that have words and all their values, and a weight above 0."""
        sizes = np.ones(len(corpus)) if weights is None else _weights(corpus, weights)
        codes = np.arange(len(corpus))
        if cluster is not None:
            codes = pd.factorize(column_of(corpus, cluster, len(corpus)))[0]
        rows = np.flatnonzero(is_complete & (corpus.lengths > 0) & (sizes > 0) & (codes >= 0))
        if not len(rows):
            raise InputError("no document has both words and a value in every column named")
        distinct, codes = np.unique(codes[rows], return_inverse=True)
        if cluster is not None and len(distinct) < FEWEST_CLUSTERS:
            raise InputError(
                f"too few clusters: there are {len(distinct)}, and errors need {FEWEST_CLUSTERS} "
                "or more. A column with so few values belongs among the covariates"
            )
        return cls(rows, sizes[rows] / sizes[rows].mean(), codes)


def _weights(corpus: Corpus, weights: Any) -> Floats:
    given = column_of(corpus, weights, len(corpus))
    if (values := as_numbers(given.astype(object) if given.dtype == "category" else given)) is None:
        wrong = given[pd.to_numeric(given, errors="coerce").isna() & given.notna()].tolist()
        raise InputError(f"weights must be numbers, not {(wrong or given.tolist())[0]!r}")
    sizes: Floats = values.to_numpy(np.float64, na_value=np.nan)
    if (is_wrong := (sizes < 0) | np.isinf(sizes)).any():
        raise InputError(f"weights must be finite and not negative; got {sizes[is_wrong][0]:g}")
    return sizes


def freedom_of(total: Array, squares: Array) -> Floats:
    """Return degrees of freedom: one less than the effective number of clusters.

    That number is (Σ v)² / Σ v², where v is a cluster's part of the variance, were all rows alike.
    """
    return np.asarray(np.maximum(total**2 / np.maximum(squares, 1e-300) - 1, 1))


class Regression:
    """Its errors are Bell and McCaffrey's CR2, which is HC2 if every row is its own cluster."""

    def __init__(self, matrix: Floats, weights: Floats, clusters: Integers) -> None:
        self._matrix, self._clusters = matrix, clusters
        roots = np.sqrt(weights)[:, None]
        q, self._r = np.linalg.qr(matrix * roots)
        self._pulls = q * roots
        adjusted, self._lost = _without_leverage(q, clusters)
        self._adjusted = adjusted * roots

    def coefficients(self, outcomes: Floats) -> Floats:
        """Return a column of coefficients for each column of outcomes."""
        return np.asarray(linalg.solve_triangular(self._r, self._pulls.T @ outcomes))

    def errors(self, contrasts: Floats, outcomes: Floats) -> tuple[Floats, Floats]:
        """Return each contrast's variance for each outcome, and its degrees of freedom.

        The variance is NaN if the contrast rests on a term that one cluster alone determines.
        """
        residuals = outcomes - self._matrix @ self.coefficients(outcomes)
        rows = np.arange(len(residuals) + 1)
        variances, freedom = [], []
        for direction in linalg.solve_triangular(self._r, contrasts.T, trans="T").T:
            pulls = self._adjusted @ direction
            sums = sparse.csc_matrix((pulls, self._clusters, rows)) @ residuals
            is_lost = direction @ self._lost @ direction > _LOST_SHARE * (direction @ direction)
            variances.append(np.einsum("gk,gk->k", sums, sums) * (np.nan if is_lost else 1))
            sizes = np.bincount(self._clusters, pulls**2)
            freedom.append(freedom_of(sizes.sum(), sizes @ sizes))
        return np.array(variances), np.array(freedom)


def _without_leverage(q: Floats, clusters: Integers) -> tuple[Floats, Floats]:
    """Scale each cluster's rows by (I − H_g)^(−1/2), as its residuals are that much too small.

    Also return the projection on the directions in which one cluster has all the leverage.
    """
    sizes = np.bincount(clusters)
    order, ends = np.argsort(clusters, kind="stable"), np.cumsum(sizes)
    adjusted, lost = np.empty_like(q), np.zeros((q.shape[1], q.shape[1]))
    for size in np.unique(sizes):  # Clusters of one size are decomposed in one call.
        rows = order[ends[sizes == size, None] - np.arange(size, 0, -1)]
        u, roots, vt = np.linalg.svd(q[rows], full_matrices=False)
        is_lost = roots**2 > _ALL_LEVERAGE
        scaled = np.where(is_lost, 0, roots / np.sqrt(np.maximum(1 - roots**2, 1e-300)))
        adjusted[rows] = (u * scaled[:, None, :]) @ vt
        lost += vt[is_lost].T @ vt[is_lost]
    return adjusted, lost

"""How well topics explain ordinary documents, which is what novelty is measured against."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import scipy

from bayestopics.arrays import Array, Floats, Integers
from bayestopics.novelty.cooccurrence import Cooccurrence

FLAGGED = 0.05  # The share of ordinary documents that count as novel.
# In a fit, a word counts by its chance to be among so many of the document's tokens. So repeats add
# little, and length alone explains nothing.
EXCERPT = 100
_HALF_FULL = 25  # Tokens.
_LEAST_VARIANCE = 1e-6
_FITS_PER_TERM = 15  # A few documents could be fitted exactly, and would show no spread.


def fullness(lengths: Array) -> Floats:
    """Return how far documents of these lengths can show what they lack, from 0 to 1."""
    return np.asarray(lengths**2 / (lengths**2 + _HALF_FULL**2))


class Baseline(NamedTuple):
    """The fits of some training documents, as if they had been held out."""

    lengths: Integers  # Unknown tokens included.
    fits: Floats
    is_whole: Array  # The others were cut short, to stand for lengths that training lacks.
    cooccurrence: Cooccurrence

    def novelty(self, lengths: Integers, fits: Floats) -> tuple[Floats, Array]:
        """Return how far below the usual fit for its length each one is, and whether too far.

        The unit is a standard deviation. An empty document is at 0.
        """
        weights = np.ones(len(self.fits))
        for _ in range(2):  # Short documents scatter more, so the second round weighs them less.
            centres, spreads = self._terms(self.lengths)
            mean = np.linalg.lstsq(centres * weights[:, None], self.fits * weights)[0]
            squares = (self.fits - centres @ mean) ** 2
            variance = scipy.optimize.nnls(spreads * weights[:, None] ** 2, squares * weights**2)[0]
            weights = (spreads @ variance + _LEAST_VARIANCE) ** -0.5
        usual = ((centres @ mean - self.fits) * weights)[self.is_whole]
        limit = np.quantile(usual, 1 - FLAGGED, method="weibull")
        centres, spreads = self._terms(lengths)
        # Without BLAS, so that no row's bits depend on the others.
        expected, squares = np.sum(centres * mean, axis=1), np.sum(spreads * variance, axis=1)
        scores = (expected - fits) / np.sqrt(squares + _LEAST_VARIANCE)
        return np.where(lengths > 0, scores, 0), (lengths > 0) & (scores > limit + 1e-6)

    def _terms(self, lengths: Integers) -> tuple[Floats, Floats]:
        """Return the terms in which the fits' mean and variance are linear."""
        n = np.clip(lengths, self.lengths.min(), self.lengths.max()).astype(np.float64)
        counted = np.minimum(n, EXCERPT)
        full, n_terms = fullness(counted), 2 + len(self.fits) // _FITS_PER_TERM
        centres = [n**0, full * np.log(counted), counted**-0.5, full, np.log(counted), np.log(n)]
        spreads = [n**0, 1 / n, full**2, n**-0.5]
        return np.column_stack(centres[:n_terms]), np.column_stack(spreads[:n_terms])


class Deferred:
    """A baseline that is worked out at the first call, since it may cost as much as the sweeps."""

    def __init__(self, source: Baseline | Callable[[], Baseline]) -> None:
        self._source = source

    def __call__(self) -> Baseline:
        source = self._source
        self._source = baseline = source if isinstance(source, Baseline) else source()
        return baseline

    def __reduce__(self) -> tuple[type, tuple[Baseline]]:
        """Pickle the scores, and never the documents that they come from."""
        return Deferred, (self(),)

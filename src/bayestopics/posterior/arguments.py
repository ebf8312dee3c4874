"""Checks of the plain arrays that users hand to models, scoring and simulation."""

from typing import Any

import numpy as np
from scipy import sparse

from bayestopics.arrays import Floats
from bayestopics.corpus import Corpus
from bayestopics.corpus.counts import as_counts
from bayestopics.errors import InputError
from bayestopics.priors.dirichlet import LARGEST_PRIOR, SMALLEST_PRIOR

_ROUNDING = 1e-3  # Other tools keep their topics in float32, or print them to a few places.


def checked_counts(counts: Any) -> sparse.csr_matrix:
    """Return the canonical counts of a matrix or a corpus, with no copy if they are so already."""
    if isinstance(counts, Corpus):
        return counts.counts
    is_canonical = (
        isinstance(counts, sparse.csr_matrix)
        and counts.dtype in (np.int32, np.int64)
        and counts.has_canonical_format
        and counts.data.min(initial=1) > 0
    )
    return counts if is_canonical else as_counts(counts)


def distributions(values: Any, name: str, shape: tuple[int | None, ...]) -> Floats:
    """Check probabilities that sum to 1 along the last axis. None stands for any length."""
    try:
        array = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError):
        raise InputError(f"{name} must be an array of numbers; got {values!r:.60}") from None
    if array.ndim != len(shape) or any(
        wanted not in (None, found) for wanted, found in zip(shape, array.shape, strict=True)
    ):
        needed = " × ".join("any" if length is None else f"{length:,}" for length in shape)
        raise InputError(f"{name} must have the shape {needed}; got {array.shape}")
    if not array.min(initial=0) >= 0:
        raise InputError(f"{name} must hold probabilities, with no negative number and no NaN")
    sums = array.sum(axis=-1, keepdims=True)
    errors = np.abs(sums - 1)
    if errors.max(initial=0) > _ROUNDING:
        raise InputError(
            f"{name} must sum to 1 in each row, not to {sums.flat[errors.argmax()]:g}: "
            "divide the rows by their sums"
        )
    return array / sums if errors.max(initial=0) > 1e-9 else array


def prior_of(value: Any, name: str, size: int, per: str = "topic") -> Floats:
    """Return a Dirichlet's `size` parameters, from one number or from that many."""
    try:
        numbers = np.asarray(value, dtype=np.float64)
    except (TypeError, ValueError):
        raise InputError(f"{name} must be a number or a list of numbers; got {value!r}") from None
    if numbers.shape not in ((), (size,)):
        raise InputError(
            f"{name} must be one number or {size:,} numbers (one per {per}); "
            f"got the shape {numbers.shape}"
        )
    is_valid = (numbers >= SMALLEST_PRIOR) & (numbers <= LARGEST_PRIOR)
    if not is_valid.all():
        raise InputError(
            f"{name} must be positive, from {SMALLEST_PRIOR:g} to {LARGEST_PRIOR:g}; "
            f"got {numbers[~is_valid].flat[0]:g}"
        )
    return np.full(size, numbers)


def alpha_for(alpha: Any, shape: tuple[int, int]) -> Floats:
    """Return α for D documents and K topics: as K values, or as a row for each document."""
    if np.shape(alpha) != shape:
        return prior_of(alpha, "alpha", shape[1])
    return prior_of(np.ravel(alpha), "alpha", shape[0] * shape[1]).reshape(shape)

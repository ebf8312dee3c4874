"""How alike topics are, and the optimal matching of one set of them with another."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

from bayestopics.arrays import Array, Floats, Integers
from bayestopics.posterior.cores import one_core

STABLE_FROM = 0.7
_NO_CONTRAST = 1e-12


def products(a: Array, b: Array) -> Floats:
    """Return `a @ b.T` on one core, so that the result never depends on the number of threads."""
    with one_core():
        return np.asarray(a @ b.T, np.float64)


def hellinger(a: Floats, b: Floats) -> Floats:
    """Return the Hellinger distance, from 0 to 1, between each row of `a` and each row of `b`."""
    return np.sqrt(np.clip(1 - products(np.sqrt(a), np.sqrt(b)), 0, 1))


def similarities(a: Array, b: Array, background: Floats) -> Floats:
    """Return the similarity, from 0 to 1, between each topic of `a` and each topic of `b`.

    All topics share the common words, so we compare what sets them apart: this is the correlation,
    over tokens drawn from the background, of the lifts that two topics give to the token's word.
    A topic that is the background itself has only its overlap with the other, Σ_v √(a_v b_v).
    """
    is_used = background > 0
    scale = np.sqrt(background[is_used])
    a, b = (rows[:, is_used] / rows[:, is_used].sum(axis=1, keepdims=True) for rows in (a, b))
    apart = [rows / scale - scale for rows in (a, b)]
    contrasts = [np.einsum("kv,kv->k", rows, rows) for rows in apart]
    result = products(*apart) / np.sqrt(np.maximum(np.outer(*contrasts), _NO_CONTRAST**2))
    is_plain = np.minimum.outer(*contrasts) < _NO_CONTRAST
    if is_plain.any():
        result[is_plain] = products(np.sqrt(a), np.sqrt(b))[is_plain]
    return np.clip(result, 0, 1)


def best_matching(similarity: Floats) -> tuple[Integers, Floats]:
    """Pair rows with columns for the greatest total: each row's column, or -1, and its value."""
    rows, columns = linear_sum_assignment(similarity, maximize=True)
    matches, values = np.full(len(similarity), -1), np.full(len(similarity), np.nan)
    matches[rows], values[rows] = columns, similarity[rows, columns]
    return matches, values


def stability(topics: Floats, others: Sequence[Array], background: Floats) -> Floats:
    """Return each topic's mean similarity to its match in each of the other chains."""
    if len(others[0]) == 1:
        return np.ones(1)
    found = [best_matching(similarities(topics, other, background))[1] for other in others]
    return np.asarray(np.mean(found, axis=0))

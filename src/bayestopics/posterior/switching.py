"""Noticing topics that trade numbers within one chain, as they can on a tiny corpus."""

from collections.abc import Iterable

import numpy as np
from scipy import sparse

from bayestopics.arrays import Array
from bayestopics.posterior.alignment import best_matching

_CLEAR_GAIN = 0.3  # In overlap, which runs from 0 to 1.
_OFTEN = 0.1  # The share of the draws.


def swapped_topics(word_counts: Iterable[sparse.csr_matrix], in_use: Array) -> list[int]:
    """Return the topics whose words in the first draw often turn up under another number."""
    tables = (_unit_columns(counts[:, np.flatnonzero(in_use)]) for counts in word_counts)
    first, moves = next(tables).T.tocsr(), []
    for table in tables:
        overlap = (first @ table).toarray()
        moves.append(best_matching(overlap)[1] > overlap.diagonal() + _CLEAR_GAIN)
    if not moves:
        return []
    return [int(topic) for topic in np.flatnonzero(in_use)[np.mean(moves, axis=0) > _OFTEN]]


def _unit_columns(counts: sparse.csr_matrix) -> sparse.csr_matrix:
    """Return the square roots of each topic's word frequencies."""
    totals = np.bincount(counts.indices, counts.data, counts.shape[1])
    roots = np.sqrt(counts.data / np.maximum(totals[counts.indices], 1))
    return sparse.csr_matrix((roots, counts.indices, counts.indptr), counts.shape)

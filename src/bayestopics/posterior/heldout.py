"""The probability of held-out documents, on plain arrays, so any tool's topics can be scored.

A document's probability is that of its sequence of words, with no multinomial coefficient. No
result depends on the other documents in the batch.
"""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from bayestopics.arrays import Floats
from bayestopics.inference.fold_in import used_words

_CELLS_AT_ONCE = 2_000_000


def mixture_log_likelihood(
    counts: sparse.csr_matrix, topic_word: Floats, weights: Floats
) -> Floats:
    """Return ln Σ_k weights_k Π_v topic_word_kv^counts_dv for each document, exactly."""
    pieces = [
        largest + np.log(scaled.sum(axis=1))
        for largest, scaled in _scaled_joints(counts, topic_word, weights)
    ]
    return np.where(np.diff(counts.indptr) > 0, np.concatenate(pieces), 0.0)


def class_probabilities(counts: sparse.csr_matrix, topic_word: Floats, weights: Floats) -> Floats:
    """Return each document's class probabilities; an empty or impossible one gets the weights."""
    pieces = [
        scaled / scaled.sum(axis=1, keepdims=True)
        for _, scaled in _scaled_joints(counts, topic_word, weights)
    ]
    probabilities = np.concatenate(pieces)
    probabilities[np.diff(counts.indptr) == 0] = weights
    return probabilities


def _scaled_joints(
    counts: sparse.csr_matrix, topic_word: Floats, weights: Floats
) -> Iterator[tuple[Floats, Floats]]:
    """Yield, for runs of documents, the largest ln p(w, class), and p(w, class) over that."""
    counts, used = used_words(counts)
    with np.errstate(divide="ignore"):
        log_topics, log_weights = np.log(topic_word.T[used], order="C"), np.log(weights)
    step = max(1, _CELLS_AT_ONCE // len(weights))
    for start in range(0, max(1, counts.shape[0]), step):
        joint = counts[start : start + step] @ log_topics + log_weights
        largest = joint.max(axis=1)
        joint[np.isneginf(largest)] = log_weights
        yield largest, np.exp(joint - joint.max(axis=1, keepdims=True))

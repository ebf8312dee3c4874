"""How a word's tokens in a document are shared among the topics, given a factor from each.

VB and the blocked sampler both need shares in proportion to exp(doc's log + word's log). Each row
of logs is kept with its exponentials, scaled so that the largest is 1.
"""

import math
from typing import NamedTuple

from bayestopics.arrays import Array
from bayestopics.kernels.jit import helper, kernel, summing_helper
from bayestopics.kernels.machine import Pointer, at
from bayestopics.kernels.special import exp_of_negative

_RELIABLE = 1e-100  # Below this, terms that underflowed might have mattered.


class Entries(NamedTuple):
    """Each non-zero count's document and word, from the start of their groups, and the count."""

    docs: Array
    words: Array
    amounts: Array


class Factors(NamedTuple):
    """One side's factors, a row per document or per word."""

    logs: Array
    scaled: Array
    peaks: Array  # Each row's largest log.


@helper
def _scale_row(logs: Pointer, scaled: Pointer, n_topics: int) -> float:
    peak = -math.inf
    for topic in range(n_topics):
        peak = max(peak, logs[topic])
    for topic in range(n_topics):
        scaled[topic] = exp_of_negative(logs[topic] - peak)
    return peak


@kernel
def scale_rows(factors: Factors) -> None:
    """Bring the scaled factors in line with the logs."""
    n_topics = factors.logs.shape[1]
    for row in range(len(factors.logs)):
        logs, scaled = at(factors.logs, row * n_topics), at(factors.scaled, row * n_topics)
        factors.peaks[row] = _scale_row(logs, scaled, n_topics)


@summing_helper
def _multiply(a: Pointer, b: Pointer, out: Pointer, n_topics: int) -> float:
    total = 0.0
    for topic in range(n_topics):
        out[topic] = a[topic] * b[topic]
        total += out[topic]
    return total


@helper
def weigh(docs: Factors, doc: int, words: Factors, word: int, out: Pointer) -> tuple[float, float]:
    """Fill `out` with weights. Return their sum, and the log of the factor that they lack.

    Where every product is exactly 0, as with a start that has zeros, the word's factors serve
    alone, and failing that all topics weigh the same.
    """
    n_topics = docs.logs.shape[1]
    by_doc, by_word = at(docs.scaled, doc * n_topics), at(words.scaled, word * n_topics)
    total = _multiply(by_doc, by_word, out, n_topics)
    if total > _RELIABLE:
        return total, docs.peaks[doc] + words.peaks[word]

    for topic in range(n_topics):
        out[topic] = docs.logs[doc, topic] + words.logs[word, topic]
    peak, total = _scale_row(out, out, n_topics), 0.0
    for topic in range(n_topics):
        if peak == -math.inf:
            out[topic] = by_word[topic] if words.peaks[word] > -math.inf else 1.0
        total += out[topic]
    return total, peak

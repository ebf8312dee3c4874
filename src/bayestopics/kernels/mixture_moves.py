"""The moves that are tried on whole classes: merging two, splitting one, re-allocating two.

All three pool the documents of a pair of classes, one of which may be empty, and deal them out
again. The result is kept if it is better. That is optimisation, not sampling, and so it
has no place after burn-in.
"""

import math
from typing import NamedTuple

from bayestopics.arrays import Array
from bayestopics.kernels.jit import helper, kernel
from bayestopics.kernels.mixture_counts import (
    ADD,
    Classes,
    Documents,
    Priors,
    class_term,
    log_rising_factorial,
    move,
    word_term,
)
from bayestopics.kernels.random import Key, uniform

_MOST_SCANS = 8
_LEAST_GAIN = 1e-6  # In nats. Less may be rounding.


class Pool(NamedTuple):
    """The documents of two classes, each dealt to side 0 or 1. The counts are zero between uses."""

    labels: Array  # By side.
    sizes: Array
    totals: Array
    counts: Array  # V × 2
    members: Array
    sides: Array  # By place in `members`.


@kernel
def _deal(docs: Documents, pool: Pool, place: int, sign: int) -> None:
    """Add a member to the counts of its side, or take it out."""
    doc, side = pool.members[place], pool.sides[place]
    pool.sizes[side] += sign
    pool.totals[side] += sign * docs.lengths[doc]
    for entry in range(docs.starts[doc], docs.starts[doc + 1]):
        pool.counts[docs.words[entry], side] += sign * docs.repeats[entry]


@helper
def _collect(docs: Documents, priors: Priors, pool: Pool, n_members: int) -> tuple[float, float]:
    """Zero the counts. Return their terms of ln p(W, Z) as they were dealt, and if merged."""
    apart = merged = 0.0
    for doc in pool.members[:n_members]:
        for word in docs.words[docs.starts[doc] : docs.starts[doc + 1]]:
            first, second = pool.counts[word, 0], pool.counts[word, 1]
            if first + second:
                apart += word_term(priors, word, 0, first) + word_term(priors, word, 0, second)
                merged += word_term(priors, word, 0, first + second)
                pool.counts[word, 0] = pool.counts[word, 1] = 0
    merged += log_rising_factorial(priors.alpha[pool.labels[0]], n_members)
    merged -= log_rising_factorial(priors.beta_sum, pool.totals[0] + pool.totals[1])
    for side in range(2):
        apart += log_rising_factorial(priors.alpha[pool.labels[side]], pool.sizes[side])
        apart -= log_rising_factorial(priors.beta_sum, pool.totals[side])
        pool.sizes[side] = pool.totals[side] = 0
    return apart, merged


@helper
def _gain(docs: Documents, priors: Priors, pool: Pool, place: int) -> float:
    """Return the change in ln p(W, Z) if a member were to change sides."""
    doc, own = pool.members[place], pool.sides[place]
    other, length = 1 - own, docs.lengths[doc]
    gain = class_term(priors, pool.labels[other], pool.sizes[other], pool.totals[other], length)
    size, total = pool.sizes[own] - 1, pool.totals[own] - length
    gain -= class_term(priors, pool.labels[own], size, total, length)
    for entry in range(docs.starts[doc], docs.starts[doc + 1]):
        word, repeats = docs.words[entry], docs.repeats[entry]
        gain += word_term(priors, word, pool.counts[word, other], repeats)
        gain -= word_term(priors, word, pool.counts[word, own] - repeats, repeats)
    return gain


@kernel
def _entropy(docs: Documents, priors: Priors, pool: Pool, n_members: int) -> float:
    """Return the entropy of the members' choices between the two sides."""
    total = 0.0
    for place in range(n_members):
        gap = abs(_gain(docs, priors, pool, place))
        odds = math.exp(-gap)
        total += math.log1p(odds) + gap * odds / (1 + odds)
    return total


@helper
def _first_sides(docs: Documents, pool: Pool, n_members: int, key: Key) -> None:
    """Halve the pool at random, or part the documents that use a random word from the rest."""
    if uniform(key, 0) < 0.5:
        for place in range(n_members):
            pool.sides[place] = uniform(key, 3 + place) < 0.5
        return
    doc = pool.members[int(uniform(key, 1) * n_members)]
    n_entries = docs.starts[doc + 1] - docs.starts[doc]
    chosen = docs.words[docs.starts[doc] + int(uniform(key, 2) * n_entries)]
    for place in range(n_members):
        doc, uses = pool.members[place], 0
        for word in docs.words[docs.starts[doc] : docs.starts[doc + 1]]:
            uses += word == chosen
        pool.sides[place] = uses


@kernel
def reallocate(docs: Documents, classes: Classes, priors: Priors, pool: Pool, key: Key) -> int:
    """Give the pool's two classes the best of their present, merged and re-dealt documents.

    The best has the highest ln p(W, Z) plus entropy. Return the number of (document, word) pairs
    in the pool, as the work done.
    """
    n_members = n_entries = 0
    for doc in range(len(classes.of)):
        if classes.of[doc] == pool.labels[0] or classes.of[doc] == pool.labels[1]:
            pool.members[n_members] = doc
            pool.sides[n_members] = classes.of[doc] == pool.labels[1]
            n_members += 1
            n_entries += docs.starts[doc + 1] - docs.starts[doc]
    if n_members < 2:
        return n_entries
    for place in range(n_members):
        _deal(docs, pool, place, ADD)
    entropy = _entropy(docs, priors, pool, n_members)
    present, merged = _collect(docs, priors, pool, n_members)
    present += entropy

    _first_sides(docs, pool, n_members, key)
    for place in range(n_members):
        _deal(docs, pool, place, ADD)
    for _ in range(_MOST_SCANS):
        n_moved = 0
        for place in range(n_members):
            if _gain(docs, priors, pool, place) > _LEAST_GAIN:
                _deal(docs, pool, place, -ADD)
                pool.sides[place] = 1 - pool.sides[place]
                _deal(docs, pool, place, ADD)
                n_moved += 1
        if n_moved == 0:
            break
    entropy = _entropy(docs, priors, pool, n_members)
    dealt = _collect(docs, priors, pool, n_members)[0] + entropy

    if max(dealt, merged) > present + _LEAST_GAIN:
        for place in range(n_members):
            side = pool.sides[place] if dealt > merged else 0
            move(docs, classes, pool.members[place], pool.labels[side])
    return n_entries

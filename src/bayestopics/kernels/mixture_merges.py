"""What merging two classes would do to the mass of the posterior."""

import math

from bayestopics.arrays import Array
from bayestopics.kernels.jit import kernel
from bayestopics.kernels.machine import at
from bayestopics.kernels.mixture_counts import Classes, Priors, log_rising_factorial, word_term
from bayestopics.kernels.mixture_points import cloud_term

_LEAST_PROBABILITY = 0.01


@kernel
def merge_gains(classes: Classes, priors: Priors, overlaps: Array, gains: Array) -> None:
    """Fill `gains[a, b]`, for b < a, with the change in the log joint if b were to join a.

    `overlaps` holds the dot products of the classes' sums of points.
    """
    sizes, totals, squares = classes.sizes, classes.totals, classes.clouds.squares
    for a in range(len(sizes)):  # The diagonal holds each class's own terms.
        gains[a, a] = (
            log_rising_factorial(priors.alpha[a], sizes[a])
            - log_rising_factorial(priors.beta_sum, totals[a])
            + cloud_term(priors.scatter, sizes[a], squares[a])
        )
        for b in range(a):
            size, square = sizes[a] + sizes[b], squares[a] + squares[b] + 2 * overlaps[a, b]
            gains[a, b] = (
                log_rising_factorial(priors.alpha[a], size)
                - log_rising_factorial(priors.beta_sum, totals[a] + totals[b])
                + cloud_term(priors.scatter, size, square)
                - gains[a, a]
                - gains[b, b]
            )
    for word in range(len(classes.list_starts)):
        start = classes.list_starts[word]
        listed, counts = at(classes.listed, start), at(classes.counts, start)
        for i in range(classes.list_lengths[word]):
            alone = word_term(priors, word, 0, counts[i])
            for j in range(i):
                gains[listed[i], listed[j]] += word_term(priors, word, counts[j], counts[i]) - alone


@kernel
def add_entropies(probabilities: Array, likely: Array, entropies: Array) -> None:
    """Add to `entropies[a, b]`, for b < a, the entropy of the documents' choices between a and b.

    `likely` is room for a row's classes.
    """
    for row in probabilities:
        n_likely = 0
        for label in range(len(row)):
            if row[label] > _LEAST_PROBABILITY:
                likely[n_likely] = label
                n_likely += 1
        for i in range(n_likely):
            for j in range(i):
                p, q = row[likely[i]], row[likely[j]]
                entropies[likely[i], likely[j]] += p * math.log1p(q / p) + q * math.log1p(p / q)

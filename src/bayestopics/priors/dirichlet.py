"""The Dirichlet-multinomial likelihood of tables of counts, and the priors that maximise it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import digamma, gammaln, polygamma

from bayestopics.arrays import Array, Floats, Integers

# Outside these bounds, products of two priors leave the range of the kernels' float32.
SMALLEST_PRIOR, LARGEST_PRIOR = 1e-12, 1e12
# Learned priors keep clear of the bounds: an empty topic drives its prior to zero, and text with
# no structure drives them all to infinity.
LEARNED_RANGE = (1e-5, 1e3)
_FIXED_POINT_STEPS = 10


class Tally(NamedTuple):
    """How many cells of a table hold each non-zero count, by the label of their prior."""

    labels: Integers
    counts: Integers
    cells: Integers


class Table(NamedTuple):
    """All that a Dirichlet prior needs to know of the counts that it is the prior of."""

    cells: Tally
    totals: Tally  # Of each distribution's counts: a document's length, or a topic's size.


def tally(labels: Array, counts: Array) -> Tally:
    """Tally non-zero counts below 2^32."""
    span = int(counts.max(initial=0)) + 1
    keys = labels.astype(np.int64) * span + counts
    if keys.max(initial=0) > 4 * len(keys):
        keys, cells = np.unique(keys, return_counts=True)
    else:  # Few enough keys are possible that counting them all beats sorting.
        cells = np.bincount(keys)
        keys = np.flatnonzero(cells > 0)
        cells = cells[keys]
    return Tally(keys // span, keys % span, cells)


def merge(tallies: Sequence[Tally]) -> Tally:
    """Return the tally of a whole table from those of its parts, however it was cut."""
    if len(tallies) == 1:
        return tallies[0]
    labels, counts, cells = map(np.concatenate, zip(*tallies, strict=True))
    keys, places = np.unique(labels << 32 | counts, return_inverse=True)
    return Tally(keys >> 32, keys & 0xFFFFFFFF, np.bincount(places, cells).astype(np.int64))


def totals_tally(totals: Integers, labels: Integers | None = None) -> Tally:
    """Tally the sums of a table's rows, which may be of any size."""
    if labels is not None:
        return tally(labels[totals > 0], totals[totals > 0])
    counts, cells = np.unique(totals[totals > 0], return_counts=True)
    return Tally(np.zeros_like(cells), counts, cells)


def log_rising(table: Tally, priors: Floats | float) -> float:
    """Return the sum over cells of ln Γ(count + prior) - ln Γ(prior), with a prior per label."""
    priors, labels = np.atleast_1d(priors), table.labels
    terms = gammaln(table.counts + priors[labels]) - gammaln(priors)[labels]
    return float(np.sum(table.cells * terms))


def learn_prior(counts: Table, prior: Floats, repeats: int = 1) -> Floats:
    """Raise the likelihood of a table by Minka's fixed point, with a prior per label.

    Each label stands for `repeats` categories of the Dirichlet: 1 for α, and V for a single β.
    """
    table, totals = counts
    for _ in range(_FIXED_POINT_STEPS):
        own, total = prior[table.labels], prior.sum() * repeats
        slopes = table.cells * (digamma(table.counts + own) - digamma(prior)[table.labels])
        pull = np.bincount(table.labels, slopes, minlength=len(prior))
        push = np.sum(totals.cells * (digamma(totals.counts + total) - digamma(total)))
        prior = np.clip(prior * pull / (push * repeats), *LEARNED_RANGE)
    return prior


def likeliest_prior(mean_logs: Floats, prior: Floats, repeats: int) -> Floats:
    """Move a Dirichlet's parameters to fit mean log probabilities better, by Newton's method.

    Each parameter stands for `repeats` categories. A step is halved until it does no harm.
    """

    def fit(a: Floats) -> float:
        return float(gammaln(repeats * a.sum()) + repeats * np.sum(a * mean_logs - gammaln(a)))

    if len(prior) * repeats == 1:
        return prior
    size = repeats * prior.sum()
    slope, curves = digamma(size) - digamma(prior) + mean_logs, polygamma(1, prior)
    coupling = np.sum(slope / curves) / (1 / (repeats * polygamma(1, size)) - np.sum(1 / curves))
    step = (slope + coupling) / curves
    for halvings in range(20):
        trial: Floats = np.clip(prior + step / 2**halvings, *LEARNED_RANGE)
        if fit(trial) >= fit(prior):
            return trial
    return prior

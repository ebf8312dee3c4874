"""Which of a sampler's topics to merge: the pairs that cost ln p(W, Z) least."""

import numpy as np
from scipy.special import gammaln

from bayestopics.arrays import Floats, Integers
from bayestopics.kernels.merges import add_overlaps
from bayestopics.posterior.draws import Nonzeros
from bayestopics.priors import Priors


def merge_costs(docs: Nonzeros, words: Nonzeros, priors: Priors) -> Floats:
    """Return the fall in ln p(W, Z) if two topics were one, were every α at their mean."""
    n_topics, alpha, beta = len(priors.docs.alpha), priors.docs.alpha.mean(), priors.words.beta
    gains = np.zeros((n_topics, n_topics))
    for table, prior in ((docs, 2 * alpha), (words, beta)):
        terms = gammaln(np.arange(2 * int(table.counts.max()) + 1) + prior) - gammaln(prior)
        add_overlaps(*table, terms, gains)
    # A merged topic has the α of both, even in a document that uses only one of them.
    cells = np.arange(int(docs.counts.max()) + 1)
    raised = (
        gammaln(cells + 2 * alpha) - gammaln(2 * alpha) - gammaln(cells + alpha) + gammaln(alpha)
    )
    own = np.bincount(docs.topics, raised[docs.counts], n_topics)
    sizes, total = np.bincount(words.topics, words.counts, n_topics), priors.words.total
    own += gammaln(sizes + total) - gammaln(total) / 2
    merged = gammaln(np.add.outer(sizes, sizes) + total)
    return np.asarray(merged - gains - gains.T - np.add.outer(own, own))


def cheapest_merges(costs: Floats, n_left: int, n_pinned: int = 0) -> Integers:
    """Return each topic's new number, after the cheapest merges that share no topic."""
    groups, n_merges = np.arange(len(costs)), len(costs) - n_left
    ones, others = np.triu_indices(len(costs), 1)
    order, is_free = np.argsort(costs[ones, others], kind="stable"), [True] * len(costs)
    for one, other in zip(ones[order].tolist(), others[order].tolist(), strict=True):
        if is_free[one] and is_free[other] and other >= n_pinned:
            groups[other], is_free[one], is_free[other] = one, False, False
            n_merges -= 1
            if not n_merges:
                break
    return np.unique(groups, return_inverse=True)[1]

"""A group's mean topic proportions, with the topics fixed and no prior to pull groups together.

Whatever the spread of θ within a group, a token picked from one of its documents comes from the
mixture of the topics with the group's mean θ as weights. So maximum likelihood on the pooled
tokens estimates that mean without bias from short documents. The tokens of a document are not
independent, so the error comes from the scatter between documents: the sandwich estimate, which
is the limit of a bootstrap of the documents.

`likelihoods` has a row for each kind of item, a word or a whole document, and a column per topic.
"""

import numpy as np
from scipy import linalg
from scipy.special import stdtrit

from bayestopics.arrays import Floats
from bayestopics.posterior.intervals import Bounds, tail_of

_WARM_UP_STEPS, _MOST_STEPS = 10, 200
_SETTLED = 1e-8


def unmix(likelihoods: Floats, shares: Floats) -> tuple[Floats, Floats]:
    """Return the most likely weights, and the matrix that turns a score into its pull on them.

    We minimise Σ w - Σ shares ln(likelihoods · w) over w ≥ 0, whose solution sums to 1, by a
    primal-dual interior-point method. EM alone takes thousands of steps when topics overlap.
    """
    n_topics = likelihoods.shape[1]
    weights = np.full(n_topics, 1 / n_topics)
    for _ in range(_WARM_UP_STEPS):
        weights *= shares / (likelihoods @ weights) @ likelihoods
    weights, slack = weights + 0.01 / n_topics, np.full(n_topics, 0.1)
    for _ in range(_MOST_STEPS):
        mixed = likelihoods @ weights
        gradient = 1 - shares / mixed @ likelihoods
        scaled = likelihoods * (np.sqrt(shares) / mixed)[:, None]
        curvature = scaled.T @ scaled
        gap = weights @ slack
        if gap < _SETTLED and np.abs(gradient - slack).max() < 100 * _SETTLED:
            break
        barrier = max(0.05 * gap, 0.1 * _SETTLED) / n_topics / weights
        step = _inverse(curvature + np.diag(slack / weights)) @ (barrier - gradient)
        slack_step = barrier - slack - slack / weights * step
        # Keep all positive, and let no item's probability fall so far that Newton's model fails.
        falls = np.concatenate([step / weights / 0.99, likelihoods @ step / mixed / 0.8])
        weights = weights + step / max(1, -falls.min())
        slack = slack + slack_step / max(1, -(slack_step / slack).min() / 0.99)
    # A weight at zero responds to the data less, the more firmly they hold it there.
    return weights / weights.sum(), _inverse(curvature + np.diag(slack * n_topics))


def _inverse(matrix: Floats) -> Floats:
    """Invert a positive semi-definite matrix, whose diagonal may span many powers of ten."""
    scale = 1 / np.sqrt(matrix.diagonal())
    balanced = matrix * np.outer(scale, scale) + 1e-11 * np.eye(len(matrix))
    return np.asarray(
        linalg.cho_solve(linalg.cho_factor(balanced), np.diag(scale)) * scale[:, None]
    )


def share_intervals(
    shares: Floats, variances: Floats, n_documents: int, clumping: float, level: float
) -> Bounds:
    """Return Wilson's intervals, with measured variances in place of binomial ones.

    `clumping` is one document's variance over a binomial trial's, pooled over the topics. It keeps
    an interval open above a topic that the group's few documents happen not to show.
    """
    z = stdtrit(max(1, n_documents - 1), 1 - tail_of(level))
    pull = z**2 * clumping / n_documents
    centre = (shares + pull / 2) / (1 + pull)
    reach = np.sqrt(z**2 * variances + pull**2 / 4) / (1 + pull)
    return np.clip(centre - reach, 0, shares), np.clip(centre + reach, shares, 1)

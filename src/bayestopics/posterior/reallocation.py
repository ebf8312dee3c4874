"""Sharing tokens out again among LDA's topics, once their documents are gone.

Early tokens were shared out among topics that knew little yet, and a sampler would move them as
the topics improve. A token's own document is lost, but not what such documents are like: under
Dir(α), one that has topic k has on average the proportions (α + e_k) / (Σα + 1). So k's claim to
word v there is φ_kv / (φ_kv + α·φ_v), and its count of that word follows its claim.
"""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from bayestopics.arrays import Floats

ROUNDS = 8  # The passes in which tokens may move between topics.
_COMPETITION = 2  # Scales α, since a document's proportions would follow its tokens as they move.


class CountBatch(NamedTuple):
    """Tokens that were shared out together. Tables are K × V."""

    counts: Floats
    components: Floats  # The topics' Dirichlet parameters at that time.
    alpha: Floats


def reallocate_counts(batches: Sequence[CountBatch], prior: Floats) -> Floats:
    """Return the batches' counts in one table, as they are shared under the topics of them all.

    Only the words of the last batch move, since it says little of the others.
    """
    counts = reduce(np.add, (batch.counts for batch in batches))
    words = np.flatnonzero(batches[-1].counts.sum(axis=0) > 0.5)
    prior_sizes, prior = np.sum(prior, axis=-1), prior[..., words]
    per_claim = [
        own[:, words] / _claims(then[:, words], then.sum(axis=1), alpha)
        for own, then, alpha in batches
    ]
    totals = [batch.counts[:, words].sum(axis=0) for batch in batches]
    moving = counts[:, words]
    fixed_sizes = prior_sizes + counts.sum(axis=1) - moving.sum(axis=1)
    for _ in range(ROUNDS):
        components, sizes = moving + prior, fixed_sizes + moving.sum(axis=1)
        moving = np.zeros(moving.shape)
        for batch, rates, total in zip(batches, per_claim, totals, strict=True):
            moving += with_totals(rates * _claims(components, sizes, batch.alpha), total)
    counts[:, words] = moving
    return np.asarray(counts)


def with_totals(counts: Floats, totals: Floats) -> Floats:
    """Scale each word's counts to a total."""
    return np.asarray(counts * (totals / np.maximum(counts.sum(axis=0), 1e-300)))


def _claims(components: Floats, sizes: Floats, alpha: Floats) -> Floats:
    topics = components / sizes[:, None]
    return np.asarray(topics / (topics + _COMPETITION * np.einsum("k,kv->v", alpha, topics)))

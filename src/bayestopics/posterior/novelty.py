"""How well topics explain a document.

A token gains twice from its probability p under the document's own mix of topics: ln(p / f) over
the word's share f of the training text, and ln(1 + p V) for being a word that those topics use
much. An unknown word gains nothing. A document's fit is its mean gain per token and, in a
model with embeddings, a gain for lying close to a class.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from bayestopics.arrays import Array, Floats, Integers
from bayestopics.corpus import Batch
from bayestopics.corpus.counts import totals
from bayestopics.execution.threads import Threads
from bayestopics.posterior.fold_in import mean_proportions, used_words
from bayestopics.posterior.heldout import class_probabilities
from bayestopics.posterior.posterior import Posterior
from bayestopics.priors.embeddings import EmbeddingPrior, embeddings_in

_CELLS_AT_ONCE = 1_000_000
_NATS_PER_COSINE = 30  # Then meaning and words vary about as much as each other.


@dataclass(frozen=True, eq=False)
class Explainer:
    """The little of a model that a document's gain needs."""

    topic_word: Floats
    weights: Floats  # α, or the classes' weights.
    mixes_topics: bool
    word_totals: Integers

    @classmethod
    def of(cls, posterior: Posterior, word_totals: Integers) -> Self:
        """Take it from a posterior."""
        weights = posterior.class_weights
        weights = posterior.priors.docs.alpha if weights is None else weights
        return cls(posterior.topic_word, weights, posterior.mixes_topics, word_totals)

    def gains(self, batch: Batch, threads: Threads) -> Floats:
        """Return each new document's total gain."""
        counts, used = used_words(_only(batch.counts, self.word_totals[batch.counts.indices] > 0))
        return self._gains(counts, self.topic_word[:, used], self.word_totals[used], threads)

    def held_out_gains(
        self, whole: sparse.csr_matrix, shown: sparse.csr_matrix, sizes: Floats
    ) -> Floats:
        """Return the gains of training documents, each under topics that never saw it.

        `shown` has the tokens to score, in the very cells of `whole`. `sizes` are the topics'
        concentrations. Each cell becomes a word of its own, less its document's expected counts.
        """
        rows, (counts, used) = _rows(whole), used_words(whole)
        theta = self._proportions(counts, self.topic_word[:, used], Threads(1))
        topics = self.topic_word.T[whole.indices]
        own = theta[rows] * topics if self.mixes_topics else theta[rows]
        own *= (whole.data / own.sum(axis=1))[:, None]
        counted = topics * sizes
        if self.mixes_topics:
            # A token also drew other documents' tokens of its word to its topic: to first order,
            # by the share of them that lies elsewhere. Left in, they would flatter the document.
            own *= 2 - counted / counted.sum(axis=1, keepdims=True)
        least = self.topic_word.min(axis=1) * sizes  # β, wherever a topic lacks some word.
        left = np.maximum(sizes - theta * totals(whole, 1)[:, None], least * whole.shape[1])
        topics = np.maximum(counted - own, least) / np.maximum(left[rows], 1e-300)
        cells = (shown.data, np.arange(whole.nnz), whole.indptr)
        counts = sparse.csr_matrix(cells, (whole.shape[0], whole.nnz))
        counts, used = used_words(_only(counts, shown.data > 0))
        others = self.word_totals[whole.indices] - whole.data
        return self._gains(counts, topics[used].T + 1e-300, others[used], Threads(1))

    def _proportions(self, counts: sparse.csr_matrix, topics: Floats, threads: Threads) -> Floats:
        if not counts.nnz:
            return np.zeros((counts.shape[0], len(topics)))
        if self.mixes_topics:
            return mean_proportions(counts, topics, self.weights, threads)
        return class_probabilities(counts, topics, self.weights)

    def _gains(
        self, counts: sparse.csr_matrix, topics: Floats, word_totals: Array, threads: Threads
    ) -> Floats:
        theta, rows = self._proportions(counts, topics, threads), _rows(counts)
        by_word, chances = np.ascontiguousarray(topics.T), np.empty(counts.nnz)
        step = max(1, _CELLS_AT_ONCE // len(topics))
        for run in (slice(start, start + step) for start in range(0, counts.nnz, step)):
            chances[run] = np.einsum("ek,ek->e", theta[rows[run]], by_word[counts.indices[run]])
        lifts = chances * self.word_totals.sum() / word_totals[counts.indices]
        gains = np.log(lifts + 1e-300) + np.log1p(chances * np.count_nonzero(self.word_totals))
        return np.asarray(np.bincount(rows, gains * counts.data, counts.shape[0]), np.float64)


@dataclass(frozen=True, eq=False)
class Closeness:
    """The part of a document's fit that its embedding gives."""

    prior: EmbeddingPrior
    clouds: Floats

    @classmethod
    def of(cls, posterior: Posterior) -> Self | None:
        """Take it from a posterior, if that has embeddings."""
        prior, clouds = posterior.priors.embeddings, posterior.clouds
        return None if prior is None or clouds is None else cls(prior, clouds)

    def gains(self, batch: Batch, threads: Threads, own: Integers | None = None) -> Floats:
        """Return it for new documents, or for training documents given their classes."""
        cosines = self.prior.cosines(embeddings_in(batch), self.clouds, own)
        return np.asarray(_NATS_PER_COSINE * cosines.max(axis=1))


def _rows(counts: sparse.csr_matrix) -> Integers:
    return np.repeat(np.arange(counts.shape[0]), np.diff(counts.indptr))


def _only(counts: sparse.csr_matrix, is_kept: Array) -> sparse.csr_matrix:
    starts = np.concatenate([[0], np.cumsum(is_kept)])[counts.indptr]
    return sparse.csr_matrix((counts.data[is_kept], counts.indices[is_kept], starts), counts.shape)

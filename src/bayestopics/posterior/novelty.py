"""How well topics explain a document.

A token gains twice from its probability p under the document's own mix of topics: ln(p / f) over
the word's share f of the training text, and ln(1 + p V) for being a word that those topics use
much. An unknown word gains nothing. A document's fit is its mean gain per token and, in a
model with embeddings, a gain for lying close to a class.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from bayestopics.arrays import Array, Floats, Integers
from bayestopics.corpus import Batch
from bayestopics.corpus.counts import totals
from bayestopics.execution.threads import Threads
from bayestopics.kernels.fold_in import LEAST_FACTOR
from bayestopics.kernels.novelty import leave_out, mix
from bayestopics.posterior.fold_in import folded_in, padded_rows, used_words
from bayestopics.posterior.heldout import class_probabilities
from bayestopics.posterior.posterior import Posterior
from bayestopics.priors.embeddings import EmbeddingPrior, embeddings_in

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
        return self._gains(counts, self._topics(used), self.word_totals[used], threads)

    def held_out_gains(
        self, whole: sparse.csr_matrix, sizes: Floats, shown: Sequence[Integers]
    ) -> list[Floats]:
        """Return the gains of training documents, each under topics that never saw it.

        `sizes` are the topics' concentrations. Each of `shown` has the tokens to score in every
        cell of `whole`, and gives an array of gains. A cell becomes a word of its own.
        """
        (counts, used), threads = used_words(whole), Threads(1)
        topics = self._topics(used)
        theta = self._proportions(counts, topics, threads)
        least = self._least_chances * sizes  # β, wherever a topic lacks some word.
        left = np.maximum(sizes - theta * totals(whole, 1)[:, None], least * whole.shape[1])
        by_cell = np.zeros((whole.nnz, topics.shape[1]), np.float32)
        leave_out(
            *_entries(counts),
            counts.data.astype(np.float64),
            theta.astype(np.float32),
            topics,
            sizes.astype(np.float32),
            least.astype(np.float32),
            (1 / np.maximum(left, LEAST_FACTOR)).astype(np.float32),
            self.mixes_topics,
            by_cell,
        )
        others, shape = self.word_totals[whole.indices] - whole.data, (len(theta), whole.nnz)
        tables = (sparse.csr_matrix((n, np.arange(whole.nnz), whole.indptr), shape) for n in shown)
        return [self._gains(_only(n, n.data > 0), by_cell, others, threads) for n in tables]

    @cached_property
    def _least_chances(self) -> Floats:
        return np.asarray(self.topic_word.min(axis=1))

    def _topics(self, words: Array) -> Array:
        return padded_rows(np.maximum(self.topic_word.take(words, axis=1), LEAST_FACTOR))

    def _proportions(self, counts: sparse.csr_matrix, topics: Array, threads: Threads) -> Floats:
        if not counts.nnz:
            return np.zeros((counts.shape[0], len(self.weights)))
        if self.mixes_topics:
            return folded_in(counts, topics, self.weights, threads)
        return class_probabilities(counts, topics.T[: len(self.weights)], self.weights)

    def _gains(
        self, counts: sparse.csr_matrix, topics: Array, word_totals: Array, threads: Threads
    ) -> Floats:
        theta, chances = self._proportions(counts, topics, threads), np.empty(counts.nnz)
        mix(*_entries(counts), theta.astype(np.float32), topics, chances)
        lifts = chances * self.word_totals.sum() / word_totals[counts.indices]
        gains = np.log(lifts) + np.log1p(chances * np.count_nonzero(self.word_totals))
        rows = np.repeat(np.arange(len(theta)), np.diff(counts.indptr))
        return np.asarray(np.bincount(rows, gains * counts.data, len(theta)), np.float64)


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


def _entries(counts: sparse.csr_matrix) -> tuple[Integers, Integers]:
    return counts.indptr.astype(np.int64), counts.indices.astype(np.int64)


def _only(counts: sparse.csr_matrix, is_kept: Array) -> sparse.csr_matrix:
    starts = np.concatenate([[0], np.cumsum(is_kept)])[counts.indptr]
    return sparse.csr_matrix((counts.data[is_kept], counts.indices[is_kept], starts), counts.shape)

"""How well topics explain a document.

Topics can be bent to almost any text. So a document is held against its own topics and those that
usually go with them, in two ways:

- Do they expect its words? A word with probability p under them, and f under all the topics, gains
  ln(p / f) + ln(1 + p V). An unknown word gains nothing. Each weighs as much as it tells of topics.
- Does it have the words that mark them? A word's mark in a topic is φ ln(φ / f), if positive.

The fit is the mean gain, plus the log of the share of those marks that the document covers and, in
a model with embeddings, a gain for lying close to a class. A few words cannot show what a document
lacks, so the other topics and the cover count by its `fullness`.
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
from bayestopics.novelty.cooccurrence import Cooccurrence
from bayestopics.novelty.reference import EXCERPT, fullness
from bayestopics.posterior.fold_in import folded_in, padded_rows, used_words
from bayestopics.posterior.heldout import class_probabilities
from bayestopics.posterior.posterior import Posterior
from bayestopics.priors.embeddings import EmbeddingPrior, embeddings_in

_LEAST_INFORMATION = 0.05  # A floor, since with one topic no word tells anything.
_COVER_WEIGHT, _LEAST_COVER = 2, 0.02  # Then cover and gain vary about as much as each other.
_NATS_PER_COSINE = 30  # Then meaning and words vary about as much as each other.


@dataclass(frozen=True, eq=False)
class Explainer:
    """The part of a model that it takes to say how well a document is explained: its fit."""

    topic_word: Floats
    sizes: Floats  # The topics' concentrations.
    weights: Floats  # α, or the classes' weights.
    mixes_topics: bool
    is_known: Array  # By word.

    @classmethod
    def of(cls, posterior: Posterior, word_totals: Integers) -> Self:
        """Take it from a posterior."""
        classes, alpha = posterior.class_weights, posterior.priors.docs.alpha
        weights, is_known = alpha if classes is None else classes, word_totals > 0
        sizes = posterior.concentration
        return cls(posterior.topic_word, sizes, weights, classes is None, is_known)

    def proportions(self, counts: sparse.csr_matrix) -> Floats:
        """Return documents' shares of the topics."""
        counts, used = used_words(counts)
        return self._proportions(counts, self._topics(used), Threads(1))

    def sums(
        self, cooccurrence: Cooccurrence, longest: int, batch: Batch, threads: Threads
    ) -> Floats:
        """Return what `fits` needs of new documents. `longest` is a length from training."""
        counts, used = used_words(_only(batch.counts, self.is_known[batch.counts.indices]))
        topics = self._topics(used)
        theta = self._proportions(counts, topics, threads)
        return self._sums(counts, topics, theta, cooccurrence.around(theta), min(EXCERPT, longest))

    def held_out_sums(
        self,
        cooccurrence: Cooccurrence,
        whole: sparse.csr_matrix,
        theta: Floats,
        shown: Sequence[Integers],
    ) -> list[Floats]:
        """Return the `sums` of training documents, each under topics that never saw it.

        Each of `shown` has the tokens to score in every cell of `whole`, and gives a table of sums.
        """
        by_cell, found = self._without_own(whole, theta), []
        for amounts in shown:  # A cell becomes a word of its own.
            cells = sparse.csr_matrix((amounts, np.arange(whole.nnz), whole.indptr))
            counts, used = used_words(_only(cells, amounts > 0))
            topics = by_cell[used]
            own = self._proportions(counts, topics, Threads(1))
            found.append(self._sums(counts, topics, own, cooccurrence.around(own, theta), EXCERPT))
        return found

    def fits(self, sums: Floats, unknown: Array) -> Floats:
        """Return documents' fits, from their sums and their numbers of unknown tokens."""
        (gain, information, cover), usual = sums.T, self._totals[1] + _LEAST_INFORMATION
        information = np.maximum(information + usual * unknown, _LEAST_INFORMATION)
        return np.asarray(gain / information + _COVER_WEIGHT * cover)

    def _without_own(self, whole: sparse.csr_matrix, theta: Floats) -> Array:
        """Return the topics' row for each cell, as it would be without the cell's document."""
        counts, used = used_words(whole)
        topics, least = self._topics(used), self._least_chances * self.sizes  # About β.
        left = np.maximum(self.sizes - theta * totals(whole, 1)[:, None], least * whole.shape[1])
        by_cell = np.zeros((whole.nnz, topics.shape[1]), np.float32)
        leave_out(
            *_entries(counts),
            counts.data.astype(np.float64),
            theta.astype(np.float32),
            topics,
            self.sizes.astype(np.float32),
            least.astype(np.float32),
            (1 / np.maximum(left, LEAST_FACTOR)).astype(np.float32),
            self.mixes_topics,
            by_cell,
        )
        return by_cell

    @cached_property
    def _least_chances(self) -> Floats:
        return np.asarray(self.topic_word.min(axis=1))

    @cached_property
    def _shares(self) -> Floats:
        return np.asarray(self.sizes / self.sizes.sum())

    @cached_property
    def _totals(self) -> tuple[Floats, float]:
        """Each topic's marks in all, and what a token tells of its topic on average."""
        plain = np.maximum(np.einsum("k,kv->v", self._shares, self.topic_word), LEAST_FACTOR)
        parts = (phi * np.log(np.maximum(phi, LEAST_FACTOR) / plain) for phi in self.topic_word)
        marks, divergences = np.array([(own.clip(0).sum(), own.sum()) for own in parts]).T
        return marks, float(self._shares @ divergences)

    def _topics(self, words: Array) -> Array:
        return padded_rows(np.maximum(self.topic_word.take(words, axis=1), LEAST_FACTOR))

    def _proportions(self, counts: sparse.csr_matrix, topics: Array, threads: Threads) -> Floats:
        if not counts.nnz:
            return np.tile(self.weights / self.weights.sum(), (counts.shape[0], 1))
        if self.mixes_topics:
            return folded_in(counts, topics, self.weights, threads)
        return class_probabilities(counts, topics.T[: len(self.weights)], self.weights)

    def _sums(
        self, counts: sparse.csr_matrix, topics: Array, own: Floats, around: Floats, excerpt: int
    ) -> Floats:
        """Return each document's weighted gain, its sum of weights, and its gain for cover."""
        lengths = totals(counts, 1)
        full = fullness(np.minimum(lengths, excerpt))
        theta = own + full[:, None] * (around - own)
        phi, shares = topics[:, : len(self.sizes)], self._shares.astype(np.float32)
        plain = np.sum(phi * shares, axis=1)
        parts = phi * np.log(phi / plain[:, None])
        information = np.sum(parts * shares, axis=1) / plain + _LEAST_INFORMATION
        chances, marks = (_mixed(counts, theta, table) for table in (topics, parts.clip(0)))
        gains = np.log(chances / plain[counts.indices]) + np.log1p(chances * self.is_known.sum())

        rows = np.repeat(np.arange(len(theta)), np.diff(counts.indptr))
        kept = (excerpt / np.maximum(lengths, excerpt))[rows]
        seen = 1 - (1 - kept) ** counts.data
        weights = seen / kept * information[counts.indices]
        gain, weight, cover = (
            np.bincount(rows, terms, len(theta))
            for terms in (weights * gains, weights, seen * marks)
        )
        all_marks = np.maximum(np.sum(theta * self._totals[0], axis=1), _LEAST_INFORMATION)
        return np.column_stack([gain, weight, full * np.log1p(cover / all_marks / _LEAST_COVER)])


@dataclass(frozen=True, eq=False)
class Closeness:
    """The part of a document's fit that its embedding gives."""

    prior: EmbeddingPrior
    embedding_sums: Floats

    @classmethod
    def of(cls, posterior: Posterior) -> Self | None:
        """Take it from a posterior, if that has embeddings."""
        prior, embedding_sums = posterior.priors.embeddings, posterior.embedding_sums
        return None if prior is None or embedding_sums is None else cls(prior, embedding_sums)

    def gains(self, batch: Batch, threads: Threads, own: Integers | None = None) -> Floats:
        """Return the gain of new documents, or of training documents given their classes."""
        cosines = self.prior.cosines(embeddings_in(batch), self.embedding_sums, own)
        return np.asarray(_NATS_PER_COSINE * cosines.max(axis=1))


def _entries(counts: sparse.csr_matrix) -> tuple[Integers, Integers]:
    return counts.indptr.astype(np.int64), counts.indices.astype(np.int64)


def _mixed(counts: sparse.csr_matrix, theta: Floats, table: Array) -> Floats:
    out = np.empty(counts.nnz)
    mix(*_entries(counts), np.ascontiguousarray(theta, np.float32), table, out)
    return out


def _only(counts: sparse.csr_matrix, is_kept: Array) -> sparse.csr_matrix:
    starts = np.concatenate([[0], np.cumsum(is_kept)])[counts.indptr]
    return sparse.csr_matrix((counts.data[is_kept], counts.indices[is_kept], starts), counts.shape)

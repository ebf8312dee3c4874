"""Documents sorted into classes, in the form that the mixture's kernels work on."""

from dataclasses import replace

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse
from scipy.special import gammaln

from bayestopics.arrays import Array, Floats, Integers
from bayestopics.corpus import Corpus
from bayestopics.errors import InputError
from bayestopics.kernels import mixture_counts
from bayestopics.kernels.mixture import Workspace, match_labels, resample
from bayestopics.kernels.mixture_counts import (
    NO_CLASS,
    NOT_TABULATED,
    Classes,
    Documents,
    assign,
    tabulate,
)
from bayestopics.kernels.mixture_points import STRIDE, Clouds, Scatter
from bayestopics.kernels.random import Key
from bayestopics.kernels.vectors import padded
from bayestopics.posterior.draws import Nonzeros
from bayestopics.posterior.heldout import class_probabilities
from bayestopics.priors import Priors
from bayestopics.priors.dirichlet import LEARNED_RANGE, Table, learn_prior, tally, totals_tally
from bayestopics.priors.embeddings import WEIGHT

# Ctrl-C is heard between calls, and a call visits at most about this many (word, class) pairs.
WORK_PER_CALL = 100_000_000
_MOST_TABULATED = 1 << 20
_NO_SUMS = np.zeros((0, 0))


class Members:
    """What every partition of a corpus shares. An empty document says nothing, and is no member."""

    def __init__(self, corpus: Corpus) -> None:
        self.word_totals = corpus.word_totals
        counts, points = corpus.counts, np.zeros((len(corpus), 0), np.float32)
        if "points" in corpus.array_names:
            points = _for_kernels(corpus.arrays["points"], np.float32)
        self.docs = Documents(
            _for_kernels(counts.indptr, np.int64),
            _for_kernels(counts.indices, np.int32),
            _for_kernels(counts.data, np.int32),
            _for_kernels(corpus.lengths, np.int64),
            points,
        )
        self.squares = np.square(points, dtype=np.float64).sum(axis=1)
        self.word_documents = np.bincount(counts.indices, minlength=corpus.shape[1])
        by_length = np.argsort(corpus.lengths, kind="stable")
        self.in_order = by_length[((corpus.lengths > 0) | points.any(axis=1))[by_length]]


class Partition:
    """The assignments, their counts, and the priors that weigh them."""

    def __init__(self, members: Members, priors: Priors) -> None:
        self.members, self.docs = members, members.docs
        (n_docs, n_axes), n_classes = self.docs.points.shape, len(priors.docs.alpha)
        pseudo = priors.words.pseudo
        n_pseudo = 0 if pseudo is None else np.diff(pseudo.indptr)
        room = np.minimum(members.word_documents + n_pseudo, n_classes)
        width, wider = padded(n_classes), -(-n_classes // STRIDE) * STRIDE
        columns = np.zeros((n_axes, wider), np.float32)
        self.classes = Classes(
            np.full(n_docs, NO_CLASS, np.int32),
            np.zeros(n_classes, np.int64),
            np.zeros(n_classes, np.int64),
            np.cumsum(room) - room,
            np.zeros(len(room), np.int32),
            np.zeros(room.sum(), np.uint16),
            np.zeros(room.sum(), np.int32),
            Clouds(np.zeros((n_classes, n_axes)), columns, np.zeros(n_classes)),
        )
        scores, weights = np.full((2, width), -np.inf), np.zeros((2, width), np.float32)
        slopes, dots = np.zeros(width), np.zeros(wider, np.float32)
        self.workspace = Workspace(scores[0], scores[1], weights[0], weights[1], slopes, dots)
        self._word_totals = members.word_totals if pseudo is None else self._seat(pseudo)
        if self._word_totals.max() >= 2**31:
            raise InputError(
                f"a word has {self._word_totals.max():,} tokens, and the mixture counts up to "
                "2^31: leave that word out"
            )
        self.use_priors(priors)
        self._batches = self._cut(members.in_order)

    def _seat(self, pseudo: sparse.csr_matrix) -> Integers:
        """Count the prior's tokens, which no document owns. Return the words' totals with them."""
        pseudo, classes = pseudo.sorted_indices(), self.classes
        classes.list_lengths[:] = lengths = np.diff(pseudo.indptr)
        places = np.arange(pseudo.nnz) + np.repeat(
            classes.list_starts - pseudo.indptr[:-1], lengths
        )
        classes.listed[places], classes.counts[places] = pseudo.indices, pseudo.data
        classes.totals[:] = np.ravel(pseudo.sum(axis=0))
        return np.asarray(self.members.word_totals + np.ravel(pseudo.sum(axis=1)))

    def _cut(self, which: Integers) -> list[Integers]:
        entries = np.diff(self.docs.starts)[which] + self.docs.points.shape[1]
        work = np.cumsum(entries) * len(self.classes.sizes) // WORK_PER_CALL
        return np.split(which, np.flatnonzero(np.diff(work)) + 1)

    def assign(self, labels: Array) -> None:
        """Give the documents these classes. One that has `NO_CLASS` draws its own in a sweep."""
        labels = _for_kernels(labels, np.int32)
        for batch in self._batches:
            assign(self.docs, self.classes, batch, labels)

    def sweep(self, key: Key, sums: Floats = _NO_SUMS, which: Integers | None = None) -> None:
        """Draw the class of every member, or of some, and add its probabilities to `sums`."""
        for batch in self._batches if which is None else self._cut(which):
            resample(self.docs, self.classes, self.tabulated, self.workspace, batch, key, sums)

    def rename_after(self, pivot: Array) -> None:
        """Give each class the label that its documents have in `pivot`, larger overlaps first."""
        n_classes, labels, members = len(self.classes.sizes), self.classes.of, self.members.in_order
        cells = labels[members].astype(np.int64) * n_classes + pivot[members]
        cells, overlaps = np.unique(cells, return_counts=True)
        pairs = np.column_stack(np.divmod(cells, n_classes))
        claims = pairs[np.lexsort((pairs[:, 0] != pairs[:, 1], -overlaps))]
        names = np.arange(n_classes)
        match_labels(claims, self.tabulated.kinds, names, names.copy())
        self.assign(names[labels])

    def use_priors(self, priors: Priors) -> None:
        """Take the priors, with a table for each distinct β, shortest first, while they fit."""
        betas, labels, totals = priors.words.values, priors.words.labels, self._word_totals
        is_rare, sizes = totals < _MOST_TABULATED, np.zeros(len(betas), np.int64)
        np.maximum.at(sizes, labels[is_rare], totals[is_rare] + 1)
        order = np.argsort(sizes, kind="stable")
        sizes[order[np.cumsum(sizes[order]) > _MOST_TABULATED]] = 0
        starts, table = np.cumsum(sizes) - sizes, np.empty(sizes.sum())
        for label in np.flatnonzero(sizes):
            tabulate(betas[label], table[starts[label] : starts[label] + sizes[label]])
        offsets = np.where(totals < sizes[labels], starts[labels], NOT_TABULATED)
        scatter = Scatter(0.0, 0.0, 1.0)
        if (prior := priors.embeddings) is not None:
            scatter = Scatter(WEIGHT / 2 / prior.variance, WEIGHT / 2 * prior.n_axes, prior.kappa)
        alpha, words = _for_kernels(priors.docs.alpha, np.float64), priors.words
        kinds = np.where(words.pseudo_totals > 0, -np.arange(len(alpha)), alpha)
        self.priors = priors
        self.tabulated = mixture_counts.Priors(
            alpha, kinds, words.rows, words.total, offsets, table, scatter
        )

    def likelier_priors(self) -> Priors:
        """Learn one α and one β. One set of class sizes cannot tell an α for each class."""
        (docs, words), priors = self._tables(), self.priors
        sizes, alpha = docs._replace(cells=totals_tally(self.classes.sizes)), priors.docs.alpha
        return replace(
            priors,
            docs=priors.docs.moved_to(learn_prior(sizes, alpha[:1], len(alpha))),
            words=priors.words.fitted_to(words),
            embeddings=priors.embeddings and priors.embeddings.fitted_to(*self._clouds()),
        )

    def fit_priors(self, least_alpha: float = LEARNED_RANGE[0]) -> None:
        """Take the priors that suit the present state, however far off those in use were."""
        priors, sizes = self.likelier_priors(), self.classes.sizes
        if priors.docs.is_learned:  # The fixed point creeps when α is large.
            alphas = np.geomspace(least_alpha, LEARNED_RANGE[1], 81)
            logs = (gammaln(sizes + alphas[:, None]) - gammaln(alphas[:, None])).sum(axis=1)
            logs -= gammaln(sizes.sum() + len(sizes) * alphas) - gammaln(len(sizes) * alphas)
            priors = replace(priors, docs=priors.docs.moved_to(alphas[logs.argmax()]))
        self.use_priors(priors)

    def log_joint(self) -> float:
        """Return ln p(W, Z), plus λ ln p(X | Z) if there are embeddings."""
        words, prior = self.priors.log_marginal(*self._tables()), self.priors.embeddings
        return words if prior is None else words + prior.log_marginal(*self._clouds())

    def _tables(self) -> tuple[Table, Table]:
        """Return the counts of documents by class, and of tokens by word and class."""
        classes, (sizes, _, counts) = self.classes, self.word_counts()
        used, n_members = np.flatnonzero(classes.sizes), classes.sizes.sum(keepdims=True)
        by_word = tally(np.repeat(self.priors.words.labels, sizes), counts)
        docs = Table(tally(used, classes.sizes[used]), totals_tally(n_members))
        return docs, Table(by_word, totals_tally(classes.totals))

    def _clouds(self) -> tuple[Integers, Floats, float]:
        total = float(self.members.squares[self.classes.of != NO_CLASS].sum())
        return self.classes.sizes, self.classes.clouds.squares, total

    def doc_counts(self) -> Nonzeros:
        """Return the D × K table with a 1 for each document's class."""
        has_class = self.classes.of != NO_CLASS
        labels = self.classes.of[has_class].astype(np.uint16)
        return Nonzeros(has_class.astype(np.uint8), labels, np.ones(len(labels), np.uint8))

    def word_counts(self) -> Nonzeros:
        """Return the V × K table of tokens by word and class."""
        used = np.flatnonzero(self.classes.counts > 0)
        sizes = self.classes.list_lengths.astype(np.uint16)
        return Nonzeros(sizes, self.classes.listed[used], self.classes.counts[used])


def nearest_classes(corpus: Corpus, topic_word: Floats) -> Integers:
    """Return the class under which each document's words are likeliest."""
    even = np.full(len(topic_word), 1 / len(topic_word))
    labels: Integers = class_probabilities(corpus.counts, topic_word, even).argmax(axis=1)
    return labels


def _for_kernels(array: Array, dtype: DTypeLike) -> Array:
    """Return an array in the one form that the kernels are compiled for."""
    return np.require(array, dtype, ["C", "W"])

"""Documents sorted into classes, in the form that the mixture's kernels work on."""

import numpy as np
from numpy.typing import DTypeLike

from bayestopics.arrays import Array, Floats
from bayestopics.corpus import Corpus
from bayestopics.errors import InputError
from bayestopics.kernels.mixture import match_labels
from bayestopics.kernels.mixture_counts import (
    NO_CLASS,
    NOT_TABULATED,
    Classes,
    Documents,
    Priors,
    assign,
    tabulate,
)
from bayestopics.posterior.draws import Nonzeros

# Ctrl-C is heard between calls, and a call visits at most about this many (word, class) pairs.
WORK_PER_CALL = 100_000_000
_MOST_TABULATED = 1 << 20


class Partition:
    """The assignments and their counts. An empty document says nothing, and is in no class."""

    def __init__(self, corpus: Corpus, n_classes: int) -> None:
        self._word_totals = corpus.word_totals
        if self._word_totals.max() >= 2**31:
            raise InputError(
                f"a word has {self._word_totals.max():,} tokens, and the mixture counts up to "
                "2^31: leave that word out"
            )
        counts = corpus.counts
        self.docs = Documents(
            _for_kernels(counts.indptr, np.int64),
            _for_kernels(counts.indices, np.int32),
            _for_kernels(counts.data, np.int32),
            _for_kernels(corpus.lengths, np.int64),
        )
        n_docs, n_words = corpus.shape
        room = np.minimum(np.bincount(self.docs.words, minlength=n_words), n_classes)
        self.classes = Classes(
            np.full(n_docs, NO_CLASS, np.int32),
            np.zeros(n_classes, np.int64),
            np.zeros(n_classes, np.int64),
            np.cumsum(room) - room,
            np.zeros(n_words, np.int32),
            np.zeros(room.sum(), np.uint16),
            np.zeros(room.sum(), np.int32),
        )
        by_length = np.argsort(corpus.lengths, kind="stable")
        self.members = by_length[corpus.lengths[by_length] > 0]
        work = np.cumsum(np.diff(self.docs.starts)[self.members]) * n_classes // WORK_PER_CALL
        self.batches = np.split(self.members, np.flatnonzero(np.diff(work)) + 1)

    def assign(self, labels: Array) -> None:
        """Give the documents these classes."""
        labels = _for_kernels(labels, np.int32)
        for batch in self.batches:
            assign(self.docs, self.classes, batch, labels)

    def rename_after(self, pivot: Array, alpha: Floats) -> None:
        """Give each class the label that its documents have in `pivot`, larger overlaps first."""
        n_classes, labels = len(alpha), self.classes.of
        cells = labels[self.members].astype(np.int64) * n_classes + pivot[self.members]
        cells, overlaps = np.unique(cells, return_counts=True)
        pairs = np.column_stack(np.divmod(cells, n_classes))
        claims = pairs[np.lexsort((pairs[:, 0] != pairs[:, 1], -overlaps))]
        names = np.arange(n_classes)
        match_labels(claims, alpha, names, names.copy())
        self.assign(names[labels])

    def priors(self, alpha: Floats, betas: Floats, beta_labels: Array) -> Priors:
        """Return the priors with a table for each distinct β, shortest first, while they fit."""
        is_rare = self._word_totals < _MOST_TABULATED
        sizes = np.zeros(len(betas), np.int64)
        np.maximum.at(sizes, beta_labels[is_rare], self._word_totals[is_rare] + 1)
        order = np.argsort(sizes, kind="stable")
        sizes[order[np.cumsum(sizes[order]) > _MOST_TABULATED]] = 0
        starts, table = np.cumsum(sizes) - sizes, np.empty(sizes.sum())
        for label in np.flatnonzero(sizes):
            tabulate(betas[label], table[starts[label] : starts[label] + sizes[label]])
        offsets = np.where(
            self._word_totals < sizes[beta_labels], starts[beta_labels], NOT_TABULATED
        )
        beta = betas[beta_labels]
        return Priors(_for_kernels(alpha, np.float64), beta, float(beta.sum()), offsets, table)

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


def _for_kernels(array: Array, dtype: DTypeLike) -> Array:
    """Return an array in the one form that the kernels are compiled for."""
    return np.require(array, dtype, ["C", "W"])

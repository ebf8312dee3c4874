"""Noting, while the corpus is at hand, how well a fit explains ordinary documents."""

from itertools import pairwise

import numpy as np
from scipy import sparse

from bayestopics.arrays import Floats, Integers
from bayestopics.corpus import Corpus
from bayestopics.corpus.counts import totals
from bayestopics.corpus.rows import unknown_tokens
from bayestopics.execution.threads import Threads
from bayestopics.models.result import Fit
from bayestopics.posterior.baseline import Baseline
from bayestopics.posterior.novelty import Closeness, Explainer

# The sample has about this many non-zero counts, within these numbers of documents.
_ENTRIES, _DOCUMENTS = 150_000, (200, 3000)
_CELLS_AT_ONCE = 250_000
_CUT_EVERY = 3


def baseline_of(fit: Fit, corpus: Corpus) -> Baseline:
    """Score a sample of the fit's own documents, each as if it had been held out."""
    random, in_documents = np.random.default_rng(0), fit.training.word_documents
    chosen = _chosen(corpus, random)
    counts, unknown = _counts(corpus.take(chosen))
    by_meaning = np.zeros(len(chosen))
    if closeness := Closeness.of(fit.posterior):
        batch, own = corpus.take(chosen).batch(0, len(chosen)), fit.posterior.doc_topic[chosen]
        by_meaning = closeness.gains(batch, Threads(1), own.argmax(axis=1))
    if in_documents is None:
        in_documents = corpus.word_documents
    # Without the document, some of its words would have been too rare for the vocabulary.
    is_known = in_documents[counts.indices] > max(1, in_documents.min())
    explainer = Explainer.of((fit.unedited or fit).posterior, fit.training.word_totals)
    sizes = (fit.unedited or fit).posterior.concentration

    def scored(rows: Integers, shares: Floats) -> tuple[Integers, Floats]:
        """Score a random share of the tokens of each of these documents."""
        whole, known = counts[rows], _like(counts, is_known)[rows].data
        kept = random.binomial(whole.data, np.repeat(shares, np.diff(whole.indptr)))
        lengths = totals(_like(whole, kept), 1) + random.binomial(unknown[rows], shares)
        shown, gains = _like(whole, kept * known), [np.zeros(0)]
        marks = np.arange(0, whole.nnz, max(1, _CELLS_AT_ONCE // len(sizes)))
        for start, stop in pairwise(np.unique([0, *whole.indptr.searchsorted(marks), len(rows)])):
            gains.append(explainer.held_out_gains(whole[start:stop], shown[start:stop], sizes))
        fits = np.concatenate(gains) / np.maximum(lengths, 1) + by_meaning[rows]
        return lengths[lengths > 0], fits[lengths > 0]

    rows = np.arange(len(unknown))
    lengths, fits = scored(rows, np.ones(len(rows)))
    some = rows[::_CUT_EVERY]
    wanted = np.quantile(lengths, 0.02) ** random.random(len(some))
    cut_lengths, cut_fits = scored(some, np.minimum(wanted / lengths[some], 1))
    is_whole = np.arange(len(fits) + len(cut_fits)) < len(fits)
    return Baseline(np.append(lengths, cut_lengths), np.append(fits, cut_fits), is_whole)


def continued(baseline: Baseline, earlier: Baseline | None) -> Baseline:
    """Fill a baseline of a few new documents up from that of the earlier ones."""
    room = _DOCUMENTS[1] // 2 - len(baseline.fits)
    if earlier is None or room <= 0:
        return baseline
    kept = np.sort(np.random.default_rng(0).permutation(len(earlier.fits))[:room])
    return Baseline(*(np.append(a, b[kept]) for a, b in zip(baseline, earlier, strict=True)))


def _chosen(corpus: Corpus, random: np.random.Generator) -> Integers:
    """Return the positions of some documents that have words."""
    filled = np.flatnonzero(corpus.lengths)
    size = int(np.clip(_ENTRIES / corpus.distinct_words[filled].mean(), *_DOCUMENTS))
    return np.sort(random.permutation(filled)[:size])


def _counts(corpus: Corpus) -> tuple[sparse.csr_matrix, Integers]:
    """Return the counts, and each document's unknown tokens."""
    parts = [(chunk.counts, unknown_tokens(chunk)) for chunk in corpus.chunks()]
    counts, unknown = zip(*parts, strict=True)
    return sparse.vstack(counts, format="csr"), np.concatenate(unknown)


def _like(counts: sparse.csr_matrix, values: Integers) -> sparse.csr_matrix:
    """Return a matrix with other values in the same cells, zeros too."""
    return sparse.csr_matrix((values, counts.indices, counts.indptr), counts.shape)

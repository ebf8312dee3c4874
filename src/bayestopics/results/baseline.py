"""Noting, while the corpus is at hand, how well a fit explains ordinary documents."""

from copy import deepcopy
from functools import partial
from itertools import pairwise

import numpy as np
from scipy import sparse

from bayestopics.arrays import Array, Floats, Integers
from bayestopics.corpus import Corpus
from bayestopics.corpus.counts import totals
from bayestopics.corpus.rows import unknown_tokens
from bayestopics.execution.threads import Threads
from bayestopics.novelty.cooccurrence import Cooccurrence
from bayestopics.novelty.reference import Baseline, Deferred
from bayestopics.novelty.score import Closeness, Explainer
from bayestopics.results.fit import Fit

# The sample has about this many non-zero counts, within these numbers of documents.
_ENTRIES, _DOCUMENTS = 150_000, (200, 3000)
_CELLS_AT_ONCE = 1_000_000
_CUT_EVERY = 3


def baseline_of(fit: Fit, corpus: Corpus, earlier: Deferred | None = None) -> Deferred:
    """Take a sample of the fit's own documents, to score each as if it had been held out.

    If the fit had learned from others before, their baseline fills up a small sample.
    """
    random, in_documents = np.random.default_rng(0), fit.training.word_documents
    chosen = _chosen(corpus, random)
    documents = corpus.take(chosen)
    counts, unknown = _counts(documents)
    by_meaning = np.zeros(len(chosen))
    if closeness := Closeness.of(fit.posterior):
        batch, own = documents.batch(0, len(chosen)), fit.posterior.doc_topic[chosen]
        by_meaning = closeness.gains(batch, Threads(1), own.argmax(axis=1))
    if in_documents is None:
        in_documents = corpus.word_documents
    # Without the document, some of its words would have been too rare for the vocabulary.
    is_known = in_documents[counts.indices] > max(1, in_documents.min())
    explainer = Explainer.of(fit.as_fitted, fit.training.word_totals)
    scored = partial(_scored, counts, unknown, is_known, by_meaning, explainer, random)
    if earlier is None:
        return Deferred(scored)
    return Deferred(_filled(scored(earlier().cooccurrence), earlier()))


def _scored(
    counts: sparse.csr_matrix,
    unknown: Integers,  # Tokens, by document.
    is_known: Array,  # By non-zero count.
    by_meaning: Floats,
    explainer: Explainer,
    random: np.random.Generator,
    earlier: Cooccurrence | None = None,
) -> Baseline:
    full, random = totals(counts, 1) + unknown, deepcopy(random)  # So a retry draws the same.

    # Some documents are scored again, on a random share of their tokens.
    is_cut = np.arange(len(full)) % _CUT_EVERY == 0
    shares = np.minimum(np.quantile(full, 0.02) ** random.random(len(full)) / full, 1) * is_cut
    cut = counts.copy()
    cut.data = random.binomial(counts.data, np.repeat(shares, np.diff(counts.indptr)))
    lengths = np.append(full, totals(cut, 1) + random.binomial(unknown, shares))

    theta = explainer.proportions(counts)
    cooccurrence = Cooccurrence.of(theta, earlier)
    shown = [table.data * is_known for table in (counts, cut)]
    marks, runs = np.arange(0, counts.nnz, max(1, _CELLS_AT_ONCE // theta.shape[1])), []
    for start, stop in pairwise(np.unique([0, *counts.indptr.searchsorted(marks), len(full)])):
        own = [amounts[slice(*counts.indptr[[start, stop]])] for amounts in shown]
        run = slice(start, stop)
        runs.append(explainer.held_out_sums(cooccurrence, counts[run], theta[run], own))
    sums = np.hstack(runs).reshape(len(lengths), -1)  # The whole documents, then the cut ones.
    known = np.hstack([np.add.reduceat(amounts, counts.indptr[:-1]) for amounts in shown])
    fits = explainer.fits(sums, lengths - known) + np.tile(by_meaning, 2)
    is_whole, has_words = np.arange(len(fits)) < len(full), lengths > 0
    return Baseline(lengths[has_words], fits[has_words], is_whole[has_words], cooccurrence)


def _filled(baseline: Baseline, earlier: Baseline) -> Baseline:
    room = max(0, _DOCUMENTS[1] // 2 - len(baseline.fits))
    kept = np.sort(np.random.default_rng(0).permutation(len(earlier.fits))[:room])
    lengths, fits, is_whole = (
        np.append(own, before[kept]) for own, before in zip(baseline[:3], earlier[:3], strict=True)
    )
    return Baseline(lengths, fits, is_whole, baseline.cooccurrence)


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

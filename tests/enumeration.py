"""LDA's exact posterior on a corpus small enough to list every assignment of topics."""

from itertools import product

import numpy as np
from scipy.special import gammaln, logsumexp

TINY = np.array([[2, 1, 0], [0, 1, 1], [1, 0, 1]])


def tokens_of(counts):
    docs, words = np.nonzero(counts)
    return np.repeat(docs, counts[docs, words]), np.repeat(words, counts[docs, words])


def log_dirichlet_multinomial(table, prior):
    total = prior.sum(axis=-1)  # The prior may have a row for each of the table's.
    rows = gammaln(total) - gammaln(table.sum(axis=1) + total)
    return rows.sum() + (gammaln(table + prior) - gammaln(prior)).sum()


def log_joint(doc_counts, word_counts, alpha, beta):
    """ln p(W, Z), from the D × K and K × V tables."""
    return log_dirichlet_multinomial(doc_counts, alpha) + log_dirichlet_multinomial(
        word_counts, beta
    )


def enumerate_posterior(counts, alpha, beta):
    """Return the tables of every assignment, their posterior probabilities, and the evidence."""
    docs, words = tokens_of(counts)
    doc_tables, word_tables, n_topics = [], [], alpha.shape[-1]
    for topics in product(range(n_topics), repeat=len(docs)):
        doc_tables.append(np.zeros((len(counts), n_topics)))
        word_tables.append(np.zeros((n_topics, counts.shape[1])))
        np.add.at(doc_tables[-1], (docs, topics), 1)
        np.add.at(word_tables[-1], (topics, words), 1)
    logs = [log_joint(*pair, alpha, beta) for pair in zip(doc_tables, word_tables, strict=True)]
    evidence = logsumexp(logs)
    return np.array(doc_tables), np.array(word_tables), np.exp(logs - evidence), evidence


def features(doc_tables, word_tables):
    """Every count, and the product of every pair of counts, for each state."""
    cells = np.hstack([tables.reshape(len(tables), -1) for tables in (doc_tables, word_tables)])
    first, second = np.triu_indices(cells.shape[1])
    return np.hstack([cells, cells[:, first] * cells[:, second]])


def worst_z_score(doc_tables, word_tables, counts, alpha, beta, n_batches=50):
    """Compare a chain with the posterior, in standard errors that come from batch means."""
    exact_docs, exact_words, weights, _ = enumerate_posterior(counts, alpha, beta)
    exact = weights @ features(exact_docs, exact_words)
    seen = features(np.asarray(doc_tables, float), np.asarray(word_tables, float))
    means = seen.reshape(n_batches, -1, seen.shape[1]).mean(axis=1)
    # A feature that the chain never saw has at least the error of one sighting.
    errors = np.maximum(means.std(axis=0, ddof=1) / np.sqrt(n_batches), 1 / len(seen))
    return np.abs((means.mean(axis=0) - exact) / errors).max()

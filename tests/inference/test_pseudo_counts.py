"""Every algorithm is right under a prior on words that differs by topic."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from enumeration import TINY, log_joint, worst_z_score
from scipy import optimize, sparse, stats
from scipy.special import digamma, gammaln, logsumexp

import bayestopics as bt
from bayestopics.execution.grid import LocalGrid
from bayestopics.execution.threads import Threads
from bayestopics.inference.algorithm import Problem
from bayestopics.inference.lda import gibbs
from bayestopics.inference.lda.blocked import Blocked
from bayestopics.inference.lda.online import Online, Updates
from bayestopics.inference.lda.sampler import nonzeros
from bayestopics.inference.lda.variational import Variational
from bayestopics.inference.start import Random
from bayestopics.priors import DocumentPrior, Priors, WordPrior

ALPHA, BETA = np.array([0.4, 1.3]), np.array([0.2, 0.7, 1.5])
PSEUDO = np.array([[2, 0, 0], [1, 0, 3]])  # The first word is a keyword of both topics.
LIMIT = 5.0  # As for the samplers without them.


def problem(counts=TINY, beta=BETA, pseudo=PSEUDO):
    words = replace(WordPrior.of(beta, counts.shape[1]), pseudo=sparse.csr_matrix(pseudo.T))
    priors, grid = Priors(DocumentPrior(ALPHA), words), partial(LocalGrid, Threads(1))
    return Problem(bt.Corpus(counts), priors, 10_000, grid, n_blocks=2)


def tables(sampler, pseudo=PSEUDO):
    """Return the D × K and K × V counts of the documents' own tokens."""
    sizes, topics, counts = nonzeros(sampler.grid.words.band)
    words = np.zeros(pseudo.shape, int)
    words[topics, np.repeat(sampler.layout.word_order, sizes)] = counts
    return sampler.grid.docs.gather("counts")[:, :2].astype(int), words - pseudo


@pytest.mark.parametrize("kind", ["dense", "sparse", "blocked"])
def test_the_samplers_follow_the_enumerated_posterior(kind, monkeypatch):
    monkeypatch.setattr(gibbs, "is_sparse", lambda n_topics: kind == "sparse")
    sampler, states = (Blocked if kind == "blocked" else gibbs.Gibbs)(problem()), []
    sampler.start(None)
    for iteration in range(1, 4101):
        sampler.sweep(iteration)
        states.append(tables(sampler))
    docs, words = map(np.array, zip(*states[100:], strict=True))
    assert worst_z_score(docs, words, TINY, ALPHA, BETA + PSEUDO) < LIMIT
    assert worst_z_score(docs, words, TINY, ALPHA, BETA) > 2 * LIMIT
    assert sampler.monitored() == pytest.approx(log_joint(*states[-1], ALPHA, BETA + PSEUDO))


def test_the_blocked_objective_is_the_full_joint():
    sampler = Blocked(problem())
    sampler.start(None)
    sampler.sweep(1)
    (docs, words), objective, state = tables(sampler), sampler.objective(), sampler.grid
    theta = np.exp(state.docs.gather("logs"))
    phi = np.exp(state.words.gather("logs")[sampler.layout.word_rows].T)
    expected = np.sum(docs * np.log(theta)) + np.sum(words * np.log(phi))
    expected += sum(stats.dirichlet.logpdf(row, ALPHA) for row in theta)
    expected += sum(map(stats.dirichlet.logpdf, phi, BETA + PSEUDO))
    assert objective == pytest.approx(expected)


def test_a_learned_beta_is_the_likeliest_given_them():
    counts = bt.simulate.lda(30, 20, n_components=2, n_words=40, random_state=0).corpus.counts
    pseudo = np.random.default_rng(0).poisson(0.2, (2, 40)) * 5
    sampler = gibbs.Gibbs(problem(counts, None, pseudo))
    sampler.start(None)
    for iteration in range(1, 30):
        sampler.sweep(iteration)
    for _ in range(10):
        sampler.use_priors(sampler.likelier_priors())
    best = optimize.minimize_scalar(
        lambda beta: -log_joint(*tables(sampler, pseudo), ALPHA, beta + pseudo), bounds=(1e-3, 5)
    )
    assert sampler.priors.words.beta == pytest.approx(best.x, rel=1e-2)


def elbo(docs, words, beta):
    def logs(rows):
        return digamma(rows) - digamma(rows.sum(axis=1, keepdims=True))

    def divergence(rows, prior):
        prior = np.broadcast_to(prior, rows.shape)
        norms = [gammaln(x.sum(axis=1)).sum() - gammaln(x).sum() for x in (rows, prior)]
        return norms[0] - norms[1] + np.sum((rows - prior) * logs(rows))

    text = np.sum(TINY * logsumexp(logs(docs)[:, :, None] + logs(words), axis=1))
    return text - divergence(docs, ALPHA) - divergence(words, beta + PSEUDO)


@pytest.mark.parametrize("beta", [BETA, None])
def test_variational_bayes_raises_the_right_bound(beta):
    run, bounds = Variational(problem(beta=beta)), []
    run.start(Random())
    for iteration in range(1, 30):
        run.step(iteration, False)
        bounds.append(run.objective())
    found = run.finish()[0]
    assert np.diff(bounds).min() > -1e-9
    exact = elbo(found.doc_dirichlet, found.components, found.priors.words.rows)
    assert bounds[-1] == pytest.approx(exact)
    assert found.word_counts().sum(axis=0) == pytest.approx(TINY.sum(axis=0))


def test_online_bayes_ends_at_the_same_bound():
    run = Online(problem(), Updates(3, 0, 0))
    run.start(Random())
    for iteration in range(1, 60):
        run.step(iteration, False)
    bound, found = run.objective(), run.finish()[0]
    assert bound == pytest.approx(elbo(found.doc_dirichlet, found.components, BETA), rel=1e-3)
    assert found.word_counts().sum(axis=0) == pytest.approx(TINY.sum(axis=0))

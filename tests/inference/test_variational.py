"""VB and online VB against slow twins and the enumerated evidence."""

import numpy as np
import pytest
from enumeration import TINY, enumerate_posterior
from scipy import stats
from scipy.special import digamma, gammaln, logsumexp

import bayestopics as bt
from bayestopics.inference.lda import online
from bayestopics.priors.dirichlet import likeliest_prior

ALPHA, BETA = np.array([0.4, 1.3]), np.array([0.2, 0.7, 1.5])
COUNTS = np.random.default_rng(0).poisson(1.5, (12, 9))


def expected_logs(dirichlets):
    return digamma(dirichlets) - digamma(dirichlets.sum(axis=1, keepdims=True))


def divergence(dirichlet, prior):
    cross = gammaln(prior.sum()) - gammaln(prior).sum()
    cross += (prior - 1) @ expected_logs(dirichlet[None])[0]
    return -stats.dirichlet.entropy(dirichlet) - cross


def slow_update(counts, docs, words, alpha, beta):
    """Return the ELBO of α* and β*, and their next values."""
    logs = expected_logs(docs)[:, None, :] + expected_logs(words).T[None]
    norms = logsumexp(logs, axis=2)
    elbo = (counts * norms).sum() - sum(divergence(row, alpha) for row in docs)
    elbo -= sum(divergence(row, beta) for row in words)
    shared = counts[..., None] * np.exp(logs - norms[..., None])
    return elbo, alpha + shared.sum(axis=1), beta + shared.sum(axis=0).T


@pytest.mark.parametrize("scale", [1.0, 1e-4])
def test_updates_and_elbo_match_the_slow_twin(scale):
    """At the small scale, products of the factors underflow."""
    rng = np.random.default_rng(1)
    docs, words = rng.gamma(2, scale, (12, 3)), rng.gamma(2, scale, (3, 9))
    alpha, beta = rng.uniform(0.1, 2, 3), rng.uniform(0.1, 2, 9)
    model = bt.LDA(3, method="vb", doc_topic_prior=alpha, topic_word_prior=beta, max_iter=4, tol=0)
    model.set_params(doc_topic_init=docs, topic_word_init=words).fit(COUNTS)
    for elbo in model.trace_["objective"]:
        _, docs, words = slow_update(COUNTS, docs, words, alpha, beta)
        assert elbo == pytest.approx(slow_update(COUNTS, docs, words, alpha, beta)[0], rel=1e-10)
    np.testing.assert_allclose(model.doc_topic_dirichlet_, docs, rtol=1e-9)
    np.testing.assert_allclose(model.components_, words, rtol=1e-9)


@pytest.mark.parametrize("init", ["auto", "random"])
@pytest.mark.parametrize("prior", [None, 1e-8, 0.3])
def test_the_elbo_never_falls(init, prior):
    priors = {"doc_topic_prior": prior, "topic_word_prior": prior}
    model = bt.LDA(4, method="vb", init=init, max_iter=80, tol=0, random_state=0, **priors)
    elbo = model.fit(COUNTS).trace_["objective"].to_numpy()
    assert np.diff(elbo).min() > -1e-9 * abs(elbo[-1])
    assert elbo[-1] >= elbo[0]


def test_the_elbo_stays_below_the_evidence_and_the_fit_stops():
    model = bt.LDA(2, method="vb", doc_topic_prior=ALPHA, topic_word_prior=BETA, random_state=0)
    elbo = model.fit(TINY).trace_["objective"]
    evidence = enumerate_posterior(TINY, ALPHA, BETA)[3]
    assert elbo.max() < evidence
    assert model.converged_
    assert model.n_iter_ < 1000


def test_new_documents_get_a_fixed_point_of_the_update():
    model = bt.LDA(3, method="vb", doc_topic_prior=1.5, random_state=0).fit(COUNTS)
    docs, beta = model.transform_dirichlet(COUNTS), np.full(9, model.topic_word_prior_)
    _, again, _ = slow_update(COUNTS, docs, model.components_, model.doc_topic_prior_, beta)
    np.testing.assert_allclose(docs, again, atol=1e-3)
    np.testing.assert_allclose(model.transform(COUNTS), docs / docs.sum(axis=1, keepdims=True))


@pytest.mark.parametrize(("truth", "repeats"), [([0.1, 2.0, 0.7], 1), ([0.05], 300)])
def test_newton_finds_the_prior_with_given_mean_logs(truth, repeats):
    truth = np.array(truth)
    mean_logs, prior = digamma(truth) - digamma(repeats * truth.sum()), np.ones(len(truth))
    for _ in range(30):
        prior = likeliest_prior(mean_logs, prior, repeats)
    np.testing.assert_allclose(prior, truth, rtol=1e-5)


def test_an_online_update_matches_the_slow_twin(monkeypatch):
    monkeypatch.setattr(online, "TOLERANCE", 1e-6)  # The twin runs its documents to the end.
    words, alpha, beta = (
        np.random.default_rng(2).gamma(2, 1, (3, 9)),
        np.full(3, 2.0),
        np.full(9, 0.2),
    )
    model = bt.LDA(3, method="online", doc_topic_prior=2, topic_word_prior=0.2, total_samples=60)
    model.set_params(topic_word_init=words).partial_fit(COUNTS)
    docs = np.ones((12, 3))
    for _ in range(300):
        _, docs, target = slow_update(COUNTS, docs, words, alpha, beta)
    weight = 11**-0.7
    expected = (1 - weight) * words + weight * (beta + (target - beta) * 60 / 12)
    np.testing.assert_allclose(model.components_, expected, rtol=1e-4)


def test_a_stream_survives_saving_and_finds_the_topics(tmp_path):
    truth = bt.datasets.planted_topics(random_state=0)
    batches = [truth.corpus.take(np.arange(first, 80, 4)) for first in range(4)] * 10
    whole, broken = (bt.LDA(3, method="online", random_state=0) for _ in range(2))
    for number, batch in enumerate(batches):
        whole.partial_fit(batch)
        broken.partial_fit(batch)
        if number == 2:
            broken.save(tmp_path / "model")
            broken = bt.load(tmp_path / "model").partial_fit(np.zeros((1, 5), int))
    np.testing.assert_array_equal(whole.topic_word_, broken.topic_word_)
    assert whole.n_iter_ == 40
    assert whole.word_totals_.sum() == 10 * 8000
    assert np.abs(whole.topic_word_[:, None] - truth.topic_word).max(axis=2).min(axis=0).max() < 0.1


def test_partial_fit_belongs_to_the_online_method():
    assert not hasattr(bt.LDA(), "partial_fit")


def test_vb_on_kos_reaches_a_good_optimum(data):
    train, _ = bt.datasets.kos(data / "kos")
    model = bt.LDA(
        20, method="vb", search=False, doc_topic_prior=0.05, topic_word_prior=0.05, random_state=0
    )
    assert model.fit(train).trace_["objective"].iloc[-1] / train.lengths.sum() >= -7.66

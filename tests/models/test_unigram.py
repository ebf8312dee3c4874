import numpy as np
import pytest
from scipy import stats
from scipy.special import gammaln
from sklearn.utils.estimator_checks import check_estimator

import bayestopics as bt

COUNTS = np.array([[9, 0, 1, 0], [0, 0, 0, 0], [7, 3, 0, 0]])
TOTALS = np.array([16, 3, 1, 0])


def evidence(beta):
    """ln p(W): the Dirichlet-multinomial without its coefficient."""
    coefficient = gammaln(TOTALS.sum() + 1) - gammaln(TOTALS + 1).sum()
    return stats.dirichlet_multinomial.logpmf(TOTALS, np.full(4, beta), 20) - coefficient


@pytest.mark.parametrize("beta", [0.1, 1e-8, np.array([1.0, 2, 3, 4])], ids=str)
def test_posterior_is_counts_plus_prior(beta):
    model = bt.Unigram(beta).fit(COUNTS)
    predictive = (TOTALS + beta) / (TOTALS + beta).sum()
    np.testing.assert_allclose(model.components_, [TOTALS + beta])
    np.testing.assert_allclose(model.topic_word_, [predictive])
    np.testing.assert_allclose(model.score_samples(COUNTS), COUNTS @ np.log(predictive))
    assert model.trace_["objective"].tolist() == pytest.approx([evidence(beta)])
    assert model.doc_topic_.tolist() == model.transform(COUNTS).tolist() == [[1], [1], [1]]
    assert model.converged_
    assert model.draws_ is None


def test_maximum_likelihood_gives_minus_infinity_and_never_nan():
    model = bt.Unigram(topic_word_prior=0).fit(COUNTS)
    np.testing.assert_allclose(model.topic_word_, [TOTALS / 20])
    new = [[1, 0, 0, 0], [1, 0, 0, 1], [0, 0, 0, 0]]
    np.testing.assert_allclose(model.score_samples(new), [np.log(0.8), -np.inf, 0])
    assert model.perplexity(new) == np.inf
    assert model.trace_["objective"][0] == pytest.approx(model.score_samples(COUNTS).sum())
    assert np.isfinite(model.topic_word_interval(0.9)).all()


def test_a_learned_prior_maximises_the_evidence():
    beta = bt.Unigram(None).fit(COUNTS).topic_word_prior_
    assert evidence(beta) > max(evidence(0.999 * beta), evidence(1.001 * beta))


def test_counts_past_two_to_the_31():
    model = bt.Unigram(0).fit([[3 * 2**31, 1], [2**31, 2**33 - 1]])
    np.testing.assert_array_equal(model.components_, [[2**33, 2**33]])


@pytest.mark.parametrize("beta", [-1, np.nan, "much", [1, 2]], ids=str)
def test_a_bad_prior_is_named(beta):
    with pytest.raises(bt.InputError, match="topic_word_prior"):
        bt.Unigram(beta).fit(COUNTS)


@pytest.mark.parametrize("beta", [0, None])
def test_save_and_load(tmp_path, beta):
    model = bt.Unigram(beta).fit(COUNTS)
    model.save(tmp_path / "model.topics")
    loaded = bt.load(tmp_path / "model.topics")
    assert loaded.get_params() == model.get_params()
    np.testing.assert_array_equal(loaded.components_, model.components_)


def test_scikit_learn_accepts_it():
    check_estimator(bt.Unigram(), on_skip=None)


def test_kos(data):
    train, test = bt.datasets.kos(data / "kos")
    likeliest, bayesian = bt.Unigram(0).fit(train), bt.Unigram(0.1).fit(train)
    top = likeliest.topics(3)
    assert top["word"].tolist() == ["bush", "kerry", "november"]
    assert (top["probability"] * 271_898).tolist() == pytest.approx([3833, 2631, 2287])
    assert likeliest.score_samples(test["2528"])[0] == -np.inf
    assert np.isneginf(likeliest.score_samples(test)).sum() == 25
    assert bayesian.score_samples(test["2001"])[0] == pytest.approx(-3691.2168, abs=1e-4)
    assert bayesian.per_word_log_likelihood(test["2001"])[0] == pytest.approx(-8.38913, abs=1e-5)
    assert bayesian.score_samples(test["2528"])[0] == pytest.approx(-1476.0929, abs=1e-4)
    assert bayesian.perplexity(test) == pytest.approx(2697.107, abs=1e-3)

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV

import bayestopics as bt
from bayestopics.posterior.content import halves

QUICK = {"max_iter": 40, "tol": 0, "random_state": 0, "n_jobs": 1}
MODELS = {
    **{m: bt.LDA(3, method=m, **QUICK) for m in ("gibbs", "blocked", "vb", "online")},
    "mixture": bt.Mixture(3, **QUICK),
    "unigram": bt.Unigram(n_jobs=1),
}
METHODS = ["whole", "completion"]
WORDS = [f"w{number}" for number in range(60)]


@pytest.fixture(scope="module")
def split():
    drawn = bt.simulate.lda(260, 50, n_components=5, vocabulary=WORDS, random_state=0)
    return drawn.corpus.split(60, random_state=0)


@pytest.fixture(scope="module", params=MODELS)
def model(request, split):
    return clone(MODELS[request.param]).fit(split[0])


@pytest.mark.slow
@pytest.mark.parametrize("method", METHODS)
def test_a_score_depends_on_the_document_alone(model, split, method, tmp_path):
    test = split[1]
    scores = model.score_samples(test, method)
    assert np.isfinite(scores).all()
    assert np.array_equal(model.score_samples(test[::-3], method), scores[::-3])
    assert model.score_samples(test.counts[7], method)[0] == scores[7]
    reordered = bt.Corpus(test.counts[:, ::-1], WORDS[::-1])
    assert np.array_equal(model.score_samples(reordered, method), scores)
    model.save(tmp_path / "model")
    test.save(tmp_path / "test.corpus")
    loaded = bt.load(tmp_path / "model").set_params(n_jobs=3)
    assert np.array_equal(loaded.score_samples(bt.read(tmp_path / "test.corpus"), method), scores)
    ten_times = test.take(np.tile(np.arange(len(test)), 10))
    assert model.perplexity(ten_times, method) == pytest.approx(model.perplexity(test, method))


def test_the_units_agree(model):
    counts = np.zeros((3, 60), int)
    counts[0, :7], counts[2, 20:24] = 1, 3
    scores, nats = model.score_samples(counts), model.per_word_log_likelihood(counts)
    assert scores[1] == 0
    np.testing.assert_allclose(nats, scores / [7, np.nan, 12])
    np.testing.assert_allclose(model.per_word_log_likelihood(counts, "bits"), -nats / np.log(2))
    assert model.score(counts) == scores.sum()
    assert model.perplexity(counts) == pytest.approx(np.exp(-scores.sum() / 19))


def test_completion_scores_one_half_given_the_other(model, split):
    seen, scored = halves(split[1])
    expected = (scored.toarray() * np.log(model.transform(seen) @ model.topic_word_)).sum(axis=1)
    assert model.score_samples(split[1], "completion") == pytest.approx(expected)
    perplexity = np.exp(-expected.sum() / scored.sum())
    assert model.perplexity(split[1], "completion") == pytest.approx(perplexity)


def test_unknown_words_are_counted_and_not_scored(model):
    known, mixed = [["w1", "w2"]], [["w1", "zebra", "w2", "zebra"]]
    assert model.unknown_tokens(mixed + known).tolist() == [2, 0]
    with pytest.warns(UserWarning, match=r"2 tokens \(50%\)"):
        assert model.perplexity(mixed) == model.perplexity(known)
    with pytest.warns(UserWarning, match="100%"), pytest.raises(bt.InputError, match="nothing"):
        model.perplexity([["zebra"]])


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in MODELS if name != "unigram"])
def test_perplexity_improves_up_to_the_planted_number_of_topics(name, split):
    train, test = split
    if name == "mixture":
        drawn = bt.simulate.mixture(260, 50, class_weights=[0.2] * 5, n_words=60, random_state=0)
        train, test = drawn.corpus.split(60, random_state=0)
    model = clone(MODELS[name]).set_params(topic_word_prior=0.1, max_iter=150)
    fits = {k: clone(model).set_params(n_components=k).fit(train) for k in (1, 2, 3, 5, 10)}
    for method in METHODS:
        curve = {k: fit.perplexity(test, method) for k, fit in fits.items()}
        unigram = bt.Unigram(0.1).fit(train).perplexity(test, method)
        assert curve[1] == pytest.approx(unigram, rel=1e-5)
        assert curve[1] > curve[2] > curve[3] > curve[5]
        assert curve[10] > 0.98 * curve[5]


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in MODELS if name != "unigram"])
def test_more_topics_than_documents_and_tiny_priors_score_finitely(name, split):
    extreme = {"n_components": 1000, "doc_topic_prior": 1e-8, "topic_word_prior": 1e-8}
    model = clone(MODELS[name]).set_params(**extreme, max_iter=4).fit(split[0][:5])
    for method in METHODS:
        assert np.isfinite(model.score_samples(split[1][:3], method)).all()


def test_grid_search_picks_by_held_out_likelihood(split):
    search = GridSearchCV(MODELS["gibbs"], {"n_components": [1, 5]}, cv=2, error_score="raise")
    for X in (split[0], split[0].counts):
        assert search.fit(X).best_params_ == {"n_components": 5}


def test_bad_requests_are_refused(model, split):
    with pytest.raises(bt.InputError, match="'whole', 'completion'"):
        model.perplexity(split[1], method="bound")
    with pytest.raises(bt.InputError, match="'nats', 'bits'"):
        model.per_word_log_likelihood(split[1], unit="bans")
    with pytest.raises(NotFittedError):
        clone(model).score(split[1])


def test_a_fitted_model_simulates_documents_that_it_finds_likely(model, split):
    drawn = model.simulate(random_state=0)
    assert drawn.corpus.shape == split[0].shape
    assert drawn.corpus.vocabulary == WORDS
    assert (drawn.labels is not None) == isinstance(model, bt.Mixture)
    assert model.perplexity(drawn.corpus) == pytest.approx(model.perplexity(split[0]), rel=0.15)
    assert model.simulate(lengths=[3, 0, 9]).corpus.lengths.tolist() == [3, 0, 9]


def test_chains_for_new_documents(split):
    model, test = clone(MODELS["gibbs"]).fit(split[0]), split[1][:6]
    chains = model.sample_doc_topic(test, 2000, start=[1, 0, 0])
    assert chains.shape == (6, 2001, 3)
    assert chains[:, 100:].mean(axis=1) == pytest.approx(model.transform(test), abs=0.05)
    assert np.array_equal(model.sample_doc_topic(test[4:5], 9, start=[1, 0, 0])[0], chains[4, :10])
    assert not np.array_equal(*(model.sample_doc_topic(test, 1, random_state=s) for s in (1, 2)))
    model.set_params(doc_topic_prior=1).fit(split[0])
    means = [
        model.sample_doc_topic(test, 2000, topic_word=topics).mean(axis=1)
        for topics in (model.topic_word_, model.topic_word_[::-1])
    ]
    assert means[0] == pytest.approx(means[1][:, ::-1], abs=0.03)
    with pytest.raises(bt.InputError, match="start must have the shape 3"):
        model.sample_doc_topic(test, start=[1, 0])


def test_the_published_kos_values(data):
    train, test = bt.datasets.kos(data)
    likeliest, bayesian = bt.Unigram(0).fit(train), bt.Unigram(0.1).fit(train)
    top = likeliest.topics(3)
    assert top["word"].tolist() == ["bush", "kerry", "november"]
    assert (top["probability"] * 271_898).tolist() == pytest.approx([3833, 2631, 2287])
    scores = likeliest.score_samples(test)
    assert scores[test.position(2528)] == -np.inf
    assert (np.isneginf(scores).sum(), np.isfinite(scores).sum()) == (25, 1405)
    assert likeliest.perplexity(test) == np.inf
    assert bayesian.score_samples(test[2001])[0] == pytest.approx(-3691.2168, abs=5e-5)
    assert bayesian.per_word_log_likelihood(test[2001])[0] == pytest.approx(-8.38913, abs=5e-6)
    assert bayesian.score_samples(test[2528])[0] == pytest.approx(-1476.0929, abs=5e-5)
    assert bayesian.perplexity(test) == pytest.approx(2697.107, abs=5e-4)

"""What users rely on in LDA, for every method."""

import multiprocessing
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from enumeration import tokens_of
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import bayestopics as bt

COUNTS = np.random.default_rng(0).poisson(0.8, (20, 15))
# Large enough for a fit to use three threads, and to cut its tables into bands.
LARGE = sparse.random(2500, 3000, 0.005, "csr", rng=0, data_rvs=lambda n: np.arange(n) % 3 + 1)


@pytest.fixture(params=["gibbs", "blocked", "vb", "online"])
def lda(request):
    def make(n_topics=3, **settings):
        short = {"max_iter": 12, "tol": 0, "random_state": 0}
        return bt.LDA(n_topics, method=request.param, **short | settings)

    return make


def assert_same(a, b):
    for name in ("topic_word_", "doc_topic_", "doc_topic_prior_", "topic_word_prior_", "trace_"):
        np.testing.assert_array_equal(getattr(a, name), getattr(b, name))


def assert_rows_are_distributions(*tables):
    for rows in tables:
        assert (rows >= 0).all()
        np.testing.assert_allclose(rows.sum(axis=1), 1)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_it_is_a_scikit_learn_estimator(lda):
    check_estimator(lda(max_iter=4, n_chains=1))


def test_it_follows_a_vectorizer_in_a_pipeline():
    texts = ["rain wind cloud rain", "goal team match goal"] * 10
    pipeline = make_pipeline(CountVectorizer(), bt.LDA(2, random_state=0)).fit(texts)
    assert sorted(pipeline.transform(["wind cloud", "team goal"]).argmax(axis=1)) == [0, 1]


@pytest.mark.slow
def test_threads_change_no_bit(lda):
    one, *others = (lda(60, max_iter=4, n_jobs=n_jobs).fit(LARGE) for n_jobs in (1, 2, 3))
    for other in others:
        assert_same(one, other)
        np.testing.assert_array_equal(one.transform(LARGE[:900]), other.transform(LARGE[:900]))


@pytest.mark.slow
@pytest.mark.parametrize("n_topics", [9, 300])
def test_threads_change_no_bit_of_learned_priors_or_draws(n_topics):
    one, three = (
        bt.LDA(n_topics, search=False, max_iter=130, tol=0, random_state=1, n_jobs=n_jobs).fit(
            LARGE
        )
        for n_jobs in (1, 3)
    )
    assert_same(one, three)
    assert len(set(one.doc_topic_prior_)) > 1
    for a, b in zip(one.draws_, three.draws_, strict=True):
        assert (a.word_counts != b.word_counts).nnz == (a.doc_counts != b.doc_counts).nnz == 0


@pytest.mark.slow
def test_a_new_process_with_no_main_guard_gives_the_same_bits(tmp_path):
    np.save(tmp_path / "counts.npy", COUNTS)
    (tmp_path / "script.py").write_text(
        "import numpy as np, bayestopics as bt\n"
        "bt.LDA(3, random_state=5).fit(np.load('counts.npy')).save('model')"
    )
    subprocess.run([sys.executable, "script.py"], cwd=tmp_path, check=True)
    assert_same(bt.load(tmp_path / "model"), bt.LDA(3, random_state=5).fit(COUNTS))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_fits_work_in_threads_and_forks():
    def fit(_=None):
        return bt.LDA(5, max_iter=6, tol=0, random_state=0, n_jobs=2).fit(LARGE).topic_word_

    expected = fit()
    with ThreadPoolExecutor(2) as pool:
        for found in pool.map(fit, range(2)):
            np.testing.assert_array_equal(found, expected)
    child = multiprocessing.get_context("fork").Process(
        target=lambda: np.testing.assert_array_equal(fit(), expected)
    )
    child.start()
    child.join(60)
    assert child.exitcode == 0


@pytest.mark.slow
def test_a_drawn_seed_is_kept_and_repeats_the_fit(lda):
    first, second = lda(random_state=None).fit(COUNTS), lda(random_state=None).fit(COUNTS)
    assert not np.array_equal(first.topic_word_, second.topic_word_)
    assert_same(first, lda(random_state=first.seed_).fit(COUNTS))


def test_every_form_of_matrix_gives_the_same_fit_and_is_left_alone(lda):
    docs, words = tokens_of(COUNTS)
    repeated = sparse.coo_matrix((np.ones(len(docs)), (docs[::-1], words[::-1])), COUNTS.shape)
    frozen = COUNTS.astype(np.uint8)
    frozen.flags.writeable = False
    expected = lda().fit(COUNTS)
    for matrix in (repeated, frozen, sparse.csc_array(COUNTS), COUNTS * 1.0):
        assert_same(lda().fit(matrix), expected)
    assert repeated.nnz == len(docs)


@pytest.mark.slow
@pytest.mark.parametrize(("n_topics", "prior"), [(1, None), (1000, None), (30, 1e-8), (300, 1e-8)])
def test_extreme_settings_give_finite_results(lda, n_topics, prior):
    model = lda(n_topics, doc_topic_prior=prior, topic_word_prior=prior).fit(COUNTS)
    assert_rows_are_distributions(model.topic_word_, model.doc_topic_, model.transform(COUNTS))
    assert np.isfinite(model.trace_["objective"]).all()
    assert np.isfinite(model.perplexity(COUNTS))


def test_one_topic_is_the_unigram(lda):
    model = lda(1, topic_word_prior=0.1).fit(COUNTS)
    np.testing.assert_allclose(model.topic_word_, bt.Unigram(0.1).fit(COUNTS).topic_word_)


def test_a_vector_alpha_goes_along_topics_and_is_an_empty_document_s_mean(lda):
    alpha = np.array([1.0, 10, 100])
    model = lda(doc_topic_prior=alpha).fit([[2, 1], [0, 0], [1, 3]])
    np.testing.assert_array_equal(model.doc_topic_prior_, alpha)
    np.testing.assert_allclose(model.doc_topic_[1], alpha / 111)
    np.testing.assert_allclose(model.transform([[0, 0]])[0], alpha / 111)
    assert (model.doc_topic_.argmax(axis=1) == 2).all()


@pytest.mark.slow
def test_counts_past_sixteen_bits_keep_their_totals(lda):
    counts = np.array([[60_000, 9_000], [60_000, 1]], np.uint16)
    model = lda(1, topic_word_prior=1, learning_decay=0, max_iter=2).fit(counts)
    np.testing.assert_allclose(model.components_, [[120_001, 9_002]])


def test_counts_past_31_bits_are_right_or_refused():
    counts = np.array([[3 * 10**9, 5], [1, 2]])
    model = bt.LDA(1, method="vb", init="random", topic_word_prior=1).fit(counts)
    np.testing.assert_allclose(model.components_, [[3 * 10**9 + 2, 8]])
    model = bt.LDA(1, method="vb", topic_word_prior=1).fit(counts)
    np.testing.assert_allclose(model.components_, [[3 * 10**9 + 2, 8]])
    for method in ("gibbs", "blocked"):
        with pytest.raises(bt.InputError, match=r"2\^31"):
            bt.LDA(2, method=method).fit(counts)


def test_transform_is_independent_of_the_batch_and_changes_nothing(lda):
    model = lda().fit(COUNTS)
    before, rows = model.topic_word_.copy(), model.transform(COUNTS)
    np.testing.assert_array_equal(model.transform(COUNTS[::-1])[::-1], rows)
    for doc in (0, 7):
        np.testing.assert_array_equal(model.transform(COUNTS[[doc]])[0], rows[doc])
    np.testing.assert_array_equal(model.topic_word_, before)


@pytest.mark.slow
def test_transform_matches_its_slow_twin_and_is_near_the_posterior_mean():
    model = bt.LDA(3, doc_topic_prior=0.5, random_state=0)
    model.fit(bt.datasets.planted_topics(random_state=0).corpus)
    doc = np.array([[3, 2, 1, 2, 0]])
    phi = model.topic_word_[:, tokens_of(doc)[1]].T
    shares = np.zeros_like(phi)
    for _ in range(200):
        shares = phi * (shares.sum(axis=0) - shares + 0.5)
        shares /= shares.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(model.transform(doc)[0], (shares.sum(axis=0) + 0.5) / 9.5, atol=1e-3)
    exact = model.sample_doc_topic(doc, 20_000)[0, 100:].mean(axis=0)
    np.testing.assert_allclose(model.transform(doc)[0], exact, atol=0.03)


@pytest.mark.slow
def test_priors_are_learned_unless_given():
    alpha = np.array([0.1, 0.3, 0.9])
    truth = bt.simulate.lda(
        600,
        60,
        n_components=3,
        n_words=300,
        doc_topic_prior=alpha,
        topic_word_prior=0.04,
        random_state=0,
    )
    model = bt.LDA(3, random_state=0).fit(truth.corpus)
    np.testing.assert_allclose(np.sort(model.doc_topic_prior_), alpha, rtol=0.25)
    assert model.topic_word_prior_ == pytest.approx(0.04, rel=0.3)
    assert model.converged_
    assert (model.chains_["n_iter"] - model.chains_["burn_in"]).sum() >= 680
    assert model.set_params(topic_word_prior=0.5).fit(truth.corpus).topic_word_prior_ == 0.5


def test_the_cap_is_reported_and_tol_zero_runs_to_it(lda):
    with pytest.warns(ConvergenceWarning, match="max_iter=2 "):
        assert not lda(max_iter=2, tol=None).fit(COUNTS).converged_
    model = lda(max_iter=12, evaluate_every=4).fit(COUNTS)
    assert model.n_iter_ == 12
    assert list(model.trace_["iteration"]) == [4, 8, 12]
    assert_rows_are_distributions(lda(max_iter=1).fit(COUNTS).doc_topic_)


def test_without_a_search_more_chains_and_a_finer_trace_change_no_topic(lda):
    plain = lda(search=False).fit(COUNTS)
    more = lda(search=False, n_chains=2, evaluate_every=3).fit(COUNTS)
    np.testing.assert_array_equal(plain.topic_word_, more.topic_word_)
    assert set(more.trace_["chain"]) == {0, 1}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"n_components": 0}, "number of topics"),
        ({"n_components": 2.5}, "whole number"),
        ({"method": "em"}, "method must be one of"),
        ({"doc_topic_prior": [1, 2]}, "one per topic"),
        ({"topic_word_prior": 0}, "must be positive"),
        ({"topic_word_prior": float("nan")}, "must be positive"),
        ({"max_iter": 0}, "max_iter"),
        ({"tol": -1}, "tol"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"random_state": -1}, "seed"),
        ({"topic_word_init": np.ones((20, 15))}, "is for method"),
        ({"method": "vb", "topic_word_init": np.ones((15, 20))}, "shape"),
    ],
)
def test_a_bad_setting_is_named(settings, message):
    with pytest.raises(bt.InputError, match=message):
        bt.LDA(**settings).fit(COUNTS)


def test_a_job_too_large_for_memory_is_refused():
    wide = sparse.csr_matrix(([1], ([0], [0])), shape=(1, 2_000_000))
    with pytest.raises(bt.InputError, match="GB"):
        bt.LDA(50_000).fit(wide)


def test_an_unfitted_model_says_so(tmp_path):
    for use in (
        lambda m: m.transform(COUNTS),
        lambda m: m.topics(),
        lambda m: m.save(tmp_path / "m"),
    ):
        with pytest.raises(NotFittedError):
            use(bt.LDA())


def test_default_fit_of_kos_predicts_well(data):
    train, test = bt.datasets.kos(data / "kos")
    model = bt.LDA(20, random_state=0).fit(train)
    assert model.converged_
    assert model.perplexity(test, method="completion") < 1700

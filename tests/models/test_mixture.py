import json

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, sparse
from scipy.special import gammaln, softmax
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score
from sklearn.utils.estimator_checks import check_estimator

import bayestopics as bt
from bayestopics.cli import main
from bayestopics.fitting import checkpoint
from bayestopics.inference.mixture import consensus
from bayestopics.inference.mixture import partition as mixture_partition
from bayestopics.inference.mixture.gibbs import MixtureGibbs

RANDOM = np.random.default_rng(0)
TRUTH = np.arange(90) % 3
COUNTS = RANDOM.multinomial(25, RANDOM.dirichlet(np.full(40, 0.2), 3)[TRUTH])
# So short that classes come and go, and labels have to be matched.
SHORT = RANDOM.multinomial(3, RANDOM.dirichlet(np.full(40, 0.2), 3)[TRUTH])


def fit(counts, n_components=5, **settings):
    settings = {"max_iter": 60, "tol": 0, "random_state": 0} | settings
    return bt.Mixture(n_components, **settings).fit(counts)


def assert_same(a, b):
    for name in ("topic_word_", "doc_topic_", "class_weights_", "assignments_trace_", "trace_"):
        np.testing.assert_array_equal(getattr(a, name), getattr(b, name))
    for first, second in zip(a.draws_, b.draws_, strict=True):
        assert (first.word_counts != second.word_counts).nnz == 0


def assert_sound(model, counts):
    for rows in (model.topic_word_, model.doc_topic_, model.transform(counts)):
        assert (rows >= 0).all()
        np.testing.assert_allclose(rows.sum(axis=1), 1, rtol=1e-12)
    assert np.isfinite(model.trace_["objective"]).all()
    assert np.isfinite(model.score_samples(counts)).all()


def test_defaults_find_planted_classes_and_leave_the_rest_empty():
    model = bt.Mixture(10, random_state=0).fit(COUNTS)
    assert model.converged_
    assert adjusted_rand_score(TRUTH, model.labels_) == 1
    assert model.empty_topics_.sum() == 7
    np.testing.assert_array_equal(model.predict(COUNTS), model.labels_)


def test_learned_priors_maximise_the_log_joint():
    model = bt.Mixture(10, random_state=0).fit(COUNTS)
    members = np.eye(10)[TRUTH]

    def best(table):
        def loss(prior):
            total = prior * table.shape[1]
            cells = gammaln(table + prior) - gammaln(prior)
            return (gammaln(table.sum(axis=1) + total) - gammaln(total)).sum() - cells.sum()

        return optimize.minimize_scalar(loss, bounds=(1e-3, 10)).x

    assert model.topic_word_prior_ == pytest.approx(best(members.T @ COUNTS), rel=0.02)
    assert model.doc_topic_prior_ == pytest.approx(best(members.sum(axis=0)[None]), rel=0.02)


def test_given_priors_stay_and_give_the_predictives():
    alpha, beta = np.array([1.0, 10, 100]), np.array([0.01, 0.02, 0.03])
    counts = 500 * np.eye(3, dtype=int)
    model = fit(counts, 3, doc_topic_prior=alpha, topic_word_prior=beta)
    np.testing.assert_array_equal(model.doc_topic_prior_, alpha)
    np.testing.assert_array_equal(model.topic_word_prior_, beta)
    np.testing.assert_allclose(model.class_weights_, (1 + alpha) / 114)
    np.testing.assert_allclose(model.class_weights_trace_[-1], (1 + alpha) / 114)
    np.testing.assert_allclose(model.components_[model.labels_], counts + beta)
    new = np.array([[1, 2, 0]])
    joint = np.log(model.class_weights_) + new @ np.log(model.topic_word_).T
    np.testing.assert_allclose(model.transform(new), softmax(joint, axis=1))
    np.testing.assert_allclose(model.score_samples(new), np.log(np.exp(joint).sum()))


@pytest.mark.slow
@pytest.mark.parametrize(("n_components", "search"), [(2, False), (2, True), (20, True)])
def test_very_long_documents_fall_into_their_two_groups(n_components, search):
    topics = np.kron(np.eye(2), np.full(50, 1 / 50))
    counts = np.random.default_rng(0).multinomial(5000, topics[[0, 0, 1, 1]])
    for seed in range(5):
        model = fit(counts, n_components, search=search, random_state=seed)
        assert adjusted_rand_score([0, 0, 1, 1], model.labels_) == 1
        assert model.doc_topic_.max(axis=1).min() > 0.999


def test_lone_documents_are_not_averaged_over_the_empty_classes():
    counts = 200 * np.eye(4, dtype=int)
    model = fit(counts, 30)
    assert model.doc_topic_.max(axis=1).min() > 0.999
    assert np.diag(model.topic_word_[model.labels_]).min() > 0.99


def test_averages_survive_label_switching():
    # Small enough for the two classes to trade places every few sweeps.
    counts = np.repeat(2 * np.eye(2, dtype=int), 3, axis=0)
    model = fit(counts, 2, doc_topic_prior=1, topic_word_prior=1, max_iter=2000)
    assert adjusted_rand_score([0, 0, 0, 1, 1, 1], model.labels_) == 1
    assert model.topic_word_.max(axis=1).min() > 0.7


def test_an_empty_document_gets_the_class_weights_and_changes_no_count():
    counts = np.insert(COUNTS, 1, 0, axis=0)
    model = fit(counts, doc_topic_prior=1)
    np.testing.assert_array_equal(model.doc_topic_[1], model.class_weights_)
    np.testing.assert_array_equal(model.transform(counts)[1], model.class_weights_)
    assert (model.assignments_trace_[:, 1] == -1).all()
    assert np.sort(model.class_weights_trace_[-1]) * 95 == pytest.approx([1, 1, 31, 31, 31])
    assert len(model.draws_) > 1
    for draw in model.draws_:
        assert draw.doc_counts.sum(axis=1).A1.tolist() == (counts.sum(axis=1) > 0).tolist()
        np.testing.assert_array_equal(draw.word_counts.toarray(), counts.T @ draw.doc_counts)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("n_components", "prior"), [(1, None), (1000, None), (1000, 1e-8), (5, 1e-12), (5, 1e12)]
)
def test_extreme_settings_give_finite_results(n_components, prior):
    model = fit(COUNTS, n_components, doc_topic_prior=prior, topic_word_prior=prior, max_iter=30)
    assert_sound(model, COUNTS)


@pytest.mark.parametrize("counts", [[[1]], [[0, 0], [0, 2]], [[1], [2]]], ids=str)
@pytest.mark.parametrize("max_iter", [1, 40])
def test_the_smallest_corpora(counts, max_iter):
    assert_sound(fit(counts, max_iter=max_iter), counts)


def test_one_class_is_the_unigram():
    model, unigram = fit(COUNTS, 1, topic_word_prior=0.1), bt.Unigram(0.1).fit(COUNTS)
    np.testing.assert_allclose(model.topic_word_, unigram.topic_word_)
    assert model.trace_["objective"].iloc[-1] == pytest.approx(unigram.trace_["objective"][0])


def test_huge_counts_are_right_or_refused():
    counts = np.kron(np.eye(2, dtype=int), np.full((2, 3), 10**9))
    model = fit(counts, 2, topic_word_prior=1)
    np.testing.assert_allclose(model.components_[model.labels_], 2 * counts + 1, rtol=1e-12)
    with pytest.raises(bt.InputError, match=r"2\^31"):
        fit([[2**31, 1], [1, 1]])


def test_a_seed_gives_one_result(monkeypatch):
    model = fit(SHORT)
    assert not np.array_equal(fit(SHORT, random_state=1).doc_topic_, model.doc_topic_)
    assert_same(fit(sparse.csc_matrix(SHORT.astype(np.uint8)), n_jobs=3), model)
    monkeypatch.setattr(mixture_partition, "WORK_PER_CALL", 100)
    assert_same(fit(SHORT), model)


@pytest.mark.slow
@pytest.mark.parametrize("last", [17, 30, 104])
def test_an_interrupted_fit_ends_on_the_same_bits(tmp_path, monkeypatch, last):
    whole, step, steps = fit(SHORT), MixtureGibbs.step, []

    def fragile_step(self, iteration, averaging):
        steps.append(iteration)
        if len(steps) == last + 1:
            raise KeyboardInterrupt
        step(self, iteration, averaging)

    monkeypatch.setattr(MixtureGibbs, "step", fragile_step)
    monkeypatch.setattr(checkpoint, "SHORTEST_WAIT", 0)
    monkeypatch.setattr(checkpoint, "WAIT_PER_SAVE", 0)
    model = bt.Mixture(**whole.get_params())
    with pytest.raises(KeyboardInterrupt):
        model.fit(SHORT, checkpoint=tmp_path)
    assert_same(model.fit(SHORT, checkpoint=tmp_path), whole)
    assert len(steps) == 4 * 60 + 1


def test_a_saved_fit_is_the_same_and_can_go_on(tmp_path):
    model = fit(COUNTS, max_iter=260)
    model.save(tmp_path / "model.topics")
    loaded = bt.load(tmp_path / "model.topics")
    assert_same(loaded, model)
    loaded.set_params(warm_start=True, max_iter=300).fit(COUNTS)
    assert_same(loaded, fit(COUNTS, max_iter=300))


def test_search_must_be_a_boolean():
    with pytest.raises(bt.InputError, match="search"):
        fit(COUNTS, search="no")


def test_scikit_learn_accepts_it():
    check_estimator(bt.Mixture(3, max_iter=10, tol=0), on_skip=None)


@pytest.mark.parametrize(("model", "n_topics"), [("mixture", 2), ("unigram", 1)])
def test_command_line(tmp_path, model, n_topics):
    lines = ["rain wind rain cloud storm", "goal team goal match player"] * 10
    pd.DataFrame({"text": lines}).to_csv(tmp_path / "texts.csv", index=False)
    main(["fit", str(tmp_path / "texts.csv"), "-k", "2", "--model", model, "-o", str(tmp_path)])
    fitted = bt.load(tmp_path / "model.topics")
    assert type(fitted).__name__.lower() == model
    assert len(set(fitted.doc_topic_.argmax(axis=1))) == n_topics


def test_search_leaves_plain_gibbs_behind_on_kos(data):
    train, test = bt.datasets.kos(data / "kos")
    priors = {"doc_topic_prior": 10, "topic_word_prior": 0.1, "n_chains": 1}
    plain = fit(train, 20, search=False, max_iter=50, **priors)
    searched = fit(train, 20, max_iter=120, **priors)
    assert -2_088_000 < plain.trace_["objective"].iloc[-1] < -2_080_500
    assert searched.trace_["objective"].iloc[-1] > -2_080_500
    assert searched.perplexity(test) <= 2095
    assert plain.perplexity(test) < 2160


@pytest.mark.parametrize(
    ("name", "least"),
    [("bbc-headlines", 0.22), ("stackoverflow", 0.49), ("banking", 0.64), ("tweets", 0.898)],
)
def test_defaults_keep_the_classes_of_short_texts(data, name, least):
    corpus = bt.read(data / "short" / f"{name}.jsonl", text="text", n_jobs=1)
    truth = corpus.metadata["cluster"]
    labels = bt.Mixture(truth.nunique(), random_state=0, n_jobs=1).fit_predict(corpus)
    assert normalized_mutual_info_score(truth, labels) >= least


@pytest.mark.slow
@pytest.mark.parametrize("length", [3, 60])
def test_overlapping_classes_are_not_merged(length):
    """Each document leaves doubt of its class, and so no one arrangement is worth much."""
    random, strength = np.random.default_rng(0), 1.5 / length**0.5
    topics, truth = softmax(strength * random.normal(size=(3, 60)), axis=1), np.arange(1500) % 3
    counts = random.multinomial(length, topics[truth])
    best = adjusted_rand_score(truth, (counts @ np.log(topics).T).argmax(axis=1))
    labels = bt.Mixture(3, random_state=0).fit_predict(counts)
    assert adjusted_rand_score(truth, labels) > 0.6 * best  # That knows the topics.


def test_small_classes_beside_large_ones_are_found_on_every_seed():
    random, truth = np.random.default_rng(0), np.repeat(range(8), [400, 200, 100, 40, 20, 10, 8, 8])
    counts = random.multinomial(12, random.dirichlet(np.full(300, 0.05), 8)[truth])
    for seed in range(3):
        assert adjusted_rand_score(truth, bt.Mixture(8, random_state=seed).fit_predict(counts)) == 1


def test_a_search_on_a_sample_places_the_other_documents(monkeypatch):
    monkeypatch.setattr(consensus, "MOST_DOCUMENTS", 40)
    assert adjusted_rand_score(TRUTH, fit(COUNTS, 3).labels_) == 1


def test_clusters_news_titles(data):
    with (data / "short" / "news-titles.jsonl").open() as file:
        records = pd.DataFrame(map(json.loads, file))
    corpus = bt.Corpus.from_texts(records["text"].str.split(), min_documents=1, max_share=1.0)
    model = fit(corpus, 500, search=False, doc_topic_prior=0.1, topic_word_prior=0.1, max_iter=30)
    assert normalized_mutual_info_score(records["cluster"], model.labels_) >= 0.865

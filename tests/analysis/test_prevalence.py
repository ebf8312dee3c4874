from functools import cache

import numpy as np
import pandas as pd
import pytest

import bayestopics as bt
from bayestopics.analysis import differences, prevalence
from bayestopics.analysis.groups import column_of, groups_of

MEANS = np.array([[0.3, 0.3, 0.4], [0.4, 0.3, 0.3]])
TOPICS = np.random.default_rng(0).dirichlet(np.full(60, 0.15), 3)


def two_groups(kind, n_documents, length, random):
    groups = np.arange(n_documents) % 2
    if kind is bt.Mixture:
        theta = random.multinomial(1, MEANS[groups])
    else:
        theta = random.gamma(1.5 * MEANS[groups])
    words = theta @ TOPICS / theta.sum(axis=1, keepdims=True)
    return bt.Corpus(random.multinomial(length, words), metadata={"group": groups})


@cache
def fitted(kind=bt.LDA):
    corpus = two_groups(kind, 600, 60, np.random.default_rng(1))
    return kind(3, n_jobs=1, random_state=0).fit(corpus), corpus


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "length"), [(bt.LDA, 5), (bt.LDA, 100), (bt.Mixture, 5)])
def test_differences_are_unbiased_and_calibrated(kind, length):
    model, random = fitted(kind)[0], np.random.default_rng(2)
    truth = (MEANS[1] - MEANS[0])[bt.analysis.compare(model, TOPICS)["match"]]
    corpus, study = two_groups(kind, 60 * 600, length, random), np.arange(60 * 600) // 600

    def within_studies(groups):
        pairs = differences(prevalence(model, corpus, 2 * study + groups))
        return pairs[pairs["group"] // 2 == pairs["versus"] // 2]

    planted = within_studies(corpus.metadata["group"]).assign(truth=np.tile(truth, 60))
    chance = within_studies(random.integers(2, size=len(corpus)))
    errors = planted.eval("difference - truth").groupby(planted["topic"])
    assert (errors.mean().abs() < 3 * errors.sem()).all()
    assert planted.eval("lower <= truth <= upper").mean() >= 0.9
    assert chance.eval("lower > 0 or upper < 0").mean() <= 0.1  # 5%, and 2.5 standard errors.


@pytest.mark.parametrize("kind", [bt.LDA, bt.Mixture])
def test_groups_of_eight_documents_are_still_covered(kind):
    model, corpus = fitted(kind)[0], two_groups(kind, 800, 30, np.random.default_rng(6))
    table = prevalence(model, corpus.take(np.arange(0, 800, 2)), np.arange(400) // 8)
    truth = MEANS[0][bt.analysis.compare(model, TOPICS)["match"]][table["topic"]]
    assert np.mean((table["lower"] <= truth) & (truth <= table["upper"])) >= 0.9


@pytest.mark.slow
def test_short_training_documents_are_not_pulled_together():
    corpus = two_groups(bt.LDA, 12_000, 5, np.random.default_rng(3))
    model = bt.LDA(3, doc_topic_prior=1, max_iter=300, tol=0, n_jobs=1, random_state=0).fit(corpus)
    largest = differences(prevalence(model, corpus, "group")).nlargest(1, "difference").iloc[0]
    rows = model.doc_topic_[:, int(largest["topic"])]
    assert rows[1::2].mean() - rows[::2].mean() < largest["lower"]
    assert largest["difference"] == pytest.approx(0.1, abs=0.025)


def test_the_interval_is_that_of_a_bootstrap_of_the_documents():
    model, corpus = fitted()
    random, shares = np.random.default_rng(4), corpus.counts.toarray() / 60
    resampled = [shares[random.integers(600, size=600)].mean(axis=0) for _ in range(200)]
    weights = np.full((200, 3), 1 / 3)
    for _ in range(200):  # Maximum likelihood, by EM.
        weights *= resampled / (weights @ model.topic_word_) @ model.topic_word_.T
    spread, table = weights.std(axis=0), prevalence(model, corpus)
    np.testing.assert_allclose(table["upper"] - table["lower"], 2 * 1.96 * spread, rtol=0.15)


def test_empty_documents_and_missing_values_are_left_out():
    model, corpus = fitted()
    counts = np.vstack([corpus.counts.toarray()[:40], np.zeros((2, 60), int)])
    table = prevalence(model, counts, ["a"] * 30 + [None, " ", np.nan] * 3 + ["b", "a", "c"])
    assert dict(zip(table["group"], table["documents"], strict=True)) == {"a": 30, "b": 1}
    alone = prevalence(model, counts[:30], ["a"] * 30)
    np.testing.assert_allclose(table["prevalence"][:3], alone["prevalence"], atol=1e-3)
    assert table[3:].eval("upper - lower > 0.9").all()  # One document tells next to nothing.


def test_a_corpus_on_disk_in_several_chunks_gives_the_same_tables(tmp_path, monkeypatch):
    model, corpus = fitted()
    wanted = prevalence(model, corpus, "group"), bt.analysis.quality(model, corpus)
    monkeypatch.setattr("bayestopics.corpus.corpus.CHUNK_DOCUMENTS", 70)
    corpus.save(tmp_path / "data.corpus")
    stored = bt.read(tmp_path / "data.corpus")
    assert len(list(stored.chunks())) > 1
    pd.testing.assert_frame_equal(prevalence(model, stored, "group"), wanted[0])
    pd.testing.assert_frame_equal(bt.analysis.quality(model, stored), wanted[1])
    assert "counts" not in vars(stored)


def test_differences_pair_every_two_groups_or_each_with_a_reference():
    table = prevalence(*fitted(), np.arange(600) % 3)
    every, against = differences(table), differences(table, reference="2")
    assert every[["group", "versus"]][::3].to_numpy().tolist() == [[1, 0], [2, 0], [2, 1]]
    np.testing.assert_allclose(against[["lower", "upper"]], -every[["upper", "lower"]][3:])
    with pytest.raises(bt.InputError, match="no group 'z'"):
        differences(table, "z")


@pytest.mark.parametrize(
    ("values", "options", "wanted"),
    [
        (["b", "a", None, ""], {}, ["a", "b"]),
        (["10", "9", "10"], {}, ["9", "10"]),
        ([2021, 1999], {}, [1999, 2021]),
        ([2021.0, 1999.0, None], {"period": "year"}, ["1999", "2021"]),
        (["b", 1, ["x"]], {}, [1, "['x']", "b"]),
        (pd.Categorical(["low", "high"], ["low", "high"]), {}, ["low", "high"]),
        (["2020/2/7", "2019/12/31"], {}, ["2019-12-31", "2020-02-07"]),
        (["31/01/2020", "01/02/2020"], {"period": "month"}, ["2020-01", "2020-02"]),
        (["01/02/2020", "01/31/2020"], {"period": "month"}, ["2020-01"]),
        (["2020-12-31T23:30:00-05:00", "2021-01-01T00:30Z"], {"period": "year"}, ["2020", "2021"]),
        (pd.date_range("2020-01-01", "2020-12-31", tz="UTC"), {"period": "year"}, ["2020"]),
        (pd.date_range("2020-01-01", "2020-12-31"), {}, [f"2020-{m:02}" for m in range(1, 13)]),
        ([4, 3, 2, 1, None], {"bins": 2}, ["1 to 2", "3 to 4"]),
        (range(1000), {}, [f"{low} to {low + 99}" for low in range(0, 1000, 100)]),
    ],
)
def test_groups_come_in_their_natural_order(values, options, wanted):
    options = {"period": None, "bins": None} | options
    assert groups_of(column_of(None, values, len(values)), **options).categories.tolist() == wanted


@pytest.mark.parametrize(
    ("by", "options", "cause"),
    [
        ("party", {}, "no column 'party'; its columns are: 'group'"),
        ([1, 2], {}, "one value for each of 600"),
        ([None] * 600, {}, "no document has both"),
        (["01/02/2020", "03/04/2020"] * 300, {}, "day or the month first"),
        (["a"] * 600, {"period": "year"}, "needs dates"),
        (["a"] * 600, {"bins": 2}, "numbers"),
        ("group", {"level": 95}, "level"),
    ],
)
def test_bad_groups_are_refused_with_the_cause(by, options, cause):
    with pytest.raises(bt.InputError, match=cause):
        prevalence(*fitted(), by, **options)

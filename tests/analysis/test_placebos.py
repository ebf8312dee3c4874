"""A random column gives no finding, though documents go together or a group is small."""

import tracemalloc
from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy import linalg

import bayestopics as bt
from bayestopics.analysis import contrasts, differences, effects, predictions, prevalence
from bayestopics.analysis.regression import Regression

pytestmark = pytest.mark.slow

N_TOPICS = 10
TOPICS = np.random.default_rng(0).dirichlet(np.full(300, 0.05), N_TOPICS)


def drawn(theta, random):
    return random.multinomial(40, theta @ TOPICS)


def sparse_shares(n, random):
    return random.dirichlet(np.full(N_TOPICS, 0.1), n)


@cache
def fitted(kind=bt.LDA):
    random = np.random.default_rng(1)
    corpus = bt.Corpus(drawn(sparse_shares(800, random), random))
    return kind(N_TOPICS, n_jobs=1, random_state=0).fit(corpus), corpus


def passages(random):
    parents = np.repeat(np.arange(60), 12)
    columns = {"parent": parents, "passage": np.tile(np.arange(12), 60)}
    counts = drawn(sparse_shares(60, random)[parents], random)
    return bt.Corpus(counts, metadata=columns), parents, np.arange(60) % 2, {}


def copies(random):
    texts = np.repeat(np.arange(300), random.geometric(1 / 3, 300))
    counts = drawn(sparse_shares(300, random), random)[texts]
    return bt.Corpus(counts), texts, np.arange(300) % 2, {}


def copies_by_many_speakers(random):
    corpus, *rest, _ = copies(random)
    return corpus, *rest, {"cluster": random.integers(200, size=len(corpus))}


def small_group(random):
    return fitted()[1], np.arange(800), np.arange(800) < 15, {}


def few_speakers(random):
    speakers = np.repeat(np.arange(10), 40)
    theta = (sparse_shares(10, random)[speakers] + sparse_shares(400, random)) / 2
    return bt.Corpus(drawn(theta, random)), speakers, np.arange(10) % 5, {"cluster": speakers}


def with_columns(corpus, **columns):
    return corpus.replace(metadata=corpus.metadata.assign(**columns))


@pytest.mark.parametrize("kind", [bt.LDA, bt.Mixture])
@pytest.mark.parametrize(
    "shape", [passages, copies, copies_by_many_speakers, small_group, few_speakers]
)
def test_a_random_column_is_seldom_significant(kind, shape):
    model, random, rates = fitted(kind)[0], np.random.default_rng(2), []
    corpus, units, groups, options = shape(random)
    for _ in range(30):
        placebo = with_columns(corpus, g=[f"g{n:d}" for n in random.permutation(groups)[units]])
        shares = prevalence(model, placebo, "g", **options)
        terms = effects(model, placebo, "g", **options).query("term != 'Intercept'")
        for table in (terms, differences(shares)):
            is_clear = table["p_value"] < 0.05
            assert is_clear.equals(table["lower"] * table["upper"] > 0)
            rates.append([is_clear.mean(), (table["p_adjusted"] < 0.05).any()])
        rates[-1][1] |= shares["holds"].notna().any()
    single, starred = np.reshape(rates, (30, 2, 2)).mean(axis=0).T
    assert (single < 0.085).all()  # 5%, and 2.5 standard errors.
    assert (starred < 0.15).all()


def test_a_small_group_that_does_differ_is_found():
    model, random = fitted()[0], np.random.default_rng(3)
    theta, is_small = sparse_shares(800, random), np.arange(800) < 15
    theta[is_small] = 0.5 * theta[is_small] + 0.5 * np.eye(N_TOPICS)[0]
    corpus = bt.Corpus(drawn(theta, random), metadata={"g": np.where(is_small, "b", "a")})
    topic = bt.analysis.compare(TOPICS, model)["match"][0]
    shares = prevalence(model, corpus, "g")
    assert set(shares.dropna(subset="holds")["topic"]) == {topic}
    found, same = contrasts(model, corpus, "g", "g"), differences(shares)
    assert found.query("p_adjusted < 0.05 and holds")["topic"].tolist() == [topic]
    np.testing.assert_allclose(same["std_error"], found["std_error"], rtol=1e-6)


def test_passages_stand_alone_only_if_asked():
    model, (corpus, parents, *_) = fitted()[0], passages(np.random.default_rng(4))
    corpus = with_columns(corpus, g=parents % 2)
    default, named, alone = (effects(model, corpus, "g", cluster=c) for c in (None, "parent", "id"))
    pd.testing.assert_frame_equal(default, named)
    assert (alone["std_error"] < default["std_error"] / 2).all()
    with pytest.raises(bt.InputError, match="passages of one text count once"):
        effects(model, corpus[:36], "parent")


def test_the_degrees_of_freedom_are_bell_and_mccaffreys():
    random = np.random.default_rng(5)
    clusters = np.repeat(np.arange(12), random.integers(1, 9, 12))
    X = np.c_[np.ones(len(clusters)), clusters < 3, random.normal(size=len(clusters))]
    pulls = np.linalg.pinv(X)
    rest = np.eye(len(X)) - X @ pulls
    blocks = [np.flatnonzero(clusters == cluster) for cluster in range(12)]
    roots = [linalg.sqrtm(rest[np.ix_(rows, rows)]) for rows in blocks]
    found = Regression(X, np.ones(len(X))).errors(np.eye(3), X[:, 2:] ** 2, clusters).freedom
    for own, freedom in zip(pulls, found[:, 0], strict=True):
        G = np.array(
            [rest[:, b] @ np.linalg.solve(r, own[b]) for b, r in zip(blocks, roots, strict=True)]
        )
        values = np.linalg.eigvalsh(G @ G.T)
        assert freedom == pytest.approx(values.sum() ** 2 / (values @ values))


@pytest.mark.parametrize("formula", ["party + year", "party * year", "party * bs(year, df=4)"])
def test_a_group_is_predicted_only_where_it_has_data(formula):
    model, corpus = fitted()
    year = 1800 + np.arange(800) // 4
    corpus = with_columns(
        corpus, year=year, party=np.where((year > 1860) & (year % 2), "new", "old")
    )
    table = predictions(model, corpus, formula, ["party", "year"])
    first = table.groupby("party")["year"].min()
    assert first["old"] == 1800
    assert 1861 <= first["new"] < 1867
    assert contrasts(model, corpus, formula, ["party", "year"], "old")["year"].min() == first["new"]
    with pytest.raises(bt.InputError, match="never have these values of party and year"):
        predictions(model, corpus, formula, {"party": "new", "year": 1829})
    # Nor is it carried to other years by the average over them.
    averaged = predictions(model, corpus, formula, "party")["prevalence"]
    np.testing.assert_allclose(
        averaged, prevalence(model, corpus, "party")["prevalence"], atol=0.02
    )


@pytest.mark.parametrize("as_dates", [False, True])
def test_a_group_between_two_steps_is_still_predicted(as_dates):
    model, corpus = fitted()
    year = 1800 + np.arange(800) // 4
    party = np.where((year == 1802) | (year == 1803), "brief", "lasting")
    when = pd.to_datetime(year.astype(str)) if as_dates else year
    corpus = with_columns(corpus, when=when, party=party)
    table = predictions(model, corpus, "party + when", ["party", "when"])
    assert set(table.query("party == 'brief'")["when"]) == {when[8]}
    assert as_dates or (table["when"] % 1 == 0).all()


def test_predicting_over_many_levels_takes_no_more_memory_than_the_regression():
    model, corpus = fitted()
    corpus = with_columns(corpus, g=[f"g{n % 200}" for n in range(800)], x=np.arange(800.0) ** 2)
    tracemalloc.start()
    effects(model, corpus, "g + x")
    plain = tracemalloc.get_traced_memory()[1]
    predictions(model, corpus, "g + x", "g")
    most = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert most < 2 * plain

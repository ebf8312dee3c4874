"""Whatever goes in as pandas is matched by its index, and comes out with it."""

import numpy as np
import pandas as pd
import pytest
import sklearn

import bayestopics as bt
from bayestopics.errors import InputError

N = 60
TEXTS = {"rain": "rain wind cloud storm rain", "goal": "goal team match coach goal"}
ORDER = np.random.default_rng(0).permutation(N)
INDEXES = {
    "default": pd.RangeIndex(N),
    "shuffled": pd.Index(ORDER),
    "filtered": pd.Index(np.sort(np.random.default_rng(1).choice(2 * N, N, replace=False))),
    "string": pd.Index([f"d{n}" for n in ORDER], name="key"),
    "date": pd.date_range("2020-03-01", periods=N, tz="Europe/Paris")[ORDER],
    "period": pd.period_range("2001-01", periods=N, freq="M"),
    "multi": pd.MultiIndex.from_product([range(10), list("abcdef")], names=["x", "y"])[ORDER],
    "repeated": pd.Index(np.arange(N) // 3),
}
every_index = pytest.mark.parametrize("kind", INDEXES)
distinct_indexes = pytest.mark.parametrize("kind", [k for k in INDEXES if k != "repeated"])


def frame(kind):
    themes = np.random.default_rng(2).choice(list(TEXTS), N)
    columns = {"text": [TEXTS[theme] for theme in themes], "theme": themes}
    return pd.DataFrame(columns | {"id": np.roll(ORDER, 1), "wave": "first"}, index=INDEXES[kind])


def shuffled(values):
    return values.sample(frac=1, random_state=3)


def fitted(X):
    return bt.Mixture(2, random_state=0, n_jobs=1, max_iter=20, tol=0).fit(X)


@pytest.fixture(scope="module")
def model():
    return fitted(frame("default")["text"]).set_output(transform="pandas")


@every_index
def test_transform_keeps_the_index_on_every_way_in(model, kind, tmp_path):
    df = frame(kind)
    wanted = model.transform(df["text"].tolist()).set_axis(df.index)
    corpus = bt.read(df, text="text", like=model)
    stored = bt.read(df, text="text", out=tmp_path / "c.corpus")
    counts = pd.DataFrame(corpus.counts.toarray(), df.index, corpus.vocabulary)
    for X in (df["text"], df, corpus, stored, counts, bt.Corpus(counts), bt.read(counts)):
        pd.testing.assert_frame_equal(model.transform(X), wanted, check_freq=False)
    for X in (corpus, stored):
        for rows in (slice(7, 30), [40, 2, 9]):
            assert model.transform(X[rows]).index.equals(df.iloc[rows].index)
            assert X[rows].metadata["theme"].equals(df["theme"].iloc[rows])
        assert model.transform(list(X)).index.equals(df.index)


@every_index
def test_fit_transform_keeps_the_index(kind):
    corpus = bt.read(frame(kind), text="text")
    with sklearn.config_context(transform_output="pandas"):
        out = bt.Mixture(2, random_state=0, max_iter=4, tol=0).fit_transform(corpus)
    assert out.index.equals(INDEXES[kind])


def test_a_long_table_of_counts_comes_out_by_document(model):
    df = pd.DataFrame({"document": [7, 7, 3], "word": ["rain", "wind", "goal"], "count": [2, 1, 4]})
    assert model.transform(df).index.tolist() == [7, 3]


@distinct_indexes
def test_columns_are_matched_by_index(model, kind, tmp_path):
    df = frame(kind)
    corpus = bt.read(df, text="text")
    by_id = shuffled(df).set_index("id")["theme"]
    for by in (shuffled(df["theme"]), by_id):
        for documents in (corpus, corpus[10:50]):
            assert bt.analysis.prevalence(model, documents, by)["prevalence"].max() > 0.999
    fitted(corpus).save(tmp_path / "m.topics")
    loaded = bt.load(tmp_path / "m.topics")
    assert bt.analysis.cluster(loaded, 2, labels=shuffled(df["theme"])).nmi == pytest.approx(1)
    clusters = bt.analysis.cluster(model.transform(df), 2, labels=shuffled(df["theme"]))
    assert clusters.nmi == pytest.approx(1)
    assert clusters.labels.index.equals(df.index)
    assert set(corpus[shuffled(df["theme"] == "rain")].metadata["theme"]) == {"rain"}


@distinct_indexes
def test_ids_and_metadata_are_matched_by_index(kind):
    df = frame(kind)
    other = shuffled(df)
    counts = pd.DataFrame({"rain": 1, "goal": 2}, df.index)
    for corpus in (
        bt.Corpus.from_texts(df["text"], ids=other["id"], metadata=other[["theme"]]),
        bt.Corpus.from_texts(df["text"].tolist(), df["id"], {"theme": other["theme"]}),
        bt.Corpus(counts, ids=other["id"], metadata=other[["theme"]]),
    ):
        assert corpus.ids == df["id"].astype(str).tolist()
        assert corpus.metadata["theme"].equals(df["theme"])


def test_metadata_is_matched_to_plain_ids():
    metadata = pd.DataFrame({"n": [2, 1]}, index=["b", "a"])
    assert bt.Corpus([[1], [2]], ids=["a", "b"], metadata=metadata).metadata["n"].tolist() == [1, 2]


def test_points_are_coloured_by_index():
    points = pd.DataFrame([[0.8, 0.1, 0.1], [0.1, 0.8, 0.1], [0.1, 0.1, 0.8]], index=[*"abc"])
    color = pd.Series([*"xyy"], index=[*"abc"])
    first, second = (bt.plots.simplex(points, color=c) for c in (color, color[::-1]))
    assert np.array_equal(*(ax.collections[0].get_facecolors() for ax in (first, second)))


def test_a_repeated_index_matches_only_where_it_is_clear(model):
    df = frame("repeated")
    corpus = bt.read(df, text="text")
    assert bt.analysis.prevalence(model, corpus, df["theme"])["prevalence"].max() > 0.999
    with pytest.raises(InputError, match="more than once"):
        bt.analysis.prevalence(model, corpus, shuffled(df["theme"]))
    by_label = pd.Series(df.index < 5, df.index)
    for by in (shuffled(by_label), shuffled(by_label[::3])):
        table = bt.analysis.prevalence(model, corpus, by)
        assert table.equals(bt.analysis.prevalence(model, corpus, df.index < 5))


def test_labels_that_do_not_cover_the_documents_are_refused(model):
    df = frame("filtered")
    with pytest.raises(InputError, match="index, which lacks"):
        bt.analysis.prevalence(model, df, df["theme"].reset_index(drop=True))


def test_documents_with_no_index_take_a_series_only_if_its_order_is_clear(model):
    df = frame("filtered")
    texts = df["text"].tolist()
    assert bt.analysis.prevalence(model, texts, df["theme"])["prevalence"].max() > 0.999
    with pytest.raises(InputError, match="came with no index"):
        bt.analysis.prevalence(model, texts, frame("shuffled")["theme"])
    corpus = bt.Corpus.from_texts(texts, metadata={"theme": df["theme"].tolist()})
    by = shuffled(corpus.metadata["theme"])
    assert bt.analysis.prevalence(model, corpus, by)["prevalence"].max() > 0.999


def test_an_array_is_compared_by_its_words(model):
    order = np.random.default_rng(0).permutation(len(model.vocabulary_))
    topics, words = model.topic_word_[::-1, order], [model.vocabulary_[v] for v in order]
    by_word = {word: column for column, word in reversed(list(enumerate(words)))}
    for other in (
        *((topics, given) for given in (words, np.array(words), by_word, dict(enumerate(words)))),
        pd.DataFrame(topics, columns=words),
    ):
        for table in (bt.analysis.compare(model, other), bt.analysis.compare(other, model)):
            assert table["match"].tolist() == [1, 0]
            assert table["similarity"].to_numpy() == pytest.approx(1)


def test_a_topic_whose_words_the_reference_lacks_is_not_assessed(model):
    table = bt.analysis.quality(model, ["rain wind cloud", "rain storm"], n_words=4)
    lacking = model.predict(["goal"])[0]
    assert table.loc[lacking, ["npmi", "umass"]].isna().all()
    assert table.loc[1 - lacking, ["npmi", "umass"]].notna().all()


def test_a_prior_on_words_is_matched_by_word(tmp_path):
    corpus, prior = bt.Corpus([[1, 1]], ["rain", "goal"]), pd.Series({"goal": 7, "rain": 1})
    bt.Unigram(prior).fit(corpus).save(tmp_path / "m.topics")
    loaded = bt.load(tmp_path / "m.topics")
    assert loaded.topic_word_.tolist() == loaded.fit(corpus).topic_word_.tolist() == [[0.2, 0.8]]

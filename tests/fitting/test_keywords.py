"""Keywords put topics in their places, and the results say whether the text agrees."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import bayestopics as bt

FOUR = "weather sport food film"
BOOK = {"Meals": ["Soup", "garl*"], "Games": ["goal"]}
QUICK = {"max_iter": 40, "tol": 0, "n_jobs": 1, "random_state": 0}


@pytest.fixture(scope="module")
def corpus(texts):
    return bt.read(texts(FOUR, 80))


def test_keyword_topics_come_first_under_their_names(make, corpus, themes_of, tmp_path):
    clone(make(4, keywords=BOOK, n_chains=2)).fit(corpus).save(tmp_path / "m.topics")
    model = bt.load(tmp_path / "m.topics")
    assert themes_of(model)[:2] == ["food", "sport"]
    assert model.topic_names_ == ["Meals", "Games", "", ""]
    support = model.keyword_support()
    assert support["is_supported"].all()
    assert set(support["suggestions"][1].split(", ")) == {
        *("team", "match", "coach", "season", "league", "player", "stadium")
    }
    assert (model.stability()["stability"][:2] > 0.9).all()
    words = model.topics(3, level=0.9)
    assert words["probability"].between(words["lower"], words["upper"]).all()
    tokens = model.result_.posterior.word_counts().sum(axis=0)
    assert_allclose(tokens, corpus.word_totals, rtol=0.25)
    edited = model.drop_topics(["Meals"])
    assert edited.keywords == {"Games": ["goal"]}
    assert edited.keyword_support()[["topic", "name"]].to_numpy().tolist() == [[0, "Games"]]


def test_keywords_are_read_as_the_text_was():
    texts = ["Mice, and the Prime Minister.", "Migrants and migration: the prime minister."] * 20
    corpus = bt.read([*texts, "A zebra"], lemmas=True, phrases=True, min_documents=2)
    book = {"a": ["MICE", "prime minister", "the", "zebra"], "b": ["Migra*", "minister", "x*z"]}
    with pytest.warns(UserWarning, match="bear out|'the'.*stop words.*'zebra'.*'x\\*z'"):
        table = bt.LDA(2, keywords=book, **QUICK).fit(corpus).keywords_
    words = ["mouse", "prime minister", "", "", "migrant, migration", "prime minister", ""]
    assert table["words"].str.replace("_", " ").tolist() == words
    assert (table["note"] != "").tolist() == [not word for word in words]


def test_a_pattern_says_what_a_filter_or_the_lack_of_phrases_kept_from_it(texts):
    raw = [f"{text} goalkeeper" for text in texts(FOUR, 80)]
    model = bt.LDA(4, keywords={"Games": ["goal*", "team coach*"]}, **QUICK)
    told = "misses goalkeeper.*--max-share.*'team coach.': it is no phrase.*--dictionary"
    with pytest.warns(UserWarning, match=told):
        model.fit(bt.read(raw, max_share=0.9))
    assert model.keywords_["words"].tolist() == ["goal", ""]


def test_a_topic_that_only_the_prior_holds_up_is_told(texts):
    random = np.random.default_rng(0)
    raw = [f"{text} {random.choice(['alpha', 'beta', 'gamma', ''])}" for text in texts(FOUR, 200)]
    with pytest.warns(UserWarning, match="does not bear out 'Noise':"):
        model = bt.LDA(4, keywords=BOOK | {"Noise": ["alpha", "beta"]}, **QUICK).fit(raw)
    assert model.keyword_support()["is_supported"].tolist() == [True, True, False]


@pytest.mark.parametrize("seed", [1, 2])
def test_a_free_class_does_not_take_the_documents_of_a_common_keyword(data, seed):
    corpus = bt.read(data / "short" / "banking.jsonl")
    book = {"Top up": ["top", "topped"], "Exchange": ["exchange", "rate*", "currenc*"]}
    model = bt.Mixture(30, keywords=book, random_state=seed, n_jobs=1).fit(corpus)
    for topic, word in enumerate(["top", "exchange"]):
        has_it = corpus.counts[:, corpus.vocabulary.index(word)].nonzero()[0]
        assert np.bincount(model.labels_[has_it]).argmax() == topic


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"a": ["goal"], "b": ["zebra", "the"]}, "'b' is left with no keyword: 'zebra'"),
        ({"a": ["*"]}, "needs a letter"),
        (dict.fromkeys("abc", ("goal",)), "name 3 topics"),
        ([["goal"]], "must be a dict"),
        ("absent.csv", "does not exist"),
    ],
)
def test_bad_keywords_are_refused(corpus, keywords, cause):
    with pytest.raises(bt.InputError, match=cause):
        bt.LDA(2, keywords=keywords).fit(corpus)


def test_a_fit_with_keywords_goes_on_to_the_same_bits(corpus):
    fixed = QUICK | {"keywords": BOOK, "doc_topic_prior": 0.1, "topic_word_prior": 0.1}
    whole = bt.LDA(4, **fixed | {"max_iter": 400, "n_jobs": 2}).fit(corpus)
    parts = bt.LDA(4, **fixed | {"max_iter": 350}, warm_start=True).fit(corpus)
    assert_array_equal(parts.set_params(max_iter=400).fit(corpus).topic_word_, whole.topic_word_)
    with pytest.raises(bt.InputError, match="another keywords"):
        parts.set_params(keywords={"Games": ["team"]}).fit(corpus)


def test_a_stream_keeps_the_keywords_of_its_first_part(corpus, themes_of):
    model = bt.LDA(4, keywords=BOOK, method="online", n_jobs=1, random_state=0)
    model.partial_fit(corpus[:40]).partial_fit(corpus.take(range(40, 80, 4)))
    assert themes_of(model)[:2] == ["food", "sport"]
    assert model.keywords_["keyword"].tolist() == ["Soup", "garl*", "goal"]


def test_an_automatic_k_leaves_room_for_the_codebook(corpus):
    model = bt.LDA(keywords=BOOK | {"Sky": ["rain"]}, **QUICK)
    assert bt.analysis.select(corpus, "auto", model).table["n_components"].min() == 5


def test_the_command_takes_a_file(run):
    Path("book.csv").write_text("Meals,Games\nsoup,goal\ngarlic,zebra\n")
    said = run("fit old.csv -k 3 --keywords book.csv QUICK")
    assert "'zebra': no document has it" in said
    assert said.count("the text  ") == 2
    assert bt.load("out/model.topics").keywords == {
        "Meals": ["soup", "garlic"],
        "Games": ["goal", "zebra"],
    }
    assert "more keywords to try" in run("diagnose out")

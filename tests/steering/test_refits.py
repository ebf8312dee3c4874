"""A refit keeps the numbers and names of topics, and never a name on what has become another."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import bayestopics as bt
from bayestopics.fitting import checkpoint

THREE = "weather sport food"
QUICK = {"max_iter": 60, "tol": 0, "n_jobs": 1, "random_state": 0}


@pytest.fixture(scope="module")
def first(make, texts, themes_of):
    model = make(3).fit(texts(THREE, 90))
    return model.name_topics(themes_of(model))


@pytest.mark.slow
def test_numbers_and_names_stay_and_a_larger_k_adds_topics(make, first, texts, themes_of):
    corpus = bt.read(texts(f"film {THREE}", 120, seed=1), extra_stop_words=["rain", "goal"])
    model = make(4, random_state=5).fit(corpus, start=first)
    assert themes_of(model) == [*first.topic_names_, "film"]
    assert model.topic_names_ == [*first.topic_names_, ""]
    assert (model.moves_["similarity"] > 0.9).all()
    assert (model.stability()["stability"][:3] > 0.7).all()
    assert model.edits_ == [
        "Refitted from 3 earlier topics, of which 3 stayed the same, and added 1."
    ]
    assert not model.result_.posterior.priors.words.pseudo_totals.any()


@pytest.mark.slow
def test_a_name_leaves_a_topic_that_has_become_another(make, first, texts):
    with pytest.warns(UserWarning, match=r"lose their names: \d \(food\)$"):
        model = make(3).fit(texts("weather sport film", 90, seed=1), start=first)
    assert model.topic_names_ == [name.replace("food", "") for name in first.topic_names_]
    assert model.moves_["earlier_name"].tolist() == first.topic_names_


@pytest.mark.parametrize("seed", range(3))
def test_the_settings_of_a_mixture_from_0_1_0_keep_the_numbers(texts, seed):
    corpus = bt.read(texts(THREE, 60))
    first = bt.Mixture(3, **QUICK).fit(corpus)
    model = bt.Mixture(3, search=False, **QUICK | {"random_state": seed}).fit(corpus, start=first)
    assert_array_equal(model.labels_, first.labels_)


def test_the_name_that_was_given_last_stays(texts):
    corpus = bt.read(texts(THREE, 60))
    first = bt.LDA(3, keywords={"Meals": ["soup"], "Games": ["goal"]}, **QUICK).fit(corpus)
    model = bt.LDA(3, keywords={"Dining": ["soup"], "Games": ["goal"]}, **QUICK)
    model.fit(corpus, start=first.name_topics({1: "Football", 2: "Sky"}))
    assert model.topic_names_ == ["Dining", "Football", "Sky"]


def test_a_shared_start_does_not_make_topics_stable(texts):
    """Two topics must cut one of two themes somewhere, and each run does so elsewhere."""
    themes = "weather sport food film space"
    first = bt.LDA(2, search=False, n_chains=5, **QUICK).fit(texts(themes, 100))
    for search in (True, False):
        model = bt.LDA(2, search=search, **QUICK).fit(texts(themes, 100, seed=1), start=first)
        assert (model.stability()["stability"] < 0.9).all()


def test_a_refit_says_that_dropped_topics_need_room(texts):
    first = bt.LDA(3, **QUICK).fit(texts(THREE, 30)).drop_topics([0])
    with pytest.warns(UserWarning, match="dropped held 3.% of the text"):
        bt.LDA(2, **QUICK).fit(texts(THREE, 30), start=first)


def test_words_are_matched_through_lemmas_and_counts_by_column():
    texts = ["mice cats mice dogs", "trains cars trains buses"] * 10
    first = bt.LDA(2, **QUICK).fit(texts).name_topics(["a", "b"])
    assert bt.LDA(2, **QUICK).fit(bt.read(texts, lemmas=True), start=first).topic_names_ == [
        "a",
        "b",
    ]
    assert bt.LDA(2, **QUICK).fit(first.match(texts).counts, start=first).topic_names_ == ["a", "b"]


def test_bad_starts_are_refused(texts, themes_of):
    corpus = bt.read(texts(THREE, 60))
    first = bt.LDA(3, **QUICK).fit(corpus)
    elsewhere = {"x": [first.topics(1)["word"][2]]}
    for model, X, start, cause in [
        (bt.LDA(2), corpus, first, "at least that"),
        (bt.LDA(3), texts("space", 9), first, "knows only 0%"),
        (bt.LDA(3), corpus, bt.LDA(3), "fitted model"),
        (bt.LDA(3), np.ones((3, 4), int), first, "columns"),
        (bt.LDA(3, keywords=elsewhere), corpus, first, "about something else"),
        (bt.Unigram(), corpus, first, "no start"),
    ]:
        with pytest.raises(bt.InputError, match=cause):
            model.fit(X, start=start)


def test_a_checkpoint_belongs_to_one_start(texts, tmp_path, monkeypatch):
    corpus, file = bt.read(texts(THREE, 60)), tmp_path / "fit.checkpoint"
    first = bt.LDA(3, **QUICK).fit(corpus)
    kept, clear = tmp_path / "kept", checkpoint.Checkpoint.clear
    monkeypatch.setattr(checkpoint, "SHORTEST_WAIT", 0)
    monkeypatch.setattr(
        checkpoint.Checkpoint, "clear", lambda c: (shutil.copy(file, kept), clear(c))
    )
    whole = bt.LDA(4, **QUICK).fit(corpus, start=first, checkpoint=file)
    shutil.copy(kept, file)
    with pytest.raises(bt.InputError, match="another"):
        bt.LDA(4, **QUICK).fit(corpus, checkpoint=file)
    resumed = bt.LDA(4, **QUICK).fit(corpus, start=first, checkpoint=file)
    assert_array_equal(resumed.topic_word_, whole.topic_word_)


def test_the_command_takes_over_the_model_and_keeps_the_earlier_one(run, themes_of):
    Path("book.txt").write_text("Meals: soup\n")
    run("fit old.csv -k 3 --keywords book.txt --extra-stop-words rain --no-report QUICK")
    run("name out 2=Last")
    before = bt.load("out/model.topics")
    said = run("fit old.csv --from out QUICK")
    assert "similarity" in said
    assert "1 more stop words, such as 'rain'" in said
    run("fit old.csv --continue --max-iter 100 --tol 0 --chains 2")
    after = bt.load("out/model.topics")
    assert (after.topic_names_, after.keywords) == (["Meals", "", "Last"], {"Meals": ["soup"]})
    assert themes_of(after) == themes_of(before)
    assert "started from an earlier model's topics." in " ".join(run("methods out").split())
    assert (after.n_iter_, len(after.edits_)) == (100, 1)
    assert_array_equal(bt.load("out/earlier-1/model.topics").topic_word_, before.topic_word_)

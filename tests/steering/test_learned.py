"""A model knows the documents that it has learned, and lets short texts recur."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import bayestopics as bt

THREE = "weather sport food"
QUICK = {"max_iter": 20, "tol": 0, "n_jobs": 1, "n_chains": 2, "random_state": 0}


def shuffled(documents):
    return [documents[row] for row in np.random.default_rng(0).permutation(len(documents))]


def answers(n, seed):
    """Answers of one to three words, of which the commonest recur all the time."""
    random, words = np.random.default_rng(seed), [f"w{number}" for number in range(300)]
    weights = 1 / np.arange(1, 301)
    sizes = random.integers(1, 4, n)
    return [list(random.choice(words, size, p=weights / weights.sum())) for size in sizes]


@pytest.mark.parametrize("kind", [bt.LDA, bt.Mixture])
def test_an_update_leaves_out_any_earlier_month_in_any_company(kind, texts, tmp_path):
    months = [texts(THREE, 30), texts("film food", 30, 1), texts("space sport", 30, 2)]
    kind(3, **QUICK).fit(months[0]).update(months[1], 1).update(months[2], 1).save(tmp_path / "m")
    model, fresh = bt.load(tmp_path / "m"), texts(THREE, 12, 3)
    for month in months:
        with pytest.raises(bt.InputError, match="count them twice"):
            model.update(shuffled(month)[1:])
    with pytest.warns(UserWarning, match="left out 40 of 52 documents"):
        mixed = model.update([*months[1][:10], *fresh, *shuffled(months[0])])
    assert_array_equal(mixed.topic_word_, model.update(fresh).topic_word_)
    assert mixed.edits_[-1].endswith("Left out 40 that it had learned before.")


def test_one_long_document_is_known_alone_and_among_many(texts):
    old, new = (texts(THREE, 60, seed, length=60) for seed in (0, 1))
    model = bt.LDA(3, **QUICK).fit(old)
    assert model.has_learned(old[7:8]).all()
    assert model.has_learned([*new, old[7]]).tolist() == [False] * 60 + [True]


def test_short_texts_may_recur_but_not_wholesale():
    old, new = answers(600, 0), answers(600, 1)
    model = bt.Mixture(3, **QUICK).fit(old)
    assert len({tuple(one) for one in new} & {tuple(one) for one in old}) > 50
    assert not model.has_learned(new).any()
    assert not model.has_learned(old[:3]).any()
    assert model.update(old[:1]).update(old[:1]).result_.training.n_documents == 602
    assert model.has_learned(shuffled(old)[1:]).all()
    assert model.has_learned(shuffled([*old[:300], *new])).sum() == pytest.approx(300, rel=0.25)


def test_short_texts_that_overlap_in_a_run_of_rows_cost_no_new_one():
    old, new = answers(600, 0), answers(600, 1)
    is_learned = bt.Mixture(3, **QUICK).fit(old).has_learned([*old[400:], *new])
    assert is_learned[:200].all()
    assert is_learned[200:].sum() < 5


def test_closed_answers_are_known_only_as_a_whole():
    old = [["price"]] * 30 + [["service"]] * 20
    model = bt.Mixture(2, **QUICK).fit(old)
    assert model.has_learned(shuffled(old)).all()
    assert not model.has_learned([["price"]] * 25 + [["service"]] * 25).any()


def test_a_short_texts_rare_words_cannot_be_guessed_from_the_model(texts):
    """Any guess at who has which illness is borne out one time in four."""
    rare = [f"{name}{letter}" for name in ("smith", "gout") for letter in "abcdefghijkl"]
    old = [*(text.split() for text in texts(THREE, 30)), rare, ["smitha", "gouta", "rain"]]
    model = bt.Unigram().fit(old)
    guesses = model.match([[name, illness, "rain"] for name in rare[:12] for illness in rare[12:]])
    is_borne_out = model.result_.training.learned.holds(guesses, any_repeat=True)
    assert is_borne_out[0]
    assert is_borne_out.mean() == pytest.approx(0.25, abs=0.1)


def test_a_stream_knows_all_its_parts_and_may_pass_over_them_again(texts):
    model, parts = bt.LDA(3, method="online", **QUICK), [texts(THREE, 30, n) for n in range(12)]
    for part in [*parts, parts[0]]:
        model.partial_fit(part)
    assert model.n_iter_ == 13
    assert model.has_learned([text for part in parts for text in part]).all()
    assert not model.has_learned(texts(THREE, 30, 12)).any()


def test_a_refit_holds_the_documents_that_it_was_given(texts):
    old, new = texts(THREE, 30), texts(THREE, 30, 1)
    model = bt.LDA(3, **QUICK).fit([*old[:15], *new], start=bt.LDA(3, **QUICK).fit(old))
    assert model.has_learned([*old, *new]).tolist() == [True] * 15 + [False] * 15 + [True] * 30


def test_scores_are_those_of_the_held_out_documents_alone(texts):
    old, other, new = texts(THREE, 60), texts(THREE, 60, 1), texts(f"{THREE} film", 20, 2)
    models = [bt.LDA(3, **QUICK).fit(old), bt.Mixture(3, **QUICK).fit(other)]
    table = bt.evaluate(models, [*old[1:], *new, *other[:10]])
    assert (table["documents"][0], table["learned"][0]) == (20, 69)
    assert_allclose(table["perplexity"], bt.evaluate(models, new)["perplexity"])
    scores = bt.analysis.novelty(models[0], [*old[1:], *new])["novelty"]
    assert scores[:59].isna().all()
    assert_allclose(scores[59:], bt.analysis.novelty(models[0], new)["novelty"])


@pytest.mark.slow
@pytest.mark.parametrize("options", ["", "--no-quotes", "--memory 4GB"])
def test_every_command_counts_what_it_leaves_out(run, options):
    pd.concat([pd.read_csv("new.csv"), pd.read_csv("old.csv")[:50]]).to_csv("both.csv", index=False)
    run(f"fit old.csv -k 3 --no-report QUICK {options}")
    printed = run("evaluate out both.csv --jobs 1")
    assert "of 120 documents" in printed
    assert "learned from them: 50 more" in printed
    for command in ("novelty", "transform"):
        printed = run(f"{command} out both.csv --jobs 1")
        assert "of 120 documents (" in printed
        assert "Left out: 50 more" in printed
    run("report out both.csv -o both.html")
    assert "120 new documents, and 50 that" in Path("both.html").read_text("utf-8")
    assert "left out 50 of 170" in run(f"update out both.csv --jobs 1 {options}")
    assert len(pd.read_csv("out/documents.csv")) == 120
    assert bt.load("out/model.topics").word_totals_.sum() == 240 * 22


def test_a_report_of_some_training_documents_does_not_call_them_new(run, texts):
    table = pd.DataFrame({"text": texts(THREE, 60, length=2), "desk": ["a"] * 3 + ["b"] * 57})
    table.to_csv("short.csv", index=False)
    run("fit short.csv -k 3 --no-report QUICK")
    run("report out --where desk=a -o part.html")
    page = Path("part.html").read_text("utf-8")
    assert "3 of the model’s own documents" in page
    assert 'id="new-view"' not in page


@pytest.mark.parametrize(("then", "now"), [(20, None), (None, 20), (20, 35)])
def test_a_document_is_known_however_it_is_cut(texts, then, now):
    old, new = (texts(THREE, 30, seed, length=60) for seed in (0, 1))
    model = bt.LDA(3, **QUICK).fit(bt.read(old, split=then, max_share=1.0))
    assert model.has_learned(bt.read(old[3:5], split=now, like=model)).all()
    assert not model.has_learned(bt.read(new, split=now, like=model)).any()

"""Run the tutorials, and check what their prose says about the results."""

import re
import runpy
from pathlib import Path
from types import SimpleNamespace

import matplotlib as mpl
import numpy as np
import pytest
from matplotlib import pyplot

import bayestopics as bt

pytestmark = pytest.mark.slow

FOLDER = Path(__file__).parents[2] / "docs" / "tutorials"


def run(name):
    mpl.use("agg")
    pyplot.close("all")
    results = SimpleNamespace(**runpy.run_path(str(FOLDER / f"{name}.py")))
    results.n_figures = len(pyplot.get_fignums())
    pyplot.close("all")
    return results


@pytest.fixture(scope="module")
def planted():
    return run("planted_topics")


@pytest.fixture(scope="module")
def kos(data):
    return run("kos")  # `data` makes sure that BAYESTOPICS_DATA is set: nothing is downloaded.


@pytest.mark.parametrize("name", ["planted_topics", "kos"])
def test_the_page_was_made_from_the_present_source(name):
    source, page = ((FOLDER / f"{name}.{end}").read_text("utf-8") for end in ("py", "md"))
    written = re.sub(r"(?m)^# %%.*|^#", "", source)
    shown = re.sub(r"(?ms)^```text.*?^```$|^(```|<!--|!\[)[^\n]*", "", page)
    assert written.split() == shown.split(), "run docs/tutorials/render.py"


def test_every_figure_is_on_its_page(planted, kos):
    for name, results in {"planted_topics": planted, "kos": kos}.items():
        pictures = re.findall(r"!\[.+\]\((.+)\)", (FOLDER / f"{name}.md").read_text("utf-8"))
        assert len(pictures) == results.n_figures
        assert all((FOLDER / picture).is_file() for picture in pictures)


def test_the_log_joint_wanders_and_the_elbo_rises(planted):
    assert 2 * planted.arrival < planted.gibbs.burn_in_
    assert np.mean(np.diff(planted.settled) < 0) == pytest.approx(0.5, abs=0.1)
    assert np.diff(planted.elbo).min() > -1e-6
    assert planted.vb.converged_


def test_both_methods_find_the_topics_and_vb_is_surer(planted):
    assert max(planted.errors.values()) < 0.05
    assert planted.widths["q"] < min(planted.widths["VB"], planted.widths["Gibbs"])
    assert planted.tops["Gibbs"] == planted.tops["VB"] == ["tennis", "software", "burger"]


def test_the_clusters_are_the_collections(planted):
    assert planted.gap.mean() < 0.02
    for name, model in planted.models.items():
        assert 0.8 < planted.clusters[name].adjusted_rand < 1
        best = planted.chosen[name].scores.nlargest(3, "silhouette")
        assert set(best["n_clusters"][:2]) == {3, 4}
        first, second, third = best["silhouette"]
        assert first - second < second - third
        three = bt.analysis.cluster(model, 3, labels=planted.collection).crosstab
        assert three[0].idxmax() == three[3].idxmax()


def test_the_new_documents_are_as_described(planted):
    for table in planted.summary.values():
        assert table["collection"].tolist() == [0, 1, 3, 3]
        assert table["sports"]["new 0"] > 0.6
        assert table.loc["new 1", ["computers", "food"]].tolist() == pytest.approx(
            [1 / 2, 1 / 3], abs=0.08
        )
        assert table["computers"][["new 2", "new 3"]].max() < 0.2
        assert table["sd"][["new 0", "new 2"]].min() > 3 * table["sd"][["new 1", "new 3"]].max()
    cloud = planted.draws
    assert (np.abs(planted.chains[:, 11] - cloud.mean(axis=1)) < 4 * cloud.std(axis=1)).all()
    assert cloud.mean(axis=1) == pytest.approx(planted.means["VB"], abs=0.05)
    assert (cloud.std(axis=1).mean(axis=1) > planted.spreads["VB"].mean(axis=1)).all()


def test_the_unigrams_are_as_described(kos):
    assert (kos.never_seen.tolist(), kos.impossible) == (["schwarz"], 25)
    counts, ratios = kos.table["count"], kos.table["ratio"]
    assert ((ratios > 1) == (counts <= 39)).all()
    assert ratios[counts == 1].mean() == pytest.approx(1.1, abs=0.005)
    assert ratios.min() == pytest.approx(1 - 0.0025, abs=1e-4)
    per_word = kos.unigram.per_word_log_likelihood(kos.test)
    assert per_word[kos.test.position(2001)] < np.median(per_word)
    easy, hard = (
        {kos.train.vocabulary[word] for word in np.argsort(-document.word_totals)[:6]}
        for document in kos.extremes
    )
    assert easy >= {"november", "poll", "bush"}
    assert hard >= {"coffee", "mcdonalds"}


def test_plain_mixtures_settle_in_different_modes(kos):
    weights = kos.plain.class_weights_trace_
    assert np.abs(weights[-1] - weights[20]).sum() < np.abs(weights[20] - weights[0]).sum() / 2
    assert kos.moved[-10:].mean() < 0.03
    agreement = kos.largest[["seed 1", "seed 2"]].min(axis=1)
    for words in ("november", "senate race"):
        is_it = [set(words.split()) <= set(top.split()) for top in kos.largest["words"]]
        assert agreement[is_it].max() > 0.7
    assert agreement.min() < 0.5
    assert max(kos.log_joints, key=kos.log_joints.get) == "with search"


def test_one_topic_is_page_furniture_and_makes_documents_easy(kos):
    distinctive = kos.plain.topics(8, by="relevance", weight=0.3)
    furniture = distinctive[distinctive["topic"].isin(kos.largest.index)].groupby("topic")["word"]
    assert any({"november", "boxblogroll", "altsite"} <= set(words) for _, words in furniture)
    is_easy = np.exp(-kos.mixture.per_word_log_likelihood(kos.test)) < 500
    has_it = kos.test.counts[:, kos.test.vocabulary.index("boxblogroll")].toarray().ravel() > 0
    assert has_it[is_easy].mean() > 0.5


def test_lda_predicts_best(kos):
    unigram, eight, twenty, lda = kos.results["perplexity"]
    assert unigram > eight > twenty > lda
    assert unigram - eight > 5 * (eight - twenty)
    assert (kos.results["difference"] >= 10 * kos.results["difference_se"]).all()

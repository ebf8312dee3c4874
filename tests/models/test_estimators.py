"""What an estimator adds to a fit: its parameters, its subclasses and the place of its warnings."""

from pathlib import Path

import numpy as np
import pytest

import bayestopics as bt
from bayestopics.models import TopicModel

QUICK = {"max_iter": 6, "tol": 0, "n_jobs": 1, "search": False}


def counts(seed):
    return bt.simulate.lda(12, 15, n_components=4, n_words=12, random_state=seed).corpus.counts


class Narrow(bt.LDA):
    def __init__(self, size=3):
        super().__init__(size, method="vb", **QUICK)
        self.size = size


class WithoutFamily(TopicModel):
    """A base for a user's own estimators, which must not get in the way of `load`."""


def test_a_subclass_keeps_the_parameters_that_it_does_not_list(tmp_path):
    model = Narrow().fit(counts(0))
    assert model.doc_topic_dirichlet_.shape == (12, 3)
    model.merge_topics([[0, 1]]).update(counts(1)).save(tmp_path / "model")
    loaded = bt.load(tmp_path / "model")
    assert (type(loaded), loaded.method, loaded.n_components) == (bt.LDA, "vb", 2)


def test_the_class_says_whether_it_mixes_topics():
    assert (bt.LDA.mixes_topics, Narrow.mixes_topics, bt.Mixture.mixes_topics) == (
        True,
        True,
        False,
    )


def test_a_merge_keeps_a_prior_that_was_set_after_the_fit():
    model = bt.LDA(3, **QUICK).fit(counts(0)).set_params(doc_topic_prior=0.5)
    assert model.merge_topics([[0, 1]]).doc_topic_prior == 0.5


def test_an_update_saves_the_seed_that_a_generator_gave(tmp_path):
    model = bt.LDA(3, random_state=np.random.default_rng(0), **QUICK).fit(counts(0))
    model.update(counts(1)).save(tmp_path / "model")
    assert bt.load(tmp_path / "model").random_state == model.seed_


@pytest.mark.parametrize("step", ["fit", "fit_transform", "update"])
def test_a_warning_points_at_the_callers_line(step):
    model = bt.LDA(3, **QUICK).fit(counts(0)).set_params(tol=1e-9)
    with pytest.warns(UserWarning, match="reached max_iter") as caught:
        getattr(model, step)(counts(1))
    assert {warning.filename for warning in caught} == {__file__}


def test_a_model_of_format_2_that_was_merged_and_then_updated_can_be_edited():
    """Version 0.2.0 fitted it by VB with α = (0.1, 0.2, 0.3, 0.4), and then set another method."""
    model = bt.load(Path(__file__).parents[1] / "fixtures/version2-merged-then-updated.topics")
    assert model.doc_topic_dirichlet_.shape == (12, 3)
    np.testing.assert_allclose(model.merge_topics([[1, 2]]).doc_topic_prior, [0.3, 0.7])
    np.testing.assert_allclose(model.update(counts(2)).doc_topic_prior, [0.3, 0.3, 0.4])

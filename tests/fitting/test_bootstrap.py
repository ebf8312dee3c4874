"""The one function that fits is enough to bootstrap documents, with no estimator."""

import numpy as np
import pytest

import bayestopics as bt
from bayestopics.families import LDAFamily, Settings
from bayestopics.fitting import Runtime, Spec, fit
from bayestopics.posterior.alignment import best_matching, similarities


@pytest.mark.slow
def test_the_bootstrap_of_a_size_scatters_as_the_documents_do():
    drawn = bt.simulate.lda(100, 40, n_components=3, n_words=60, random_state=0)
    spec = Spec(LDAFamily(), Settings(n_components=3, max_iter=60, tol=0, random_state=0))
    whole, random, sizes = fit(spec, drawn.corpus, Runtime(1)), np.random.default_rng(0), []
    for _ in range(12):
        again = fit(spec, drawn.corpus.take(random.integers(100, size=100)), Runtime(1))
        topics = whole.posterior.topic_word, again.posterior.topic_word
        order, alike = best_matching(similarities(*topics, whole.training.word_frequencies))
        assert alike.min() > 0.9
        sizes.append(again.sizes[order])
    expected = whole.posterior.doc_topic.std(axis=0) / np.sqrt(100)
    # Twelve draws give a deviation to about a fifth.
    np.testing.assert_allclose(np.std(sizes, axis=0, ddof=1), expected, rtol=0.5)


def test_an_estimator_gives_the_same_fit():
    corpus = bt.simulate.lda(30, 20, n_components=2, n_words=30, random_state=0).corpus
    model = bt.Mixture(2, max_iter=20, tol=0, random_state=0)
    found = fit(model.spec, corpus).posterior.topic_word
    np.testing.assert_array_equal(found, model.fit(corpus).topic_word_)

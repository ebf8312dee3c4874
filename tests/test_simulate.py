import tracemalloc

import numpy as np
import pytest
from scipy import stats

import bayestopics as bt
from bayestopics import simulate

TOPICS = np.array([[0.7, 0.3, 0, 0], [0, 0.2, 0.5, 0.3]])


@pytest.mark.parametrize("length", [3, 40])  # A word per token, and a count per word.
def test_counts_are_multinomial_given_the_parameters(length):
    theta = np.tile([[0.9, 0.1], [0.25, 0.75]], (5000, 1))
    drawn = simulate.lda(10_000, length, doc_topic=theta, topic_word=TOPICS, random_state=0)
    assert (drawn.corpus.lengths == length).all()
    for kind in range(2):
        counts, p = drawn.corpus.counts.toarray()[kind::2], theta[kind] @ TOPICS
        assert stats.chisquare(counts.sum(axis=0), p * counts.sum()).pvalue > 1e-3
        assert counts.var(axis=0) == pytest.approx(length * p * (1 - p), rel=0.2)


def test_parameters_follow_their_priors():
    drawn = simulate.lda(
        4000, 0, doc_topic_prior=[0.1, 2, 5], topic_word_prior=[1, 2], random_state=0
    )
    assert drawn.topic_word.shape == (3, 2)
    assert stats.kstest(drawn.doc_topic[:, 0], stats.beta(0.1, 7).cdf).pvalue > 1e-3
    topics = simulate.lda(
        1, n_components=2000, topic_word_prior=[0.5, 3], random_state=0
    ).topic_word
    assert stats.kstest(topics[:, 0], stats.beta(0.5, 3).cdf).pvalue > 1e-3


def test_a_mixture_gives_each_document_one_topic():
    drawn = simulate.mixture(4000, 5, class_weights=[0.2, 0.8], topic_word=TOPICS, random_state=0)
    assert stats.binomtest(int(drawn.labels.sum()), 4000, 0.8).pvalue > 1e-3
    assert np.array_equal(drawn.doc_topic.argmax(axis=1), drawn.labels)
    assert not drawn.corpus.counts.toarray()[TOPICS[drawn.labels] == 0].any()


@pytest.mark.parametrize("process", [simulate.lda, simulate.mixture, simulate.unigram])
def test_tiny_priors_give_distributions_and_a_seed_repeats(process):
    options = {"doc_topic_prior": 1e-8, "topic_word_prior": 1e-8, "random_state": 1}
    first, second = process(20, **options), process(20, **options)
    assert first.topic_word.sum(axis=1) == pytest.approx(1)
    assert first.doc_topic.sum(axis=1) == pytest.approx(1)
    assert first.corpus.fingerprint == second.corpus.fingerprint


def test_memory_follows_the_entries_and_not_the_shape_or_the_tokens():
    tracemalloc.start()
    wide = simulate.lda(20_000, 5, n_components=2, n_words=20_000, random_state=0)
    deep = simulate.lda(2, 2**33, topic_word=TOPICS, random_state=0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50e6
    assert (wide.corpus.lengths.sum(), deep.corpus.lengths.sum()) == (100_000, 2**34)


def test_a_corpus_is_written_piece_by_piece(tmp_path, monkeypatch):
    monkeypatch.setattr(simulate, "CELLS_AT_ONCE", 300)
    options = {"lengths": np.arange(50), "vocabulary": list("abcdefgh"), "random_state": 0}
    stored = simulate.lda(50, out=tmp_path / "drawn.corpus", **options).corpus
    assert stored.fingerprint == simulate.lda(50, **options).corpus.fingerprint
    assert stored.lengths.tolist() == list(range(50))
    assert list(stored.ids) == list(map(str, range(50)))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"n_documents": 0}, "n_documents"),
        ({"lengths": [1, 2]}, "lengths"),
        ({"lengths": 2.5}, "lengths"),
        ({"topic_word": TOPICS, "n_components": 3}, "topic_word must have the shape 3"),
        ({"topic_word": TOPICS, "vocabulary": ["a"]}, "shape"),
        ({"topic_word": TOPICS * 2}, "sum to 1"),
        ({"doc_topic_prior": 0}, "positive"),
        ({"n_components": 10**6, "n_words": 10**7}, "memory"),
    ],
)
def test_bad_parameters_are_refused(options, cause):
    with pytest.raises(bt.InputError, match=cause):
        simulate.lda(**{"n_documents": 5} | options)

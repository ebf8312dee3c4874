"""What a notebook shows for a corpus and for a model."""

import pytest

import bayestopics as bt

pytestmark = pytest.mark.filterwarnings("error")
SHORT = {"max_iter": 10, "tol": 0, "n_jobs": 1, "random_state": 0}


@pytest.fixture
def corpus():
    return bt.Corpus([[5, 1, 0], [0, 0, 0], [0, 2, 4]], ["<b>", "$x$", "rain"])


def test_a_corpus_shows_its_size_and_words(corpus):
    html = corpus._repr_html_()
    assert "3 documents (1 empty), 3 words, 12 tokens" in html
    assert "&lt;b&gt;, rain, $x$" in html


@pytest.mark.parametrize(
    "model",
    [bt.LDA(2, **SHORT), bt.LDA(2, method="vb", **SHORT), bt.Mixture(2, **SHORT), bt.Unigram()],
)
def test_a_model_shows_its_topics_as_text(model, corpus):
    assert type(model).__name__ in model._repr_mimebundle_()["text/html"]
    shown = model.fit(corpus).name_topics({0: "<i>"})._repr_mimebundle_()
    assert shown["text/html"].count("<tr>") == 1 + len(model.topic_word_)
    for typed, escaped in {"<b>": "&lt;b&gt;", "<i>": "&lt;i&gt;"}.items():
        assert typed in shown["text/plain"]
        assert typed not in shown["text/html"]
        assert escaped in shown["text/html"]


def test_many_topics_are_cut_to_the_largest(corpus):
    html = bt.LDA(60, n_chains=2, **SHORT).fit(corpus)._repr_html_()
    assert html.count("<tr>") == 51
    assert "and 10 smaller topics" in html
    assert "stability" in html

"""A tiny corpus whose topics are known."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bayestopics import simulate
from bayestopics.arrays import Floats, Integers
from bayestopics.corpus import Corpus

_WORDS = ["tennis", "surfing", "software", "apple", "burger"]
_TOPICS = {
    "sports": (0.7, 0.3, 0, 0, 0),
    "computers": (0, 0.2, 0.5, 0.3, 0),
    "food": (0, 0, 0, 0.4, 0.6),
}
_COLLECTIONS = [(12, 1, 1), (2, 8, 1), (1, 1, 13), (12, 2, 10)]
_DOCUMENTS_EACH, _LENGTH = 20, 100
_NEW = [(6, 3, 1, 0, 0), (16, 171, 110, 50, 160), (6, 1, 0, 8, 5), (159, 78, 14, 97, 121)]


@dataclass(frozen=True)
class PlantedTopics:
    """The planted study.

    Attributes
    ----------
    corpus : Corpus
        80 documents of 100 tokens. Its metadata has each one's `collection`.
    topic_word : array of shape (3, 5)
    topic_names : list of str
    doc_topic : array of shape (80, 3)
        The true θ of each document.
    labels : array of shape (80,)
        The collection of each document, from 0 to 3.
    collection_priors : array of shape (4, 3)
        The Dirichlet that each collection draws θ from.
    new_documents : Corpus
        Four documents that are not in `corpus`: two short and two long.
    """

    corpus: Corpus
    topic_word: Floats
    topic_names: list[str]
    doc_topic: Floats
    labels: Integers
    collection_priors: Floats
    new_documents: Corpus


def planted_topics(random_state: Any = None) -> PlantedTopics:
    """Draw four collections of documents about sports, computers and food, in five words.

    Examples
    --------
    >>> planted_topics(random_state=0).corpus
    <Corpus: 80 documents, 5 words, 8,000 tokens>
    """
    rng = np.random.default_rng(random_state)
    priors = np.array(_COLLECTIONS, np.float64)
    labels = np.repeat(np.arange(len(priors)), _DOCUMENTS_EACH)
    theta = np.concatenate([rng.dirichlet(prior, _DOCUMENTS_EACH) for prior in priors])
    drawn = simulate.lda(
        len(theta), _LENGTH, doc_topic=theta, topic_word=list(_TOPICS.values()), random_state=rng
    )
    return PlantedTopics(
        Corpus(drawn.corpus.counts, _WORDS, metadata={"collection": labels}),
        drawn.topic_word,
        list(_TOPICS),
        theta,
        labels,
        priors,
        Corpus(_NEW, _WORDS, ids=[f"new {number}" for number in range(len(_NEW))]),
    )

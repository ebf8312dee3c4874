"""The unigram model, the baseline for the others."""

from numbers import Real
from typing import Any

import numpy as np

from bayestopics.arrays import Floats
from bayestopics.inference.method import Method
from bayestopics.inference.unigram import METHOD
from bayestopics.models.base import TopicModel
from bayestopics.posterior.predictive import OneTopicEach


class Unigram(TopicModel):
    """One distribution of words for the whole corpus.

    It is a topic model with one topic: `topic_word_` has one row, and `doc_topic_` is all ones.

    Parameters
    ----------
    topic_word_prior : float, V floats or None, default 0.1
        β. With 0 the estimate is that of maximum likelihood, under which a document with a word
        that training never saw has a log probability of -inf. With None one value is learned.
    n_jobs : int, default -1
        The cores for counting the words of text. It never changes a result.

    Examples
    --------
    >>> Unigram(topic_word_prior=1).fit([[3, 0, 1], [2, 0, 1]]).topic_word_
    array([[0.6, 0.1, 0.3]])
    """

    def __init__(self, topic_word_prior: Any = 0.1, *, n_jobs: int | None = -1) -> None:
        self.topic_word_prior = topic_word_prior
        self.n_jobs = n_jobs

    def fitting_method(self) -> Method:
        return METHOD

    def _word_prior(self, vocabulary: list[str]) -> float | Floats | None:
        if isinstance(self.topic_word_prior, Real) and self.topic_word_prior == 0:
            return 0.0
        return super()._word_prior(vocabulary)

    @property
    def predictive_(self) -> OneTopicEach:
        return OneTopicEach(self.vocabulary_, self.topic_word_, np.ones(1))

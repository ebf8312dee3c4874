"""The unigram model, the baseline for the others."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

from bayestopics.families import UnigramFamily
from bayestopics.models.base import TopicModel


@dataclass(eq=False, repr=False)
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

    family = UnigramFamily()

    topic_word_prior: Any = 0.1
    _: KW_ONLY
    n_jobs: int | None = -1

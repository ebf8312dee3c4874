"""Matching documents to a bare vocabulary, with no model."""

import numpy as np

from bayestopics.corpus.target import Target
from bayestopics.reading import matched


def match(X, vocabulary, recipe, has_words):
    """Return the documents in these columns, and each one's number of unknown tokens."""
    corpus = matched(X, Target(vocabulary, recipe, has_words))
    return corpus, np.zeros(len(corpus), int) if corpus.unknown is None else corpus.unknown

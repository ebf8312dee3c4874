"""Whatever a user hands to a model, as a corpus: for fitting, or in a fitted model's columns."""

from typing import Any

import numpy as np

from bayestopics.arrays import Integers
from bayestopics.corpus.corpus import Corpus
from bayestopics.corpus.counts import regroup
from bayestopics.corpus.text.recipe import Recipe
from bayestopics.errors import InputError


def as_corpus(X: Any) -> Corpus:
    """Return a corpus to fit, from a corpus, a count matrix, strings or token lists."""
    corpus = X if isinstance(X, Corpus) else Corpus(X)
    for size, unit in zip(corpus.shape, ("sample", "feature"), strict=True):
        if not size:
            raise InputError(
                f"Found 0 {unit}(s) (shape={corpus.shape}) while a minimum of 1 is required."
            )
    if not corpus.lengths.any():
        raise InputError("every document is empty: there is nothing to fit")
    return corpus


def match(
    X: Any, vocabulary: list[str], recipe: Recipe | None, has_words: bool
) -> tuple[Corpus, Integers]:
    """Return new data in a model's columns, and each document's number of unknown tokens."""
    corpus = X if isinstance(X, Corpus) else Corpus(X)
    if has_words and corpus.has_words:
        columns = {word: column for column, word in enumerate(vocabulary)}
        targets = np.array([columns.get(word, -1) for word in corpus.vocabulary], dtype=np.int64)
        counts = regroup(corpus.counts, targets, len(vocabulary))
        matched = corpus.replace(counts=counts, vocabulary=vocabulary)
        return matched, corpus.lengths - matched.lengths
    if corpus.shape[1] != len(vocabulary):
        raise InputError(
            f"X has {corpus.shape[1]} features, but the model is expecting {len(vocabulary)} "
            "features as input"
        )
    return corpus.replace(vocabulary=vocabulary), np.zeros(len(corpus), np.int64)

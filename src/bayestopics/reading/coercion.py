"""Whatever a user hands to a model, as a corpus: for fitting, or in a fitted model's columns."""

from collections.abc import Iterator
from os import PathLike
from typing import Any

import numpy as np

from bayestopics.corpus.corpus import Corpus, stack
from bayestopics.corpus.counts import is_pandas
from bayestopics.corpus.target import Target
from bayestopics.errors import InputError
from bayestopics.reading.raw import from_python, is_missing
from bayestopics.reading.reader import conform, from_texts, read
from bayestopics.reading.text.building import count_into


def as_corpus(X: Any, n_jobs: int = -1) -> Corpus:
    """Return a corpus to fit, from a corpus, a count matrix, strings or token lists."""
    X = _listed(X)
    if _is_text(X):
        return from_texts(X, n_jobs=n_jobs)
    corpus = read(X, n_jobs=n_jobs) if _is_text_table(X) else _counted(X)
    if not corpus.lengths.any():
        raise InputError("every document is empty: there is nothing to fit")
    return corpus


def matched(X: Any, target: Target, n_jobs: int = -1, client: Any = None) -> Corpus:
    """Return new data in a model's columns.

    Text goes through the model's recipe, counts with words are matched by word, and bare counts
    by column. A corpus on disk stays there.
    """
    X = _listed(X)
    if _is_text(X):
        if target.encoder:
            return from_texts(X, like=target, n_jobs=n_jobs, client=client)
        return stack(count_into(target, from_python(X), n_jobs))
    if _is_text_table(X):
        return read(X, like=target, n_jobs=n_jobs, client=client)
    return conform(_counted(X), target)


def _listed(X: Any) -> Any:
    """Return a list for a generator, and a corpus for scikit-learn's list of its documents."""
    if isinstance(X, str | PathLike):
        raise InputError(
            "expected documents, not one string: put a text in a list, or open a file with bt.read"
        )
    X = list(X) if isinstance(X, Iterator) else X
    is_pieces = isinstance(X, list) and X and all(isinstance(item, Corpus) for item in X)
    if is_pieces and any(piece.vocabulary != X[0].vocabulary for piece in X):
        raise InputError("the corpora in the list have different vocabularies")
    return stack(X) if is_pieces else X


def _counted(X: Any) -> Corpus:
    corpus = X if isinstance(X, Corpus) else Corpus(X)
    for size, unit in zip(corpus.shape, ("sample", "feature"), strict=True):
        if not size:
            raise InputError(
                f"Found 0 {unit}(s) (shape={corpus.shape}) while a minimum of 1 is required."
            )
    return corpus


def _is_text(X: Any) -> bool:
    """Tell strings and token lists from counts, by the first document that has anything in it."""
    is_sequence = isinstance(X, list | tuple | np.ndarray) or is_pandas(X, "Series")
    if not is_sequence or (isinstance(X, np.ndarray) and (X.dtype.kind not in "OUT" or not X.ndim)):
        return is_pandas(X, "Index")
    if not len(X):
        raise InputError("Found 0 sample(s): there is no document to read")
    for document in X:
        if isinstance(document, list | tuple | np.ndarray):
            if len(document):
                return isinstance(document[0], str)
        elif not is_missing(document):
            return isinstance(document, str | bytes)
    return not isinstance(X, np.ndarray) or X.ndim == 1


def _is_text_table(X: Any) -> bool:
    return is_pandas(X, "DataFrame") and any(
        dtype.kind == "O" and any(isinstance(cell, str) for cell in X.iloc[:, column])
        for column, dtype in enumerate(X.dtypes)
    )

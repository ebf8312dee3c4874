"""Going through a corpus on a cluster, a run of documents to a task."""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from scipy import sparse

from bayestopics.arrays import Integers
from bayestopics.corpus import Corpus, StoredCorpus
from bayestopics.corpus.counts import totals
from bayestopics.inference.cluster.connection import Cluster

Result = TypeVar("Result")


def counts_alone(corpus: Corpus) -> Corpus:
    """Return a corpus to send to workers, who have no use for its text, ids and other columns."""
    if isinstance(corpus, StoredCorpus):
        return corpus
    blank = {"ids": [""] * len(corpus), "metadata": pd.DataFrame(index=range(len(corpus)))}
    return corpus.replace(**blank, excerpts=None, leftover=None)


def map_chunks(
    cluster: Cluster, function: Callable[[sparse.csr_matrix], Result], corpus: Corpus
) -> Iterator[Result]:
    """Yield a function's results for the counts of a corpus. Workers read a file's own shards."""
    bounds = corpus.chunk_bounds()
    if isinstance(corpus, StoredCorpus):
        return cluster.map(_read_and_apply, (function, corpus), bounds)
    return cluster.map(_apply, function, (corpus.rows(*ends) for ends in bounds))


def _apply(function: Callable[[sparse.csr_matrix], Any], counts: sparse.csr_matrix) -> Any:
    return function(counts)


def _read_and_apply(shared: tuple[Callable[..., Any], Corpus], ends: tuple[int, int]) -> Any:
    function, corpus = shared
    return function(corpus.rows(*ends))


def survey(cluster: Cluster, corpus: StoredCorpus) -> None:
    """Have the workers total a corpus on disk, so that the client need not read its counts."""
    lengths, distinct, word_totals = [], [], np.zeros(corpus.shape[1], np.int64)
    with cluster:
        for its_lengths, its_distinct, its_totals in map_chunks(cluster, _totals, corpus):
            lengths.append(its_lengths)
            distinct.append(its_distinct)
            word_totals += its_totals
    corpus.lengths, corpus.distinct_words = np.concatenate(lengths), np.concatenate(distinct)
    corpus.word_totals = word_totals


def _totals(counts: sparse.csr_matrix) -> tuple[Integers, Integers, Integers]:
    return totals(counts, 1), np.diff(counts.indptr).astype(np.int64), totals(counts, 0)

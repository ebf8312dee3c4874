"""Running a fitted model over new documents, a piece at a time, here or on a cluster."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from bayestopics.arrays import Array, Floats
from bayestopics.corpus import Corpus
from bayestopics.inference.cluster.chunks import Blocks, map_chunks
from bayestopics.inference.cluster.connection import Cluster
from bayestopics.inference.threads import Threads
from bayestopics.models.placing import check_room_to_apply

# Gives a row for each document, which does not depend on the other documents.
RowFunction = Callable[[sparse.csr_matrix, Threads], Array]

_CELLS_AT_ONCE = 2_000_000


def rows_here(
    function: RowFunction, corpus: Corpus, topic_word: Floats, n_jobs: int | None
) -> Iterator[Array]:
    """Yield a function's rows for a corpus, in runs."""
    check_room_to_apply(topic_word)
    with Threads(n_jobs) as threads:
        for chunk in corpus.chunks():
            yield from _runs(function, len(topic_word), chunk.counts, threads)


def rows_on_cluster(
    function: RowFunction, corpus: Corpus, topic_word: Floats, client: Any
) -> Iterator[Array]:
    """Yield the same rows, from tasks that each take one thread of a worker."""
    check_room_to_apply(topic_word)
    with Cluster(client) as cluster:
        yield from map_chunks(cluster, partial(_on_one_thread, function, len(topic_word)), corpus)


def _on_one_thread(function: RowFunction, n_topics: int, blocks: Blocks) -> Array:
    with Threads(1) as threads:
        return np.concatenate(
            [run for b in blocks for run in _runs(function, n_topics, b, threads)]
        )


def _runs(
    function: RowFunction, n_topics: int, counts: sparse.csr_matrix, threads: Threads
) -> Iterator[Array]:
    n_docs, step = counts.shape[0], max(1, _CELLS_AT_ONCE // n_topics)
    for start in range(0, n_docs, step):
        yield function(counts if step >= n_docs else counts[start : start + step], threads)

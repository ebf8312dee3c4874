"""Running a fitted model over new documents, a piece at a time, here or on a cluster."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from bayestopics.arrays import Array, Floats
from bayestopics.corpus import Batch, Corpus
from bayestopics.execution.cluster.chunks import Batches, map_chunks
from bayestopics.execution.cluster.connection import Cluster
from bayestopics.execution.threads import Threads
from bayestopics.models.placement import check_room_to_apply

# Gives a row for each document, which does not depend on the other documents.
RowFunction = Callable[[Batch, Threads], Array]

_CELLS_AT_ONCE = 2_000_000


def rows_of(
    function: RowFunction, corpus: Corpus, topic_word: Floats, n_jobs: int | None, client: Any
) -> Iterator[Array]:
    """Yield a function's rows for a corpus, in runs. A cluster's tasks each take one thread."""
    check_room_to_apply(topic_word)
    if client is None:
        # To cut a lone document out of its corpus would be a tenth of the work.
        lone = [Batch(corpus.counts, corpus.arrays)] if len(corpus) == 1 else None
        yield from _runs(function, len(topic_word), iter(lone or corpus.batches()), n_jobs)
        return
    with Cluster(client) as cluster:
        yield from map_chunks(cluster, partial(_on_one_thread, function, len(topic_word)), corpus)


def _on_one_thread(function: RowFunction, n_topics: int, batches: Batches) -> Array:
    return np.concatenate(list(_runs(function, n_topics, batches, 1)))


def _runs(
    function: RowFunction, n_topics: int, batches: Batches, n_jobs: int | None
) -> Iterator[Array]:
    step = max(1, _CELLS_AT_ONCE // n_topics)
    with Threads(n_jobs) as threads:
        for batch in batches:
            for start in range(0, len(batch), step):
                yield function(
                    batch if step >= len(batch) else batch[start : start + step], threads
                )

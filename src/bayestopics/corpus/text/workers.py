"""Mapping over a stream on several cores, in order and with bounded memory."""

import multiprocessing
import signal
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
# Starting workers takes about as long as this many batches do.
_SERIAL_ITEMS = 3
# One process reads for all, and cannot feed more than these.
_MAX_WORKERS = 16
# Workers whose parent was killed end after this long.
_IDLE_SECONDS = 20


def spread(
    function: Callable[[Item], Result], items: Iterable[Item], n_jobs: int
) -> Iterator[Result]:
    """Yield `function(item)` for each item. `n_jobs` of -1 is every core, -2 all but one.

    Breaking words holds Python's lock, so threads would not help. Loky's processes neither fork
    this one nor import the user's script, which therefore needs no main guard.
    """
    stream = iter(items)
    yield from map(function, islice(stream, _SERIAL_ITEMS))
    ahead = list(islice(stream, _SERIAL_ITEMS))
    import loky

    n_workers = min(n_jobs if n_jobs > 0 else loky.cpu_count() + 1 + n_jobs, _MAX_WORKERS)
    # The worker of a pool may have no children.
    is_serial = n_workers < 2 or multiprocessing.current_process().daemon
    if is_serial or len(ahead) < _SERIAL_ITEMS:
        yield from map(function, chain(ahead, stream))
        return
    pool = loky.ProcessPoolExecutor(
        n_workers,
        timeout=_IDLE_SECONDS,
        initializer=signal.signal,
        initargs=(signal.SIGINT, signal.SIG_IGN),
        env={"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
    )
    pending: deque[Any] = deque()
    try:
        for item in chain(ahead, stream):
            pending.append(pool.submit(function, item))
            if len(pending) > 2 * n_workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown()

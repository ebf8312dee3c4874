"""Whole chains side by side, each on one worker at a time.

A chain runs in legs, and hands its state back after each. So a lost worker costs one leg, and
the client has something to show and to save.
"""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from bayestopics.corpus import Corpus
from bayestopics.inference.algorithm import Algorithm, State
from bayestopics.inference.cluster.chunks import counts_alone
from bayestopics.inference.cluster.connection import Cluster
from bayestopics.inference.cluster.worker import stop_if_cancelled
from bayestopics.inference.grid import LocalGrid
from bayestopics.inference.loop import Chain, Job, run, snapshot
from bayestopics.inference.stopping import History
from bayestopics.inference.threads import Threads

_SHORTEST_LEG = 5.0  # Seconds.
_LEG_PER_START = 30  # So that taking a chain up again costs a few percent of the time.


class _LegOver(Exception):
    """Carries a snapshot out of the loop."""


def run_side_by_side(
    cluster: Cluster,
    jobs: Sequence[Job],
    saved: Sequence[State | None],
    watch: Callable[[list[State | None], list[int]], None],
) -> list[Chain]:
    """Run each job, from its snapshot if it has one.

    Every moment or so, `watch` is shown the latest snapshots, and which jobs are still running.
    """
    corpus, workers = counts_alone(jobs[0].problem.corpus), cluster.workers()
    shared = cluster.share(corpus)
    n_threads = max(1, min(w.threads for w in workers) // -(-len(jobs) // len(workers)))
    # The corpus and the opener of grids are put back on the worker.
    blanks: dict[str, Any] = {"corpus": None, "open_grid": None}
    bare = [replace(job, problem=replace(job.problem, **blanks)) for job in jobs]
    snapshots = [*saved, *[None] * (len(jobs) - len(saved))]

    def start(number: int) -> Any:
        return cluster.start(
            _leg, shared, bare[number], snapshots[number], n_threads, _SHORTEST_LEG
        )

    running = {number: start(number) for number in range(len(jobs))}
    chains: dict[int, Chain] = {}
    while running:
        cluster.glance(running.values())
        for number in [number for number, future in running.items() if future.done()]:
            outcome = cluster.result(running.pop(number))
            if isinstance(outcome, Chain):
                chains[number], snapshots[number] = outcome, outcome.snapshot
            else:
                snapshots[number] = outcome
                running[number] = start(number)
        watch(snapshots, list(running))
    return [chains[number] for number in range(len(jobs))]


def _leg(
    corpus: Corpus, job: Job, saved: State | None, n_threads: int, shortest: float
) -> Chain | State:
    began = time.monotonic()
    due: float | None = None

    def end_in_time(algorithm: Algorithm, history: History) -> None:
        nonlocal due
        now = time.monotonic()
        due = due or began + max(shortest, _LEG_PER_START * (now - began) * (saved is not None))
        if now >= due:
            raise _LegOver(snapshot(algorithm.state(), history))

    with Threads(n_threads) as threads:
        problem = replace(job.problem, corpus=corpus, open_grid=partial(LocalGrid, threads))
        try:
            return run(replace(job, problem=problem), saved, [stop_if_cancelled, end_in_time])
        except _LegOver as over:
            return dict(over.args[0])

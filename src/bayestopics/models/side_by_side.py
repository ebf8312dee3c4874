"""Pilots and whole chains side by side on a cluster, each on one worker at a time.

A task takes a chain on for some seconds, and hands its state back. So a lost worker costs one
task, and the client has something to show and to save.
"""

import time
from collections.abc import Callable, Generator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from bayestopics.corpus import Corpus
from bayestopics.execution.cluster.chunks import counts_alone
from bayestopics.execution.cluster.connection import Cluster
from bayestopics.execution.cluster.tasks import Tasks, spread
from bayestopics.execution.cluster.worker import stop_if_cancelled
from bayestopics.execution.grid import LocalGrid
from bayestopics.execution.threads import Threads
from bayestopics.inference.algorithm import Problem, State
from bayestopics.inference.chain import Chain, Job, Outcome
from bayestopics.inference.search import Search

_SHORTEST_TASK = 5.0  # Seconds.
_TASK_PER_START = 30  # So that taking a chain up again costs a few percent of the time.


def run_side_by_side(
    cluster: Cluster,
    jobs: Sequence[Job],
    snapshots: list[State | None],
    watch: Callable[[list[int]], None],
) -> list[Outcome]:
    """Run each job from its snapshot, if it has one, and keep the snapshots up to date.

    Every moment or so, `watch` is told which jobs are still running.
    """
    tasks = Tasks[int, Outcome | State](cluster, _advance, counts_alone(jobs[0].problem.corpus))
    # The corpus and the opener of grids are put back on the worker.
    blanks: dict[str, Any] = {"corpus": None, "open_grid": None}
    bare = [replace(job, problem=replace(job.problem, **blanks)) for job in jobs]
    outcomes: dict[int, Outcome] = {}

    def start(n: int) -> None:
        n_threads = tasks.threads_each(len(jobs) - len(outcomes))
        tasks.start(n, bare[n], snapshots[n], n_threads, _SHORTEST_TASK)

    for number in range(len(jobs)):
        start(number)
    while tasks.running:
        for number, result in tasks.finished():
            if isinstance(result, Outcome):
                outcomes[number], snapshots[number] = result, result.snapshot
            else:
                snapshots[number] = result
                start(number)
        watch(sorted(tasks.running))
    return [outcomes[number] for number in range(len(jobs))]


def _advance(
    corpus: Corpus, job: Job, saved: State | None, n_threads: int, shortest: float
) -> Outcome | State:
    began = time.monotonic()
    with Threads(n_threads) as threads:
        problem = replace(job.problem, corpus=corpus, open_grid=partial(LocalGrid, threads))
        chain = Chain(replace(job, problem=problem), saved).advance(1)
        start_up = (time.monotonic() - began) * (saved is not None)
        due = began + max(shortest, _TASK_PER_START * start_up)
        while not chain.is_done and time.monotonic() < due:
            stop_if_cancelled()
            chain.advance(1)
        return chain.finish() if chain.is_done else chain.snapshot()


def pilots_on_cluster(
    cluster: Cluster,
    search: Search,
    problem: Problem,
    streams: Sequence[tuple[int | str, ...]],
    meanwhile: Callable[[], None],
) -> Generator[State, None, None]:
    """Yield the results of pilots in order. Each is one task, on one thread of any worker."""
    blanks: dict[str, Any] = {"corpus": counts_alone(problem.corpus), "open_grid": None}
    return spread(cluster, _pilot, (replace(problem, **blanks), search.pilot), streams, meanwhile)


def _pilot(shared: tuple[Problem, Callable[..., State]], stream: tuple[int | str, ...]) -> State:
    problem, pilot = shared
    with Threads(1) as threads:
        own = replace(problem, stream=stream, open_grid=partial(LocalGrid, threads))
        return pilot(own, stop_if_cancelled)

"""Where a fit's chains take their turns: on this process's threads, or on a cluster's workers."""

import time
from abc import ABC, abstractmethod
from collections.abc import Generator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial

from bayestopics.corpus import Corpus
from bayestopics.execution.cluster.chunks import counts_alone
from bayestopics.execution.cluster.connection import Cluster
from bayestopics.execution.cluster.tasks import Tasks
from bayestopics.execution.cluster.worker import stop_if_cancelled
from bayestopics.execution.threads import Threads
from bayestopics.fitting.placement import Placement
from bayestopics.inference.chain import Chain, Job, Outcome
from bayestopics.posterior.history import History, Snapshot

# The sizes of problem at which each chain gets threads of its own, and never waits for another.
# Below them a sweep is mostly Python, which threads cannot share. Above them one sweep fills all
# the threads well, and Ctrl-C would have to wait for several.
CELLS_FOR_OWN_THREADS = range(2_000_000, 1_000_000_000)
_TURN = 0.4  # Seconds that such chains run between checkpoints and displays.
SHORTEST_TASK = 5.0  # Seconds that a worker runs a chain for, at least.
TASK_PER_START = 30  # So that restoring a chain costs a few percent of the time.

Turns = Generator[dict[int, History], None, None]


class Chains(ABC):
    """Some jobs, each with the snapshot that it goes on from, and in the end its outcome."""

    def __init__(self, jobs: Sequence[Job], snapshots: list[Snapshot | None]) -> None:
        self.jobs, self.snapshots, self.outcomes = jobs, snapshots, dict[int, Outcome]()

    @abstractmethod
    def turns(self) -> Turns:
        """Run the jobs to their ends. Every moment or so, yield the running ones' histories."""

    @abstractmethod
    def take_snapshots(self) -> None:
        """Between turns, bring the snapshots up to date."""

    def _end(self, number: int, outcome: Outcome) -> None:
        self.outcomes[number], self.snapshots[number] = outcome, outcome.snapshot


class ChainsHere(Chains):
    """In turn on all the threads, or all at once on threads of their own."""

    def __init__(
        self, jobs: Sequence[Job], snapshots: list[Snapshot | None], at: Placement, threads: Threads
    ) -> None:
        super().__init__(jobs, snapshots)
        n_cells = int(jobs[0].problem.corpus.lengths.sum()) * (jobs[0].problem.n_topics + 100)
        may_share = at.has_room_for_all and n_cells in CELLS_FOR_OWN_THREADS
        self._n_at_once = len(jobs) if may_share and threads.count > 1 else 1
        self._open_grid, self._threads, self._running = at.open_grid, threads, dict[int, Chain]()
        self._own = [Threads(threads.count) for _ in jobs]

    def turns(self) -> Turns:
        running, each = self._running, self._threads.map
        with ExitStack() as stack:
            for threads in self._own:
                stack.enter_context(threads)
            for first in range(0, len(self.jobs), self._n_at_once):
                numbers = self._sharing(range(first, first + self._n_at_once))
                running.update(zip(numbers, each(self._begin, numbers), strict=True))
                while running:
                    if unfinished := [n for n in running if not running[n].is_done]:
                        if self._n_at_once == 1:
                            running[first].advance(1)
                        else:  # Those that lag go first, so that all end at about the same time.
                            unfinished.sort(key=lambda n: running[n].history.iteration)
                            due = time.monotonic() + _TURN
                            each(partial(self._take_turn, due), self._sharing(unfinished))
                        yield {n: running[n].history for n in sorted(unfinished)}
                    done = [n for n in running if running[n].is_done]
                    each(lambda n: self._end(n, running.pop(n).finish()), done)

    def take_snapshots(self) -> None:
        for number, chain in self._running.items():
            self.snapshots[number] = chain.snapshot()

    def _sharing(self, numbers: Sequence[int]) -> Sequence[int]:
        for number in numbers:
            self._own[number].use(self._threads.count // len(numbers))
        return numbers

    def _begin(self, number: int) -> Chain:
        problem = self.jobs[number].problem.on(self._own[number])
        if self._n_at_once == 1:
            problem = replace(problem, open_grid=self._open_grid)
        return Chain(replace(self.jobs[number], problem=problem), self.snapshots[number])

    def _take_turn(self, due: float, number: int) -> None:
        while not self._running[number].is_done and time.monotonic() < due:
            self._running[number].advance(1)


class ChainsOnWorkers(Chains):
    """Side by side, each on one worker at a time.

    A task runs a chain for some seconds, and hands its state back. So a lost worker costs one
    task, and the client has something to show and to save.
    """

    def __init__(self, jobs: Sequence[Job], snapshots: list[Snapshot | None], on: Cluster) -> None:
        super().__init__(jobs, snapshots)
        corpus = counts_alone(jobs[0].problem.corpus)
        self._tasks = Tasks[int, Outcome | Snapshot](on, _advance, corpus)

    def turns(self) -> Turns:
        for number in range(len(self.jobs)):
            self._start(number)
        while self._tasks.running:
            for number, result in self._tasks.finished():
                if isinstance(result, Outcome):
                    self._end(number, result)
                else:
                    self.snapshots[number] = result
                    self._start(number)
            running = sorted(self._tasks.running)
            yield {n: own.history for n in running if (own := self.snapshots[n])}

    def take_snapshots(self) -> None:
        """They are as the last tasks left them."""

    def _start(self, number: int) -> None:
        job, n_left = self.jobs[number], len(self.jobs) - len(self.outcomes)
        bare = replace(job, problem=job.problem.unplaced())
        n_threads = self._tasks.threads_each(n_left)
        self._tasks.start(number, bare, self.snapshots[number], n_threads, SHORTEST_TASK)


def _advance(
    corpus: Corpus, job: Job, saved: Snapshot | None, n_threads: int, shortest: float
) -> Outcome | Snapshot:
    began = time.monotonic()
    with Threads(n_threads) as threads:
        problem = replace(job.problem.on(threads), corpus=corpus)
        chain = Chain(replace(job, problem=problem), saved).advance(1)
        start_up = (time.monotonic() - began) * (saved is not None)
        due = began + max(shortest, TASK_PER_START * start_up)
        while not chain.is_done and time.monotonic() < due:
            stop_if_cancelled()
            chain.advance(1)
        return chain.finish() if chain.is_done else chain.snapshot()

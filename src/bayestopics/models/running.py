"""Running a fit's pilots and chains, from whatever an earlier run has left."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from functools import partial

from bayestopics.execution.cluster.connection import Cluster
from bayestopics.execution.cluster.roster import ClusterFailure
from bayestopics.execution.cluster.worker import stop_if_cancelled
from bayestopics.execution.grid import LocalGrid
from bayestopics.execution.threads import Threads, in_background
from bayestopics.inference.algorithm import Problem, State
from bayestopics.inference.chain import Chain, Job, Outcome
from bayestopics.inference.checkpoint import Checkpoint
from bayestopics.inference.search import Search
from bayestopics.models.placement import Placement, each_thread_has, pilots_at_once
from bayestopics.models.progress import Display, say, showing, status_of
from bayestopics.models.side_by_side import pilots_on_cluster, run_side_by_side
from bayestopics.posterior.history import History

# Chains on threads of their own never wait for each other. That is no gain where a sweep is
# mostly Python, and where it is long the threads share it well, and Ctrl-C would have to wait.
_CELLS_FOR_OWN_THREADS = range(2_000_000, 1_000_000_000)
_TURN = 0.4  # Seconds between looks at chains that run so.
_RUN_AGAIN = "Run the same fit again, there or anywhere, to go on from its last checkpoint"


@dataclass
class Runner:
    """Runs the jobs of one fit, shows their progress, and offers their state to the checkpoint."""

    saved: State  # All that the fit has done so far: its "seed", "pilots" and "snapshots".
    checkpoint: Checkpoint | None
    verbose: bool
    threads: Threads
    cluster: Cluster | None

    @contextmanager
    def saving(self) -> Iterator[None]:
        """Have the state saved before Ctrl-C gets through. If a cluster fails, say what is left."""
        if self.checkpoint is None:
            yield
            return
        with self.checkpoint.holding_signals():
            try:
                yield
            except ClusterFailure as error:
                raise ClusterFailure(f"{error}. {_RUN_AGAIN}") from None

    def offer(self, news: Callable[[], State] = dict) -> None:
        """Between iterations, let the checkpoint be saved, or a cancelled task end."""
        if self.checkpoint:
            self.checkpoint.offer(lambda: self.saved | news())
        stop_if_cancelled()

    def pilots(self, search: Search, problem: Problem) -> list[State]:
        """Return the results of a search's pilots, of which the first may have been saved."""
        is_resumed, n_pilots = "pilots" in self.saved, search.n_pilots(problem)
        done = list(self.saved.get("pilots", ()))
        self.saved["pilots"], seed = done, problem.stream[0]
        if len(done) == n_pilots:
            return done
        if is_resumed and self.verbose:
            say(f"Resuming the search after {len(done)} of its {n_pilots} pilot runs.")
        shared = search.prepare(problem)
        streams = [(seed, "pilot", number) for number in range(len(done), n_pilots)]
        n_at_once = min(
            pilots_at_once(search.bytes_per_pilot(shared)), self.threads.count, n_pilots
        )

        def pilot(stream: tuple[int | str, ...], between_sweeps: Callable[[], None]) -> State:
            with Threads(self.threads.count // n_at_once) as own:
                problem = replace(shared, stream=stream, open_grid=partial(LocalGrid, own))
                return search.pilot(problem, between_sweeps)

        def meanwhile() -> None:
            show(f"{len(done)} of {n_pilots} pilot runs done", len(done), n_pilots)
            self.offer()

        with showing("Searching for the topics that recur", self.verbose) as show:
            if self.cluster and each_thread_has(search.bytes_per_pilot(shared), self.cluster):
                results = pilots_on_cluster(self.cluster, search, shared, streams, meanwhile)
            else:
                results = in_background(pilot, streams, n_at_once, meanwhile)
            with closing(results):
                for result in results:
                    done.append(result)
                    meanwhile()
        return done

    def chains(
        self, name: str, jobs: Sequence[Job], placement: Placement, label: str = "Fitting"
    ) -> list[Outcome]:
        """Run each job, from its snapshot if there is one under this name."""
        snapshots = [*self.saved.get(name, ()), *[None] * len(jobs)][: len(jobs)]
        self.saved[name] = snapshots
        for number, (job, snapshot) in enumerate(zip(jobs, snapshots, strict=True)):
            if snapshot and self.verbose:
                say(_resuming(number, job, History(**snapshot["history"])))
        with showing(label, self.verbose) as show:
            if placement.side_by_side is None:
                return self._here(name, jobs, placement, show)

            def watch(running: list[int]) -> None:
                begun = {n: History(**s["history"]) for n in running if (s := snapshots[n])}
                if begun:
                    show(*status_of(begun, len(jobs), jobs[0].rule.max_iter))
                self.offer()

            return run_side_by_side(placement.side_by_side, jobs, snapshots, watch)

    def _here(
        self, name: str, jobs: Sequence[Job], placement: Placement, show: Display
    ) -> list[Outcome]:
        """Run the chains in turn on all the threads, or all at once on threads of their own."""
        problem, snapshots = jobs[0].problem, self.saved[name]
        n_cells = int(problem.corpus.lengths.sum()) * (problem.n_topics + 100)
        may_share = placement.has_room_for_all and n_cells in _CELLS_FOR_OWN_THREADS
        n_at_once = len(jobs) if may_share and self.threads.count > 1 else 1
        waiting, running = list(range(len(jobs))), dict[int, Chain]()
        own = [Threads(self.threads.count) for _ in jobs]
        outcomes: dict[int, Outcome] = {}

        def share_threads(numbers: Sequence[int]) -> None:
            for number in numbers:
                own[number].use(self.threads.count // len(numbers))

        def begin(number: int) -> Chain:
            open_grid = partial(LocalGrid, own[number]) if n_at_once > 1 else placement.open_grid
            placed = replace(jobs[number].problem, open_grid=open_grid)
            return Chain(replace(jobs[number], problem=placed), snapshots[number])

        def take_turn(due: float, number: int) -> None:
            while not running[number].is_done and time.monotonic() < due:
                running[number].advance(1)

        def finish(number: int) -> None:
            outcomes[number] = running.pop(number).finish()
            snapshots[number] = outcomes[number].snapshot

        def so_far() -> State:
            return {
                name: [
                    running[n].snapshot() if n in running else s for n, s in enumerate(snapshots)
                ]
            }

        with ExitStack() as stack:
            for threads in own:
                stack.enter_context(threads)
            while waiting or running:
                if not running:
                    numbers, waiting = waiting[:n_at_once], waiting[n_at_once:]
                    share_threads(numbers)
                    running.update(zip(numbers, self.threads.map(begin, numbers), strict=True))
                if unfinished := [n for n in running if not running[n].is_done]:
                    if n_at_once == 1:
                        running[unfinished[0]].advance(1)
                    else:  # Those that lag go first, so that all end at about the same time.
                        unfinished.sort(key=lambda n: running[n].history.iteration)
                        share_threads(unfinished)
                        self.threads.map(partial(take_turn, time.monotonic() + _TURN), unfinished)
                    histories = {n: running[n].history for n in sorted(unfinished)}
                    show(*status_of(histories, len(jobs), jobs[0].rule.max_iter))
                    self.offer(so_far)
                self.threads.map(finish, [n for n in running if running[n].is_done])
        return [outcomes[number] for number in range(len(jobs))]


def _resuming(number: int, job: Job, history: History) -> str:
    if job.rule.continues(history):
        return f"Resuming chain {number} after iteration {history.iteration:,}."
    return f"Starting chain {number} again: under this max_iter it would have run otherwise."

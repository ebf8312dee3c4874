"""Running a model's chains, from whatever an earlier run has left."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass

from bayestopics.execution.cluster.connection import Cluster
from bayestopics.execution.cluster.worker import stop_if_cancelled
from bayestopics.inference.algorithm import State
from bayestopics.inference.chain import Chain, Job, Outcome
from bayestopics.inference.checkpoint import Checkpoint
from bayestopics.models.progress import say, showing_progress
from bayestopics.models.side_by_side import run_side_by_side
from bayestopics.posterior.history import History


@dataclass
class Runner:
    """Runs the jobs of one fit, shows their progress, and offers their state to the checkpoint."""

    saved: State  # All that the fit has done so far: its "seed", and its chains' "snapshots".
    checkpoint: Checkpoint | None
    verbose: bool
    side_by_side: Cluster | None

    @contextmanager
    def saving(self) -> Iterator[None]:
        """Have the state saved before Ctrl-C gets through."""
        with self.checkpoint.holding_signals() if self.checkpoint else nullcontext():
            yield

    def offer(self, news: Callable[[], State] = dict) -> None:
        """Between iterations, let the checkpoint be saved, or a cancelled task end."""
        if self.checkpoint:
            self.checkpoint.offer(lambda: self.saved | news())
        stop_if_cancelled()

    def chains(self, jobs: Sequence[Job]) -> list[Outcome]:
        """Run each job, from its snapshot if it has one: in turn, or side by side on a cluster."""
        snapshots = [*self.saved["snapshots"], *[None] * len(jobs)][: len(jobs)]
        self.saved["snapshots"] = snapshots
        for number, (job, snapshot) in enumerate(zip(jobs, snapshots, strict=True)):
            if snapshot and self.verbose:
                say(_resuming(number, job, History(**snapshot["history"])))
        if self.side_by_side is not None:
            return self._on_cluster(self.side_by_side, jobs, snapshots)
        return [self._here(job, number, snapshots) for number, job in enumerate(jobs)]

    def _here(self, job: Job, number: int, snapshots: list[State | None]) -> Outcome:
        def watch(chain: Chain) -> None:
            show(chain.history)
            before, after = snapshots[:number], snapshots[number + 1 :]
            self.offer(lambda: {"snapshots": [*before, chain.snapshot(), *after]})

        label = f"Chain {number} (of 0 to {len(snapshots) - 1})" if snapshots[1:] else "Fitting"
        with showing_progress(label, job.rule.max_iter, self.verbose) as show:
            outcome = Chain(job, snapshots[number]).advance(watchers=[watch]).finish()
        snapshots[number] = outcome.snapshot
        return outcome

    def _on_cluster(
        self, cluster: Cluster, jobs: Sequence[Job], snapshots: list[State | None]
    ) -> list[Outcome]:
        """The display follows whichever running chain is furthest behind."""

        def watch(running: list[int]) -> None:
            histories = [History(**s["history"]) for s in (snapshots[n] for n in running) if s]
            if histories:
                show(min(histories, key=lambda history: history.iteration))
            self.offer()

        with showing_progress("Fitting", jobs[0].rule.max_iter, self.verbose) as show:
            return run_side_by_side(cluster, jobs, snapshots, watch)


def _resuming(number: int, job: Job, history: History) -> str:
    if job.rule.continues(history):
        return f"Resuming chain {number} after iteration {history.iteration:,}."
    return f"Starting chain {number} again: the earlier max_iter had cut its burn-in short."

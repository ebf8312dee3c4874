"""Running a model's chains, from whatever an earlier run has left."""

import hashlib
from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any, cast

import numpy as np

from bayestopics.inference.algorithm import Algorithm, State
from bayestopics.inference.checkpoint import Checkpoint
from bayestopics.inference.cluster.connection import Cluster
from bayestopics.inference.cluster.legs import run_side_by_side
from bayestopics.inference.cluster.worker import stop_if_cancelled
from bayestopics.inference.loop import Chain, Job, run, snapshot
from bayestopics.inference.stopping import History
from bayestopics.models.progress import say, showing_progress

# These settings change no state that a fit passes through.
_INCIDENTAL = ("n_jobs", "verbose", "warm_start", "max_iter")


def identity(name: str, settings: dict[str, Any], fingerprint: str) -> dict[str, Any]:
    """Return, as plain JSON, all that decides the course of a fit."""
    plain = {key: _plain(value) for key, value in settings.items() if key not in _INCIDENTAL}
    return {"model": name, "corpus": fingerprint} | plain


def _plain(value: Any) -> Any:
    if value is None or isinstance(value, str | bool | int | float):
        return value
    if isinstance(value, np.generic):
        return value.item()
    return hashlib.sha256(np.asarray(value, np.float64).tobytes()).hexdigest()


def run_chains(
    jobs: Sequence[Job],
    saved: Sequence[State | None],
    checkpoint: Checkpoint | None,
    verbose: bool,
    side_by_side: Cluster | None = None,
) -> list[Chain]:
    """Run each job, from its snapshot if it has one: in turn, or side by side on a cluster."""
    if side_by_side is not None:
        return _run_on_cluster(side_by_side, jobs, saved, checkpoint, verbose)
    chains: list[Chain] = []

    def save(algorithm: Algorithm, history: History) -> None:
        def content() -> State:
            snapshots = [
                *(chain.snapshot for chain in chains),
                snapshot(algorithm.state(), history),
            ]
            return {
                "seed": jobs[0].problem.seed,
                "snapshots": [*snapshots, *saved[len(snapshots) :]],
            }

        if checkpoint:
            checkpoint.offer(content)

    with checkpoint.holding_signals() if checkpoint else nullcontext():
        for number, job in enumerate(jobs):
            start = saved[number] if number < len(saved) else None
            if start and verbose:
                say(_resuming(job, History(**start["history"])))
            with showing_progress(job, len(jobs), verbose) as watchers:
                chains.append(run(job, start, [*watchers, save, stop_if_cancelled]))
    return chains


def _run_on_cluster(
    cluster: Cluster,
    jobs: Sequence[Job],
    saved: Sequence[State | None],
    checkpoint: Checkpoint | None,
    verbose: bool,
) -> list[Chain]:
    """The display follows whichever running chain is furthest behind."""
    for job, start in zip(jobs, saved, strict=False):
        if start and verbose:
            say(_resuming(job, History(**start["history"])))

    def watch(snapshots: list[State | None], running: list[int]) -> None:
        histories = [History(**s["history"]) for s in (snapshots[n] for n in running) if s]
        for watcher in watchers if histories else ():
            watcher(cast(Algorithm, None), min(histories, key=lambda history: history.iteration))
        if checkpoint:
            checkpoint.offer(lambda: {"seed": jobs[0].problem.seed, "snapshots": snapshots})

    with (
        checkpoint.holding_signals() if checkpoint else nullcontext(),
        showing_progress(jobs[0], 1, verbose) as watchers,
    ):
        return run_side_by_side(cluster, jobs, saved, watch)


def _resuming(job: Job, history: History) -> str:
    chain = f"chain {job.problem.chain}"
    if job.rule.continues(history):
        return f"Resuming {chain} after iteration {history.iteration:,}."
    return f"Starting {chain} again: the earlier max_iter had cut its burn-in short."

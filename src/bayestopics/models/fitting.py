"""From a model's settings and a corpus to a `Fit`."""

import warnings
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from sklearn.exceptions import ConvergenceWarning

from bayestopics.corpus import Corpus
from bayestopics.execution.cluster.connection import Cluster
from bayestopics.execution.grid import LocalGrid
from bayestopics.execution.threads import Threads
from bayestopics.inference.algorithm import Problem, State
from bayestopics.inference.chain import Job
from bayestopics.inference.checkpoint import Checkpoint
from bayestopics.inference.method import Method
from bayestopics.inference.start import Start
from bayestopics.models.diagnostics import with_support
from bayestopics.models.placement import place
from bayestopics.models.result import Fit, Training
from bayestopics.models.running import Runner
from bayestopics.priors import Priors


@dataclass(frozen=True)
class Plan:
    """A model's settings, checked against a corpus."""

    corpus: Corpus
    method: Method  # With the settings in place of its defaults.
    priors: Priors
    start: Start
    n_chains: int
    n_blocks: int | None
    fingerprint: str  # Of all the data that the fit reads.
    features: State | None = None  # What makes covariates of the documents' columns.

    def job(self, problem: Problem) -> Job:
        """Return the job of one chain."""
        method = self.method
        warmup, rule = method.schedule(problem, method.tol)
        return Job(method.algorithm, problem, rule, warmup, self.start, method.evaluate_every)

    def continuing(self, earlier: Fit, max_iter: int | None, tol: float | None) -> "Plan":
        """Return the plan for `warm_start`. A `max_iter` that is asked for is run to the end."""
        is_further = tol is None and (max_iter or 0) > earlier.history.iteration
        return replace(self, method=replace(self.method, tol=0.0)) if is_further else self

    def problem(self, seed: int, threads: Threads) -> Problem:
        """Return a chain's problem, in memory."""
        grid, max_iter = partial(LocalGrid, threads), self.method.max_iter
        return Problem(self.corpus, self.priors, max_iter, grid, (seed, 0), self.n_blocks)


def run(
    plan: Plan,
    identity: State,
    saved: State,
    threads: Threads,
    cluster: Cluster | None,
    checkpoint: Checkpoint | None,
    verbose: Any,
) -> Fit:
    """Fit, going on from what is `saved`: at least a "seed", and a list of "snapshots"."""
    seed, method = saved["seed"], plan.method
    problem = plan.problem(seed, threads)
    open_grid, side_by_side = place(method.footprint, problem, plan.n_chains, threads, cluster)
    problem = replace(problem, open_grid=open_grid)
    # The results are one chain's, and so the others keep no draws.
    jobs = [
        plan.job(replace(problem, stream=(seed, chain), keeps_draws=chain == 0))
        for chain in range(plan.n_chains)
    ]
    runner = Runner(dict(saved), checkpoint, bool(verbose), side_by_side)
    with threads, cluster or nullcontext(), runner.saving():
        (first, *others), snapshots = zip(*runner.chains(jobs), strict=True)
    posterior = with_support(first.judged_by(others), plan.corpus)
    if method.tol > 0 and not all(run.history.converged for run in posterior.runs):
        warnings.warn(
            f"the fit reached max_iter={method.max_iter} before its stopping rule was met: "
            "raise max_iter",
            ConvergenceWarning,
            stacklevel=3,
        )
    names = [None] * problem.n_topics
    training = replace(Training.of(plan.corpus), features=plan.features)
    return Fit(posterior, training, method.kind, seed, names, identity, snapshots)

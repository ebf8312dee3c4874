"""From a model's settings and a corpus to a `Fit`."""

import warnings
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from bayestopics.arrays import Array
from bayestopics.corpus import Corpus
from bayestopics.errors import InputError
from bayestopics.execution.cluster.connection import Cluster
from bayestopics.execution.grid import LocalGrid
from bayestopics.execution.threads import Threads
from bayestopics.inference.algorithm import Problem, State
from bayestopics.inference.chain import Job, goes_on
from bayestopics.inference.checkpoint import Checkpoint
from bayestopics.inference.method import Method
from bayestopics.inference.search import Search, effort
from bayestopics.inference.start import Start, Topics
from bayestopics.inference.stopping import FixedRule
from bayestopics.models.diagnostics import with_support
from bayestopics.models.placement import place
from bayestopics.models.result import Fit, Training
from bayestopics.models.running import Runner
from bayestopics.posterior.pooling import pooled, with_halves
from bayestopics.posterior.posterior import Posterior
from bayestopics.priors import Priors

# So many tokens leave little sampling error, and make each further chain dear.
_POOLED_CHAINS, _CHAINS_IF_HUGE, _HUGE = 4, 2, 20_000_000
_CALIBRATION = FixedRule(160, n_averaged=120)


@dataclass(frozen=True)
class Plan:
    """A model's settings, checked against a corpus."""

    corpus: Corpus
    method: Method  # With the settings in place of its defaults.
    priors: Priors
    start: Start
    given_chains: int | None
    wants_search: bool
    n_blocks: int | None
    fingerprint: str  # Of all the data that the fit reads.
    features: State | None = None  # What makes covariates of the documents' columns.
    arrays: Mapping[str, Array | None] | None = None  # Changes to the corpus's, for the algorithm.

    @property
    def search(self) -> Search | None:
        """The search to run. A given start skips it, unless it can search for the free topics."""
        search = self.method.search if self.wants_search else None
        if search is None or self.start is None:
            return search
        return search.from_start(self.start, self.priors)

    @property
    def has_shared_start(self) -> bool:
        """Whether all the chains set out from the same topics, and so can be compared or pooled."""
        return bool(self.search) or (self.wants_search and isinstance(self.start, Topics))

    @property
    def pools(self) -> bool:
        """Whether the results are those of all the chains together."""
        return self.has_shared_start and self.method.kind == "sampler"

    @property
    def n_chains(self) -> int:
        """The chains that were asked for, or else enough to assess stability."""
        needs_rival = (
            self.wants_search and not self.search and isinstance(self.start, Topics | None)
        )
        n_pooled = _POOLED_CHAINS if self.corpus.lengths.sum() < _HUGE else _CHAINS_IF_HUGE
        return self.given_chains or (n_pooled if self.pools else 1 + needs_rival)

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
        corpus = self.corpus.with_arrays(**self.arrays) if self.arrays else self.corpus
        return Problem(corpus, self.priors, max_iter, grid, (seed, 0), self.n_blocks)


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
    method, share = plan.method, effort(plan.method.max_iter) if plan.search else None
    if saved.get("effort") != share:  # Another `max_iter` has made it another search.
        saved = {"seed": saved["seed"], "snapshots": [], "effort": share}
    seed, runner = saved["seed"], Runner(dict(saved), checkpoint, bool(verbose), threads, cluster)
    problem = replace(plan.problem(seed, threads), n_pooled=plan.n_chains * plan.pools)
    # Only the chains that are reported need draws.
    jobs = [
        plan.job(replace(problem, stream=(seed, number), keeps_draws=plan.pools or number == 0))
        for number in range(plan.n_chains)
    ]
    placement = place(method.footprint, problem, plan.n_chains, threads, cluster)
    training = Training.of(plan.corpus, uses_embeddings=plan.priors.embeddings is not None)
    training = replace(training, features=plan.features)
    with threads, cluster or nullcontext(), runner.saving():
        if plan.search:
            jobs = _searched(plan.search, jobs, runner)
        chains, snapshots = zip(*runner.chains("snapshots", jobs, placement), strict=True)
        posterior = _combined(plan, chains)
        del chains
        if plan.search:
            rivals, sizes = runner.saved["parts"]
            posterior = with_halves(posterior, rivals, sizes, training.word_frequencies)
        if method.calibration is not None:
            posterior = _calibrated(posterior, method.calibration(plan.corpus), problem, runner)
    posterior = with_support(posterior, plan.corpus)
    if method.tol > 0 and not all(run.history.converged for run in posterior.runs):
        warnings.warn(
            f"the fit reached max_iter={method.max_iter} before its stopping rule was met: "
            "raise max_iter",
            ConvergenceWarning,
            stacklevel=3,
        )
    names = [None] * problem.n_topics
    return Fit(posterior, training, method.kind, seed, names, identity, snapshots, effort=share)


def left_by(fit: Fit) -> State:
    """Return what `run` needs to take a finished fit further."""
    sizes = [] if fit.posterior.rival_sizes is None else list(fit.posterior.rival_sizes)
    parts = [fit.posterior.rivals[: len(sizes)], sizes]
    return {"seed": fit.seed, "snapshots": fit.snapshots, "effort": fit.effort, "parts": parts}


def _searched(search: Search, jobs: list[Job], runner: Runner) -> list[Job]:
    """Give the jobs the starts that a search finds, unless they are all past their start."""
    if all(map(goes_on, jobs, [*runner.saved["snapshots"], *[None] * len(jobs)])):
        return jobs
    problem = jobs[0].problem
    results = runner.pilots(search, problem)
    found = search.consensus(replace(problem, threads=runner.threads), results, len(jobs))
    runner.saved["parts"] = [list(found.rivals), list(found.rival_sizes)]
    return [replace(job, start=start) for job, start in zip(jobs, found.starts, strict=True)]


def _combined(plan: Plan, chains: Sequence[Posterior]) -> Posterior:
    """Pool the chains if they can be. If not, one is reported and the others judge it."""
    if plan.pools:
        totals = plan.corpus.word_totals
        # From a given start, the chains are all the other runs that there are.
        rivals = (
            [] if plan.search else [chain.topic_word.astype(np.float32) for chain in chains[1:]]
        )
        result = pooled(chains, totals / totals.sum(), plan.priors.is_exchangeable)
        return replace(result, rivals=rivals)
    best = 0
    if plan.has_shared_start:
        best = int(np.argmax([chain.runs[0].objectives[-1] for chain in chains]))
    return chains[best].judged_by([*chains[:best], *chains[best + 1 :]])


def _calibrated(found: Posterior, sampler: Method, problem: Problem, runner: Runner) -> Posterior:
    """Add the draws of a short run of a sampler that starts at an optimiser's solution.

    A corpus that the sampler cannot take gets none, and its intervals come with a warning.
    """
    stream, n_sweeps = (problem.stream[0], "intervals"), _CALIBRATION.max_iter
    problem = replace(problem, priors=found.priors, stream=stream, max_iter=n_sweeps)
    try:
        sampler.schedule(problem, 0)
        placement = place(sampler.footprint, problem, 1, runner.threads, runner.cluster)
    except InputError:  # The fit itself could be done, and must not be lost.
        return found
    job = Job(sampler.algorithm, problem, _CALIBRATION, start=Topics(found.topic_word))
    [(sampled, _)] = runner.chains("calibration", [job], placement, "Sampling for intervals")
    return replace(found, draws=sampled.draws)

"""A chain: the one loop that drives every algorithm."""

import math
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from bayestopics.inference.algorithm import Algorithm, Problem
from bayestopics.inference.start import Start
from bayestopics.inference.stopping import Rule
from bayestopics.inference.warmup import Warmup
from bayestopics.posterior.history import History, Snapshot
from bayestopics.posterior.posterior import Posterior, Run


@dataclass(frozen=True)
class Job:
    """All that it takes to run one chain."""

    algorithm: Callable[[Problem], Algorithm]
    problem: Problem
    rule: Rule
    warmup: Warmup = field(default_factory=Warmup)
    start: Start = None
    evaluate_every: int = 10**9


class Outcome(NamedTuple):
    """What a chain has found, and beside it what it takes to go on."""

    posterior: Posterior
    snapshot: Snapshot


def goes_on(job: Job, saved: Snapshot | None) -> bool:
    """Say whether there is a snapshot, and a fresh run of the job would have passed through it."""
    return saved is not None and job.rule.continues(saved.history)


class Chain:
    """A job under way. It starts from the snapshot if it can: see `goes_on`."""

    def __init__(self, job: Job, saved: Snapshot | None = None) -> None:
        self.job, self._n_tokens = job, int(job.problem.corpus.lengths.sum())
        priors = job.warmup.first_priors(job.problem)
        self.algorithm = job.algorithm(replace(job.problem, priors=priors))
        if saved is not None and goes_on(job, saved):
            self.history = deepcopy(saved.history)
            self.algorithm.restore(saved.state)
        else:
            self.history = History()
            self.algorithm.start(job.start)
        job.rule.review(self.history)

    @property
    def is_done(self) -> bool:
        """Whether its rule has stopped it."""
        return self.history.converged or self.history.iteration >= self.job.rule.max_iter

    def advance(self, n: float = math.inf) -> "Chain":
        """Do `n` more iterations, or as many as the rule allows."""
        job, algorithm, history = self.job, self.algorithm, self.history
        last = history.iteration + n
        while not self.is_done and history.iteration < last:
            history.iteration += 1
            if history.burn_in is None:
                job.warmup.adapt(algorithm, history.iteration)
            algorithm.step(history.iteration, averaging=history.burn_in is not None)
            if history.iteration % job.evaluate_every == 0:
                history.objectives.append(algorithm.objective())
            if history.iteration % job.rule.check_every == 0:
                history.monitored.append(algorithm.monitored() / self._n_tokens)
            job.rule.review(history)
        return self

    def snapshot(self) -> Snapshot:
        """Return what it takes to go on from here. Its arrays may change with the next step."""
        return Snapshot(deepcopy(self.history), self.algorithm.state())

    def finish(self) -> Outcome:
        """Return the results. Nothing may be asked of the chain after."""
        history, every = self.history, self.job.evaluate_every
        iterations = range(every, history.iteration + 1, every)
        trace = dict(zip(iterations, history.objectives, strict=True))
        trace[history.iteration] = self.algorithm.objective()
        posterior, state = self.algorithm.finish()
        objectives = np.array(list(trace.values()))
        run = Run(history, np.array(list(trace)), objectives, state.get("sizes"))
        return Outcome(replace(posterior, runs=[run]), Snapshot(history, state))

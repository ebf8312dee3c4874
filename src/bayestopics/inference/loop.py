"""The one loop that drives every algorithm."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import asdict, dataclass

from bayestopics.inference.algorithm import Algorithm, Estimate, Problem, State
from bayestopics.inference.stopping import History, Rule

# Called after every iteration: a progress display, or a checkpoint writer.
Watcher = Callable[[Algorithm, History], None]


@dataclass(frozen=True)
class Job:
    """All that it takes to run one chain."""

    algorithm: Callable[..., Algorithm]  # Takes the problem.
    problem: Problem
    rule: Rule
    evaluate_every: int


@dataclass
class Chain:
    """A chain that has stopped."""

    history: History
    trace: dict[int, float]  # The objective by iteration.
    estimate: Estimate
    snapshot: State


def snapshot(state: State, history: History) -> State:
    """Return what `run` needs to go on from here."""
    return {"history": asdict(history), "state": state}


def run(job: Job, saved: State | None = None, watchers: Sequence[Watcher] = ()) -> Chain:
    """Run a chain until its rule stops it, from a snapshot if that lies on its way."""
    algorithm, rule = job.algorithm(job.problem), job.rule
    history = History() if saved is None else History(**deepcopy(saved["history"]))
    if saved is not None and rule.continues(history):
        algorithm.restore(saved["state"])
    else:
        history = History()
        algorithm.start()

    n_tokens = int(job.problem.corpus.lengths.sum())
    rule.review(history)
    while not history.converged and history.iteration < rule.max_iter:
        history.iteration += 1
        algorithm.step(history.iteration, burning_in=history.burn_in is None)
        if history.iteration % job.evaluate_every == 0:
            history.objectives.append(algorithm.objective())
        if history.iteration % rule.check_every == 0:
            history.gauges.append(algorithm.gauge() / n_tokens)
        rule.review(history)
        for watcher in watchers:
            watcher(algorithm, history)

    iterations = range(job.evaluate_every, history.iteration + 1, job.evaluate_every)
    trace = dict(zip(iterations, history.objectives, strict=True))
    trace[history.iteration] = algorithm.objective()
    estimate, state = algorithm.finish()
    return Chain(history, trace, estimate, snapshot(state, history))

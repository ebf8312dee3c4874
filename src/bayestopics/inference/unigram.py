"""The unigram's posterior, which has a closed form."""

from dataclasses import dataclass

import numpy as np
from scipy.special import xlogy

from bayestopics.arrays import Floats
from bayestopics.inference.algorithm import Algorithm, Estimate, Problem, State
from bayestopics.inference.priors import Tally, learn_prior, log_rising, totals_tally
from bayestopics.inference.stopping import History

_MOST_ROUNDS = 200


@dataclass(frozen=True)
class OneStepRule:
    """Stop after the first iteration, which is exact."""

    max_iter: int
    tol: float
    check_every: int = 1

    def review(self, history: History) -> None:
        history.burn_in, history.converged = 0, history.iteration > 0

    def continues(self, history: History) -> bool:
        return True


class WordCounting(Algorithm):
    """Add the prior to the counts of the words. A prior of 0 gives maximum likelihood."""

    def __init__(self, problem: Problem) -> None:
        self._corpus = problem.corpus
        self._beta = 1.0 if problem.beta is None else problem.beta
        self._learns = problem.beta is None

    def start(self) -> None:
        """There is nothing to draw."""

    def step(self, iteration: int, burning_in: bool) -> None:
        if self._learns:
            self._beta = self._best_prior()

    def _best_prior(self) -> float:
        counts, beta = self._corpus.word_totals, np.ones(1)
        table, total = totals_tally(counts), totals_tally(counts.sum(keepdims=True))
        for _ in range(_MOST_ROUNDS):
            before, beta = beta, learn_prior(table, total, beta, len(counts))
            if np.allclose(before, beta, rtol=1e-9, atol=0):
                break
        return float(beta[0])

    def objective(self) -> float:
        """Return ln p(W): the evidence or, with no prior, the highest likelihood."""
        counts = self._corpus.word_totals
        beta: Floats = np.full(len(counts), self._beta)
        if not beta.any():
            return float(xlogy(counts, counts / counts.sum()).sum())
        seen, total = np.flatnonzero(counts), totals_tally(counts.sum(keepdims=True))
        table = Tally(seen, counts[seen], np.ones_like(seen))
        return log_rising(table, beta) - log_rising(total, float(beta.sum()))

    def state(self) -> State:
        return {"beta": self._beta}

    def restore(self, state: State) -> None:
        if self._learns:
            self._beta = state["beta"]

    def estimate(self) -> Estimate:
        parameters = self._corpus.word_totals[None] + np.asarray(self._beta)
        total, doc_topic = parameters.sum(axis=1), np.ones((len(self._corpus), 1))
        return Estimate(parameters / total, doc_topic, total, np.ones(1), self._beta)

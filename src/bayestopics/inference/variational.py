"""LDA by mean-field variational Bayes.

An iteration updates the priors, then α* and β*, and then the tokens' shares. Each of these raises
the ELBO or leaves it, and the last also gives its value for the α* and β* that are reported.
"""

from dataclasses import replace

import numpy as np
from scipy.special import digamma, gammaln, polygamma

from bayestopics.arrays import Floats
from bayestopics.corpus import Corpus
from bayestopics.inference.algorithm import Algorithm, Estimate, Problem, State
from bayestopics.inference.bands import Band
from bayestopics.inference.factors import (
    Start,
    create_factors,
    entries_of,
    factors_of,
    groups_of,
    total,
)
from bayestopics.inference.gibbs import Gibbs, gibbs_layout
from bayestopics.inference.grid import Seat
from bayestopics.inference.priors import LEARNED_RANGE, START_ALPHA, START_BETA
from bayestopics.kernels.blocked import draw_log_gammas
from bayestopics.kernels.random import Key
from bayestopics.kernels.shares import scale_rows
from bayestopics.kernels.variational import digammas, share_out
from bayestopics.storage.scratch import by_rows

_WARM_UP_SWEEPS = 100
_MOST_TOKENS_PER_ENTRY = 10
_RANDOM_SHAPE = 100.0  # A random start is Gamma with this shape and mean 1.


class Variational(Algorithm):
    """The state is α* and β*, the "dirichlet" of each side."""

    def __init__(self, problem: Problem, start: Start) -> None:
        self.problem, self._start, self.layout = problem, start, gibbs_layout(problem)
        self.grid = problem.open_grid(problem.corpus, self.layout, False)
        create_factors(self.grid, problem.n_topics)
        for side in (self.grid.docs, self.grid.words):
            side.create("dirichlet", "row", np.float64, problem.n_topics, swept=False)
            side.create("expected", "row", np.float64, problem.n_topics)
        self.grid.docs.create("log_norms", "group", np.float64)
        alpha = START_ALPHA if problem.alpha is None else problem.alpha
        self.alpha = np.full(problem.n_topics, alpha)
        self.beta = START_BETA if problem.beta is None else problem.beta

    @property
    def _beta_rows(self) -> Floats:
        return np.broadcast_to(self.beta, self.problem.corpus.shape[1])[self.layout.word_order]

    def start(self) -> None:
        docs, words, start = self.grid.docs, self.grid.words, self._start
        if start.is_random or start.doc_topic is not None or start.topic_word is not None:
            docs.map(_randomise, self.problem.key("alpha*"))
            words.map(_randomise, self.problem.key("beta*"))
            if start.doc_topic is not None:
                docs.scatter("dirichlet", start.doc_topic)
            if start.topic_word is not None:
                words.scatter("dirichlet", start.topic_word.T[self.layout.word_order])
        else:
            found = warm_up(self.problem, _WARM_UP_SWEEPS)
            self.alpha, self.beta = found.alpha, found.beta
            docs.scatter("dirichlet", found.doc_topic)
            docs.map(_scale_docs, self.problem.corpus.lengths + self.alpha.sum())
            words.scatter(
                "dirichlet", (found.topic_word.T * found.concentration)[self.layout.word_order]
            )
        self._share_out()

    def step(self, iteration: int, burning_in: bool) -> None:
        n_docs, n_words = self.problem.corpus.shape
        if self.problem.alpha is None:
            self.alpha = likeliest_prior(self._doc_logs / n_docs, self.alpha, 1)
        if self.problem.beta is None:
            mean_log = np.array([self._word_logs.mean() / n_words])
            self.beta = float(likeliest_prior(mean_log, np.atleast_1d(self.beta), n_words)[0])
        self.grid.docs.map(_update_docs, self.alpha)
        self.grid.words.map(_update_words, self._beta_rows)
        self._share_out()

    def _share_out(self) -> None:
        """Work out the expected logs, the expected counts and the ELBO for α* and β*."""
        beta_rows, n_topics = self._beta_rows, self.problem.n_topics
        sizes = total(self.grid.words.map(_topic_sizes))
        by_doc = total(self.grid.docs.map(_expect_docs, self.alpha))
        by_word = total(self.grid.words.map(_expect_words, beta_rows, digamma(sizes)))
        self._doc_logs, self._word_logs = by_doc[:-1], by_word[:-1]
        self.grid.sweep(_share_out)
        self._elbo = float(
            self.grid.docs.gather("log_norms").sum()
            + by_doc[-1]
            + len(self.problem.corpus) * gammaln(self.alpha.sum())
            + by_word[-1]
            + n_topics * gammaln(beta_rows.sum())
            - gammaln(sizes).sum()
        )

    def objective(self) -> float:
        return self._elbo

    def state(self) -> State:
        docs, words = self.grid.docs.gather("dirichlet"), self.grid.words.gather("dirichlet")
        return {"docs": docs, "words": words, "alpha": self.alpha, "beta": self.beta}

    def restore(self, state: State) -> None:
        self.grid.docs.scatter("dirichlet", state["docs"])
        self.grid.words.scatter("dirichlet", state["words"])
        self.alpha, self.beta = state["alpha"], state["beta"]
        self._share_out()

    def estimate(self) -> Estimate:
        words = self.grid.words.gather("dirichlet")[self.layout.word_rows]
        return estimate_from(self.grid.docs.gather("dirichlet"), words, self.alpha, self.beta)


def estimate_from(docs: Floats, words: Floats, alpha: Floats, beta: float | Floats) -> Estimate:
    """Return the means of q, for α* and for β* with a row per word."""
    topic_word, sizes = words.T.copy(), words.sum(axis=0)
    topic_word /= sizes[:, None]
    doc_topic = by_rows(lambda rows: rows / rows.sum(axis=1, keepdims=True), docs)
    return Estimate(topic_word, doc_topic, sizes, alpha, beta)


def warm_up(problem: Problem, n_sweeps: int) -> Estimate:
    """Return a short Gibbs run's last state. From a random start, VB stops in a poor optimum."""
    corpus = problem.corpus
    n_tokens = corpus.lengths.sum()
    # Gibbs pays for every token, so very large counts are scaled down for it.
    share = _MOST_TOKENS_PER_ENTRY * corpus.distinct_words.sum() / n_tokens
    if share < 1:
        corpus = Corpus((corpus.counts * share).ceil())
    sampler = Gibbs(replace(problem, corpus=corpus, max_iter=2 * n_sweeps))
    sampler.start()
    for iteration in range(1, n_sweeps + 1):
        sampler.step(iteration, burning_in=iteration < n_sweeps)
    found = sampler.estimate()
    return replace(found, concentration=found.concentration * (n_tokens / corpus.lengths.sum()))


def likeliest_prior(mean_logs: Floats, prior: Floats, repeats: int) -> Floats:
    """Move a Dirichlet's parameters to fit mean log probabilities better, by Newton's method.

    Each parameter stands for `repeats` categories. A step is halved until it does no harm.
    """

    def fit(a: Floats) -> float:
        return float(gammaln(repeats * a.sum()) + repeats * np.sum(a * mean_logs - gammaln(a)))

    if len(prior) * repeats == 1:
        return prior
    size = repeats * prior.sum()
    slope, curves = digamma(size) - digamma(prior) + mean_logs, polygamma(1, prior)
    coupling = np.sum(slope / curves) / (1 / (repeats * polygamma(1, size)) - np.sum(1 / curves))
    step = (slope + coupling) / curves
    for halvings in range(20):
        trial: Floats = np.clip(prior + step / 2**halvings, *LEARNED_RANGE)
        if fit(trial) >= fit(prior):
            return trial
    return prior


def near_ones(key: Key, first_cell: int, shape: tuple[int, ...]) -> Floats:
    """Return the random numbers near 1 that break the symmetry between topics."""
    values: Floats = np.full(shape, _RANDOM_SHAPE)
    draw_log_gammas(key, first_cell, values)
    np.exp(values, out=values)
    return values / _RANDOM_SHAPE


def _randomise(band: Band, key: Key) -> None:
    shape = band["dirichlet"].shape
    band["dirichlet"][:] = near_ones(key, band.span("row").start * shape[1], shape)


def _scale_docs(docs: Band, sizes: Floats) -> None:
    np.multiply(docs["dirichlet"], sizes[docs.span("row"), None], out=docs["dirichlet"])


def _update_docs(docs: Band, alpha: Floats) -> None:
    np.add(docs["expected"], alpha, out=docs["dirichlet"])


def _update_words(words: Band, beta_rows: Floats) -> None:
    np.add(words["expected"], beta_rows[words.span("row"), None], out=words["dirichlet"])


def _topic_sizes(words: Band) -> list[Floats]:
    return [group["dirichlet"].sum(axis=0) for group in groups_of(words)]


def _expect(group: Band, prior: Floats, digamma_of_sums: Floats) -> Floats:
    """Set a group's factors. Return its expected logs by topic, and then its cells' part of -KL."""
    dirichlet, logs, terms = group["dirichlet"], group["logs"], group["expected"]
    digammas(dirichlet, logs, terms)
    logs -= digamma_of_sums
    terms += (prior - dirichlet) * logs - gammaln(prior)
    result = np.append(logs.sum(axis=0), terms.sum())
    terms.fill(0)
    scale_rows(factors_of(group))
    return result


def _expect_docs(docs: Band, alpha: Floats) -> list[Floats]:
    docs["log_norms"].fill(0)
    results = []
    for group in groups_of(docs):
        sizes = group["dirichlet"].sum(axis=1, keepdims=True)
        results.append(_expect(group, alpha, digamma(sizes)))
        results[-1][-1] -= gammaln(sizes).sum()
    return results


def _expect_words(words: Band, beta_rows: Floats, digamma_of_sizes: Floats) -> list[Floats]:
    return [
        _expect(group, beta_rows[group.span("row"), None], digamma_of_sizes)
        for group in groups_of(words)
    ]


def _share_out(seat: Seat, docs: Band, words: Band) -> None:
    factors, room = (factors_of(docs), factors_of(words)), np.empty(docs["logs"].shape[1])
    sums = docs["expected"], words["expected"], docs["log_norms"]
    share_out(seat.board, seat.home, entries_of(docs), *factors, *sums, room)

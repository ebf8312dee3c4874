"""What LDA's two Gibbs samplers share: tables of counts, learned priors, averages and draws."""

from abc import abstractmethod
from dataclasses import replace
from typing import Any

import numpy as np

from bayestopics.arrays import Array, Floats, Integers
from bayestopics.errors import InputError
from bayestopics.execution.bands import Band
from bayestopics.execution.layout import Layout
from bayestopics.inference.algorithm import Problem, Sampler, State
from bayestopics.inference.averages import Averages
from bayestopics.inference.stopping import Rule, SamplerRule
from bayestopics.inference.warmup import COOLING, Cooling, Warmup
from bayestopics.kernels.gibbs_sparse import Lists
from bayestopics.kernels.tables import add_scaled, list_nonzeros
from bayestopics.posterior.draws import Nonzeros
from bayestopics.posterior.posterior import Posterior
from bayestopics.priors import Priors
from bayestopics.priors.dirichlet import Table, Tally, merge, tally, totals_tally
from bayestopics.storage.scratch import by_rows


def schedule(problem: Problem, tol: float) -> tuple[Warmup, Rule]:
    """Return the warm-up and the stopping rule. Priors that are learned need a longer burn-in."""
    rule = SamplerRule(problem.max_iter, tol, fewest_averaged=70, burn_in_trend=0.01)
    if not problem.priors.is_learned:
        return Warmup(), rule
    cooling = Cooling.within(problem.max_iter)
    return cooling, replace(rule, cooling=cooling.sweeps, shortest_burn_in=2 * COOLING, window=20)


class CountSampler(Sampler):
    """A sampler whose state includes the "counts" of tokens by document and by word.

    Given those, Θ and Φ have known means, and the estimates average these over the sweeps.
    """

    # The names of the arrays that carry the chain from one sweep to the next.
    doc_state: tuple[str, ...] = ("counts", "sums")
    word_state: tuple[str, ...] = ("counts", "sums")

    def __init__(self, problem: Problem, layout: Layout, width: int, as_tokens: bool) -> None:
        super().__init__(problem)
        corpus, n_topics = problem.corpus, problem.n_topics
        doc_type = _count_type(int(corpus.lengths.max()), "a document")
        word_type = _count_type(int(corpus.word_totals.max()), "a word")
        self.layout, self.grid = layout, problem.open_grid(corpus, layout, as_tokens)
        self.grid.docs.create("counts", "row", doc_type, width)
        self.grid.words.create("counts", "row", word_type, width)
        fits = int(corpus.lengths.max()) * problem.max_iter < 2**32
        sum_type = np.uint32 if fits else np.uint64
        self.grid.docs.create("sums", "row", sum_type, n_topics, swept=False)
        self.grid.words.create("sums", "row", np.float64, n_topics, swept=False)

        self._lengths = totals_tally(corpus.lengths)
        self._tallied: tuple[Table, Table] | None = None
        self._log_joint: float | None = None
        self.averages = Averages(problem, layout.word_rows)
        self._set_priors(problem.priors)

    @abstractmethod
    def sweep(self, iteration: int) -> None:
        """Resample everything once."""

    @abstractmethod
    def topic_totals(self) -> Integers:
        """Return the number of tokens in each topic."""

    def _set_priors(self, priors: Priors) -> None:
        """Work out what follows from the priors, whenever they change."""
        self.priors, self.alpha = priors, priors.docs.alpha
        self.beta = priors.words.take(self.layout.word_order)  # By row of the grid.

    def use_priors(self, priors: Priors) -> None:
        self._set_priors(priors)

    def likelier_priors(self) -> Priors:
        docs, words = self._tables()
        return Priors(self.priors.docs.fitted_to(docs), self.priors.words.fitted_to(words))

    def step(self, iteration: int, averaging: bool) -> None:
        self.sweep(iteration)
        self._tallied = self._log_joint = None
        if averaging:
            docs, words = self.grid.docs, self.grid.words
            scales = 1 / (self.topic_totals() + self.beta.total)
            docs.map(_add_docs)
            words.map(_add_words, scales)
            self.averages.add(scales, lambda: (docs.each(nonzeros), words.each(nonzeros)))

    def _tables(self) -> tuple[Table, Table]:
        if self._tallied is None:
            docs = merge(self.grid.docs.map(_tally_band, None))
            words = merge(self.grid.words.map(_tally_band, self.beta.labels))
            sizes = totals_tally(self.topic_totals())
            self._tallied = Table(docs, self._lengths), Table(words, sizes)
        return self._tallied

    def objective(self) -> float:
        return self.monitored()

    def monitored(self) -> float:
        """Return ln p(W, Z)."""
        if self._log_joint is None:
            self._log_joint = Priors(self.priors.docs, self.beta).log_marginal(*self._tables())
        return self._log_joint

    def state(self) -> State:
        return self.averages.state() | {
            "docs": {name: self.grid.docs.gather(name) for name in self.doc_state},
            "words": {name: self.grid.words.gather(name) for name in self.word_state},
            "alpha": self.alpha,
            "betas": self.beta.values,
        }

    def restore(self, state: State) -> None:
        for side, arrays in ((self.grid.docs, state["docs"]), (self.grid.words, state["words"])):
            for name, values in arrays.items():
                side.scatter(name, values)
        self.averages.restore(state)
        self._set_priors(self.priors.moved_to(state["alpha"], state["betas"]))

    def _mean_proportions(self, sums: Array) -> Floats:
        proportions: Floats = sums / self.averages.count + self.alpha
        proportions /= proportions.sum(axis=1, keepdims=True)
        return proportions

    def _posterior(self, doc_sums: Array, word_sums: Array) -> Posterior:
        doc_topic = by_rows(self._mean_proportions, doc_sums)
        topic_word, concentration = self.averages.topics(word_sums, self.priors.words.rows)
        return Posterior(topic_word, doc_topic, concentration, self.priors, self.averages.draws)


def _count_type(largest: int, what: str) -> Any:
    if largest >= 2**31:
        raise InputError(
            f"{what} has {largest:,} tokens, and the Gibbs samplers count up to 2^31: "
            'use method="vb"'
        )
    return np.uint16 if largest < 2**16 else np.int32


def lists_of(band: Band) -> Lists | None:
    """Return a band's lists of topics, if its counts are in that form."""
    return Lists(band["listed"], band["lengths"]) if "listed" in band.arrays else None


def nonzeros(band: Band) -> Nonzeros:
    """List the non-zero counts of a band."""
    table, lists = band["counts"], lists_of(band)
    room = int(np.count_nonzero(table) if lists is None else lists.lengths.sum())
    sizes = np.empty(len(table), np.uint16)
    topics, counts = np.empty(room, np.uint16), np.empty(room, table.dtype)
    list_nonzeros(table, lists, sizes, topics, counts)
    return Nonzeros(sizes, topics, counts)


def _tally_band(band: Band, row_labels: Array | None) -> Tally:
    """Tally the counts by the label of their row or, with none, by their topic."""
    sizes, labels, counts = nonzeros(band)
    if row_labels is not None:
        labels = np.repeat(row_labels[band.span("row")], sizes)
    return tally(labels, counts)


def _add_docs(band: Band) -> None:
    sums = band["sums"]
    add_scaled(band["counts"], None, np.ones(sums.shape[1], np.int32), sums)


def _add_words(band: Band, scales: Floats) -> None:
    add_scaled(band["counts"], lists_of(band), scales, band["sums"])

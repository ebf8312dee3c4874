"""What LDA's two Gibbs samplers share: tables of counts, learned priors, averages and draws."""

from abc import abstractmethod
from typing import Any

import numpy as np

from bayestopics.arrays import Array, Floats, Integers
from bayestopics.errors import InputError
from bayestopics.inference.algorithm import Algorithm, Estimate, Problem, State
from bayestopics.inference.bands import Band
from bayestopics.inference.draws import Draws, Nonzeros
from bayestopics.inference.layout import Layout
from bayestopics.inference.priors import (
    START_BETA,
    Tally,
    learn_prior,
    log_rising,
    merge,
    tally,
    totals_tally,
)
from bayestopics.inference.stopping import cooling_sweeps
from bayestopics.kernels.gibbs_sparse import Lists
from bayestopics.kernels.tables import add_scaled, list_nonzeros
from bayestopics.storage.scratch import by_rows

# Topics form best under smooth priors that give way slowly. So before they are learned, β is held,
# and the sum of α cools from a fifth of a document's length to a 250th, but not so low that
# short documents freeze.
COOLING = 200
_HOT, _COOL = 1 / 5, 1 / 250
_LEAST_SUM, _LONGEST = 0.5, 2000
_ADAPT_EVERY = 10
_WORDS_AT_ONCE = 64  # Few enough rows to be transposed within the cache.


class CountSampler(Algorithm):
    """A sampler whose state includes the "counts" of tokens by document and by word.

    Given those, Θ and Φ have known means, and the estimates average these over the sweeps.
    """

    # The names of the arrays that carry the chain from one sweep to the next.
    doc_state: tuple[str, ...] = ("counts", "sums")
    word_state: tuple[str, ...] = ("counts", "sums")

    def __init__(self, problem: Problem, layout: Layout, width: int, as_tokens: bool) -> None:
        corpus, n_topics = problem.corpus, problem.n_topics
        doc_type = _count_type(int(corpus.lengths.max()), "a document")
        word_type = _count_type(int(corpus.word_totals.max()), "a word")
        self.problem, self.layout = problem, layout
        self.grid = problem.open_grid(corpus, layout, as_tokens)
        self.grid.docs.create("counts", "row", doc_type, width)
        self.grid.words.create("counts", "row", word_type, width)
        fits = int(corpus.lengths.max()) * problem.max_iter < 2**32
        sum_type = np.uint32 if fits else np.uint64
        self.grid.docs.create("sums", "row", sum_type, n_topics, swept=False)
        self.grid.words.create("sums", "row", np.float64, n_topics, swept=False)

        self._cooling = cooling_sweeps(COOLING, problem.max_iter)
        self._adapt_every = min(_ADAPT_EVERY, max(1, self._cooling // 5))  # Sooner in a short fit.
        self.alpha = self._cooled(0)
        # β is held as its distinct values, and each word's row has the label of its own.
        beta = START_BETA if problem.beta is None else problem.beta
        by_row = np.broadcast_to(beta, corpus.shape[1])[layout.word_order]
        self._betas, self._labels = np.unique(by_row, return_inverse=True)
        self._lengths = totals_tally(corpus.lengths)
        self._tallies: tuple[Tally, Tally] | None = None
        self._gauge: float | None = None
        self.n_averaged, self._scale_sums = 0, np.zeros(n_topics)
        self.draws = Draws(n_topics, layout.word_rows)
        self._use_priors()

    @abstractmethod
    def sweep(self, iteration: int) -> None:
        """Resample everything once."""

    @abstractmethod
    def topic_totals(self) -> Integers:
        """Return the number of tokens in each topic."""

    def _use_priors(self) -> None:
        """Work out what follows from the priors, whenever they change."""
        self.beta_rows: Floats = self._betas[self._labels]
        self.beta_sum = float(self.beta_rows.sum())

    def step(self, iteration: int, burning_in: bool) -> None:
        is_learning = self.problem.alpha is None or self.problem.beta is None
        if (
            burning_in
            and is_learning
            and iteration > 1
            and (iteration - 1) % self._adapt_every == 0
        ):
            self._adapt_priors(iteration)
        self.sweep(iteration)
        self._tallies = self._gauge = None
        if not burning_in:
            self._average()

    def _tally(self) -> tuple[Tally, Tally]:
        if self._tallies is None:
            self._tallies = (
                merge(self.grid.docs.map(_tally_band, None)),
                merge(self.grid.words.map(_tally_band, self._labels)),
            )
        return self._tallies

    def _cooled(self, progress: float) -> Floats:
        """Return α part of the way through the cooling, unless it was given."""
        lengths, n_topics = self.problem.corpus.lengths, self.problem.n_topics
        length = min(lengths.sum() / np.count_nonzero(lengths), _LONGEST)
        alpha = max(length * _HOT * (_COOL / _HOT) ** progress, _LEAST_SUM) / n_topics
        return np.full(n_topics, alpha) if self.problem.alpha is None else self.problem.alpha

    def _adapt_priors(self, iteration: int) -> None:
        if iteration <= self._cooling:
            self.alpha = self._cooled(iteration / self._cooling)
        else:
            if self.problem.alpha is None:
                self.alpha = learn_prior(self._tally()[0], self._lengths, self.alpha)
            if self.problem.beta is None:
                totals = totals_tally(self.topic_totals())
                self._betas = learn_prior(self._tally()[1], totals, self._betas, len(self._labels))
        self._use_priors()

    def _average(self) -> None:
        scales = 1 / (self.topic_totals() + self.beta_sum)
        self._scale_sums = self._scale_sums + scales
        self.grid.docs.map(_add_docs)
        self.grid.words.map(_add_words, scales)
        # Only the first chain's estimates are reported, and so only it needs intervals.
        if self.problem.chain == 0 and self.draws.is_due(self.n_averaged):
            self.draws.keep(self.grid.docs.each(nonzeros), self.grid.words.each(nonzeros))
        self.n_averaged += 1

    def objective(self) -> float:
        return self.gauge()

    def gauge(self) -> float:
        """Return ln p(W, Z)."""
        if self._gauge is None:
            docs, words = self._tally()
            self._gauge = (
                log_rising(docs, self.alpha)
                - log_rising(self._lengths, float(self.alpha.sum()))
                + log_rising(words, self._betas)
                - log_rising(totals_tally(self.topic_totals()), self.beta_sum)
            )
        return self._gauge

    def state(self) -> State:
        return {
            "docs": {name: self.grid.docs.gather(name) for name in self.doc_state},
            "words": {name: self.grid.words.gather(name) for name in self.word_state},
            "alpha": self.alpha,
            "betas": self._betas,
            "n_averaged": self.n_averaged,
            "scale_sums": self._scale_sums,
            "draws": self.draws.state(),
        }

    def restore(self, state: State) -> None:
        for side, arrays in ((self.grid.docs, state["docs"]), (self.grid.words, state["words"])):
            for name, values in arrays.items():
                side.scatter(name, values)
        self.alpha, self._betas = np.asarray(state["alpha"]), np.asarray(state["betas"])
        self.n_averaged, self._scale_sums = state["n_averaged"], np.asarray(state["scale_sums"])
        self.draws = Draws(**state["draws"])
        self._use_priors()

    def _mean_proportions(self, sums: Array) -> Floats:
        proportions: Floats = sums / self.n_averaged + self.alpha
        proportions /= proportions.sum(axis=1, keepdims=True)
        return proportions

    def estimate(self) -> Estimate:
        return self._estimate(self.grid.docs.gather("sums"), self.grid.words.gather("sums"))

    def _estimate(self, doc_sums: Array, word_sums: Array) -> Estimate:
        doc_topic, rows = by_rows(self._mean_proportions, doc_sums), self.layout.word_rows
        topic_word = np.multiply.outer(self._scale_sums, self.beta_rows[rows])
        for first in range(0, len(rows), _WORDS_AT_ONCE):
            some = slice(first, first + _WORDS_AT_ONCE)
            topic_word[:, some] += word_sums[rows[some]].T
        topic_word /= topic_word.sum(axis=1, keepdims=True)
        beta = float(self._betas[0]) if self.problem.beta is None else self.problem.beta
        concentration = self.n_averaged / self._scale_sums
        return Estimate(topic_word, doc_topic, concentration, self.alpha, beta, self.draws.state())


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

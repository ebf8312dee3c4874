"""Collapsed Gibbs sampling for the mixture of multinomials."""

import numpy as np

from bayestopics.arrays import Array, Floats
from bayestopics.inference.algorithm import Algorithm, Estimate, Problem, State
from bayestopics.inference.draws import Draws
from bayestopics.inference.mixture_partition import Partition
from bayestopics.inference.mixture_record import Record
from bayestopics.inference.mixture_search import search
from bayestopics.inference.priors import (
    START_ALPHA,
    START_BETA,
    Tally,
    learn_prior,
    log_rising,
    tally,
    totals_tally,
)
from bayestopics.kernels.mixture import Room, random_labels, resample
from bayestopics.kernels.vectors import padded

# Classes form better under a smooth β, so learned priors start high and are held for a while.
HOLD_PRIORS, LEARN_EVERY = 10, 5
_NO_SUMS = np.zeros((0, 0))


class MixtureGibbs(Algorithm):
    """One chain. After burn-in, its classes are renamed to match the last state of burn-in.

    Renaming classes with equal α leaves the posterior as it is, and it makes a label mean one
    thing in all the sweeps that are averaged.
    """

    def __init__(self, problem: Problem, search: bool = True) -> None:
        (n_docs, n_words), n_classes = problem.corpus.shape, problem.n_topics
        self.problem, self._search = problem, search
        self.partition = Partition(problem.corpus, n_classes)
        width = padded(n_classes)
        scores, weights = np.full((2, width), -np.inf), np.zeros((2, width), np.float32)
        self._room = Room(scores[0], scores[1], weights[0], weights[1])

        self._alpha = np.full(n_classes, START_ALPHA) if problem.alpha is None else problem.alpha
        # β is held as its distinct values, and each word has the label of its own.
        beta = np.broadcast_to(START_BETA if problem.beta is None else problem.beta, n_words)
        self._betas, self._beta_labels = np.unique(beta, return_inverse=True)
        self._use_priors()

        self._pivot = self.partition.classes.of.copy()
        self._n_averaged = 0
        self._sums: dict[str, Floats] = {
            "docs": np.zeros((n_docs, n_classes)),  # Of each document's conditional probabilities.
            "words": np.zeros((n_classes, n_words)),  # Of n_kv / (n_k + Σβ).
            "scales": np.zeros(n_classes),  # Of 1 / (n_k + Σβ).
            "weights": np.zeros(n_classes),
        }
        self._draws = Draws(n_classes, np.arange(n_words))
        self._record = Record(n_docs, n_classes)

    def _use_priors(self) -> None:
        self.priors = self.partition.priors(self._alpha, self._betas, self._beta_labels)

    def start(self) -> None:
        labels = np.empty_like(self._pivot)
        random_labels(self.problem.key("start"), self.problem.n_topics, labels)
        self.partition.assign(labels)

    def step(self, iteration: int, burning_in: bool) -> None:
        docs, classes = self.partition.docs, self.partition.classes
        if burning_in:
            self._adapt(iteration)
        elif self._n_averaged == 0:
            self._pivot = classes.of.copy()
        key = self.problem.key("sweep", iteration)
        sums = _NO_SUMS if burning_in else self._sums["docs"]
        for batch in self.partition.batches:
            resample(docs, classes, self.priors, self._room, batch, key, sums)
        if not burning_in:
            self.partition.rename_after(self._pivot, self.priors.alpha)
            self._average()
        self._record.add(iteration, classes.of, self._class_weights())

    def _adapt(self, iteration: int) -> None:
        if iteration > HOLD_PRIORS and iteration % LEARN_EVERY == 1:
            self._learn_priors()
        if self._search:
            key = self.problem.key("search", iteration)
            search(self.partition, self.priors, self._room, iteration, key)

    def _learn_priors(self) -> None:
        """Learn one α and one β. One set of class sizes cannot tell an α for each class."""
        classes, n_classes = self.partition.classes, self.problem.n_topics
        if self.problem.alpha is None:
            sizes, n_members = totals_tally(classes.sizes), self._members_tally()
            alpha = learn_prior(sizes, n_members, self._alpha[:1], n_classes)
            self._alpha = np.repeat(alpha, n_classes)
        if self.problem.beta is None:
            totals, n_words = totals_tally(classes.totals), len(self._beta_labels)
            self._betas = learn_prior(self._word_tally(), totals, self._betas, n_words)
        if self.problem.alpha is None or self.problem.beta is None:
            self._use_priors()

    def _members_tally(self) -> Tally:
        return totals_tally(np.array([len(self.partition.members)]))

    def _word_tally(self) -> Tally:
        sizes, _, counts = self.partition.word_counts()
        return tally(np.repeat(self._beta_labels, sizes), counts)

    def _class_weights(self) -> Floats:
        weights: Floats = self.partition.classes.sizes + self._alpha
        return weights / float(weights.sum())

    def _average(self) -> None:
        scales = 1 / (self.partition.classes.totals + self.priors.beta_sum)
        table = self.partition.word_counts()
        words = np.repeat(np.arange(len(table.sizes)), table.sizes)
        self._sums["words"][table.topics, words] += table.counts * scales[table.topics]
        self._sums["scales"] += scales
        self._sums["weights"] += self._class_weights()
        # Only the first chain's estimates are reported, and so only it needs intervals.
        if self.problem.chain == 0 and self._draws.is_due(self._n_averaged):
            self._draws.keep([self.partition.doc_counts()], [table])
        self._n_averaged += 1

    def objective(self) -> float:
        """Return ln p(W, Z)."""
        classes = self.partition.classes
        used = np.flatnonzero(classes.sizes)
        return (
            log_rising(tally(used, classes.sizes[used]), self._alpha)
            - log_rising(self._members_tally(), float(self._alpha.sum()))
            + log_rising(self._word_tally(), self._betas)
            - log_rising(totals_tally(classes.totals), self.priors.beta_sum)
        )

    def state(self) -> State:
        return {
            "labels": self.partition.classes.of,
            "pivot": self._pivot,
            "alpha": self._alpha,
            "betas": self._betas,
            "n_averaged": self._n_averaged,
            "sums": self._sums if self._n_averaged else {},
            "draws": self._draws.state(),
            "record": self._record.state(),
        }

    def restore(self, state: State) -> None:
        self.partition.assign(np.asarray(state["labels"]))
        self._pivot, self._n_averaged = np.asarray(state["pivot"]), state["n_averaged"]
        self._alpha, self._betas = np.asarray(state["alpha"]), np.asarray(state["betas"])
        for name, sums in state["sums"].items():
            self._sums[name][:] = sums
        self._draws = Draws(**state["draws"])
        self._record.restore(state["record"])
        self._use_priors()

    def estimate(self) -> Estimate:
        sums = self._sums
        weights = sums["weights"] / sums["weights"].sum()
        with np.errstate(invalid="ignore"):
            doc_topic = sums["docs"] / sums["docs"].sum(axis=1, keepdims=True)
        doc_topic[self.partition.docs.lengths == 0] = weights
        topic_word = np.multiply.outer(sums["scales"], self.priors.beta)
        topic_word += sums["words"]
        topic_word /= topic_word.sum(axis=1, keepdims=True)
        beta = float(self._betas[0]) if self.problem.beta is None else self.problem.beta
        extras: dict[str, Array] = {"class_weights": weights} | self._record.state()
        concentration = self._n_averaged / sums["scales"]
        draws = self._draws.state()
        return Estimate(topic_word, doc_topic, concentration, self._alpha, beta, draws, extras)

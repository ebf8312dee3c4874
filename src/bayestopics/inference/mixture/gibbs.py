"""Collapsed Gibbs sampling for the mixture of multinomials."""

from dataclasses import dataclass

import numpy as np

from bayestopics.arrays import Floats
from bayestopics.inference.algorithm import Problem, Sampler, State
from bayestopics.inference.averages import Averages
from bayestopics.inference.method import Footprint, Method
from bayestopics.inference.mixture.partition import Partition
from bayestopics.inference.mixture.record import Record
from bayestopics.inference.mixture.search import search
from bayestopics.inference.start import Assignments, Start, Topics
from bayestopics.inference.stopping import Rule, SamplerRule
from bayestopics.inference.warmup import Warmup
from bayestopics.kernels.mixture import Workspace, random_labels, resample
from bayestopics.kernels.vectors import padded
from bayestopics.posterior.heldout import class_probabilities
from bayestopics.posterior.posterior import Posterior
from bayestopics.priors import Priors
from bayestopics.priors.dirichlet import Table, learn_prior, tally, totals_tally

# Classes form better under a smooth β, so learned priors start high and are held for a while.
HOLD_PRIORS, LEARN_EVERY = 10, 5
_NO_SUMS = np.zeros((0, 0))


class MixtureGibbs(Sampler):
    """One chain. After burn-in, its classes are renamed to match the last state of burn-in.

    Renaming classes with equal α leaves the posterior as it is, and it makes a label mean one
    thing in all the sweeps that are averaged.
    """

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        (n_docs, n_words), n_classes = problem.corpus.shape, problem.n_topics
        self.partition = Partition(problem.corpus, n_classes)
        width = padded(n_classes)
        scores, weights = np.full((2, width), -np.inf), np.zeros((2, width), np.float32)
        self.workspace = Workspace(scores[0], scores[1], weights[0], weights[1])
        self.use_priors(problem.priors)

        self._pivot = self.partition.classes.of.copy()
        self._sums: dict[str, Floats] = {
            "docs": np.zeros((n_docs, n_classes)),  # Of each document's conditional probabilities.
            "words": np.zeros((n_classes, n_words)),  # Of n_kv / (n_k + Σβ).
            "weights": np.zeros(n_classes),
        }
        self._averages = Averages(problem, np.arange(n_words))
        self._record = Record(n_docs, n_classes)

    def use_priors(self, priors: Priors) -> None:
        self.priors, words = priors, priors.words
        self.tabulated = self.partition.priors(priors.docs.alpha, words.values, words.labels)

    def likelier_priors(self) -> Priors:
        """Learn one α and one β. One set of class sizes cannot tell an α for each class."""
        (docs, words), alpha = self._tables(), self.priors.docs.alpha
        sizes = docs._replace(cells=totals_tally(self.partition.classes.sizes))
        shared = learn_prior(sizes, alpha[:1], len(alpha))
        return Priors(self.priors.docs.moved_to(shared), self.priors.words.fitted_to(words))

    def start(self, start: Start) -> None:
        labels, n_classes = np.empty_like(self._pivot), self.problem.n_topics
        if isinstance(start, Topics):
            counts, even = self.problem.corpus.counts, np.full(n_classes, 1 / n_classes)
            labels[:] = class_probabilities(counts, start.topic_word, even).argmax(axis=1)
        elif isinstance(start, Assignments):
            labels[:] = start.topics
        else:
            random_labels(self.problem.key("start"), n_classes, labels)
        self.partition.assign(labels)

    def step(self, iteration: int, averaging: bool) -> None:
        docs, classes = self.partition.docs, self.partition.classes
        if averaging and self._averages.count == 0:
            self._pivot = classes.of.copy()
        key = self.problem.key("sweep", iteration)
        sums = self._sums["docs"] if averaging else _NO_SUMS
        for batch in self.partition.batches:
            resample(docs, classes, self.tabulated, self.workspace, batch, key, sums)
        if averaging:
            self.partition.rename_after(self._pivot, self.tabulated.alpha)
            self._average()
        self._record.add(iteration, classes.of, self._class_weights())

    def _tables(self) -> tuple[Table, Table]:
        """Return the counts of documents by class, and of tokens by word and class."""
        classes, (sizes, _, counts) = self.partition.classes, self.partition.word_counts()
        used, n_members = np.flatnonzero(classes.sizes), np.array([len(self.partition.members)])
        by_word = tally(np.repeat(self.priors.words.labels, sizes), counts)
        docs = Table(tally(used, classes.sizes[used]), totals_tally(n_members))
        return docs, Table(by_word, totals_tally(classes.totals))

    def _class_weights(self) -> Floats:
        weights: Floats = self.partition.classes.sizes + self.priors.docs.alpha
        return weights / float(weights.sum())

    def _average(self) -> None:
        scales = 1 / (self.partition.classes.totals + self.priors.words.total)
        table = self.partition.word_counts()
        words = np.repeat(np.arange(len(table.sizes)), table.sizes)
        self._sums["words"][table.topics, words] += table.counts * scales[table.topics]
        self._sums["weights"] += self._class_weights()
        self._averages.add(scales, lambda: ([self.partition.doc_counts()], [table]))

    def objective(self) -> float:
        """Return ln p(W, Z)."""
        return self.priors.log_marginal(*self._tables())

    def state(self) -> State:
        return self._averages.state() | {
            "labels": self.partition.classes.of,
            "pivot": self._pivot,
            "alpha": self.priors.docs.alpha,
            "betas": self.priors.words.values,
            "sums": self._sums if self._averages.count else {},
            "record": self._record.state(),
        }

    def restore(self, state: State) -> None:
        self.partition.assign(np.asarray(state["labels"]))
        self._pivot = np.asarray(state["pivot"])
        for name, sums in state["sums"].items():
            self._sums[name][:] = sums
        self._averages.restore(state)
        self._record.restore(state["record"])
        self.use_priors(self.priors.moved_to(state["alpha"], state["betas"]))

    def finish(self) -> tuple[Posterior, State]:
        sums, draws = self._sums, self._averages.draws
        weights = sums["weights"] / sums["weights"].sum()
        with np.errstate(invalid="ignore"):
            doc_topic = sums["docs"] / sums["docs"].sum(axis=1, keepdims=True)
        doc_topic[self.partition.docs.lengths == 0] = weights
        topic_word, concentration = self._averages.topics(sums["words"].T, self.priors.words.rows)
        posterior = Posterior(topic_word, doc_topic, concentration, self.priors, draws, weights)
        return posterior, self.state()


@dataclass(frozen=True)
class BurnIn(Warmup):
    """Refit the learned priors now and then and, with `search`, make larger moves."""

    search: bool

    def adapt(self, algorithm: MixtureGibbs, iteration: int) -> None:
        is_due = iteration > HOLD_PRIORS and iteration % LEARN_EVERY == 1
        if is_due and algorithm.priors.is_learned:
            algorithm.use_priors(algorithm.likelier_priors())
        if self.search:
            key = algorithm.problem.key("search", iteration)
            search(algorithm.partition, algorithm.tabulated, algorithm.workspace, iteration, key)


def schedule(problem: Problem, tol: float, search: bool = True) -> tuple[Warmup, Rule]:
    """A sweep moves whole documents, and so the chain settles in fewer sweeps than LDA's."""
    return BurnIn(search), SamplerRule(problem.max_iter, tol, check_every=5, shortest_burn_in=100)


METHOD = Method(
    algorithm=MixtureGibbs,
    kind="sampler",
    schedule=schedule,
    max_iter=2000,
    tol=0.002,
    evaluate_every=1,
    footprint=Footprint(bytes_per_cell=20, bytes_per_entry=20),
)

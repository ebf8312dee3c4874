"""A pilot: a short run that starts with too many classes, and merges its way down to K.

A document that moves alone can neither found a class nor dissolve one, so a chain that starts with
K classes keeps whichever fusions its first sweeps made. A pilot only suggests a start, and so it
may cut corners: it passes over documents whose class is in no doubt.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from bayestopics.arrays import Floats, Integers
from bayestopics.inference.algorithm import Problem, State
from bayestopics.inference.mixture.partition import Members, Partition, nearest_classes
from bayestopics.inference.search import effort
from bayestopics.kernels.mixture_merges import add_entropies, merge_gains
from bayestopics.kernels.random import Key
from bayestopics.priors import Priors

_PLAIN_SWEEPS, _FIRST_SWEEPS, _SWEEPS_PER_ROUND, _LAST_SWEEPS = 3, 5, 3, 5
_ROUNDS, _FEWEST_SPARE, _MOST_SPARE = 6, 4, 200
# If α is learned. Spare classes drive it down, and then it would empty others that are forming.
_FIRST_ALPHA, _LEAST_ALPHA = 10.0, 1.0
_SURE, _FAINT = 0.999, 0.02  # Probabilities of a class.
_RUN = 32  # Documents of one length that are visited together, which the kernel does faster.


def first_width(n_classes: int) -> int:
    """Return the number of classes that a pilot starts with."""
    return n_classes + min(n_classes + _FEWEST_SPARE, _MOST_SPARE)


@dataclass(frozen=True, eq=False)
class Given:
    """A start whose first classes are to be kept, with their numbers. The others are free."""

    topic_word: Floats
    n_kept: int


def pilot(
    problem: Problem, between_sweeps: Callable[[], None], given: Given | None = None
) -> State:
    """Return each document's probability of each of K classes, as a sparse table."""
    n_classes, n_rounds = problem.n_topics, max(1, round(_ROUNDS * effort(problem.max_iter)))
    run = Pilot(problem, between_sweeps, given)
    for n_left in np.geomspace(first_width(n_classes), n_classes, n_rounds + 1)[1:]:
        run.merge(round(n_left), n_classes)
    table = run.memberships()
    return {"memberships": [table.data, table.indices, table.indptr]}


class Pilot:
    """A partition whose number of classes falls. Its free classes all have the same α."""

    def __init__(self, problem: Problem, between: Callable[[], None], given: Given | None) -> None:
        priors, n_classes = problem.priors, first_width(problem.n_topics)
        self._members = Members(problem.corpus)
        self._random, self._between = np.random.default_rng(problem.key()), between
        self._order, self._n_kept = _shuffled(self._members, self._random), 0
        labels = self._random.integers(n_classes, size=len(problem.corpus))
        if given is not None:
            self._n_kept = n_kept = given.n_kept
            nearest = nearest_classes(problem.corpus, given.topic_word)
            labels = np.where(nearest < n_kept, nearest, n_kept + labels % (n_classes - n_kept))
        self._restart(labels, replace(priors, docs=priors.docs.moved_to(_FIRST_ALPHA)), n_classes)
        for _ in range(_PLAIN_SWEEPS):
            self.partition.sweep(self._key(), which=self._order)
            between()
        self._in_doubt = np.ones(len(labels), bool)
        self._run(_FIRST_SWEEPS)

    def _key(self) -> Key:
        return self._random.integers(2**64, dtype=Key)

    def _restart(self, labels: Integers, priors: Priors, n_classes: int) -> None:
        kept, free = np.split(priors.docs.alpha, [self._n_kept])
        alpha = np.append(kept, np.full(n_classes - len(kept), free.mean()))
        docs, words = replace(priors.docs, alpha=alpha), priors.words
        if (pseudo := words.pseudo) is not None:
            cells, shape = (
                (pseudo.data, pseudo.indices, pseudo.indptr),
                (pseudo.shape[0], n_classes),
            )
            words = replace(words, pseudo=sparse.csr_matrix(cells, shape))
        self.partition = Partition(self._members, replace(priors, docs=docs, words=words))
        self.partition.assign(labels)

    def _run(self, n_sweeps: int) -> None:
        """Sweep over the documents in doubt, average their probabilities, and refit the priors."""
        partition, which = self.partition, self._order[self._in_doubt[self._order]]
        sums = np.zeros((len(self._in_doubt), len(partition.classes.sizes)))
        visits = np.zeros(len(sums))
        for _ in range(n_sweeps):
            partition.sweep(self._key(), sums, which)
            visits[which] += 1
            own = sums[which, partition.classes.of[which]]
            self._in_doubt[which] = own < _SURE * visits[which]
            which = which[self._in_doubt[which]]
            self._between()
        self._sums, self._visits = sums, visits
        partition.fit_priors(_LEAST_ALPHA)

    def merge(self, n_left: int, n_least: int) -> None:
        """Merge pairs: down to `n_left` classes, and further where that is a gain.

        The gain is in the posterior's mass: the log joint, less the entropy of the documents'
        choices between the two. By the log joint alone, short texts would end in one class. At
        least `n_least` classes remain, used or not.
        """
        partition, classes = self.partition, self.partition.classes
        entropies, before = self._entropies(), classes.sizes.copy()
        while True:
            used, names = self._used(), np.arange(len(before))
            gains = (self._gains() - entropies)[np.ix_(used, used)]
            gains[: self._n_kept, : self._n_kept] = -np.inf
            for a, b in used[_best_pairs(gains, len(used) - n_left)]:
                names[b] = a
                entropies[a] += entropies[b]
                entropies[:, a] += entropies[:, b]
            partition.assign(names[classes.of])
            if len(self._used()) <= n_left:
                break
        self._in_doubt |= (classes.sizes != before)[classes.of]
        used = self._used()
        self._restart(np.searchsorted(used, classes.of), partition.priors, max(len(used), n_least))
        self._run(_SWEEPS_PER_ROUND)

    def _used(self) -> Integers:
        sizes = self.partition.classes.sizes
        return np.flatnonzero((sizes > 0) | (np.arange(len(sizes)) < self._n_kept))

    def _entropies(self) -> Floats:
        n_classes, doubtful = self._sums.shape[1], np.flatnonzero(self._in_doubt * self._visits)
        probabilities = self._sums[doubtful] / self._visits[doubtful, None]
        entropies = np.zeros((n_classes, n_classes))
        add_entropies(probabilities, np.empty(n_classes, np.int64), entropies)
        return entropies + entropies.T

    def _gains(self) -> Floats:
        """Return what each merge would add to the log joint."""
        classes = self.partition.classes
        sums, gains = classes.clouds.sums, np.zeros((len(classes.sizes),) * 2)
        overlaps = np.einsum("ai,bi", sums, sums)  # BLAS's last bits depend on its threads.
        merge_gains(classes, self.partition.tabulated, overlaps, gains)
        gains = np.tril(gains, -1)
        return gains + gains.T

    def memberships(self) -> sparse.csr_matrix:
        """Return every document's probabilities, from a few more sweeps."""
        self._in_doubt[:] = True
        self._run(_LAST_SWEEPS)
        kept = self._sums > _FAINT * self._visits[:, None]
        kept[self._order, self.partition.classes.of[self._order]] = True
        cells = np.nonzero(kept)
        probabilities = (self._sums[cells] / self._visits[cells[0]]).astype(np.float32)
        return sparse.csr_matrix((probabilities, cells), kept.shape)


def _shuffled(members: Members, random: np.random.Generator) -> Integers:
    """Return the members in random runs. In order of length, classes would form by length."""
    docs = random.permutation(members.in_order)
    docs = docs[np.argsort(members.docs.lengths[docs], kind="stable")]
    is_first = np.diff(members.docs.lengths[docs], prepend=-1) > 0
    runs = np.cumsum(is_first | (np.arange(len(docs)) % _RUN == 0))
    return docs[np.argsort(random.permutation(runs[-1] + 1)[runs], kind="stable")]


def _best_pairs(gains: Floats, n_needed: int) -> Integers:
    """Return pairs of classes that suit each other best: all that gain, and some that are needed.

    The rest of those needed wait for the next call, as a merged class may be a better partner.
    """
    np.fill_diagonal(gains, -np.inf)
    own, partners = np.arange(len(gains)), gains.argmax(axis=1)
    best = gains[own, partners]
    mutual = np.flatnonzero((partners[partners] == own) & (own < partners))
    mutual = mutual[np.argsort(-best[mutual], kind="stable")]
    least = np.sort(best)[-min(max(1, 2 * n_needed), len(best))]
    is_needed = (np.arange(len(mutual)) < n_needed) & (best[mutual] >= least)
    chosen = mutual[(best[mutual] > 0) | is_needed]
    return np.column_stack([chosen, partners[chosen]])

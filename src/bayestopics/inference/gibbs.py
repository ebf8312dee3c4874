"""LDA by exact collapsed Gibbs sampling in parallel blocks.

Each topic's masses over the P word groups are sampled once a sweep, and all else of Θ and Φ is
integrated out. A token then touches only the counts of its document group and its word group, so
blocks that share neither can run at once with no stale count.
"""

import numpy as np

from bayestopics.arrays import Integers
from bayestopics.errors import InputError
from bayestopics.inference.algorithm import Estimate, Problem, State
from bayestopics.inference.bands import Band
from bayestopics.inference.grid import Seat
from bayestopics.inference.layout import Layout, default_blocks, make_layout
from bayestopics.inference.sampler import CountSampler, lists_of
from bayestopics.kernels.gibbs import Counts, Given, Tokens, draw_masses
from bayestopics.kernels.gibbs_dense import MAX_TOPICS, STREAMS, sweep_dense
from bayestopics.kernels.gibbs_sparse import CHUNK, Lists, make_lists, sweep_sparse
from bayestopics.kernels.random import Key
from bayestopics.kernels.tables import assign_at_random
from bayestopics.kernels.vectors import padded
from bayestopics.storage.spool import Spool

# Tables of this size go to disk when a fit ends. Smaller ones hardly matter, and larger ones are
# slow to copy.
_SET_ASIDE_BYTES = range(8_000_000, 64_000_000)


def is_sparse(n_topics: int) -> bool:
    """Say whether the sparse kernel does the sweeps."""
    return n_topics > MAX_TOPICS


def gibbs_layout(problem: Problem) -> Layout:
    """Cut the corpus into the given number of blocks, or the number that suits the kernel."""
    corpus = problem.corpus
    # The sparse kernel pays for a whole row of K at each visit to a document.
    tokens_per_visit, at_least = (32, 8) if is_sparse(problem.n_topics) else (8, 16)
    n_blocks = problem.n_blocks or default_blocks(corpus.lengths, tokens_per_visit, at_least)
    return make_layout(corpus.lengths, corpus.word_totals, n_blocks)


class Gibbs(CountSampler):
    """The state is a topic for every token."""

    def __init__(self, problem: Problem) -> None:
        layout, n_topics = gibbs_layout(problem), problem.n_topics
        totals = problem.corpus.word_totals[layout.word_order]
        if np.add.reduceat(totals, layout.word_starts[:-1]).max() >= 2**31:
            raise InputError('a group of words has over 2^31 tokens: raise n_blocks or use "vb"')
        # A list needs one spare place, for a new topic before the old one leaves.
        self._width = padded(n_topics + is_sparse(n_topics))
        super().__init__(problem, layout, self._width, as_tokens=True)
        self.grid.docs.create("topics", "entry", np.uint16)
        self.grid.words.create("totals", "group", np.int32, self._width)
        self.doc_state += ("topics",)
        self.word_state += ("totals",)
        if is_sparse(n_topics):
            self.grid.words.create("listed", "row", np.uint16, self._width)
            self.grid.words.create("lengths", "row", np.uint16)
            self.word_state += ("listed", "lengths")

    def _use_priors(self) -> None:
        super()._use_priors()
        self._group_beta = np.add.reduceat(self.beta_rows, self.layout.word_starts[:-1])
        alpha = np.pad(self.alpha, (0, self._width - len(self.alpha)))
        self._priors = [x.astype(np.float32) for x in (alpha, self.beta_rows, self._group_beta)]

    def start(self) -> None:
        self.grid.sweep(_assign, self.problem.key("start"), self.problem.n_topics)
        if is_sparse(self.problem.n_topics):
            self.grid.words.map(_make_lists)

    def sweep(self, iteration: int) -> None:
        totals = self.grid.words.gather("totals")
        masses = np.zeros(totals.shape, np.float32)
        key, n_topics = self.problem.key("masses", iteration), self.problem.n_topics
        draw_masses(key, n_topics, totals, self._group_beta, np.empty(len(totals)), masses)
        given = Given(self._priors[0], self._priors[1], self._priors[2], masses)
        self.grid.sweep(_resample, self.problem.key("tokens", iteration), given)

    def finish(self) -> tuple[Estimate, State]:
        """Let go of the tokens and tables first, so that they and the estimates never add up."""
        state, spool = self.state(), Spool()
        sums = state["docs"]["sums"], state["words"]["sums"]
        del self.grid
        for tables in (state["docs"], state["words"]):
            for name, table in tables.items():
                tables[name] = spool.keep(table) if table.nbytes in _SET_ASIDE_BYTES else table
        return self._estimate(*sums), state

    def topic_totals(self) -> Integers:
        totals: Integers = self.grid.words.gather("totals").sum(axis=0, dtype=np.int64)
        return totals[: self.problem.n_topics]


def _tables(docs: Band, words: Band) -> tuple[Tokens, Counts]:
    tokens = Tokens(docs["docs"], docs["words"], docs["topics"])
    return tokens, Counts(docs["counts"], words["counts"], words["totals"])


def _assign(seat: Seat, docs: Band, words: Band, key: Key, n_topics: int) -> None:
    assign_at_random(seat.board, seat.home, key, n_topics, *_tables(docs, words))


def _make_lists(words: Band) -> None:
    make_lists(words["counts"], Lists(words["listed"], words["lengths"]))


def _resample(seat: Seat, docs: Band, words: Band, key: Key, given: Given) -> None:
    tokens, counts = _tables(docs, words)
    rows, groups = words.span("row"), words.span("group")
    given = Given(given.alpha, given.beta[rows], given.group_beta[groups], given.masses[groups])
    lists = lists_of(words)
    if lists is None:
        sweep_dense(seat.board, seat.home, min(seat.share, STREAMS), key, tokens, counts, given)
    else:
        size = len(given.alpha) + CHUNK
        room = np.zeros((5, size), np.float32), np.zeros(size, np.int32)
        sweep_sparse(seat.board, seat.home, key, tokens, counts, lists, given, *room)

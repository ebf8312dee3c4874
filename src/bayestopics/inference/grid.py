"""The executor of algorithms that work on blocks, on the threads of this process.

An algorithm keeps its tables in the grid, and reaches them only through module-level functions
of bands. So it does not know where they live, or into how many bands they are cut. In return it
lets no result depend on those cuts: it sums floats per group, and then over groups in order.
"""

import math
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

from bayestopics.arrays import Array, Integers
from bayestopics.corpus import Corpus
from bayestopics.inference.bands import (
    Band,
    Unit,
    create_entries,
    doc_band,
    read_entries,
    word_band,
)
from bayestopics.inference.layout import Layout
from bayestopics.inference.threads import Threads
from bayestopics.kernels.board import Board

Result = TypeVar("Result")

# Less work than this is not worth waking a thread for.
_ENTRIES_PER_THREAD = 10_000
_BYTES_PER_THREAD = 1_000_000
# More than this is cut up, to bound temporary arrays and the wait for Ctrl-C.
_BYTES_PER_PART = 16_000_000
_CELLS_PER_CALL = 1_000_000_000


class Seat(NamedTuple):
    """One thread's place at a sweep."""

    board: Board
    home: int  # The document group at which it looks for work first.
    share: int  # The most blocks that it may hold without starving the other threads.


class Side(Protocol):
    """The tables of all documents, or of all words."""

    def create(self, name: str, unit: Unit, dtype: Any, *shape: int) -> None:
        """Add an array of zeros."""

    def map(self, function: Callable[..., Result], *arguments: Any) -> list[Result]:
        """Call `function(band, *arguments)` on bands that cover the side, and list the results."""

    def gather(self, name: str) -> Array:
        """Return a whole array, which later work on the grid may change."""

    def scatter(self, name: str, values: Array) -> None:
        """Overwrite a whole array."""


class Grid(Protocol):
    """A corpus in blocks, with room for an algorithm's tables."""

    @property
    def docs(self) -> Side: ...

    @property
    def words(self) -> Side: ...

    def sweep(self, visit: Callable[..., None], *arguments: Any) -> None:
        """Run every block once, by calls of `visit(seat, doc_band, word_band, *arguments)`."""


# Opens a grid on a corpus: of its tokens if the flag is set, and else of its non-zero counts.
GridOpener = Callable[[Corpus, Layout, bool], Grid]


class LocalSide:
    """A side that is one band, in this process."""

    def __init__(self, band: Band, threads: Threads) -> None:
        self.band, self._threads = band, threads
        self._parts = [band]

    def create(self, name: str, unit: Unit, dtype: Any, *shape: int) -> None:
        band = self.band
        band.create(name, unit, dtype, *shape)
        size = sum(array.nbytes for unit, array in band.arrays.values() if unit == "row")
        n_threads = min(self._threads.count, size // _BYTES_PER_THREAD + 1)
        n_parts = min(band.n_groups, n_threads * (size // (n_threads * _BYTES_PER_PART) + 1))
        self._parts = [band.part(*ends) for ends in pairwise(even_cuts(band.n_groups, n_parts))]

    def map(self, function: Callable[..., Result], *arguments: Any) -> list[Result]:
        return self._threads.map(lambda part: function(part, *arguments), self._parts)

    def gather(self, name: str) -> Array:
        return self.band[name]

    def scatter(self, name: str, values: Array) -> None:
        self.band[name][...] = values


class LocalGrid:
    """A grid in this process."""

    def __init__(self, threads: Threads, corpus: Corpus, layout: Layout, as_tokens: bool) -> None:
        self._threads, self._n_blocks = threads, layout.n_blocks
        band = doc_band(layout, entries_per_doc(corpus, as_tokens))
        create_entries(band, layout, as_tokens)
        self.docs, self.words = LocalSide(band, threads), LocalSide(word_band(layout), threads)
        groups = [band.part(group, group + 1) for group in range(band.n_groups)]
        threads.map(partial(read_entries, corpus=corpus, layout=layout), groups)
        self._boards: list[Board] = []

    def sweep(self, visit: Callable[..., None], *arguments: Any) -> None:
        docs, words = self.docs.band, self.words.band
        if not self._boards:
            self._boards = self._plan()
        for board in self._boards:
            play(self._threads, board, visit, docs, words, *arguments)

    def _plan(self) -> list[Board]:
        docs, n_blocks = self.docs.band, self._n_blocks
        width = max(array.shape[-1] for _, array in docs.arrays.values() if array.ndim > 1)
        n_calls = min(n_blocks, math.ceil(len(docs["docs"]) * (width + 100) / _CELLS_PER_CALL))
        return [
            make_board(docs, self.words.band, np.full(n_blocks, first), np.full(n_blocks, stop))
            for first, stop in pairwise(even_cuts(n_blocks, n_calls))
        ]


def even_cuts(length: int, n_parts: int) -> list[int]:
    """Return the ends of `n_parts` nearly equal runs."""
    return [length * part // n_parts for part in range(n_parts + 1)]


def entries_per_doc(corpus: Corpus, as_tokens: bool) -> Integers:
    """Count each document's tokens, or its distinct words."""
    if as_tokens:
        return corpus.lengths
    return np.concatenate([np.diff(chunk.counts.indptr) for chunk in corpus.chunks()])


def make_board(docs: Band, words: Band, first: Integers, stop: Integers) -> Board:
    """Lay out each document group's rounds from `first` up to `stop`."""
    n_blocks = docs["blocks"].shape[1] - 1
    word_round = np.full(n_blocks, n_blocks)
    for group, start, end in zip(docs.bounds["group"], first, stop, strict=False):
        rounds = np.arange(start, end)
        np.minimum.at(word_round, (group + rounds) % n_blocks, rounds)
    return Board(
        first,
        stop,
        word_round,
        docs["blocks"] + docs.starts("entry")[:-1, None],
        docs.starts("row"),
        words.starts("row"),
        docs.span("group").start,
        words.span("group").start,
    )


def play(threads: Threads, board: Board, visit: Callable[..., None], *arguments: Any) -> None:
    """Run the blocks of a board on as many threads as they can keep busy."""
    n_groups = len(board.doc_round)
    n_threads = min(threads.count, n_groups, int(board.entries[-1, -1]) // _ENTRIES_PER_THREAD + 1)
    share = math.ceil(n_groups / n_threads)
    fresh = board._replace(doc_round=board.doc_round.copy(), word_round=board.word_round.copy())
    threads.together(
        lambda thread: visit(Seat(fresh, thread * n_groups // n_threads, share), *arguments),
        n_threads,
    )

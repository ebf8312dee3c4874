"""Running the blocks between a band of documents and a band of words, in an order that is exact.

Document group i meets word groups i, i + 1, ..., P - 1, and then on its second lap 0, ..., i - 1.
Word group j meets document groups j, j - 1, ..., 0 on their first lap, and P - 1, ..., j + 1 on
their second. Any schedule that keeps those two orders gives the same bits.
"""

import math
import threading
from collections.abc import Callable
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from bayestopics.arrays import Integers
from bayestopics.inference.bands import Band, even_cuts
from bayestopics.inference.threads import Threads
from bayestopics.kernels.board import Board

# Less work than this is not worth waking a thread for.
_ENTRIES_PER_THREAD = 10_000
# More than this is cut up, to bound the wait for Ctrl-C.
_CELLS_PER_CALL = 1_000_000_000


class Seat(NamedTuple):
    """One thread's place at a sweep."""

    board: Board
    home: int  # The document group at which it looks for work first.
    share: int  # The most blocks that it may hold without starving the other threads.


def plan_tile(docs: Band, words: Band, laps: range, room: float) -> list[Board]:
    """Lay out the blocks in which a band of documents meets a band of words on the given laps.

    Each board has some of the rounds, and touches about `room` bytes of entries at most.
    """
    n_blocks, groups = docs["blocks"].shape[1] - 1, docs.bounds["group"][:-1]
    word_groups = words.span("group")
    first = np.clip(word_groups.start + laps[0] * n_blocks - groups, 0, n_blocks)
    stop = np.clip(word_groups.stop + laps[-1] * n_blocks - groups, 0, n_blocks)
    width = max(array.shape[-1] for _, array in docs.arrays.values() if array.ndim > 1)
    n_calls = max(1, docs.nbytes_of("entry") / room)
    if threading.current_thread() is threading.main_thread():  # No other hears Ctrl-C.
        n_calls = max(n_calls, len(docs["docs"]) * (width + 100) / _CELLS_PER_CALL)
    cuts = pairwise(even_cuts(n_blocks, min(n_blocks, math.ceil(n_calls))))
    rounds = [(first.clip(*ends), stop.clip(*ends)) for ends in cuts]
    return [_board(docs, words, *ends) for ends in rounds if np.less(*ends).any()]


def _board(docs: Band, words: Band, first: Integers, stop: Integers) -> Board:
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

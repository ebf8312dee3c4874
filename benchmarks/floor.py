"""The memory traffic of each kernel with none of its arithmetic: a bound on any more tuning."""

from functools import partial

import numba
import numpy as np
from tools import ALPHA, BETA, timed

import bayestopics as bt
from bayestopics.inference.algorithm import Problem
from bayestopics.inference.factors import Start
from bayestopics.inference.gibbs import Gibbs
from bayestopics.inference.grid import LocalGrid
from bayestopics.inference.threads import Threads
from bayestopics.inference.variational import Variational


@numba.njit
def touch(docs, words, topics, lengths, by_doc, by_word, line):
    """Read a cell in each cache line that a sweep reads, and write where it writes."""
    seen = by_word[0, 0]
    for entry in range(len(docs)):
        doc, word, topic = docs[entry], words[entry], topics[entry]
        if entry == 0 or doc != docs[entry - 1]:
            for cell in range(0, by_doc.shape[1], line):
                seen += by_doc[doc, cell]
        for cell in range(0, lengths[word], line):
            seen += by_word[word, cell]
        by_doc[doc, topic] += 1
        by_word[word, min(topic, lengths[word] - 1)] += 1
        topics[entry] = topic
    return seen


def in_sweep_order(algorithm):
    """Return each entry's document row, word row and place, as one thread visits them."""
    layout, side = algorithm.layout, algorithm.grid.docs
    sizes = np.diff(side.gather("blocks")).ravel()
    doc_group, word_group = (
        np.repeat(groups, sizes) for groups in np.divmod(np.arange(len(sizes)), layout.n_blocks)
    )
    order = np.argsort((word_group - doc_group) % layout.n_blocks, kind="stable")
    docs = layout.doc_starts[doc_group] + side.gather("docs")
    words = layout.word_starts[word_group] + side.gather("words")
    return docs[order].astype(np.uint32), words[order].astype(np.uint32), order


def least(function):
    return min(timed(function)[0] for _ in range(5))


def floor(counts, n_topics, method):
    """Return the nanoseconds per token of one sweep on one thread, and those of its floor."""
    grid = partial(LocalGrid, Threads(1))
    problem = Problem(
        bt.Corpus(counts), n_topics, np.full(n_topics, ALPHA), BETA, 0, 0, 99, None, grid
    )
    algorithm = Gibbs(problem) if method == "gibbs" else Variational(problem, Start(is_random=True))
    algorithm.start()
    steps = iter(range(1, 100))
    for _ in range(20 if method == "gibbs" else 1):
        algorithm.step(next(steps), burning_in=True)
    sweep = least(lambda: algorithm.step(next(steps), burning_in=True))

    docs, words, order = in_sweep_order(algorithm)
    doc_side, word_side = algorithm.grid.docs, algorithm.grid.words
    if method == "gibbs":
        by_doc, by_word = doc_side.gather("counts"), word_side.gather("counts")
        topics = doc_side.gather("topics")[order]
    else:  # A row of factors is read, and a row of sums is written.
        by_doc, by_word = (np.hstack([side.gather("scaled")] * 2) for side in (doc_side, word_side))
        topics = np.zeros(len(docs), np.uint16)
    lengths = np.full(len(by_word), by_word.shape[1])
    if "lengths" in getattr(algorithm, "word_state", ()):  # A list is topics and counts.
        lengths = np.clip(2 * word_side.gather("lengths").astype(int), 1, by_word.shape[1])
    arguments = docs, words, topics, lengths, by_doc, by_word, 64 // by_word.itemsize
    return 1e9 * sweep / counts.sum(), 1e9 * least(lambda: touch(*arguments)) / counts.sum()

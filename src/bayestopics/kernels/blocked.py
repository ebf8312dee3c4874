"""The Gibbs sampler that draws Θ and Φ as well as the topics of the tokens."""

import math

from bayestopics.arrays import Array
from bayestopics.kernels.block_queue import ALL_DONE, BlockQueue, claimed, release, wait_for_block
from bayestopics.kernels.jit import helper, kernel
from bayestopics.kernels.machine import Pointer, at
from bayestopics.kernels.random import Key, branch, log_gamma_draw, uniform
from bayestopics.kernels.shares import Entries, Factors, weigh

_FEW = 24  # Up to this many trials are cheaper one by one.


@helper
def binomial(key: Key, trials: int, chance: float) -> int:
    """Draw from a binomial in about log(trials) steps.

    The median of the trials' uniforms is Beta-distributed, and settles half of the trials.
    """
    successes = step = 0
    while trials > _FEW:
        half = (trials + 1) // 2
        below = log_gamma_draw(branch(key, step), float(half))
        above = log_gamma_draw(branch(key, step + 1), float(trials + 1 - half))
        median = 1 / (1 + math.exp(above - below))
        if median < chance:
            successes += half
            trials, chance = trials - half, (chance - median) / (1 - median)
        else:
            trials, chance = half - 1, chance / median
        step += 2
    for trial in range(trials):
        successes += uniform(key, step + trial) < chance
    return successes


@helper
def deal(key: Key, amount: int, running: Pointer, n_topics: int, a: Pointer, b: Pointer) -> None:
    """Add one multinomial draw to the rows `a` and `b`, given running sums of its weights."""
    if amount <= _FEW * n_topics:
        for token in range(amount):
            bound, topic = uniform(key, token) * running[n_topics - 1], 0
            for passed in range(n_topics - 1):
                topic += running[passed] <= bound
            a[topic] += 1
            b[topic] += 1
        return
    for topic in range(n_topics - 1, -1, -1):
        earlier = running[topic - 1] if topic else 0.0
        if amount and running[topic] > earlier:
            taken = binomial(branch(key, topic), amount, 1 - earlier / running[topic])
            a[topic] += taken
            b[topic] += taken
            amount -= taken


@kernel
def draw_counts(
    queue: BlockQueue,
    home: int,
    key: Key,
    entries: Entries,
    docs: Factors,
    words: Factors,
    doc_counts: Array,
    word_counts: Array,
    room: Array,
) -> None:
    """Split every non-zero count among the topics, and add the parts to the tables."""
    n_topics, running = len(room), at(room, 0)
    doc_group = wait_for_block(queue, home)
    while doc_group != ALL_DONE:
        block = claimed(queue, doc_group)
        block_key = branch(key, block.number)
        for entry in range(block.start, block.stop):
            doc, word = block.doc_row + entries.docs[entry], block.word_row + entries.words[entry]
            weigh(docs, doc, words, word, running)
            for topic in range(1, n_topics):
                running[topic] += running[topic - 1]
            doc_row, word_row = at(doc_counts, doc * n_topics), at(word_counts, word * n_topics)
            entry_key = branch(block_key, entry - block.start)
            deal(entry_key, entries.amounts[entry], running, n_topics, doc_row, word_row)
        release(queue, doc_group)
        doc_group = wait_for_block(queue, home)


@kernel
def draw_log_gammas(key: Key, first_cell: int, shapes: Array) -> None:
    """Replace each shape in a contiguous array by the logarithm of a gamma draw."""
    cells = at(shapes, 0)
    for cell in range(shapes.size):
        cells[cell] = log_gamma_draw(branch(key, first_cell + cell), cells[cell])

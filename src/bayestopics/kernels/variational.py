"""Mean-field variational Bayes for LDA."""

import math

from bayestopics.arrays import Array
from bayestopics.kernels.block_queue import ALL_DONE, BlockQueue, claimed, release, wait_for_block
from bayestopics.kernels.jit import helper, kernel
from bayestopics.kernels.machine import Pointer, at
from bayestopics.kernels.shares import Entries, Factors, weigh
from bayestopics.kernels.special import digamma_and_log_gamma


@kernel
def digammas(values: Array, out: Array, log_gammas: Array | None) -> None:
    """Write ψ of a contiguous array, and its ln Γ if there is room for that."""
    for cell in range(values.size):
        digamma, log_gamma = digamma_and_log_gamma(at(values, cell)[0])
        at(out, cell)[0] = digamma
        if log_gammas is not None:
            at(log_gammas, cell)[0] = log_gamma


@helper
def _add(weights: Pointer, scale: float, sums: Pointer, n_topics: int) -> None:
    for topic in range(n_topics):
        sums[topic] += scale * weights[topic]


@kernel
def share_out(
    queue: BlockQueue,
    home: int,
    entries: Entries,
    docs: Factors,
    words: Factors,
    doc_counts: Array,
    word_counts: Array,
    log_norms: Array,
    room: Array,
) -> None:
    """Add up the expected counts, and per document group the sum of M ln Σρ."""
    n_topics, weights = len(room), at(room, 0)
    doc_group = wait_for_block(queue, home)
    while doc_group != ALL_DONE:
        block, log_norm = claimed(queue, doc_group), 0.0
        for entry in range(block.start, block.stop):
            doc, word = block.doc_row + entries.docs[entry], block.word_row + entries.words[entry]
            total, log_scale = weigh(docs, doc, words, word, weights)
            amount = entries.amounts[entry]
            log_norm += amount * (math.log(total) + log_scale)
            _add(weights, amount / total, at(doc_counts, doc * n_topics), n_topics)
            _add(weights, amount / total, at(word_counts, word * n_topics), n_topics)
        log_norms[doc_group] += log_norm
        release(queue, doc_group)
        doc_group = wait_for_block(queue, home)


@kernel
def add_word_counts(
    indptr: Array,
    columns: Array,
    amounts: Array,
    docs: Factors,
    words: Factors,
    room: Array,
    out: Array,
) -> float:
    """Add the documents' expected counts by word and topic to `out`. Return the sum of M ln Σρ."""
    n_topics, weights, log_norm = len(room), at(room, 0), 0.0
    for row in range(len(indptr) - 1):
        for entry in range(indptr[row], indptr[row + 1]):
            total, log_scale = weigh(docs, row, words, columns[entry], weights)
            log_norm += amounts[entry] * (math.log(total) + log_scale)
            _add(weights, amounts[entry] / total, at(out, columns[entry] * n_topics), n_topics)
    return log_norm


@kernel
def move_topics(
    words: Array, weight: float, beta: Array, used: Array, counts: Array, scale: float, sizes: Array
) -> None:
    """Move β* towards β plus scaled counts, which are of the `used` words, and sum it by topic."""
    n_topics, sums, place = words.shape[1], at(sizes, 0), 0
    for topic in range(n_topics):
        sums[topic] = 0
    for word in range(len(words)):
        row, prior = at(words, word * n_topics), weight * beta[word]
        for topic in range(n_topics):
            row[topic] = (1 - weight) * row[topic] + prior
        if place < len(used) and used[place] == word:
            _add(at(counts, place * n_topics), weight * scale, row, n_topics)
            place += 1
        _add(row, 1.0, sums, n_topics)

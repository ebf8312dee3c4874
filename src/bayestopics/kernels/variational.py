"""Mean-field variational Bayes for LDA."""

import math

from bayestopics.arrays import Array
from bayestopics.kernels.board import ALL_DONE, Board, claimed, release, wait_for_block
from bayestopics.kernels.jit import helper, kernel
from bayestopics.kernels.machine import Pointer, at
from bayestopics.kernels.shares import Entries, Factors, scale_rows, weigh
from bayestopics.kernels.special import digamma_and_log_gamma

_MOST_PASSES = 500


@kernel
def digammas(values: Array, out: Array, log_gammas: Array) -> None:
    """Write ψ and ln Γ of a contiguous array."""
    x, first, second = at(values, 0), at(out, 0), at(log_gammas, 0)
    for cell in range(values.size):
        first[cell], second[cell] = digamma_and_log_gamma(x[cell])


@helper
def _add(weights: Pointer, scale: float, sums: Pointer, n_topics: int) -> None:
    for topic in range(n_topics):
        sums[topic] += scale * weights[topic]


@kernel
def share_out(
    board: Board,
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
    doc_group = wait_for_block(board, home)
    while doc_group != ALL_DONE:
        block, log_norm = claimed(board, doc_group), 0.0
        for entry in range(block.start, block.stop):
            doc, word = block.doc_row + entries.docs[entry], block.word_row + entries.words[entry]
            total, log_scale = weigh(docs, doc, words, word, weights)
            amount = entries.amounts[entry]
            log_norm += amount * (math.log(total) + log_scale)
            _add(weights, amount / total, at(doc_counts, doc * n_topics), n_topics)
            _add(weights, amount / total, at(word_counts, word * n_topics), n_topics)
        log_norms[doc_group] += log_norm
        release(board, doc_group)
        doc_group = wait_for_block(board, home)


@kernel
def fit_documents(
    indptr: Array,
    columns: Array,
    amounts: Array,
    words: Factors,
    alpha: Array,
    settled: float,
    doc: Factors,
    room: Array,
    out: Array,
) -> None:
    """Find each document's α* with the topics fixed, from equal shares.

    It is done once a pass moves at most the share `settled` of its tokens. `doc` is room for one
    row of factors, and `room` for two rows.
    """
    n_topics, weights, fresh = len(alpha), at(room, 0), at(room, len(alpha))
    for row in range(len(indptr) - 1):
        dirichlet, length = at(out, row * n_topics), 0.0
        for entry in range(indptr[row], indptr[row + 1]):
            length += amounts[entry]
        for topic in range(n_topics):
            dirichlet[topic] = alpha[topic] + length / n_topics
        for _ in range(_MOST_PASSES):
            for topic in range(n_topics):
                at(doc.logs, 0)[topic] = digamma_and_log_gamma(dirichlet[topic])[0]
                fresh[topic] = at(alpha, 0)[topic]
            scale_rows(doc)
            for entry in range(indptr[row], indptr[row + 1]):
                total, _ = weigh(doc, 0, words, columns[entry], weights)
                _add(weights, amounts[entry] / total, fresh, n_topics)
            moved = 0.0
            for topic in range(n_topics):
                moved += abs(fresh[topic] - dirichlet[topic]) / 2
                dirichlet[topic] = fresh[topic]
            if moved <= settled * length:
                break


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

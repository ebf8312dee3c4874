"""Collapsed Gibbs that visits only the topics that a word has tokens in, for large K.

A topic's weight is n_kv g_k + β_v g_k. The first part
needs only the word's list of topics. The second needs only the sum of g, unless the draw falls in
it, which is rare. Nothing is approximated.

A word's row of `Counts.words` holds the counts of its listed topics, and zeros after them.
"""

from typing import NamedTuple

import numpy as np

from bayestopics.arrays import Array
from bayestopics.kernels.board import ALL_DONE, Block, Board, claimed, release, wait_for_block
from bayestopics.kernels.draw import draw, draw_lane
from bayestopics.kernels.gibbs import (
    Counts,
    Given,
    Tokens,
    Weights,
    enter_doc,
    enter_group,
    leave_group,
    renew,
    shift,
)
from bayestopics.kernels.jit import helper, kernel
from bayestopics.kernels.machine import Pointer, at, opaque, prefetch, trailing_zeros
from bayestopics.kernels.random import Key, branch, two_uniforms
from bayestopics.kernels.vectors import (
    LANES,
    Vector,
    equal,
    gather,
    last,
    load,
    multiply_add,
    running_total,
    splat,
    store,
)

CHUNK = LANES * LANES
_AHEAD = 2  # Tokens between the prefetch of a list and its use.


class Lists(NamedTuple):
    """The topics that each word has tokens in, in no order."""

    topics: Array
    lengths: Array


@helper
def _find(topics: Pointer, length: int, topic: int) -> int:
    """Return a topic's place in a list, or the length if it is not there."""
    offset = 0
    while offset < length:
        hits = equal(topics, offset, topic)
        if hits:
            place: int = offset + trailing_zeros(hits)
            return min(place, length)
        offset = opaque(offset + LANES)
    return length


@helper
def _sum_chunks(weights: Pointer, width: int, running: Pointer) -> Vector:
    """Store running sums with one vector for every 64 weights, and return the last."""
    totals = splat(0)
    for offset in range(0, width, CHUNK):
        chunk = load(weights, offset)
        for row in range(LANES, CHUNK, LANES):
            chunk = chunk + load(weights, offset + row)
        totals = totals + chunk
        store(running, offset // LANES, totals)
    return totals


@helper
def _draw_any(key: Key, weights: Pointer, width: int, running: Pointer) -> int:
    """Draw a topic in proportion to g: a chunk and a lane, and then one of that lane's eight."""
    totals = _sum_chunks(weights, width, running)
    u, v = two_uniforms(branch(key, 0))
    index = draw(running, (width + CHUNK - 1) // CHUNK * LANES, totals, u, v)
    first = index // LANES * CHUNK + index % LANES
    for row in range(LANES):
        running[row] = weights[first + row * LANES]
    return first + LANES * draw_lane(load(running, 0), two_uniforms(branch(key, 1))[0])


@helper
def _move(weights: Weights, doc_row: Pointer, topic: int, change: int) -> float:
    """Add to a topic's counts by document and by group, and return the change in its g."""
    before = np.float64(weights.by_doc[topic])
    doc_row[topic] += change
    renew(weights, doc_row, topic, shift(weights, topic, change))
    return np.float64(weights.by_doc[topic]) - before


@helper
def _resample(
    block: Block,
    key: Key,
    tokens: Tokens,
    counts: Counts,
    lists: Lists,
    beta: Pointer,
    weights: Weights,
    running: Pointer,
) -> None:
    width = counts.docs.shape[1]
    docs, words, assigned = at(tokens.docs, 0), at(tokens.words, 0), at(tokens.topics, 0)
    doc, sum_of_g, trusted_above = -1, 0.0, 0.0
    for position in range(block.start, block.stop):
        coming = (block.word_row + words[min(position + _AHEAD, block.stop - 1)]) * width
        prefetch(at(lists.topics, coming))
        prefetch(at(counts.words, coming))
        word, old = block.word_row + words[position], assigned[position]
        doc_row = at(counts.docs, (block.doc_row + docs[position]) * width)
        topics, amounts = at(lists.topics, word * width), at(counts.words, word * width)
        length = int(at(lists.lengths, word)[0])
        old_place = _find(topics, length, old)
        amounts[old_place] -= 1

        sum_of_g += _move(weights, doc_row, old, -1)
        # A sum that has lost its largest terms is mostly rounding error, so it is taken afresh.
        if docs[position] != doc or sum_of_g < trusted_above:
            doc = docs[position]
            enter_doc(weights, doc_row, width)
            sum_of_g = last(running_total(_sum_chunks(weights.by_doc, width, running)))
            trusted_above = sum_of_g / 8

        totals, offset = splat(0), 0
        while offset < length:
            g = gather(weights.by_doc, topics, offset)
            totals = multiply_add(load(amounts, offset), g, totals)
            store(running, offset, totals)
            offset = opaque(offset + LANES)
        listed, smoothing = last(running_total(totals)), beta[word] * np.float32(sum_of_g)

        bits = branch(key, position - block.start)
        more_bits = branch(bits, 0)
        if two_uniforms(more_bits)[0] * (listed + smoothing) < listed:
            u, v = two_uniforms(bits)
            place = draw(running, offset, totals, u, v)
            new = topics[place]
        else:
            new = _draw_any(more_bits, weights.by_doc, width, running)
            place = _find(topics, length, new)
            topics[place] = new
            length = max(length, place + 1)
        amounts[place] += 1
        if amounts[old_place] == 0:
            length -= 1
            topics[old_place], amounts[old_place] = topics[length], amounts[length]
            amounts[length] = 0
        at(lists.lengths, word)[0] = length
        assigned[position] = new
        sum_of_g += _move(weights, doc_row, new, 1)


@kernel
def sweep_sparse(
    board: Board,
    home: int,
    key: Key,
    tokens: Tokens,
    counts: Counts,
    lists: Lists,
    given: Given,
    floats: Array,
    integers: Array,
) -> None:
    """Resample blocks from the board until none is left.

    `floats` has five rows of zeros and `integers` one, each a chunk longer than a row of counts.
    """
    size = len(integers)
    weights = Weights(
        at(given.alpha, 0),
        at(floats, 0),
        at(integers, 0),
        at(floats, size),
        at(floats, 2 * size),
        at(floats, 3 * size),
    )
    doc_group = wait_for_block(board, home)
    while doc_group != ALL_DONE:
        block = claimed(board, doc_group)
        block_key, running = branch(key, block.number), at(floats, 4 * size)
        enter_group(weights, block.word_group, counts, given)
        _resample(block, block_key, tokens, counts, lists, at(given.beta, 0), weights, running)
        leave_group(weights, block.word_group, counts)
        release(board, doc_group)
        doc_group = wait_for_block(board, home)


@kernel
def make_lists(word_counts: Array, lists: Lists) -> None:
    """Turn rows with a count per topic into lists, in place."""
    for word in range(len(word_counts)):
        length = 0
        for topic in range(word_counts.shape[1]):
            count = word_counts[word, topic]
            if count:
                word_counts[word, topic] = 0
                word_counts[word, length], lists.topics[word, length] = count, topic
                length += 1
        lists.lengths[word] = length

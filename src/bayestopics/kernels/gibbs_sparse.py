"""Collapsed Gibbs that visits only the topics that a word has tokens in, for large K.

With g_k = (n_dk + α_k) m_kg / (n_kg + B_g), a topic's weight is n_kv g_k + β_v g_k. The first part
needs only the word's list of topics. The second needs only the sum of g, unless the draw falls in
it, which is rare. Nothing is approximated.

A word's row of `Counts.words` holds the counts of its listed topics, and zeros after them.
"""

from typing import NamedTuple

import numpy as np

from bayestopics.arrays import Array
from bayestopics.kernels.board import ALL_DONE, Block, Board, claimed, release, wait_for_block
from bayestopics.kernels.draw import draw, draw_lane
from bayestopics.kernels.gibbs import Counts, Given, Tokens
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


class Room(NamedTuple):
    """One thread's working rows, zero at first and padded to whole chunks."""

    factors: Array  # m_kg / (n_kg + B_g)
    weights: Array  # g
    running: Array
    group_counts: Array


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
def _shift(
    doc_row: Pointer, topic: int, change: int, group: int, given: Given, room: Room, width: int
) -> float:
    """Add to a topic's counts by document and group, and return the change in its g."""
    doc_row[topic] += change
    count, weight = at(room.group_counts, topic), at(room.weights, topic)
    count[0] += change
    mass = at(given.masses, group * width)[topic]
    factor = mass / (np.float32(count[0]) + at(given.group_beta, group)[0])
    at(room.factors, topic)[0] = factor
    before = np.float64(weight[0])
    weight[0] = factor * (np.float32(np.int32(doc_row[topic])) + at(given.alpha, topic)[0])
    return np.float64(weight[0]) - before


@helper
def _resample(
    block: Block, key: Key, tokens: Tokens, counts: Counts, lists: Lists, given: Given, room: Room
) -> None:
    width, group = counts.docs.shape[1], block.word_group
    docs, words, assigned = at(tokens.docs, 0), at(tokens.words, 0), at(tokens.topics, 0)
    factors, weights, running = at(room.factors, 0), at(room.weights, 0), at(room.running, 0)
    alpha = at(given.alpha, 0)
    doc, weight_sum, trusted_above = -1, 0.0, 0.0
    for position in range(block.start, block.stop):
        coming = (block.word_row + words[min(position + _AHEAD, block.stop - 1)]) * width
        prefetch(at(lists.topics, coming))
        prefetch(at(counts.words, coming))
        word, old = block.word_row + words[position], int(assigned[position])
        doc_row = at(counts.docs, (block.doc_row + docs[position]) * width)
        topics, amounts = at(lists.topics, word * width), at(counts.words, word * width)
        length = int(at(lists.lengths, word)[0])
        old_place = _find(topics, length, old)
        amounts[old_place] -= 1

        weight_sum += _shift(doc_row, old, -1, group, given, room, width)
        # A sum that has lost its largest terms is mostly rounding error, so it is taken afresh.
        if docs[position] != doc or weight_sum < trusted_above:
            doc = int(docs[position])
            for offset in range(0, width, LANES):
                by_doc = load(doc_row, offset) + load(alpha, offset)
                store(weights, offset, by_doc * load(factors, offset))
            weight_sum = last(running_total(_sum_chunks(weights, width, running)))
            trusted_above = weight_sum / 8

        totals, offset = splat(0), 0
        while offset < length:
            totals = multiply_add(load(amounts, offset), gather(weights, topics, offset), totals)
            store(running, offset, totals)
            offset = opaque(offset + LANES)
        listed = last(running_total(totals))
        unlisted = at(given.beta, word)[0] * np.float32(weight_sum)

        bits = branch(key, position - block.start)
        more_bits = branch(bits, 0)
        if two_uniforms(more_bits)[0] * (listed + unlisted) < listed:
            u, v = two_uniforms(bits)
            place = draw(running, offset, totals, u, v)
            new = int(topics[place])
        else:
            new = _draw_any(more_bits, weights, width, running)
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
        weight_sum += _shift(doc_row, new, 1, group, given, room, width)


@kernel
def sweep_sparse(
    board: Board,
    home: int,
    key: Key,
    tokens: Tokens,
    counts: Counts,
    lists: Lists,
    given: Given,
    room: Room,
) -> None:
    """Resample blocks from the board until none is left."""
    width = counts.docs.shape[1]
    doc_group = wait_for_block(board, home)
    while doc_group != ALL_DONE:
        block = claimed(board, doc_group)
        totals = at(counts.groups, block.word_group * width)
        masses = at(given.masses, block.word_group * width)
        group_beta = given.group_beta[block.word_group]
        for topic in range(width):
            room.group_counts[topic] = totals[topic]
            room.factors[topic] = masses[topic] / (np.float32(totals[topic]) + group_beta)
        _resample(block, branch(key, block.number), tokens, counts, lists, given, room)
        for topic in range(width):
            totals[topic] = room.group_counts[topic]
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

"""Collapsed Gibbs that weighs every topic for every token, which is fastest while K is small.

One token's draw is a long chain of dependent steps, so a thread works on four blocks at once, as
four streams in step. The blocks share nothing, so their company changes no result.
"""

from typing import NamedTuple

import numpy as np

from bayestopics.kernels.board import ALL_DONE, Board, claim, claimed, release, wait_for_block
from bayestopics.kernels.draw import draw_lane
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
from bayestopics.kernels.machine import Pointer, at, on_stack, opaque, prefetch
from bayestopics.kernels.random import Key, branch, lane_uniforms
from bayestopics.kernels.vectors import (
    LANES,
    load,
    multiply_add,
    splat,
    store,
    tallied,
    tally_at_most,
)

MAX_TOPICS = 256
# In rows up to this wide, working g out for every token costs less than keeping it up to date.
_NARROW = 48
STREAMS = 4
_BURST = 128  # Steps between looks at the board.
_IDLE = -1

# A stream's floats lie at fixed offsets, so that one register addresses those of all four.
_MASSES, _FACTORS, _BY_DOC, _RUNNING, _U = range(0, 5 * MAX_TOPICS, MAX_TOPICS)
_V = _U + _BURST
_GROUP_BETA = _V + _BURST
_FLOATS = _GROUP_BETA + 2 * LANES

_all_floats = on_stack(STREAMS * _FLOATS)
_all_counts = on_stack(STREAMS * MAX_TOPICS)
_per_stream = on_stack(STREAMS)
_row = on_stack(MAX_TOPICS)


class _Source(NamedTuple):
    """A block's tokens from the next one on, and the first rows of its groups."""

    docs: Pointer
    words: Pointer
    topics: Pointer
    doc_counts: Pointer
    word_counts: Pointer
    beta: Pointer


class _Token(NamedTuple):
    doc_row: Pointer
    word_row: Pointer
    beta: np.float32


class _Streams(NamedTuple):
    sources: Pointer
    floats: Pointer
    counts: Pointer
    alpha: Pointer
    width: int


@helper
def _weights(streams: _Streams, slot: int) -> Weights:
    floats = at(streams.floats, slot * _FLOATS)
    return Weights(
        streams.alpha,
        at(floats, _GROUP_BETA),
        at(streams.counts, slot * MAX_TOPICS),
        at(floats, _MASSES),
        at(floats, _FACTORS),
        at(floats, _BY_DOC),
    )


@helper
def _take(streams: _Streams, slot: int, step: int, keeps_g: np.bool_) -> _Token:
    """Take a token's own count out."""
    source, weights, width = streams.sources[slot], _weights(streams, slot), streams.width
    doc, word, topic = source.docs[step], source.words[step], source.topics[step]
    doc_row, word_row = at(source.doc_counts, doc * width), at(source.word_counts, word * width)
    if keeps_g:
        prefetch(at(word_row, width // 3))
        prefetch(at(word_row, 2 * width // 3))
        prefetch(at(word_row, width - 1))
        if step == 0 or doc != source.docs[step - 1]:
            enter_doc(weights, doc_row, width)
    doc_row[topic] -= 1
    word_row[topic] -= 1
    factor = shift(weights, topic, -1)
    if keeps_g:
        renew(weights, doc_row, topic, factor)
    return _Token(doc_row, word_row, source.beta[word])


@helper
def _weigh(streams: _Streams, tokens: Pointer, totals: Pointer, keeps_g: np.bool_) -> None:
    """Store the running sums of each stream's weights."""
    for slot in range(STREAMS):
        totals[slot] = splat(0)
    offset = 0
    while True:
        for slot in range(STREAMS):
            token, floats = tokens[slot], at(streams.floats, slot * _FLOATS)
            by_word = load(token.word_row, offset) + splat(token.beta)
            if keeps_g:
                g = load(floats, _BY_DOC + offset)
            else:
                smoothed = load(token.doc_row, offset) + load(streams.alpha, offset)
                g = load(floats, _FACTORS + offset) * smoothed
            totals[slot] = multiply_add(by_word, g, totals[slot])
            store(floats, _RUNNING + offset, totals[slot])
        offset = opaque(offset + LANES)
        if offset >= streams.width:
            return


@helper
def _pick(streams: _Streams, totals: Pointer, step: int, topics: Pointer) -> None:
    """Do what `draw.draw` does, for all the streams in one loop."""
    bounds, passed = _per_stream(splat(0)), _per_stream(splat(0))
    for slot in range(STREAMS):
        floats = at(streams.floats, slot * _FLOATS)
        topics[slot] = draw_lane(totals[slot], floats[_U + step])
        bounds[slot] = totals[slot] * splat(floats[_V + step])
    offset = 0
    while offset < streams.width - LANES:
        for slot in range(STREAMS):
            running = load(streams.floats, slot * _FLOATS + _RUNNING + offset)
            passed[slot] = tally_at_most(passed[slot], running, bounds[slot])
        offset = opaque(offset + LANES)
    for slot in range(STREAMS):
        topics[slot] += LANES * tallied(passed[slot], topics[slot])


@helper
def _burst(streams: _Streams, n_steps: int, keeps_g: np.bool_) -> None:
    """Resample the next tokens of every stream."""
    source = streams.sources[0]
    blank = _Token(source.doc_counts, source.word_counts, np.float32(0))
    tokens, coming = _per_stream(blank), _per_stream(blank)
    totals, topics = _per_stream(splat(0)), _per_stream(np.int64(0))
    for slot in range(STREAMS):
        coming[slot] = _take(streams, slot, 0, keeps_g)
    for step in range(n_steps):
        for slot in range(STREAMS):
            tokens[slot] = coming[slot]
        _weigh(streams, tokens, totals, keeps_g)
        # With the weights made, the next tokens can come out while these are still being drawn.
        if step + 1 < n_steps:
            for slot in range(STREAMS):
                coming[slot] = _take(streams, slot, step + 1, keeps_g)
        _pick(streams, totals, step, topics)
        for slot in range(STREAMS):
            topic = topics[slot]
            streams.sources[slot].topics[step] = topic
            tokens[slot].doc_row[topic] += 1
            tokens[slot].word_row[topic] += 1
            factor = shift(_weights(streams, slot), topic, 1)
            if keeps_g:
                renew(_weights(streams, slot), coming[slot].doc_row, topic, factor)


@helper
def _rest(weights: Weights, width: int) -> None:
    """Set an idle stream to move a spare token out of topic 0 and back."""
    for topic in range(width):
        weights.factors[topic] = 0
    weights.masses[0] = weights.group_beta[0] = weights.group_counts[0] = 1


@kernel
def sweep_dense(
    board: Board, home: int, share: int, key: Key, tokens: Tokens, counts: Counts, given: Given
) -> None:
    """Resample blocks from the board until none is left, holding at most `share` at a time."""
    width = counts.docs.shape[1]
    spare = _Source(
        _row(tokens.docs.dtype.type(0)),
        _row(tokens.words.dtype.type(0)),
        _row(tokens.topics.dtype.type(0)),
        _row(counts.docs.dtype.type(0)),
        _row(counts.words.dtype.type(0)),
        at(given.beta, 0),
    )
    spare.doc_counts[0] = spare.word_counts[0] = 2 * STREAMS
    sources, alpha = _per_stream(spare), _row(np.float32(0))
    streams = _Streams(sources, _all_floats(np.float32(0)), _all_counts(np.int32(0)), alpha, width)
    for topic in range(width):
        alpha[topic] = given.alpha[topic]
    groups, done = _per_stream(np.int64(0)), _per_stream(np.int64(0))
    for slot in range(STREAMS):
        groups[slot] = _IDLE
        _rest(_weights(streams, slot), width)

    n_held = 0
    while True:
        n_steps = _BURST
        for slot in range(opaque(STREAMS)):
            if groups[slot] == _IDLE and n_held < share:
                group = claim(board, home) if n_held else wait_for_block(board, home)
                if group == ALL_DONE:
                    return
                if group >= 0:
                    groups[slot], done[slot] = group, 0
                    n_held += 1
                    word_group = claimed(board, group).word_group
                    enter_group(_weights(streams, slot), word_group, counts, given)
            sources[slot] = spare
            if groups[slot] == _IDLE:
                continue
            block = claimed(board, groups[slot])
            first, block_key = done[slot], branch(key, block.number)
            position = block.start + first
            n_steps = min(n_steps, block.stop - position)
            sources[slot] = _Source(
                at(tokens.docs, position),
                at(tokens.words, position),
                at(tokens.topics, position),
                at(counts.docs, block.doc_row * width),
                at(counts.words, block.word_row * width),
                at(given.beta, block.word_row),
            )
            floats = at(streams.floats, slot * _FLOATS)
            for step in range((n_steps + 31) & -32):
                floats[_U + step], floats[_V + step] = lane_uniforms(block_key, first + step)

        # A constant in each call gives each its own machine code, with no test left in it.
        if n_steps and width > _NARROW:
            _burst(streams, n_steps, np.bool_(True))
        elif n_steps:
            _burst(streams, n_steps, np.bool_(False))

        for slot in range(opaque(STREAMS)):
            if groups[slot] == _IDLE:
                continue
            block = claimed(board, groups[slot])
            done[slot] += n_steps
            if block.start + done[slot] == block.stop:
                weights = _weights(streams, slot)
                leave_group(weights, block.word_group, counts)
                release(board, groups[slot])
                _rest(weights, width)
                groups[slot] = _IDLE
                n_held -= 1

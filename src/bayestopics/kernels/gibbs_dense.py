"""Collapsed Gibbs that weighs every topic for every token, which is fastest while K is small.

One token's draw is a long chain of dependent steps, so a thread works on four blocks at once, as
two pairs half a step apart. The blocks share nothing, so their company changes no result.
"""

from typing import NamedTuple

import numpy as np

from bayestopics.kernels.board import ALL_DONE, Board, claim, claimed, release, wait_for_block
from bayestopics.kernels.draw import draw
from bayestopics.kernels.gibbs import Counts, Given, Tokens
from bayestopics.kernels.jit import helper, kernel
from bayestopics.kernels.machine import Pointer, at, on_stack, opaque
from bayestopics.kernels.random import Key, branch, two_uniforms
from bayestopics.kernels.vectors import LANES, Vector, load, multiply_add, splat, store

MAX_TOPICS = 320
STREAMS = 4
_BURST = 128  # Steps between looks at the board.
_IDLE = -1

# A stream's floats lie at fixed offsets, so that one register addresses those of all four.
_FACTOR, _MASS, _RUNNING = 0, MAX_TOPICS, 2 * MAX_TOPICS
_U, _V = 3 * MAX_TOPICS, 3 * MAX_TOPICS + _BURST
_GROUP_BETA = 3 * MAX_TOPICS + 2 * _BURST
_FLOATS = _GROUP_BETA + LANES

_all_floats = on_stack(STREAMS * _FLOATS)
_all_group_counts = on_stack(STREAMS * MAX_TOPICS)
_per_stream = on_stack(STREAMS)
_spare = on_stack(MAX_TOPICS)


class _Source(NamedTuple):
    """A block's tokens from the next one on, and the first rows of its groups."""

    docs: Pointer
    words: Pointer
    topics: Pointer
    doc_counts: Pointer
    word_counts: Pointer
    beta: Pointer


class _Stream(NamedTuple):
    source: _Source
    floats: Pointer
    group_counts: Pointer


class _Token(NamedTuple):
    doc_row: Pointer
    word_row: Pointer
    beta: Pointer


@helper
def _shift(stream: _Stream, token: _Token, topic: int, change: int) -> None:
    token.doc_row[topic] += change
    token.word_row[topic] += change
    count = np.int32(stream.group_counts[topic] + change)
    stream.group_counts[topic] = count
    floats = stream.floats
    floats[_FACTOR + topic] = floats[_MASS + topic] / (np.float32(count) + floats[_GROUP_BETA])


@helper
def _take(stream: _Stream, step: int, width: int) -> _Token:
    source = stream.source
    doc, word = np.int64(source.docs[step]), np.int64(source.words[step])
    token = _Token(
        at(source.doc_counts, doc * width),
        at(source.word_counts, word * width),
        at(source.beta, word),
    )
    _shift(stream, token, int(source.topics[step]), -1)
    return token


@helper
def _put(stream: _Stream, token: _Token, step: int, topic: int) -> None:
    stream.source.topics[step] = topic
    _shift(stream, token, topic, 1)


@helper
def _add_weights(
    stream: _Stream, token: _Token, alpha: Vector, beta: Vector, offset: int, totals: Vector
) -> Vector:
    by_word = (load(token.word_row, offset) + beta) * load(stream.floats, _FACTOR + offset)
    totals = multiply_add(by_word, load(token.doc_row, offset) + alpha, totals)
    store(stream.floats, _RUNNING + offset, totals)
    return totals


@helper
def _weigh(
    a: _Stream, token_a: _Token, b: _Stream, token_b: _Token, alpha: Pointer, width: int
) -> tuple[Vector, Vector]:
    beta_a, beta_b = splat(token_a.beta[0]), splat(token_b.beta[0])
    totals_a = totals_b = splat(0)
    offset = 0
    while True:
        prior = load(alpha, offset)
        totals_a = _add_weights(a, token_a, prior, beta_a, offset, totals_a)
        totals_b = _add_weights(b, token_b, prior, beta_b, offset, totals_b)
        offset = opaque(offset + LANES)
        if offset >= width:
            return totals_a, totals_b


@helper
def _pick(stream: _Stream, totals: Vector, step: int, width: int) -> int:
    floats = stream.floats
    return draw(at(floats, _RUNNING), width, totals, floats[_U + step], floats[_V + step])


@helper
def _burst(
    a: _Stream, b: _Stream, c: _Stream, d: _Stream, n_steps: int, alpha: Pointer, width: int
) -> None:
    """Resample the next tokens of four streams, each pair working while the other waits."""
    token_a, token_b = _take(a, 0, width), _take(b, 0, width)
    token_c, token_d = _take(c, 0, width), _take(d, 0, width)
    totals_a, totals_b = _weigh(a, token_a, b, token_b, alpha, width)
    for step in range(n_steps):
        topic_a, topic_b = _pick(a, totals_a, step, width), _pick(b, totals_b, step, width)
        totals_c, totals_d = _weigh(c, token_c, d, token_d, alpha, width)
        _put(a, token_a, step, topic_a)
        _put(b, token_b, step, topic_b)
        goes_on = step + 1 < n_steps
        if goes_on:
            token_a, token_b = _take(a, step + 1, width), _take(b, step + 1, width)
        topic_c, topic_d = _pick(c, totals_c, step, width), _pick(d, totals_d, step, width)
        totals_a, totals_b = _weigh(a, token_a, b, token_b, alpha, width)
        _put(c, token_c, step, topic_c)
        _put(d, token_d, step, topic_d)
        if goes_on:
            token_c, token_d = _take(c, step + 1, width), _take(d, step + 1, width)


@helper
def _stream(sources: Pointer, floats: Pointer, group_counts: Pointer, slot: int) -> _Stream:
    return _Stream(sources[slot], at(floats, slot * _FLOATS), at(group_counts, slot * MAX_TOPICS))


@helper
def _rest(stream: _Stream, width: int) -> None:
    """Set an idle stream to shuffle a spare token in and out of topic 0."""
    for topic in range(width):
        stream.floats[_FACTOR + topic] = 0
    stream.floats[_MASS] = stream.floats[_GROUP_BETA] = stream.group_counts[0] = 1


@helper
def _enter(stream: _Stream, group: int, counts: Counts, given: Given, width: int) -> None:
    """Copy a word group's totals to the stream, where no other core's writes can slow them."""
    floats, group_beta = stream.floats, given.group_beta[group]
    totals, masses = at(counts.groups, group * width), at(given.masses, group * width)
    floats[_GROUP_BETA] = group_beta
    for topic in range(width):
        stream.group_counts[topic] = totals[topic]
    for offset in range(0, width, LANES):
        store(floats, _MASS + offset, load(masses, offset))
        factors = load(masses, offset) / (load(totals, offset) + splat(group_beta))
        store(floats, _FACTOR + offset, factors)


@kernel
def sweep_dense(
    board: Board, home: int, share: int, key: Key, tokens: Tokens, counts: Counts, given: Given
) -> None:
    """Resample blocks from the board until none is left, holding at most `share` at a time."""
    width = counts.docs.shape[1]
    spare = _Source(
        _spare(tokens.docs.dtype.type(0)),
        _spare(tokens.words.dtype.type(0)),
        _spare(tokens.topics.dtype.type(0)),
        _spare(counts.docs.dtype.type(0)),
        _spare(counts.words.dtype.type(0)),
        at(given.beta, 0),
    )
    spare.doc_counts[0] = spare.word_counts[0] = STREAMS + 1
    floats, group_counts = _all_floats(np.float32(0)), _all_group_counts(np.int32(0))
    sources, groups, done = _per_stream(spare), _per_stream(np.int64(0)), _per_stream(np.int64(0))
    for slot in range(STREAMS):
        groups[slot] = _IDLE
        _rest(_stream(sources, floats, group_counts, slot), width)

    n_held = 0
    while True:
        n_steps = _BURST
        for slot in range(opaque(STREAMS)):
            stream = _stream(sources, floats, group_counts, slot)
            if groups[slot] == _IDLE and n_held < share:
                group = claim(board, home) if n_held else wait_for_block(board, home)
                if group == ALL_DONE:
                    return
                if group >= 0:
                    groups[slot], done[slot] = group, 0
                    n_held += 1
                    _enter(stream, claimed(board, group).word_group, counts, given, width)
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
            for step in range(n_steps):
                u, v = two_uniforms(branch(block_key, first + step))
                stream.floats[_U + step], stream.floats[_V + step] = u, v

        if n_steps:
            _burst(
                _stream(sources, floats, group_counts, 0),
                _stream(sources, floats, group_counts, 1),
                _stream(sources, floats, group_counts, 2),
                _stream(sources, floats, group_counts, 3),
                n_steps,
                at(given.alpha, 0),
                width,
            )

        for slot in range(opaque(STREAMS)):
            if groups[slot] == _IDLE:
                continue
            block = claimed(board, groups[slot])
            done[slot] += n_steps
            if block.start + done[slot] == block.stop:
                stream = _stream(sources, floats, group_counts, slot)
                totals = at(counts.groups, block.word_group * width)
                for topic in range(width):
                    totals[topic] = stream.group_counts[topic]
                release(board, groups[slot])
                _rest(stream, width)
                groups[slot] = _IDLE
                n_held -= 1

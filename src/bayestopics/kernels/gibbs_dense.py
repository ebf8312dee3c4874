"""Collapsed Gibbs that weighs every topic for every token, which is fastest while K is small.

One token's draw is a long chain of dependent steps, so a thread works on up to eight blocks at
once, as streams in two teams. A team moves in step, and one team's weights are worked out while the
other's draws are on their way. The blocks share nothing, so their company changes no result.
"""

from typing import NamedTuple

import numpy as np

from bayestopics.arrays import Array
from bayestopics.kernels.block_queue import (
    ALL_DONE,
    Block,
    BlockQueue,
    claim,
    claimed,
    release,
    wait_for_block,
)
from bayestopics.kernels.draw import draw_lane
from bayestopics.kernels.gibbs import (
    Counts,
    Given,
    Tokens,
    Weights,
    alpha_of,
    enter_group,
    leave_group,
    renew,
    shift,
    with_alpha,
)
from bayestopics.kernels.jit import helper, kernel
from bayestopics.kernels.machine import Pointer, at, differ, either, on_stack, opaque, prefetch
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
# Rows up to this wide have a kernel of their own: working g out for every token costs less than
# keeping it up to date, and comparing all the running sums costs less than bisection.
_NARROW = 48
_TEAM = 4
STREAMS = 2 * _TEAM
_BURST = 128  # Steps between looks at the queue.
_AHEAD = 2  # Steps between the prefetch of a row and its use.
_IDLE = -1

# A stream's floats lie at fixed offsets, so that one register addresses those of its team.
_MASSES, _FACTORS, _BY_DOC, _U = range(0, 4 * MAX_TOPICS, MAX_TOPICS)
_V = _U + _BURST
_BETA = _V + _BURST
_GROUP_BETA = _BETA + _BURST
_FLOATS = _GROUP_BETA + 2 * LANES

_all_floats = on_stack(STREAMS * _FLOATS)
_all_counts = on_stack(STREAMS * MAX_TOPICS)
_all_steps = on_stack(STREAMS * _BURST + _AHEAD)
_per_stream = on_stack(STREAMS)
_per_slot = on_stack(_TEAM)
_all_sums = on_stack(_TEAM * MAX_TOPICS)
_row = on_stack(MAX_TOPICS)


class _Streams(NamedTuple):
    """The streams' own memory. The first four have an item for each token of a burst."""

    doc_rows: Pointer
    word_rows: Pointer
    topics: Pointer
    alphas: Pointer  # Used only with patterns.
    floats: Pointer
    counts: Pointer
    alpha: Pointer
    width: int
    patterns: Array | None
    running: Pointer  # The sums of weights, which the teams use in turn.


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
def _alpha(streams: _Streams, patterns: Array | None, token: int) -> Pointer:
    if patterns is None:
        return streams.alpha
    return streams.alphas[token]


@helper
def _weights_for(streams: _Streams, slot: int, token: int) -> Weights:
    return with_alpha(_weights(streams, slot), _alpha(streams, streams.patterns, token))


@helper
def _enter_doc(weights: Weights, doc_row: Pointer, width: int) -> None:
    """Work out g for another document."""
    offset = 0
    while offset < width:
        smoothed = load(doc_row, offset) + load(weights.alpha, offset)
        store(weights.by_doc, offset, load(weights.factors, offset) * smoothed)
        offset = opaque(offset + LANES)


@helper
def _take(streams: _Streams, slot: int, step: int, is_wide: np.bool_) -> None:
    """Take a token's own count out."""
    token, width = slot * _BURST + step, streams.width
    weights = _weights_for(streams, slot, token)
    doc_row, topic = streams.doc_rows[token], streams.topics[token]
    coming = streams.word_rows[token + _AHEAD]
    prefetch(coming)
    prefetch(at(coming, width - 1))
    if is_wide:
        prefetch(at(coming, width // 3))
        prefetch(at(coming, 2 * width // 3))
        if step == 0 or differ(doc_row, streams.doc_rows[token - 1]):
            _enter_doc(weights, doc_row, width)
    doc_row[topic] -= 1
    streams.word_rows[token][topic] -= 1
    factor = shift(weights, topic, -1)
    if is_wide:
        renew(weights, doc_row, topic, factor)


@helper
def _weigh(streams: _Streams, step: int, totals: Pointer, is_wide: np.bool_) -> None:
    """Store the running sums of each stream's weights."""
    doc_rows, word_rows = _per_slot(streams.doc_rows[0]), _per_slot(streams.word_rows[0])
    betas = _per_slot(splat(0))
    for slot in range(_TEAM):
        doc_rows[slot] = streams.doc_rows[slot * _BURST + step]
        word_rows[slot] = streams.word_rows[slot * _BURST + step]
        totals[slot], betas[slot] = splat(0), splat(streams.floats[slot * _FLOATS + _BETA + step])
    offset = 0
    while True:
        for slot in range(_TEAM):
            floats = at(streams.floats, slot * _FLOATS)
            by_word = load(word_rows[slot], offset) + betas[slot]
            if is_wide:
                g = load(floats, _BY_DOC + offset)
            else:
                alpha = _alpha(streams, streams.patterns, slot * _BURST + step)
                smoothed = load(doc_rows[slot], offset) + load(alpha, offset)
                g = load(floats, _FACTORS + offset) * smoothed
            totals[slot] = multiply_add(by_word, g, totals[slot])
            store(streams.running, slot * MAX_TOPICS + offset, totals[slot])
        offset = opaque(offset + LANES)
        if offset >= streams.width:
            return


@helper
def _compare_all(streams: _Streams, step: int, totals: Pointer, topics: Pointer) -> None:
    """Go from each stream's lane to a topic in it, as `draw.draw` does."""
    bounds, passed = _per_slot(splat(0)), _per_slot(splat(0))
    for slot in range(_TEAM):
        bounds[slot] = totals[slot] * splat(streams.floats[slot * _FLOATS + _V + step])
    offset = 0
    while offset < streams.width - LANES:
        for slot in range(_TEAM):
            running = load(streams.running, slot * MAX_TOPICS + offset)
            passed[slot] = tally_at_most(passed[slot], running, bounds[slot])
        offset = opaque(offset + LANES)
    for slot in range(_TEAM):
        topics[slot] += LANES * tallied(passed[slot], topics[slot])


@helper
def _bisect(streams: _Streams, step: int, topics: Pointer) -> None:
    """Go to the same topics by bisection."""
    bounds, left = _per_slot(np.float32(0)), streams.width
    for slot in range(_TEAM):
        floats = at(streams.floats, slot * _FLOATS)
        bounds[slot] = (
            streams.running[slot * MAX_TOPICS + left - LANES + topics[slot]] * floats[_V + step]
        )
    while left > LANES:
        half = left // 2 & -LANES
        for slot in range(_TEAM):
            further = topics[slot] + half
            passed = streams.running[slot * MAX_TOPICS + further - LANES] <= bounds[slot]
            topics[slot] = either(passed, further, topics[slot])
        left -= half


@helper
def _team(streams: _Streams, team: int) -> _Streams:
    """Return the streams from the first of a team on."""
    first = team * _TEAM
    return _Streams(
        at(streams.doc_rows, first * _BURST),
        at(streams.word_rows, first * _BURST),
        at(streams.topics, first * _BURST),
        at(streams.alphas, first * _BURST),
        at(streams.floats, first * _FLOATS),
        at(streams.counts, first * MAX_TOPICS),
        streams.alpha,
        streams.width,
        streams.patterns,
        streams.running,
    )


@helper
def _prepare(team: _Streams, step: int, n_steps: int, totals: Pointer, is_wide: np.bool_) -> None:
    _weigh(team, step, totals, is_wide)
    # With the weights made, the next tokens can come out while these are still being drawn.
    if step + 1 < n_steps:
        for slot in range(_TEAM):
            _take(team, slot, step + 1, is_wide)


@helper
def _pick(team: _Streams, step: int, totals: Pointer, topics: Pointer, is_wide: np.bool_) -> None:
    """Draw the topics of a team's tokens."""
    for slot in range(_TEAM):
        topics[slot] = draw_lane(totals[slot], team.floats[slot * _FLOATS + _U + step])
    if is_wide:
        _bisect(team, step, topics)
    else:
        _compare_all(team, step, totals, topics)


@helper
def _put(streams: _Streams, step: int, n_steps: int, topics: Pointer, is_wide: np.bool_) -> None:
    """Count a team's tokens under their new topics."""
    for slot in range(_TEAM):
        token, topic, weights = slot * _BURST + step, topics[slot], _weights(streams, slot)
        streams.topics[token] = topic
        streams.doc_rows[token][topic] += 1
        streams.word_rows[token][topic] += 1
        factor = shift(weights, topic, 1)
        if is_wide:
            token += step + 1 < n_steps
            renew(_weights_for(streams, slot, token), streams.doc_rows[token], topic, factor)


@helper
def _burst(streams: _Streams, n_steps: int, is_pair: bool, is_wide: np.bool_) -> None:
    """Resample the next tokens of the first team's streams, or of both teams' by turns."""
    totals, topics = _per_slot(splat(0)), _per_slot(np.int64(0))
    for slot in range(opaque(_TEAM << is_pair)):
        _take(streams, slot, 0, is_wide)
    for turn in range(-1, n_steps << is_pair):
        team, step = _team(streams, turn & is_pair), turn >> is_pair
        if turn >= 0:
            _pick(team, step, totals, topics, is_wide)
        if turn >= 0 and not is_pair:
            _put(team, step, n_steps, topics, is_wide)
        if (turn + 1) >> is_pair < n_steps:
            following = _team(streams, (turn + 1) & is_pair)
            _prepare(following, (turn + 1) >> is_pair, n_steps, totals, is_wide)
        if turn >= 0 and is_pair:
            _put(team, step, n_steps, topics, is_wide)


@helper
def _look_up(
    streams: _Streams,
    slot: int,
    block: Block,
    span: tuple[int, int],
    key: Key,
    tables: tuple[Tokens, Counts, Given],
) -> None:
    """Find all that a block's next tokens need, in loops that vectorise."""
    (done, n_steps), (tokens, counts, given) = span, tables
    start, first, width = block.start + done, slot * _BURST, np.uint16(streams.width)
    docs, words, topics = at(tokens.docs, start), at(tokens.words, start), at(tokens.topics, start)
    doc_counts = at(counts.docs, block.doc_row * width)
    word_counts = at(counts.words, block.word_row * width)
    for step in range(n_steps):
        streams.doc_rows[first + step] = at(doc_counts, docs[step] * width)
        streams.word_rows[first + step] = at(word_counts, words[step] * width)
        streams.topics[first + step] = topics[step]
    _look_up_alphas(streams, given.patterns, given.alpha, block, (docs, first, n_steps))
    floats, beta = at(streams.floats, slot * _FLOATS), at(given.beta, block.word_row)
    step = 0
    while step < n_steps:  # As a vector loop, this would use gathers, which are slow.
        floats[_BETA + step] = beta[words[step]]
        step = opaque(step + 1)
    for step in range(n_steps, n_steps + _BURST, 32):  # For the next burst.
        prefetch(at(docs, step))
        prefetch(at(words, step))
        prefetch(at(topics, step))
    block_key = branch(key, block.number)
    for step in range((n_steps + 31) & -32):
        floats[_U + step], floats[_V + step] = lane_uniforms(block_key, done + step)


@helper
def _look_up_alphas(
    streams: _Streams,
    patterns: Array | None,
    alpha: Array,
    block: Block,
    burst: tuple[Pointer, int, int],
) -> None:
    if patterns is not None:
        docs, first, n_steps = burst
        for step in range(n_steps):
            doc = block.doc_row + docs[step]
            streams.alphas[first + step] = alpha_of(at(alpha, 0), patterns, doc, streams.width)


@helper
def _rest(streams: _Streams, slot: int, doc_row: Pointer, word_row: Pointer) -> None:
    """Set an idle stream to move a spare token out of topic 0 and back."""
    weights = _weights(streams, slot)
    for topic in range(streams.width):
        weights.factors[topic] = 0
    weights.masses[0] = weights.group_beta[0] = weights.group_counts[0] = 1
    for token in range(slot * _BURST, (slot + 1) * _BURST):
        streams.doc_rows[token], streams.word_rows[token] = doc_row, word_row
        streams.topics[token] = 0
    _rest_alphas(streams, streams.patterns, slot)


@helper
def _rest_alphas(streams: _Streams, patterns: Array | None, slot: int) -> None:
    if patterns is not None:
        for token in range(slot * _BURST, (slot + 1) * _BURST):
            streams.alphas[token] = streams.alpha


@kernel
def sweep_dense(
    queue: BlockQueue, home: int, share: int, key: Key, tokens: Tokens, counts: Counts, given: Given
) -> None:
    """Resample blocks from the queue until none is left, holding at most `share` at a time."""
    spare_doc, spare_word = _row(counts.docs.dtype.type(0)), _row(counts.words.dtype.type(0))
    spare_doc[0] = spare_word[0] = 2 * STREAMS
    streams = _Streams(
        _all_steps(spare_doc),
        _all_steps(spare_word),
        _all_steps(tokens.topics.dtype.type(0)),
        _all_steps(at(given.alpha, 0)),
        _all_floats(np.float32(0)),
        _all_counts(np.int32(0)),
        _row(np.float32(0)),
        counts.docs.shape[1],
        given.patterns,
        _all_sums(np.float32(0)),
    )
    for topic in range(streams.width):
        streams.alpha[topic] = given.alpha[topic]
    groups, done = _per_stream(np.int64(0)), _per_stream(np.int64(0))
    for slot in range(opaque(STREAMS)):
        groups[slot] = _IDLE
        _rest(streams, slot, spare_doc, spare_word)

    n_held = 0
    while True:
        n_steps, is_pair = _BURST, False
        for slot in range(opaque(STREAMS)):
            if groups[slot] == _IDLE and n_held < share:
                group = claim(queue, home) if n_held else wait_for_block(queue, home)
                if group == ALL_DONE:
                    return
                if group >= 0:
                    groups[slot], done[slot] = group, 0
                    n_held += 1
                    word_group = claimed(queue, group).word_group
                    enter_group(_weights(streams, slot), word_group, counts, given)
            if groups[slot] != _IDLE:
                block = claimed(queue, groups[slot])
                n_steps = min(n_steps, block.stop - block.start - done[slot])
                is_pair = slot >= _TEAM

        for slot in range(opaque(STREAMS)):
            if groups[slot] != _IDLE:
                block, span = claimed(queue, groups[slot]), (done[slot], n_steps)
                _look_up(streams, slot, block, span, key, (tokens, counts, given))

        # A constant in each call gives each its own machine code, with no test left in it.
        if n_steps and streams.width > _NARROW:
            _burst(streams, n_steps, is_pair, np.bool_(True))
        elif n_steps:
            _burst(streams, n_steps, is_pair, np.bool_(False))

        for slot in range(opaque(STREAMS)):
            if groups[slot] == _IDLE:
                continue
            block = claimed(queue, groups[slot])
            topics = at(tokens.topics, block.start + done[slot])
            for step in range(n_steps):
                topics[step] = streams.topics[slot * _BURST + step]
            done[slot] += n_steps
            if block.start + done[slot] == block.stop:
                leave_group(_weights(streams, slot), block.word_group, counts)
                release(queue, groups[slot])
                _rest(streams, slot, spare_doc, spare_word)
                groups[slot] = _IDLE
                n_held -= 1

"""New documents' topic proportions, with the topics fixed and no random numbers."""

import numpy as np

from bayestopics.arrays import Array
from bayestopics.kernels.jit import kernel
from bayestopics.kernels.machine import at, opaque
from bayestopics.kernels.vectors import (
    LANES,
    last,
    load,
    maximum,
    multiply_add,
    running_total,
    splat,
    store,
)

_MOST_PASSES = 200
_SETTLED = 2e-4  # The share of a document's tokens that a pass may still move.


@kernel
def expected_counts(
    indptr: Array,
    words: Array,
    amounts: Array,
    topics: Array,
    alpha: Array,
    room: Array,
    out: Array,
) -> None:
    """Estimate each document's posterior mean counts by topic, by zeroth-order collapsed VB.

    A token's shares are proportional to φ_kv (α_k + the expected counts of the other tokens): the
    Gibbs conditional with means in place of draws. `topics` has a padded float32 row per word, and
    `room` has one per distinct word of the longest document, and one more.
    """
    width, prior, zero = topics.shape[1], at(alpha, 0), splat(0)
    for doc in range(len(indptr) - 1):
        first, n_words = indptr[doc], indptr[doc + 1] - indptr[doc]
        counts, fresh = at(out, doc * width), at(room, n_words * width)
        for cell in range((n_words + 1) * width):
            at(room, cell)[0] = 0
        for _ in range(_MOST_PASSES):
            for entry in range(n_words):
                shares, phi = at(room, entry * width), at(topics, words[first + entry] * width)
                totals, offset = zero, 0
                while offset < width:
                    others = maximum(load(counts, offset) - load(shares, offset), zero)
                    weights = (others + load(prior, offset)) * load(phi, offset)
                    store(shares, offset, weights)
                    totals, offset = totals + weights, opaque(offset + LANES)
                scale = splat(np.float32(1) / last(running_total(totals)))
                amount, offset = splat(amounts[first + entry]), 0
                while offset < width:
                    share = load(shares, offset) * scale
                    store(shares, offset, share)
                    store(fresh, offset, multiply_add(share, amount, load(fresh, offset)))
                    offset = opaque(offset + LANES)
            moved = length = 0.0
            for topic in range(width):
                moved += abs(fresh[topic] - counts[topic]) / 2
                length += fresh[topic]
                counts[topic], fresh[topic] = fresh[topic], 0
            if moved <= _SETTLED * length:
                break

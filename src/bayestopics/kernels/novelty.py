"""Topics as they would be without a document, and the chances that it gives its own words.

Tables have a padded float32 row of topics for each word.
"""

import numpy as np

from bayestopics.arrays import Array
from bayestopics.kernels.fold_in import LEAST_FACTOR
from bayestopics.kernels.jit import kernel, summing_helper
from bayestopics.kernels.machine import Pointer, at


@summing_helper
def _dot(a: Pointer, b: Pointer, n_topics: int) -> float:
    total = np.float32(0)
    for topic in range(n_topics):
        total += a[topic] * b[topic]
    return float(total)


@kernel
def mix(indptr: Array, words: Array, theta: Array, topics: Array, out: Array) -> None:
    """Give each entry the mean of its word's row, under its document's proportions."""
    n_topics, width = theta.shape[1], topics.shape[1]
    for doc in range(len(theta)):
        for entry in range(indptr[doc], indptr[doc + 1]):
            phi = at(topics, words[entry] * width)
            out[entry] = _dot(at(theta, doc * n_topics), phi, n_topics)


@kernel
def leave_out(
    indptr: Array,
    words: Array,
    amounts: Array,
    theta: Array,
    topics: Array,
    sizes: Array,
    least: Array,
    inverse_sizes_left: Array,
    mixes_topics: bool,
    out: Array,
) -> None:
    """Give each entry its word's row, less its document's expected counts but at least `least`.

    In LDA a token also drew other documents' tokens of its word to its topic: to first order, by
    the share of them that lies elsewhere. Left in, they would flatter the document.
    """
    n_topics, width = theta.shape[1], topics.shape[1]
    size, floor = at(sizes, 0), at(least, 0)
    for doc in range(len(theta)):
        share, scale = at(theta, doc * n_topics), at(inverse_sizes_left, doc * n_topics)
        for entry in range(indptr[doc], indptr[doc + 1]):
            phi, row = at(topics, words[entry] * width), at(out, entry * width)
            amount = np.float32(amounts[entry])
            if mixes_topics:
                amount /= np.float32(_dot(share, phi, n_topics))
                whole = np.float32(1 / _dot(size, phi, n_topics))
                for topic in range(n_topics):
                    drawn = np.float32(2) - size[topic] * phi[topic] * whole
                    row[topic] = amount * share[topic] * phi[topic] * drawn
            else:
                for topic in range(n_topics):
                    row[topic] = amount * share[topic]
            for topic in range(n_topics):
                left = max(size[topic] * phi[topic] - row[topic], floor[topic])
                row[topic] = max(left * scale[topic], np.float32(LEAST_FACTOR))

"""What the dense and the sparse collapsed Gibbs kernels share.

Both draw a token's topic k in proportion to (n_dk + α_k) (n_kv + β_v) m_kg / (n_kg + B_g), with the
token's own count taken out. The counts are integers, and only the weights are floats.
"""

import math
from typing import NamedTuple

from bayestopics.arrays import Array
from bayestopics.kernels.jit import kernel
from bayestopics.kernels.random import Key, branch, log_gamma_draw


class Tokens(NamedTuple):
    """Each token's document and word, counted from the start of their groups, and its topic."""

    docs: Array
    words: Array
    topics: Array


class Counts(NamedTuple):
    """Tokens by topic, in rows padded to whole vectors."""

    docs: Array  # n_dk
    words: Array  # n_kv, a row per word
    groups: Array  # n_kg, a row per word group


class Given(NamedTuple):
    """What stays fixed during a sweep, as float32."""

    alpha: Array
    beta: Array
    group_beta: Array  # B_g
    masses: Array  # m_kg, a row per word group; zero in the padding


@kernel
def draw_masses(
    key: Key, n_topics: int, group_counts: Array, group_beta: Array, logs: Array, out: Array
) -> None:
    """Draw each topic's masses over the word groups. `logs` is room for one topic's."""
    n_groups = len(group_counts)
    for topic in range(n_topics):
        largest = -math.inf
        for group in range(n_groups):
            shape = group_counts[group, topic] + group_beta[group]
            logs[group] = log_gamma_draw(branch(key, topic * n_groups + group), shape)
            largest = max(largest, logs[group])
        total = 0.0
        for group in range(n_groups):
            logs[group] = math.exp(logs[group] - largest)
            total += logs[group]
        for group in range(n_groups):
            # Too small a mass would only slow the sweep with subnormal floats.
            out[group, topic] = logs[group] / total if logs[group] > 1e-20 else 0.0

"""LDA's document likelihood by annealed importance sampling: a check that shares no code with ours.

The path scales how much a token draws the others to its topic, from 0, where tokens are independent
and everything is known exactly, to 1, which is LDA.
"""

import numba
import numpy as np
from scipy.special import logsumexp


@numba.njit(cache=True, fastmath=True)
def _log_prior(counts, alpha, pull):
    result, seen, total = 0.0, 0, alpha.sum()
    for topic in range(len(alpha)):
        for earlier in range(counts[topic]):
            result += np.log((alpha[topic] + pull * earlier) / (total + pull * seen))
            seen += 1
    return result


@numba.njit(cache=True, fastmath=True)
def _log_weight(phi, alpha, pulls, rng):
    counts, topics = np.zeros(len(alpha), np.int32), np.full(len(phi), -1)
    weights, result = np.empty(len(alpha)), 0.0
    for step in range(len(pulls) - 1):
        pull = pulls[step]
        for token in range(len(phi)):
            if step:
                counts[topics[token]] -= 1
            total = 0.0
            for k in range(len(alpha)):
                weights[k] = (alpha[k] + pull * counts[k]) * phi[token, k]
                total += weights[k]
            topic, left = 0, rng.random() * total - weights[0]
            while left > 0 and topic < len(alpha) - 1:
                topic += 1
                left -= weights[topic]
            topics[token] = topic
            counts[topic] += 1
        result += _log_prior(counts, alpha, pulls[step + 1]) - _log_prior(counts, alpha, pull)
    return result


def annealed_log_likelihood(counts, topic_word, alpha, n_steps, n_runs=1, seed=0):
    rng, results = np.random.default_rng(seed), []
    for row in counts:
        phi = topic_word.T[np.repeat(row.indices, row.data)]
        slight = alpha.sum() / len(phi)  # Well below this, the pull changes little.
        pulls = np.geomspace(slight, 1 + slight, n_steps) - slight
        runs = [_log_weight(phi, alpha, pulls, rng) for _ in range(n_runs)]
        independent = np.log(phi @ alpha / alpha.sum()).sum()
        results.append(independent + logsumexp(runs) - np.log(n_runs))
    return np.array(results)

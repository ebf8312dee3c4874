"""The benchmark corpora, and one neutral measure of any tool's topics."""

import os
from functools import cache
from pathlib import Path

import numpy as np

import bayestopics as bt

DATA = Path(os.environ["BAYESTOPICS_DATA"])
FILES = {
    "nips": "nips/docword.nips.txt.gz",
    "bbc": "bbc/bbc-fulltext.tar.gz",
    "imdb": "imdb/aclImdb-labelled.tar.gz",
    "newsgroups": "newsgroups/posts.jsonl.gz",
}


@cache
def train_and_test(name):
    """Return the counts of KOS's A and B, or of another corpus with every tenth text held out."""
    if name == "kos":
        return tuple(part.counts for part in bt.datasets.kos(DATA / "kos"))
    counts = bt.read(DATA / FILES[name], n_jobs=1).counts
    is_test = np.arange(1, counts.shape[0] + 1) % 10 == 0
    return counts[~is_test], counts[is_test]


def token_lists(counts):
    """Yield each document as a list of strings, which are the numbers of its columns."""
    names = np.array([str(column) for column in range(counts.shape[1])], dtype=object)
    for row in counts:
        yield names[row.indices].repeat(row.data).tolist()


def completion_perplexity(topic_word, alpha, test):
    """Score a random half of each document's tokens, with θ from 50 EM steps on the other half."""
    given = test.copy()
    given.data = np.random.default_rng(0).binomial(test.data, 0.5)
    hidden, log_likelihood = test - given, 0.0
    for seen, unseen in zip(given, hidden, strict=True):
        phi, theta = topic_word[:, seen.indices], np.ones(len(topic_word))
        for _ in range(50):
            theta = theta * (phi @ (seen.data / (theta @ phi))) + alpha
        log_likelihood += np.log(theta / theta.sum() @ topic_word[:, unseen.indices]) @ unseen.data
    return float(np.exp(-log_likelihood / hidden.sum()))

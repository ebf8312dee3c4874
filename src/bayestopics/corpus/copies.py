"""Telling the documents that repeat an earlier one."""

import zlib

import numpy as np
import pandas as pd

from bayestopics.arrays import Array
from bayestopics.corpus.corpus import Corpus


def are_copies(corpus: Corpus) -> Array:
    """Tell the documents with an earlier one's counts, or with its opening and most of its words.

    A copy with a line added has other counts, and letters with one heading have other words. So
    the second test takes the opening with a min-hash, which two documents share as often as the
    share of their words that both have.
    """
    tags, exact, near = _tags(corpus), [], []
    for chunk in corpus.chunks():
        counts = chunk.counts
        exact.append(counts.astype(np.uint64) @ tags)
        if chunk.excerpts is not None:
            least = np.minimum.reduceat(
                np.append(tags[counts.indices], tags.max()), counts.indptr[:-1]
            )
            openings = [zlib.crc32(text.encode(errors="replace")) for text in chunk.excerpts]
            near.append(least + np.array(openings, np.uint64))
    keys = (pd.Series(np.concatenate(parts)) for parts in (exact, near) if parts)
    return np.asarray(np.any([key.duplicated() for key in keys], axis=0))


def are_in(corpus: Corpus, other: Corpus) -> Array:
    """Tell the documents that have the very counts of one in another corpus with these columns."""
    tags = _tags(corpus)
    ours, theirs = (
        np.concatenate([batch.counts.astype(np.uint64) @ tags for batch in own.batches()])
        for own in (corpus, other)
    )
    return np.isin(ours, theirs)


def _tags(corpus: Corpus) -> Array:
    return np.random.default_rng(0).integers(1, 2**63, corpus.shape[1], np.uint64)

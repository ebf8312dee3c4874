"""Rounds of splits and merges, for documents too long for Gibbs to move one at a time."""

import numpy as np

from bayestopics.arrays import Floats, Integers
from bayestopics.inference.mixture.partition import Partition
from bayestopics.kernels.mixture import runner_up
from bayestopics.kernels.mixture_moves import Pool, reallocate
from bayestopics.kernels.random import Key

# A round tries this many moves per class in use, until its pools have held the corpus as often.
_EFFORT = 2


def make_moves(partition: Partition, key: Key) -> None:
    """Make one round of moves.

    A move pairs a document's class with one of three: the smallest class, which makes a split if
    that is empty; the document's second choice; or a random class.
    """
    docs, classes, priors = partition.docs, partition.classes, partition.tabulated
    labels, sizes, totals = np.zeros((3, 2), np.int64)
    members, sides = np.empty((2, len(classes.of)), np.int64)
    pool = Pool(labels, sizes, totals, np.zeros((len(priors.beta), 2), np.int32), members, sides)

    random, n_moves = np.random.default_rng(key), _EFFORT * np.count_nonzero(classes.sizes)
    kinds, keys = random.integers(3, size=n_moves), random.integers(2**64, size=n_moves, dtype=Key)
    anchors = _random_documents(partition, random.random((n_moves, 2)))
    work_left = _EFFORT * len(docs.words)
    for kind, (doc, other_doc), move_key in zip(kinds, anchors, keys, strict=True):
        if kind == 0:
            partner = int(classes.sizes.argmin())
        elif kind == 1:
            partner = runner_up(docs, classes, priors, partition.workspace, doc)
        else:
            partner = classes.of[other_doc]
        if partner != classes.of[doc]:
            labels[:] = classes.of[doc], partner
            work_left -= reallocate(docs, classes, priors, pool, move_key)
        if work_left < 0:
            break


def _random_documents(partition: Partition, uniforms: Floats) -> Integers:
    """Pick documents: half the time all are equally likely, and half the time all classes are."""
    members, sizes = partition.members.in_order, partition.classes.sizes
    by_class = 1 / (np.count_nonzero(sizes) * sizes[partition.classes.of[members]])
    running = np.cumsum(1 / len(members) + by_class)
    chosen: Integers = members[np.searchsorted(running, uniforms * running[-1])]
    return chosen

"""What merging two topics would do to ln p(W, Z)."""

from bayestopics.arrays import Array
from bayestopics.kernels.jit import kernel


@kernel
def add_overlaps(sizes: Array, topics: Array, counts: Array, terms: Array, out: Array) -> None:
    """For each two cells a and b of a row, add terms[a + b] - terms[a] - terms[b] to their topics'.

    The rows' non-zero cells come one after another. A pair's total is `out` plus its transpose.
    """
    stop = 0
    for size in sizes:
        start, stop = stop, stop + int(size)
        for one in range(start, stop):
            a = int(counts[one])
            for other in range(start, one):
                b = int(counts[other])
                out[topics[one], topics[other]] += terms[a + b] - terms[a] - terms[b]

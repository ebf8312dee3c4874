"""The memory that `model.topics` takes at K = 1000, on BBC's first 182,000 tokens.

    BAYESTOPICS_DATA=path/to/data python benchmarks/topics_memory.py

A figure is the peak of all that Python and NumPy allocate during the call, on two threads.
"""

import tracemalloc

from corpora import DATA, FILES

import bayestopics as bt

CALLS = ({}, {"by": "frex"}, {"level": 0.9})


def peak_megabytes(function, **options):
    function(**options)  # Loads the compiled code.
    tracemalloc.start()
    function(**options)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


if __name__ == "__main__":
    corpus = bt.read(DATA / FILES["bbc"])
    corpus = corpus[: corpus.lengths.cumsum().searchsorted(182_000)]
    for search in (True, False):
        model = bt.LDA(1000, search=search, random_state=0, n_jobs=2).fit(corpus)
        for options in CALLS:
            print(f"{search=!s:5} {options!s:15} {peak_megabytes(model.topics, **options):5.1f} MB")

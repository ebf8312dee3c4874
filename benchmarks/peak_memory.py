"""One tool's peak memory on a prepared corpus, above that of its imports. `speed.py` runs it.

Both fit 100 topics on two threads from the file, and end holding each document's proportions.
"""

import sys
from pathlib import Path

import numpy as np
from corpora import token_lists
from tomotopy import LDAModel

import bayestopics as bt


def megabytes(field):
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) / 1000


def ours(corpus):
    return (
        bt.LDA(100, search=False, max_iter=100, tol=0, n_jobs=2, random_state=0)
        .fit(corpus)
        .doc_topic_
    )


def tomotopy(corpus):
    model = LDAModel(k=100, seed=0)
    for start in range(0, len(corpus), 5000):
        for tokens in token_lists(corpus.rows(start, min(start + 5000, len(corpus)))):
            model.add_doc(tokens)
    model.train(20, workers=2)
    return np.array([doc.get_topic_dist() for doc in model.docs])


if __name__ == "__main__":
    fit = {"ours": ours, "tomotopy": tomotopy}[sys.argv[1]]
    fit(bt.Corpus([[70_000, 1], [1, 1]] if fit is ours else [[1, 1]]))  # Loads the compiled code.
    before = megabytes("VmRSS")
    fit(bt.read(sys.argv[2]))
    print(megabytes("VmHWM") - before)

"""The size of a report, and the processor time that it takes beside its fit's.

    python benchmarks/report_size.py INPUT K...

The fit is a short one: 100 sweeps on one core, with no search. Each document gets a random date
within three years. The time is the median of three, after one that compiles.
"""

import statistics
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import bayestopics as bt


def seconds(job, *arguments):
    start = time.process_time()
    job(*arguments)
    return time.process_time() - start


if __name__ == "__main__":
    corpus = bt.read(sys.argv[1], n_jobs=1)
    days = np.datetime64("2001-01-01") + np.random.default_rng(0).integers(0, 1095, len(corpus))
    corpus = corpus.replace(metadata=corpus.metadata.assign(date=days))
    for n_topics in map(int, sys.argv[2:]):
        model = bt.LDA(n_topics, search=False, max_iter=100, tol=0, random_state=0, n_jobs=1)
        fitting = seconds(model.fit, corpus)
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "report.html")
            times = [seconds(bt.report.write_report, model, path, corpus) for _ in range(4)]
            size = path.stat().st_size / 1e6
        writing = statistics.median(times[1:])
        print(f"K = {n_topics}: fit {fitting:.1f} s, report {writing:.1f} s, {size:.1f} MB")

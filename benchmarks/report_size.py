"""The size of a report, and the processor time that writing it takes.

    python benchmarks/report_size.py INPUT K

The fit is a short one: 100 sweeps on one core.
"""

import sys
import tempfile
import time
from pathlib import Path

import bayestopics as bt

if __name__ == "__main__":
    corpus = bt.read(sys.argv[1])
    model = bt.LDA(int(sys.argv[2]), max_iter=100, tol=0, random_state=0, n_jobs=1).fit(corpus)
    with tempfile.TemporaryDirectory() as folder:
        path, start = Path(folder, "report.html"), time.process_time()
        bt.report.write_report(model, path, corpus)
        print(f"{path.stat().st_size / 1e6:.1f} MB in {time.process_time() - start:.1f} s")

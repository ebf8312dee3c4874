"""A corpus larger than memory, and a cluster: peak memory, speed and overhead.

    python benchmarks/scale.py FOLDER [STEP ...]

The steps are memory, default, apply, sweeps, workers and overhead.
FOLDER gets two simulated corpora, of 100 and 10 million tokens, and the fits' results: about 6 GB.
With no step named, all run. Run it on an idle machine with at least two cores.
"""

import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path

import numpy as np
import psutil
from distributed import Client, LocalCluster

import bayestopics as bt
from bayestopics.inference.checkpoint import Checkpoint

FOLDER = Path(sys.argv[1]) if __name__ == "__main__" else None
DOCUMENTS = {"tenth": 50_000, "full": 500_000}
LENGTH, WORDS, TOPICS = 200, 50_000, 100
BUDGET = "1.2GB"  # Too little to hold the full corpus's tables, so they go to scratch files.
SWEEPS = 12  # Six of burn-in, and six that are averaged, of which two are kept as draws.


def corpus_file(size):
    """Simulate LDA, with Zipf's law for the words' overall frequencies."""
    path = FOLDER / f"{size}.corpus"
    if not path.exists():
        zipf = 1 / (np.arange(WORDS) + 30)
        priors = {"doc_topic_prior": 0.05, "topic_word_prior": 1000 * zipf / zipf.sum()}
        bt.simulate.lda(
            DOCUMENTS[size], LENGTH, n_components=TOPICS, **priors, out=path, random_state=0
        )
    return path


def note(**figures):
    """Print figures, and keep them for the steps that follow."""
    file = FOLDER / "figures.json"
    known = json.loads(file.read_text()) if file.exists() else {}
    file.write_text(json.dumps(known | figures))
    for name, value in figures.items():
        print(f"{name:45} {value:,.3f}", flush=True)
    return known | figures


def command(label, *arguments):
    """Run a command in a process of its own, and note its time and its peak resident memory."""
    start = time.perf_counter()
    launcher = [sys.executable, "-c", "from bayestopics.cli import main; main()"]
    process = subprocess.Popen([*launcher, *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return note(**{f"{label}, s": time.perf_counter() - start, f"{label}, peak GB": peak / 1e9})


def fit_command(label, size, *options):
    output = FOLDER / f"{size}-out"
    shutil.rmtree(output, ignore_errors=True)
    settings = "-k", TOPICS, "--max-iter", SWEEPS, "--tol", 0, "--jobs", 2
    return command(
        label, "fit", corpus_file(size), *settings, "--no-search", "-o", output, *options
    )


def memory():
    """Fit each corpus within the budget, and note the medians over three seeds."""
    for size in DOCUMENTS:
        label = f"fit {size} in budget"
        runs = [fit_command(label, size, "--memory", BUDGET, "--seed", seed) for seed in range(3)]
        names = f"{label}, s", f"{label}, peak GB"
        print("Medians:")
        figures = note(**{name: statistics.median(run[name] for run in runs) for name in names})
    ratio = figures["fit full in budget, s"] / (10 * figures["fit tenth in budget, s"])
    note(**{"command's time per token, full / tenth": ratio})


def default():
    fit_command("fit full, no budget", "full")


def apply():
    """Use the full-size model of an earlier step, a file of over 1 GB, on 5,000 documents."""
    bt.read(corpus_file("tenth"))[:5000].save(FOLDER / "new.corpus")
    given = FOLDER / "full-out", FOLDER / "new.corpus", "--memory", BUDGET, "--jobs", 2
    command("transform", "transform", *given, "-o", FOLDER / "transformed.parquet")
    command("evaluate", "evaluate", *given, "--method", "completion")


class Stopwatch(Checkpoint):
    """Reads a clock after each iteration, and saves nothing."""

    def __init__(self, clock=time.perf_counter):
        super().__init__(FOLDER / "never.checkpoint")
        self.clock, self.readings = clock, []

    def offer(self, content):
        self.readings.append(self.clock())

    def steps(self):
        return [after - before for before, after in pairwise(self.readings)]


def timed_fit(corpus, n_topics=TOPICS, sweeps=SWEEPS, client=None, n_jobs=2, **settings):
    """Return a fit's seconds, those of its mean and its median iteration, and the model."""
    model = bt.LDA(
        n_topics, search=False, max_iter=sweeps, tol=0, random_state=0, n_jobs=n_jobs, **settings
    )
    watch, start = Stopwatch(), time.perf_counter()
    model.fit(corpus, checkpoint=watch, client=client)
    steps = watch.steps()
    return time.perf_counter() - start, statistics.mean(steps), statistics.median(steps), model


def compare(label, size, client=None):
    timed_fit(bt.read(corpus_file("tenth"))[:500], sweeps=4, client=client)  # Loads the kernels.
    whole, mean, _, model = timed_fit(bt.read(corpus_file(size)), client=client)
    per_token = mean / model.doc_lengths_.sum() * 1e9
    objective = model.trace_["objective"].iloc[-1]
    figures = {"fit, s": whole, "ns per token and sweep": per_token, "objective": objective}
    return note(**{f"{label}: {name}": value for name, value in figures.items()})


def sweeps():
    compare("tenth", "tenth")
    with bt.memory_budget(BUDGET, FOLDER):
        figures = compare("full in budget", "full")
    times = [figures[f"{label}: ns per token and sweep"] for label in ("full in budget", "tenth")]
    note(**{"sweep's time per token, full in budget / tenth": times[0] / times[1]})


@contextmanager
def local_cluster(n_workers):
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=n_workers, **options) as cluster, Client(cluster) as client:
        yield client


def workers():
    compare("2 threads", "full")
    with local_cluster(2) as client:
        figures = compare("2 workers", "full", client)
    assert figures["2 workers: objective"] == figures["2 threads: objective"]
    for name in ("fit, s", "ns per token and sweep"):
        share = figures[f"2 threads: {name}"] / figures[f"2 workers: {name}"]
        note(**{f"speed of workers / threads ({name})": share})


def overhead():
    """Time sweeps that have next to no work, and count the bytes that pass between workers."""
    tiny = bt.simulate.lda(64, 20, n_components=4, n_words=64, random_state=0).corpus
    with local_cluster(4) as client:
        for n_hosts in (4, 2):
            timed_fit(tiny, 4, 4, client, n_blocks=n_hosts)
            median = timed_fit(tiny, 4, 60, client, n_blocks=n_hosts)[2]
            note(**{f"empty sweep on {n_hosts} workers, ms": median * 1e3})
        # All the traffic of an iteration goes over loopback: the scheduler's and the client's too.
        watch = Stopwatch(lambda: psutil.net_io_counters().bytes_sent)
        model = bt.LDA(TOPICS, search=False, max_iter=10, tol=0, random_state=0, n_blocks=8)
        model.fit(bt.read(corpus_file("tenth"))[:2000], checkpoint=watch, client=client)
        moved = statistics.median(watch.steps()) / (4 * WORDS * TOPICS)
        note(**{"bytes moved per sweep, worker and word cell": moved})


STEPS = {s.__name__: s for s in (memory, default, apply, sweeps, workers, overhead)}

if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for size in DOCUMENTS:
        corpus_file(size)
    for name in sys.argv[2:] or STEPS:
        STEPS[name]()

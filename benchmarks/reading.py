"""Reading text to counts: against scikit-learn, and as the input grows.

    BAYESTOPICS_DATA=path/to/data python benchmarks/reading.py [speed] [one_text] [growth] [topics]

Each timing is of a fresh process, so that no cache is warm and the peak memory is its own.
Each imports only its own library, unless its label says both.
"""

import json
import multiprocessing
import os
import resource
import statistics
import sys
import tarfile
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from itertools import cycle, islice
from pathlib import Path

import bayestopics as bt

DATA = Path(os.environ["BAYESTOPICS_DATA"])
IMDB = DATA / "imdb" / "aclImdb-labelled.tar.gz"


def reviews():
    with tarfile.open(IMDB, "r|gz") as archive:
        for member in archive:
            if member.name.endswith(".txt"):
                yield archive.extractfile(member).read().decode()


def read(*arguments, **options):
    bt.read(*arguments, **options)


def scikit_learn():
    from sklearn.feature_extraction.text import CountVectorizer

    CountVectorizer(stop_words="english", min_df=7, max_df=0.5).fit_transform(reviews())


def with_both(function, *arguments, **options):
    for library in ("bayestopics.reading", "sklearn.feature_extraction.text"):
        import_module(library)
    function(*arguments, **options)


def timed(function, *arguments, **options):
    start, cpu_start = time.perf_counter(), time.process_time()
    function(*arguments, **options)
    seconds, cpu = time.perf_counter() - start, time.process_time() - cpu_start
    unit = 1 if sys.platform == "darwin" else 1024
    return seconds, cpu, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6


def report(label, function, *arguments, **options):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
        seconds, cpu, peak = fresh.submit(timed, function, *arguments, **options).result()
    print(f"{label:44} {seconds:6.1f} s {cpu:6.1f} s of CPU {peak:6.0f} MB", flush=True)


def speed():
    """IMDB from its archive to counts."""
    report("tarfile and CountVectorizer", scikit_learn)
    report("bayestopics, one core", read, IMDB, n_jobs=1)
    report("bayestopics, all cores (main process's peak)", read, IMDB)
    report("CountVectorizer, both libraries imported", with_both, scikit_learn)
    report("bayestopics, one core, both imported", with_both, read, IMDB, n_jobs=1)


def one_text():
    """`transform` of one sentence with 20 topics of 3,000 reviews: the best of 20 rounds of 50."""
    from sklearn.decomposition import LatentDirichletAllocation
    from sklearn.feature_extraction.text import CountVectorizer
    from sklearn.pipeline import make_pipeline

    *texts, last = islice(reviews(), 3001)
    peer = make_pipeline(
        CountVectorizer(stop_words="english", min_df=4), LatentDirichletAllocation(20, max_iter=5)
    )
    ours = bt.LDA(20, max_iter=50, tol=0, random_state=0)
    models = {"scikit-learn": peer.fit(texts), "bayestopics": ours.fit(texts)}
    sentence, best = [" ".join(last.split()[:25])], dict.fromkeys(models, 1.0)
    for name, model in [*models.items()] * 20:
        start = time.process_time()
        for _ in range(50):
            model.transform(sentence)
        best[name] = min(best[name], (time.process_time() - start) / 50)
    for name, seconds in best.items():
        print(f"{name:14} {1000 * seconds:.2f} ms of CPU")


def growth():
    """The reviews as JSON Lines, repeated to each size, on one core."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "reviews.jsonl")
        for size in (15_000, 150_000):
            with path.open("w") as file:
                for text in islice(cycle(reviews()), size):
                    print(json.dumps({"text": text}), file=file)
            label = f"{size:,} reviews, {path.stat().st_size / 1e6:.0f} MB"
            report(f"{label}, to memory", read, path, n_jobs=1)
            report(f"{label}, to disk", read, path, n_jobs=1, out=Path(folder, "out.corpus"))


def topics():
    """How well five topics of the BBC archive, with every default, recover its five labels."""
    from sklearn.metrics import normalized_mutual_info_score

    corpus = bt.read(DATA / "bbc" / "bbc-fulltext.tar.gz")
    tops = (bt.LDA(5, random_state=seed).fit(corpus).doc_topic_.argmax(1) for seed in range(5))
    scores = [normalized_mutual_info_score(corpus.metadata["label"], top) for top in tops]
    print(f"NMI: median {statistics.median(scores):.3f} of", *(f"{s:.3f}" for s in scores))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (speed, one_text, growth, topics)}
    for name in sys.argv[1:] or parts:
        print(parts[name].__doc__)
        parts[name]()

"""The mixture: its search on KOS, its clusters of short texts, and its speed against topica.

    BAYESTOPICS_DATA=path/to/data python benchmarks/mixture.py [kos] [clusters] [speed] [threads]

`speed` needs the `bench` extra, and takes some minutes, nearly all of them topica's.
`threads` needs the `embeddings` extra, and two idle cores.
"""

import json
import os
import statistics
import sys
import time
from pathlib import Path

import pandas as pd
from sklearn.metrics import normalized_mutual_info_score

import bayestopics as bt

DATA = Path(os.environ["BAYESTOPICS_DATA"])
NEWS = ("news-titles", "news-snippets")
# Yin and Wang's settings.
PLAIN = {
    "search": False,
    "doc_topic_prior": 0.1,
    "topic_word_prior": 0.1,
    "max_iter": 30,
    "tol": 0,
}


def short_texts(name):
    """Return the token lists, their corpus with every word kept, and their true clusters."""
    with (DATA / "short" / f"{name}.jsonl").open(encoding="utf-8") as file:
        records = [json.loads(line) for line in file]
    tokens = [record["text"].split() for record in records]
    corpus = bt.Corpus.from_texts(tokens, min_documents=1, max_share=1.0)
    return tokens, corpus, [record["cluster"] for record in records]


def kos():
    """Return ln p(W, Z) and the perplexity of B: plain, and by default."""
    train, test = bt.datasets.kos(DATA / "kos")
    rows = []
    for run, search in (("plain", False), ("default", True)):
        for seed in range(3):
            model = bt.Mixture(20, search=search, random_state=seed).fit(train)
            rows.append((run, model.trace_["objective"].iloc[-1], model.perplexity(test)))
    table = pd.DataFrame(rows, columns=["run", "log_joint", "perplexity"])
    return table.groupby("run").agg(["min", "median", "max"]).round()


def clusters(n_seeds=3):
    """Return the NMI with the true clusters at K = 500, plain and with default settings."""
    rows = []
    for name in NEWS:
        _, corpus, truth = short_texts(name)
        for run, settings in (("plain", PLAIN), ("default", {})):
            for seed in range(n_seeds):
                labels = bt.Mixture(500, random_state=seed, **settings).fit_predict(corpus)
                nmi = normalized_mutual_info_score(truth, labels)
                rows.append((name, run, nmi, len(set(labels))))
    table = pd.DataFrame(rows, columns=["corpus", "run", "nmi", "classes"])
    return table.groupby(["corpus", "run"], sort=False).agg(["min", "max"]).round(3)


def against_gsdmm(name, repeats=3):
    """Time 30 plain sweeps at K = 500 and topica's GSDMM in turn, and return the medians.

    Each is given its own prepared corpus and runs on one thread, so the clock is processor time.
    """
    import topica

    tokens, corpus, truth = short_texts(name)
    their_corpus = topica.Corpus.from_documents(tokens)
    bt.Mixture(2, **PLAIN).fit(corpus[:10])  # Loads the compiled code.
    runs = []
    for seed in range(repeats):
        ours = bt.Mixture(500, n_jobs=1, random_state=seed, **PLAIN)
        theirs = topica.GSDMM(500, alpha=0.1, beta=0.1, seed=seed)
        start = time.process_time()
        ours.fit(corpus)
        middle = time.process_time()
        theirs.fit(their_corpus, iters=30, progress_interval=30)  # Spares it a trace.
        end = time.process_time()
        runs.append(
            {
                "seconds": middle - start,
                "topica_seconds": end - middle,
                "ratio": (end - middle) / (middle - start),
                "nmi": normalized_mutual_info_score(truth, ours.labels_),
                "topica_nmi": normalized_mutual_info_score(truth, theirs.doc_cluster),
            }
        )
    return {key: statistics.median(run[key] for run in runs) for key in runs[0]}


def speed():
    return pd.DataFrame({name: against_gsdmm(name) for name in NEWS}).T.round(3)


def second_thread(corpus, n_classes, repeats):
    """Time whole default fits on one thread and on two, in turn, and return the medians."""
    bt.Mixture(2, max_iter=20, tol=0).fit(corpus[:100])  # Loads the compiled code.
    runs = []
    for seed in range(repeats):
        seconds = []
        for n_jobs in (1, 2):
            start = time.perf_counter()
            bt.Mixture(n_classes, n_jobs=n_jobs, random_state=seed).fit(corpus)
            seconds.append(time.perf_counter() - start)
        runs.append([*seconds, seconds[0] / seconds[1]])
    return pd.DataFrame(runs, columns=["one thread", "two threads", "gain"]).median()


def threads(repeats=3):
    """Return what a second thread is worth on long texts, and on short ones."""
    titles = bt.read(DATA / "short" / "news-titles.jsonl", text="text", embed=True)
    cases = {
        "kos": (bt.datasets.kos(DATA / "kos")[0], 20),
        "titles": (titles.with_arrays(embeddings=None), 152),
        "titles with embeddings": (titles, 152),
    }
    gains = {name: second_thread(*case, repeats) for name, case in cases.items()}
    return pd.DataFrame(gains).T.round(2)


if __name__ == "__main__":
    studies = {"kos": kos, "clusters": clusters, "speed": speed, "threads": threads}
    for study in sys.argv[1:] or studies:
        print(studies[study]().to_string(), end="\n\n", flush=True)

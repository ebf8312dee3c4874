"""The mixture on short texts, with words alone and with embeddings, beside BERTopic.

    BAYESTOPICS_DATA=path/to/data python benchmarks/embeddings.py [STUDY ...] [--keep FOLDER]

It needs the `embeddings` extra, and `peers` needs BERTopic, which is handed the same embeddings.
`--keep` saves those for the next run. Times are of the processor: set NUMBA_NUM_THREADS=1.
"""

import argparse
import resource
import time
from functools import cache
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
from corpora import DATA
from scipy import sparse
from scipy.optimize import linear_sum_assignment
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score

import bayestopics as bt

SETS = ("tweets", "news-titles", "bbc-headlines", "banking", "stackoverflow")


@cache
def labelled(name):
    """Return a corpus with its embeddings, and its true classes."""
    kept = ARGUMENTS.keep and ARGUMENTS.keep / f"{name}.npy"
    source = {"embeddings": kept} if kept and kept.exists() else {"embed": True}
    corpus = bt.read(DATA / "short" / f"{name}.jsonl", text="text", n_jobs=1, **source)
    if kept and not kept.exists():
        np.save(kept, corpus.embeddings)
    return corpus, pd.factorize(corpus.metadata["cluster"])[0]


def fit(corpus, n_classes, seed=0, **settings):
    return bt.Mixture(n_classes, random_state=seed, n_jobs=1, **settings).fit(corpus)


def timed(function, *arguments):
    start = time.process_time()
    return function(*arguments), time.process_time() - start


def seeds(name, n_seeds=3):
    """Return the mean NMI at the true K, and the adjusted Rand index between seeds."""
    (corpus, truth), row = labelled(name), {}
    words, first = corpus.with_arrays(embeddings=None), 10  # No setting was tuned on these seeds.
    for run, data, settings in [
        ("words", words, {}),
        ("both", corpus, {}),
    ]:
        models = [fit(data, truth.max() + 1, first + seed, **settings) for seed in range(n_seeds)]
        labels = [model.labels_ for model in models]
        row[f"{run} nmi"] = np.mean([normalized_mutual_info_score(truth, own) for own in labels])
        row[f"{run} ari"] = np.mean([adjusted_rand_score(*two) for two in combinations(labels, 2)])
    same = np.mean(models[0].predict(corpus) == labels[0])
    rerun = np.mean([matches(labels[0], other).mean() for other in labels[1:]])
    sure = models[0].doc_topic_.max(axis=1).mean()
    return row | {"predict same": same, "probability": sure, "rerun same": rerun}


def matches(ours, theirs):
    """Say of each document whether another run has it in the class that matches ours."""
    table = sparse.coo_matrix((np.ones(len(ours)), (ours, theirs))).toarray()
    names = np.full(len(table), -1)
    rows, columns = linear_sum_assignment(-table)
    names[rows] = columns
    return names[ours] == theirs


def resampled(name):
    """Score held-out texts, and set their probabilities against a fit to another four fifths."""
    corpus, truth = labelled(name)
    folds = np.random.default_rng(0).permutation(len(corpus)) % 5
    model, other = (fit(corpus.take(folds != n), truth.max() + 1, n) for n in (0, 1))
    rows = model.transform(corpus)
    rows[folds != 0] = model.doc_topic_
    labels, sure = rows.argmax(axis=1), rows.max(axis=1)
    is_same, bins = matches(labels, other.predict(corpus)), np.minimum(sure * 10, 9).astype(int)
    seen = other.labels_[folds[folds != 1] == 0]  # The same texts, in the fit that had them.
    return {
        "fit nmi": normalized_mutual_info_score(truth[folds == 0], seen),
        "held-out nmi": normalized_mutual_info_score(truth[folds == 0], labels[folds == 0]),
        "probability": sure.mean(),
        "resample same": is_same.mean(),
        "calibration error": np.abs(np.bincount(bins, sure - is_same)).sum() / len(sure),
    }


def auto(name):
    """Return the K that is chosen, and its NMI."""
    corpus, truth = labelled(name)
    n_classes = bt.analysis.select(corpus, "auto", bt.Mixture(n_jobs=1)).recommended
    labels = fit(corpus, n_classes).labels_
    return {"k": n_classes, "nmi": normalized_mutual_info_score(truth, labels)}


def peers(name):
    """Run BERTopic's default, and k-means on its UMAP. Time it and us, both warm."""
    from bertopic import BERTopic

    corpus, truth = labelled(name)
    theirs, data = BERTopic(language=None), (corpus.excerpts, corpus.embeddings)
    if name == "news-titles":
        BERTopic(language=None).fit(*data)
        fit(corpus[:100], 2)
    (labels, _), seconds = timed(theirs.fit_transform, *data)
    means = KMeans(truth.max() + 1, n_init=3, random_state=0).fit(theirs.umap_model.embedding_)
    row = {
        "bertopic nmi": normalized_mutual_info_score(truth, labels),
        "outliers": np.mean(np.array(labels) < 0),
        "umap k-means nmi": normalized_mutual_info_score(truth, means.labels_),
    }
    if name == "news-titles":
        row |= {"bertopic seconds": seconds, "seconds": timed(fit, corpus, truth.max() + 1)[1]}
    return row


def scale(n_texts):
    """Fit jittered copies of the news titles. The peak memory is this whole process's."""
    corpus, truth = labelled("news-titles")
    rows, random = np.arange(n_texts) % len(corpus), np.random.default_rng(0)
    embeddings = corpus.embeddings[rows]
    embeddings += 0.01 * random.standard_normal(embeddings.shape, np.float32)
    copies = bt.Corpus(corpus.counts[rows]).with_arrays(embeddings=embeddings)
    model, seconds = timed(fit, copies, truth.max() + 1)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    nmi = normalized_mutual_info_score(truth[rows], model.labels_)
    return {"seconds": seconds, "peak GB": peak, "nmi": nmi}


if __name__ == "__main__":
    studies = {study.__name__: study for study in (scale, seeds, resampled, auto, peers)}
    parser = argparse.ArgumentParser()
    parser.add_argument("studies", nargs="*")
    parser.add_argument("--keep", type=Path)
    ARGUMENTS = parser.parse_args()
    for study in ARGUMENTS.studies or studies:
        cases = (11_000, 100_000) if study == "scale" else SETS
        table = pd.DataFrame({case: studies[study](case) for case in cases})
        print(table.assign(mean=table.mean(axis=1)).round(3).to_string(), end="\n\n", flush=True)

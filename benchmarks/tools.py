"""Each tool's fit behind one signature. The clock runs only once its input is in its own form.

With `sweeps`, a sampler runs that many at α = 0.1 and β = 0.01, and collects no more samples than
it must. Without, every tool keeps its own defaults.
"""

import shutil
import subprocess
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
from corpora import token_lists
from threadpoolctl import threadpool_limits

import bayestopics as bt

ALPHA, BETA = 0.1, 0.01
HAS_MALLET = shutil.which("mallet") is not None
repeat = 0  # Each repeat gives the samplers other seeds. The first of topica's is its default.


class Fit(NamedTuple):
    seconds: float
    topic_word: np.ndarray
    alpha: np.ndarray | float


def timed(function, *arguments, **options):
    """Return the seconds that a call takes, and its result."""
    start = time.perf_counter()
    result = function(*arguments, **options)
    return time.perf_counter() - start, result


def in_our_columns(topic_word, words, n_words):
    """Words that a tool never saw get the least probability of each topic, as its prior would."""
    full = np.repeat(topic_word.min(axis=1, keepdims=True).astype(float), n_words, axis=1)
    full[:, [int(word) for word in words]] = topic_word
    return full / full.sum(axis=1, keepdims=True)


def ours(counts, n_topics, threads, sweeps=None, **settings):
    if sweeps:
        settings |= {
            "doc_topic_prior": ALPHA,
            "topic_word_prior": BETA,
            "search": False,
            "max_iter": sweeps,
            "tol": 0,
        }
    corpus = bt.Corpus(counts)
    model = bt.LDA(n_topics, n_jobs=threads, **{"random_state": repeat} | settings)
    bt.LDA(**model.get_params() | {"max_iter": 2, "tol": 0}).fit(corpus[:20])  # Loads the kernels.
    return Fit(timed(model.fit, corpus)[0], model.topic_word_, model.doc_topic_prior_)


def tomotopy(counts, n_topics, threads, sweeps=None, give_up_after=np.inf):
    """Past `give_up_after` seconds it stops, and its time is a lower bound with no topics."""
    from tomotopy import LDAModel

    model = LDAModel(k=n_topics, alpha=ALPHA, eta=BETA, seed=repeat)
    if sweeps:
        model.optim_interval = 0
    for tokens in token_lists(counts):
        model.add_doc(tokens)
    # Its default of 10 sweeps is no fit, so it gets MALLET's and topica's 1,000.
    seconds, sweeps = 0.0, sweeps or 1000
    for _ in range(10):
        if seconds > give_up_after:
            return Fit(seconds, None, None)
        seconds += timed(model.train, sweeps // 10, workers=threads)[0]
    topics = np.array([model.get_topic_word_dist(topic) for topic in range(n_topics)])
    return Fit(seconds, in_our_columns(topics, model.used_vocabs, counts.shape[1]), model.alpha)


def topica(counts, n_topics, threads, sweeps=None, sampler="sparse", **run):
    import topica

    settings = {}
    if sweeps:
        settings = {"alpha_sum": ALPHA * n_topics, "beta": BETA, "optimize_interval": 0}
        run = {"iters": sweeps - 1, "num_samples": 1, "sample_interval": 1, "check_every": 0}
        run["keep_theta_draws"] = False
    corpus = topica.Corpus.from_documents(list(token_lists(counts)))
    model = topica.LDA(n_topics, num_threads=threads, sampler=sampler, seed=13 + repeat, **settings)
    seconds = timed(model.fit, corpus, progress=False, **run)[0]
    topics = in_our_columns(np.asarray(model.topic_word), model.vocabulary, counts.shape[1])
    return Fit(seconds, topics, np.asarray(model.alpha))


def topica_ensemble(counts, n_topics, threads):
    """Its ensemble of 8 runs of 400 sweeps. It has no α of its own, and gets the runs' mean."""
    import topica

    corpus = topica.Corpus.from_documents(list(token_lists(counts)))
    runs = [topica.LDA(n_topics, num_threads=threads, seed=8 * repeat + n) for n in range(8)]
    seconds = sum(timed(run.fit, corpus, iters=400, progress=False)[0] for run in runs)
    combining, found = timed(topica.ensemble, runs)
    topics = in_our_columns(np.asarray(found.topic_word), found.vocabulary, counts.shape[1])
    return Fit(seconds + combining, topics, np.mean([run.alpha for run in runs]))


def scikit_learn(counts, n_topics, threads, **settings):
    from sklearn.decomposition import LatentDirichletAllocation

    model = LatentDirichletAllocation(n_topics, n_jobs=threads, random_state=repeat, **settings)
    with threadpool_limits(threads):
        seconds = timed(model.fit, counts)[0]
    topics = model.components_ / model.components_.sum(axis=1, keepdims=True)
    return Fit(seconds, topics, model.doc_topic_prior_)


def gensim(counts, n_topics, threads, **settings):
    from gensim.matutils import Sparse2Corpus
    from gensim.models import LdaModel

    bags = list(Sparse2Corpus(counts, documents_columns=False))
    words = {column: str(column) for column in range(counts.shape[1])}
    with threadpool_limits(threads):
        seconds, model = timed(
            LdaModel, bags, n_topics, words, random_state=repeat, eval_every=None, **settings
        )
    return Fit(seconds, in_our_columns(model.get_topics(), words, len(words)), model.alpha)


def mallet(counts, n_topics, threads, sweeps=None):
    """Its time includes starting Java and writing the counts. By default it learns its priors."""
    fixed = ["--num-iterations", sweeps, "--alpha", ALPHA * n_topics, "--beta", BETA]
    with tempfile.TemporaryDirectory() as folder:

        def call(*options):
            command = ["mallet", *map(str, options)]
            subprocess.run(command, cwd=folder, check=True, capture_output=True)

        lines = (f"{n} x {' '.join(tokens)}\n" for n, tokens in enumerate(token_lists(counts)))
        Path(folder, "text").write_text("".join(lines))
        call(
            "import-file",
            "--input",
            "text",
            "--output",
            "data",
            "--keep-sequence",
            "--token-regex",
            r"\d+",
        )
        seconds, _ = timed(
            call,
            *(
                "train-topics",
                "--input",
                "data",
                "--num-topics",
                n_topics,
                "--random-seed",
                1 + repeat,
            ),
            *("--num-threads", threads, "--show-topics-interval", 0, "--output-topic-keys", "keys"),
            *("--topic-word-weights-file", "weights"),
            *(fixed if sweeps else ["--optimize-interval", 10]),
        )
        table = np.loadtxt(Path(folder, "weights"))
        alpha = np.loadtxt(Path(folder, "keys"), usecols=1)
    weights = table[:, 2].reshape(n_topics, -1)
    return Fit(
        seconds, in_our_columns(weights, table[: weights.shape[1], 1], counts.shape[1]), alpha
    )

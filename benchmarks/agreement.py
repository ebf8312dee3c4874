"""Whether another seed finds the same topics, and whether a fit can tell beforehand.

    BAYESTOPICS_DATA=path/to/data python benchmarks/agreement.py bbc:20 kos:50 [--tools ...]

Agreement is the share of topics whose one-to-one match in another seed's fit has a similarity of
0.7 or more, over all pairs of seeds. With --resampled each fit also lacks another tenth of the
documents. Fits run on one thread, and their time is CPU time.
"""

import argparse
import time
from itertools import permutations

import numpy as np
import pandas as pd
import tools
from corpora import completion_perplexity, train_and_test

import bayestopics as bt
from bayestopics.posterior.alignment import STABLE_FROM, best_matching, similarities
from bayestopics.posterior.rankings import top_words

PEERS = {"topica": tools.topica, "ensemble": tools.topica_ensemble, "tomotopy": tools.tomotopy}
OURS = {"ours": {}, "no-search": {"search": False}}


def fit(tool, counts, n_topics, seed):
    """Return a tool's topics and α and, if it is ours, what it claims about them."""
    tools.repeat, began = seed, time.process_time()
    if tool in PEERS:
        _, topics, alpha = PEERS[tool](counts, n_topics, 1)
        return {"topics": topics, "alpha": alpha, "seconds": time.process_time() - began}
    model = bt.LDA(n_topics, random_state=seed, n_jobs=1, **OURS[tool]).fit(counts)
    seconds, top = time.process_time() - began, top_words(model.topic_word_, 10)
    return {
        "topics": model.topic_word_,
        "alpha": model.doc_topic_prior_,
        "seconds": seconds,
        "is_stable": model.stability()["stability"].to_numpy() >= STABLE_FROM,
        "sizes": model.topic_sizes(0.9),
        "top": top,
        "top bounds": model.topic_word_interval(0.9, top),
    }


def claims(fits, matches):
    """Hold stability and the 90% intervals of stable topics against the other seeds' fits."""
    stable_recur, sizes, words = [], [], []
    always = [np.ones(len(own["topics"]), bool) for own in fits]
    for (one, other), (places, similarity) in matches.items():
        own, theirs, is_stable = fits[one], fits[other], fits[one]["is_stable"]
        always[one] &= similarity >= STABLE_FROM
        stable_recur += list(similarity[is_stable] >= STABLE_FROM)
        size = theirs["sizes"]["size"].to_numpy()[places]
        sizes += list(
            ((own["sizes"]["lower"] <= size) & (size <= own["sizes"]["upper"]))[is_stable]
        )
        (lower, upper), found = own["top bounds"], theirs["topics"][places[:, None], own["top"]]
        words += list(((lower <= found) & (found <= upper))[is_stable].ravel())
    called = np.concatenate([own["is_stable"] for own in fits])
    return {
        "called stable": called.mean(),
        "stable that recur": np.mean(stable_recur),
        "recurring called stable": called[np.concatenate(always)].mean(),
        "sizes covered": np.mean(sizes),
        "words covered": np.mean(words),
    }


def study(tool, name, n_topics, seeds, is_resampled):
    train, test = train_and_test(name)
    tenths, totals = np.arange(train.shape[0]) % 10, np.ravel(train.sum(axis=0))
    fits = [
        fit(tool, train[tenths != n] if is_resampled else train, n_topics, seed)
        for n, seed in enumerate(seeds)
    ]
    matches = {
        (a, b): best_matching(
            similarities(fits[a]["topics"], fits[b]["topics"], totals / totals.sum())
        )
        for a, b in permutations(range(len(fits)), 2)
    }
    perplexities = [completion_perplexity(own["topics"], own["alpha"], test) for own in fits]
    row = {
        "agreement": np.mean([values >= STABLE_FROM for _, values in matches.values()]),
        "perplexity": np.median(perplexities),
        "lowest": min(perplexities),
        "highest": max(perplexities),
        "CPU s": np.median([own["seconds"] for own in fits]),
    }
    return row | (claims(fits, matches) if tool == "ours" and not is_resampled else {})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="+", help="each a corpus and K, as in kos:20")
    parser.add_argument("--tools", nargs="+", default=["ours"], choices=[*OURS, *PEERS])
    parser.add_argument("--seeds", type=int, default=8, help="how many")
    parser.add_argument("--first-seed", type=int, default=21)
    parser.add_argument("--resampled", action="store_true")
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    for case in options.cases:
        name, n_topics = case.split(":")
        for tool in options.tools:
            row = study(tool, name, int(n_topics), seeds, options.resampled)
            print(case, tool, pd.Series(row).round(3).to_dict(), flush=True)

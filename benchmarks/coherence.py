"""Coherence on KOS at K = 100, against gensim's: the same values, and the time that each takes.

    BAYESTOPICS_DATA=path/to/data python benchmarks/coherence.py

It needs the `bench` extra. Both use one core, and gensim's window is the whole document.
"""

import os
import time
from pathlib import Path

import numpy as np
from gensim.corpora import Dictionary
from gensim.models import CoherenceModel

import bayestopics as bt

KOS = Path(os.environ["BAYESTOPICS_DATA"], "kos")


def timed(function):
    """Return the result, and the least of three times."""
    times = []
    for _ in range(3):
        start = time.perf_counter()
        result = function()
        times.append(time.perf_counter() - start)
    return result, min(times)


def main():
    corpus = bt.read(KOS / "docword.kos.txt.gz", vocabulary=KOS / "vocab.kos.txt")
    model = bt.LDA(100, search=False, max_iter=200, tol=0, n_jobs=1, random_state=0).fit(corpus)
    topics = model.topics(10).groupby("topic")["word"].agg(list).tolist()
    words = np.array(corpus.vocabulary)
    texts = [words[row.indices].repeat(row.data).tolist() for row in corpus.counts]
    dictionary = Dictionary(texts)
    bags = [dictionary.doc2bow(text) for text in texts]

    def gensim(**options):
        scorer = CoherenceModel(topics=topics, dictionary=dictionary, processes=1, **options)
        return np.array(scorer.get_coherence_per_topic())

    ours, our_time = timed(lambda: bt.analysis.coherence(model, corpus))
    umass, umass_time = timed(lambda: gensim(coherence="u_mass", corpus=bags))
    window = int(corpus.lengths.max())
    npmi, npmi_time = timed(lambda: gensim(coherence="c_npmi", texts=texts, window_size=window))

    # For two words that never meet, our NPMI is its limit of -1, and gensim's depends on its ε.
    column = {word: place for place, word in enumerate(corpus.vocabulary)}
    present = (corpus.counts > 0).astype(int).tocsc()
    shown = [present[:, [column[word] for word in topic]] for topic in topics]
    all_meet = np.array([(own.T @ own).toarray().all() for own in shown])
    print(f"bayestopics, both: {our_time:.3f} s")
    print(f"gensim: u_mass {umass_time:.3f} s, c_npmi {npmi_time:.3f} s")
    print(f"Share of gensim's time for both: {our_time / (umass_time + npmi_time):.3f}")
    print(f"Largest difference in UMass: {np.abs(ours['umass'] - umass).max():.1e}")
    print(
        f"Largest difference in NPMI, over the {all_meet.sum()} topics whose words all meet: "
        f"{np.abs(ours['npmi'] - npmi)[all_meet].max():.1e}"
    )


if __name__ == "__main__":
    main()

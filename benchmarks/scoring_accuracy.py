"""LDA's whole-document perplexity against annealed importance sampling, on 60 KOS documents.

Run it from the repository's root: PYTHONPATH=tests python benchmarks/scoring_accuracy.py
"""

import numpy as np
from annealing import annealed_log_likelihood

import bayestopics as bt
from bayestopics.posterior.heldout import lda_log_likelihood

train, test = bt.datasets.kos()
sample = test[5::24]
print("topics  alpha            annealed  ours, over five seeds")
for n_topics, prior in [(20, None), (100, None), (100, 0.01)]:
    model = bt.LDA(
        n_topics,
        search=False,
        doc_topic_prior=prior,
        max_iter=1000,
        tol=0,
        random_state=0,
        n_jobs=1,
    )
    topics, alpha = model.fit(train).topic_word_, model.doc_topic_prior_
    annealed = annealed_log_likelihood(sample.counts, topics, alpha, n_steps=5000).sum()
    ours = np.array([lda_log_likelihood(sample, topics, alpha, seed=s).sum() for s in range(5)])
    excess = np.expm1((annealed - ours) / sample.lengths.sum())
    print(
        f"{n_topics:6}  {alpha.min():.3f} to {alpha.max():.3f}",
        f"{np.exp(-annealed / sample.lengths.sum()):10.1f}",
        f" {excess.min():+.2%} to {excess.max():+.2%}",
    )
